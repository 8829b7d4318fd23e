/* fortran.c - Fortran's sentinels and strings, and telling its bindings from the program */
#include "pmpi/fortran.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

enum { SET_SIZE = 8 };

/* A few addresses, or starts of address ranges. Any thread may add one at any time. */
struct set {
    _Atomic uintptr_t items[SET_SIZE];
};
static struct set ignored_statuses, in_place, binding_starts;
static _Atomic size_t binding_sizes[SET_SIZE];

/* Returns the item's place, or -1. */
static int set_add(struct set *set, const void *item)
{
    for (int i = 0; item && i < SET_SIZE; i++) {
        uintptr_t held = 0;
        if (atomic_compare_exchange_strong(&set->items[i], &held, (uintptr_t)item) ||
            held == (uintptr_t)item)
            return i;
    }
    return -1;
}

static bool set_has(const struct set *set, const void *item)
{
    for (int i = 0; i < SET_SIZE && set->items[i]; i++)
        if (set->items[i] == (uintptr_t)item)
            return true;
    return false;
}

/* ---- Sentinels ---- */

static void add_pointed_to(struct set *set, const char *variable)
{
    void *const *pointer = gw_library_variable(variable);
    if (pointer)
        set_add(set, *pointer);
}

static void find_sentinels(void)
{
#ifdef OPEN_MPI
    set_add(&in_place, gw_library_variable("mpi_fortran_in_place"));
    set_add(&in_place, gw_library_variable("mpi_fortran_in_place_"));
    set_add(&in_place, gw_library_variable("mpi_fortran_in_place__"));
    set_add(&in_place, gw_library_variable("MPI_FORTRAN_IN_PLACE"));
#else
    /* MPICH learns where mpif.h's are during its first Fortran call, which is too late for us. */
    void (*learn)(void) = gw_symbol_next("mpirinitf_");
    if (learn)
        learn();
    add_pointed_to(&in_place, "MPIR_F_MPI_IN_PLACE");
    set_add(&in_place, gw_library_variable("MPIR_F08_MPI_IN_PLACE"));
    set_add(&ignored_statuses, gw_library_variable("MPIR_F08_MPI_STATUS_IGNORE_OBJ"));
    set_add(&ignored_statuses, gw_library_variable("MPIR_F08_MPI_STATUSES_IGNORE_OBJ"));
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

/* ---- Re-entry ---- */

static int add_code_around(struct dl_phdr_info *module, size_t size, void *address)
{
    (void)size;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || (uintptr_t)address - start >= segment->p_memsz)
            continue;
        int place = set_add(&binding_starts, (void *)start);
        if (place >= 0)
            binding_sizes[place] = segment->p_memsz;
        return 1;
    }
    return 0;
}

bool gw_fortran_is_binding(const void *caller)
{
    for (int i = 0; i < SET_SIZE && binding_sizes[i]; i++)
        if ((uintptr_t)caller - binding_starts.items[i] < binding_sizes[i])
            return true;
    return false;
}

/* The function behind a Fortran symbol that no tool wraps; NULL if there is none. */
static void *profiling_twin(const char *symbol)
{
    char name[2 + sizeof gw_mpi_symbols->name];
    snprintf(name, sizeof name, "%c%s", *symbol == 'm' ? 'p' : 'P', symbol);
    void *twin = gw_symbol_next(name);
    snprintf(name, sizeof name, "pmpir%s", symbol + strlen("mpi")); /* MPICH's mpi_f08 */
    return twin ? twin : gw_symbol_next(name);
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

    MPI_Fint count = 1, index = 1, unused[2];
    MPI_Status status;
    const void *values[GW_ARG_COUNT] = {
        [GW_ARG_count] = &count,     [GW_ARG_requests] = &request, [GW_ARG_indices] = &index,
        [GW_ARG_status] = &status,   [GW_ARG_flag] = &unused[0],   [GW_ARG_done] = &unused[0],
        [GW_ARG_ierror] = &unused[1]};
    uintptr_t args[GW_MPI_MOST_WORDS] = {0};
    for (int name = 0; name < GW_ARG_COUNT; name++)
        if (entry->function->place[name])
            args[entry->function->place[name] - 1] = (uintptr_t)values[name];
    gw_mpi_thread.fortran_calls++;
    gw_call_next(twin, entry->words, args);
    gw_mpi_thread.fortran_calls--;
    return index != 0;
}

/* Open MPI can be built with 8-byte integers, and Intel MPI has a layer that takes them. */
static bool has_wide_integers(const void *next)
{
    Dl_info layer;
    return (dladdr(next, &layer) && strstr(layer.dli_fname, "libmpi_ilp64")) ||
           (gw_mpi.running && gw_type_bytes(GW_HANDLE(MPI_INTEGER), 1) > sizeof(int));
}

bool gw_fortran_adopt(struct gw_mpi_entry *entry, const char *symbol)
{
    static atomic_bool have_sentinels;
    void *twin = profiling_twin(symbol);
    if (has_wide_integers(entry->next)) {
        GW_NOTE_ONCE(true,
                     "Fortran MPI calls are not recorded: this MPI has 8-byte integers; use one "
                     "built with the default size");
        return false;
    }
    if (!have_sentinels) {
        find_sentinels();
        have_sentinels = true;
    }
    /* The two differ if another tool comes between, and either may call the C interface. */
    dl_iterate_phdr(add_code_around, entry->next);
    dl_iterate_phdr(add_code_around, twin);
    entry->first_index =
        entry->function->handler == GW_HANDLER_wait_some ? first_index(entry, twin) : 1;
    return true;
}
