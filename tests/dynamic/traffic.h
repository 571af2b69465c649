/* Exercises an intercommunicator between two jobs. Both sides call it. */
#include "check.h"

static void exchange_messages(MPI_Comm comm) {
    static const int lengths[] = {0, 1, 300, 20000, 700000};
    static int out[700000], in[700000];
    int rank = rank_in(comm), size = size_of(comm);
    for (int k = 0; k < COUNT_OF(lengths); k++) {
        for (int step = 0; step < size; step++) {
            int to = (rank + step) % size, from = (rank + size - step) % size;
            for (int i = 0; i < lengths[k]; i++) out[i] = i * 31 + rank;
            MPI_Sendrecv(out, lengths[k], MPI_INT, to, k, in, lengths[k], MPI_INT, from, k, comm, MPI_STATUS_IGNORE);
            for (int i = 0; i < lengths[k]; i++) CHECK_EQ(in[i], i * 31 + from);
        }
    }
}

static void exercise(MPI_Comm inter, int is_second) {
    int remote, one = 1, count, size = size_of(inter);
    MPI_Comm_remote_size(inter, &remote);
    MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, inter);
    CHECK_EQ(count, remote);

    MPI_Comm merged, copy;
    MPI_Intercomm_merge(inter, is_second, &merged);
    CHECK_EQ(rank_in(merged), rank_in(inter) + (is_second ? remote : 0));
    CHECK_EQ(size_of(merged), size + remote);
    MPI_Comm_dup(merged, &copy);
    exchange_messages(copy);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&merged);
}
