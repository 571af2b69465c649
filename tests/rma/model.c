// ranks: 1 3; env: | MUSTER_RMA_DIRECT=0 MUSTER_EAGER_LIMIT=1k | OMPI_MCA_btl=tcp,self | SPAWN=1
/* Random epochs on every kind of window. All ranks draw the same plan, and play all of it on a model of all windows.
 *
 * A window is a row of slots. In each epoch, each slot but the first belongs to one origin, which puts to it, gets from
 * it, or makes overlapping atomic calls on it, whose order the standard fixes. All origins add to the first. */
#include "windows.h"

enum { LONGEST = 9000, SLOT = 2 * LONGEST, SLOTS = 7, EPOCHS = 24, MOST_CALLS = 1024 };
enum { FENCE, POST_START, LOCK, LOCK_ALL, MODES };
enum { PUT, GET, ACCUMULATE, GET_ACCUMULATE, FETCH_AND_OP, COMPARE_AND_SWAP };
enum { PLAIN, SHIFTED, STRIDED, REVERSED, LISTED, SHAPES };

static int me, ranks;
static Dice dice;
static Window window;
static unsigned *model;

/* What this rank has lent to calls that may still be open. */
static struct {
    unsigned *operand, *result, *expected;
    int cells;
    MPI_Request request;
} calls[MOST_CALLS];
static int open_calls;

/* Where element i of n lies. */
static int cell(int shape, int i, int n) {
    return shape == PLAIN ? i : shape == SHIFTED ? i + 1 : shape == STRIDED ? 2 * i : shape == REVERSED ? n - 1 - i : i + i / 3;
}

typedef struct {
    int count;
    MPI_Datatype type;
} Typed;

static Typed typed(int shape, int n) {
    Typed t = {n, MPI_UNSIGNED};
    if (shape == PLAIN) return t;
    if (shape == STRIDED) MPI_Type_create_resized(MPI_UNSIGNED, 0, 2 * sizeof(unsigned), &t.type);
    else {
        int *cells = malloc((n + 1) * sizeof(int));
        for (int i = 0; i < n; i++) cells[i] = cell(shape, i, n);
        MPI_Type_create_indexed_block(n, 1, cells, MPI_UNSIGNED, &t.type);
        free(cells), t.count = 1;
    }
    MPI_Type_commit(&t.type);
    return t;
}

static void drop(Typed t) {
    if (t.type != MPI_UNSIGNED) MPI_Type_free(&t.type);
}

static unsigned combine(MPI_Op op, unsigned given, unsigned old) {
    if (op == MPI_SUM) return old + given;
    if (op == MPI_MAX) return old > given ? old : given;
    return op == MPI_BXOR ? old ^ given : op == MPI_REPLACE ? given : old;
}

static void call(int mode, int origin, int target, int slot, int action) {
    const MPI_Op ops[] = {MPI_SUM, MPI_MAX, MPI_BXOR, MPI_REPLACE, MPI_NO_OP};
    const int bounds[] = {3, 3, 3, 40, 40, 200, 1100, 2200};
    int single = action >= FETCH_AND_OP, shapes[3];
    int n = single ? 1 : dice_below(&dice, bounds[dice_below(&dice, COUNT_OF(bounds))]) + dice_below(&dice, 2);
    if (dice_below(&dice, 40) == 0 && !single) n = LONGEST;
    for (int i = 0; i < 3; i++) shapes[i] = single || dice_below(&dice, 2) ? PLAIN : dice_below(&dice, SHAPES);
    MPI_Op op = action == PUT ? MPI_REPLACE : action == GET ? MPI_NO_OP : ops[dice_below(&dice, action == ACCUMULATE ? 4 : 5)];
    if (slot == 0) op = MPI_SUM;
    int first = slot * SLOT + (n < LONGEST - 2 ? dice_below(&dice, 3) : 0), cells = 2 * n + 1;
    int with_request = dice_below(&dice, 3) == 0 && mode >= LOCK, flush = mode >= LOCK ? dice_below(&dice, 12) : -1;
    unsigned seed = dice_bits(&dice), *data = model + target * SLOTS * SLOT + first, compare = *data + dice_below(&dice, 2);
    if (action == COMPARE_AND_SWAP) op = compare == *data ? MPI_REPLACE : MPI_NO_OP;

    unsigned *operand = NULL, *result = NULL, *expected = NULL;
    if (origin == me) operand = calloc(cells, 4), result = calloc(cells, 4), expected = calloc(cells, 4);
    for (int i = 0; i < n; i++) {
        unsigned given = seed * (i + 1), *place = data + cell(shapes[1], i, n);
        if (operand) operand[cell(shapes[0], i, n)] = given;
        if (expected && action != PUT && action != ACCUMULATE) expected[cell(shapes[2], i, n)] = *place;
        *place = combine(op, given, *place);
    }
    if (origin != me) return;

    CHECK(open_calls < MOST_CALLS);
    MPI_Request *request = &calls[open_calls].request;
    calls[open_calls].operand = operand, calls[open_calls].result = result, calls[open_calls].expected = expected;
    calls[open_calls++].cells = cells, *request = MPI_REQUEST_NULL;
    Typed o = typed(shapes[0], n), t = typed(shapes[1], n), r = typed(shapes[2], n);
    MPI_Aint where = at(&window, target, first);
    MPI_Win win = window.win;
#define EITHER(plain, requested, ...) (with_request ? requested(__VA_ARGS__, win, request) : plain(__VA_ARGS__, win))
#define TARGET target, where, t.count, t.type
    switch (action) {
    case PUT: EITHER(MPI_Put, MPI_Rput, operand, o.count, o.type, TARGET); break;
    case GET: EITHER(MPI_Get, MPI_Rget, result, r.count, r.type, TARGET); break;
    case ACCUMULATE: EITHER(MPI_Accumulate, MPI_Raccumulate, operand, o.count, o.type, TARGET, op); break;
    case GET_ACCUMULATE:
        EITHER(MPI_Get_accumulate, MPI_Rget_accumulate, operand, o.count, o.type, result, r.count, r.type, TARGET, op);
        break;
    case FETCH_AND_OP: MPI_Fetch_and_op(operand, result, MPI_UNSIGNED, target, where, op, win); break;
    default: operand[1] = compare, MPI_Compare_and_swap(operand, operand + 1, result, MPI_UNSIGNED, target, where, win);
    }
    drop(o), drop(t), drop(r);

    if (flush == 0) MPI_Win_flush(target, win);
    else if (flush == 1) MPI_Win_flush_local(target, win);
    else if (flush == 2) MPI_Win_flush_all(win);
    else if (flush == 3) MPI_Win_flush_local_all(win);
    else if (flush > 3 && flush < 8 && *request != MPI_REQUEST_NULL) MPI_Wait(request, MPI_STATUS_IGNORE);
    else return;
    /* The call is complete here, so its buffers are ours again. */
    CHECK(memcmp(result, expected, cells * 4) == 0);
    memset(operand, 0xff, cells * 4);
}

static void check_calls(void) {
    while (open_calls > 0) {
        open_calls--;
        CHECK(memcmp(calls[open_calls].result, calls[open_calls].expected, calls[open_calls].cells * 4) == 0);
        MPI_Wait(&calls[open_calls].request, MPI_STATUS_IGNORE);
        free(calls[open_calls].operand), free(calls[open_calls].result), free(calls[open_calls].expected);
    }
}

/* The ranks that `me` calls on, or with `inward` those that call on it. */
static MPI_Group partners(const char *links, int inward) {
    MPI_Group all, some;
    int chosen[16], count = 0;
    for (int other = ranks - 1; other >= 0; other--)
        if (inward ? links[other * ranks + me] : links[me * ranks + other]) chosen[count++] = other;
    MPI_Win_get_group(window.win, &all), MPI_Group_incl(all, count, chosen, &some), MPI_Group_free(&all);
    return some;
}

static void epoch(int mode) {
    char links[16 * 16];
    int owners[SLOTS], unchecked = dice_below(&dice, 4) == 0 ? MPI_MODE_NOCHECK : 0, polls = dice_below(&dice, 2);
    int lock = unchecked || dice_below(&dice, 2) ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE;
    for (int i = 0; i < ranks * ranks; i++) links[i] = dice_below(&dice, 4) > 0;
    if (mode == POST_START) {
        MPI_Group origins = partners(links, 1), targets = partners(links, 0);
        MPI_Win_post(origins, unchecked, window.win);
        if (unchecked) MPI_Barrier(everyone);
        MPI_Win_start(targets, unchecked, window.win);
        MPI_Group_free(&origins), MPI_Group_free(&targets);
    }
    if (mode == LOCK_ALL) MPI_Win_lock_all(unchecked, window.win);
    for (int target = 0; target < ranks; target++) {
        for (int slot = 0; slot < SLOTS; slot++) owners[slot] = dice_below(&dice, ranks);
        for (int origin = 0; origin < ranks; origin++) {
            if (!links[origin * ranks + target]) continue;
            if (mode == LOCK && origin == me) MPI_Win_lock(lock, target, unchecked, window.win);
            for (int slot = 0; slot < SLOTS; slot++) {
                int use = dice_below(&dice, 3);
                if (slot == 0) call(mode, origin, target, slot, ACCUMULATE);
                else if (owners[slot] != origin) continue;
                else if (use < 2) call(mode, origin, target, slot, use);
                else
                    for (int left = dice_below(&dice, 8); left >= 0; left--)
                        call(mode, origin, target, slot, ACCUMULATE + dice_below(&dice, 4));
            }
            if (mode == LOCK && origin == me) MPI_Win_unlock(target, window.win);
        }
    }
    if (mode == FENCE) MPI_Win_fence(0, window.win);
    if (mode == LOCK_ALL) MPI_Win_unlock_all(window.win);
    if (mode == POST_START) MPI_Win_complete(window.win);
    check_calls();
    if (mode == POST_START && !polls) MPI_Win_wait(window.win);
    for (int done = 0; mode == POST_START && polls && !done;) MPI_Win_test(window.win, &done);
    if (mode >= LOCK) MPI_Barrier(everyone), MPI_Win_sync(window.win);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    gather_everyone(argv[0]);
    me = rank_in(everyone), ranks = size_of(everyone), dice = dice_new(ranks);
    const size_t bytes = SLOTS * SLOT * sizeof(unsigned);
    for (int kind = 0; kind < KINDS; kind++) {
        if (!is_possible(kind)) continue;
        window = window_new(kind, bytes, sizeof(unsigned)), model = calloc(ranks, bytes);
        for (int done = 0; done < EPOCHS;) {
            int mode = dice_below(&dice, MODES);
            if (mode == FENCE) MPI_Win_fence(MPI_MODE_NOPRECEDE, window.win);
            /* Epochs of one mode follow each other with nothing between. */
            for (int left = dice_below(&dice, 3); left >= 0; left--, done++) epoch(mode);
            if (memcmp(window.base, model + me * SLOTS * SLOT, bytes)) FAIL("kind %d, mode %d, epoch %d", kind, mode, done);
            if (mode == FENCE) MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
            else MPI_Barrier(everyone);
        }
        window_free(&window), free(model);
    }
    return MPI_Finalize();
}
