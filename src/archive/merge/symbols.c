/* symbols.c - regions under their readable names, and call sites as function, file and line */
#include <inttypes.h>
#include <sys/stat.h>

#include "archive/merge/job.h"
#include "config.h"
#include "util/file.h"

#ifdef HAVE_LIBDW
#include <elfutils/libdwfl.h>
#endif

/* The C++ runtime's own demangler; its header is for C++ only. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

/* A call site that is waiting to be resolved. */
struct site {
    struct gw_part_context is; /* `path` is in the resolver's `paths` */
    uint32_t *id;
};

static uint32_t unify_region(struct gw_job *job, const char *name, uint32_t api, uint32_t role)
{
    bool is_symbol = (role == GW_ROLE_KERNEL || api == GW_API_CALLER) && !strncmp(name, "_Z", 2);
    char *readable = is_symbol ? __cxa_demangle(name, NULL, NULL, NULL) : NULL;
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
struct module {
    Dwfl *session;
    Dwfl_Module *file;
};

static struct module open_module(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    /* Finishing a job must not wait for a debug information server. */
    unsetenv("DEBUGINFOD_URLS");
    struct module module = {dwfl_begin(&callbacks), NULL};
    if (module.session) {
        module.file = dwfl_report_elf(module.session, path, path, -1, 0, true);
        dwfl_report_end(module.session, NULL, NULL);
    }
    return module;
}

/* Clang writes no address index, so units are searched by their ranges. */
static Dwarf_Line *find_line(Dwfl_Module *file, uint64_t address)
{
    Dwarf_Addr bias;
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(file, unit, &bias));)
        if (dwarf_haspc(unit, address - bias) > 0)
            return dwarf_getsrc_die(unit, address - bias);
    return NULL;
}

static struct place look_up(const struct module *module, uint64_t address)
{
    struct place place = {0};
    GElf_Off offset;
    GElf_Sym symbol;
    if (!module->file)
        return place;
    place.function =
        dwfl_module_addrinfo(module->file, address, &offset, &symbol, NULL, NULL, NULL);
    /* In a stripped file, the nearest symbol may be another function's. */
    if (place.function && offset >= symbol.st_size)
        place.function = NULL;
    Dwarf_Line *line = find_line(module->file, address);
    if (line && !dwarf_lineno(line, &place.line))
        place.file = dwarf_linesrc(line, NULL, NULL);
    return place;
}

static void close_module(struct module *module)
{
    dwfl_end(module->session);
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
    return order ? order : GW_COMPARE(a->is.address, b->is.address);
}

/* Resolves the sites of one module, from `site` on, and returns the first of the next. */
static struct site *resolve_module(struct gw_job *job, const char *path, struct site *site,
                                   const struct site *end)
{
    const struct site *first = site;
    struct stat file;
    bool unchanged = !stat(path, &file) && S_ISREG(file.st_mode) &&
                     (uint64_t)file.st_size == first->is.size &&
                     (uint64_t)file.st_mtime == first->is.modified;
    struct module module = unchanged ? open_module(path) : (struct module){0};
    if (!unchanged)
        gw_job_remark(
            job,
            GW_PATH(
                "call sites in %.2000s are only addresses: it has changed or gone since the run",
                path));
    for (; site < end && !compare_modules(&site->is, &first->is); site++) {
        if (site > first && site->is.address == site[-1].is.address) {
            *site->id = *site[-1].id;
            continue;
        }
        /* The return address is just past the call. */
        struct place place = look_up(&module, site->is.address - 1);
        const char *function = place.function
                                   ? place.function
                                   : GW_PATH("%.255s+0x%" PRIx64, basename(path), site->is.address);
        *site->id = GW_INTERN(&job->contexts, struct gw_context_def,
                              unify_region(job, function, GW_API_CALLER, GW_ROLE_FUNCTION),
                              gw_job_name(job, place.file ? place.file : path),
                              place.file ? place.line : 0);
    }
    close_module(&module);
    return site;
}

void gw_job_unify_symbols(struct gw_job *job)
{
    struct gw_intern paths = {0};
    GW_VEC(struct site) sites = {0};
    GW_EACH (input, job->inputs) {
        const struct gw_part *part = &input->part;
        GW_EACH (region, part->regions)
            input->map.regions[region - part->regions.at] =
                unify_region(job, gw_part_text(part, region->name), region->api, region->role);
        GW_EACH (context, part->contexts) {
            GW_PUSH(sites, {*context, &input->map.contexts[context - part->contexts.at]});
            GW_LAST(sites).is.path = gw_intern_text(&paths, gw_part_text(part, context->path));
        }
    }
    GW_SORT(sites, compare_sites);
    for (struct site *site = sites.at; site && site < sites.at + sites.count;)
        site =
            resolve_module(job, gw_interned(&paths, site->is.path), site, sites.at + sites.count);
    free(sites.at);
    gw_intern_free(&paths);
}
