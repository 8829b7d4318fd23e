/* symbols.c - regions under their readable names, and call sites as function, file and line */
#include <inttypes.h>
#include <sys/stat.h>

#include "archive/merge/job.h"
#include "symbols/lines.h"
#include "util/demangle.h"
#include "util/file.h"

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

static uint32_t unify_region(struct gw_job *job, const char *name, uint32_t api, uint32_t cls)
{
    bool is_kernel = gw_class_kind(cls) == GW_REGION_KERNEL;
    bool is_symbol = is_kernel || api == GW_API_PROGRAM;
    uint32_t style = is_kernel ? job->identity->kernel_names : GW_NAMES_WHOLE;
    char *readable = is_symbol && style != GW_NAMES_MANGLED ? gw_demangle(name) : NULL;
    if (readable && style == GW_NAMES_TRUNCATED)
        truncate_name(readable);
    uint32_t mangled = gw_job_name(job, name);
    uint32_t id = GW_INTERN(&job->regions, struct gw_region_def,
                            readable ? gw_job_name(job, readable) : mangled, mangled, api, cls);
    free(readable);
    return id;
}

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
    struct gw_lines *lines = unchanged ? gw_lines_open(path) : NULL;
    /* What is not a path names a kind of memory, such as [vdso]. */
    bool is_file = *path == '/';
    if (!unchanged && is_file)
        GW_JOB_NOTE(job, -1, SITES_UNRESOLVED, .subject = path);
    for (; site < end && !compare_modules(&site->is, &first->is); site++) {
        if (site > first && !compare_sites(site, site - 1)) {
            *site->place = *site[-1].place;
            continue;
        }
        /* The return address is just past the call. */
        struct gw_line place = gw_lines_find(lines, site->is.address - 1);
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
            unify_region(job, function, GW_API_PROGRAM, GW_CLASS_FUNCTION),
            gw_job_name(job, place.file ? place.file : path), place.file ? place.line : 0, GW_NONE};
        free(unversioned);
    }
    gw_lines_close(lines);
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
                unify_region(job, gw_part_text(part, region->name), region->api, region->cls);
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
