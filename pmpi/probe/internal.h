/* internal.h - what the probe's files for MPI share */
#ifndef GW_PMPI_INTERNAL_H
#define GW_PMPI_INTERNAL_H

#include "pmpi/entry.h"

#pragma GCC visibility push(hidden)

/* ---- Generated from pmpi/functions.txt ---- */

struct gw_mpi_symbol {
    char name[GW_MPI_NAME_BYTES];
    uint16_t function; /* in gw_mpi_functions */
    uint8_t language, words;
};

extern const struct gw_mpi_function gw_mpi_functions[];
extern const struct gw_mpi_symbol gw_mpi_symbols[]; /* sorted by name */
extern const size_t gw_mpi_function_count, gw_mpi_symbol_count;
extern bool gw_mpi_has_inner_tool[]; /* for each function: see mpi_inner_tool.c */

/* ---- mpi_libraries.c ---- */

/* The flags of a struct gw_library in MPI's three families. */
enum {
    GW_MPI_BINDING = 1 << 0, /* it has functions for Fortran */
    GW_MPI_TOOL = 1 << 1,    /* it has functions for C, and is no MPI */
    GW_MPI_REACHED = 1 << 2, /* a call to this MPI has come through a stub */
    GW_MPI_TRACED = 1 << 3,  /* it is the one MPI that the plugin knows */
};

extern _Atomic bool gw_mpi_has_tool; /* one with stubs has been loaded */

/* NULL for a name that is not wrapped. */
const struct gw_mpi_symbol *gw_mpi_find_symbol(const char *name);

bool gw_mpi_uses_profiling_names(const struct gw_module *module);

/* The MPI that a library is, or calls on to; NULL if there is none. */
struct gw_library *gw_mpi_beneath(struct gw_library *library);

/* ---- mpi.c ---- */

gw_binder gw_mpi_bind;

/* Whether the module has a symbol by which an MPI's ABI is known. */
bool gw_mpi_has_known_mark(const struct gw_module *module);

/* Whether `address` is in the probe or in its plugin for MPI. */
bool gw_mpi_is_ours(const void *address);

/* ---- mpi_plain.c ---- */

/* A runner that records the call and nothing of its arguments. */
gw_mpi_runner *gw_mpi_plain_runner(const struct gw_mpi_entry *entry);

/* ---- mpi_callers.c ---- */

/* For a profiling name: runs the entry's `recorded` if a tool is passing on the program's call. */
gw_mpi_runner gw_mpi_run_if_forwarded;

#pragma GCC visibility pop

#endif
