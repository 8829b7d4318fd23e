/* plain.c - recording MPI calls whose arguments are not read, which needs no plugin */
#include "pmpi/probe/internal.h"

#include "io/io.h"

void gw_mpi_forget_calls(void)
{
    gw_mpi_thread.layered_calls = 0;
    gw_io_muted = false;
}

GW_PERSONALITY(gw_mpi_personality, gw_jump())

GW_INLINE int run(const struct gw_mpi_entry *entry, const uintptr_t *args, const void *caller,
                  bool layered)
{
    GW_UNWINDS_WITH(gw_mpi_personality);
    if (gw_mpi_is_reentry(caller))
        return gw_pass_on(entry, entry->words, args);
    struct gw_call call = gw_enter(&entry->function->region, caller);
    gw_mpi_thread.layered_calls += layered;
    int result = gw_pass_on(entry, entry->words, args);
    gw_mpi_leave_layer(layered);
    uint64_t end = call.thread ? gw_now() : 0;
    gw_resume(&call);
    gw_leave(&call, end);
    return result;
}

static int run_direct(struct gw_mpi_entry *entry, uintptr_t *args, const void *caller)
{
    return run(entry, args, caller, false);
}

static int run_layered(struct gw_mpi_entry *entry, uintptr_t *args, const void *caller)
{
    return run(entry, args, caller, true);
}

/* The calls that pause and resume are both in the trace. */
static int run_pcontrol(struct gw_mpi_entry *entry, uintptr_t *args, const void *caller)
{
    if (gw_mpi_is_reentry(caller))
        return gw_pass_on(entry, entry->words, args);
    int level = entry->language == GW_MPI_C ? (int)args[0] : *(const int *)args[0];
    if (level == 1)
        gw_set_paused(false);
    int result = (entry->layered ? run_layered : run_direct)(entry, args, caller);
    if (level == 0)
        gw_set_paused(true);
    return result;
}

gw_mpi_runner *gw_mpi_plain_runner(const struct gw_mpi_entry *entry)
{
    if (entry->function->handler == GW_HANDLER_pcontrol)
        return run_pcontrol;
    return entry->layered ? run_layered : run_direct;
}
