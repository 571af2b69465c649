// ranks: 2; abis: std mpich ompi
/* Wrong arguments get the standard's class, and a truncated receive stays inside its buffer. */
#include "check.h"

#define W MPI_COMM_WORLD
#define LONG 400000

static char out[LONG], in[LONG];

static void arguments(void) {
    MPI_Request request, stale;
    MPI_Datatype uncommitted;
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Type_contiguous(2, MPI_INT, &uncommitted);
    CHECK_CLASS(MPI_Send(out, 1, MPI_INT, MPI_ANY_SOURCE, 0, W), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Send(out, 1, MPI_INT, 0, MPI_ANY_TAG, W), MPI_ERR_TAG);
    CHECK_CLASS(MPI_Send(out, -1, MPI_INT, 0, 0, W), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Send(NULL, 1, MPI_INT, 0, 0, W), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Send(out, 1, uncommitted, 0, 0, W), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Irecv(in, 1, MPI_DATATYPE_NULL, 0, 0, W, &request), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Irecv(in, 1, MPI_INT, 0, 0, MPI_COMM_NULL, &request), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Irecv(in, 1, MPI_INT, 0, 0, W, NULL), MPI_ERR_ARG);
    MPI_Error_string(MPI_Send(out, 1, MPI_INT, 2, 0, W), text, &length);
    CHECK(strstr(text, "MPI_Send") && strstr(text, "dest is 2") && strstr(text, "on rank"));

    MPI_Irecv(in, 1, MPI_INT, 0, 0, W, &request);
    stale = request;
    CHECK_CLASS(MPI_Start(&request), MPI_ERR_REQUEST);
    MPI_Cancel(&request), MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_CLASS(MPI_Wait(&stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Request_free(&request), MPI_ERR_REQUEST);
    MPI_Type_free(&uncommitted);
}

static void truncation(int sent, int room, int receive_first) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int peer = 1 - rank_in(W), class;
    memset(out, 1, LONG), memset(in, 0, LONG);
    if (receive_first) MPI_Irecv(in, room, MPI_CHAR, peer, 0, W, &requests[1]);
    MPI_Barrier(W);
    MPI_Isend(out, sent, MPI_CHAR, peer, 0, W, &requests[0]);
    MPI_Barrier(W);
    if (receive_first) {
        CHECK_CLASS(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
        MPI_Error_class(statuses[1].MPI_ERROR, &class);
        CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && class == MPI_ERR_TRUNCATE);
    } else {
        CHECK_CLASS(MPI_Recv(in, room, MPI_CHAR, peer, 0, W, &statuses[1]), MPI_ERR_TRUNCATE);
        CHECK_EQ(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_SUCCESS);
    }
    CHECK_EQ(statuses[1].MPI_SOURCE, peer);
    for (int i = 0; i < LONG; i++) CHECK_EQ(in[i], i < room);
}

int main(int argc, char **argv) {
    static const int sizes[] = {1, 9, 33, 700, 5000, 50000, LONG};
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(W, MPI_ERRORS_RETURN), MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    arguments();
    for (int i = 0; i < COUNT_OF(sizes); i++)
        for (int first = 0; first < 2; first++) truncation(sizes[i], sizes[i] - 1, first), truncation(sizes[i], sizes[i] / 3, first);
    return MPI_Finalize();
}
