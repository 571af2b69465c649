// ranks: 1 3; abis: std mpich ompi; env: | MUSTER_RMA_DIRECT=0
/* File pointers, sizes, the end of the file, split calls and hints. */
#include <unistd.h>

#include "check.h"

static int rank, size;
static MPI_File file;
static MPI_Status status;

#define OFFSET(call, ...) ({ MPI_Offset offset_; call(file, ##__VA_ARGS__, &offset_); offset_; })

static int ints_moved(void) {
    int count;
    MPI_Get_count(&status, MPI_INT, &count);
    return count;
}

static void shared(void) {
    int own[3] = {rank, rank, rank}, all[64], seen[3] = {0}, ordered = size * (size + 1) / 2;
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_write_ordered(file, own, rank + 1, MPI_INT, &status);
    for (int i = 0; i < 5; i++) MPI_File_write_shared(file, own, 2, MPI_INT, &status);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(OFFSET(MPI_File_get_position_shared), ordered + 10 * size);
    MPI_File_read_at(file, 0, all, 64, MPI_INT, &status);
    CHECK_EQ(ints_moved(), ordered + 10 * size);
    for (int owner = 0, at = 0; owner < size; owner++)
        for (int i = 0; i <= owner; i++) CHECK_EQ(all[at++], owner);
    for (int at = ordered; at < ints_moved(); at += 2) CHECK(all[at] == all[at + 1] && ++seen[all[at]] <= 5);

    MPI_File_seek_shared(file, -ints_moved(), MPI_SEEK_END);
    MPI_File_read_ordered_begin(file, all, rank + 1, MPI_INT);
    MPI_File_read_ordered_end(file, all, &status);
    CHECK(ints_moved() == rank + 1 && all[0] == rank && all[rank] == rank);
}

static void individual(void) {
    MPI_Datatype every_third;
    MPI_Request request;
    int values[8] = {0};
    MPI_File_set_size(file, 0), MPI_File_preallocate(file, 100), MPI_File_preallocate(file, 10);
    CHECK_EQ(OFFSET(MPI_File_get_size), 100);
    MPI_Type_create_resized(MPI_INT, 0, 12, &every_third), MPI_Type_commit(&every_third);
    MPI_File_set_view(file, 4 * rank, MPI_INT, every_third, "native", MPI_INFO_NULL);
    CHECK_EQ(OFFSET(MPI_File_get_byte_offset, 2), 4 * rank + 24);
    MPI_File_seek(file, -2, MPI_SEEK_END);
    CHECK_EQ(OFFSET(MPI_File_get_position), rank == 0 ? 7 : 6);
    MPI_File_iwrite(file, (int[]){rank, 77}, 2, MPI_INT, &request), MPI_Wait(&request, &status);
    CHECK_EQ(ints_moved(), 2);
    MPI_File_sync(file);

    /* Both paths stop at the end of the file, and leave the rest of the buffer alone. */
    for (int collective = 0; collective < 2; collective++) {
        values[1] = values[2] = -1;
        MPI_File_seek(file, -2, MPI_SEEK_END);
        (collective ? MPI_File_read_all : MPI_File_read)(file, values, 8, MPI_INT, &status);
        CHECK(ints_moved() == 2 && values[0] == rank && values[1] == 77 && values[2] == -1);
    }
}

static void hints(void) {
    MPI_Info info;
    char value[32];
    int has;
    MPI_Info_create(&info), MPI_Info_set(info, "cb_buffer_size", "4096"), MPI_Info_set(info, "unknown", "1");
    MPI_File_set_info(file, info), MPI_Info_free(&info), MPI_File_get_info(file, &info);
    MPI_Info_get(info, "cb_buffer_size", 31, value, &has);
    CHECK(has && strcmp(value, "4096") == 0);
    MPI_Info_get(info, "unknown", 31, value, &has);
    CHECK(!has);
}

static void appending(void) {
    int mode = MPI_MODE_WRONLY | MPI_MODE_APPEND | MPI_MODE_SEQUENTIAL | MPI_MODE_DELETE_ON_CLOSE, reported;
    MPI_File_open(MPI_COMM_WORLD, "ufs:data", mode, MPI_INFO_NULL, &file);
    MPI_File_get_amode(file, &reported);
    CHECK_EQ(reported, mode);
    MPI_File_write_shared(file, "x", 1, MPI_CHAR, &status);
    MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "internal", MPI_INFO_NULL);
    MPI_Offset displacement;
    MPI_Datatype etype, filetype;
    char representation[MPI_MAX_DATAREP_STRING];
    MPI_File_get_view(file, &displacement, &etype, &filetype, representation);
    CHECK(displacement == 100 + size && etype == MPI_INT && filetype == MPI_INT);
    CHECK_STR(representation, "internal");
    MPI_File second;
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &second);
    MPI_File_close(&second), MPI_File_close(&file);
    CHECK(file == MPI_FILE_NULL && access("data", F_OK) != 0);
}

int main(void) {
    MPI_Init(NULL, NULL);
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL, MPI_INFO_NULL, &file);
    shared(), individual(), hints();
    MPI_File_close(&file);
    appending();
    return MPI_Finalize();
}
