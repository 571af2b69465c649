// ranks: 2; env: MUSTER_UNEXPECTED_LIMIT=4m; stderr: so the limit grows
/* A program that counts on buffering more than the limit still runs. */
#include "check.h"

int main(int argc, char **argv) {
    static int data[1000];
    MPI_Init(&argc, &argv);
    int peer = 1 - rank_in(MPI_COMM_WORLD);
    for (int i = 0; i < 1800; i++) data[999] = i, MPI_Send(data, 1000, MPI_INT, peer, i, MPI_COMM_WORLD);
    for (int i = 1800; i-- > 0;) {
        MPI_Recv(data, 1000, MPI_INT, peer, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(data[999], i);
    }
    return MPI_Finalize();
}
