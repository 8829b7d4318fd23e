/* library.c - noticing that libraries come and go, and giving their functions stubs */
#include "config.h"

#include "probe/library.h"

#include <errno.h>

#include "probe/internal.h"

struct gw_library gw_libraries[GW_MOST_LIBRARIES];
_Atomic size_t gw_libraries_used;

static const struct gw_family profiled_program;
static const struct gw_family *const families[] = {
#ifdef HAVE_MPI
    &gw_mpi_family,       &gw_mpi_layer_family, &gw_mpi_inner_tool_family,
#endif
#ifdef HAVE_ROCM
    &gw_rocm_sdk_family,
#endif
#ifdef HAVE_CUDA
    &gw_cupti_family,
#endif
    &gw_kokkos_family,    &gw_hip_family,       &gw_rccl_family,
    &gw_rocdecode_family, &gw_gomp_family,      &gw_ompt_family,
    &gw_offload_family,   &gw_io_family,        &profiled_program,
};
enum { FAMILY_COUNT = sizeof families / sizeof(struct gw_family *) };

/* The loader's counts of all loads and unloads, when the modules were last looked at. */
static unsigned long long seen_loads, seen_unloads;

/* One look at the modules. */
struct look {
    bool at_exit;       /* it is too late to give out stubs */
    bool after_unloads; /* so a new module may be where another was */
    size_t old_modules; /* that are still to be passed over */
    bool arrived[FAMILY_COUNT];
};

struct gw_library *gw_library_at(const struct gw_family *family, const void *address)
{
    GW_EACH_LIBRARY (library, family)
        if (gw_module_contains(&library->module, address))
            return library;
    return NULL;
}

static void note_untraced(const struct gw_family *family, const struct gw_module *module,
                          const char *cause)
{
    if (family->calls)
        GW_NOTE(LIBRARY_UNTRACED, .subject = module->path, .cause = cause);
}

/* ---- Libraries that have gone ---- */

/* A library that was loaded again at the same address has its symbols as they are in its file. */
static bool is_this_library(const struct gw_module *module, void *data)
{
    const struct gw_library *library = data;
    if (module->symbols != library->module.symbols || module->path != library->module.path ||
        module->size != library->module.size)
        return false;
    return library->witness
               ? gw_stub_at(gw_symbol_address(module, &module->symbols[library->witness])) != NULL
               : library->family->includes(module);
}

static void forget_unloaded(void)
{
    for (struct gw_library *at = gw_libraries; at < gw_libraries + gw_libraries_used; at++)
        if (at->family && !gw_modules_visit(is_this_library, at)) {
            at->family = NULL;
            gw_stubs_free(at);
        }
}

/* ---- Libraries that have come ---- */

static bool add_library(const struct gw_family *family, const struct gw_module *module)
{
    struct gw_library *library = gw_libraries;
    while (library < gw_libraries + gw_libraries_used && library->family)
        library++;
    if (library == gw_libraries + GW_MOST_LIBRARIES) {
        note_untraced(family, module, "the process has loaded too many such libraries");
        return false;
    }
    if (family->calls)
        gw_probe_log(family->calls, module->path);
    library->module = *module;
    library->flags = 0;
    library->witness = 0;
    library->pending = true;
    library->family = family;
    gw_libraries_used += library == gw_libraries + gw_libraries_used;
    return true;
}

static bool count_module(const struct gw_module *module, void *count)
{
    (void)module;
    ++*(size_t *)count;
    return false;
}

static bool recognise(const struct gw_module *module, void *data)
{
    struct look *look = data;
    if (look->old_modules) {
        look->old_modules--;
        return false;
    }
    if (look->after_unloads)
        gw_sites_forget(module->start, module->size);
    for (size_t i = 0; i < FAMILY_COUNT && !gw_is_in_probe(module->segments); i++) {
        if (families[i]->watch && !look->at_exit)
            families[i]->watch(module);
        if (gw_library_at(families[i], module->symbols) || !families[i]->includes(module))
            continue;
        if (look->at_exit)
            note_untraced(families[i], module,
                          "it was linked without the usual start-up files, so its loading went "
                          "unnoticed; name it in LD_PRELOAD");
        else
            look->arrived[i] |= add_library(families[i], module);
    }
    return false;
}

static void note_if_traceable(const struct gw_module *module)
{
    for (size_t i = 0; i < FAMILY_COUNT; i++)
        if (families[i]->calls && families[i]->includes(module))
            note_untraced(families[i], module, "dlmopen has loaded it into a namespace of its own");
}

static bool add_loader(const struct gw_module *module, void *unused)
{
    (void)unused;
    if (!gw_loader_family.includes(module))
        return false;
    if (!gw_library_at(&gw_loader_family, module->symbols))
        add_library(&gw_loader_family, module);
    return true;
}

/* Returns why some functions got none, or NULL. */
static const char *give_stubs(struct gw_library *library)
{
    const struct gw_module *module = &library->module;
    struct gw_editor editor = {0};
    const char *obstacle = NULL;
    for (size_t i = 1, count = gw_module_symbol_count(module); i < count && !obstacle; i++) {
        gw_symbol *symbol = &module->symbols[i];
        void *real = gw_symbol_address(module, symbol);
        /* An address outside the library is a stub, perhaps of another installation's probe. */
        const void *row = gw_symbol_defines_function(symbol) && gw_module_contains(module, real)
                              ? library->family->row(library, gw_symbol_name(module, symbol))
                              : NULL;
        if (!row)
            continue;
        struct gw_stub *stub = gw_stub_new(library);
        if (!stub) {
            obstacle = "the process has loaded too many such libraries";
            break;
        }
        stub->real = real;
        stub->row = row;
        stub->symbol = symbol;
        if (gw_editor_store(&editor, module, &symbol->st_value,
                            (uintptr_t)gw_stub_code(stub) - module->base))
            library->witness = i;
        else
            obstacle = "the system does not let its symbol table be changed in memory";
    }
    gw_editor_close(&editor);
    return obstacle;
}

/* The loader has bound some references already: those of the modules that came with a library. */
static void *stub_for_reference(const char *name, void *held, void *unused)
{
    (void)unused;
    for (struct gw_library *at = gw_libraries; at < gw_libraries + gw_libraries_used; at++) {
        if (!at->pending || !at->witness || !gw_module_contains(&at->module, held))
            continue;
        for (const gw_symbol *symbol = NULL;
             (symbol = gw_module_next_version(&at->module, name, symbol));) {
            const struct gw_stub *stub = gw_stub_at(gw_symbol_address(&at->module, symbol));
            if (stub && stub->real == held)
                return gw_stub_code(stub);
        }
    }
    return held;
}

static bool mend_references(const struct gw_module *module, void *unused)
{
    if (!gw_is_in_probe(module->segments) && !gw_module_rebind(module, stub_for_reference, unused))
        GW_NOTE(REFERENCES_UNCHANGED,
                .subject = gw_module_is_program(module) ? "the program" : module->path);
    return false;
}

static void wrap_pending(void)
{
    bool any = false;
    for (struct gw_library *at = gw_libraries; at < gw_libraries + gw_libraries_used; at++)
        any |= at->pending && at->family->calls;
    if (any)
        gw_modules_visit(add_loader, NULL);
    for (struct gw_library *at = gw_libraries; at < gw_libraries + gw_libraries_used; at++) {
        const char *obstacle = at->pending ? give_stubs(at) : NULL;
        if (obstacle)
            note_untraced(at->family, &at->module, obstacle);
        any |= at->pending && at->witness;
    }
    if (any)
        gw_modules_visit(mend_references, NULL);
    for (struct gw_library *at = gw_libraries; at < gw_libraries + gw_libraries_used; at++)
        at->pending = false;
}

/* This is called for the first module only, for the sake of the loader's counts and its lock. */
static int look_while_locked(struct dl_phdr_info *first, size_t size, void *data)
{
    (void)size;
    struct look *look = data;
    if (first->dlpi_subs != seen_unloads)
        forget_unloaded();
    if (first->dlpi_adds != seen_loads) {
        /* New modules are the last in the list, unless they have gone again. */
        size_t count = 0, loads = first->dlpi_adds - seen_loads;
        gw_modules_visit(count_module, &count);
        look->old_modules = count > loads ? count - loads : 0;
        look->after_unloads = first->dlpi_subs;
        gw_modules_visit(recognise, look);
        wrap_pending();
    }
    if (look->at_exit)
        gw_modules_visit_apart(note_if_traceable);
    seen_loads = first->dlpi_adds;
    seen_unloads = first->dlpi_subs;
    return 1;
}

static void look_at_modules(bool at_exit)
{
    if (!gw_libc_suffices())
        return;
    int saved = errno;
    struct look look = {.at_exit = at_exit};
    dl_iterate_phdr(look_while_locked, &look);
    for (size_t i = 0; i < FAMILY_COUNT; i++)
        if (look.arrived[i] && families[i]->loaded)
            families[i]->loaded();
    errno = saved;
}

/* ---- When to look ---- */

static bool constructed;

/* By a convention of glibc's start-up files, each module calls this function, if there is one.
 * That is after all modules of its load have been relocated, and before its constructors run. */
GW_EXPORT void __gmon_start__(void)
{
    if (constructed || environ) /* a library that needs no libc may come before it has started */
        look_at_modules(false);
}

__attribute__((constructor)) static void look_at_start(void)
{
    constructed = true;
    look_at_modules(false);
}

__attribute__((destructor)) static void look_at_exit(void)
{
    look_at_modules(true);
}

/* A program that is compiled with -pg has its own __gmon_start__, which gets a stub. */
static bool is_profiled_program(const struct gw_module *module)
{
    return gw_module_is_program(module) && gw_module_find(module, "__gmon_start__");
}

static const void *hook_row(struct gw_library *library, const char *name)
{
    return strcmp(name, "__gmon_start__") ? NULL : library;
}

static void *look_and_go_on(struct gw_stub *stub)
{
    look_at_modules(false);
    return stub->real;
}

static const struct gw_family profiled_program = {
    .includes = is_profiled_program, .row = hook_row, .bind = look_and_go_on};
