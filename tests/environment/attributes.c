// ranks: 2; abis: std mpich ompi
#include "check.h"

static int live, verdict = MPI_SUCCESS;

static int copy(MPI_Comm comm, int key, void *extra, void *in, void *out, int *flag) {
    CHECK(extra == &live);
    *(char **)out = (char *)in + 1;
    *flag = 1;
    live += verdict == MPI_SUCCESS;
    return verdict;
}

static int drop(MPI_Comm comm, int key, void *value, void *extra) {
    live -= verdict == MPI_SUCCESS;
    return verdict;
}

static void *value_of(MPI_Comm comm, int key) {
    void *value;
    int flag;
    MPI_Comm_get_attr(comm, key, &value, &flag);
    return flag ? value : NULL;
}

static void on_communicators(void) {
    static char data[2];
    int counted, shared, private;
    MPI_Comm first, second;
    MPI_Comm_create_keyval(copy, drop, &counted, &live);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &shared, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &private, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &first);
    live = 2;
    MPI_Comm_set_attr(first, counted, NULL);
    MPI_Comm_set_attr(first, counted, data);
    MPI_Comm_set_attr(first, shared, data);
    MPI_Comm_set_attr(first, private, data);
    MPI_Comm_dup(first, &second);
    CHECK(value_of(second, counted) == data + 1 && value_of(second, shared) == data && !value_of(second, private));
    CHECK_EQ(live, 2);
    MPI_Comm_free(&second);

    verdict = MPI_ERR_OTHER;
    CHECK_CLASS(MPI_Comm_dup(first, &second), MPI_ERR_OTHER);
    CHECK_CLASS(MPI_Comm_free(&first), MPI_ERR_OTHER);
    CHECK(value_of(first, counted) == data);
    verdict = MPI_SUCCESS;

    CHECK_CLASS(MPI_Type_set_attr(MPI_INT, shared, data), MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Comm_set_attr(first, MPI_TAG_UB, data), MPI_ERR_KEYVAL);
    MPI_Comm_free_keyval(&counted);
    CHECK_EQ(counted, MPI_KEYVAL_INVALID);
    CHECK_CLASS(MPI_Comm_delete_attr(first, counted), MPI_ERR_KEYVAL);
    MPI_Comm_free(&first);
    CHECK_EQ(live, 0);

    CHECK(*(int *)value_of(MPI_COMM_WORLD, MPI_TAG_UB) >= 32767);
    CHECK_EQ(*(int *)value_of(MPI_COMM_WORLD, MPI_IO), MPI_ANY_SOURCE);
    CHECK_EQ(*(int *)value_of(MPI_COMM_WORLD, MPI_APPNUM), 0);
}

static void on_datatypes(void) {
    int key, flag;
    void *value;
    MPI_Datatype duplicate;
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, &key, NULL);
    MPI_Type_set_attr(MPI_FLOAT, key, &live);
    MPI_Type_dup(MPI_FLOAT, &duplicate);
    MPI_Type_delete_attr(MPI_FLOAT, key);
    MPI_Type_get_attr(duplicate, key, &value, &flag);
    CHECK(flag && value == &live);
    MPI_Type_get_attr(MPI_FLOAT, key, &value, &flag);
    CHECK(!flag);
    MPI_Type_free(&duplicate);
}

static void names(void) {
    char name[MPI_MAX_OBJECT_NAME], too_long[300] = {0};
    int len;
    MPI_Comm_get_name(MPI_COMM_WORLD, name, &len);
    CHECK_STR(name, "MPI_COMM_WORLD");
    MPI_Type_get_name(MPI_DOUBLE_INT, name, &len);
    CHECK_STR(name, "MPI_DOUBLE_INT");
    MPI_Comm_set_name(MPI_COMM_SELF, " mine  ");
    MPI_Comm_get_name(MPI_COMM_SELF, name, &len);
    CHECK_STR(name, " mine");
    MPI_Comm_set_name(MPI_COMM_SELF, memset(too_long, 'x', 299));
    MPI_Comm_get_name(MPI_COMM_SELF, name, &len);
    CHECK_EQ(len, MPI_MAX_OBJECT_NAME - 1);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    on_communicators();
    on_datatypes();
    names();
    return MPI_Finalize();
}
