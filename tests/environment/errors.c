// ranks: 1 2; abis: std mpich ompi
// Bad arguments reach the right handler with the right class, and the message says what was wrong.
#include "check.h"

static int calls, last_code;
static MPI_Comm last_comm;

static void record(MPI_Comm *comm, int *code, ...) {
    calls++;
    last_comm = *comm;
    last_code = *code;
}

static void check_message(int code, const char *part) {
    char text[MPI_MAX_ERROR_STRING];
    int len;
    MPI_Error_string(code, text, &len);
    CHECK_EQ(len, strlen(text));
    if (!strstr(text, part)) FAIL("\"%s\" lacks \"%s\"", text, part);
}

static void wrong_handles(void) {
    int n;
    MPI_Comm comm, stale, garbage;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    stale = comm;
    MPI_Comm_free(&comm);
    CHECK(comm == MPI_COMM_NULL);
    CHECK_CLASS(MPI_Comm_size(stale, &n), MPI_ERR_COMM);
    check_message(MPI_ERR_COMM, "freed communicator");
    CHECK_CLASS(MPI_Comm_free(&stale), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Comm_size(MPI_COMM_NULL, &n), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Comm_size((MPI_Comm)MPI_INT, &n), MPI_ERR_COMM);
    check_message(MPI_ERR_COMM, "comm is MPI_INT");
    Dice dice = dice_new(1);
    for (int round = 0; round < 2000; round++) {
        uint64_t bits = round ? dice_bits(&dice) >> round % 48 : 0;
        memcpy(&garbage, &bits, sizeof garbage);
        CHECK_CLASS(MPI_Comm_size(garbage, &n), MPI_ERR_COMM);
    }
    comm = MPI_COMM_WORLD;
    CHECK_CLASS(MPI_Comm_free(&comm), MPI_ERR_COMM);
    CHECK(comm == MPI_COMM_WORLD);
}

static void wrong_arguments(void) {
    int data = 0, size = size_of(MPI_COMM_WORLD);
    char expected[64];
    int code = MPI_Send(&data, 1, MPI_INT, size, 0, MPI_COMM_WORLD);
    CHECK_CLASS(code, MPI_ERR_RANK);
    snprintf(expected, sizeof expected, "MPI_Send on rank %d (", rank_in(MPI_COMM_WORLD));
    check_message(code, expected);
    snprintf(expected, sizeof expected, "dest is %d", size);
    check_message(code, expected);
    CHECK_CLASS(MPI_Send(&data, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Send(&data, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD), MPI_ERR_TAG);
    CHECK_CLASS(MPI_Send(&data, -1, MPI_INT, 0, 0, MPI_COMM_WORLD), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Send(&data, 1, MPI_DATATYPE_NULL, 0, 0, MPI_COMM_WORLD), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Send(NULL, 1, MPI_INT, 0, 0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Send(MPI_IN_PLACE, 1, MPI_INT, 0, 0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Comm_rank(MPI_COMM_WORLD, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Init(NULL, NULL), MPI_ERR_OTHER);
}

static void user_handlers(void) {
    int n;
    MPI_Errhandler handler, got;
    MPI_Comm parent, child;
    MPI_Comm_create_errhandler(record, &handler);
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_set_errhandler(parent, handler);
    MPI_Comm_dup(parent, &child);
    MPI_Comm_free(&parent);
    MPI_Comm_get_errhandler(child, &got);
    CHECK(got == handler);
    CHECK_CLASS(MPI_File_set_errhandler(MPI_FILE_NULL, handler), MPI_ERR_ARG);
    MPI_Errhandler_free(&got);
    MPI_Errhandler_free(&handler);
    CHECK(handler == MPI_ERRHANDLER_NULL);

    int code = MPI_Bcast(&n, 1, MPI_INT, 99, child);
    CHECK(calls == 1 && last_comm == child && last_code == code);
    CHECK_CLASS(code, MPI_ERR_ROOT);
    CHECK_EQ(MPI_Comm_call_errhandler(child, MPI_ERR_OTHER), MPI_SUCCESS);
    CHECK(calls == 2 && last_code == MPI_ERR_OTHER);

    /* An error without an object goes to MPI_COMM_SELF once that has a handler. */
    MPI_Comm_get_errhandler(child, &got);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, got);
    MPI_Type_size(MPI_DATATYPE_NULL, &n);
    CHECK(calls == 3 && last_comm == MPI_COMM_SELF);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Errhandler_free(&got);
    MPI_Comm_free(&child);
}

static void user_codes(void) {
    int class, code, flag, *last;
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_string(code, "the flux ran out");
    CHECK(class > MPI_ERR_LASTCODE);
    CHECK_CLASS(code, class);
    check_message(code, "the flux ran out");
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last, &flag);
    CHECK(flag && *last == class);
    CHECK_CLASS(MPI_Add_error_string(MPI_ERR_TAG, "mine"), MPI_ERR_ARG);
#if MPI_VERSION >= 5
    CHECK_CLASS(MPI_Remove_error_class(class), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Remove_error_code(code), MPI_ERR_ARG);
    CHECK_EQ(MPI_Remove_error_string(code) || MPI_Remove_error_code(code) || MPI_Remove_error_class(class), 0);
    CHECK_CLASS(MPI_Error_class(code, &flag), MPI_ERR_ARG);
    CHECK_EQ(*last, MPI_ERR_LASTCODE);
#endif
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    wrong_handles();
    wrong_arguments();
    user_handlers();
    user_codes();
    return MPI_Finalize();
}
