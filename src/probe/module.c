/* module.c - reading the dynamic sections and symbol tables of loaded modules */
#include "probe/module.h"

enum { HIDDEN_VERSION = 0x8000 };

/* glibc makes these addresses absolute, unless their section is read-only. */
static void *dynamic_address(const struct gw_module *module, uintptr_t value)
{
    return (void *)(value && value < module->base ? module->base + value : value);
}

static struct gw_relocations relocations(const struct gw_module *module, uintptr_t table,
                                         size_t bytes, size_t skipped)
{
    const gw_relocation *first = dynamic_address(module, table);
    return first ? (struct gw_relocations){first + skipped, first + bytes / sizeof *first}
                 : (struct gw_relocations){0};
}

static void read_dynamic_section(struct gw_module *module, const ElfW(Dyn) * tag)
{
    uintptr_t values[DT_NUM] = {0}, without_symbol = 0;
    for (; tag->d_tag; tag++)
        if (tag->d_tag > 0 && tag->d_tag < DT_NUM)
            values[tag->d_tag] = tag->d_un.d_val;
        else if (tag->d_tag == DT_RELACOUNT)
            without_symbol = tag->d_un.d_val;
        else if (tag->d_tag == DT_GNU_HASH)
            module->gnu_hash = dynamic_address(module, tag->d_un.d_ptr);
        else if (tag->d_tag == DT_VERSYM)
            module->versions = dynamic_address(module, tag->d_un.d_ptr);
    module->symbols = dynamic_address(module, values[DT_SYMTAB]);
    module->names = dynamic_address(module, values[DT_STRTAB]);
    module->hash = dynamic_address(module, values[DT_HASH]);
    module->data_references =
        relocations(module, values[DT_RELA], values[DT_RELASZ], without_symbol);
    module->call_references = relocations(module, values[DT_JMPREL], values[DT_PLTRELSZ], 0);
}

static struct gw_module read_module(const struct dl_phdr_info *info)
{
    struct gw_module module = {.path = info->dlpi_name ? info->dlpi_name : "",
                               .base = info->dlpi_addr,
                               .segments = info->dlpi_phdr,
                               .segment_count = info->dlpi_phnum};
    for (const ElfW(Phdr) *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++)
        if (p->p_type == PT_DYNAMIC) {
            read_dynamic_section(&module, (void *)(module.base + p->p_vaddr));
        } else if (p->p_type == PT_LOAD) { /* these are in the order of their addresses */
            if (!module.size)
                module.start = module.base + p->p_vaddr;
            module.size = module.base + p->p_vaddr + p->p_memsz - module.start;
        }
    return module;
}

struct visitor {
    bool (*visit)(const struct gw_module *module, void *data);
    void *data;
};

static int visit_one(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    const struct visitor *visitor = data;
    struct gw_module module = read_module(info);
    return visitor->visit(&module, visitor->data);
}

bool gw_modules_visit(bool (*visit)(const struct gw_module *module, void *data), void *data)
{
    return dl_iterate_phdr(visit_one, &(struct visitor){visit, data});
}

/* The loader's lists of modules, as debuggers find them. Since glibc 2.35 they are chained. */
struct module_list {
    int version;
    const struct link_map *first;
    void *unused[3];
    const struct module_list *next;
};

static bool find_list(const struct gw_module *program, void *list)
{
    for (size_t i = 0; i < program->segment_count; i++)
        for (const ElfW(Dyn) *tag = (void *)(program->base + program->segments[i].p_vaddr);
             program->segments[i].p_type == PT_DYNAMIC && tag->d_tag; tag++)
            if (tag->d_tag == DT_DEBUG)
                *(void **)list = (void *)tag->d_un.d_ptr;
    return true;
}

void gw_modules_visit_apart(void (*visit)(const struct gw_module *module))
{
    const struct module_list *list = NULL;
    gw_modules_visit(find_list, &list);
    while (list && list->version >= 2 && (list = list->next))
        for (const struct link_map *map = list->first; map; map = map->l_next) {
            struct gw_module module = {.path = map->l_name, .base = map->l_addr};
            if (!map->l_ld)
                continue;
            read_dynamic_section(&module, map->l_ld);
            visit(&module);
        }
}

struct search {
    const void *address;
    struct gw_module *found;
};

static bool copy_if_around(const struct gw_module *module, void *data)
{
    const struct search *search = data;
    *search->found = *module;
    return gw_module_contains(module, search->address);
}

bool gw_module_at(const void *address, struct gw_module *module)
{
    return gw_modules_visit(copy_if_around, &(struct search){address, module});
}

/* ---- Hash tables ---- */

/* A GNU table leaves out the symbols before `first`, which are imports. Each of its chains is a run
 * of symbols, whose hashes it holds, with the lowest bit set in the last. */
struct gnu_table {
    uint32_t bucket_count, first, filter_words, filter_shift;
    uint64_t filter[];
};

static const uint32_t *gnu_buckets(const struct gnu_table *table)
{
    return (const uint32_t *)(table->filter + table->filter_words);
}

static uint32_t gnu_hash_at(const struct gnu_table *table, uint32_t index)
{
    return gnu_buckets(table)[table->bucket_count + index - table->first];
}

static bool defines(const struct gw_module *module, uint32_t index, const char *name)
{
    const gw_symbol *symbol = &module->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && !strcmp(gw_symbol_name(module, symbol), name);
}

/* Both return the index of the definition that follows `after` in its chain, or 0. */
static uint32_t search_gnu(const struct gw_module *module, const char *name, uint32_t after)
{
    const struct gnu_table *table = (const void *)module->gnu_hash;
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    if (!table->bucket_count || !(table->filter[hash / 64 % table->filter_words] >> hash % 64 & 1))
        return 0;
    for (uint32_t i = gnu_buckets(table)[hash % table->bucket_count]; i;
         i = gnu_hash_at(table, i) & 1 ? 0 : i + 1)
        if (i > after && (gnu_hash_at(table, i) | 1) == (hash | 1) && defines(module, i, name))
            return i;
    return 0;
}

static uint32_t search_system_v(const struct gw_module *module, const char *name, uint32_t after)
{
    uint32_t bucket_count = module->hash[0], hash = 0;
    const uint32_t *buckets = module->hash + 2, *next = buckets + bucket_count;
    for (const char *at = name; *at; at++) {
        hash = (hash << 4) + (unsigned char)*at;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t i = after ? next[after] : bucket_count ? buckets[hash % bucket_count] : 0;
    while (i && !defines(module, i, name))
        i = next[i];
    return i;
}

gw_symbol *gw_module_next_version(const struct gw_module *module, const char *name,
                                  const gw_symbol *after)
{
    uint32_t index = after ? after - module->symbols : 0;
    index = module->gnu_hash ? search_gnu(module, name, index)
            : module->hash   ? search_system_v(module, name, index)
                             : 0;
    return index ? &module->symbols[index] : NULL;
}

gw_symbol *gw_module_find(const struct gw_module *module, const char *name)
{
    gw_symbol *symbol = NULL;
    do
        symbol = gw_module_next_version(module, name, symbol);
    while (symbol && module->versions &&
           module->versions[symbol - module->symbols] & HIDDEN_VERSION);
    return symbol;
}

size_t gw_module_symbol_count(const struct gw_module *module)
{
    const struct gnu_table *table = (const void *)module->gnu_hash;
    if (!table)
        return module->hash ? module->hash[1] : 0;
    uint32_t last = 0;
    for (uint32_t i = table->bucket_count; i && !last; i--)
        last = gnu_buckets(table)[i - 1];
    if (!last)
        return table->first;
    while (!(gnu_hash_at(table, last) & 1))
        last++;
    return last + 1;
}

static bool imports(const struct gw_module *module, const char *start, size_t length)
{
    const struct gnu_table *table = (const void *)module->gnu_hash;
    size_t count = table ? table->first : gw_module_symbol_count(module);
    for (size_t i = 1; i < count; i++) {
        const char *name = gw_symbol_name(module, &module->symbols[i]);
        if (module->symbols[i].st_shndx == SHN_UNDEF && *name == *start &&
            !strncmp(name, start, length))
            return true;
    }
    return false;
}

bool gw_module_imports(const struct gw_module *module, const char *name)
{
    return imports(module, name, strlen(name) + 1);
}

bool gw_module_imports_prefix(const struct gw_module *module, const char *prefix)
{
    return imports(module, prefix, strlen(prefix));
}
