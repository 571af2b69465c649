// ranks: 1 3; env: MUSTER_IO_AGGREGATORS=1
/* Each failure has its class and reaches every rank whose data it concerns. */
#include <signal.h>
#include <sys/resource.h>

#include "check.h"

#define WORLD MPI_COMM_WORLD

static MPI_File file;
static MPI_Status status;
static int rank, size, data[4096];

static int open_as(const char *name, int mode) { return MPI_File_open(WORLD, name, mode, MPI_INFO_NULL, &file); }

static void interleave(void) {
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, 4 * size, &type), MPI_Type_commit(&type);
    CHECK_CLASS(MPI_File_set_view(file, 4 * rank, MPI_INT, type, "native", MPI_INFO_NULL), MPI_SUCCESS);
}

static void opening(void) {
    CHECK_CLASS(open_as("data", MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
    CHECK_CLASS(open_as(".", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
    CHECK_CLASS(open_as("", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
    CHECK_CLASS(open_as("data", MPI_MODE_RDONLY | MPI_MODE_CREATE), MPI_ERR_AMODE);
    CHECK_CLASS(MPI_File_delete("data", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
    open_as("data", MPI_MODE_WRONLY | MPI_MODE_CREATE);
    CHECK_CLASS(MPI_File_read(file, data, 1, MPI_INT, &status), MPI_ERR_ACCESS);
    MPI_File_close(&file);
    CHECK_CLASS(open_as("data", MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS);
    if (size > 1) CHECK_CLASS(open_as("data", rank ? MPI_MODE_RDONLY : MPI_MODE_RDWR), MPI_ERR_NOT_SAME);
    CHECK_CLASS(open_as(rank == size - 1 ? "absent" : "data", MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
    open_as("data", MPI_MODE_RDONLY);
    CHECK_CLASS(MPI_File_write_ordered(file, data, 1, MPI_INT, &status), MPI_ERR_READ_ONLY);
    MPI_File_close(&file);
    CHECK_CLASS(MPI_File_sync(file), MPI_ERR_FILE);
}

static void arguments(void) {
    open_as("data", MPI_MODE_RDWR), interleave();
    CHECK_CLASS(MPI_File_write_at(file, -1, data, 1, MPI_INT, &status), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_write_at(file, INT64_MAX / 4, data, 9, MPI_INT, &status), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_seek(file, -1, MPI_SEEK_SET), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_write_all(file, data, rank ? 4 : 3, MPI_BYTE, &status), rank ? MPI_SUCCESS : MPI_ERR_TYPE);
    CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, rank ? MPI_INT : MPI_SHORT, "native", MPI_INFO_NULL), MPI_ERR_TYPE);
    MPI_Datatype backwards;
    MPI_Type_create_indexed_block(2, 1, (int[]){1, 0}, MPI_INT, &backwards), MPI_Type_commit(&backwards);
    CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, backwards, "native", MPI_INFO_NULL), MPI_ERR_IO);
    CHECK_CLASS(MPI_File_read_all_end(file, data, &status), MPI_ERR_IO);
    MPI_Datatype twice;
    MPI_Type_vector(2, 1, 0, MPI_INT, &twice), MPI_Type_commit(&twice);
    CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, twice, "native", MPI_INFO_NULL), MPI_ERR_IO);
    MPI_File_close(&file), open_as("data", MPI_MODE_RDONLY);
    CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, twice, "native", MPI_INFO_NULL), MPI_SUCCESS);
    CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, backwards, "native", MPI_INFO_NULL), MPI_ERR_IO);
    MPI_File_close(&file);
}

static void writes_fail(void) {
    MPI_Request request;
    CHECK_CLASS(MPI_File_write_at(file, 0, data, COUNT_OF(data), MPI_INT, &status), MPI_ERR_NO_SPACE);
    interleave();
    CHECK_CLASS(MPI_File_write_at(file, 0, data, COUNT_OF(data), MPI_INT, &status), MPI_ERR_NO_SPACE);
    CHECK_CLASS(MPI_File_write_at_all(file, 0, data, COUNT_OF(data), MPI_INT, &status), MPI_ERR_NO_SPACE);
    MPI_File_iwrite_at_all(file, 0, data, COUNT_OF(data), MPI_INT, &request);
    CHECK_CLASS(MPI_Wait(&request, &status), MPI_ERR_NO_SPACE);
    MPI_File_close(&file);
}

int main(void) {
    MPI_Init(NULL, NULL);
    rank = rank_in(WORLD), size = size_of(WORLD);
    opening(), arguments();
    open_as("/dev/full", MPI_MODE_WRONLY), writes_fail();

    /* A write that crosses this limit is cut short. */
    signal(SIGXFSZ, SIG_IGN);
    open_as("data", MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, 10000});
    writes_fail();
    return MPI_Finalize();
}
