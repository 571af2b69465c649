// ranks: 1 3; abis: std mpich ompi
#include <pthread.h>

#include "check.h"

static int order[2], deleted;

static int at_finalize(MPI_Comm comm, int key, void *value, void *extra) {
    int finalized, one = 1, sum;
    MPI_Finalized(&finalized);
    CHECK(comm == MPI_COMM_SELF && !finalized);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(sum, size_of(MPI_COMM_WORLD));
    order[deleted++] = (int)(intptr_t)value;
    return MPI_SUCCESS;
}

static void *ask_if_main(void *flag) { return (void *)(intptr_t)MPI_Is_thread_main(flag); }

int main(void) {
    int flag, level, len, key;
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(text, &len);
    CHECK(strncmp(text, "Muster ", 7) == 0 && len == (int)strlen(text));
    MPI_Initialized(&flag);
    CHECK(!flag);

    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    CHECK_EQ(level, MPI_THREAD_SERIALIZED);
    MPI_Query_thread(&level);
    CHECK_EQ(level, MPI_THREAD_SERIALIZED);
    MPI_Is_thread_main(&flag);
    CHECK(flag);
    pthread_t other;
    pthread_create(&other, NULL, ask_if_main, &flag);
    pthread_join(other, NULL);
    CHECK(!flag);

    MPI_Info_get(MPI_INFO_ENV, "maxprocs", 15, text, &flag);
    CHECK(flag && atoi(text) == size_of(MPI_COMM_WORLD));
    double start = MPI_Wtime();
    CHECK(MPI_Wtick() > 0 && MPI_Wtime() >= start);
    CHECK_EQ(MPI_Pcontrol(1, "phase", 2.5), MPI_SUCCESS);

    MPI_Info info;
    char *memory;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
    MPI_Alloc_mem(100, info, &memory);
    CHECK_EQ((uintptr_t)memset(memory, 1, 100) % 65536, 0);
    MPI_Free_mem(memory);
    MPI_Info_free(&info);

    for (intptr_t value = 1; value <= 2; value++) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, (void *)value);
        MPI_Comm_free_keyval(&key);
    }
    MPI_Finalize();
    CHECK(deleted == 2 && order[0] == 2 && order[1] == 1);
    MPI_Finalized(&flag);
    CHECK(flag);
    MPI_Initialized(&flag);
    CHECK(flag);
    return 0;
}
