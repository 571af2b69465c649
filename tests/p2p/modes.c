// ranks: 2; abis: std mpich ompi
/* What sets the send modes apart, persistent requests, and cancelling. */
#include "check.h"

#define W MPI_COMM_WORLD
#define LONG 300000

static int me, peer, data[LONG], got[LONG];

static void fill(int seed) {
    for (int i = 0; i < LONG; i++) data[i] = seed + i, got[i] = -1;
}

static void arrived(int *where, int count, int seed) {
    for (int i = 0; i < count; i++) CHECK_EQ(where[i], seed + i);
}

static void synchronous_waits_for_the_match(void) {
    MPI_Request request;
    int done;
    if (me == 0) MPI_Issend(data, 1, MPI_INT, 1, 0, W, &request);
    else MPI_Probe(0, 0, W, MPI_STATUS_IGNORE);
    MPI_Barrier(W);
    if (me == 0) MPI_Test(&request, &done, MPI_STATUS_IGNORE), CHECK(!done);
    MPI_Barrier(W);
    if (me == 0) MPI_Wait(&request, MPI_STATUS_IGNORE);
    else MPI_Recv(got, 1, MPI_INT, 0, 0, W, MPI_STATUS_IGNORE);
}

static void buffered_returns_before_the_match(void) {
    int size = sizeof data + MPI_BSEND_OVERHEAD, detached_size;
    void *buffer = malloc(size), *detached;
    CHECK_CLASS(MPI_Bsend(data, 1, MPI_INT, peer, 1, W), MPI_ERR_BUFFER);
    MPI_Buffer_attach(buffer, size);
    for (int round = 0; round < 3; round++) {
        fill(me + round);
        CHECK_EQ(MPI_Bsend(data, LONG, MPI_INT, peer, 1, W), MPI_SUCCESS);
        CHECK_CLASS(MPI_Bsend(data, LONG, MPI_INT, peer, 1, W), MPI_ERR_BUFFER);
        fill(-7);
        MPI_Barrier(W);
        MPI_Recv(got, LONG, MPI_INT, peer, 1, W, MPI_STATUS_IGNORE);
        arrived(got, LONG, peer + round);
        MPI_Barrier(W);
    }
    MPI_Buffer_detach(&detached, &detached_size);
    CHECK(detached == buffer && detached_size == size);
    free(buffer);
}

static void persistent(int count) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Datatype whole;
    MPI_Type_contiguous(count, MPI_INT, &whole), MPI_Type_commit(&whole);
    MPI_Recv_init(got, 1, whole, peer, MPI_ANY_TAG, W, &requests[0]);
    MPI_Ssend_init(data, 1, whole, peer, 2, W, &requests[1]);
    MPI_Type_free(&whole);
    MPI_Wait(&requests[0], &statuses[0]);
    CHECK(requests[0] != MPI_REQUEST_NULL && statuses[0].MPI_SOURCE == MPI_ANY_SOURCE);
    for (int round = 0; round < 3; round++) {
        fill(me * 10 + round);
        MPI_Startall(2, requests);
        CHECK_CLASS(MPI_Start(&requests[0]), MPI_ERR_REQUEST);
        MPI_Waitall(2, requests, statuses);
        CHECK(statuses[0].MPI_SOURCE == peer && statuses[0].MPI_TAG == 2);
        arrived(got, count, peer * 10 + round);
    }
    /* Freed while active, it still completes. */
    fill(me);
    MPI_Startall(2, requests);
    MPI_Request_free(&requests[1]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_Request_free(&requests[0]);
    arrived(got, count, peer);
    MPI_Barrier(W);
}

static int cancels(MPI_Request *request) {
    MPI_Status status;
    int cancelled;
    MPI_Cancel(request), MPI_Wait(request, &status), MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

static void cancel(int count) {
    MPI_Request request, sends[3000];
    int found, kept = 0, peer_kept;
    fill(me);
    MPI_Irecv(got, count, MPI_INT, peer, 3, W, &request);
    CHECK(cancels(&request));
    MPI_Barrier(W);
    MPI_Issend(data, count, MPI_INT, peer, 3, W, &request);
    CHECK(cancels(&request));
    MPI_Barrier(W);
    MPI_Iprobe(peer, 3, W, &found, MPI_STATUS_IGNORE);
    CHECK(!found && got[0] == -1);
    MPI_Barrier(W);

    /* Each send is either cancelled or delivered, however far it had come. */
    int many = count < 1000 ? COUNT_OF(sends) : 50;
    for (int i = 0; i < many; i++) MPI_Isend(data, count, MPI_INT, peer, 3, W, &sends[i]);
    for (int i = many; i-- > 0;) kept += !cancels(&sends[i]);
    MPI_Sendrecv(&kept, 1, MPI_INT, peer, 4, &peer_kept, 1, MPI_INT, peer, 4, W, MPI_STATUS_IGNORE);
    while (peer_kept--) MPI_Recv(got, count, MPI_INT, peer, 3, W, MPI_STATUS_IGNORE), arrived(got, count, peer);
    MPI_Iprobe(peer, 3, W, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
    MPI_Barrier(W);
}

static void replace(int count) {
    fill(me);
    MPI_Sendrecv_replace(data, count, MPI_INT, peer, 5, peer, 5, W, MPI_STATUS_IGNORE);
    arrived(data, count, peer);
#if MPI_VERSION >= 4
    MPI_Request request;
    MPI_Status status;
    MPI_Isendrecv_replace(data, count, MPI_INT, peer, 6, MPI_ANY_SOURCE, 6, W, &request);
    MPI_Wait(&request, &status);
    CHECK_EQ(status.MPI_SOURCE, peer);
    arrived(data, count, me);
#endif
}

static void no_process(void) {
    MPI_Status status;
    MPI_Message message;
    int count;
    MPI_Ssend(data, 1, MPI_INT, MPI_PROC_NULL, 0, W);
    MPI_Mprobe(MPI_PROC_NULL, 0, W, &message, &status);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(got, 1, MPI_INT, &message, &status), MPI_Get_count(&status, MPI_INT, &count);
    CHECK(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG && count == 0);
}

int main(int argc, char **argv) {
    static const int counts[] = {1, 9000, LONG};
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(W, MPI_ERRORS_RETURN);
    me = rank_in(W), peer = 1 - me;
    synchronous_waits_for_the_match();
    buffered_returns_before_the_match();
    for (int i = 0; i < COUNT_OF(counts); i++) persistent(counts[i]), cancel(counts[i]), replace(counts[i]);
    no_process();
    return MPI_Finalize();
}
