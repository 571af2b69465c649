// ranks: 1; abis: std mpich
/* external32 and a registered representation, as the bytes of the file show them. */
#include "check.h"

static MPI_File file;

static void holds(const char *bytes, int length) {
    char found[64];
    MPI_Status status;
    int count;
    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    MPI_File_read(file, found, sizeof found, MPI_BYTE, &status), MPI_Get_count(&status, MPI_BYTE, &count);
    CHECK_EQ(count, length);
    CHECK(memcmp(found, bytes, length) == 0);
}

/* Writes two longs with one skipped between them, and tries to read three. */
static void round_trip(const char *representation, const char *bytes, int width) {
    MPI_Datatype alternate;
    MPI_Status status;
    MPI_Aint extent;
    long back[3] = {0, 0, 9};
    int count;
    MPI_Type_vector(2, 1, 2, MPI_LONG, &alternate), MPI_Type_commit(&alternate);
    MPI_File_set_size(file, 0);
    MPI_File_set_view(file, 0, MPI_LONG, alternate, representation, MPI_INFO_NULL);
    MPI_File_get_type_extent(file, alternate, &extent);
    CHECK_EQ(extent, 3 * width);
    MPI_File_write_all(file, (long[]){5, -2}, 2, MPI_LONG, &status);
    MPI_File_read_at(file, 0, back, 3, MPI_LONG, &status), MPI_Get_count(&status, MPI_LONG, &count);
    CHECK(count == 2 && back[0] == 5 && back[1] == -2 && back[2] == 9);
    holds(bytes, 3 * width);
}

static int one_byte(MPI_Datatype type, MPI_Aint *extent, void *state) { return *extent = 1, type == MPI_LONG && state == &file ? MPI_SUCCESS : MPI_ERR_TYPE; }

static int narrow(void *memory, MPI_Datatype type, int count, void *bytes, MPI_Offset position, void *state) {
    for (int i = 0; i < count; i++) ((signed char *)bytes)[i] = ((long *)memory)[position + i];
    return type == MPI_LONG && state == &file ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static int widen(void *memory, MPI_Datatype type, int count, void *bytes, MPI_Offset position, void *state) {
    for (int i = 0; i < count; i++) ((long *)memory)[position + i] = ((signed char *)bytes)[i];
    return type == MPI_LONG && state == &file ? MPI_SUCCESS : MPI_ERR_TYPE;
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    round_trip("external32", "\0\0\0\5\0\0\0\0\xff\xff\xff\xfe", 4);
    MPI_Register_datarep("tiny", widen, narrow, one_byte, &file);
    round_trip("tiny", "\5\0\xfe", 1);
    CHECK_CLASS(MPI_Register_datarep("tiny", widen, narrow, one_byte, NULL), MPI_ERR_DUP_DATAREP);
    CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "tiny", MPI_INFO_NULL), MPI_ERR_CONVERSION);
    CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "huge", MPI_INFO_NULL), MPI_ERR_UNSUPPORTED_DATAREP);
    MPI_File_close(&file);
    return MPI_Finalize();
}
