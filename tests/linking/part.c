/* part.c - code that reaches MPI in every way that it can. PART names its function. */
#include <string.h>

#include "calls.h"

#ifdef WEAK
#pragma weak MPI_Barrier
#pragma weak MPI_Comm_size
#pragma weak MPI_Initialized
#endif

static barrier_function *volatile in_data = MPI_Barrier;
static int (*volatile initialized)(int *) = MPI_Initialized;

#ifndef NO_CONSTRUCTOR
__attribute__((constructor)) static void at_load(void)
{
    int flag;
    if (initialized)
        CALL("Initialized", MPI_Initialized(&flag));
}
#endif

__attribute__((noinline)) static int by_jump(comm world)
{
    return MPI_Barrier(world);
}

static void describe(const char *how, void *function)
{
    Dl_info info = {0};
    if (function && dladdr(function, &info))
        printf("%s: %s in %s, at its start: %d\n", how, info.dli_sname, info.dli_fname,
               info.dli_saddr == function);
    else
        printf("%s: none\n", how);
}

void PART(comm world)
{
    int size;
    describe("reference", in_data);
    if (in_data) {
        CALL("Barrier", MPI_Barrier(world));
        CALL("Barrier", in_data(world));
        CALL("Barrier", by_jump(world));
        CALL("Comm_size", MPI_Comm_size(world, &size));
    }
    void *const scopes[] = {RTLD_DEFAULT, RTLD_NEXT};
    for (size_t i = 0; i < sizeof scopes / sizeof *scopes; i++) {
        barrier_function *found = dlsym(scopes[i], "MPI_Barrier");
        describe("dlsym", found);
        printf("the same: %d\n", found == in_data);
        if (found)
            CALL("Barrier", found(world));
    }
}
