/* service server|client NAME [ENDING]: two jobs that find each other by name. The server prints its pid. A client's
 * ending is "crash", or "leave" to crash after disconnecting. `service spawner STATUS` has a child that fails. */
#include <signal.h>
#include <unistd.h>

#include "../traffic.h"

int main(int argc, char **argv) {
    char port[MPI_MAX_PORT_NAME];
    const char *ending = argc > 3 ? argv[3] : "";
    MPI_Comm other;
    MPI_Init(&argc, &argv);
    int is_client = !strcmp(argv[1], "client"), is_root = rank_in(MPI_COMM_WORLD) == 0;
    if (!strcmp(argv[1], "spawner")) {
        MPI_Comm_get_parent(&other);
        if (other != MPI_COMM_NULL) exit(atoi(argv[2]));
        MPI_Comm_spawn(argv[0], argv + 1, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
        pause();
    } else if (is_client) {
        if (is_root) MPI_Lookup_name(argv[2], MPI_INFO_NULL, port);
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other);
    } else {
        if (is_root) {
            MPI_Open_port(MPI_INFO_NULL, port);
            MPI_Publish_name(argv[2], MPI_INFO_NULL, port);
            printf("%d\n", (int)getpid());
            fflush(stdout);
        }
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other);
    }
    if (!strcmp(ending, "crash")) raise(SIGKILL);
    exercise(other, is_client);
    MPI_Comm_disconnect(&other);
    if (!strcmp(ending, "leave")) MPI_Barrier(MPI_COMM_WORLD), raise(SIGKILL);
    for (int i = 0, found; !is_client && i < 50; i++) {
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        usleep(1000);
    }
    return MPI_Finalize();
}
