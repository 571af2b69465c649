// ranks: 1 2
#include "check.h"

static int spawn(const char *command, int count, const char *key, const char *value) {
    MPI_Comm children;
    MPI_Info hints;
    int code = MPI_SUCCESS;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, key, value);
    int outcome = MPI_Comm_spawn(command, MPI_ARGV_NULL, count, hints, 0, MPI_COMM_WORLD, &children, &code);
    if (rank_in(MPI_COMM_WORLD) == 0 && count == 1 && strcmp(key, "host")) CHECK_EQ(code, MPI_ERR_SPAWN);
    MPI_Info_free(&hints);
    return outcome;
}

int main(int argc, char **argv) {
    char port[MPI_MAX_PORT_NAME], found[MPI_MAX_PORT_NAME], service[64];
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);

    CHECK_CLASS(spawn("no-such-program", 1, "key", "value"), MPI_ERR_SPAWN);
    CHECK_CLASS(spawn("true", 1, "key", "value"), MPI_ERR_SPAWN);
    CHECK_CLASS(spawn("false", 1, "key", "value"), MPI_ERR_SPAWN);
    CHECK_CLASS(spawn(argv[0], 1, "wdir", "/no/such/folder"), MPI_ERR_SPAWN);
    CHECK_CLASS(spawn(argv[0], 1, "host", "elsewhere.invalid"), MPI_ERR_SPAWN);
    CHECK_CLASS(spawn(argv[0], -1, "key", "value"), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Comm_disconnect(&comm), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Comm_join(1000, &comm), MPI_ERR_ARG);

    MPI_Info hurry;
    MPI_Info_create(&hurry);
    MPI_Info_set(hurry, "timeout", "0.01");
    MPI_Open_port(MPI_INFO_NULL, port);
    CHECK_CLASS(MPI_Comm_connect(port, hurry, 0, MPI_COMM_WORLD, &comm), MPI_ERR_PORT);
    MPI_Close_port(port);
    CHECK_CLASS(MPI_Close_port(port), MPI_ERR_PORT);
    CHECK_CLASS(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &comm), MPI_ERR_PORT);
    CHECK_CLASS(MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &comm), MPI_ERR_PORT);
    CHECK_CLASS(MPI_Comm_connect("rubbish", MPI_INFO_NULL, 0, MPI_COMM_WORLD, &comm), MPI_ERR_PORT);

    snprintf(service, sizeof service, "%.60s", port);
    CHECK_CLASS(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME);
    for (int again = 0; again < 2; again++) {
        CHECK_EQ(MPI_Publish_name(service, MPI_INFO_NULL, port), MPI_SUCCESS);
        CHECK_CLASS(MPI_Publish_name(service, MPI_INFO_NULL, port), MPI_ERR_SERVICE);
        MPI_Lookup_name(service, MPI_INFO_NULL, found);
        CHECK_STR(found, port);
        CHECK_EQ(MPI_Unpublish_name(service, MPI_INFO_NULL, port), MPI_SUCCESS);
        CHECK_CLASS(MPI_Unpublish_name(service, MPI_INFO_NULL, port), MPI_ERR_SERVICE);
        CHECK_CLASS(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME);
    }
    return MPI_Finalize();
}
