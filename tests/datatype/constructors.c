// ranks: 1; abis: std mpich ompi
/* Each constructor's bounds, data and decoding, through each ABI's constants. */
#include "check.h"

#define INTS(...) (int[]){__VA_ARGS__}
#define AINTS(...) (MPI_Aint[]){__VA_ARGS__}
#define LIST(...) COUNT_OF((INTS(__VA_ARGS__))), INTS(__VA_ARGS__)

static MPI_Datatype type;

/* The type, of ints, has these bounds and picks these indices. */
static void has(int lb, int extent, int count, const int *indices) {
    int all[64], picked[64], position = 0, size;
    MPI_Aint bounds[2];
    for (int i = 0; i < 64; i++) all[i] = i;
    MPI_Type_commit(&type);
    MPI_Type_get_extent(type, bounds, bounds + 1), MPI_Type_size(type, &size);
    CHECK_EQ(bounds[0], 4 * lb);
    CHECK_EQ(bounds[1], 4 * extent);
    CHECK_EQ(size, 4 * count);
    MPI_Pack(all, 1, type, picked, sizeof picked, &position, MPI_COMM_SELF);
    CHECK_EQ(position, size);
    for (int i = 0; i < count; i++) CHECK_EQ(picked[i], indices[i]);
}

/* Frees the type. */
static void decodes(int combiner, int count, const int *integers, int address_count, const int *addresses) {
    int counts[3], found, got[32];
    MPI_Aint got_addresses[4];
    MPI_Datatype old[4];
    MPI_Type_get_envelope(type, counts, counts + 1, counts + 2, &found);
    CHECK_EQ(found, combiner);
    CHECK(counts[0] == count && counts[1] == address_count);
    MPI_Type_get_contents(type, 32, 4, 4, got, got_addresses, old);
    for (int i = 0; i < count; i++) CHECK_EQ(got[i], integers[i]);
    for (int i = 0; i < address_count; i++) CHECK_EQ(got_addresses[i], addresses[i]);
    for (int i = 0; i < counts[2]; i++) CHECK(old[i] == MPI_INT);
    MPI_Type_free(&type);
    CHECK(type == MPI_DATATYPE_NULL);
}

static void fortran_kinds(void) {
    MPI_Datatype again, pair;
    int size, precision[2];
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &type), MPI_Type_create_f90_real(10, MPI_UNDEFINED, &again);
    MPI_Type_size(type, &size);
    CHECK(type == again && size == 8);
    MPI_Type_contiguous(2, type, &pair);
    MPI_Type_get_contents(pair, 1, 0, 1, &size, NULL, &again);
    MPI_Type_get_contents(again, 2, 0, 0, precision, NULL, NULL);
    CHECK(again == type && precision[0] == 10 && precision[1] == MPI_UNDEFINED);
    MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type);
    CHECK(type == MPI_COMPLEX16);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Type_contiguous(2, MPI_INT, &type);
    has(0, 2, LIST(0, 1)), decodes(MPI_COMBINER_CONTIGUOUS, LIST(2), 0, NULL);
    MPI_Type_dup(MPI_INT, &type);
    has(0, 1, LIST(0)), decodes(MPI_COMBINER_DUP, 0, NULL, 0, NULL);
    MPI_Type_vector(2, 2, 5, MPI_INT, &type);
    has(0, 7, LIST(0, 1, 5, 6)), decodes(MPI_COMBINER_VECTOR, LIST(2, 2, 5), 0, NULL);
    MPI_Type_create_hvector(3, 1, 8, MPI_INT, &type);
    has(0, 5, LIST(0, 2, 4)), decodes(MPI_COMBINER_HVECTOR, LIST(3, 1), LIST(8));
    MPI_Type_indexed(2, INTS(2, 1), INTS(7, 3), MPI_INT, &type);
    has(3, 6, LIST(7, 8, 3)), decodes(MPI_COMBINER_INDEXED, LIST(2, 2, 1, 7, 3), 0, NULL);
    MPI_Type_create_hindexed(2, INTS(0, 2), AINTS(0, 12), MPI_INT, &type);
    has(3, 2, LIST(3, 4)), decodes(MPI_COMBINER_HINDEXED, LIST(2, 0, 2), LIST(0, 12));
    MPI_Type_create_indexed_block(2, 1, INTS(4, 1), MPI_INT, &type);
    has(1, 4, LIST(4, 1)), decodes(MPI_COMBINER_INDEXED_BLOCK, LIST(2, 1, 4, 1), 0, NULL);
    MPI_Type_create_hindexed_block(2, 1, AINTS(4, 12), MPI_INT, &type);
    has(1, 3, LIST(1, 3)), decodes(MPI_COMBINER_HINDEXED_BLOCK, LIST(2, 1), LIST(4, 12));
    MPI_Type_create_struct(2, INTS(1, 2), AINTS(20, 0), (MPI_Datatype[]){MPI_INT, MPI_INT}, &type);
    has(0, 6, LIST(5, 0, 1)), decodes(MPI_COMBINER_STRUCT, LIST(2, 1, 2), LIST(20, 0));
    MPI_Type_create_resized(MPI_INT, -4, 12, &type);
    has(-1, 3, LIST(0)), decodes(MPI_COMBINER_RESIZED, 0, NULL, LIST(-4, 12));
    MPI_Type_create_subarray(2, INTS(3, 4), INTS(1, 2), INTS(2, 1), MPI_ORDER_FORTRAN, MPI_INT, &type);
    has(0, 12, LIST(5, 8)), decodes(MPI_COMBINER_SUBARRAY, LIST(2, 3, 4, 1, 2, 2, 1, MPI_ORDER_FORTRAN), 0, NULL);

    const int block = MPI_DISTRIBUTE_BLOCK, cyclic = MPI_DISTRIBUTE_CYCLIC, usual = MPI_DISTRIBUTE_DFLT_DARG;
    MPI_Type_create_darray(4, 2, 2, INTS(3, 5), INTS(block, cyclic), INTS(usual, 2), INTS(2, 2), MPI_ORDER_C, MPI_INT, &type);
    has(0, 15, LIST(10, 11, 14));
    decodes(MPI_COMBINER_DARRAY, LIST(4, 2, 2, 3, 5, block, cyclic, usual, 2, 2, 2, MPI_ORDER_C), 0, NULL);
    fortran_kinds();
    return MPI_Finalize();
}
