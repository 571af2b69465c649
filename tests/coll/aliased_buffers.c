// ranks: 3; abis: ompi
/* Programs built with Open MPI may pass one buffer twice where the standard asks for MPI_IN_PLACE. */
#include "check.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = rank_in(MPI_COMM_WORLD), sum = rank + 1, all[3];
    MPI_Allreduce(&sum, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(sum, 6);
    all[rank] = 10 * rank;
    MPI_Allgather(&all[rank], 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD);
    for (int i = 0; i < 3; i++) CHECK_EQ(all[i], 10 * i);
    MPI_Alltoall(all, 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD);
    for (int i = 0; i < 3; i++) CHECK_EQ(all[i], 10 * rank);
    return MPI_Finalize();
}
