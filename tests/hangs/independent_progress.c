// ranks: 2 3; env: | OMPI_MCA_btl=tcp,self
/* Rank 0 starts an operation and then stays out of MPI until a file shows that all the others have finished it. */
#include <pthread.h>
#include <unistd.h>

#include "check.h"

#define W MPI_COMM_WORLD
#define INTS (1 << 20)

static int me, size, out[2 * INTS], in[INTS];
static pthread_t main_thread;

static void meet_outside_mpi(const char *step) {
    char name[64];
    for (int rank = 1; rank < size; rank++) {
        sprintf(name, "%s.%d.%d", step, getppid(), rank);
        if (me == rank) fclose(fopen(name, "w"));
        for (int naps = 0; me == 0 && unlink(name) != 0; naps++) CHECK(naps < 20000), usleep(1000);
    }
}

static void add(void *left, void *right, int *count, MPI_Datatype *type) {
    CHECK(pthread_equal(pthread_self(), main_thread) && *type == MPI_INT);
    for (int i = 0; i < *count; i++) ((int *)right)[i] += ((int *)left)[i];
}

int main(int argc, char **argv) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Datatype strided;
    MPI_Win win;
    MPI_Op op;
    MPI_Init(&argc, &argv);
    me = rank_in(W), size = size_of(W), main_thread = pthread_self();
    for (int i = 0; i < 2 * INTS; i++) out[i] = i;

    MPI_Type_vector(INTS, 1, 2, MPI_INT, &strided), MPI_Type_commit(&strided);
    if (me == 0) MPI_Isend(out, 1, strided, 1, 0, W, &request);
    if (me == 1) MPI_Recv(in, INTS, MPI_INT, 0, 0, W, MPI_STATUS_IGNORE), CHECK(in[INTS - 1] == 2 * INTS - 2);
    meet_outside_mpi("send");
    MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_Type_free(&strided);

    MPI_Iallreduce(out, in, INTS, MPI_INT, MPI_SUM, W, &request);
    if (me > 0) MPI_Wait(&request, MPI_STATUS_IGNORE), CHECK(in[INTS - 1] == size * (INTS - 1));
    meet_outside_mpi("allreduce");
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Win_create(out, sizeof out, sizeof(int), MPI_INFO_NULL, W, &win);
    if (me > 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win), MPI_Get(in, INTS, MPI_INT, 0, 7, INTS, MPI_INT, win), MPI_Win_unlock(0, win);
        CHECK_EQ(in[INTS - 1], INTS + 6);
    }
    meet_outside_mpi("get");
    MPI_Win_free(&win);

    /* A user's operation waits for the program's own thread. */
    MPI_Op_create(add, 1, &op);
    MPI_Iallreduce(out, in, INTS, MPI_INT, op, W, &request);
    usleep(50000);
    MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_Op_free(&op);
    CHECK_EQ(in[5], 5 * size);
    return MPI_Finalize();
}
