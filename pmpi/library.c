/* library.c - finding MPI's functions and objects by name */
#include "pmpi/library.h"

#include <dlfcn.h>

struct gw_library gw_mpi;
_Atomic uint64_t gw_recent_types[1 << GW_TYPE_SLOT_BITS];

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
    X(Type_get_envelope_c)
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

static bool is_predefined(MPI_Datatype type)
{
    int combiner = MPI_UNDEFINED, counts[3];
    MPI_Count large[4];
    if (gw_mpi.Type_get_envelope_c) /* the older function refuses a type made with large counts */
        gw_mpi.Type_get_envelope_c(type, &large[0], &large[1], &large[2], &large[3], &combiner);
    else
        gw_mpi.Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
    return combiner == MPI_COMBINER_NAMED;
}

GW_SLOW uint64_t gw_type_size(gw_handle type, _Atomic uint64_t *slot)
{
    MPI_Count size = 0;
    gw_mpi.Type_size_x((MPI_Datatype)type, &size);
    if (atomic_load_explicit(slot, memory_order_relaxed) >> 16 != type) {
        bool lasts = size > 0 && size <= UINT16_MAX && is_predefined((MPI_Datatype)type);
        atomic_store_explicit(slot, type << 16 | (lasts ? size : 0), memory_order_relaxed);
    }
    return size > 0 ? size : 0;
}
