/* Times one-sided calls between two ranks that both make them, on any MPI.
 * Prints "memory/case:bytes ns". Arguments, if any, choose the lines whose names contain one of them. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOR(i, n) for (int i = 0; i < (int)(n); i++)
#define LENGTH(array) (sizeof array / sizeof *array)

enum { LARGEST = 4 << 20, BURST = 64 };
enum { ALLOCATED, FROM_ALLOC_MEM, FROM_MALLOC, DYNAMIC };
static const char *const MEMORIES[] = {"allocate", "alloc_mem", "malloc", "dynamic"};

static MPI_Win win;
static MPI_Group partner;
static MPI_Datatype strided;
static MPI_Aint start;
static double *local, *result;
static void *exposed;
static int peer, count, memory;

#define DATA count, MPI_DOUBLE
/* Not one-sided: what the machine takes to move the same data between two cores. */
static void exchange(void) { MPI_Sendrecv(local, DATA, peer, 0, result, DATA, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }
static void put(void) { MPI_Put(local, DATA, peer, start, DATA, win); }
static void flush(void) { MPI_Win_flush(peer, win); }
static void put_flush(void) { put(), flush(); }
static void get(void) { MPI_Get(result, DATA, peer, start, DATA, win), flush(); }
static void accumulate(void) { MPI_Accumulate(local, DATA, peer, start, DATA, MPI_SUM, win), flush(); }
static void get_accumulate(void) { MPI_Get_accumulate(local, DATA, result, DATA, peer, start, DATA, MPI_SUM, win), flush(); }
static void fetch_and_op(void) { MPI_Fetch_and_op(&(long){1}, result, MPI_LONG, peer, start, MPI_SUM, win), flush(); }
static void compare_and_swap(void) { MPI_Compare_and_swap(local, local + 1, result, MPI_LONG, peer, start, win), flush(); }
static void put_strided(void) { MPI_Put(local, DATA, peer, start, 1, strided, win), flush(); }
static void get_strided(void) { MPI_Get(result, 1, strided, peer, start, 1, strided, win), flush(); }
static void accumulate_strided(void) { MPI_Accumulate(local, DATA, peer, start, 1, strided, MPI_SUM, win), flush(); }
static void burst(void) {
    FOR(i, BURST) MPI_Put(local, DATA, peer, start + i * count * 8, DATA, win);
    flush();
}
static void rget(void) {
    MPI_Request request;
    MPI_Rget(result, DATA, peer, start, DATA, win, &request), MPI_Wait(&request, MPI_STATUS_IGNORE);
}
static void lock(void) { MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, win), put(), MPI_Win_unlock(peer, win); }
static void fence(void) { put(), MPI_Win_fence(0, win); }
static void pscw(void) { MPI_Win_post(partner, 0, win), MPI_Win_start(partner, 0, win), put(), MPI_Win_complete(win), MPI_Win_wait(win); }

static void open_window(MPI_Win *made, void **base, MPI_Aint bytes) {
    if (memory == ALLOCATED) MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, base, made);
    else if (memory == DYNAMIC) MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, made), MPI_Win_attach(*made, *base, bytes);
    else MPI_Win_create(*base, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, made);
}
static void create(void) {
    MPI_Win other;
    open_window(&other, &(void *){exposed}, count * 8), MPI_Win_free(&other);
}

enum { OWN_EPOCH, PASSIVE, FENCED };
static const struct {
    const char *name;
    void (*step)(void);
    int epoch, sizes[4];
} CASES[] = {
    {"exchange", exchange, OWN_EPOCH, {8, 4096, 65536, LARGEST}},
    {"put", put_flush, PASSIVE, {8, 4096, 65536, LARGEST}},
    {"get", get, PASSIVE, {8, 4096, 65536, LARGEST}},
    {"rget", rget, PASSIVE, {8}},
    {"burst", burst, PASSIVE, {8, 1024}},
    {"accumulate", accumulate, PASSIVE, {8, 4096, 65536, LARGEST}},
    {"get_accumulate", get_accumulate, PASSIVE, {8, 65536}},
    {"fetch_and_op", fetch_and_op, PASSIVE, {8}},
    {"compare_and_swap", compare_and_swap, PASSIVE, {8}},
    {"put_strided", put_strided, PASSIVE, {128, 65536}},
    {"get_strided", get_strided, PASSIVE, {128, 65536}},
    {"accumulate_strided", accumulate_strided, PASSIVE, {128, 65536}},
    {"lock", lock, OWN_EPOCH, {8}},
    {"pscw", pscw, OWN_EPOCH, {8, 65536}},
    {"fence", fence, FENCED, {8, 4096, 65536, LARGEST}},
    {"create", create, OWN_EPOCH, {65536}},
};

static double batch(void (*step)(void), int steps) {
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    FOR(i, steps) step();
    double took = MPI_Wtime() - began;
    MPI_Allreduce(MPI_IN_PLACE, &took, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return took;
}

/* The best of three batches, each of at least 0.5 ms. */
static double nanoseconds(void (*step)(void)) {
    int steps = 1;
    batch(step, 3);
    while (batch(step, steps) < 5e-4) steps *= 2;
    double best = batch(step, steps);
    FOR(i, 2) {
        double took = batch(step, steps);
        best = took < best ? took : best;
    }
    return best / steps * 1e9;
}

int main(int argc, char **argv) {
    MPI_Group world;
    int me;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me), peer = me ^ 1;
    MPI_Comm_group(MPI_COMM_WORLD, &world), MPI_Group_incl(world, 1, &peer, &partner);
    local = malloc(LARGEST), result = malloc(LARGEST);
    FOR(i, LARGEST / 8) local[i] = result[i] = 1;
    for (memory = 0; memory < (int)LENGTH(MEMORIES); memory++) {
        if (memory == FROM_ALLOC_MEM) MPI_Alloc_mem(LARGEST, MPI_INFO_NULL, &exposed);
        if (memory == FROM_MALLOC) exposed = malloc(LARGEST);
        open_window(&win, &exposed, LARGEST), memset(exposed, 0, LARGEST);
        if (memory == DYNAMIC) MPI_Sendrecv(&exposed, 1, MPI_AINT, peer, 0, &start, 1, MPI_AINT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        FOR(c, LENGTH(CASES)) FOR(s, 4) {
            char name[64];
            int is_chosen = argc == 1;
            snprintf(name, sizeof name, "%s/%s:%d", MEMORIES[memory], CASES[c].name, CASES[c].sizes[s]);
            FOR(a, argc - 1) is_chosen |= strstr(name, argv[a + 1]) != NULL;
            if (!(count = CASES[c].sizes[s] / 8) || !is_chosen) continue;
            MPI_Type_vector(count, 1, 2, MPI_DOUBLE, &strided), MPI_Type_commit(&strided);
            if (CASES[c].epoch == PASSIVE) MPI_Win_lock_all(0, win);
            if (CASES[c].epoch == FENCED) MPI_Win_fence(0, win);
            double ns = nanoseconds(CASES[c].step);
            if (CASES[c].epoch == PASSIVE) MPI_Win_unlock_all(win);
            if (CASES[c].epoch == FENCED) MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
            MPI_Type_free(&strided);
            if (me == 0) printf("%s %.1f\n", name, ns), fflush(stdout);
        }
        MPI_Win_free(&win);
        if (memory == FROM_ALLOC_MEM) MPI_Free_mem(exposed);
    }
    return MPI_Finalize();
}
