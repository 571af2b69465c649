// ranks: 1
/* Large counts, element counts, packing, local reductions, and what each does with bad arguments. */
#include <complex.h>
#include <limits.h>

#include "check.h"

static void large_counts(void) {
    MPI_Datatype type, old;
    MPI_Count size, counts[4], numbers[3], huge = (MPI_Count)1 << 33;
    int small, combiner;
    MPI_Type_vector_c(huge, 1, 2, MPI_SHORT, &type);
    MPI_Type_size(type, &small), MPI_Type_size_c(type, &size);
    CHECK(small == MPI_UNDEFINED && size == 2 * huge);
    CHECK_CLASS(MPI_Type_get_envelope(type, &small, &small, &small, &combiner), MPI_ERR_TYPE);
    MPI_Type_get_envelope_c(type, counts, counts + 1, counts + 2, counts + 3, &combiner);
    CHECK(counts[0] == 0 && counts[1] == 0 && counts[2] == 3 && counts[3] == 1);
    CHECK_CLASS(MPI_Type_get_contents_c(type, 0, 0, 2, 1, NULL, NULL, numbers, &old), MPI_ERR_ARG);
    MPI_Type_get_contents_c(type, 0, 0, 3, 1, NULL, NULL, numbers, &old);
    CHECK(numbers[0] == huge && numbers[2] == 2 && old == MPI_SHORT);
    CHECK_CLASS(MPI_Type_contiguous_c(huge, type, &old), MPI_ERR_ARG);
}

static void element_counts(void) {
    MPI_Datatype type;
    MPI_Status status = {0};
    MPI_Count large;
    int count;
    MPI_Type_create_struct(2, (int[]){2, 1}, (MPI_Aint[]){0, 16}, (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR}, &type);
    MPI_Status_set_elements(&status, type, 4);
    MPI_Get_count(&status, MPI_BYTE, &count);
    CHECK_EQ(count, 25);
    MPI_Get_count(&status, type, &count);
    CHECK_EQ(count, MPI_UNDEFINED);
    MPI_Get_elements(&status, type, &count);
    CHECK_EQ(count, 4);
    MPI_Status_set_elements_c(&status, type, 3LL << 31);
    MPI_Get_elements(&status, type, &count), MPI_Get_count_c(&status, type, &large);
    CHECK(count == MPI_UNDEFINED && large == 1LL << 31);
}

static void packing(void) {
    long double third = 1.0L / 3, back;
    unsigned char bytes[24] = {0};
    int position = 20;
    CHECK_CLASS(MPI_Pack(&third, 1, MPI_DOUBLE, bytes, 24, &position, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Unpack(bytes, 24, &position, &back, 1, MPI_DOUBLE, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
    CHECK(position == 20 && bytes[20] == 0);

    MPI_Aint at = 0, address;
    MPI_Datatype absolute;
    MPI_Get_address(&third, &address);
    MPI_Type_create_hindexed_block(1, 1, &address, MPI_LONG_DOUBLE, &absolute), MPI_Type_commit(&absolute);
    MPI_Pack_external("external32", &(long){-2}, 1, MPI_LONG, bytes, 24, &at);
    MPI_Pack_external("external32", MPI_BOTTOM, 1, absolute, bytes, 24, &at);
    CHECK(at == 20 && memcmp(bytes, "\xff\xff\xff\xfe\x3f\xfd\x55\x55", 8) == 0);
    MPI_Unpack_external("external32", bytes, 24, &(MPI_Aint){4}, &back, 1, MPI_LONG_DOUBLE);
    CHECK(back == third);
    CHECK_CLASS(MPI_Pack_external("external32", &(long){LONG_MAX}, 1, MPI_LONG, bytes, 24, &at), MPI_ERR_CONVERSION);
    CHECK_CLASS(MPI_Pack_external_size("xdr", 1, MPI_INT, &at), MPI_ERR_UNSUPPORTED_DATAREP);
}

static void subtract(void *left, void *right, MPI_Count *count, MPI_Datatype *type) {
    CHECK(*type == MPI_INT);
    for (MPI_Count i = 0; i < *count; i++) ((int *)right)[i] = ((int *)left)[i] - ((int *)right)[i];
}

static void reductions(void) {
    MPI_Op op;
    int commutes, right[2] = {1, 2};
    MPI_Op_create_c(subtract, 0, &op), MPI_Op_commutative(op, &commutes);
    MPI_Reduce_local((int[]){10, 20}, right, 2, MPI_INT, op);
    CHECK(!commutes && right[0] == 9 && right[1] == 18);
    MPI_Op_free(&op);
    CHECK(op == MPI_OP_NULL);

    long double complex a = 1.0L / 3 + 2 * I, b = 5 - I / 7.0L, product = a * b;
    MPI_Reduce_local(&a, &b, 1, MPI_C_LONG_DOUBLE_COMPLEX, MPI_PROD);
    CHECK(b == product);
    struct { short value; int index; } mine[2] = {{4, 7}, {1, 1}}, theirs[2] = {{4, 9}, {2, 0}};
    MPI_Reduce_local(mine, theirs, 2, MPI_SHORT_INT, MPI_MAXLOC);
    CHECK(theirs[0].index == 7 && theirs[1].value == 2 && theirs[1].index == 0);
    CHECK_CLASS(MPI_Reduce_local(&a, &b, 1, MPI_DOUBLE, MPI_BAND), MPI_ERR_OP);
    CHECK_CLASS(MPI_Op_free(&(MPI_Op){MPI_SUM}), MPI_ERR_OP);
}

static void bad_constructors(void) {
    MPI_Datatype type;
    CHECK_CLASS(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Type_indexed(1, (int[]){-1}, (int[]){0}, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_create_subarray(1, (int[]){4}, (int[]){2}, (int[]){3}, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_create_f90_integer(39, &type), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Type_free(&(MPI_Datatype){MPI_INT}), MPI_ERR_TYPE);
    MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &type);
    CHECK(type == MPI_DOUBLE_INT);
    MPI_Type_get_value_index(MPI_COMPLEX, MPI_COMPLEX, &type);
    CHECK(type == MPI_DATATYPE_NULL);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    large_counts(), element_counts(), packing(), reductions(), bad_constructors();
    return MPI_Finalize();
}
