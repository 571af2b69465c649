/* What the C tests share. crates/harness/src/lib.rs says how a test is declared. */
#ifndef CHECK_H
#define CHECK_H

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* Ends the job; mpiexec names the rank. Takes a format and its arguments. */
#define FAIL(...) \
    (fprintf(stderr, "%s:%d: ", __FILE__, __LINE__), fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(1))

#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))

/* For integers. */
#define CHECK_EQ(actual, expected)                                                           \
    do {                                                                                     \
        long long actual_ = (actual), expected_ = (expected);                                \
        if (actual_ != expected_) FAIL("%s is %lld, not %lld", #actual, actual_, expected_); \
    } while (0)

#define CHECK_STR(actual, expected) \
    (strcmp(actual, expected) == 0 ? (void)0 : FAIL("%s is \"%s\", not \"%s\"", #actual, actual, expected))

/* The call, under MPI_ERRORS_RETURN, fails with this class. */
#define CHECK_CLASS(call, expected)                                                           \
    do {                                                                                      \
        int class_;                                                                           \
        MPI_Error_class(call, &class_);                                                       \
        if (class_ != (expected)) FAIL("%s gave class %d, not %s", #call, class_, #expected); \
    } while (0)

static inline int rank_in(MPI_Comm comm) {
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static inline int size_of(MPI_Comm comm) {
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

/* Seeded random numbers (SplitMix64). Ranks that ask for the same stream get the same numbers; the variable CHECK_SEED
 * changes all streams. */
typedef struct {
    uint64_t state;
} Dice;

static inline Dice dice_new(uint64_t stream) {
    const char *seed = getenv("CHECK_SEED");
    Dice dice = {stream + ((seed ? strtoull(seed, NULL, 10) : 0) << 32)};
    return dice;
}

static inline uint64_t dice_bits(Dice *dice) {
    uint64_t bits = dice->state += 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

/* From 0 to bound - 1. */
static inline int dice_below(Dice *dice, int bound) { return (int)(dice_bits(dice) % (uint64_t)bound); }

#endif
