// ranks: 1
/* Every form of access with just over 2 GiB and just over 4 GiB, by an int count and by a large count.
 *
 * To need no such memory or disk, the buffer is one block mapped many times, writes go to /dev/null, and reads come
 * from a sparse file in memory whose only data is the last word to be read. */
#define _GNU_SOURCE
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

enum { BLOCK = 1 << 20, FORMS = 14 };

static MPI_File file;
static MPI_Request request;
static MPI_Status status;

#define FORMS_OF(verb, c)                                                                           \
    switch (form) {                                                                                 \
    case 0: return MPI_File_##verb##c(file, data, count, type, &status);                            \
    case 1: return MPI_File_##verb##_all##c(file, data, count, type, &status);                      \
    case 2: return MPI_File_##verb##_shared##c(file, data, count, type, &status);                   \
    case 3: return MPI_File_##verb##_ordered##c(file, data, count, type, &status);                  \
    case 4: return MPI_File_##verb##_at##c(file, 0, data, count, type, &status);                    \
    case 5: return MPI_File_##verb##_at_all##c(file, 0, data, count, type, &status);                \
    case 6: return MPI_File_i##verb##c(file, data, count, type, &request);                          \
    case 7: return MPI_File_i##verb##_all##c(file, data, count, type, &request);                    \
    case 8: return MPI_File_i##verb##_shared##c(file, data, count, type, &request);                 \
    case 9: return MPI_File_i##verb##_at##c(file, 0, data, count, type, &request);                  \
    case 10: return MPI_File_i##verb##_at_all##c(file, 0, data, count, type, &request);             \
    case 11: return MPI_File_##verb##_all_begin##c(file, data, count, type) || MPI_File_##verb##_all_end(file, data, &status); \
    case 12: return MPI_File_##verb##_ordered_begin##c(file, data, count, type) || MPI_File_##verb##_ordered_end(file, data, &status); \
    default: return MPI_File_##verb##_at_all_begin##c(file, 0, data, count, type) || MPI_File_##verb##_at_all_end(file, data, &status); \
    }

static int transfer(int writing, int large, int form, void *data, MPI_Count count, MPI_Datatype type) {
    if (writing && large) FORMS_OF(write, _c)
    if (writing) FORMS_OF(write, )
    if (large) FORMS_OF(read, _c)
    FORMS_OF(read, )
}

static void check_form(const char *name, int writing, int large, int form, char *data, MPI_Count bytes) {
    MPI_Count moved;
    MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    request = MPI_REQUEST_NULL;
    CHECK_CLASS(transfer(writing, large, form, data, large ? bytes : bytes / 8, large ? MPI_BYTE : MPI_DOUBLE), MPI_SUCCESS);
    if (request != MPI_REQUEST_NULL) MPI_Wait(&request, &status);
    MPI_Get_count_c(&status, MPI_BYTE, &moved);
    CHECK_EQ(moved, bytes);
    MPI_File_close(&file);
}

int main(void) {
    const MPI_Count sizes[] = {(1LL << 31) + 8, (1LL << 32) + 8};
    int block = memfd_create("block", 0), sparse = memfd_create("sparse", 0);
    char *data = mmap(NULL, sizes[1] + BLOCK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), name[32];
    CHECK(data != MAP_FAILED && ftruncate(block, BLOCK) == 0);
    for (MPI_Count at = 0; at < sizes[1]; at += BLOCK)
        CHECK(mmap(data + at, BLOCK, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, block, 0) != MAP_FAILED);
    for (int s = 0; s < 2; s++) CHECK_EQ(pwrite(sparse, sizes + s, 8, sizes[s] - 8), 8);
    sprintf(name, "/proc/self/fd/%d", sparse);

    MPI_Init(NULL, NULL);
    for (int form = 0; form < FORMS; form++) {
        for (int variant = 0; variant < 4; variant++) check_form("/dev/null", 1, variant % 2, form, data, sizes[variant / 2]);
        /* Reads take real time, so the forms share the four variants. */
        MPI_Count bytes = sizes[form / 2 % 2];
        *(MPI_Count *)data = 0;
        check_form(name, 0, form % 2, form, data, bytes);
        CHECK_EQ(*(MPI_Count *)data, bytes);
    }
    return MPI_Finalize();
}
