// ranks: 2
/* A message of more than 4 GiB. The sender's pages are mostly never written, so only the receiver needs the memory. */
#include <sys/mman.h>

#include "check.h"

int main(int argc, char **argv) {
    const MPI_Count bytes = (1ll << 32) + 12345, step = (1 << 26) + 1;
    MPI_Init(&argc, &argv);
    char *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(data != MAP_FAILED);
    madvise(data, bytes, MADV_HUGEPAGE);
    if (rank_in(MPI_COMM_WORLD) == 0) {
        for (MPI_Count at = bytes - 1; at >= 0; at -= step) data[at] = 1 + at / step;
        MPI_Send_c(data, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Status status;
        MPI_Count count;
        int small;
        MPI_Recv_c(data, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count_c(&status, MPI_BYTE, &count), MPI_Get_count(&status, MPI_BYTE, &small);
        CHECK(count == bytes && small == MPI_UNDEFINED);
        for (MPI_Count at = bytes - 1; at > 0; at -= step) CHECK(data[at] == 1 + at / step && data[at - 1] == 0);
    }
    return MPI_Finalize();
}
