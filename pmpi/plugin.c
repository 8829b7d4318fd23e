/* plugin.c - the frame around every call: entering it, running its handler and leaving it */
#include <dlfcn.h>

#include "pmpi/fortran.h"

#define X(name) [GW_HANDLER_##name] = gw_mpi_on_##name,
static void (*const handlers[])(struct gw_mpi_call *) = {GW_MPI_HANDLERS(X)};
#undef X

/* Open MPI's components call some MPI functions on communicators of their own. */
static bool is_mpi_itself(const void *caller)
{
    Dl_info info;
    return dladdr(caller, &info) &&
           (strstr(info.dli_fname, "/mca_") || strstr(info.dli_fname, "/libmpi."));
}

static __attribute__((cold, noinline)) void note_unknown_comm(const void *caller)
{
    static atomic_bool noted;
    if (!noted && !is_mpi_itself(caller) && !atomic_exchange(&noted, true))
        gw_note(true, 0,
                "messages are not recorded on a communicator that was made through PMPI or by a "
                "function that gpuwrap was not built for; configure with this MPI's --with-mpi");
}

GW_INLINE int run(const struct gw_mpi_entry *entry, uintptr_t *args, const void *caller,
                  const MPI_Fint *ierror)
{
    const struct gw_mpi_function *function = entry->function;
    struct gw_mpi_call call = {.probe = gw_enter(&function->region, caller),
                               .entry = entry,
                               .function = function,
                               .args = args,
                               .ierror = ierror,
                               .fortran = ierror};
    handlers[function->handler](&call);
    gw_leave(&call.probe, call.end);
    if (GW_UNLIKELY(call.unknown_comm) && call.result == MPI_SUCCESS)
        note_unknown_comm(caller);
    return call.result;
}

/* MPICH's Fortran bindings call the C interface, which must not count a second time. Calls from
 * anywhere else during a Fortran call are the program's, made in callbacks. */
GW_INLINE bool is_reentry(const void *caller)
{
    return GW_UNLIKELY(gw_mpi_thread.fortran_calls) && gw_fortran_is_binding(caller);
}

static int run_c(struct gw_mpi_entry *entry, uintptr_t *args, const void *caller)
{
    return is_reentry(caller) ? gw_pass_on(entry, args) : run(entry, args, caller, NULL);
}

static int run_fortran(struct gw_mpi_entry *entry, uintptr_t *args, const void *caller)
{
    MPI_Fint spare = MPI_SUCCESS;
    uintptr_t *ierror = &args[entry->function->place[GW_ARG_ierror] - 1];
    if (!*ierror) /* mpi_f08 makes it optional */
        *ierror = (uintptr_t)&spare;
    gw_mpi_thread.fortran_calls++;
    int result = run(entry, args, caller, (const MPI_Fint *)*ierror);
    gw_mpi_thread.fortran_calls--;
    if (*ierror == (uintptr_t)&spare)
        *ierror = 0;
    return result;
}

/* The commonest kind of call, with nothing spent on handlers. */
GW_INLINE int run_plain(const struct gw_mpi_entry *entry, const uintptr_t *args, const void *caller)
{
    struct gw_call call = gw_enter(&entry->function->region, caller);
    int result = gw_pass_on(entry, args);
    if (GW_LIKELY(call.thread))
        gw_leave(&call, gw_now());
    return result;
}

static int run_plain_c(struct gw_mpi_entry *entry, uintptr_t *args, const void *caller)
{
    return is_reentry(caller) ? gw_pass_on(entry, args) : run_plain(entry, args, caller);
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

GW_EXPORT gw_mpi_adopter gpuwrap_mpi_adopt;

gw_mpi_runner *gpuwrap_mpi_adopt(struct gw_mpi_entry *entry, const char *symbol)
{
    static _Atomic enum { UNTRIED, OPEN, UNUSABLE } library;
    if (library == UNTRIED)
        library = gw_library_open() ? OPEN : UNUSABLE;
    bool fortran = entry->language != GW_MPI_C;
    if (library == UNUSABLE || (fortran && !gw_fortran_adopt(entry, symbol)))
        return NULL;
    switch (entry->function->handler) {
    case GW_HANDLER_plain:
        return fortran ? run_plain_fortran : run_plain_c;
    case GW_HANDLER_pcontrol:
        return run_pcontrol;
    default:
        return fortran ? run_fortran : run_c;
    }
}
