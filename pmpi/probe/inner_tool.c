/* inner_tool.c - recording behind a PMPI tool whose own functions get no stubs
 *
 * A tool that is linked into the program is called directly, and one that finds MPI by dlsym()
 * can't be told from a serial stand-in. So for each function that such a tool defines, MPI's
 * profiling name gets a stub. */
#include "pmpi/probe/internal.h"

static bool defines_function(const struct gw_module *module, const char *in_c)
{
    char in_fortran[GW_MPI_NAME_BYTES + 1];
    size_t length = 0;
    for (; in_c[length]; length++)
        in_fortran[length] =
            in_c[length] >= 'A' && in_c[length] <= 'Z' ? in_c[length] - 'A' + 'a' : in_c[length];
    memcpy(in_fortran + length, "_", sizeof "_");
    return gw_module_find(module, in_c) || gw_module_find(module, in_fortran);
}

static void want_profiling_name(size_t function)
{
    if (gw_mpi_has_inner_tool[function])
        return;
    gw_mpi_has_inner_tool[function] = true;
    GW_EACH_LIBRARY (library, &gw_mpi_family)
        library->pending = true;
    GW_EACH_LIBRARY (library, &gw_mpi_layer_family)
        library->pending = true;
}

static bool includes(const struct gw_module *module)
{
    bool may_call_on = gw_module_imports(module, "dlsym") ||
                       (gw_module_is_program(module) && gw_mpi_uses_profiling_names(module));
    if (!may_call_on || gw_mpi_family.includes(module) || gw_mpi_layer_family.includes(module))
        return false;
    bool is_tool = false;
    for (size_t i = 0; i < gw_mpi_function_count; i++)
        if (defines_function(module, gw_mpi_functions[i].region.name)) {
            want_profiling_name(i);
            is_tool = true;
        }
    return is_tool;
}

static const void *no_row(struct gw_library *library, const char *name)
{
    (void)name;
    if (!gw_module_is_program(&library->module))
        library->flags |= GW_MPI_TOOL;
    return NULL;
}

const struct gw_family gw_mpi_inner_tool_family = {.includes = includes, .row = no_row};
