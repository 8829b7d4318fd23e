/* library.h - getting between the program and the libraries that are traced
 *
 * The probe exports none of their names. When such a library is loaded, each wrapped function's
 * entry in the library's own symbol table is made to point to a stub. So the loader hands out the
 * stub exactly where it would have handed out that function, by its own rules of scope. */
#ifndef GW_PROBE_LIBRARY_H
#define GW_PROBE_LIBRARY_H

#include "probe/stub.h"

/* A kind of library. `includes` and `row` run before the library's constructors, and while the list
 * of modules is locked: they call neither the library nor the loader. */
struct gw_family {
    const char *calls; /* what a note calls its functions, such as "HIP"; NULL for no notes */
    bool (*includes)(const struct gw_module *module);
    /* What to keep in the stub of a function; NULL leaves the function alone. */
    const void *(*row)(struct gw_library *library, const char *name);
    gw_binder *bind;
    void (*loaded)(void); /* optional: follows a load, and may use the loader */
    void (*watch)(const struct gw_module *module); /* optional: sees every new module */
};

/* A loaded module, as a member of one family. */
struct gw_library {
    const struct gw_family *_Atomic family; /* NULL once it has been unloaded */
    struct gw_module module;
    _Atomic unsigned flags; /* its family's own; they start at 0 */
    size_t witness;         /* the index of a symbol that has a stub, or 0 */
    bool pending;           /* some of its functions may yet need stubs */
};

#pragma GCC visibility push(hidden)

/* library.c lists them all. */
extern const struct gw_family gw_mpi_family, gw_mpi_layer_family, gw_mpi_inner_tool_family,
    gw_cupti_family, gw_kokkos_family, gw_hip_family, gw_rccl_family, gw_rocdecode_family,
    gw_rocm_sdk_family, gw_gomp_family, gw_ompt_family, gw_offload_family, gw_io_family,
    gw_loader_family;

enum { GW_MOST_LIBRARIES = 64 };

extern struct gw_library gw_libraries[];
extern _Atomic size_t gw_libraries_used;

#define GW_EACH_LIBRARY(library, of_family)                                                        \
    for (struct gw_library *library = gw_libraries; library < gw_libraries + gw_libraries_used;    \
         library++)                                                                                \
        if (library->family == (of_family))

/* The library of that family which contains the address, or NULL. */
struct gw_library *gw_library_at(const struct gw_family *family, const void *address);

/* Whether `address` is in the probe's code. */
bool gw_is_in_probe(const void *address);

/* Whether the process's C library has all that the probe calls. With musl or an older glibc it does
 * not, and the probe then only passes calls on. */
bool gw_libc_suffices(void);

#pragma GCC visibility pop

static inline const char *gw_stub_name(const struct gw_stub *stub)
{
    return gw_symbol_name(&stub->library->module, stub->symbol);
}

/* ---- Finding functions and variables: never a stub, and NULL if there is none ---- */

void *gw_symbol_in(const struct gw_module *module, const char *name) GW_PLUGIN_API(symbol_in);
void *gw_symbol_in_program(const char *name) GW_PLUGIN_API(symbol_in_program);

/* In the first library after the probe that defines it, whatever that library's scope. */
void *gw_symbol_next(const char *name) GW_PLUGIN_API(symbol_next);

/* For a function that the probe exports in the C library's stead: GW_FIND_NEXT(name) at file scope,
 * and GW_NEXT(name) gives the library's. Looking is not safe in a signal handler or after a fork,
 * so it is done at the start, unless an earlier constructor calls the function. */
#define GW_FIND_NEXT(name)                                                                         \
    static void *next_##name;                                                                      \
    __attribute__((constructor)) static void find_##name(void)                                     \
    {                                                                                              \
        next_##name = gw_symbol_next(#name);                                                       \
    }
#define GW_NEXT(name) (next_##name ? next_##name : gw_symbol_next(#name))

/* Opens a plugin that is installed beside the probe. Returns the table that it offers; on failure,
 * notes why and returns NULL. */
const void *gw_plugin_open(const char *file) GW_PLUGIN_API(plugin_open);

#endif
