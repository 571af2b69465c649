// ranks: 1; abis: std mpich ompi
#include "check.h"

#define ROUND_TRIP(kind, handle) CHECK(MPI_##kind##_f2c(MPI_##kind##_c2f(handle)) == (handle))

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm comm;
    MPI_Request request;
    MPI_Status status, back;
    MPI_Fint fortran[8];
    int data[3] = {0}, got[3], count;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Irecv(got, 3, MPI_INT, 0, 9, comm, &request);
    ROUND_TRIP(Comm, comm);
    ROUND_TRIP(Comm, MPI_COMM_WORLD);
    ROUND_TRIP(Comm, MPI_COMM_NULL);
    ROUND_TRIP(Request, request);
    ROUND_TRIP(Request, MPI_REQUEST_NULL);
    ROUND_TRIP(Type, MPI_DOUBLE_INT);
    ROUND_TRIP(Type, MPI_DATATYPE_NULL);
    ROUND_TRIP(Op, MPI_MAXLOC);
    ROUND_TRIP(Group, MPI_GROUP_EMPTY);
    ROUND_TRIP(Info, MPI_INFO_ENV);
    ROUND_TRIP(Errhandler, MPI_ERRORS_RETURN);
    ROUND_TRIP(Message, MPI_MESSAGE_NULL);
    ROUND_TRIP(Message, MPI_MESSAGE_NO_PROC);
    ROUND_TRIP(Win, MPI_WIN_NULL);
    ROUND_TRIP(File, MPI_FILE_NULL);

    MPI_Send(data, 2, MPI_INT, 0, 9, comm);
    MPI_Wait(&request, &status);
    MPI_Status_c2f(&status, fortran);
    MPI_Status_f2c(fortran, &back);
    MPI_Get_count(&back, MPI_INT, &count);
    CHECK(count == 2 && back.MPI_TAG == 9 && back.MPI_SOURCE == 0);
#ifdef OPEN_MPI
    CHECK(MPI_Comm_c2f(MPI_COMM_WORLD) == 0 && MPI_Type_c2f(MPI_DOUBLE) == 46 && fortran[1] == 9);
#else
    CHECK_EQ(fortran[MPI_F_TAG], 9);
#endif

#ifdef MPI_ABI_VERSION
    int major, minor, flag, yes = 7, no = 7;
    char text[8];
    MPI_Info info;
    CHECK(MPI_Comm_fromint(MPI_Comm_toint(comm)) == comm && MPI_Comm_toint(MPI_COMM_WORLD) == 0x101);
    MPI_Abi_get_version(&major, &minor);
    CHECK(major == MPI_ABI_VERSION && minor == MPI_ABI_SUBVERSION);
    MPI_Abi_get_fortran_info(&info);
    MPI_Info_get(info, "mpi_integer_size", 7, text, &flag);
    CHECK(flag && atoi(text) == sizeof(MPI_Fint));
    MPI_Abi_get_fortran_booleans(sizeof(int), &yes, &no, &flag);
    CHECK(flag && yes == 1 && no == 0);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK_EQ(MPI_Abi_set_fortran_info(info) || MPI_Abi_set_fortran_booleans(sizeof(int), &yes, &no), MPI_SUCCESS);
    MPI_Info_set(info, "mpi_integer_size", "8");
    CHECK_CLASS(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
    CHECK_CLASS(MPI_Abi_set_fortran_booleans(sizeof(int), &no, &yes), MPI_ERR_ABI);
#endif
    return MPI_Finalize();
}
