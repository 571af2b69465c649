// ranks: 2; abis: std mpich ompi; env: | MUSTER_RMA_DIRECT=0
/* Bad arguments and calls in the wrong epoch get the standard's class, and change nothing. */
#include "windows.h"

enum { CELLS = 2000 };
static int data[CELLS + 1], peer;

static void nothing(void *in, void *inout, int *len, MPI_Datatype *type) {}

static void creation(void) {
    MPI_Win win;
    void *base;
    CHECK_CLASS(MPI_Win_create(data, -1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_SIZE);
    CHECK_CLASS(MPI_Win_create(data, 4, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_DISP);
    CHECK_CLASS(MPI_Win_create(NULL, 4, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_BASE);
    CHECK_CLASS(MPI_Win_allocate(-1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win), MPI_ERR_SIZE);
    CHECK_CLASS(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_NULL, &win), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Win_fence(0, MPI_WIN_NULL), MPI_ERR_WIN);
}

static void epochs(Window *w) {
    MPI_Win win = w->win;
    MPI_Group alone;
    int flag;
#define PUT() MPI_Put((int[]){0}, 1, MPI_INT, peer, at(w, peer, 0), 1, MPI_INT, win)
#define MISPLACED(call) CHECK_CLASS(call, MPI_ERR_RMA_SYNC)
    MPI_Comm_group(MPI_COMM_SELF, &alone);
    MISPLACED(PUT());
    MISPLACED(MPI_Win_unlock(peer, win));
    MISPLACED(MPI_Win_unlock_all(win));
    MISPLACED(MPI_Win_flush(peer, win));
    MISPLACED(MPI_Win_flush_local_all(win));
    MISPLACED(MPI_Win_complete(win));
    MISPLACED(MPI_Win_wait(win));
    MISPLACED(MPI_Win_test(win, &flag));
    CHECK_CLASS(MPI_Win_lock(77, peer, 0, win), MPI_ERR_LOCKTYPE);
    CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, win), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Win_fence(1 << 20, win), MPI_ERR_ASSERT);

    MPI_Win_lock(MPI_LOCK_SHARED, 1 - peer, 0, win);
    MISPLACED(PUT());
    MISPLACED(MPI_Win_lock(MPI_LOCK_SHARED, 1 - peer, 0, win));
    MISPLACED(MPI_Win_lock_all(0, win));
    MISPLACED(MPI_Win_start(alone, 0, win));
    MISPLACED(MPI_Win_fence(0, win));
    MISPLACED(MPI_Win_free(&win));
    MPI_Win_unlock(1 - peer, win);

    MPI_Win_post(alone, 0, win), MPI_Win_start(alone, 0, win);
    MISPLACED(PUT());
    MISPLACED(MPI_Win_post(alone, 0, win));
    MISPLACED(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win));
    MPI_Win_complete(win);
    MISPLACED(MPI_Win_free(&win));
    MPI_Win_wait(win);

    MPI_Win_fence(0, win);
    CHECK_EQ(MPI_Put(data, 0, MPI_INT, peer, 0, 0, MPI_INT, win), MPI_SUCCESS);
    MISPLACED(MPI_Win_lock_all(0, win));
    MISPLACED(MPI_Win_free(&win));
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    MISPLACED(PUT());
    MPI_Group_free(&alone);
}

/* Only the owner of a dynamic window knows what is attached, so there the flush reports it. */
static int flushed(int code, MPI_Win win) { return code == MPI_SUCCESS ? MPI_Win_flush_all(win) : code; }

static void arguments(Window *w) {
    MPI_Win win = w->win;
    MPI_Aint start = at(w, peer, 0);
    MPI_Datatype strided, raw;
    MPI_Op own;
    static int result[CELLS + 1];
    double real[3] = {0};
    MPI_Type_vector(2, 1, CELLS, MPI_INT, &strided), MPI_Type_commit(&strided), MPI_Type_contiguous(1, MPI_INT, &raw);
    MPI_Op_create(nothing, 1, &own);
    MPI_Win_lock_all(0, win);
#define OUTSIDE(call) CHECK_CLASS(flushed(call, win), MPI_ERR_RMA_RANGE)
    for (int rank = 0; rank < 2; rank++)
        for (int n = 1; n <= CELLS + 1; n += CELLS) {
            MPI_Aint past = at(w, rank, CELLS + 1 - n);
            OUTSIDE(MPI_Put(data, n, MPI_INT, rank, past, n, MPI_INT, win));
            OUTSIDE(MPI_Get(result, n, MPI_INT, rank, past, n, MPI_INT, win));
            OUTSIDE(MPI_Accumulate(data, n, MPI_INT, rank, past, n, MPI_INT, MPI_SUM, win));
            OUTSIDE(MPI_Get_accumulate(data, n, MPI_INT, result, n, MPI_INT, rank, past, n, MPI_INT, MPI_SUM, win));
        }
    OUTSIDE(MPI_Put(data, 2, MPI_INT, peer, start, 1, strided, win));
    OUTSIDE(MPI_Compare_and_swap(data, data + 1, result, MPI_INT, peer, at(w, peer, CELLS), win));
    OUTSIDE(MPI_Put(data, 1, MPI_INT, peer, (MPI_Aint)1 << 62, 1, MPI_INT, win));
    if (w->kind != DYNAMIC) CHECK_CLASS(MPI_Put(data, 1, MPI_INT, peer, -1, 1, MPI_INT, win), MPI_ERR_DISP);
    CHECK_CLASS(MPI_Put(data, 1, MPI_INT, 2, start, 1, MPI_INT, win), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Put(data, 1, MPI_INT, peer, start, -1, MPI_INT, win), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Put(data, 1, MPI_INT, peer, start, 1, raw, win), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Put(NULL, 1, MPI_INT, peer, start, 1, MPI_INT, win), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Put(data, 2, MPI_INT, peer, start, 1, MPI_INT, win), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Get(result, 1, MPI_INT, peer, start, 2, MPI_INT, win), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Accumulate(data, 1, MPI_INT, peer, start, 1, MPI_INT, own, win), MPI_ERR_OP);
    CHECK_CLASS(MPI_Accumulate(data, 1, MPI_INT, peer, start, 1, MPI_INT, MPI_NO_OP, win), MPI_ERR_OP);
    CHECK_CLASS(MPI_Accumulate(real, 1, MPI_DOUBLE, peer, start, 1, MPI_DOUBLE, MPI_BXOR, win), MPI_ERR_OP);
    CHECK_EQ(MPI_Accumulate(real, 0, MPI_DOUBLE, peer, start, 0, MPI_DOUBLE, MPI_BXOR, win), MPI_SUCCESS);
    CHECK_CLASS(MPI_Accumulate(data, 1, MPI_INT, peer, start, 1, MPI_FLOAT, MPI_SUM, win), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Compare_and_swap(real, real + 1, real + 2, MPI_DOUBLE, peer, start, win), MPI_ERR_TYPE);
    MISPLACED(MPI_Win_unlock(peer, win));
    CHECK_EQ(MPI_Win_unlock_all(win), MPI_SUCCESS);
    MPI_Type_free(&strided), MPI_Type_free(&raw), MPI_Op_free(&own);
}

static void flavors(Window *w) {
    MPI_Aint size;
    int unit;
    void *base;
    if (w->kind != DYNAMIC) {
        CHECK_CLASS(MPI_Win_attach(w->win, data, 4), MPI_ERR_RMA_FLAVOR);
        return;
    }
    CHECK_CLASS(MPI_Win_shared_query(w->win, 0, &size, &unit, &base), MPI_ERR_RMA_FLAVOR);
    CHECK_CLASS(MPI_Win_attach(w->win, w->base + 4, 4), MPI_ERR_RMA_ATTACH);
    CHECK_CLASS(MPI_Win_detach(w->win, data), MPI_ERR_BASE);
    CHECK_EQ(MPI_Win_detach(w->win, w->base), MPI_SUCCESS);
    MPI_Win_fence(0, w->win);
    MPI_Put(data, 1, MPI_INT, peer, at(w, peer, 0), 1, MPI_INT, w->win);
    CHECK_CLASS(MPI_Win_fence(0, w->win), MPI_ERR_RMA_RANGE);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    everyone = MPI_COMM_WORLD;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN), MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    peer = 1 - rank_in(MPI_COMM_WORLD);
    memset(data, 1, sizeof data);
    creation();
    for (int kind = 0; kind < KINDS; kind++) {
        Window w = window_new(kind, CELLS * sizeof(int), sizeof(int));
        MPI_Win_set_errhandler(w.win, MPI_ERRORS_RETURN);
        epochs(&w), arguments(&w), MPI_Barrier(MPI_COMM_WORLD), flavors(&w), MPI_Barrier(MPI_COMM_WORLD);
        for (int i = 0; i < CELLS; i++) CHECK_EQ(((int *)w.base)[i], 0);
        window_free(&w);
    }
    return MPI_Finalize();
}
