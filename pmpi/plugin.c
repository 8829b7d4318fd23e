/* plugin.c - the frame around every call: entering it, running its handler and leaving it */
#include <dlfcn.h>

#include "pmpi/fortran.h"

typedef void handler(struct gw_mpi_call *call);

#define X(name) [GW_HANDLER_##name] = gw_mpi_on_##name,
static handler *const handlers[] = {GW_MPI_HANDLERS(X)};
#undef X

/* Open MPI's components call some MPI functions on communicators of their own. */
static bool is_mpi_itself(const void *caller)
{
    Dl_info info;
    return dladdr(caller, &info) &&
           (strstr(info.dli_fname, "/mca_") || strstr(info.dli_fname, "/libmpi."));
}

static GW_SLOW void note_unknown_comm(const void *caller)
{
    static atomic_bool noted;
    if (!noted && !is_mpi_itself(caller) && !atomic_exchange(&noted, true))
        gw_note(true, 0,
                "messages are not recorded on a communicator that was made through PMPI or by a "
                "function that gpuwrap was not built for; configure with this MPI's --with-mpi");
}

/* MPICH's Fortran bindings call the C interface, which must not count a second time. Calls from
 * anywhere else during a Fortran call are the program's, made in callbacks. */
GW_INLINE bool is_reentry(const void *caller)
{
    return GW_UNLIKELY(gw_mpi_thread.fortran_calls) && gw_fortran_is_binding(caller);
}

/* Where `function`, `words` and `fortran` are constants, all that depends on them folds away. */
GW_INLINE int run(const struct gw_mpi_entry *entry, uintptr_t *args, const void *caller,
                  const struct gw_mpi_function *function, handler *handle, unsigned words,
                  bool fortran)
{
    if (!fortran && is_reentry(caller))
        return gw_pass_on(entry, words, args);
    const struct gw_region *region = &entry->function->region;
    bool polls = function->flags & GW_MPI_POLLS;
    struct gw_mpi_call call = {.probe =
                                   polls ? gw_poll_enter(region, caller) : gw_enter(region, caller),
                               .entry = entry,
                               .function = function,
                               .args = args,
                               .words = words,
                               .fortran = fortran};
    if (GW_UNLIKELY(!call.probe.thread) && gw_thread_between_periods()) {
        call.probe = (struct gw_call){gw_self, gw_now(), 0};
        call.bare = true;
    }
    MPI_Fint ierror = MPI_SUCCESS;
    if (fortran) {
        if (!gw_pointer(&call, GW_ARG_ierror)) /* mpi_f08 makes it optional */
            *gw_argument(&call, GW_ARG_ierror) = (uintptr_t)&ierror;
        gw_mpi_thread.fortran_calls++;
    }
    handle(&call);
    if (GW_UNLIKELY(call.bare))
        call.probe.thread = NULL;
    if (polls)
        gw_poll_leave(&call.probe, call.end, gw_missed(&call));
    else
        gw_leave(&call.probe, call.end);
    if (fortran) {
        gw_mpi_thread.fortran_calls--;
        *gw_argument(&call, GW_ARG_ierror) = 0;
    }
    if (GW_UNLIKELY(call.unknown_comm))
        note_unknown_comm(caller);
    return call.result;
}

static int run_any(struct gw_mpi_entry *entry, uintptr_t *args, const void *caller)
{
    return run(entry, args, caller, entry->function, handlers[entry->function->handler],
               entry->words, entry->language != GW_MPI_C);
}

/* A C call of a hot function comes straight from its stub, with a copy of its entry. */
struct hot {
    const char *name;
    void *c;
    struct gw_mpi_entry *c_entry;
    gw_mpi_runner *fortran;
};
#include "pmpi/hot.h"

/* The commonest kind of call, with nothing spent on handlers. */
GW_INLINE int run_plain(const struct gw_mpi_entry *entry, const uintptr_t *args, const void *caller)
{
    struct gw_call call = gw_enter(&entry->function->region, caller);
    int result = gw_pass_on(entry, entry->words, args);
    if (GW_LIKELY(call.thread))
        gw_leave(&call, gw_now());
    return result;
}

static int run_plain_c(struct gw_mpi_entry *entry, uintptr_t *args, const void *caller)
{
    return is_reentry(caller) ? gw_pass_on(entry, entry->words, args)
                              : run_plain(entry, args, caller);
}

static int run_plain_fortran(struct gw_mpi_entry *entry, uintptr_t *args, const void *caller)
{
    gw_mpi_thread.fortran_calls++;
    int result = run_plain(entry, args, caller);
    gw_mpi_thread.fortran_calls--;
    return result;
}

/* The calls that pause and resume are both in the trace. */
static int run_pcontrol(struct gw_mpi_entry *entry, uintptr_t *args, const void *caller)
{
    bool fortran = entry->language != GW_MPI_C;
    int level = fortran ? *(const MPI_Fint *)args[0] : (int)args[0];
    if (level == 1)
        gw_set_paused(false);
    int result = (fortran ? run_plain_fortran : run_plain_c)(entry, args, caller);
    if (level == 0 && (fortran || !is_reentry(caller)))
        gw_set_paused(true);
    return result;
}

static const struct hot *find_hot(const char *name)
{
    for (size_t i = 0; i < sizeof hot_functions / sizeof *hot_functions; i++)
        if (!strcmp(hot_functions[i].name, name))
            return &hot_functions[i];
    return NULL;
}

GW_EXPORT gw_mpi_adopter gpuwrap_mpi_adopt;

void *gpuwrap_mpi_adopt(struct gw_mpi_entry *entry, void *entry_code, const char *symbol)
{
    static _Atomic enum { UNTRIED, OPEN, UNUSABLE } library;
    if (library == UNTRIED)
        library = gw_library_open() ? OPEN : UNUSABLE;
    bool fortran = entry->language != GW_MPI_C;
    if (library == UNUSABLE || (fortran && !gw_fortran_adopt(entry, symbol)))
        return NULL;

    const struct hot *hot = find_hot(entry->function->region.name);
    if (hot && !fortran) {
        hot->c_entry->next = entry->next;
        hot->c_entry->function = entry->function;
        return hot->c;
    }
    if (entry->function->handler == GW_HANDLER_plain)
        entry->run = fortran ? run_plain_fortran : run_plain_c;
    else if (entry->function->handler == GW_HANDLER_pcontrol)
        entry->run = run_pcontrol;
    else
        entry->run = hot ? hot->fortran : run_any;
    return entry_code;
}
