/* callers.c - telling the program's MPI calls from those that a layer makes
 *
 * Mostly the return address tells. Where it does not, the answer is worked out once for each place
 * that calls; in a process that has a PMPI tool, from the stack. */
#include <errno.h>
#include <execinfo.h>

#include "pmpi/probe/internal.h"

enum { ANSWER_BITS = 12, MOST_FRAMES = 32 };

typedef bool question(const struct gw_mpi_function *function, const void *caller);

static bool ask_once(question *ask, const struct gw_mpi_function *function, const void *caller)
{
    /* Each is a hash of a function and a caller, with the answer in its lowest bit. */
    static _Atomic uint64_t answers[1 << ANSWER_BITS];
    uint64_t hash = gw_scatter((uintptr_t)caller + gw_scatter((uintptr_t)function)) & ~UINT64_C(1);
    _Atomic uint64_t *slot = &answers[hash >> (64 - ANSWER_BITS)];
    uint64_t answer = atomic_load_explicit(slot, memory_order_relaxed);
    if ((answer ^ hash) > 1) {
        int saved = errno;
        *slot = answer = hash | ask(function, caller);
        errno = saved;
    }
    return answer & 1;
}

/* Gives the return addresses from `caller` outwards, and returns how many there are. */
static int read_stack(void *frames[MOST_FRAMES], const void *caller)
{
    int count = backtrace(frames, MOST_FRAMES), first = 0;
    while (first < count && frames[first] != caller)
        first++;
    memmove(frames, frames + first, (count - first) * sizeof *frames);
    return count - first;
}

/* Where the call before a return address went, if it is a direct one. */
static const char *called_before(const char *return_address)
{
    int32_t word;
    memcpy(&word, return_address - sizeof word, sizeof word);
#if defined(__x86_64__)
    enum { CALL = 0xe8 };
    return (unsigned char)return_address[-5] == CALL ? return_address + word : NULL;
#else
    enum { BRANCH_WITH_LINK = 0x25 };
    int32_t distance = (int32_t)((uint32_t)word << 6) / 16;
    return (uint32_t)word >> 26 == BRANCH_WITH_LINK ? return_address - 4 + distance : NULL;
#endif
}

/* ---- Calls within a layer's call, which is being recorded ---- */

GW_INLINE bool is_of_mpi(const struct gw_family *family)
{
    return family == &gw_mpi_layer_family || family == &gw_mpi_family ||
           family == &gw_mpi_inner_tool_family;
}

/* The flags of the MPI or layer that contains the address; 0 if there is none. */
GW_INLINE unsigned flags_at(const void *address)
{
    for (const struct gw_library *at = gw_libraries; at < gw_libraries + gw_libraries_used; at++)
        if (gw_module_contains(&at->module, address) && is_of_mpi(at->family) && at->flags)
            return at->flags;
    return 0;
}

/* A tool may have libraries of its own. The program's callbacks have MPI between them and it. */
static bool is_called_by_tool(const void *caller)
{
    void *frames[MOST_FRAMES];
    for (int i = 0, count = read_stack(frames, caller); i < count && !gw_mpi_is_ours(frames[i]);
         i++)
        if (flags_at(frames[i]))
            return flags_at(frames[i]) & GW_MPI_TOOL;
    return false;
}

/* ROMIO calls MPI's public names, and may be one of Open MPI's components. A callback that ends on
 * a jump has its return address in MPI too, but MPI has called it through a pointer. */
static bool is_called_by_mpi(const void *caller)
{
    struct gw_module module;
    if (gw_library_at(&gw_mpi_family, caller))
        return called_before(caller);
    return gw_module_at(caller, &module) && !gw_module_is_program(&module) &&
           gw_module_imports_prefix(&module, "opal_");
}

static bool works_for_layer(const struct gw_mpi_function *unused, const void *caller)
{
    (void)unused;
    return is_called_by_mpi(caller) || (gw_mpi_has_tool && is_called_by_tool(caller));
}

bool gw_mpi_is_layer(const void *caller)
{
    return flags_at(caller) & (GW_MPI_BINDING | GW_MPI_TOOL) ||
           gw_mpi_is_ours(caller) || /* the layer ended on a jump */
           ask_once(works_for_layer, NULL, caller);
}

/* ---- Calls of profiling names, behind a tool that has no stubs ---- */

/* The function whose wrapper in a tool contains `address`, or NULL. */
static const struct gw_mpi_function *wrapper_around(const char *address)
{
    const struct gw_library *tool = gw_library_at(&gw_mpi_inner_tool_family, address);
    for (size_t i = 1, count = tool ? gw_module_symbol_count(&tool->module) : 0; i < count; i++) {
        const gw_symbol *symbol = &tool->module.symbols[i];
        uintptr_t offset = (uintptr_t)address - (uintptr_t)gw_symbol_address(&tool->module, symbol);
        const struct gw_mpi_symbol *wrapped =
            gw_symbol_defines_function(symbol) && offset < symbol->st_size
                ? gw_mpi_find_symbol(gw_symbol_name(&tool->module, symbol))
                : NULL;
        if (wrapped)
            return &gw_mpi_functions[wrapped->function];
    }
    return NULL;
}

/* A call is not the program's if it is made within another function's wrapper, or by MPI itself
 * within a recorded call. A wrapper that ends on a jump shows only in the call that led to it. */
static bool is_forwarded(const struct gw_mpi_function *function, const void *caller)
{
    void *frames[MOST_FRAMES];
    for (int i = 0, count = read_stack(frames, caller); i < count; i++) {
        const char *frame = frames[i];
        const struct gw_mpi_function *within = NULL;
        if (gw_library_at(&gw_mpi_inner_tool_family, frame))
            within = wrapper_around(called_before(frame));
        if (!within)
            within = wrapper_around(frame - 1);
        if (within)
            return within == function;
        if (gw_mpi_is_ours(frame))
            return false;
    }
    return !is_called_by_mpi(caller);
}

int gw_mpi_run_if_forwarded(struct gw_mpi_entry *entry, uintptr_t *args, const void *caller)
{
    /* Within a layer's call, that call is the one to be recorded. */
    return !gw_mpi_thread.layered_calls && ask_once(is_forwarded, entry->function, caller)
               ? entry->recorded(entry, args, caller)
               : gw_pass_on(entry, entry->words, args);
}
