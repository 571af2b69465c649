/* Ways to get stuck, and ways to only look it. The argument picks one. */
#include <pthread.h>
#include <unistd.h>

#include "check.h"

#define W MPI_COMM_WORLD

static int me, size, value[8], other[8];

static void *receive(void *unused) {
    MPI_Recv(value, 1, MPI_INT, (me + 1) % size, 5, W, MPI_STATUS_IGNORE); /* the receive */
    return unused;
}

static void *send_late(void *unused) {
    sleep(3);
    MPI_Send(other, 1, MPI_INT, (me + size - 1) % size, 5, W);
    return unused;
}

int main(int argc, char **argv) {
    const char *way = argv[1];
    pthread_t thread;
    int level;
    MPI_Init_thread(&argc, &argv, strstr(way, "thread") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    me = rank_in(W), size = size_of(W);
    if (!strcmp(way, "ring")) receive(NULL);
    if (!strcmp(way, "tag")) MPI_Send(other, 1, MPI_INT, 1 - me, 6, W), receive(NULL);
    if (!strcmp(way, "finalize") && me == 0) MPI_Ssend(other, 1, MPI_INT, 1, 9, W);
    if (!strcmp(way, "threads")) pthread_create(&thread, NULL, receive, NULL), receive(NULL);
    if (!strcmp(way, "late_thread")) pthread_create(&thread, NULL, send_late, NULL), receive(NULL), pthread_join(thread, NULL);
    if (!strcmp(way, "late_rank")) (me ? send_late : receive)(NULL);
    if (!strcmp(way, "calls")) me ? MPI_Barrier(W) : MPI_Bcast(value, 1, MPI_INT, 0, W);
    if (!strcmp(way, "ops")) MPI_Allreduce(value, other, 1, MPI_INT, me ? MPI_SUM : MPI_MAX, W);
    if (!strcmp(way, "counts")) MPI_Allreduce(value, other, 1 + me, MPI_INT, MPI_SUM, W);
    if (!strcmp(way, "room")) for (int i = 0; i < 3; i++) MPI_Bcast(value, me ? 8 : 4, MPI_INT, 0, W);
    if (!strcmp(way, "roots")) {
        value[0] = 1, MPI_Bcast(value, 1, MPI_INT, me, W);
        value[0] = me ? 0 : 2, MPI_Bcast(value, 1, MPI_INT, 0, W);
        CHECK_EQ(value[0], 2);
    }
    return MPI_Finalize();
}
