// ranks: 2
/* The two sides cut the same data differently, the receiver has gaps, and partitions are marked out of order. */
#include "check.h"

#define W MPI_COMM_WORLD

static void transfer(int send_parts, int receive_parts, int unit) {
    int ints = send_parts * receive_parts * unit, *data = malloc(2 * ints * sizeof(int)), me = rank_in(W), flag;
    MPI_Request request;
    MPI_Status status;
    MPI_Datatype every_other;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &every_other), MPI_Type_commit(&every_other);
    if (me == 0) MPI_Psend_init(data, send_parts, ints / send_parts, MPI_INT, 1, 9, W, MPI_INFO_NULL, &request);
    else MPI_Precv_init(data, receive_parts, ints / receive_parts, every_other, 0, 9, W, MPI_INFO_NULL, &request);
    MPI_Type_free(&every_other);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 2 * ints; i++) data[i] = me == 0 ? round + i : -1;
        MPI_Start(&request);
        if (me == 0) {
            /* All but the first, until the receiver has seen its own last one. */
            for (int part = send_parts - 1; part > 0; part--) MPI_Pready(part, request);
            CHECK_CLASS(MPI_Pready(send_parts, request), MPI_ERR_ARG);
            MPI_Barrier(W);
            MPI_Pready_range(0, 0, request);
        } else {
            do MPI_Parrived(request, receive_parts - 1, &flag);
            while (!flag);
            CHECK_EQ(data[2 * ints - 2], round + ints - 1);
            MPI_Parrived(request, 0, &flag);
            CHECK(!flag);
            MPI_Barrier(W);
        }
        MPI_Wait(&request, &status);
        if (me == 0) continue;
        CHECK(status.MPI_SOURCE == 0 && status.MPI_TAG == 9);
        for (int i = 0; i < 2 * ints; i++) CHECK_EQ(data[i], i % 2 ? -1 : round + i / 2);
    }
    MPI_Request_free(&request), free(data);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(W, MPI_ERRORS_RETURN);
    transfer(2, 2, 1), transfer(7, 3, 5), transfer(3, 8, 10000), transfer(300, 2, 1);
    return MPI_Finalize();
}
