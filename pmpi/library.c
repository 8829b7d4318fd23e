/* library.c - finding MPI's functions and objects by name */
#include "pmpi/library.h"

#include <dlfcn.h>

struct gw_library gw_mpi;

void *gw_library_variable(const char *name)
{
    /* The program comes first: it may have a copy of the variable, which MPI then uses too. */
    void *address = dlsym(RTLD_DEFAULT, name);
    return address ? address : gw_symbol_next(name);
}

static void *needed(void *address, const char *name, const char **missing)
{
    if (!address)
        *missing = name;
    return address;
}

bool gw_library_open(void)
{
    const char *missing = NULL;
#define X(name) gw_mpi.name = needed(gw_symbol_next("PMPI_" #name), "PMPI_" #name, &missing);
    GW_QUERIES(X)
#undef X
#define X(name) gw_mpi.name = needed(gw_library_variable(#name), #name, &missing);
    GW_OBJECTS(X)
#undef X
#define X(name) gw_mpi.name = gw_symbol_next("PMPI_" #name);
    GW_FILE_QUERIES(X)
    X(Group_from_session_pset)
#undef X
#define X(name)                                                                                    \
    if (gw_handle_is_pointer(GW_##name))                                                           \
        gw_mpi.f2c[GW_##name] = gw_symbol_next("PMPI_" #name "_f2c");
    GW_HANDLE_KINDS(X)
#undef X
    if (missing)
        gw_note(true, 0, "MPI calls are not recorded: this MPI lacks %s; use one of MPI 3 or later",
                missing);
    return !missing;
}
