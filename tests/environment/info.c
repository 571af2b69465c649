// ranks: 1; abis: std mpich
// Info objects against a model, and many live handles made and freed by several threads at once.
#include <pthread.h>

#include "check.h"

enum { KEYS = 12, THREADS = 4, HANDLES = 50000 };

static void against_model(void) {
    int model[KEYS] = {0}, flag, len;
    char key[MPI_MAX_INFO_KEY], text[16];
    MPI_Info info, copy;
    Dice dice = dice_new(1);
    MPI_Info_create(&info);
    for (int step = 1; step < 2000; step++) {
        int k = dice_below(&dice, KEYS), present = 0;
        sprintf(key, "key %d", k);
        if (dice_below(&dice, 2)) {
            sprintf(text, "%d", model[k] = step);
            MPI_Info_set(info, key, text);
        } else {
            CHECK_CLASS(MPI_Info_delete(info, key), model[k] ? MPI_SUCCESS : MPI_ERR_INFO_NOKEY);
            model[k] = 0;
        }
        MPI_Info_dup(info, &copy);
        MPI_Info_free(&info);
        info = copy;
        for (k = 0; k < KEYS; k++) present += model[k] != 0;
        MPI_Info_get_nkeys(info, &len);
        CHECK_EQ(len, present);
        for (int n = 0; n < present; n++) {
            MPI_Info_get_nthkey(info, n, key);
            MPI_Info_get(info, key, sizeof text - 1, text, &flag);
            CHECK(flag && atoi(text) == model[atoi(key + 4)]);
        }
    }

    MPI_Info_set(info, "word", "abcdef");
    memset(text, '#', sizeof text);
    len = 4;
    MPI_Info_get_string(info, "word", &len, text, &flag);
    CHECK(flag && len == 7 && memcmp(text, "abc\0#", 5) == 0);
    MPI_Info_get_string(info, "Word", &len, text, &flag);
    CHECK(!flag && len == 7);
    CHECK_CLASS(MPI_Info_set(info, "", "x"), MPI_ERR_INFO_KEY);
    CHECK_CLASS(MPI_Info_get_nthkey(info, KEYS + 1, key), MPI_ERR_ARG);
    MPI_Info_free(&info);
}

static void *churn(void *name) {
    MPI_Info *infos = malloc(HANDLES * sizeof *infos);
    char text[8];
    int flag;
    for (int at = 0; at < HANDLES; at++) {
        MPI_Info_create(&infos[at]);
        if (at % 3 == 0) MPI_Info_free(&infos[at]), MPI_Info_create(&infos[at]);
        MPI_Info_set(infos[at], "owner", name);
    }
    for (int at = 0; at < HANDLES; at++) {
        MPI_Info_get(MPI_Info_f2c(MPI_Info_c2f(infos[at])), "owner", 7, text, &flag);
        CHECK_STR(text, (char *)name);
        MPI_Info_free(&infos[at]);
    }
    free(infos);
    return NULL;
}

int main(void) {
    char *names[THREADS] = {"a", "b", "c", "d"};
    pthread_t threads[THREADS];
    /* Info calls need no MPI_Init. */
    for (int at = 0; at < THREADS; at++) pthread_create(&threads[at], NULL, churn, names[at]);
    for (int at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    against_model();
    return MPI_Finalize();
}
