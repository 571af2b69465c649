// ranks: 2
/* Blocks just over 2 GiB and totals just over 4 GiB, through the int and the large-count calls in turn.
 * To keep it lean, each buffer is one small piece of memory mapped over and over, but for its last 1 MiB. That
 * part is the rank's own, and is what the checks look at: any 32-bit offset or length would miss it. */
#define _GNU_SOURCE
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

#define PIECE ((MPI_Count)1 << 19)
#define TAIL ((MPI_Count)1 << 20)
#define TOTAL (((MPI_Count)4 << 30) + TAIL)

static unsigned char *out, *in;
static int rank;

static unsigned char *spread(void) {
    unsigned char *start = mmap(NULL, TOTAL, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    int piece = memfd_create("piece", 0);
    CHECK(start != MAP_FAILED && ftruncate(piece, PIECE) == 0);
    for (MPI_Count at = 0; at < TOTAL - TAIL; at += PIECE)
        CHECK(mmap(start + at, PIECE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, piece, 0) != MAP_FAILED);
    close(piece);
    return start;
}

static void expect_tail(int value) {
    for (MPI_Count at = TOTAL - TAIL; at < TOTAL; at++) CHECK_EQ(in[at], value);
    memset(in + TOTAL - TAIL, 0, TAIL);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm world = MPI_COMM_WORLD, inter;
    MPI_Request request;
    rank = rank_in(world), out = spread(), in = spread();
    MPI_Intercomm_create(MPI_COMM_SELF, 0, world, 1 - rank, 0, &inter);
    memset(out + TOTAL - TAIL, 1 + rank, TAIL);
    /* Each block ends where its buffer does. */
    unsigned char *second_out = out + TOTAL / 2, *second_in = in + TOTAL / 2, *tail = out + TOTAL - TAIL;
    MPI_Datatype word = MPI_UINT64_T;
    int words = TOTAL / 8, half = words / 2, counts[2] = {0, TAIL / 8}, at[2] = {0, words - TAIL / 8};
    MPI_Count wide_counts[2] = {0, TAIL};
    MPI_Aint wide_at[2] = {0, TOTAL - TAIL};

    MPI_Bcast_c(rank ? out : in, TOTAL, MPI_BYTE, 1, world), expect_tail(rank ? 0 : 2);
    MPI_Gather(second_out, half, word, in, half, word, 0, world), expect_tail(rank ? 0 : 2);
    MPI_Scatter_c(out, TOTAL / 2, MPI_BYTE, second_in, TOTAL / 2, MPI_BYTE, 0, world), expect_tail(rank ? 1 : 0);
    MPI_Allgather(second_out, half, word, in, half, word, world), expect_tail(2);
    MPI_Ialltoall_c(out, TOTAL / 2, MPI_BYTE, in, TOTAL / 2, MPI_BYTE, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE), expect_tail(rank ? 2 : 0);
    MPI_Allreduce(out, in, words, word, MPI_BOR, world), expect_tail(3);
    MPI_Reduce_scatter_block_c(out, second_in, half, word, MPI_BOR, world), expect_tail(rank ? 3 : 0);
    MPI_Reduce(second_out, second_in, half, word, MPI_BOR, rank ? MPI_ROOT : 0, inter), expect_tail(rank ? 1 : 0);
    MPI_Exscan_c(second_out, second_in, half, word, MPI_BOR, world), expect_tail(rank ? 1 : 0);

    MPI_Allgatherv(tail, counts[rank], word, in, counts, at, word, world), expect_tail(2);
    MPI_Gatherv_c(tail, wide_counts[rank], MPI_BYTE, in, wide_counts, wide_at, MPI_BYTE, 0, world), expect_tail(rank ? 0 : 2);
    MPI_Scatterv(out, counts, at, word, in + TOTAL - TAIL, counts[rank], word, 0, world), expect_tail(rank ? 1 : 0);
    MPI_Ialltoallv(out, &counts[1], &at[1], word, in, &counts[1], &at[1], word, inter, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE), expect_tail(2 - rank);
    MPI_Alltoallw_c(out, &wide_counts[1], &wide_at[1], &(MPI_Datatype){MPI_BYTE}, in, &wide_counts[1], &wide_at[1],
                    &(MPI_Datatype){MPI_BYTE}, inter);
    expect_tail(2 - rank);
    MPI_Comm_free(&inter);
    return MPI_Finalize();
}
