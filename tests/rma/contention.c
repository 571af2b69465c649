// ranks: 2 9; env: | MUSTER_RMA_DIRECT=0 MUSTER_WAIT_SPIN=0 MUSTER_WAIT_YIELD=0 | SPAWN=1
/* All ranks work on rank 0's memory at once, and no update may be lost or seen in part. */
#include <pthread.h>

#include "windows.h"

enum { CELLS = 600, THREADS = 2 };
static int me, ranks, rounds;
static Window window;

static void fetch(void *into, int count, MPI_Datatype type, int index) {
    MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, into, count, type, 0, at(&window, 0, index), count, type, MPI_NO_OP, window.win);
    MPI_Win_flush(0, window.win);
}

/* Each round adds 1 to cell 0, by one of the calls. Long runs of single elements let CPU atomics take over. */
static void *add(void *stream) {
    Dice dice = dice_new((size_t)stream);
    static const long one = 1, first_only[CELLS] = {1};
    long seen = -1, old, found, next;
    MPI_Aint where = at(&window, 0, 0);
    for (int round = 0; round < rounds; round++) {
        int choice = dice_below(&dice, 600);
        if (choice < 2) MPI_Accumulate(first_only, choice ? 2 : CELLS, MPI_LONG, 0, where, choice ? 2 : CELLS, MPI_LONG, MPI_SUM, window.win);
        else if (choice < 400) MPI_Accumulate(&one, 1, MPI_LONG, 0, where, 1, MPI_LONG, MPI_SUM, window.win);
        else if (choice < 590) {
            MPI_Fetch_and_op(&one, &old, MPI_LONG, 0, where, MPI_SUM, window.win), MPI_Win_flush_local(0, window.win);
            CHECK(old > seen);
            seen = old;
        } else
            for (found = 0, old = -1; found != old; MPI_Win_flush(0, window.win))
                old = found, next = old + 1, MPI_Compare_and_swap(&next, &old, &found, MPI_LONG, 0, where, window.win);
    }
    return NULL;
}

static void atomics(void) {
    pthread_t threads[THREADS];
    long total;
    MPI_Win_lock_all(0, window.win);
    for (size_t i = 0; i < THREADS; i++) pthread_create(threads + i, NULL, add, (void *)(me * THREADS + i));
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    MPI_Win_flush_all(window.win), MPI_Barrier(everyone);
    fetch(&total, 1, MPI_LONG, 0);
    CHECK_EQ(total, (long)ranks * THREADS * rounds);

    /* Elements that no CPU atomic covers, and a sum that takes a compare-and-swap loop. */
    struct { double value; int index; } pair, read;
    double half = 0.5, sum;
    for (int round = 1; round <= rounds / 20; round++) {
        pair.value = pair.index = round * ranks + me;
        MPI_Accumulate(&pair, 1, MPI_DOUBLE_INT, 0, at(&window, 0, 2), 1, MPI_DOUBLE_INT, MPI_MAXLOC, window.win);
        MPI_Accumulate(&half, 1, MPI_DOUBLE, 0, at(&window, 0, 4), 1, MPI_DOUBLE, MPI_SUM, window.win);
        fetch(&read, 1, MPI_DOUBLE_INT, 2);
        CHECK(read.value == read.index && read.index >= pair.index);
    }
    MPI_Barrier(everyone);
    fetch(&sum, 1, MPI_DOUBLE, 4);
    CHECK(sum == 0.5 * ranks * (rounds / 20));
    MPI_Win_unlock_all(window.win), MPI_Barrier(everyone);
}

static void read_both(long both[2]) {
    for (int i = 0; i < 2; i++) MPI_Get(both + i, 1, MPI_LONG, 0, at(&window, 0, 8 + i), 1, MPI_LONG, window.win), MPI_Win_flush(0, window.win);
    CHECK_EQ(both[0], both[1]);
}

/* Writers step two cells one after the other. Readers poll until all have, so neither side may starve the other. */
static void locks(void) {
    const int writes = 60 / ranks;
    long both[2] = {0, 0};
    for (int turn = 0, written = 0; both[0] < ranks * writes; turn++) {
        int is_writer = written < writes && turn % 2, takes_all = !is_writer && turn % 3 == 0;
        if (takes_all) MPI_Win_lock_all(0, window.win);
        else MPI_Win_lock(is_writer || turn % 5 == 0 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, window.win);
        read_both(both);
        for (int i = 0; i < 2 * is_writer; i++) {
            both[i]++, MPI_Put(both + i, 1, MPI_LONG, 0, at(&window, 0, 8 + i), 1, MPI_LONG, window.win);
            if (i == 0) MPI_Win_flush(0, window.win);
        }
        written += is_writer;
        if (takes_all) MPI_Win_unlock_all(window.win);
        else MPI_Win_unlock(0, window.win);
    }
    CHECK_EQ(both[0], ranks * writes);
    MPI_Barrier(everyone);
}

/* What one rank put in one epoch, a third reads in the next. */
static void fences(void) {
    MPI_Win_fence(0, window.win);
    for (long round = 1, got; round <= 20; round++) {
        int next = (me + 1) % ranks, third = (me + 2) % ranks;
        MPI_Put(&round, 1, MPI_LONG, next, at(&window, next, 16), 1, MPI_LONG, window.win), MPI_Win_fence(0, window.win);
        MPI_Get(&got, 1, MPI_LONG, third, at(&window, third, 16), 1, MPI_LONG, window.win), MPI_Win_fence(0, window.win);
        CHECK_EQ(got, round);
    }
}

/* A token goes round by puts that are only completed locally. */
static void token(void) {
    const long one = 1;
    int next = (me + 1) % ranks;
    MPI_Win_lock_all(0, window.win);
    for (int turn = 0; turn < 2; turn++) {
        if (turn == (me > 0)) MPI_Put(&one, 1, MPI_LONG, next, at(&window, next, 24), 1, MPI_LONG, window.win), MPI_Win_flush_local(next, window.win);
        else while (!((volatile long *)window.base)[24]) MPI_Win_sync(window.win);
    }
    MPI_Barrier(everyone), MPI_Win_unlock_all(window.win), MPI_Barrier(everyone);
}

int main(int argc, char **argv) {
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    gather_everyone(argv[0]);
    me = rank_in(everyone), ranks = size_of(everyone);
    for (int kind = 0; kind < KINDS; kind++) {
        if (!is_possible(kind)) continue;
        rounds = (kind == SHARED ? 100000 : 2000) / ranks;
        window = window_new(kind, CELLS * sizeof(long), sizeof(long));
        atomics(), locks(), token(), fences();
        window_free(&window);
    }
    return MPI_Finalize();
}
