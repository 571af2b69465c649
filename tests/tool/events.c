// ranks: 1; abis: std mpich
#include "check.h"

static int seen[2], events, dropped, freed;
static MPI_Count when;

static void on_event(MPI_T_event_instance event, MPI_T_event_registration own, MPI_T_cb_safety safety, void *data) {
    int second;
    MPI_T_event_copy(event, seen);
    MPI_T_event_read(event, 1, &second);
    MPI_T_event_get_timestamp(event, &when);
    CHECK(second == seen[1] && safety == MPI_T_CB_REQUIRE_MPI_RESTRICTED);
    ++*(int *)data;
}

static void on_drop(MPI_Count count, MPI_T_event_registration own, int source, MPI_T_cb_safety safety, void *data) {
    dropped += count;
}

static void on_free(MPI_T_event_registration own, MPI_T_cb_safety safety, void *data) { ++*(int *)data; }

static MPI_T_event_registration listen_to(const char *name, MPI_T_cb_safety safety) {
    int index, elements = 2;
    MPI_Datatype types[2];
    MPI_Aint places[2];
    MPI_T_event_registration registration;
    CHECK_EQ(MPI_T_event_get_index(name, &index), MPI_SUCCESS);
    MPI_T_event_get_info(index, NULL, NULL, NULL, types, places, &elements, NULL, NULL, NULL, NULL, NULL);
    CHECK(elements == 2 && types[1] == MPI_INT && places[1] == sizeof(int));
    MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration);
    MPI_T_event_register_callback(registration, safety, MPI_INFO_NULL, &events, on_event);
    MPI_T_event_set_dropped_handler(registration, on_drop);
    return registration;
}

int main(void) {
    int level;
    MPI_Comm comm;
    MPI_Count before, after;
    MPI_Init(NULL, NULL);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
    MPI_T_event_registration created = listen_to("object_created", MPI_T_CB_REQUIRE_THREAD_SAFE);
    listen_to("error_raised", MPI_T_CB_REQUIRE_MPI_RESTRICTED);
    listen_to("object_freed", MPI_T_CB_REQUIRE_NONE);

    MPI_T_source_get_timestamp(0, &before);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_T_source_get_timestamp(0, &after);
    CHECK(events == 1 && seen[0] == MPI_T_BIND_MPI_COMM && seen[1] == MPI_Comm_c2f(comm));
    CHECK(before <= when && when <= after);

    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    int code = MPI_Comm_size(comm, NULL);
    CHECK(events == 2 && seen[0] == code);

    /* That callback may not run inside an MPI call. */
    MPI_Comm_free(&comm);
    CHECK(events == 2 && dropped == 1);

    MPI_T_event_handle_free(created, &freed, on_free);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    CHECK(events == 2 && freed == 1);
    CHECK_EQ(MPI_T_event_set_dropped_handler(created, on_drop), MPI_T_ERR_INVALID_HANDLE);
    MPI_T_finalize();
    return MPI_Finalize();
}
