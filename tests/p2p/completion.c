// ranks: 1
/* The wait, test and get-status families, generalised requests, and the buffers of MPI 4.1. */
#include "check.h"

#define W MPI_COMM_WORLD

static void families(void) {
    MPI_Request requests[4] = {MPI_REQUEST_NULL};
    MPI_Status statuses[4];
    int in[4], flag, index, count, indices[4];
    MPI_Recv_init(&in[1], 1, MPI_INT, 0, 1, W, &requests[1]);
    MPI_Testany(2, requests, &index, &flag, statuses);
    CHECK(flag && index == MPI_UNDEFINED);
    MPI_Waitsome(2, requests, &count, indices, statuses);
    CHECK_EQ(count, MPI_UNDEFINED);

    for (int tag = 2; tag < 4; tag++) MPI_Irecv(&in[tag], 1, MPI_INT, 0, tag, W, &requests[tag]);
    MPI_Testsome(4, requests, &count, indices, statuses);
    CHECK_EQ(count, 0);
    MPI_Ssend(&count, 1, MPI_INT, 0, 3, W);
    MPI_Testall(4, requests, &flag, statuses);
    CHECK(!flag && requests[3] != MPI_REQUEST_NULL);
    MPI_Request_get_status_some(4, requests, &count, indices, statuses);
    CHECK(count == 1 && indices[0] == 3 && statuses[0].MPI_TAG == 3 && requests[3] != MPI_REQUEST_NULL);
    MPI_Request_get_status_any(4, requests, &index, &flag, statuses);
    CHECK(flag && index == 3);
    MPI_Waitsome(4, requests, &count, indices, statuses);
    CHECK(count == 1 && indices[0] == 3 && requests[3] == MPI_REQUEST_NULL);

    MPI_Start(&requests[1]);
    for (int tag = 1; tag < 3; tag++) MPI_Send(&tag, 1, MPI_INT, 0, tag, W);
    do MPI_Request_get_status_all(4, requests, &flag, statuses);
    while (!flag);
    MPI_Testall(4, requests, &flag, statuses);
    CHECK(flag && in[1] == 1 && in[2] == 2 && statuses[0].MPI_TAG == MPI_ANY_TAG && statuses[1].MPI_TAG == 1);
    CHECK(requests[1] != MPI_REQUEST_NULL && requests[2] == MPI_REQUEST_NULL);
    MPI_Request_free(&requests[1]);
}

typedef struct {
    int queries, frees, cancels, code;
} Calls;

static int query(void *state, MPI_Status *status) {
    ((Calls *)state)->queries++;
    status->MPI_SOURCE = 7;
    MPI_Status_set_elements(status, MPI_INT, 3), MPI_Status_set_cancelled(status, ((Calls *)state)->cancels);
    return MPI_SUCCESS;
}
static int release(void *state) { return ((Calls *)state)->frees++, ((Calls *)state)->code; }
static int cancel(void *state, int complete) { return ((Calls *)state)->cancels += !complete, MPI_SUCCESS; }

static void generalised(void) {
    Calls calls = {0};
    MPI_Request request, copy;
    MPI_Status status;
    int flag, count;
    MPI_Grequest_start(query, release, cancel, &calls, &request);
    MPI_Cancel(&request), MPI_Test(&request, &flag, &status);
    CHECK(!flag && calls.queries == 0 && calls.cancels == 1);
    MPI_Grequest_complete(request), MPI_Wait(&request, &status);
    MPI_Get_count(&status, MPI_INT, &count), MPI_Test_cancelled(&status, &flag);
    CHECK(calls.queries == 1 && calls.frees == 1 && status.MPI_SOURCE == 7 && count == 3 && flag);

    MPI_Grequest_start(query, release, cancel, &calls, &request);
    copy = request, MPI_Request_free(&request);
    CHECK_EQ(calls.frees, 1);
    MPI_Grequest_complete(copy);
    CHECK(calls.frees == 2 && calls.queries == 1);

    calls.code = MPI_ERR_IO;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Grequest_start(query, release, cancel, &calls, &request), MPI_Grequest_complete(request);
    CHECK_CLASS(MPI_Wait(&request, &status), MPI_ERR_IO);
}

static void buffers(void) {
    static char out[1 << 20], in[1 << 20];
    MPI_Request flush;
    void *address;
    int flag, size;
    MPI_Comm_attach_buffer(W, MPI_BUFFER_AUTOMATIC, 0);
    out[5] = 1, MPI_Bsend(out, sizeof out, MPI_CHAR, 0, 1, W);
    MPI_Comm_iflush_buffer(W, &flush);
    out[5] = 2, MPI_Bsend(out, sizeof out, MPI_CHAR, 0, 2, W);
    MPI_Test(&flush, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    MPI_Recv(in, sizeof in, MPI_CHAR, 0, 1, W, MPI_STATUS_IGNORE);
    CHECK_EQ(in[5], 1);
    /* The flush does not wait for the later message. */
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    MPI_Recv(in, sizeof in, MPI_CHAR, 0, 2, W, MPI_STATUS_IGNORE);
    MPI_Comm_detach_buffer(W, &address, &size);
    CHECK(in[5] == 2 && address == MPI_BUFFER_AUTOMATIC);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    families(), generalised(), buffers();
    return MPI_Finalize();
}
