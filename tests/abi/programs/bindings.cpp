// Including Open MPI 4's mpi.h from C++ makes a program depend on libmpi_cxx.so.40.
#include <mpi.h>

#include <cstdio>

int main() {
    int size;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    std::printf("%d\n", size);
    return MPI_Finalize();
}
