// ranks: 2 5
/* Communicators from groups alone, and from the hardware. */
#include "check.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int me = rank_in(MPI_COMM_WORLD), all = size_of(MPI_COMM_WORLD), sum, expected = 0, found;
    MPI_Group world, own, other;
    MPI_Comm half, inter, part;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_range_incl(world, 1, (int[][3]){{me % 2, all - 1, 2}}, &own);
    MPI_Group_difference(world, own, &other);
    MPI_Comm_create_from_group(own, "half", MPI_INFO_NULL, MPI_ERRORS_RETURN, &half);
    CHECK_EQ(rank_in(half), me / 2);
    CHECK_CLASS(MPI_Bcast(&sum, 1, MPI_INT, all, half), MPI_ERR_ROOT);
    MPI_Intercomm_create_from_groups(own, 0, me < 2 ? other : MPI_GROUP_NULL, 0, "both", MPI_INFO_NULL, MPI_ERRORS_ABORT, &inter);
    MPI_Allreduce(&me, &sum, 1, MPI_INT, MPI_SUM, inter);
    for (int i = 1 - me % 2; i < all; i += 2) expected += i;
    CHECK_EQ(sum, expected);

    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_pset_name", "mpi://SELF");
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, info, &part);
    CHECK_EQ(size_of(part), 1);
    MPI_Comm_free(&part);
    MPI_Info_set(info, "mpi_hw_resource_type", "hwloc://Machine");
    MPI_Comm_split_type(MPI_COMM_WORLD, me ? MPI_COMM_TYPE_HW_GUIDED : MPI_UNDEFINED, 0, info, &part);
    if (me) {
        CHECK_EQ(size_of(part), all - 1);
        MPI_Comm_free(&part);
    }
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, MPI_INFO_NULL, &part);
    if (part != MPI_COMM_NULL) CHECK(size_of(part) < all), MPI_Comm_free(&part);

    /* A communicator keeps the hints that it knows. */
    char value[8];
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Comm_set_info(half, info), MPI_Info_free(&info), MPI_Comm_get_info(half, &info);
    MPI_Info_get_string(info, "mpi_assert_no_any_tag", &(int){sizeof value}, value, &found);
    CHECK_STR(value, "true");
    MPI_Info_get_string(info, "mpi_pset_name", &(int){sizeof value}, value, &found);
    CHECK(!found);
    MPI_Info_free(&info), MPI_Comm_free(&half), MPI_Comm_free(&inter);
    MPI_Group_free(&world), MPI_Group_free(&own), MPI_Group_free(&other);
    return MPI_Finalize();
}
