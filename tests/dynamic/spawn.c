// ranks: 1 3; abis: std mpich ompi; env: | OMPI_MCA_btl=tcp,self
#include <unistd.h>

#include "traffic.h"

static void be_child(MPI_Comm parent, int argc, char **argv) {
    char name[MPI_MAX_OBJECT_NAME], here[256];
    int length, *app, found;
    MPI_Comm_get_name(parent, name, &length);
    CHECK_STR(name, "MPI_COMM_PARENT");
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &app, &found);
    CHECK_EQ(*app, rank_in(MPI_COMM_WORLD) == 2);
    if (*app == 1) {
        CHECK_EQ(argc, 3);
        CHECK_STR(argv[1], "two words");
        CHECK_STR(argv[2], "");
        CHECK_STR(getcwd(here, sizeof here) ? here : "", "/");
        CHECK_STR(getenv("ADDED"), "a=b");
    } else {
        CHECK_EQ(argc, 1);
    }
    exercise(parent, 1);
    MPI_Comm_disconnect(&parent);
    MPI_Comm_get_parent(&parent);
    CHECK(parent == MPI_COMM_NULL);
}

/* Arguments that matter only at the root are rubbish elsewhere. */
static void be_parent(char *self) {
    MPI_Comm children;
    int root = size_of(MPI_COMM_WORLD) - 1, is_root = rank_in(MPI_COMM_WORLD) == root, codes[3] = {-1, -1, -1};
    MPI_Comm_spawn(is_root ? self : (char *)1, MPI_ARGV_NULL, is_root ? 2 : -1, MPI_INFO_NULL, root, MPI_COMM_WORLD,
                   &children, MPI_ERRCODES_IGNORE);
    exercise(children, 0);
    MPI_Comm_disconnect(&children);

    char *commands[] = {self, self}, *none[] = {NULL}, *some[] = {"two words", "", NULL}, **arguments[] = {none, some};
    int counts[] = {2, 1};
    MPI_Info hints[] = {MPI_INFO_NULL, MPI_INFO_NULL};
    MPI_Info_create(&hints[1]);
    MPI_Info_set(hints[1], "wdir", "/");
    MPI_Info_set(hints[1], "host", "localhost");
    MPI_Info_set(hints[1], "env", "OTHER=1\nADDED=a=b");
    MPI_Comm_spawn_multiple(2, commands, arguments, counts, hints, root, MPI_COMM_WORLD, &children, codes);
    for (int i = 0; i < 3; i++) CHECK_EQ(codes[i], MPI_SUCCESS);
    exercise(children, 0);
    MPI_Comm_disconnect(&children);
    MPI_Info_free(&hints[1]);
}

int main(int argc, char **argv) {
    MPI_Comm parent;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&parent);
    if (parent == MPI_COMM_NULL) be_parent(argv[0]);
    else be_child(parent, argc, argv);
    return MPI_Finalize();
}
