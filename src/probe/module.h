/* module.h - a loaded program or library: its dynamic symbols, and its references to others'
 *
 * These functions read what the loader has mapped, and ask it only for the list of modules. So they
 * keep no library loaded, leave dlerror() alone, and work with any C library. */
#ifndef GW_PROBE_MODULE_H
#define GW_PROBE_MODULE_H

#include <link.h>

#include "probe/probe.h"

typedef ElfW(Sym) gw_symbol;
typedef ElfW(Rela) gw_relocation;

struct gw_module {
    const char *path;      /* empty for the program */
    uintptr_t base;        /* what the addresses in its file are relative to */
    uintptr_t start, size; /* of all its segments */
    const ElfW(Phdr) * segments;
    size_t segment_count;
    gw_symbol *symbols;
    const char *names;
    const uint32_t *gnu_hash, *hash; /* it has one or both */
    const ElfW(Half) * versions;
    struct gw_relocations {
        const gw_relocation *first, *end;
    } data_references, call_references;
};

/* Visits the modules in the order of their loading, until `visit` returns true. Returns whether it
 * did. No module comes or goes meanwhile, and `visit` must not load one. */
bool gw_modules_visit(bool (*visit)(const struct gw_module *module, void *data), void *data);

/* The same for the modules that dlmopen() has put in other namespaces, which have only their paths
 * and symbols. Call it from a visit, so that none goes meanwhile. */
void gw_modules_visit_apart(void (*visit)(const struct gw_module *module));

/* Returns false if no module contains the address. */
bool gw_module_at(const void *address, struct gw_module *module) GW_PLUGIN_API(module_at);

GW_INLINE bool gw_module_contains(const struct gw_module *module, const void *address)
{
    return (uintptr_t)address - module->start < module->size;
}

GW_INLINE bool gw_module_is_program(const struct gw_module *module)
{
    return !*module->path;
}

/* ---- Symbols ---- */

size_t gw_module_symbol_count(const struct gw_module *module);

GW_INLINE const char *gw_symbol_name(const struct gw_module *module, const gw_symbol *symbol)
{
    return module->names + symbol->st_name;
}

GW_INLINE void *gw_symbol_address(const struct gw_module *module, const gw_symbol *symbol)
{
    return (void *)(module->base + symbol->st_value);
}

GW_INLINE bool gw_symbol_defines_function(const gw_symbol *symbol)
{
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

/* The module's definitions of `name`, one for each version: the first if `after` is NULL. */
gw_symbol *gw_module_next_version(const struct gw_module *module, const char *name,
                                  const gw_symbol *after);

/* The definition that dlsym() would choose; NULL if the module has none. */
gw_symbol *gw_module_find(const struct gw_module *module, const char *name);

bool gw_module_imports(const struct gw_module *module, const char *name);
bool gw_module_imports_prefix(const struct gw_module *module, const char *prefix)
    GW_PLUGIN_API(module_imports_prefix);

/* ---- Changing a module ---- */

/* Holds one page writable at a time. Start with it zeroed, and end with gw_editor_close(). */
struct gw_editor {
    uintptr_t page;
    int protection; /* to give back to the page; 0 if it was writable already */
};

/* Stores a word, even where the loader has made it read-only. Returns false if it can't. */
bool gw_editor_store(struct gw_editor *editor, const struct gw_module *module, void *place,
                     uintptr_t word);
void gw_editor_close(struct gw_editor *editor);

/* Sets each of the module's references to what `choose` returns, given the symbol's name and the
 * address that the reference holds. Returns false if one could not be set. */
bool gw_module_rebind(const struct gw_module *module,
                      void *(*choose)(const char *name, void *held, void *data), void *data);

/* Makes the module call `function` in place of `symbol`. */
enum gw_redirected { GW_NOT_REFERRED_TO = 0, GW_REDIRECTED = 1 << 0, GW_REDIRECT_FAILED = 1 << 1 };
enum gw_redirected gw_module_redirect(const struct gw_module *module, const char *symbol,
                                      void *function);

/* Makes the loaded libraries whose file names start with `library` call `function` in place of
 * `symbol`. Returns false if none does so now. May change errno. */
bool gw_redirect(const char *library, const char *symbol, void *function) GW_PLUGIN_API(redirect);

#endif
