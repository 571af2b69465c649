// ranks: 2; env: MUSTER_BTL=tcp | MUSTER_BTL=tcp MUSTER_TCP_COALESCE_TIME=0
/* Messages that TCP holds back for company arrive in order, though the sender makes no further call. */
#include <unistd.h>

#include "check.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = rank_in(MPI_COMM_WORLD);
    for (int i = 0, got; i < 200000; i++) {
        if (rank == 0) MPI_Send(&i, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        if (rank == 1) MPI_Recv(&got, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) CHECK_EQ(got, i);
    }
    if (rank == 1) fclose(fopen("arrived", "w"));
    while (rank == 0 && unlink("arrived") != 0) usleep(1000);
    return MPI_Finalize();
}
