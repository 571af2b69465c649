// ranks: 2 5
/* A rank that waits gives up its core, whether for a message or for room to send. */
#include <time.h>
#include <unistd.h>

#include "check.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int me = rank_in(MPI_COMM_WORLD), value;
    clock_t start = clock();
    if (me == 0) usleep(400000);
    for (int i = 0; i < 5000; i++) {
        if (me == 1) MPI_Send(&i, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        if (me == 0) MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), CHECK(value == i);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    /* Processor time, which load from elsewhere does not lengthen. */
    CHECK(clock() - start < CLOCKS_PER_SEC / 10);
    return MPI_Finalize();
}
