/* Prints what each kind of split by switch gives this rank: the part's size, or 0 for none. */
#include "check.h"

static int part_size(int type, MPI_Info info) {
    MPI_Comm part;
    int size = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, type, 0, info, &part);
    if (part != MPI_COMM_NULL) {
        MPI_Comm_size(part, &size);
        MPI_Comm_free(&part);
    }
    return size;
}

int main(void) {
    MPI_Info info, resources;
    char level[32] = "none", known[8] = "";
    int found, level_size = sizeof level, known_size = sizeof known;
    MPI_Init(NULL, NULL);
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_hw_resource_type", "switch");
    int guided = part_size(MPI_COMM_TYPE_HW_GUIDED, info);
    CHECK_EQ(part_size(MPI_COMM_TYPE_RESOURCE_GUIDED, info), guided);

    MPI_Info_delete(info, "mpi_hw_resource_type");
    int unguided = part_size(MPI_COMM_TYPE_HW_UNGUIDED, info);
    MPI_Info_get_string(info, "mpi_hw_resource_type", &level_size, level, &found);
    MPI_Get_hw_resource_info(&resources);
    MPI_Info_get_string(resources, "muster://Switch", &known_size, known, &found);
    printf("%d: known %s, guided %d, unguided %d by %s\n", rank_in(MPI_COMM_WORLD), known, guided, unguided, level);
    MPI_Info_free(&info);
    MPI_Info_free(&resources);
    MPI_Finalize();
}
