// ranks: 1 2 3 5 27; abis: std mpich ompi; env: | MUSTER_EAGER_LIMIT=1k MUSTER_WAIT_SPIN=0 MUSTER_WAIT_YIELD=0
/* Random traffic against a model of the matching rule: of one sender's messages that a receive accepts, it gets the
 * earliest. Sizes span every protocol, and either side may have gaps. */
#include "check.h"

#define TAGS 4
#define MOST 40

typedef struct {
    int tag, ints, synchronous, strided, taken;
} Message;

static int me, size;
static MPI_Datatype every_other;

static int plan(int round, int from, int to, Message *messages) {
    static const int scales[] = {1, 4, 10, 80, 300, 3000, 20000, 70000};
    Dice dice = dice_new((round * 1000 + from) * 1000 + to);
    int count = dice_below(&dice, size > 8 ? 4 : MOST);
    for (int i = 0; i < count; i++) {
        int scale = scales[dice_below(&dice, dice_below(&dice, 4) ? 5 : COUNT_OF(scales))];
        Message message = {dice_below(&dice, TAGS), dice_below(&dice, scale + 1), !dice_below(&dice, 5), !dice_below(&dice, 4), 0};
        messages[i] = message;
    }
    return count;
}

static int value(int from, int number, int at) { return from * 1000003 + number * 70001 + at; }

static int earliest(Message *messages, int count, int tag) {
    for (int i = 0; i < count; i++)
        if (!messages[i].taken && (tag == MPI_ANY_TAG || messages[i].tag == tag)) return i;
    return -1;
}

typedef struct {
    int from, number, ints, tag, stride, *data;
} Expected;

static Expected expect(Message *messages, int from, int number, Dice *dice) {
    Expected expected = {from, number, messages[number].ints, messages[number].tag, dice_below(dice, 4) ? 1 : 2, NULL};
    expected.data = memset(malloc((expected.ints + 1) * 2 * sizeof(int)), 0xff, (expected.ints + 1) * 2 * sizeof(int));
    messages[number].taken = 1;
    return expected;
}

static MPI_Datatype type_of(Expected *expected) { return expected->stride == 2 ? every_other : MPI_INT; }

static void verify(Expected *expected, MPI_Status *status) {
    int count;
    MPI_Get_count(status, MPI_INT, &count);
    CHECK_EQ(status->MPI_SOURCE, expected->from);
    CHECK_EQ(status->MPI_TAG, expected->tag);
    CHECK_EQ(count, expected->ints);
    for (int at = 0; at < (count + 1) * expected->stride; at++) {
        int is_data = at % expected->stride == 0 && at / expected->stride < count;
        CHECK_EQ(expected->data[at], is_data ? value(expected->from, expected->number, at / expected->stride) : -1);
    }
    free(expected->data);
}

static void run_round(int round) {
    Message out[MOST], (*in)[MOST] = malloc(size * sizeof *in);
    int *counts = malloc(size * sizeof(int)), **sent = malloc(size * MOST * sizeof *sent), sends = 0, posts = 0, left = 0;
    MPI_Request *requests = malloc(2 * size * MOST * sizeof *requests), *posted = requests + size * MOST;
    Expected *expected = malloc(size * MOST * sizeof *expected);
    Dice dice = dice_new(round * 1000 + me + (1u << 30));

    /* Some receives go first, so that the posted queue is deep too. */
    for (int from = 0; from < size; from++) {
        left += counts[from] = plan(round, from, me, in[from]);
        for (int tries = dice_below(&dice, counts[from] + 1); tries > 0; tries--) {
            int tag = dice_below(&dice, 5) ? dice_below(&dice, TAGS) : MPI_ANY_TAG;
            int number = earliest(in[from], counts[from], tag);
            if (number < 0) continue;
            Expected *next = &expected[posts];
            *next = expect(in[from], from, number, &dice);
            MPI_Irecv(next->data, next->ints + 1, type_of(next), from, tag, MPI_COMM_WORLD, &posted[posts++]);
        }
    }
    for (int to = 0; to < size; to++)
        for (int i = 0, count = plan(round, me, to, out); i < count; i++) {
            int stride = out[i].strided + 1, *data = sent[sends] = malloc(out[i].ints * stride * sizeof(int) + 1);
            for (int at = 0; at < out[i].ints; at++) data[at * stride] = value(me, i, at);
            (out[i].synchronous ? MPI_Issend : MPI_Isend)(data, out[i].ints, out[i].strided ? every_other : MPI_INT, to,
                                                          out[i].tag, MPI_COMM_WORLD, &requests[sends++]);
        }
    for (left -= posts; left > 0;) {
        int from = dice_below(&dice, size), tag = dice_below(&dice, 3) ? dice_below(&dice, TAGS) : MPI_ANY_TAG;
        if (earliest(in[from], counts[from], tag) < 0) continue;
        MPI_Status status;
        MPI_Message message;
        int way = dice_below(&dice, 3);
        if (way == 1) MPI_Probe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &status);
        if (way == 2) MPI_Mprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &message, &status);
        if (way) from = status.MPI_SOURCE;
        Expected next = expect(in[from], from, earliest(in[from], counts[from], tag), &dice);
        if (way == 2) MPI_Mrecv(next.data, next.ints + 1, type_of(&next), &message, &status);
        else MPI_Recv(next.data, next.ints + 1, type_of(&next), from, tag, MPI_COMM_WORLD, &status);
        verify(&next, &status);
        left--;
    }
    for (int done = 0, which; done < posts; done++) {
        MPI_Status status;
        MPI_Waitany(posts, posted, &which, &status);
        verify(&expected[which], &status);
    }
    MPI_Waitall(sends, requests, MPI_STATUSES_IGNORE);
    while (sends) free(sent[--sends]);
    free(in), free(counts), free(sent), free(requests), free(expected);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    me = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &every_other);
    MPI_Type_commit(&every_other);
    for (int round = 0; round < (size > 8 ? 4 : 20); round++) run_round(round);
    MPI_Type_free(&every_other);
    return MPI_Finalize();
}
