// ranks: 2
/* Rank 0 alone spawns twice; the two groups and the other ranks then meet, though they have never heard of each other. */
#include "traffic.h"

int main(int argc, char **argv) {
    int level;
    MPI_Comm link, bridge = MPI_COMM_NULL, inter, all = MPI_COMM_WORLD;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_get_parent(&link);
    for (int round = argc > 1 ? atoi(argv[1]) : 0, is_new = link != MPI_COMM_NULL; round < 2; round++, is_new = 0) {
        char *arguments[] = {round ? "1" : "0", NULL};
        int spawns = !is_new && rank_in(all) == 0;
        if (spawns) MPI_Comm_spawn(argv[0], arguments, 2, MPI_INFO_NULL, 0, MPI_COMM_SELF, &link, MPI_ERRCODES_IGNORE);
        if (spawns || is_new) MPI_Intercomm_merge(link, is_new, &bridge);
        MPI_Intercomm_create(all, 0, bridge, !is_new, 7, &inter);
        exercise(inter, is_new);
        MPI_Intercomm_merge(inter, is_new, &all);
    }
    CHECK_EQ(size_of(all), 6);

    MPI_Group everyone, odd;
    MPI_Comm some;
    MPI_Comm_group(all, &everyone);
    MPI_Group_incl(everyone, 3, (int[]){5, 1, 3}, &odd);
    if (rank_in(all) % 2) {
        MPI_Comm_create_group(all, odd, 0, &some);
        exchange_messages(some);
    }
    return MPI_Finalize();
}
