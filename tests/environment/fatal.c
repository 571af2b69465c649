// ranks: 2; status: 4; stderr: MPI_Send failed with MPI_ERR_TAG: tag is -7
#include "check.h"

int main(void) {
    MPI_Init(NULL, NULL);
    if (rank_in(MPI_COMM_WORLD) == 1) MPI_Send(NULL, 0, MPI_INT, 0, -7, MPI_COMM_WORLD);
    return MPI_Finalize();
}
