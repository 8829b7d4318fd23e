/* errhandler.c - noticing that a call failed when its result does not say so
 *
 * MPICH 5 returns MPI_SUCCESS once an error handler of the program's has run. So MPI is given a
 * relay in place of each handler, which leaves a mark for gw_forward(). */
#include "pmpi/call.h"

#define RELAYS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11)

typedef uintptr_t word;
typedef void errhandler(word, word, word, word, word, word);

#define X(number) 0,
static _Atomic word handlers[] = {RELAYS(X)};
#undef X

#define X(number)                                                                                  \
    static void relay_##number(word a, word b, word c, word d, word e, word f)                     \
    {                                                                                              \
        word handler = handlers[number];                                                           \
        int code = *(const int *)b;                                                                \
        ((errhandler *)handler)(a, b, c, d, e, f);                                                 \
        gw_mpi_thread.raised = code;                                                               \
    }
RELAYS(X)
#undef X

#define X(number) relay_##number,
static errhandler *const relays[] = {RELAYS(X)};
#undef X

/* A function keeps its relay for good. Any beyond the last relay is passed on as it is. */
static word relay_for(word handler)
{
    for (size_t i = 0; handler && i < sizeof relays / sizeof *relays; i++) {
        word held = 0;
        if (atomic_compare_exchange_strong(&handlers[i], &held, handler) || held == handler)
            return (word)relays[i];
    }
    return handler;
}

void gw_mpi_on_errhandler(struct gw_mpi_call *call)
{
    if (GW_HIDES_ERRORS)
        *gw_argument(call, GW_ARG_function) = relay_for(*gw_argument(call, GW_ARG_function));
    gw_forward(call, false);
}
