/* library.c - finding MPI's functions and objects by name */
#include "pmpi/library.h"

struct gw_mpi_library gw_mpi;
_Atomic uint64_t gw_recent_types[1 << GW_TYPE_SLOT_BITS];

static void *find(const char *function)
{
    return gw_symbol_in(&gw_mpi.module, function);
}

void *gw_mpi_variable(const char *name)
{
    /* The program comes first: it may have a copy of the variable, which MPI then uses too. */
    void *address = gw_symbol_in_program(name);
    if (!address)
        address = gw_symbol_in(&gw_mpi.module, name);
    return address ? address : gw_symbol_next(name); /* Open MPI 6 has them in another file */
}

static void *needed(void *address, const char *name, const char **missing)
{
    if (!address)
        *missing = name;
    return address;
}

static void identify(void)
{
#if defined(OPEN_MPI)
    gw_mpi.is_open_mpi = true;
#elif MPI_ABI_VERSION > 0
    gw_mpi.is_open_mpi = gw_module_imports_prefix(&gw_mpi.module, "ompi_");
    /* The draft calls itself version 1.0 too, but lacks this. */
    gw_mpi.has_draft_abi = !find("PMPI_Abi_get_fortran_booleans");
#endif
}

bool gw_mpi_open(const struct gw_module *mpi)
{
    gw_mpi.module = *mpi;
    const char *missing = NULL;
#define X(name) gw_mpi.name = needed(find("PMPI_" #name), "PMPI_" #name, &missing);
    GW_QUERIES(X)
#undef X
#define X(name) gw_mpi.name = needed(gw_mpi_variable(#name), #name, &missing);
    GW_OBJECTS(X)
#undef X
#define X(name) gw_mpi.name = find("PMPI_" #name);
    GW_FILE_QUERIES(X)
    X(Group_from_session_pset)
    X(Type_get_envelope_c)
#undef X
#define X(name)                                                                                    \
    if (gw_handle_is_pointer(GW_##name))                                                           \
        gw_mpi.f2c[GW_##name] = find("PMPI_" #name "_f2c");
    GW_HANDLE_KINDS(X)
#undef X
    if (missing)
        GW_NOTE(MPI_LACKS_FUNCTION, .subject = missing);
    identify();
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

GW_SLOW enum gw_failure gw_failure_of(int error)
{
    int class = MPI_ERR_COMM;
    if (gw_mpi.running)
        gw_mpi.Error_class(error, &class);
    switch (class) {
    case MPI_ERR_COMM:
    case MPI_ERR_ROOT:
    case MPI_ERR_OP:
    case MPI_ERR_TOPOLOGY:
        return GW_FAILED_UNSTARTED;
    case MPI_ERR_ARG:
    case MPI_ERR_BUFFER:
    case MPI_ERR_COUNT:
    case MPI_ERR_TYPE:
    case MPI_ERR_TAG:
    case MPI_ERR_RANK:
    case MPI_ERR_REQUEST:
        return GW_FAILED_ARGUMENT;
    case MPI_ERR_PENDING:
        return GW_FAILED_PENDING;
    case MPI_ERR_IN_STATUS:
        return GW_FAILED_IN_STATUS;
    case MPI_ERR_TRUNCATE:
        return GW_FAILED_TRUNCATED;
    default:
        return GW_FAILED_UNDER_WAY;
    }
}
