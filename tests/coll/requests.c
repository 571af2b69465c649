// ranks: 1 2 5; abis: std mpich
/* Many collectives are open at once, and persistent ones restart, in an order that differs by rank. */
#include "check.h"

#define OPEN 24

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    int rank = rank_in(comm), size = size_of(comm), input[OPEN], output[OPEN], later[OPEN];
    MPI_Request persistent[OPEN], pending[OPEN];
    for (int i = 0; i < OPEN; i++)
        MPI_Allreduce_init(&input[i], &output[i], 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &persistent[i]);
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < OPEN; i++) {
            int turn = (i + rank * round) % OPEN;
            input[turn] = turn * round + rank, later[i] = rank + i;
            MPI_Start(&persistent[turn]);
            MPI_Ibcast(&later[i], 1, MPI_INT, i % size, comm, &pending[i]);
        }
        if (round < 19) MPI_Barrier(comm);
        else MPI_Comm_free(&comm);
        for (int i = OPEN - 1; i >= 0; i--) MPI_Wait(&pending[i], MPI_STATUS_IGNORE);
        for (int i = 0; i < OPEN; i++) {
            MPI_Wait(&persistent[i], MPI_STATUS_IGNORE);
            CHECK_EQ(output[i], i * round * size + size * (size - 1) / 2);
            CHECK_EQ(later[i], i % size + i);
        }
    }
    for (int i = 0; i < OPEN; i++) MPI_Request_free(&persistent[i]);
    return MPI_Finalize();
}
