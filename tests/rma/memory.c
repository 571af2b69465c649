// ranks: 2
/* Shared memory is reserved when it is asked for, refused with an error, and given back. */
#include <dirent.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { MIB = 1 << 20 };

/* The MiB in the job's memory file, while no rank changes it. */
static long reserved(void) {
    DIR *descriptors = opendir("/proc/self/fd");
    long blocks = -1;
    MPI_Barrier(MPI_COMM_WORLD);
    for (struct dirent *entry; (entry = readdir(descriptors));) {
        char name[64] = "";
        struct stat file;
        if (readlinkat(dirfd(descriptors), entry->d_name, name, 63) > 0 && strstr(name, "memfd:") && !fstat(atoi(entry->d_name), &file))
            blocks = file.st_blocks;
    }
    closedir(descriptors), MPI_Barrier(MPI_COMM_WORLD);
    CHECK(blocks >= 0);
    return blocks * 512 / MIB;
}

int main(int argc, char **argv) {
    MPI_Win win;
    char *base;
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN), MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int me = rank_in(MPI_COMM_WORLD), status;
    long before = reserved();

    MPI_Win_allocate_shared(8 * MIB, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    CHECK(reserved() >= before + 16);
    MPI_Win_free(&win);
    CHECK(reserved() <= before + 1);

    MPI_Alloc_mem(8 * MIB, MPI_INFO_NULL, &base);
    CHECK(reserved() >= before + 16);
    base[0] = 7;
    if (fork() == 0) _exit(MPI_Free_mem(base));
    CHECK(wait(&status) > 0 && status == 0 && base[0] == 7);
    MPI_Free_mem(base);
    CHECK(reserved() <= before + 1);

    /* One rank's lack is every rank's error. */
    const MPI_Aint huge[] = {(MPI_Aint)1 << 46, INT64_MAX};
    for (int i = 0; i < COUNT_OF(huge); i++) {
        CHECK_CLASS(MPI_Win_allocate(me ? huge[i] : 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win), MPI_ERR_NO_MEM);
        CHECK_CLASS(MPI_Win_allocate_shared(huge[i], 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win), MPI_ERR_NO_MEM);
        CHECK_CLASS(MPI_Alloc_mem(huge[i], MPI_INFO_NULL, &base), MPI_ERR_NO_MEM);
    }
    struct rlimit usual, tight;
    getrlimit(RLIMIT_FSIZE, &usual), tight = usual, tight.rlim_cur = 64 * MIB;
    if (me == 1) setrlimit(RLIMIT_FSIZE, &tight);
    CHECK_CLASS(MPI_Win_allocate_shared(64 * MIB, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win), MPI_ERR_NO_MEM);
    setrlimit(RLIMIT_FSIZE, &usual);
    CHECK(reserved() <= before + 1);

    for (int round = 0; round < 300; round++) {
        CHECK_EQ(MPI_Win_allocate(64 << 10, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win), MPI_SUCCESS);
        MPI_Win_free(&win);
        CHECK_EQ(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_SUCCESS);
        MPI_Win_free(&win);
    }
    CHECK(reserved() <= before + 1);
    return MPI_Finalize();
}
