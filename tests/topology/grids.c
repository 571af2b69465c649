// ranks: 1 2 7; abis: std mpich
/* Seeded grids, among them periodic dimensions of 1 and 2, where both neighbours are the same rank. */
#include "coll/forms.h"

static void check_neighbors(MPI_Comm grid, int ndims, int form) {
    int me = rank_in(grid), sides[6], out[6], in[6], ones[6], backwards[6];
    MPI_Aint bytes[6];
    MPI_Datatype types[6];
    for (int d = 0; d < ndims; d++) MPI_Cart_shift(grid, d, 1, &sides[2 * d], &sides[2 * d + 1]);
    for (int i = 0; i < 6; i++)
        out[i] = 10 * me + i, ones[i] = 1, backwards[i] = 5 - i, bytes[i] = 4 * (5 - i), types[i] = MPI_INT;
    for (int call = 0; call < 5; call++) {
        memset(in, -1, sizeof in);
        if (call == 0) IN_FORM(form, , Neighbor_allgather, neighbor_allgather, out, 1, MPI_INT, in, 1, MPI_INT, grid);
        if (call == 1) IN_FORM(form, , Neighbor_alltoall, neighbor_alltoall, out, 1, MPI_INT, in, 1, MPI_INT, grid);
        if (call == 2)
            IN_FORM(form, , Neighbor_allgatherv, neighbor_allgatherv, out, 1, MPI_INT, in, ones, backwards, MPI_INT, grid);
        if (call == 3)
            IN_FORM(form, , Neighbor_alltoallv, neighbor_alltoallv, out, ones, backwards, MPI_INT, in, ones, backwards, MPI_INT, grid);
        if (call == 4)
            IN_FORM(form, , Neighbor_alltoallw, neighbor_alltoallw, out, ones, bytes, types, in, ones, bytes, types, grid);
        for (int i = 0; i < 2 * ndims; i++) {
            int block = call == 1 ? i ^ 1 : call >= 3 ? 5 - (i ^ 1) : 0;
            CHECK_EQ(in[call < 2 ? i : 5 - i], sides[i] == MPI_PROC_NULL ? -1 : 10 * sides[i] + block);
        }
    }
}

static void check_grid(int seed) {
    Dice dice = dice_new(seed);
    int me = rank_in(MPI_COMM_WORLD), ndims = dice_below(&dice, 4), dims[3] = {0}, periods[3], keep[3], number;
    int size = ndims ? 1 + dice_below(&dice, size_of(MPI_COMM_WORLD)) : 1;
    for (int d = 0; d < 3; d++) periods[d] = dice_below(&dice, 2), keep[d] = dice_below(&dice, 2);
    MPI_Comm made, grid, part;
    MPI_Dims_create(size, ndims, dims);
    MPI_Cart_map(MPI_COMM_WORLD, ndims, dims, periods, &number);
    CHECK_EQ(number, me < size ? me : MPI_UNDEFINED);
    MPI_Cart_create(MPI_COMM_WORLD, ndims, dims, periods, 0, &made);
    CHECK_EQ(made != MPI_COMM_NULL, me < size);
    if (me >= size) return;
    MPI_Comm_dup(made, &grid), MPI_Comm_free(&made), MPI_Topo_test(grid, &number);
    CHECK_EQ(number, MPI_CART);

    int got_dims[3], got_periods[3], at[3], row_major = 0, part_rank = 0, part_size = 1;
    MPI_Cart_get(grid, 3, got_dims, got_periods, at);
    for (int d = 0; d < ndims; d++) {
        CHECK(got_dims[d] == dims[d] && got_periods[d] == periods[d]);
        row_major = row_major * dims[d] + at[d];
        if (keep[d]) part_rank = part_rank * dims[d] + at[d], part_size *= dims[d];
        int by = dice_below(&dice, 9) - 4, to, expected = MPI_PROC_NULL;
        MPI_Cart_shift(grid, d, by, &number, &to);
        at[d] += by;
        if (periods[d] || (at[d] >= 0 && at[d] < dims[d])) MPI_Cart_rank(grid, at, &expected);
        at[d] -= by;
        CHECK_EQ(to, expected);
    }
    CHECK_EQ(row_major, me);
    MPI_Cart_sub(grid, keep, &part);
    CHECK(rank_in(part) == part_rank && size_of(part) == part_size);
    check_neighbors(grid, ndims, seed % FORMS);

    CHECK_CLASS(MPI_Cart_shift(grid, ndims, 1, &number, &number), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Cart_coords(grid, size, 3, at), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Graphdims_get(grid, &number, &number), MPI_ERR_TOPOLOGY);
    MPI_Comm_free(&grid), MPI_Comm_free(&part);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm grid;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN), MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (int seed = 0; seed < 90; seed++) check_grid(seed);
    CHECK_CLASS(MPI_Dims_create(7, 2, (int[]){0, 2}), MPI_ERR_DIMS);
    CHECK_CLASS(MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){65536, 65536}, (int[]){0, 0}, 0, &grid), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){-1}, (int[]){0}, 0, &grid), MPI_ERR_DIMS);
    return MPI_Finalize();
}
