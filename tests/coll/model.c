// ranks: 2 17; env: | MUSTER_EAGER_LIMIT=1k
/* Every collective in every form against a model, on communicators of every size up to the job's and between groups.
 * Layouts differ by rank, the operation is not commutative, and both are freed while requests still use them.
 * With any argument the operation is a sum, for the algorithms that need a commutative one. */
#include "forms.h"

#define MOST 17
#define EACH(i, n) for (int i = 0; i < (n); i++)
#define GAP 0x6a70u
#define ALL MOST /* the receiver of a block that every rank gets */

enum { BCAST, GATHER, SCATTER, ALLGATHER, ALLTOALL, ALLTOALLW, REDUCE, ALLREDUCE, REDUCE_SCATTER, SCAN, EXSCAN, KINDS };

/* A block for each peer, in reverse order if they vary. With a stride of 2, a gap follows every word. */
typedef struct {
    uint32_t *words;
    int stride, total, counts[MOST], at[MOST], bytes_at[MOST];
    MPI_Datatype type, types[MOST];
} Memory;

static MPI_Comm comm;
static MPI_Op op;
static Memory out, in;
static int commutative, seed, form, inter, rank, size, peers, own_first, peers_first, root, root_argument, in_place, varying, scale;

static int draw(int topic, int bound) {
    Dice dice = dice_new((uint64_t)seed << 12 | topic);
    return dice_below(&dice, bound);
}

/* Processes are numbered through both groups. */
static int length(int from, int to) { return scale * draw(varying ? 100 + from + to : 99, 4); }
static uint32_t word(int from, int to, int i) { return ((seed * 32u + from) * 32 + to) * 2654435761u + i * 40503u; }

/* Composes affine maps over 16 bits. */
static uint32_t compose(uint32_t f, uint32_t g) {
    if (commutative) return f + g;
    return (((f >> 16 | 1) * (g >> 16 | 1)) << 16) | (uint16_t)((g >> 16 | 1) * (f & 0xffff) + g);
}

static void compose_all(void *left, void *right, int *count, MPI_Datatype *type) {
    MPI_Aint lower, extent;
    MPI_Type_get_extent(*type, &lower, &extent);
    uint32_t *f = left, *g = right;
    EACH(i, *count) g[i * extent / 4] = compose(f[i * extent / 4], g[i * extent / 4]);
}

static uint32_t composed(int first, int count, int i) {
    uint32_t result = word(first, ALL, i);
    for (int next = first + 1; next < first + count; next++) result = compose(result, word(next, ALL, i));
    return result;
}

static void lay_out(Memory *memory, int stride, int blocks) {
    memory->stride = stride, memory->total = 0;
    MPI_Type_create_resized(MPI_UINT32_T, 0, 4 * stride, &memory->type);
    MPI_Type_commit(&memory->type);
    EACH(place, blocks) {
        int block = varying ? blocks - 1 - place : place;
        memory->at[block] = memory->total, memory->bytes_at[block] = memory->total * 4 * stride;
        memory->total += memory->counts[block], memory->types[block] = memory->type;
    }
    memory->words = malloc((memory->total * stride + 1) * sizeof(uint32_t));
    EACH(i, memory->total * stride) memory->words[i] = GAP;
}

static uint32_t *cell(Memory *memory, int block, int i) { return &memory->words[(memory->at[block] + i) * memory->stride]; }

static void fill(Memory *memory, int block, int from, int to) {
    EACH(i, memory->counts[block]) *cell(memory, block, i) = word(from, to, i);
}

static void expect(int block, int from, int to) { EACH(i, in.counts[block]) CHECK_EQ(*cell(&in, block, i), word(from, to, i)); }

static void free_handles(void) { MPI_Type_free(&out.type), MPI_Type_free(&in.type), MPI_Op_free(&op); }

#define CALL(...) IN_FORM(form, free_handles(), __VA_ARGS__)
#define EVEN(memory) memory.counts[0], memory.type
#define VARIED(memory) memory.counts, memory.at, memory.type

static void move(int kind) {
    int me = own_first + rank, is_root = inter ? root_argument == MPI_ROOT : rank == root;
    int reached = !inter || root_argument >= 0, all_to_all = kind == ALLTOALL || kind == ALLTOALLW;
    int out_blocks = kind == SCATTER || all_to_all ? peers : 1, in_blocks = kind == SCATTER || kind == BCAST ? 1 : peers;
    int source[MOST], destination[MOST], addressee = kind == SCATTER || all_to_all ? me : ALL;
    EACH(block, out_blocks) destination[block] = addressee == ALL ? ALL : peers_first + block;
    EACH(block, in_blocks) source[block] = kind == SCATTER || kind == BCAST ? root : peers_first + block;
    EACH(block, out_blocks) out.counts[block] = length(me, destination[block]);
    EACH(block, in_blocks) in.counts[block] = length(source[block], addressee);
    lay_out(&out, 1 + draw(200 + me, 2), out_blocks), lay_out(&in, 1 + draw(300 + me, 2), in_blocks);
    EACH(block, out_blocks) fill(&out, block, me, destination[block]);

    int here = in_place && (is_root || kind >= ALLGATHER);
    void *send = here && kind != SCATTER ? MPI_IN_PLACE : out.words, *receive = here && kind == SCATTER ? MPI_IN_PLACE : in.words;
    if (here && all_to_all) EACH(block, peers) fill(&in, block, me, block);
    else if (kind == BCAST ? is_root : here) fill(&in, in_blocks > 1 ? rank : 0, me, addressee);

    if (kind == BCAST) CALL(Bcast, bcast, in.words, EVEN(in), root_argument, comm);
    else if (kind == GATHER && varying) CALL(Gatherv, gatherv, send, EVEN(out), receive, VARIED(in), root_argument, comm);
    else if (kind == GATHER) CALL(Gather, gather, send, EVEN(out), receive, EVEN(in), root_argument, comm);
    else if (kind == SCATTER && varying) CALL(Scatterv, scatterv, send, VARIED(out), receive, EVEN(in), root_argument, comm);
    else if (kind == SCATTER) CALL(Scatter, scatter, send, EVEN(out), receive, EVEN(in), root_argument, comm);
    else if (kind == ALLGATHER && varying) CALL(Allgatherv, allgatherv, send, EVEN(out), receive, VARIED(in), comm);
    else if (kind == ALLGATHER) CALL(Allgather, allgather, send, EVEN(out), receive, EVEN(in), comm);
    else if (kind == ALLTOALL && varying) CALL(Alltoallv, alltoallv, send, VARIED(out), receive, VARIED(in), comm);
    else if (kind == ALLTOALL) CALL(Alltoall, alltoall, send, EVEN(out), receive, EVEN(in), comm);
    else CALL(Alltoallw, alltoallw, send, out.counts, out.bytes_at, out.types, receive, in.counts, in.bytes_at, in.types, comm);

    if (kind == GATHER ? is_root : kind >= ALLGATHER || reached) EACH(block, in_blocks) expect(block, source[block], addressee);
}

static void reduce(int kind) {
    int parts[MOST], count = length(0, 0), skipped = 0, results = count;
    if (kind == REDUCE_SCATTER) {
        /* Between groups, both must have the same total. */
        EACH(part, size) parts[part] = inter ? count * peers : length(part, 0);
        count = 0, results = parts[rank];
        EACH(part, size) skipped += part < rank ? parts[part] : 0, count += parts[part];
    }
    out.counts[0] = in.counts[0] = count;
    lay_out(&out, 1 + draw(6, 2), 1), lay_out(&in, out.stride, 1);
    int is_root = inter ? root_argument == MPI_ROOT : rank == root, here = in_place && (kind != REDUCE || is_root);
    fill(here ? &in : &out, 0, own_first + rank, ALL);
    void *send = here ? MPI_IN_PLACE : out.words;

    if (kind == REDUCE) CALL(Reduce, reduce, send, in.words, count, in.type, op, root_argument, comm);
    else if (kind == ALLREDUCE) CALL(Allreduce, allreduce, send, in.words, count, in.type, op, comm);
    else if (kind == SCAN) CALL(Scan, scan, send, in.words, count, in.type, op, comm);
    else if (kind == EXSCAN) CALL(Exscan, exscan, send, in.words, count, in.type, op, comm);
    else if (varying) CALL(Reduce_scatter, reduce_scatter, send, in.words, parts, in.type, op, comm);
    else CALL(Reduce_scatter_block, reduce_scatter_block, send, in.words, results, in.type, op, comm);

    int operands = kind == SCAN ? rank + 1 : kind == EXSCAN ? rank : kind == REDUCE && !is_root ? 0 : peers;
    if (operands) EACH(i, results) CHECK_EQ(*cell(&in, 0, i), composed(peers_first, operands, skipped + i));
}

/* The root is in the group whose first process is 0. */
static void check_all(int roots) {
    rank = rank_in(comm), peers = size = size_of(comm);
    if (inter) MPI_Comm_remote_size(comm, &peers);
    EACH(kind, inter ? SCAN : KINDS) EACH(variant, 2 * FORMS) {
        seed = ((size + peers) * KINDS + kind) * 2 * FORMS + variant, form = variant / 2;
        varying = variant % 2 && kind != BCAST, in_place = !inter && draw(1, 2), root = draw(2, roots);
        root_argument = !inter || own_first ? root : rank == root ? MPI_ROOT : MPI_PROC_NULL;
        scale = draw(3, 8) ? 1 + draw(4, 5) : 20000 / (size + peers);
        MPI_Op_create(compose_all, commutative, &op);
        (kind < REDUCE ? move : reduce)(kind);
        if (in.stride == 2) EACH(i, in.total) CHECK_EQ(in.words[2 * i + 1], GAP);
        free(out.words), free(in.words);
    }
    for (form = 0; form < FORMS; form++) IN_FORM(form, , Barrier, barrier, comm);
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int me = rank_in(MPI_COMM_WORLD), all = size_of(MPI_COMM_WORLD);
    CHECK(all <= MOST);
    commutative = argc > 1;
    /* The ranks below the cut and those from it on work side by side, and then with each other. */
    for (int cut = 0; cut <= all / 2; cut++) {
        MPI_Comm half;
        MPI_Comm_split(MPI_COMM_WORLD, me >= cut, 0, &half);
        MPI_Comm_dup(half, &comm);
        inter = own_first = peers_first = 0;
        check_all(size_of(comm));
        if (cut % 3 == 1) {
            inter = 1, own_first = me < cut ? 0 : cut, peers_first = cut - own_first;
            MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, peers_first, 0, &comm);
            check_all(cut);
        }
        MPI_Comm_free(&half);
    }
    return MPI_Finalize();
}
