// ranks: 2; abis: std mpich
/* 200,000 communicators are live at once. Ranks free different ones, and new ones still work beside the rest. */
#include "check.h"

#define LIVE 200000

static MPI_Comm comms[LIVE];

static void use(MPI_Comm comm, int number) {
    int sum;
    MPI_Allreduce(&number, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQ(sum, 2 * number);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = rank_in(MPI_COMM_WORLD);
    for (int i = 0; i < LIVE; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = rank; i < LIVE; i += 3) MPI_Comm_free(&comms[i]);
    for (int i = 2; i < LIVE; i += 3) {
        MPI_Comm_split(comms[i], 0, 0, &comms[i - 2 + rank]);
        use(comms[i - 2 + rank], i), use(comms[i], -i);
    }
    for (int i = 0; i < LIVE; i++)
        if (comms[i] != MPI_COMM_NULL) MPI_Comm_free(&comms[i]);
    return MPI_Finalize();
}
