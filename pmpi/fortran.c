/* fortran.c - Fortran's sentinels, strings and indices */
#include "pmpi/fortran.h"

#include <stdio.h>

enum { SET_SIZE = 8 };

/* A few addresses. Any thread may add one at any time. */
struct set {
    _Atomic uintptr_t items[SET_SIZE];
};
static struct set ignored_statuses, in_place;

static void set_add(struct set *set, const void *item)
{
    for (int i = 0; item && i < SET_SIZE; i++) {
        uintptr_t held = 0;
        if (atomic_compare_exchange_strong(&set->items[i], &held, (uintptr_t)item) ||
            held == (uintptr_t)item)
            return;
    }
}

static bool set_has(const struct set *set, const void *item)
{
    for (int i = 0; i < SET_SIZE && set->items[i]; i++)
        if (set->items[i] == (uintptr_t)item)
            return true;
    return false;
}

/* ---- Sentinels ---- */

/* Each module that uses it has a definition, and all of a scope are bound to the first. */
static void *common_block(const char *name)
{
    void *address = gw_symbol_in_program(name);
    return address ? address : gw_symbol_next(name);
}

static void add_pointed_to(struct set *set, const char *variable)
{
    void *const *pointer = gw_mpi_variable(variable);
    if (pointer)
        set_add(set, *pointer);
}

static void find_sentinels(void)
{
#ifdef OPEN_MPI
    set_add(&in_place, common_block("mpi_fortran_in_place"));
    set_add(&in_place, common_block("mpi_fortran_in_place_"));
    set_add(&in_place, common_block("mpi_fortran_in_place__"));
    set_add(&in_place, common_block("MPI_FORTRAN_IN_PLACE"));
#else
    /* MPICH learns where mpif.h's are during its first Fortran call, which is too late for us. */
    void (*learn)(void) = gw_symbol_next("mpirinitf_");
    if (learn)
        learn();
    add_pointed_to(&in_place, "MPIR_F_MPI_IN_PLACE");
    set_add(&in_place, common_block("MPIR_F08_MPI_IN_PLACE"));
    set_add(&ignored_statuses, common_block("MPIR_F08_MPI_STATUS_IGNORE_OBJ"));
    set_add(&ignored_statuses, common_block("MPIR_F08_MPI_STATUSES_IGNORE_OBJ"));
#endif
    add_pointed_to(&ignored_statuses, "MPI_F_STATUS_IGNORE");
    add_pointed_to(&ignored_statuses, "MPI_F_STATUSES_IGNORE");
    add_pointed_to(&ignored_statuses, "MPI_F08_STATUS_IGNORE");
    add_pointed_to(&ignored_statuses, "MPI_F08_STATUSES_IGNORE");
}

bool gw_fortran_ignores_status(const void *status)
{
    return set_has(&ignored_statuses, status);
}

bool gw_fortran_in_place(const struct gw_mpi_call *call)
{
    const void *buffer = gw_pointer(call, GW_ARG_inplace);
    if (call->entry->language == GW_MPI_F08TS) /* a descriptor starts with the data's address */
        buffer = *(const void *const *)buffer;
    return set_has(&in_place, buffer);
}

const char *gw_text_of(const struct gw_mpi_call *call, size_t *length)
{
    const char *text = gw_pointer(call, GW_ARG_text);
    if (!call->fortran) {
        *length = text ? strlen(text) : 0;
        return text;
    }
    /* Older compilers pass the length as an int. */
    *length = (uint32_t)gw_argument(call, GW_ARG_ierror)[1];
    while (*length && text[*length - 1] == ' ')
        --*length;
    while (*length && *text == ' ')
        text++, --*length;
    return text;
}

/* ---- Indices ---- */

static int query_nothing(void *state, MPI_Status *status)
{
    (void)state, (void)status;
    return MPI_SUCCESS;
}

static int free_nothing(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel_nothing(void *state, int complete)
{
    (void)state, (void)complete;
    return MPI_SUCCESS;
}

/* The function behind a Fortran symbol that no tool wraps; NULL if there is none. */
static void *profiling_twin(const char *symbol)
{
    char name[GW_MPI_TWIN_BYTES];
    void *twin = gw_symbol_next(gw_mpi_twin(name, symbol));
    snprintf(name, sizeof name, "pmpir%s", symbol + strlen("mpi")); /* MPICH's mpi_f08 */
    return twin ? twin : gw_symbol_next(name);
}

/* MPICH 4.0's mpi_f08 counts requests from 0, against the standard. A generalised request, which
 * involves no other process, shows what a binding does. */
static int first_index(const struct gw_mpi_entry *entry, const void *twin)
{
    MPI_Request request;
    if (gw_handle_is_pointer(GW_Request) || entry->language == GW_MPI_MPIF || !twin ||
        !gw_mpi.running)
        return 1;
    gw_mpi.Grequest_start(query_nothing, free_nothing, cancel_nothing, NULL, &request);
    gw_mpi.Grequest_complete(request);

    int count = 1, index = 1, unused[2];
    MPI_Status status;
    const void *values[GW_ARG_COUNT] = {
        [GW_ARG_count] = &count,     [GW_ARG_requests] = &request, [GW_ARG_indices] = &index,
        [GW_ARG_status] = &status,   [GW_ARG_flag] = &unused[0],   [GW_ARG_done] = &unused[0],
        [GW_ARG_ierror] = &unused[1]};
    uintptr_t args[GW_MPI_MOST_WORDS] = {0};
    for (int name = 0; name < GW_ARG_COUNT; name++)
        if (entry->function->place[name])
            args[entry->function->place[name] - 1] = (uintptr_t)values[name];
    gw_mpi_thread.layered_calls++;
    gw_call_next(twin, entry->words, args);
    gw_mpi_thread.layered_calls--;
    return index != 0;
}

/* Open MPI can be built with 8-byte integers, and Intel MPI has a layer that takes them. */
static bool has_wide_integers(const struct gw_module *binding)
{
    return strstr(binding->path, "libmpi_ilp64") ||
           (gw_mpi.running && gw_type_bytes(GW_HANDLE(MPI_INTEGER), 1) > sizeof(int));
}

bool gw_fortran_adopt(struct gw_mpi_entry *entry, const char *symbol,
                      const struct gw_module *binding)
{
    static atomic_bool have_sentinels;
    if (has_wide_integers(binding)) {
        GW_NOTE_ONCE(FORTRAN_LARGE_INTEGERS);
        return false;
    }
    if (!have_sentinels) {
        find_sentinels();
        have_sentinels = true;
    }
    entry->first_index = entry->function->handler == GW_HANDLER_wait_some
                             ? first_index(entry, profiling_twin(symbol))
                             : 1;
    return true;
}
