// ranks: 2
/* Totals just over 2 and 4 GiB, through the int and the large-count calls.
 * To keep it lean, each buffer is one small piece of memory mapped over and over, but for its last 1 MiB. That
 * part is the rank's own, and is what the checks look at: any 32-bit offset or length would miss it. */
#define _GNU_SOURCE
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

#define PIECE ((MPI_Count)1 << 19)
#define TAIL ((MPI_Count)1 << 20)

static unsigned char *out, *in;
static MPI_Count total;
static int rank;

static unsigned char *spread(void) {
    unsigned char *start = mmap(NULL, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    int piece = memfd_create("piece", 0);
    CHECK(start != MAP_FAILED && ftruncate(piece, PIECE) == 0);
    for (MPI_Count at = 0; at < total - TAIL; at += PIECE)
        CHECK(mmap(start + at, PIECE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, piece, 0) != MAP_FAILED);
    close(piece);
    return start;
}

static void expect_tail(int value) {
    for (MPI_Count at = total - TAIL; at < total; at++) CHECK_EQ(in[at], value);
    memset(in + total - TAIL, 0, TAIL);
}

static void check(MPI_Count beyond, int large) {
    MPI_Comm world = MPI_COMM_WORLD, inter;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, world, 1 - rank, 0, &inter);
    total = beyond + TAIL, out = spread(), in = spread();
    memset(out + total - TAIL, 1 + rank, TAIL);
    /* The large calls count bytes, and the others 64-bit words. A block ends where the buffer does. */
    MPI_Datatype type = large ? MPI_BYTE : MPI_UINT64_T;
    MPI_Count all = large ? total : total / 8, half = all / 2, few = large ? TAIL : TAIL / 8;
    unsigned char *second_out = out + total / 2, *second_in = in + total / 2;
    MPI_Count wide_counts[2] = {0, few};
    MPI_Aint wide_at[2] = {0, all - few};
    int counts[2] = {0, few}, at[2] = {0, all - few};
    MPI_Request request;
#define CALL(name, ...) (large ? name##_c(__VA_ARGS__) : name(__VA_ARGS__))

    CALL(MPI_Bcast, rank ? out : in, all, type, 1, world), expect_tail(rank ? 0 : 2);
    CALL(MPI_Gather, second_out, half, type, in, half, type, 0, world), expect_tail(rank ? 0 : 2);
    CALL(MPI_Scatter, out, half, type, second_in, half, type, 0, world), expect_tail(rank ? 1 : 0);
    CALL(MPI_Allgather, second_out, half, type, in, half, type, world), expect_tail(2);
    CALL(MPI_Ialltoall, out, half, type, in, half, type, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE), expect_tail(rank ? 2 : 0);
    CALL(MPI_Reduce, out, in, all, type, MPI_BOR, 1, world), expect_tail(rank ? 3 : 0);
    CALL(MPI_Allreduce, out, in, all, type, MPI_BOR, world), expect_tail(3);
    CALL(MPI_Reduce_scatter_block, out, second_in, half, type, MPI_BOR, world), expect_tail(rank ? 3 : 0);
    CALL(MPI_Scan, out, in, all, type, MPI_BOR, world), expect_tail(rank ? 3 : 1);
    CALL(MPI_Alltoall, out, all, type, in, all, type, inter), expect_tail(2 - rank);

    if (large) MPI_Allgatherv_c(out + total - TAIL, wide_counts[rank], type, in, wide_counts, wide_at, type, world);
    else MPI_Allgatherv(out + total - TAIL, counts[rank], type, in, counts, at, type, world);
    expect_tail(2);
    if (large) MPI_Ialltoallv_c(out, &few, &wide_at[1], type, in, &few, &wide_at[1], type, inter, &request);
    else MPI_Ialltoallv(out, &counts[1], &at[1], type, in, &counts[1], &at[1], type, inter, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE), expect_tail(2 - rank);

    munmap(out, total), munmap(in, total), MPI_Comm_free(&inter);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD);
    check((MPI_Count)2 << 30, 0);
    check((MPI_Count)4 << 30, 1);
    return MPI_Finalize();
}
