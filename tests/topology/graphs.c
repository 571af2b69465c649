// ranks: 1 3 6; abis: std mpich ompi
/* Seeded graphs with loops and parallel edges, made in all three ways. */
#include "check.h"

#define EDGES 12

static int me, all, from[EDGES], to[EDGES];

/* An edge's weight is its number, and each edge carries that number. Frees the graph. */
static void check_distributed(MPI_Comm graph, int indegree, int outdegree) {
    int ins, outs, weighted, sources[EDGES], destinations[EDGES], in_edges[EDGES], out_edges[EDGES], got[EDGES];
    MPI_Dist_graph_neighbors_count(graph, &ins, &outs, &weighted);
    CHECK(ins == indegree && outs == outdegree && weighted);
    MPI_Dist_graph_neighbors(graph, EDGES, sources, in_edges, EDGES, destinations, out_edges);
    MPI_Neighbor_alltoall(out_edges, 1, MPI_INT, got, 1, MPI_INT, graph);
    for (int i = 0; i < ins; i++) CHECK(got[i] == in_edges[i] && from[got[i]] == sources[i] && to[got[i]] == me);
    for (int i = 0; i < outs; i++) CHECK(from[out_edges[i]] == me && to[out_edges[i]] == destinations[i]);
    MPI_Comm_free(&graph);
}

static void check_graphs(int seed) {
    Dice dice = dice_new(seed);
    int lists[3][3][EDGES], ins = 0, outs = 0, known = 0, ones[EDGES];
    for (int edge = 0; edge < EDGES; edge++) {
        from[edge] = dice_below(&dice, all), to[edge] = dice_below(&dice, all), ones[edge] = 1;
        if (to[edge] == me) lists[0][0][ins] = from[edge], lists[0][1][ins++] = edge;
        if (from[edge] == me) lists[1][0][outs] = to[edge], lists[1][1][outs++] = edge;
        if (dice_below(&dice, all) == me)
            lists[2][0][known] = from[edge], lists[2][1][known] = to[edge], lists[2][2][known++] = edge;
    }
    MPI_Comm world = MPI_COMM_WORLD, graph;
    MPI_Dist_graph_create_adjacent(world, ins, lists[0][0], ins ? lists[0][1] : MPI_WEIGHTS_EMPTY, outs, lists[1][0],
                                   lists[1][1], MPI_INFO_NULL, 0, &graph);
    check_distributed(graph, ins, outs);
    MPI_Dist_graph_create(world, known, lists[2][0], ones, lists[2][1], lists[2][2], MPI_INFO_NULL, 1, &graph);
    check_distributed(graph, ins, outs);

    int index[6], edges[2 * EDGES], count = 0, degree, neighbors[2 * EDGES], got[2 * EDGES];
    for (int node = 0; node < all; index[node++] = count)
        for (int edge = 0; edge < EDGES; edge++) {
            if (from[edge] == node) edges[count++] = to[edge];
            if (to[edge] == node) edges[count++] = from[edge];
        }
    MPI_Graph_create(world, all, index, edges, 0, &graph);
    MPI_Graph_get(graph, 0, count, neighbors, got);
    CHECK(memcmp(got, edges, sizeof got) == 0);
    MPI_Graph_neighbors_count(graph, me, &degree);
    CHECK_EQ(degree, ins + outs);
    MPI_Graph_neighbors(graph, me, degree, neighbors);
    MPI_Neighbor_allgather(&me, 1, MPI_INT, got, 1, MPI_INT, graph);
    for (int i = 0; i < degree; i++) CHECK(got[i] == neighbors[i] && got[i] == edges[index[me] - degree + i]);
    MPI_Comm_free(&graph);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm world = MPI_COMM_WORLD, graph;
    me = rank_in(world), all = size_of(world);
    for (int seed = 0; seed < 20; seed++) check_graphs(seed);

    int one = 1, weighted, *unweighted = MPI_UNWEIGHTED;
    MPI_Dist_graph_create(world, 1, &me, &one, &me, unweighted, MPI_INFO_NULL, 0, &graph);
    MPI_Dist_graph_neighbors_count(graph, &one, &one, &weighted);
    CHECK(!weighted);
    MPI_Comm_free(&graph);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Graph_create(world, 1, &one, &one, 0, &graph), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Dist_graph_create(world, 1, &all, &one, &me, &one, MPI_INFO_NULL, 0, &graph), MPI_ERR_RANK);
    return MPI_Finalize();
}
