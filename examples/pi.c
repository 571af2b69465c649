/* Computes pi as the area under 4 / (1 + x^2) from 0 to 1. Each rank sums some of the strips.
 *
 *     cargo xtask run -n 4 examples/pi.c
 */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    const long strips = 10000000;
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    double heights = 0, total = 0;
    for (long strip = rank; strip < strips; strip += size) {
        double x = (strip + 0.5) / strips;
        heights += 4 / (1 + x * x);
    }
    MPI_Reduce(&heights, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("%d ranks summed %ld strips\n", size, strips);
        printf("pi is about %.10f\n", total / strips);
    }

    MPI_Finalize();
    return 0;
}
