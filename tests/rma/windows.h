/* A window of each kind, behind one interface. */
#include "check.h"

/* In MIXED, the even ranks bring memory that the others can map, and the odd ones do not. */
enum { CREATED, CREATED_SHAREABLE, MIXED, ALLOCATED, SHARED, DYNAMIC, KINDS };

typedef struct {
    MPI_Win win;
    int kind, unit;
    char *base;
    MPI_Aint *starts;
} Window;

static MPI_Comm everyone;

/* With the variable SPAWN, two more ranks join from a second job, so that only some pairs share memory. */
static inline void gather_everyone(char *program) {
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    int is_child = other != MPI_COMM_NULL;
    everyone = MPI_COMM_WORLD;
    if (!getenv("SPAWN")) return;
    if (!is_child) MPI_Comm_spawn(program, MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(other, is_child, &everyone);
}

static inline int is_possible(int kind) { return kind != SHARED || everyone == MPI_COMM_WORLD; }

static inline int is_from_mpi(int kind) {
    return kind == CREATED_SHAREABLE || (kind == MIXED && rank_in(everyone) % 2 == 0);
}

/* Its memory is zeroed. */
static inline Window window_new(int kind, MPI_Aint bytes, int unit) {
    Window w = {MPI_WIN_NULL, kind, unit, NULL, calloc(size_of(everyone), sizeof(MPI_Aint))};
    if (kind == ALLOCATED) MPI_Win_allocate(bytes, unit, MPI_INFO_NULL, everyone, &w.base, &w.win);
    else if (kind == SHARED) MPI_Win_allocate_shared(bytes, unit, MPI_INFO_NULL, everyone, &w.base, &w.win);
    else {
        if (is_from_mpi(kind)) MPI_Alloc_mem(bytes + (64 << 10), MPI_INFO_NULL, &w.base);
        else w.base = malloc(bytes + 16);
        w.base += 16;
        if (kind == DYNAMIC) {
            MPI_Aint start;
            MPI_Win_create_dynamic(MPI_INFO_NULL, everyone, &w.win);
            MPI_Win_attach(w.win, w.base, bytes);
            MPI_Get_address(w.base, &start);
            MPI_Allgather(&start, 1, MPI_AINT, w.starts, 1, MPI_AINT, everyone);
        } else MPI_Win_create(w.base, bytes, unit, MPI_INFO_NULL, everyone, &w.win);
    }
    memset(w.base, 0, bytes);
    MPI_Barrier(everyone);
    return w;
}

/* The displacement of a rank's unit number `index`. */
static inline MPI_Aint at(const Window *w, int rank, MPI_Aint index) {
    return w->kind == DYNAMIC ? w->starts[rank] + index * w->unit : index;
}

static inline void window_free(Window *w) {
    CHECK_EQ(MPI_Win_free(&w->win), MPI_SUCCESS);
    CHECK(w->win == MPI_WIN_NULL);
    if (is_from_mpi(w->kind)) MPI_Free_mem(w->base - 16);
    else if (w->kind != ALLOCATED && w->kind != SHARED) free(w->base - 16);
    free(w->starts);
}
