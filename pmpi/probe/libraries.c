/* libraries.c - telling MPIs, and the layers above them, from all other libraries
 *
 * A layer is a Fortran binding or a PMPI tool. Its functions get stubs too, so a call is recorded
 * where the program makes it, and what the layer does for it is not. Serial stand-ins for MPI have
 * the same names, but neither have profiling names nor use an MPI, and are left alone. */
#include <dlfcn.h>
#include <stdlib.h>

#include "pmpi/probe/internal.h"

_Atomic bool gw_mpi_has_tool;

static int compare_names(const void *name, const void *symbol)
{
    return strcmp(name, ((const struct gw_mpi_symbol *)symbol)->name);
}

const struct gw_mpi_symbol *gw_mpi_find_symbol(const char *name)
{
    if (strncmp(name, "MPI", 3) && strncmp(name, "mpi", 3))
        return NULL;
    return bsearch(name, gw_mpi_symbols, gw_mpi_symbol_count, sizeof *gw_mpi_symbols,
                   compare_names);
}

/* Whether the module has, or calls on to, the function's profiling name or its form for C. Without
 * that, a name such as mpi_init may mean anything: big-number libraries have it too. */
static bool is_meant_for_fortran(const struct gw_module *module, const struct gw_mpi_symbol *symbol)
{
    const char *in_c = gw_mpi_functions[symbol->function].region.name;
    char twin[GW_MPI_TWIN_BYTES], twin_in_c[GW_MPI_TWIN_BYTES];
    return gw_module_find(module, gw_mpi_twin(twin, symbol->name)) ||
           gw_module_find(module, in_c) || gw_module_imports(module, twin) ||
           gw_module_imports(module, gw_mpi_twin(twin_in_c, in_c));
}

static const struct gw_mpi_symbol *wrapped_symbol(const struct gw_module *module, const char *name)
{
    const struct gw_mpi_symbol *symbol = gw_mpi_find_symbol(name);
    bool is_plain_fortran = symbol && symbol->language == GW_MPI_MPIF;
    return is_plain_fortran && !is_meant_for_fortran(module, symbol) ? NULL : symbol;
}

static const void *find_row(struct gw_library *library, const char *name)
{
    if (*name == 'P' || *name == 'p') {
        const struct gw_mpi_symbol *symbol = gw_mpi_find_symbol(name + 1);
        return symbol && gw_mpi_has_inner_tool[symbol->function] ? symbol : NULL;
    }
    const struct gw_mpi_symbol *symbol = wrapped_symbol(&library->module, name);
    if (symbol && symbol->language != GW_MPI_C) {
        library->flags |= GW_MPI_BINDING;
    } else if (symbol && library->family == &gw_mpi_layer_family) {
        library->flags |= GW_MPI_TOOL;
        gw_mpi_has_tool = true;
    }
    return symbol;
}

/* Some tools define profiling names too, as Darshan does. They also use them. */
static bool is_mpi(const struct gw_module *module)
{
    return !gw_module_is_program(module) && gw_module_find(module, "PMPI_Init") &&
           (gw_mpi_has_known_mark(module) || !gw_module_imports_prefix(module, "PMPI_"));
}

static bool has_fortran_mark(const struct gw_module *module)
{
    static const char *const marks[] = {"pmpi_init_", "pmpi_init", "pmpi_init__", "pmpi_init_f08_",
                                        "pmpir_init_f08_"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (gw_module_find(module, marks[i]))
            return true;
    return false;
}

bool gw_mpi_uses_profiling_names(const struct gw_module *module)
{
    return gw_module_imports_prefix(module, "PMPI_") || gw_module_imports_prefix(module, "pmpi_");
}

/* A layer both uses MPI and defines some of its functions. A module's own symbols are searched only
 * where that is likely, since it may have very many. */
static bool is_layer(const struct gw_module *module)
{
    if (gw_module_is_program(module) || is_mpi(module))
        return false;
    bool uses_mpi = gw_module_imports_prefix(module, "MPI_") ||
                    gw_module_imports_prefix(module, "ompi_") ||
                    gw_mpi_uses_profiling_names(module);
    for (size_t i = 0; uses_mpi && i < gw_mpi_function_count; i++)
        if (gw_module_find(module, gw_mpi_functions[i].region.name))
            return true;
    if (!uses_mpi || !(gw_mpi_uses_profiling_names(module) || has_fortran_mark(module)))
        return false;
    for (size_t i = 1, count = gw_module_symbol_count(module); i < count; i++)
        if (gw_symbol_defines_function(&module->symbols[i]) &&
            wrapped_symbol(module, gw_symbol_name(module, &module->symbols[i])))
            return true;
    return false;
}

const struct gw_family gw_mpi_family = {
    .calls = "MPI", .includes = is_mpi, .row = find_row, .bind = gw_mpi_bind};
const struct gw_family gw_mpi_layer_family = {
    .calls = "MPI", .includes = is_layer, .row = find_row, .bind = gw_mpi_bind};

/* As the loader would bind the layer: in the global scope, or else in the layer's own. */
static struct gw_library *ask_loader(const struct gw_library *layer)
{
    void *function = dlsym(RTLD_NEXT, "PMPI_Initialized");
    void *handle = function ? NULL : dlopen(layer->module.path, RTLD_LAZY | RTLD_NOLOAD);
    if (handle) {
        function = dlsym(handle, "PMPI_Initialized");
        dlclose(handle);
    }
    dlerror();
    return gw_library_at(&gw_mpi_family, gw_behind_stub(function));
}

struct gw_library *gw_mpi_beneath(struct gw_library *library)
{
    if (library->family == &gw_mpi_family)
        return library;
    if (!gw_mpi_uses_profiling_names(&library->module)) /* it may be using a serial stand-in */
        return ask_loader(library);
    struct gw_library *only = NULL;
    GW_EACH_LIBRARY (mpi, &gw_mpi_family) {
        if (only)
            return ask_loader(library);
        only = mpi;
    }
    return only;
}
