/* plugin.c - the frame around every call: entering it, running its handler and leaving it */
#include "pmpi/fortran.h"

typedef void handler(struct gw_mpi_call *call);

#define X(name) [GW_HANDLER_##name] = gw_mpi_on_##name,
static handler *const handlers[] = {GW_MPI_HANDLERS(X)};
#undef X

/* Open MPI's components call some MPI functions on communicators of their own. */
static bool is_mpi_itself(const void *caller)
{
    struct gw_module module;
    return gw_module_at(caller, &module) &&
           (gw_symbol_in(&module, "PMPI_Init") || gw_module_imports_prefix(&module, "opal_"));
}

static GW_SLOW void note_unknown_comm(const void *caller)
{
    static atomic_bool noted;
    if (!noted && !is_mpi_itself(caller) && !atomic_exchange(&noted, true))
        GW_NOTE(COMM_UNKNOWN);
}

/* Whether later records may depend on those of such a call, which are then written in pauses too.
 */
GW_INLINE bool may_have_ends(const struct gw_mpi_function *function)
{
    enum gw_mpi_handler is = function->handler;
    return is != GW_HANDLER_poll && is != GW_HANDLER_transfer && is != GW_HANDLER_atomic &&
           is != GW_HANDLER_lock && is != GW_HANDLER_window_sync && is != GW_HANDLER_io &&
           is != GW_HANDLER_file_sync && is != GW_HANDLER_file_seek;
}

GW_PERSONALITY(gw_mpi_personality, gw_jump())

/* Where the arguments from `function` on are constants, all that depends on them folds away. */
GW_INLINE int run(const struct gw_mpi_entry *entry, uintptr_t *args, const void *caller,
                  const struct gw_mpi_function *function, handler *handle, unsigned words,
                  bool fortran, bool layered)
{
    GW_UNWINDS_WITH(gw_mpi_personality);
    if (gw_mpi_is_reentry(caller))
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
    if (GW_UNLIKELY(!call.probe.thread) && may_have_ends(function) && gw_thread_for_ends()) {
        call.probe = (struct gw_call){gw_self, .start = gw_now()};
        call.bare = true;
    }
    int ierror = MPI_SUCCESS;
    if (fortran && !gw_pointer(&call, GW_ARG_ierror)) /* mpi_f08 makes it optional */
        *gw_argument(&call, GW_ARG_ierror) = (uintptr_t)&ierror;
    gw_mpi_thread.layered_calls += layered;
    handle(&call);
    if (GW_UNLIKELY(call.bare))
        call.probe.thread = NULL;
    if (polls)
        gw_poll_leave(&call.probe, call.end, gw_missed(&call));
    else
        gw_leave(&call.probe, call.end);
    gw_mpi_leave_layer(layered);
    if (fortran)
        *gw_argument(&call, GW_ARG_ierror) = 0;
    if (GW_UNLIKELY(call.unknown_comm))
        note_unknown_comm(caller);
    return call.result;
}

static int run_any(struct gw_mpi_entry *entry, uintptr_t *args, const void *caller)
{
    return run(entry, args, caller, entry->function, handlers[entry->function->handler],
               entry->words, entry->language != GW_MPI_C, entry->layered);
}

/* A C call of a hot function comes straight from its stub, with a copy of its entry. */
struct hot {
    const char *name;
    void *c;
    struct gw_mpi_entry *c_entry;
    gw_mpi_runner *fortran;
};
#include "pmpi/hot.h"

static const struct hot *find_hot(const char *name)
{
    for (size_t i = 0; i < sizeof hot_functions / sizeof *hot_functions; i++)
        if (!strcmp(hot_functions[i].name, name))
            return &hot_functions[i];
    return NULL;
}

static struct gw_mpi_wrapper adopt(struct gw_mpi_entry *entry, const char *symbol,
                                   const struct gw_module *module, const struct gw_module *mpi)
{
    static _Atomic enum { UNTRIED, OPEN, UNUSABLE } library;
    if (library == UNTRIED)
        library = gw_mpi_open(mpi) ? OPEN : UNUSABLE;
    bool fortran = entry->language != GW_MPI_C;
    if (library == UNUSABLE || (fortran && !gw_fortran_adopt(entry, symbol, module)))
        return (struct gw_mpi_wrapper){0};

    const struct hot *hot = find_hot(entry->function->region.name);
    struct gw_mpi_wrapper wrapper = {hot && fortran ? hot->fortran : run_any, NULL};
    if (hot && !entry->layered && entry->next == gw_symbol_in(mpi, symbol)) {
        hot->c_entry->next = entry->next;
        hot->c_entry->function = entry->function;
        wrapper.direct = hot->c;
    }
    return wrapper;
}

GW_PLUGIN_OFFERS(adopt);
