/* Does what its first argument says; with none it initialises, says who it is and finalizes. In the failures, the
 * last rank is the culprit and the others wait for it. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static int rank, size;

static void introduce(void) {
    int sum, *app, found;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(sum, size * (size - 1) / 2);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &app, &found);
    printf("%d of %d, app %d\n", rank, size, found ? *app : -1);
}

static void name_library(void) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    printf("%.6s\n", version);
}

/* A fork and a command, while a large message is on its way. */
static void run_during_traffic(const char *command) {
    enum { WORDS = 1 << 18 };
    static int out[WORDS], in[WORDS];
    MPI_Request requests[2];
    for (int i = 0; i < WORDS; i++) out[i] = i ^ rank;
    MPI_Irecv(in, WORDS, MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, WORDS, MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD, &requests[1]);
    pid_t child = fork();
    if (child == 0) exit(0);
    CHECK_EQ(waitpid(child, NULL, 0), child);
    CHECK_EQ(system(command), 0);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    for (int i = 0; i < WORDS; i++) CHECK_EQ(in[i], i ^ rank ^ 1);
}

static void fail(const char *how, int code) {
    printf("last words");
    fflush(stdout);
    if (!strcmp(how, "abort")) MPI_Abort(MPI_COMM_WORLD, code);
    if (!strcmp(how, "raise")) raise(code);
    exit(code);
}

int main(int argc, char **argv) {
    const char *act = argc > 1 ? argv[1] : "introduce";
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    if (!strcmp(act, "introduce")) {
        introduce();
    } else if (!strcmp(act, "library")) {
        name_library();
    } else if (!strcmp(act, "system")) {
        run_during_traffic(argv[2]);
    } else if (!strcmp(act, "chatter")) {
        for (int i = 0; i < 2000; i++) printf("%0*d\n", 50 + 1000 * rank, rank);
    } else if (!strcmp(act, "forever")) {
        printf("%d\n", (int)getpid());
        for (;;) MPI_Barrier(MPI_COMM_WORLD), usleep(1000);
    } else if (!strcmp(act, "late")) {
        MPI_Finalize();
        if (rank == 0) return 3;
        usleep(100000);
        printf("results\n");
        return 0;
    } else if (rank == size - 1) {
        fail(act, atoi(argv[2]));
    } else {
        MPI_Recv(NULL, 0, MPI_INT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
