// ranks: 1; status: 5; stderr: comm is MPI_COMM_WORLD, which exists only between MPI_Init and MPI_Finalize
#include "check.h"

int main(void) { return rank_in(MPI_COMM_WORLD); }
