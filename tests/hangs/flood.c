// ranks: 2 3; env: MUSTER_UNEXPECTED_LIMIT=16m
/* Fast senders and a receiver that is busy in MPI: its memory stays bounded, and order holds. */
#include <sys/resource.h>

#include "check.h"

#define W MPI_COMM_WORLD

static long peak_kib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void flood(int messages, int ints) {
    static int data[20000];
    int found;
    if (rank_in(W) > 0) {
        for (int i = 0; i < messages; i++) data[0] = data[ints / 2] = i, MPI_Send(data, ints, MPI_INT, 0, 0, W);
        return;
    }
    for (double start = MPI_Wtime(); MPI_Wtime() - start < 0.3;) MPI_Iprobe(MPI_ANY_SOURCE, 1, W, &found, MPI_STATUS_IGNORE);
    for (int i = 0; i < messages; i++)
        for (int from = 1; from < size_of(W); from++) {
            MPI_Recv(data, ints, MPI_INT, from, 0, W, MPI_STATUS_IGNORE);
            CHECK(ints == 0 || (data[0] == i && data[ints / 2] == i));
        }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    long before = peak_kib();
    flood(300000, 0), flood(60000, 256), flood(1000, 20000);
    /* The senders' shared pools count here too. */
    CHECK(peak_kib() - before < (16 + 8) * 1024);
    return MPI_Finalize();
}
