// ranks: 1 2 3; env: | MUSTER_WAIT_SPIN=0 MUSTER_WAIT_YIELD=0
/* Threads on communicators of their own and on a shared one, and requests that change threads. */
#include <pthread.h>

#include "check.h"

#define THREADS 10
#define ROUNDS 60

static MPI_Comm own[THREADS];
static MPI_Request handed[THREADS];
static int me, size, handed_value[THREADS];

static void *work(void *argument) {
    int thread = (int)(intptr_t)argument, next = (me + 1) % size, previous = (me + size - 1) % size;
    int *out = malloc(50000 * sizeof(int)), *in = malloc(50000 * sizeof(int));
    Dice dice = dice_new(thread);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm comm = dice_below(&dice, 2) ? own[thread] : MPI_COMM_WORLD;
        int count = 1 + dice_below(&dice, round % 8 ? 20 : 50000), sum;
        MPI_Request requests[2];
        for (int i = 0; i < count; i++) out[i] = me + thread * round + i;
        MPI_Iallreduce(&round, &sum, 1, MPI_INT, MPI_SUM, own[thread], &requests[0]);
        MPI_Issend(out, count, MPI_INT, next, thread, comm, &requests[1]);
        MPI_Recv(in, count, MPI_INT, previous, thread, comm, MPI_STATUS_IGNORE);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK_EQ(sum, round * size);
        for (int i = 0; i < count; i++) CHECK_EQ(in[i], previous + thread * round + i);
    }
    MPI_Irecv(&handed_value[thread], 1, MPI_INT, previous, 0, own[thread], &handed[thread]);
    free(out), free(in);
    return NULL;
}

static void *wait_for(void *request) { return MPI_Wait(request, MPI_STATUS_IGNORE), NULL; }

int main(int argc, char **argv) {
    pthread_t threads[THREADS];
    int level, unused;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    CHECK_EQ(level, MPI_THREAD_MULTIPLE);
    me = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(MPI_COMM_WORLD, &own[i]);
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, (void *)(intptr_t)i);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);

    /* Each send needs the next rank to move a communicator that no thread of it is waiting on. */
    for (int i = 0; i < THREADS; i++) {
        int which = (i + me) % THREADS;
        MPI_Ssend(&which, 1, MPI_INT, (me + 1) % size, 0, own[which]);
    }
    MPI_Waitall(THREADS, handed, MPI_STATUSES_IGNORE);
    for (int i = 0; i < THREADS; i++) CHECK_EQ(handed_value[i], i);

    /* A cancel ends another thread's wait. */
    MPI_Request request, copy;
    MPI_Irecv(&unused, 1, MPI_INT, me, 99, own[0], &request);
    copy = request;
    pthread_create(&threads[0], NULL, wait_for, &request);
    MPI_Cancel(&copy), pthread_join(threads[0], NULL);
    CHECK(request == MPI_REQUEST_NULL);

    for (int i = 0; i < THREADS; i++) MPI_Comm_free(&own[i]);
    return MPI_Finalize();
}
