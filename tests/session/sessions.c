// ranks: 1 3; abis: std mpich
// Sessions work without MPI_Init, beside it, and again after all have ended.
#include "check.h"

static MPI_Session open_session(const char *level) {
    MPI_Info info;
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", level);
    MPI_Session_init(info, MPI_ERRORS_RETURN, &session);
    MPI_Info_free(&info);
    return session;
}

static void use_every_set(MPI_Session session) {
    int sets, flag;
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &sets);
    CHECK(sets >= 2);
    for (int n = 0; n < sets; n++) {
        char name[MPI_MAX_PSET_NAME_LEN], size[16];
        int len = 0, one = 1, sum;
        MPI_Info info;
        MPI_Group group;
        MPI_Comm comm;
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &len, NULL);
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &len, name);
        CHECK_EQ(len, strlen(name) + 1);
        MPI_Session_get_pset_info(session, name, &info);
        MPI_Info_get(info, "mpi_size", 15, size, &flag);
        MPI_Group_from_session_pset(session, name, &group);
        MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
        CHECK(flag && sum == atoi(size));
        MPI_Comm_free(&comm);
        MPI_Group_free(&group);
        MPI_Info_free(&info);
    }
    MPI_Group group;
    CHECK_CLASS(MPI_Group_from_session_pset(session, "mpi://NOBODY", &group), MPI_ERR_ARG);
}

#if MPI_VERSION >= 5
/* A session's buffer serves whatever descends from the session. */
static void buffered_send(MPI_Session session) {
    char space[100 + MPI_BSEND_OVERHEAD], *returned;
    int zero = 0, value = 7, size;
    MPI_Group self, subgroup;
    MPI_Comm comm, duplicate;
    MPI_Group_from_session_pset(session, "mpi://SELF", &self);
    MPI_Group_incl(self, 1, &zero, &subgroup);
    MPI_Comm_create_from_group(subgroup, "buffered", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    MPI_Comm_dup(comm, &duplicate);
    CHECK_CLASS(MPI_Bsend(&value, 1, MPI_INT, 0, 0, duplicate), MPI_ERR_BUFFER);
    MPI_Session_attach_buffer(session, space, sizeof space);
    CHECK_EQ(MPI_Bsend(&value, 1, MPI_INT, 0, 0, duplicate), MPI_SUCCESS);
    MPI_Recv(&zero, 1, MPI_INT, 0, 0, duplicate, MPI_STATUS_IGNORE);
    MPI_Session_flush_buffer(session);
    MPI_Session_detach_buffer(session, &returned, &size);
    CHECK(zero == 7 && returned == space && size == sizeof space);
    MPI_Comm_free(&duplicate);
    MPI_Comm_free(&comm);
}
#endif

int main(void) {
    char level[32];
    int flag;
    MPI_Info info;
    CHECK(open_session("many") == MPI_SESSION_NULL);
    MPI_Session first = open_session("MPI_THREAD_FUNNELED"), second = open_session("MPI_THREAD_MULTIPLE");
    MPI_Session_get_info(first, &info);
    MPI_Info_get(info, "thread_level", 31, level, &flag);
    CHECK_STR(level, "MPI_THREAD_FUNNELED");
    use_every_set(first);
    MPI_Session_finalize(&first);
    CHECK(first == MPI_SESSION_NULL);
    use_every_set(second);
    MPI_Session_finalize(&second);
    MPI_Initialized(&flag);
    CHECK(!flag);

    MPI_Init(NULL, NULL);
    first = open_session("MPI_THREAD_SINGLE");
    MPI_Finalize();
    use_every_set(first);
#if MPI_VERSION >= 5
    buffered_send(first);
#endif
    return MPI_Session_finalize(&first);
}
