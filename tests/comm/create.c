// ranks: 1 2 7; abis: std mpich ompi
/* Each way to make a communicator gives the members that the standard says, and a context of its own. */
#include "check.h"

#define MOST 7

static int me, all;

/* The communicator holds these world ranks, in this order. Frees it. */
static void expect(MPI_Comm comm, int count, const int *members) {
    int found[MOST];
    CHECK_EQ(size_of(comm), count);
    MPI_Allgather(&me, 1, MPI_INT, found, 1, MPI_INT, comm);
    for (int i = 0; i < count; i++) CHECK_EQ(found[i], members[i]);
    CHECK_EQ(members[rank_in(comm)], me);
    MPI_Comm_free(&comm);
    CHECK(comm == MPI_COMM_NULL);
}

static int compare(MPI_Comm a, MPI_Comm b) {
    int result;
    MPI_Comm_compare(a, b, &result);
    return result;
}

static void subsets(int seed, MPI_Group world) {
    Dice dice = dice_new(seed);
    int colors[MOST], keys[MOST], members[MOST], count = 0;
    for (int i = 0; i < all; i++) colors[i] = dice_below(&dice, 3), keys[i] = dice_below(&dice, 4) - 2;
    for (int key = -2; key < 2; key++)
        for (int i = 0; i < all; i++)
            if (keys[i] == key && colors[i] == colors[me] && colors[me]) members[count++] = i;
    MPI_Group group;
    MPI_Comm made[3];
    MPI_Group_incl(world, count, members, &group);
    MPI_Comm_split(MPI_COMM_WORLD, colors[me] ? colors[me] : MPI_UNDEFINED, keys[me], &made[0]);
    MPI_Comm_create(MPI_COMM_WORLD, group, &made[1]);
    MPI_Comm_create_group(MPI_COMM_WORLD, group, 5, &made[2]);
    if (count) CHECK_EQ(compare(made[0], made[2]), MPI_CONGRUENT);
    for (int i = 0; i < 3; i++)
        if (count) expect(made[i], count, members);
        else CHECK(made[i] == MPI_COMM_NULL);
    MPI_Group_free(&group);
}

static void duplicates(void) {
    MPI_Comm comms[4] = {MPI_COMM_WORLD};
    MPI_Request requests[4];
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
    MPI_Comm_idup(MPI_COMM_WORLD, &comms[2], &requests[0]);
    MPI_Comm_idup(MPI_COMM_WORLD, &comms[3], &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    int numbers[4] = {0, 1, 2, 3}, got;
    for (int i = 0; i < 4; i++) MPI_Isend(&numbers[i], 1, MPI_INT, (me + 1) % all, 0, comms[i], &requests[i]);
    for (int i = 3; i >= 0; i--) {
        MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], MPI_STATUS_IGNORE);
        CHECK_EQ(got, i);
        CHECK_EQ(compare(comms[i], MPI_COMM_WORLD), i ? MPI_CONGRUENT : MPI_IDENT);
    }
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    for (int i = 1; i < 4; i++) MPI_Comm_free(&comms[i]);
}

static void between_groups(void) {
    MPI_Comm half, inter, copy, firsts, merged;
    int odds_first[MOST], count = 0, remote;
    for (int parity = 1; parity >= 0; parity--)
        for (int i = parity; i < all; i += 2) odds_first[count++] = i;
    MPI_Comm_split(MPI_COMM_WORLD, me % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - me % 2, 9, &inter);
    MPI_Comm_remote_size(inter, &remote);
    CHECK_EQ(remote, all - size_of(half));
    MPI_Comm_dup(inter, &copy);
    CHECK_EQ(compare(inter, copy), MPI_CONGRUENT);
    CHECK_EQ(compare(inter, half), MPI_UNEQUAL);
    MPI_Intercomm_merge(copy, me % 2 == 0, &merged);
    CHECK_EQ(compare(merged, MPI_COMM_WORLD), MPI_SIMILAR);
    expect(merged, all, odds_first);

    /* A colour that only one group has makes no communicator. */
    MPI_Comm_split(inter, me < 2 ? 0 : 1 + me % 2, 0, &firsts);
    CHECK_EQ(firsts != MPI_COMM_NULL, me < 2);
    if (me < 2) MPI_Intercomm_merge(firsts, me, &merged), expect(merged, 2, (int[]){0, 1}), MPI_Comm_free(&firsts);
    MPI_Comm_free(&half), MPI_Comm_free(&inter), MPI_Comm_free(&copy);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    me = rank_in(MPI_COMM_WORLD), all = size_of(MPI_COMM_WORLD);
    MPI_Group world;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int seed = 0; seed < 40; seed++) subsets(seed, world);
    duplicates();
    if (all > 1) between_groups();

    MPI_Comm host;
    int backwards[MOST];
    for (int i = 0; i < all; i++) backwards[i] = all - 1 - i;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -me, MPI_INFO_NULL, &host);
    expect(host, all, backwards);
    MPI_Group_free(&world);
    return MPI_Finalize();
}
