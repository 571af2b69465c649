// ranks: 2; abis: std mpich ompi
/* Programs accumulate MPI_BYTE as numbers, since MPICH and Open MPI let them. */
#include "check.h"

int main(int argc, char **argv) {
    unsigned char *exposed, add = 100;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Win_allocate(1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &win);
    *exposed = 7;
    MPI_Win_fence(0, win);
    MPI_Accumulate(&add, 1, MPI_BYTE, 0, 0, 1, MPI_BYTE, MPI_SUM, win);
    MPI_Win_fence(0, win);
    CHECK_EQ(*exposed, rank_in(MPI_COMM_WORLD) == 0 ? 207 : 7);
    MPI_Win_free(&win);
    return MPI_Finalize();
}
