/* Times MPI_Pack, MPI_Unpack and MPI_Reduce_local in one process, on any MPI.
 * Prints "shape:block-bytes:packed-bytes pack-ns unpack-ns" and "operation:type:bytes ns". */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOR(i, n) for (int i = 0; i < (int)(n); i++)
#define LENGTH(array) (sizeof array / sizeof *array)

static char *memory, *packed;
static MPI_Datatype type;
static MPI_Op op;
static int count, bytes;

static void pack(void) { MPI_Pack(memory, count, type, packed, bytes, &(int){0}, MPI_COMM_SELF); }
static void unpack(void) { MPI_Unpack(packed, bytes, &(int){0}, memory, count, type, MPI_COMM_SELF); }
static void reduce(void) { MPI_Reduce_local(packed, memory, count, type, op); }

static double batch(void (*step)(void), int steps) {
    double start = MPI_Wtime();
    FOR(i, steps) step();
    return MPI_Wtime() - start;
}

/* The best of three batches, each of at least 0.3 ms. */
static double nanoseconds(void (*step)(void)) {
    int steps = 1;
    step();
    while (batch(step, steps) < 3e-4) steps *= 2;
    double best = 1e9;
    FOR(i, 3) {
        double took = batch(step, steps);
        if (took < best) best = took;
    }
    return best / steps * 1e9;
}

/* Each shape has about `blocks` blocks of `length` items. */
static void vector(int blocks, int length, MPI_Datatype item) { MPI_Type_vector(blocks, length, 2 * length + 1, item, &type); }

static void face(int blocks, int length, MPI_Datatype item) {
    int side = 1;
    while (side * side < blocks) side++;
    int all[3] = {side + 2, side + 2, 2 * length + 6}, part[3] = {side, side, length}, at[3] = {1, 1, 1};
    MPI_Type_create_subarray(3, all, part, at, MPI_ORDER_C, item, &type);
}

static void records(int blocks, int length, MPI_Datatype item) {
    int size, lengths[3] = {length, 1, 1};
    MPI_Type_size(item, &size);
    MPI_Aint after = (length * size + 15) / 8 * 8, at[3] = {0, after, after + 8};
    MPI_Type_create_struct(3, lengths, at, (MPI_Datatype[]){item, MPI_INT, MPI_DOUBLE}, &type);
    count = blocks * length * size / (length * size + 12) + 1;
}

static void listed(int blocks, int length, MPI_Datatype item, int varied) {
    int *lengths = malloc(blocks * sizeof(int)), *at = malloc(blocks * sizeof(int)), end = 0;
    FOR(i, blocks) {
        lengths[i] = varied ? 1 + rand() % (2 * length) : length;
        at[i] = end + 1 + rand() % 3;
        end = at[i] + lengths[i];
    }
    if (varied) MPI_Type_indexed(blocks, lengths, at, item, &type);
    else MPI_Type_create_indexed_block(blocks, length, at, item, &type);
    free(lengths), free(at);
}
static void indexed_block(int blocks, int length, MPI_Datatype item) { listed(blocks, length, item, 0); }
static void indexed(int blocks, int length, MPI_Datatype item) { listed(blocks, length, item, 1); }

int main(int argc, char **argv) {
    const struct { const char *name; void (*make)(int, int, MPI_Datatype); } shapes[] = {
        {"vector", vector}, {"face", face}, {"records", records}, {"indexed_block", indexed_block}, {"indexed", indexed},
    };
    const int block_sizes[] = {1, 4, 8, 16, 24, 100, 512}, totals[] = {2 << 10, 512 << 10};
    MPI_Init(&argc, &argv);
    memory = memset(malloc(16 << 20), 1, 16 << 20), packed = memset(malloc(2 << 20), 1, 2 << 20);
    FOR(s, LENGTH(shapes)) FOR(b, LENGTH(block_sizes)) FOR(t, LENGTH(totals)) {
        int block = block_sizes[b], width = block % 8 == 0 ? 8 : block % 4 == 0 ? 4 : 1;
        count = 1;
        shapes[s].make(totals[t] / block, block / width, width == 8 ? MPI_DOUBLE : width == 4 ? MPI_INT : MPI_CHAR);
        MPI_Type_commit(&type);
        MPI_Pack_size(count, type, MPI_COMM_SELF, &bytes);
        printf("%s:%d:%d %.0f", shapes[s].name, block, totals[t], nanoseconds(pack));
        printf(" %.0f\n", nanoseconds(unpack));
        MPI_Type_free(&type);
    }

    const struct { const char *name; MPI_Op op; MPI_Datatype type; } reductions[] = {
        {"sum:double", MPI_SUM, MPI_DOUBLE}, {"max:float", MPI_MAX, MPI_FLOAT}, {"min:long", MPI_MIN, MPI_LONG},
        {"prod:complex", MPI_PROD, MPI_C_DOUBLE_COMPLEX}, {"lor:int", MPI_LOR, MPI_INT}, {"bxor:byte", MPI_BXOR, MPI_BYTE},
        {"sum:long_double", MPI_SUM, MPI_LONG_DOUBLE}, {"maxloc:double_int", MPI_MAXLOC, MPI_DOUBLE_INT},
    };
    memset(memory, 0, 64 << 10), memset(packed, 0, 64 << 10);
    FOR(r, LENGTH(reductions)) for (bytes = 16; bytes <= 64 << 10; bytes *= 64) {
        MPI_Aint lower_bound, extent;
        op = reductions[r].op, type = reductions[r].type;
        MPI_Type_get_extent(type, &lower_bound, &extent);
        count = bytes / extent;
        printf("%s:%d %.0f\n", reductions[r].name, bytes, nanoseconds(reduce));
    }
    return MPI_Finalize();
}
