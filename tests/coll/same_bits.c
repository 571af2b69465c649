// ranks: 2 3 6 11
/* A floating-point sum has the same bits on every rank, for any count, position in the buffer, root and form. */
#include <math.h>

#include "forms.h"

#define SUMS 64
#define MOST (SUMS * 1024)

static double input[MOST], output[MOST], single[SUMS];

static void expect(int first, int count) {
    for (int i = 0; i < count; i++) CHECK(memcmp(&output[i], &single[(first + i) % SUMS], sizeof(double)) == 0);
    memset(output, 0, count * sizeof(double));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm world = MPI_COMM_WORLD;
    int rank = rank_in(world), size = size_of(world), differs = 0;
    Dice dice = dice_new(rank);
    for (int i = 0; i < MOST; i++)
        input[i] = i < SUMS ? ldexp((double)(int64_t)dice_bits(&dice), dice_below(&dice, 8)) : input[i - SUMS];
    for (int i = 0; i < SUMS; i++) {
        double all[16], in_turn = 0;
        MPI_Allreduce(&input[i], &single[i], 1, MPI_DOUBLE, MPI_SUM, world);
        MPI_Allgather(&input[i], 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, world);
        for (int from = size - 1; from >= 0; from--) in_turn += all[from];
        differs |= in_turn != single[i];
    }
    CHECK(differs || size < 3); /* Otherwise the order would not show. */
    MPI_Bcast(single, SUMS, MPI_DOUBLE, 0, world);

    for (int count = SUMS; count <= MOST; count *= 4)
        for (int form = 0; form < FORMS; form++) {
            int root = (count / 7 + form) % size, part = count / size;
            IN_FORM(form, , Allreduce, allreduce, input, output, count, MPI_DOUBLE, MPI_SUM, world);
            expect(0, count);
            IN_FORM(form, , Reduce, reduce, input, output, count, MPI_DOUBLE, MPI_SUM, root, world);
            expect(0, rank == root ? count : 0);
            IN_FORM(form, , Reduce_scatter_block, reduce_scatter_block, input, output, part, MPI_DOUBLE, MPI_SUM, world);
            expect(rank * part, part);
        }
    return MPI_Finalize();
}
