/* tool.c - a PMPI tool that counts barriers, and at the end makes some calls of its own
 *
 * With NEXT it passes calls on to the next tool, and with BY_NAME it finds MPI only by dlsym().
 * With FORTRAN_TOO it also has the profiling names, by which Open MPI's Fortran bindings call. */
#include "calls.h"

#if defined(BY_NAME) || defined(FORTRAN_TOO)
#define OWN(name) ((__typeof__(MPI_##name) *)dlsym(RTLD_NEXT, "PMPI_" #name))
#else
#define OWN(name) PMPI_##name
#endif
#ifdef NEXT
#define ONWARD(name) ((__typeof__(MPI_##name) *)dlsym(RTLD_NEXT, "MPI_" #name))
#else
#define ONWARD(name) OWN(name)
#endif

static comm seen;
static int barriers;

int MPI_Barrier(comm world)
{
    seen = world;
    barriers++;
    return ONWARD(Barrier)(world);
}

__attribute__((noinline)) static int reduce_results(void)
{
    int size = 0;
    if (seen && !OWN(Barrier)(seen))
#if defined(BY_NAME) || defined(LINKED_IN)
        OWN(Comm_size)(seen, &size);
#else
        MPI_Comm_size(seen, &size);
#endif
    return size;
}

int MPI_Finalize(void)
{
    int size = reduce_results();
    printf("a tool saw %d barriers of %d ranks\n", barriers, size);
    return ONWARD(Finalize)();
}

#ifdef FORTRAN_TOO
int PMPI_Init(int *argc, char ***argv)
{
    return OWN(Init)(argc, argv);
}

size_function *volatile imported = PMPI_Comm_size;
#endif
