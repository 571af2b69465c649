// ranks: 1 3; abis: std mpich ompi
/* What a window tells about itself, and where its memory lies. */
#include "windows.h"

static int me, ranks;

static void *attribute(MPI_Win win, int key) {
    void *value;
    int found;
    MPI_Win_get_attr(win, key, &value, &found);
    CHECK(found);
    return value;
}

static void check_hint(MPI_Win win, const char *key, const char *expected) {
    char value[64] = "";
    int found;
    MPI_Info info;
    MPI_Win_get_info(win, &info), MPI_Info_get(info, key, 63, value, &found), MPI_Info_free(&info);
    CHECK_STR(value, expected);
}

static void attributes(int kind) {
    const int flavors[] = {MPI_WIN_FLAVOR_CREATE,   MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_CREATE,
                           MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_SHARED, MPI_WIN_FLAVOR_DYNAMIC};
    Window w = window_new(kind, 40 + me, 4);
    CHECK(attribute(w.win, MPI_WIN_BASE) == (kind == DYNAMIC ? MPI_BOTTOM : w.base));
    CHECK_EQ(*(MPI_Aint *)attribute(w.win, MPI_WIN_SIZE), kind == DYNAMIC ? 0 : 40 + me);
    CHECK_EQ(*(int *)attribute(w.win, MPI_WIN_DISP_UNIT), kind == DYNAMIC ? 1 : 4);
    CHECK_EQ(*(int *)attribute(w.win, MPI_WIN_CREATE_FLAVOR), flavors[kind]);
    CHECK_EQ(*(int *)attribute(w.win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);

    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "no_locks", " TRUE"), MPI_Info_set(info, "accumulate_ordering", "often"), MPI_Info_set(info, "x", "y");
    MPI_Win_set_info(w.win, info), MPI_Info_free(&info);
    check_hint(w.win, "no_locks", "true"), check_hint(w.win, "accumulate_ordering", "rar,raw,war,waw"), check_hint(w.win, "x", "");

    /* Loads reach just the memory that comes from MPI. */
    w.base[0] = 1 + me;
    MPI_Win_fence(0, w.win);
    for (int rank = 0; rank < ranks && kind != DYNAMIC; rank++) {
        int is_visible = rank == me || (kind != CREATED && (kind != MIXED || rank % 2 == 0)), unit;
        MPI_Aint size;
        char *base;
        MPI_Win_shared_query(w.win, rank, &size, &unit, &base);
        CHECK_EQ(size, is_visible ? 40 + rank : 0);
        if (is_visible) CHECK_EQ(base[0], 1 + rank);
        else CHECK(base == NULL);
        MPI_Win_shared_query(w.win, MPI_PROC_NULL, &size, &unit, &base);
        CHECK_EQ(size, me == 0 || kind != CREATED ? 40 : 0);
    }
    window_free(&w);
}

/* Rank r has 3r bytes. */
static void placement(int gaps) {
    const size_t alignment = 1 << 21;
    MPI_Info info;
    MPI_Win win;
    MPI_Aint size;
    char *own, *first, *base;
    int unit;
    MPI_Info_create(&info);
    MPI_Info_set(info, "alloc_shared_noncontig", gaps ? "true" : "false");
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "2097152");
    MPI_Win_allocate_shared(3 * me, 1 + me, info, MPI_COMM_WORLD, &own, &win);
    check_hint(win, "alloc_shared_noncontig", gaps ? "true" : "false");
    MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &first);
    CHECK_EQ(size, ranks > 1 ? 3 : 0);
    CHECK_EQ((size_t)first % alignment, 0);
    for (int rank = 1; rank < ranks; first += size, rank++) {
        MPI_Win_shared_query(win, rank, &size, &unit, &base);
        CHECK(size == 3 * rank && unit == 1 + rank && (rank != me || base == own));
        CHECK(gaps ? (size_t)base % alignment == 0 : base == first);
    }
    MPI_Win_free(&win), MPI_Info_free(&info);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    everyone = MPI_COMM_WORLD;
    me = rank_in(MPI_COMM_WORLD), ranks = size_of(MPI_COMM_WORLD);
    for (int kind = 0; kind < KINDS; kind++) attributes(kind);
    placement(0), placement(1);
    return MPI_Finalize();
}
