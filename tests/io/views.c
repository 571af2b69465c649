// ranks: 1 2 3 5; abis: std ompi; env: | MUSTER_IO_BUFFER=1000 MUSTER_IO_AGGREGATORS=2 | MUSTER_IO_SMALL_PIECE=0
/* Random views, communicators and forms of access leave the file equal to a serial model, holes included. */
#include <fcntl.h>
#include <unistd.h>

#include "check.h"

enum { MOST = 1 << 16, ROUNDS = 40, HOLE = 0xee };

static Dice dice;
static unsigned char model[MOST], found[MOST + 1], data[2 * MOST];
/* The offsets of this rank's bytes, in the order of its view. */
static int mine[MOST], mine_count, total;

static unsigned char value_at(int offset) { return offset % 199; }

static void claim(int offset, int length, int owner, int rank) {
    for (int at = offset; at < offset + length; at++) {
        model[at] = value_at(at);
        if (owner == rank) mine[mine_count++] = at;
    }
}

/* Pieces of random lengths. Some belong to nobody, and some to two ranks, who then write the same bytes. */
static MPI_Datatype scattered(int rank, int size) {
    static int lengths[MOST], offsets[MOST];
    int count = 0, unit = 1 << dice_below(&dice, 4), longest = 1 + dice_below(&dice, 40), owners = size + dice_below(&dice, 3);
    for (int at = 0, length; (length = unit * (1 + dice_below(&dice, longest))) <= total - at; at += length) {
        int owner = dice_below(&dice, owners), second = dice_below(&dice, 8 * size);
        if (owner >= size) continue;
        claim(at, length, second == rank ? rank : owner, rank);
        if (owner == rank || second == rank) lengths[count] = length, offsets[count++] = at;
    }
#ifdef OMPI_MAJOR_VERSION
    if (count > 1 && dice_below(&(Dice){dice.state}, 6) == 0) { /* out of order, which only this ABI allows */
        int first = lengths[0];
        memcpy(mine + mine_count, mine, first * sizeof *mine), memmove(mine, mine + first, mine_count * sizeof *mine);
        lengths[count] = first, offsets[count] = offsets[0], lengths[0] = 0, count++;
    }
#endif
    MPI_Datatype type;
    MPI_Type_indexed(count, lengths, offsets, MPI_BYTE, &type);
    return type;
}

/* A block of each row; the filetype is one row, which the view repeats. */
static MPI_Datatype tiled(int rank, int size) {
    int block = 1 + dice_below(&dice, 70), row = block * size + dice_below(&dice, 2) * 5, start = rank * block;
    for (int at = 0; at + row <= total; at += row)
        for (int owner = 0; owner < size; owner++) claim(at + owner * block, block, owner, rank);
    MPI_Datatype type;
    MPI_Type_create_subarray(1, &row, &block, &start, MPI_ORDER_C, MPI_BYTE, &type);
    return type;
}

static void transfer(MPI_File file, int writing, int form, MPI_Datatype memory) {
    MPI_Request request;
    MPI_Status status;
    int count;
    if (form == 0) (writing ? MPI_File_write_at(file, 0, data, mine_count, memory, &status) : MPI_File_read_at(file, 0, data, mine_count, memory, &status));
    else if (form == 1) {
        writing ? MPI_File_iwrite_at_all(file, 0, data, mine_count, memory, &request) : MPI_File_iread_at_all(file, 0, data, mine_count, memory, &request);
        MPI_Wait(&request, &status);
    } else {
        MPI_File_seek(file, 0, MPI_SEEK_SET);
        writing ? MPI_File_write_all(file, data, mine_count, memory, &status) : MPI_File_read_all(file, data, mine_count, memory, &status);
    }
    MPI_Get_count(&status, memory, &count);
    CHECK_EQ(count, mine_count);
}

static void one_round(MPI_Comm comm) {
    int rank = rank_in(comm), size = size_of(comm), step = 1 + dice_below(&dice, 2), fresh = dice_below(&dice, 2);
    const MPI_Offset origins[] = {0, 13, (1LL << 31) - 999, (1LL << 32) - 999}, origin = origins[dice_below(&dice, 4)];
    total = dice_below(&dice, MOST / 2), mine_count = 0;
    memset(model, fresh ? 0 : HOLE, total);
    int plain = rank == 0 ? open("data", O_RDWR | O_CREAT | O_TRUNC, 0600) : -1;
    if (rank == 0 && !fresh) CHECK_EQ(pwrite(plain, model, total, origin), total);

    MPI_File file;
    MPI_Datatype filetype = dice_below(&dice, 2) ? scattered(rank, size) : tiled(rank, size), memory;
    MPI_Type_create_resized(MPI_BYTE, 0, step, &memory), MPI_Type_commit(&memory), MPI_Type_commit(&filetype);
    MPI_File_open(comm, "data", MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, origin, MPI_BYTE, filetype, "native", MPI_INFO_NULL);
    MPI_Type_free(&filetype);
    MPI_File_set_atomicity(file, dice_below(&dice, 8) == 0);

    for (int i = 0; i < mine_count; i++) data[i * step] = value_at(mine[i]);
    transfer(file, 1, dice_below(&dice, 4), memory);
    MPI_Barrier(comm);
    memset(data, HOLE, sizeof data);
    transfer(file, 0, dice_below(&dice, 4), memory);
    for (int i = 0; i <= mine_count * step; i++) CHECK_EQ(data[i], i % step || i == mine_count * step ? HOLE : value_at(mine[i / step]));
    MPI_File_close(&file), MPI_Type_free(&memory);

    if (rank != 0) return;
    memset(found, 0, total);
    CHECK(pread(plain, found, total + 1, origin) <= total);
    for (int at = 0; at < total; at++)
        if (found[at] != model[at]) FAIL("byte %d is %d, not %d", at, found[at], model[at]);
    close(plain);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_Comm comms[3] = {MPI_COMM_WORLD};
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank_in(MPI_COMM_WORLD), comms + 1);
    MPI_Cart_create(comms[1], 1, (int[]){size_of(MPI_COMM_WORLD)}, (int[]){1}, 1, comms + 2);
    for (int round = 0; round < ROUNDS; round++) {
        dice = dice_new(round);
        one_round(comms[round % 3]);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
