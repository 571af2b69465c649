// ranks: 2; abis: std mpich
/* A bad argument is refused with its class before anything is sent, and the communicator goes on working. */
#include "check.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm world = MPI_COMM_WORLD, inter;
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int rank = rank_in(world), a[4] = {1, 2, 3, 4}, b[4] = {0}, negative[2] = {1, -1}, at[2] = {0, 1};
    MPI_Datatype uncommitted;
    MPI_Type_contiguous(2, MPI_INT, &uncommitted);
    MPI_Intercomm_create(MPI_COMM_SELF, 0, world, 1 - rank, 0, &inter);

    CHECK_CLASS(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Bcast(a, 1, MPI_INT, 2, world), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Bcast(a, 1, MPI_INT, MPI_ROOT, world), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Bcast(a, -1, MPI_INT, 0, world), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Bcast(NULL, 1, MPI_INT, 0, world), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Bcast(a, 1, uncommitted, 0, world), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Ibcast(a, 1, MPI_INT, 0, world, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Allreduce(a, b, 1, MPI_INT, MPI_OP_NULL, world), MPI_ERR_OP);
    CHECK_CLASS(MPI_Allreduce(a, b, 1, MPI_FLOAT, MPI_BAND, world), MPI_ERR_OP);
    CHECK_CLASS(MPI_Allreduce(a, b, 1, MPI_INT, MPI_REPLACE, world), MPI_ERR_OP);
    CHECK_CLASS(MPI_Allreduce(a, a, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allreduce(a, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allreduce(MPI_IN_PLACE, b, 1, MPI_INT, MPI_SUM, inter), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Reduce(MPI_IN_PLACE, b, 1, MPI_INT, MPI_SUM, 1 - rank, world), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Scan(a, b, 1, MPI_INT, MPI_SUM, inter), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Reduce_scatter(a, b, negative, MPI_INT, MPI_SUM, world), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Allgatherv(a, 1, MPI_INT, b, negative, at, MPI_INT, world), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Allgatherv(a, 1, MPI_INT, b, NULL, at, MPI_INT, world), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Alltoall(a, 1, MPI_INT, a, 1, MPI_INT, world), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Alltoall_c(a, INT64_MAX / 2, MPI_INT, b, INT64_MAX / 2, MPI_INT, world), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Neighbor_alltoall(a, 1, MPI_INT, b, 1, MPI_INT, world), MPI_ERR_TOPOLOGY);

    /* What only a message can show is an error where it arrives, and never writes past the buffer. */
    CHECK_CLASS(MPI_Bcast(rank ? b : a, rank ? 1 : 4, MPI_INT, 0, world), rank ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK_EQ(b[1], 0);
    CHECK_CLASS(MPI_Allgather(a, 2, MPI_INT, b, 1, MPI_INT, world), MPI_ERR_TRUNCATE);
    CHECK_EQ(b[2], 0);
    CHECK_CLASS(MPI_Allreduce(a, b, 1, MPI_INT, rank ? MPI_MAX : MPI_SUM, world), MPI_ERR_NOT_SAME);

    /* Arguments that matter only at the root, or not on rank 0 of an exclusive scan, may be anything elsewhere. */
    CHECK_CLASS(MPI_Gather(a, 1, MPI_INT, rank ? NULL : b, rank ? -1 : 1, rank ? MPI_DATATYPE_NULL : MPI_INT, 0, world), 0);
    CHECK_CLASS(MPI_Exscan(&a[3], rank ? b : NULL, 1, MPI_INT, MPI_SUM, world), MPI_SUCCESS);
    CHECK_EQ(b[0], rank ? 4 : 1);
    MPI_Type_free(&uncommitted), MPI_Comm_free(&inter);
    return MPI_Finalize();
}
