/* Runs the experiment that its argument names, and prints what it saw. */
#include <linux/tcp.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

static int rank;
static char data[1 << 24];

/* The number after `key` in a file of /proc. */
static long number_in(const char *path, const char *key) {
    char text[4096] = "";
    FILE *file = fopen(path, "r");
    CHECK(fread(text, 1, sizeof text - 1, file) > 0);
    fclose(file);
    return atol(strstr(text, key) + strlen(key));
}

/* How much one of MPI_T's counters grows during `work`. */
static long count_during(void (*work)(void), const char *name) {
    int level, index, count;
    unsigned long long value;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
    CHECK_EQ(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_COUNTER, &index), MPI_SUCCESS);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count);
    MPI_T_pvar_start(session, handle);
    work();
    MPI_T_pvar_read(session, handle, &value);
    return (long)value;
}

/* Whether sends of 4 MiB in all complete before any is received. */
static long completes_unreceived(void) {
    enum { MESSAGES = 1024, BYTES = 4096 };
    MPI_Request sends[MESSAGES];
    int done = 0;
    for (int i = 0; i < MESSAGES; i++) {
        if (rank == 0) MPI_Isend(data, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &sends[i]);
        /* By which the sender has heard if it should hold back. */
        if (i % 256 == 255) MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank == 0) MPI_Testall(MESSAGES, sends, &done, MPI_STATUSES_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; rank == 1 && i < MESSAGES; i++) MPI_Recv(data, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 0) MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE);
    return done;
}

static long arrives_while_the_sender_computes(void) {
    MPI_Request send;
    int arrived = 0;
    if (rank == 1) {
        MPI_Recv(data, sizeof data, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return fclose(fopen("arrived", "w"));
    }
    unlink("arrived");
    MPI_Isend(data, sizeof data, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &send);
    for (int i = 0; i < 1000 && !arrived; i++) usleep(2000), arrived = access("arrived", F_OK) == 0;
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    return arrived;
}

static long deadlocks(void) { return MPI_Recv(NULL, 0, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

static void *watch_main_thread(void *slept) {
    long before = number_in("/proc/self/status", "\nvoluntary_ctxt_switches:");
    for (int i = 0; i < 100 && !*(long *)slept; i++) {
        usleep(2000);
        *(long *)slept = number_in("/proc/self/status", "\nvoluntary_ctxt_switches:") > before + 1;
    }
    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF);
    return NULL;
}

static long sleeps_while_waiting(void) {
    long slept = 0;
    pthread_t watcher;
    pthread_create(&watcher, NULL, watch_main_thread, &slept);
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    pthread_join(watcher, NULL);
    return slept;
}

static long segments_sent(void) {
    long sum = 0;
    for (int descriptor = 3; descriptor < 64; descriptor++) {
        struct tcp_info info;
        socklen_t length = sizeof info;
        if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &length) == 0) sum += info.tcpi_data_segs_out;
    }
    return sum;
}

static long uses_tcp(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    return segments_sent() > 0;
}

/* Whether a burst's last messages wait for the next call. */
static long holds_back(void) {
    int held = 0, found;
    for (int round = 0; round < 8; round++) {
        MPI_Barrier(MPI_COMM_WORLD);
        for (int i = 0; i < 4; i++) {
            if (rank == 0) MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
            else MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        usleep(5000);
        long before = segments_sent();
        MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        held += segments_sent() > before;
    }
    return held > 2;
}

/* The system calls with which this rank reads and writes every other block of a file. */
static long file_calls(int collective) {
    MPI_File file;
    MPI_Datatype block, spaced;
    MPI_Type_contiguous(1024, MPI_BYTE, &block);
    MPI_Type_create_resized(block, 0, 2048, &spaced);
    MPI_Type_commit(&spaced);
    MPI_File_open(MPI_COMM_WORLD, "file", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_size(file, 1 << 21);
    MPI_File_set_view(file, 1024 * rank, MPI_BYTE, spaced, "native", MPI_INFO_NULL);
    long before = number_in("/proc/self/io", "syscr:") + number_in("/proc/self/io", "syscw:");
    if (collective) MPI_File_write_at_all(file, 0, data, 1 << 20, MPI_BYTE, MPI_STATUS_IGNORE);
    else MPI_File_read_at(file, 0, data, 1 << 20, MPI_BYTE, MPI_STATUS_IGNORE);
    long calls = number_in("/proc/self/io", "syscr:") + number_in("/proc/self/io", "syscw:") - before;
    MPI_File_close(&file);
    return calls;
}

static void write_together(void) { file_calls(1); }

static long bytes_sent_for_file(void) { return count_during(write_together, "shm_bytes_sent") >> 16; }

static void put(void) {
    MPI_Win window;
    char *base;
    MPI_Alloc_mem(1 << 17, MPI_INFO_NULL, &base);
    MPI_Win_create(base, 1 << 17, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(data, 1 << 17, MPI_BYTE, 1 - rank, 0, 1 << 17, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static long put_is_a_message(void) { return count_during(put, "shm_bytes_sent") >= 1 << 17; }

static long allocation_is_shared(void) {
    char *block, line[512], modes[8];
    unsigned long start, end;
    MPI_Alloc_mem(1 << 17, MPI_INFO_NULL, &block);
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps) && sscanf(line, "%lx-%lx %7s", &start, &end, modes) == 3)
        if (start <= (unsigned long)block && (unsigned long)block < end) break;
    return modes[3] == 's';
}

static long keeps_scratch(void) {
    long before = number_in("/proc/self/status", "VmData:");
    MPI_Exscan(MPI_IN_PLACE, data, sizeof data, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    long kept = number_in("/proc/self/status", "VmData:") - before > 8 << 10;
    MPI_Allreduce(MPI_IN_PLACE, &kept, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    return kept;
}

static long has_switch(void) {
    MPI_Info hints;
    MPI_Comm near;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "mpi_hw_resource_type", "switch");
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, hints, &near);
    return near != MPI_COMM_NULL;
}

/* Rank 0 connects at once, and rank 1 accepts late. */
static long connects_to_a_late_server(void) {
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm other;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 1, MPI_COMM_WORLD);
    int gave_up = 0;
    for (int i = 0; rank == 1 && i < 100 && !gave_up; i++) {
        usleep(3000);
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &gave_up, MPI_STATUS_IGNORE);
    }
    if (rank == 1) return !gave_up && MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other) == MPI_SUCCESS;
    if (MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other) == MPI_SUCCESS) return 1;
    MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    return 0;
}

static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

static long linear_barriers(void) { return count_during(barrier, "coll_barrier_linear_calls"); }

static long independent_file_calls(void) { return file_calls(0); }

#define EXPERIMENT(name) \
    if (!strcmp(argv[1], #name)) seen = name()

int main(int argc, char **argv) {
    int level;
    long seen = -1;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    rank = rank_in(MPI_COMM_WORLD);
    EXPERIMENT(completes_unreceived);
    EXPERIMENT(sleeps_while_waiting);
    EXPERIMENT(arrives_while_the_sender_computes);
    EXPERIMENT(deadlocks);
    EXPERIMENT(uses_tcp);
    EXPERIMENT(holds_back);
    EXPERIMENT(independent_file_calls);
    EXPERIMENT(bytes_sent_for_file);
    EXPERIMENT(put_is_a_message);
    EXPERIMENT(allocation_is_shared);
    EXPERIMENT(keeps_scratch);
    EXPERIMENT(linear_barriers);
    EXPERIMENT(has_switch);
    EXPERIMENT(connects_to_a_late_server);
    CHECK(seen >= 0);
    if (rank == 0) printf("%ld\n", seen);
    return MPI_Finalize();
}
