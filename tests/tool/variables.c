// ranks: 2; abis: std mpich ompi; env: MUSTER_EAGER_LIMIT=4k MUSTER_WAIT_SPIN=5us
#include "check.h"

static MPI_T_pvar_session session;

static MPI_T_cvar_handle control(const char *name) {
    int index, count;
    MPI_T_cvar_handle handle;
    CHECK_EQ(MPI_T_cvar_get_index(name, &index), MPI_SUCCESS);
    MPI_T_cvar_handle_alloc(index, NULL, &handle, &count);
    return handle;
}

static MPI_T_pvar_handle variable(const char *name, int class) {
    int index, count;
    MPI_T_pvar_handle handle;
    CHECK_EQ(MPI_T_pvar_get_index(name, class, &index), MPI_SUCCESS);
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count);
    return handle;
}

static unsigned long long value_of(MPI_T_pvar_handle handle) {
    unsigned long long value;
    CHECK_EQ(MPI_T_pvar_read(session, handle, &value), MPI_SUCCESS);
    return value;
}

static void force_barrier(const char *algorithm) {
    int index, items, value, len;
    char name[64];
    MPI_T_enum words;
    MPI_T_cvar_get_index("coll_barrier_algorithm", &index);
    MPI_T_cvar_get_info(index, NULL, NULL, NULL, NULL, &words, NULL, NULL, NULL, NULL);
    MPI_T_enum_get_info(words, &items, NULL, NULL);
    MPI_T_cvar_handle handle = control("coll_barrier_algorithm");
    CHECK_EQ(MPI_T_cvar_write(handle, &items), MPI_T_ERR_INVALID);
    do {
        len = sizeof name;
        CHECK_EQ(MPI_T_enum_get_item(words, --items, &value, name, &len), MPI_SUCCESS);
    } while (strcmp(name, algorithm) != 0);
    CHECK_EQ(MPI_T_cvar_write(handle, &value), MPI_SUCCESS);
    MPI_T_cvar_handle_free(&handle);
}

/* A change reaches a communicator that is already in use, and the counters show it. */
static void switch_algorithm(void) {
    MPI_T_pvar_handle tree = variable("coll_barrier_tree_calls", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle linear = variable("coll_barrier_linear_calls", MPI_T_PVAR_CLASS_COUNTER);
    force_barrier("tree");
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(value_of(tree), 0);
    MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES);
    MPI_Barrier(MPI_COMM_WORLD);
    force_barrier("linear");
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_T_pvar_stop(session, linear);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(value_of(tree) == 1 && value_of(linear) == 2);
    MPI_T_pvar_reset(session, tree);
    CHECK_EQ(value_of(tree), 0);
}

static void count_traffic(void) {
    char data[100] = {0};
    MPI_T_pvar_handle bytes = variable("shm_bytes_sent", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle posted = variable("posted_receives", MPI_T_PVAR_CLASS_LEVEL);
    MPI_Request request;
    int other = 1 - rank_in(MPI_COMM_WORLD);
    CHECK_EQ(MPI_T_pvar_start(session, posted), MPI_T_ERR_PVAR_NO_STARTSTOP);
    MPI_T_pvar_start(session, bytes);
    MPI_Irecv(data + 50, 50, MPI_CHAR, other, 0, MPI_COMM_WORLD, &request);
    CHECK_EQ(value_of(posted), 1);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Send(data, 50, MPI_CHAR, other, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(value_of(bytes) == 50 && value_of(posted) == 0);
}

static void categories_hold_every_variable(void) {
    int categories, controls, variables;
    MPI_T_category_get_num(&categories);
    MPI_T_cvar_get_num(&controls);
    MPI_T_pvar_get_num(&variables);
    for (int at = 0; at < categories; at++) {
        int own_controls, own_variables;
        MPI_T_category_get_info(at, NULL, NULL, NULL, NULL, &own_controls, &own_variables, NULL);
        controls -= own_controls;
        variables -= own_variables;
    }
    CHECK(controls == 0 && variables == 0);
    CHECK_EQ(MPI_T_category_get_cvars(categories, 1, &controls), MPI_T_ERR_INVALID_INDEX);
}

int main(void) {
    int number;
    unsigned long long value;
    CHECK_EQ(MPI_T_cvar_get_num(&number), MPI_T_ERR_NOT_INITIALIZED);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &number);
    CHECK_EQ(MPI_T_cvar_get_index("no_such_name", &number), MPI_T_ERR_INVALID_NAME);
    MPI_T_cvar_read(control("wait_spin"), &value);
    CHECK_EQ(value, 5000);
    value = 8192;
    MPI_T_cvar_write(control("eager_limit"), &value);
    MPI_Init(NULL, NULL);
    MPI_T_cvar_read(control("eager_limit"), &value);
    CHECK_EQ(value, 8192);

    MPI_T_pvar_session_create(&session);
    switch_algorithm();
    count_traffic();
    categories_hold_every_variable();
    MPI_T_pvar_session_free(&session);
    MPI_Finalize();
    return MPI_T_finalize();
}
