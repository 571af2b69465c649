// ranks: 1
/* Two singletons with a socket between them, which is nonblocking and carries the program's own bytes too. */
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "traffic.h"

int main(int argc, char **argv) {
    int ends[2], status = 0;
    char byte = 0;
    MPI_Comm inter;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    unsetenv("MUSTER_TICKET");
    int is_child = fork() == 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_join(ends[is_child], &inter);
    CHECK(write(ends[is_child], "x", 1) == 1);
    exercise(inter, is_child);
    CHECK(read(ends[is_child], &byte, 1) == 1 && byte == 'x');
    MPI_Comm_disconnect(&inter);
    MPI_Finalize();
    if (!is_child) wait(&status);
    return status != 0;
}
