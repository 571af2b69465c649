// ranks: 6; abis: std mpich ompi
/* The group calls, and what they and the communicator calls refuse. */
#include "check.h"

static MPI_Group world;

/* Frees the group. */
static void expect(MPI_Group group, int count, const int *members) {
    int size, found[7];
    MPI_Group_size(group, &size);
    CHECK_EQ(size, count);
    MPI_Group_translate_ranks(group, count + 1, (int[]){MPI_PROC_NULL, 0, 1, 2, 3, 4, 5}, world, found);
    CHECK_EQ(found[0], MPI_PROC_NULL);
    for (int i = 0; i < count; i++) CHECK_EQ(found[i + 1], members[i]);
    MPI_Group_free(&group);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm comm = MPI_COMM_WORLD, made;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN), MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Group a, b, c;
    int me = rank_in(comm), number;
    MPI_Comm_group(comm, &world);
    MPI_Group_incl(world, 3, (int[]){4, 0, 1}, &a);
    MPI_Group_range_incl(world, 2, (int[][3]){{5, 0, -2}, {0, 0, 1}}, &b);
    MPI_Group_union(a, b, &c), expect(c, 5, (int[]){4, 0, 1, 5, 3});
    MPI_Group_intersection(b, a, &c), expect(c, 2, (int[]){1, 0});
    MPI_Group_excl(b, 1, (int[]){1}, &c), expect(c, 3, (int[]){5, 1, 0});
    MPI_Group_range_excl(world, 1, (int[][3]){{1, 5, 3}}, &c), expect(c, 4, (int[]){0, 2, 3, 5});
    MPI_Group_difference(a, world, &c), CHECK(c == MPI_GROUP_EMPTY), expect(c, 0, NULL);
    MPI_Group_rank(a, &number);
    CHECK_EQ(number, ((int[]){1, 2, MPI_UNDEFINED, MPI_UNDEFINED, 0, MPI_UNDEFINED})[me]);
    MPI_Group_compare(a, b, &number);
    CHECK_EQ(number, MPI_UNEQUAL);

    CHECK_CLASS(MPI_Group_incl(world, 2, (int[]){1, 1}, &c), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_excl(world, 1, (int[]){6}, &c), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_incl(world, -1, &me, &c), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_range_incl(world, 1, (int[][3]){{0, 3, 0}}, &c), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_range_incl(world, 1, (int[][3]){{0, INT32_MAX, 1}}, &c), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_translate_ranks(a, 1, (int[]){3}, b, &number), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Comm_create(MPI_COMM_SELF, a, &made), MPI_ERR_GROUP);
    CHECK_CLASS(MPI_Comm_split(comm, -7, 0, &made), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Comm_free(&comm), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Comm_remote_size(comm, &number), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Intercomm_merge(comm, 0, &made), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Intercomm_create(comm, 0, comm, 0, 0, &made), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Intercomm_create(comm, 0, comm, 6, 0, &made), me ? MPI_ERR_OTHER : MPI_ERR_RANK);
    MPI_Group_free(&a), MPI_Group_free(&b), MPI_Group_free(&world);
    return MPI_Finalize();
}
