/* weak.c - keeping weak references to wrapped functions truthful
 *
 * Programs refer weakly to the functions that their MPI or HIP may lack, and call those that
 * are not NULL. The loader binds each such reference to our stub, whether or not anything lies
 * behind it. This sets them back to NULL, as they are in an untraced run. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "probe/stub.h"

struct module {
    struct dl_phdr_info info;
    const ElfW(Rela) * next, *end; /* the relocations still to look at */
    const ElfW(Sym) * symbols;
    const char *names;
};

static struct module read_module(const struct dl_phdr_info *info)
{
    uintptr_t values[DT_NUM] = {0}, relative = 0;
    for (const ElfW(Phdr) *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++) {
        if (p->p_type != PT_DYNAMIC)
            continue;
        for (const ElfW(Dyn) *tag = (void *)(info->dlpi_addr + p->p_vaddr); tag->d_tag; tag++)
            if (tag->d_tag > 0 && tag->d_tag < DT_NUM)
                values[tag->d_tag] = tag->d_un.d_val;
            else if (tag->d_tag == DT_RELACOUNT)
                relative = tag->d_un.d_val;
    }
    struct module module = {.info = {.dlpi_addr = info->dlpi_addr,
                                     .dlpi_phdr = info->dlpi_phdr,
                                     .dlpi_phnum = info->dlpi_phnum}};
    if (!values[DT_RELA] || !values[DT_SYMTAB] || !values[DT_STRTAB])
        return module;
    /* The loader has made these addresses absolute, unless their section is read-only. */
    uintptr_t base = values[DT_SYMTAB] < info->dlpi_addr ? info->dlpi_addr : 0;
    const ElfW(Rela) *relocations = (void *)(base + values[DT_RELA]);
    module.next = relocations + relative;
    module.end = relocations + values[DT_RELASZ] / sizeof *relocations;
    module.symbols = (void *)(base + values[DT_SYMTAB]);
    module.names = (void *)(base + values[DT_STRTAB]);
    return module;
}

/* The next weak reference that holds the address of a stub; NULL if there is none. */
static void **next_reference(struct module *module, const char **name)
{
    while (module->next < module->end) {
        const ElfW(Rela) *relocation = module->next++;
        const ElfW(Sym) *symbol = &module->symbols[ELF64_R_SYM(relocation->r_info)];
        if (ELF64_ST_BIND(symbol->st_info) != STB_WEAK || symbol->st_shndx != SHN_UNDEF)
            continue;
        void **reference = (void **)(module->info.dlpi_addr + relocation->r_offset);
        *name = module->names + symbol->st_name;
        /* Markers work with no library behind them. */
        if (gw_is_in_probe(*reference) && strncmp(*name, "roctx", 5))
            return reference;
    }
    return NULL;
}

static void clear(const struct dl_phdr_info *module, void **reference)
{
    uintptr_t page_size = getpagesize(), page = (uintptr_t)reference & -page_size;
    bool writable = false, read_only = false;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD && (uintptr_t)reference - start < segment->p_memsz)
            writable = segment->p_flags & PF_W;
        if (segment->p_type == PT_GNU_RELRO)
            read_only = page >= (start & -page_size) && page < (end & -page_size);
    }
    if (!writable || (read_only && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE)))
        return;
    *reference = NULL;
    if (read_only)
        mprotect((void *)page, page_size, PROT_READ);
}

/* `library` is the handle of the module that refers to `name`, or NULL for the program. */
static bool is_defined(const char *name, void *library)
{
    if (dlsym(RTLD_NEXT, name) || (library && dlsym(library, name)))
        return true;
    /* If the module's own MPI lacks it, the slow search of all libraries can be spared. */
    bool sees_mpi = dlsym(RTLD_NEXT, "PMPI_Init") || (library && dlsym(library, "PMPI_Init"));
    bool is_c_mpi = !strncmp(name, "MPI_", 4) && strpbrk(name, "abcdefghijklmnopqrstuvwxyz");
    return !(sees_mpi && is_c_mpi) && gw_symbol_next(name);
}

/* Libraries can't be opened while the loader's list is being walked, so each walk stops at one. */
struct walk {
    size_t first, at;
    struct module module;
    char path[PATH_MAX];
};

static int find_module(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct walk *walk = data;
    if (walk->at++ < walk->first)
        return 0;
    struct module module = walk->module = read_module(info);
    const char *name;
    if (!next_reference(&module, &name))
        return 0;
    snprintf(walk->path, sizeof walk->path, "%s", info->dlpi_name);
    return 1;
}

static int count_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = info->dlpi_adds;
    return 1;
}

static void restore_module(struct walk *walk)
{
    struct link_map *map = NULL;
    void *library = *walk->path ? dlopen(walk->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (library)
        dlinfo(library, RTLD_DI_LINKMAP, &map);
    /* The handle keeps it loaded, if it is still the module that the walk saw. */
    if (!*walk->path || (map && map->l_addr == walk->module.info.dlpi_addr)) {
        const char *name;
        for (void **reference; (reference = next_reference(&walk->module, &name));)
            if (!is_defined(name, library))
                clear(&walk->module.info, reference);
    }
    if (library)
        dlclose(library);
    dlerror();
}

__attribute__((constructor)) void gw_restore_weak_references(void)
{
    static atomic_bool busy;
    static unsigned long long seen;
    static struct walk walk;
    if (atomic_exchange(&busy, true))
        return;
    int saved = errno;
    unsigned long long loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    for (walk.first = 0; loads != seen && (walk.at = 0, dl_iterate_phdr(find_module, &walk));
         walk.first = walk.at)
        restore_module(&walk);
    seen = loads;
    errno = saved;
    busy = false;
}
