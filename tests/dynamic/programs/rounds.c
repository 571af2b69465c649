/* Every rank spawns and disconnects, again and again. Its descriptors, threads and heap stay flat, as do the
 * launcher's descriptors. */
#include <dirent.h>
#include <malloc.h>
#include <unistd.h>

#include "check.h"

static int entries(int pid, const char *folder) {
    char path[64];
    int count = 0;
    snprintf(path, sizeof path, "/proc/%d/%s", pid, folder);
    DIR *listing = opendir(path);
    while (readdir(listing)) count++;
    closedir(listing);
    return count;
}

static long heap(void) { return (long)(mallinfo2().uordblks + mallinfo2().hblkhd); }

int main(int argc, char **argv) {
    MPI_Comm other;
    int launcher = getppid(), value;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&other);
    if (other != MPI_COMM_NULL) {
        MPI_Send(&launcher, 1, MPI_INT, 0, 0, other);
        MPI_Comm_disconnect(&other);
        return MPI_Finalize();
    }
    long early = 0, rounds = atoi(argv[1]);
    for (int round = 0; round < rounds; round++) {
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other, MPI_ERRCODES_IGNORE);
        MPI_Recv(&value, 1, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
        MPI_Comm_disconnect(&other);
        if (round == 20) early = heap();
    }
    CHECK(entries(getpid(), "fd") < 40 && entries(getpid(), "task") < 10 && entries(value, "fd") < 100);
    if (heap() - early > 32 << 10) FAIL("the heap grew by %ld bytes", heap() - early);
    return MPI_Finalize();
}
