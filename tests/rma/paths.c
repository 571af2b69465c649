// ranks: 2; env: | MUSTER_RMA_DIRECT=0 | MUSTER_RMA_SHARED_ALLOC=1k | OMPI_MCA_btl=tcp,self
/* The parameters decide which memory of a peer is reached directly, and so can be queried. */
#include "check.h"

static int is_direct(MPI_Win win) {
    MPI_Aint size;
    int unit;
    void *base;
    MPI_Win_shared_query(win, 1 - rank_in(MPI_COMM_WORLD), &size, &unit, &base), MPI_Win_free(&win);
    return size > 0;
}

int main(int argc, char **argv) {
    MPI_Win win;
    void *base;
    MPI_Init(&argc, &argv);
    int shares = !getenv("MUSTER_RMA_DIRECT") && !getenv("OMPI_MCA_btl");
    for (int kib = 1; kib <= 64; kib *= 64) {
        MPI_Alloc_mem(kib << 10, MPI_INFO_NULL, &base), MPI_Win_create(base, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        CHECK_EQ(is_direct(win), shares && (kib == 64 || getenv("MUSTER_RMA_SHARED_ALLOC")));
        MPI_Free_mem(base);
    }
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    CHECK_EQ(is_direct(win), shares);
    MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    CHECK(is_direct(win));
    return MPI_Finalize();
}
