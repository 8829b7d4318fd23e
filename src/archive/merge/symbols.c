/* symbols.c - regions under their readable names, and call sites as function, file and line */
#include <inttypes.h>
#include <sys/stat.h>

#include "archive/merge/job.h"
#include "config.h"
#include "util/demangle.h"
#include "util/file.h"

#ifdef HAVE_LIBDW
#include <elfutils/libdwfl.h>
#endif

/* A call site that is waiting to be resolved. */
struct site {
    struct gw_part_context is; /* `path` is in the resolver's `paths` */
    struct gw_context_def *place;
};

/* Cuts "void space::name<T>(int) [clone .1]" down to "name". */
static void truncate_name(char *name)
{
    char *end = strrchr(name, ')');
    if (!end)
        return;
    for (int depth = 1; end > name && (depth || end[-1] == '>'); end--) {
        bool arrow = end[-1] == '>' && end - name > 1 && end[-2] == '-';
        depth += (strchr(")>", end[-1]) && !arrow) - !!strchr("(<", end[-1]);
    }
    char *start = end;
    while (start > name && !strchr(": ", start[-1]))
        start--;
    if (start < end) {
        memmove(name, start, end - start);
        name[end - start] = 0;
    }
}

static uint32_t unify_region(struct gw_job *job, const char *name, uint32_t api, uint32_t role)
{
    bool is_symbol = role == GW_ROLE_KERNEL || api == GW_API_CALLER;
    uint32_t style = role == GW_ROLE_KERNEL ? job->identity->kernel_names : GW_NAMES_WHOLE;
    char *readable = is_symbol && style != GW_NAMES_MANGLED ? gw_demangle(name) : NULL;
    if (readable && style == GW_NAMES_TRUNCATED)
        truncate_name(readable);
    uint32_t mangled = gw_job_name(job, name);
    uint32_t id = GW_INTERN(&job->regions, struct gw_region_def,
                            readable ? gw_job_name(job, readable) : mangled, mangled, api, role);
    free(readable);
    return id;
}

struct place {
    const char *function, *file; /* NULL if unknown */
    int line;
};

#ifdef HAVE_LIBDW
struct function {
    uint64_t start, size;
    const char *name;
    int index; /* local names come first in a symbol table */
};

struct module {
    Dwfl *session;
    Dwfl_Module *file;
    GW_VEC(struct function) functions; /* by rising start */
    Dwarf_Die *unit;                   /* of the last address */
    Dwarf_Addr bias;
};

/* Of a function's names, the last serves: the one with the fewest leading underscores. */
static int compare_functions(const void *first, const void *second)
{
    const struct function *a = first, *b = second;
    if (a->start != b->start)
        return GW_COMPARE(a->start, b->start);
    size_t hidden_a = strspn(a->name, "_"), hidden_b = strspn(b->name, "_");
    return hidden_a != hidden_b ? GW_COMPARE(hidden_b, hidden_a) : GW_COMPARE(a->index, b->index);
}

/* The library's own search reads the whole table for each address, and samples have thousands. */
static void list_functions(struct module *module)
{
    for (int i = 1, count = dwfl_module_getsymtab(module->file); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name =
            dwfl_module_getsym_info(module->file, i, &symbol, &start, NULL, NULL, NULL);
        if (name && symbol.st_size && symbol.st_shndx != SHN_UNDEF &&
            GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            GW_PUSH(module->functions, {start, symbol.st_size, name, i});
    }
    GW_SORT(module->functions, compare_functions);
}

static const char *find_function(const struct module *module, uint64_t address)
{
    size_t low = 0;
    for (size_t high = module->functions.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (module->functions.at[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    /* In a stripped file, the nearest symbol may be another function's. */
    const struct function *nearest = low ? &module->functions.at[low - 1] : NULL;
    return nearest && address - nearest->start < nearest->size ? nearest->name : NULL;
}

static struct module open_module(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    /* Finishing a job must not wait for a debug information server. */
    unsetenv("DEBUGINFOD_URLS");
    struct module module = {.session = dwfl_begin(&callbacks)};
    if (module.session) {
        module.file = dwfl_report_elf(module.session, path, path, -1, 0, true);
        dwfl_report_end(module.session, NULL, NULL);
    }
    if (module.file)
        list_functions(&module);
    return module;
}

/* Clang writes no address index, so units are searched by their ranges. */
static Dwarf_Line *find_line(struct module *module, uint64_t address)
{
    if (!module->unit || dwarf_haspc(module->unit, address - module->bias) <= 0)
        for (module->unit = NULL;
             (module->unit = dwfl_module_nextcu(module->file, module->unit, &module->bias));)
            if (dwarf_haspc(module->unit, address - module->bias) > 0)
                break;
    return module->unit ? dwarf_getsrc_die(module->unit, address - module->bias) : NULL;
}

static struct place look_up(struct module *module, uint64_t address)
{
    struct place place = {.function = find_function(module, address)};
    Dwarf_Line *line = module->file ? find_line(module, address) : NULL;
    if (line && !dwarf_lineno(line, &place.line))
        place.file = dwarf_linesrc(line, NULL, NULL);
    return place;
}

static void close_module(struct module *module)
{
    dwfl_end(module->session);
    free(module->functions.at);
}
#else
struct module {
    char nothing;
};
#define open_module(path) ((struct module){0})
#define look_up(module, address) ((void)(module), (struct place){0})
#define close_module(module) ((void)(module))
#endif

static int compare_modules(const struct gw_part_context *a, const struct gw_part_context *b)
{
    return a->path != b->path   ? GW_COMPARE(a->path, b->path)
           : a->size != b->size ? GW_COMPARE(a->size, b->size)
                                : GW_COMPARE(a->modified, b->modified);
}

static int compare_sites(const void *first, const void *second)
{
    const struct site *a = first, *b = second;
    int order = compare_modules(&a->is, &b->is);
    return order                            ? order
           : a->is.address != b->is.address ? GW_COMPARE(a->is.address, b->is.address)
                                            : GW_COMPARE(a->is.caller, b->is.caller);
}

/* Resolves the sites of one module, from `site` on, and returns the first of the next. */
static struct site *resolve_module(struct gw_job *job, const char *path, struct site *site,
                                   const struct site *end)
{
    const struct site *first = site;
    struct stat file;
    bool unchanged = *path == '/' && !stat(path, &file) && S_ISREG(file.st_mode) &&
                     (uint64_t)file.st_size == first->is.size &&
                     (uint64_t)file.st_mtime == first->is.modified;
    struct module module = unchanged ? open_module(path) : (struct module){0};
    /* What is not a path names a kind of memory, such as [vdso]. */
    bool is_file = *path == '/';
    if (!unchanged && is_file)
        gw_job_remark(
            job,
            GW_PATH(
                "call sites in %.2000s are only addresses: it has changed or gone since the run",
                path));
    for (; site < end && !compare_modules(&site->is, &first->is); site++) {
        if (site > first && !compare_sites(site, site - 1)) {
            *site->place = *site[-1].place;
            continue;
        }
        /* The return address is just past the call. */
        struct place place = look_up(&module, site->is.address - 1);
        char *unversioned =
            place.function ? strndup(place.function, strcspn(place.function, "@")) : NULL;
        /* Samples are added up by function, so those with none go by their file. */
        const char *function = unversioned ? unversioned
                               : site->is.caller == GW_CALL_SITE
                                   ? GW_PATH("%.255s+0x%" PRIx64, basename(path), site->is.address)
                               : is_file ? GW_PATH("(%.255s)", basename(path))
                               : *path   ? path
                                         : "(unknown)";
        *site->place = (struct gw_context_def){
            unify_region(job, function, GW_API_CALLER, GW_ROLE_FUNCTION),
            gw_job_name(job, place.file ? place.file : path), place.file ? place.line : 0, GW_NONE};
        free(unversioned);
    }
    close_module(&module);
    return site;
}

/* Turns the places of all inputs, in their order, into contexts, each below its caller's. */
static void link_contexts(struct gw_job *job, struct gw_context_def *place)
{
    GW_EACH (input, job->inputs)
        GW_EACH (context, input->part.contexts) {
            if (context->caller < GW_OUTERMOST)
                place->caller = input->map.contexts[context->caller];
            input->map.contexts[context - input->part.contexts.at] =
                gw_intern(&job->contexts, place++, sizeof *place);
        }
}

void gw_job_unify_symbols(struct gw_job *job)
{
    size_t count = 0;
    GW_EACH (input, job->inputs)
        count += input->part.contexts.count;
    struct gw_context_def *places = gw_zalloc(count, sizeof *places), *place = places;
    struct gw_intern paths = {0};
    GW_VEC(struct site) sites = {0};
    GW_EACH (input, job->inputs) {
        const struct gw_part *part = &input->part;
        GW_EACH (region, part->regions)
            input->map.regions[region - part->regions.at] =
                unify_region(job, gw_part_text(part, region->name), region->api, region->role);
        GW_EACH (context, part->contexts) {
            GW_PUSH(sites, {*context, place});
            place++;
            GW_LAST(sites).is.path = gw_intern_text(&paths, gw_part_text(part, context->path));
            GW_LAST(sites).is.caller = GW_MAX(context->caller, GW_OUTERMOST);
        }
    }
    GW_SORT(sites, compare_sites);
    for (struct site *site = sites.at; site && site < sites.at + sites.count;)
        site =
            resolve_module(job, gw_interned(&paths, site->is.path), site, sites.at + sites.count);
    link_contexts(job, places);
    free(sites.at);
    free(places);
    gw_intern_free(&paths);
}
