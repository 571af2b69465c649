/* The cost of thread safety, and how threads scale. Each thread streams 8-byte messages on a communicator of its own.
 *
 *     mpicc -O2 -pthread benches/threads.c -o threads
 *     mpiexec -n 2 ./threads 0      MPI_THREAD_SINGLE
 *     mpiexec -n 2 ./threads N      MPI_THREAD_MULTIPLE with N threads a rank; on one rank, each thread sends to itself
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_THREADS = 64, WINDOW = 64, WINDOWS = 4000, ROUNDS = 15 };

static int rank, last;

static void *stream(void *argument) {
    MPI_Comm comm = *(MPI_Comm *)argument;
    MPI_Request requests[2 * WINDOW];
    double out = 1, in[WINDOW];
    for (int window = 0; window < WINDOWS; window++) {
        int open = 0;
        for (int i = 0; i < WINDOW; i++) MPI_Irecv(&in[i], 1, MPI_DOUBLE, last - rank, 0, comm, &requests[open++]);
        for (int i = 0; i < WINDOW; i++) MPI_Isend(&out, 1, MPI_DOUBLE, last - rank, 0, comm, &requests[open++]);
        MPI_Waitall(open, requests, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

int main(int argc, char **argv) {
    int asked = argc > 1 ? atoi(argv[1]) : 0, count = asked > 0 ? asked : 1, level;
    MPI_Comm comms[MOST_THREADS];
    pthread_t threads[MOST_THREADS];
    double best = 1e9;
    if (count > MOST_THREADS) return fprintf(stderr, "at most %d threads\n", MOST_THREADS), 2;
    MPI_Init_thread(&argc, &argv, asked > 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &last), last--;
    for (int i = 0; i < count; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        for (int i = 1; i < count; i++) pthread_create(&threads[i], NULL, stream, &comms[i]);
        stream(&comms[0]);
        for (int i = 1; i < count; i++) pthread_join(threads[i], NULL);
        double took = MPI_Wtime() - start;
        if (took < best) best = took;
    }
    if (rank == 0) printf("%.1f million messages a second from each rank\n", count * WINDOWS * WINDOW / best / 1e6);
    for (int i = 0; i < count; i++) MPI_Comm_free(&comms[i]);
    return MPI_Finalize();
}
