/* Makes a collective call in one of its three forms. */
#include "check.h"

enum Form { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };

/* `posted` runs when the call has returned, and before a request is waited for. */
#define IN_FORM(form, posted, Name, name, ...)                                     \
    do {                                                                           \
        MPI_Request request_ = MPI_REQUEST_NULL;                                   \
        if (form == BLOCKING) MPI_##Name(__VA_ARGS__);                             \
        if (form == NONBLOCKING) MPI_I##name(__VA_ARGS__, &request_);              \
        if (form == PERSISTENT) MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, &request_); \
        posted;                                                                    \
        if (form == PERSISTENT) MPI_Start(&request_);                              \
        MPI_Wait(&request_, MPI_STATUS_IGNORE);                                    \
        if (form == PERSISTENT) MPI_Request_free(&request_);                       \
    } while (0)
