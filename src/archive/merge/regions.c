/* regions.c - a job's regions under their readable names, and the places that call them */
#include "archive/merge/regions.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "archive/merge/names.h"
#include "symbols/lines.h"
#include "util/demangle.h"
#include "util/file.h"

enum { MEAN_NAME_BYTES = GW_MOST_NAME_BYTES / GW_MOST_NAMES };

struct gw_regions {
    struct gw_intern *names;
    struct gw_notes *notes;
    size_t most;
    struct usage {
        size_t names, bytes;
    } markers, others;
    GW_VEC(struct gw_region_def) all;
    struct gw_map by_symbol;
    struct gw_intern modules; /* their paths */
    struct gw_intern sites;   /* struct gw_part_context, with a `path` in `modules` */
    struct gw_intern contexts;
    uint32_t *context_of; /* by site */
};

struct gw_regions *gw_regions_create(struct gw_intern *names, struct gw_notes *notes, size_t most)
{
    struct gw_regions *r = gw_zalloc(1, sizeof *r);
    *r = (struct gw_regions){names, notes, .most = most};
    return r;
}

void gw_regions_destroy(struct gw_regions *r)
{
    free(r->all.at);
    gw_map_free(&r->by_symbol);
    gw_intern_free(&r->modules);
    gw_intern_free(&r->sites);
    gw_intern_free(&r->contexts);
    free(r->context_of);
    free(r);
}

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

static uint64_t key_of(uint32_t mangled, enum gw_api api, enum gw_class cls)
{
    return gw_pair(mangled, api * GW_CLASS_COUNT + cls);
}

/* Unlike gw_name(), this leaves nothing behind. */
static bool is_known(const struct gw_regions *r, const char *name, enum gw_api api,
                     enum gw_class cls)
{
    char *valid = gw_text_distinct(name);
    uint32_t mangled = gw_intern_find(r->names, valid, strlen(valid));
    free(valid);
    return gw_map_get(&r->by_symbol, key_of(mangled, api, cls)) != GW_NONE;
}

uint32_t gw_regions_add(struct gw_regions *r, const char *name, enum gw_api api, enum gw_class cls,
                        enum gw_kernel_names style)
{
    struct usage *used = gw_class_has(cls, GW_MARKER) ? &r->markers : &r->others;
    if ((used->names >= r->most || used->bytes >= r->most * MEAN_NAME_BYTES) &&
        !is_known(r, name, api, cls)) {
        GW_NOTES_ADD(r->notes, -1, JOB_NAMES_CUT, .number = r->most);
        name = GW_FURTHER_NAMES;
    }
    uint32_t mangled = gw_name(r->names, name);
    uint32_t id = gw_map_get(&r->by_symbol, key_of(mangled, api, cls));
    if (id != GW_NONE)
        return id;

    bool is_kernel = gw_class_kind(cls) == GW_REGION_KERNEL;
    char *readable =
        (is_kernel ? style != GW_NAMES_MANGLED : api == GW_API_PROGRAM) ? gw_demangle(name) : NULL;
    if (readable && is_kernel && style == GW_NAMES_TRUNCATED)
        truncate_name(readable);
    id = GW_PUSH(r->all, {readable ? gw_name(r->names, readable) : mangled, mangled, api, cls});
    gw_map_set(&r->by_symbol, key_of(mangled, api, cls), id);
    used->names++;
    used->bytes += strlen(name);
    free(readable);
    return id;
}

uint32_t gw_regions_add_site(struct gw_regions *r, const char *module, struct gw_part_context site)
{
    site.path = gw_intern_text(&r->modules, module);
    return gw_intern(&r->sites, &site, sizeof site);
}

/* A site that is being resolved. */
struct pending {
    const struct gw_part_context *is;
    struct gw_context_def *place;
};

static int compare_modules(const struct gw_part_context *a, const struct gw_part_context *b)
{
    return a->path != b->path   ? GW_COMPARE(a->path, b->path)
           : a->size != b->size ? GW_COMPARE(a->size, b->size)
                                : GW_COMPARE(a->modified, b->modified);
}

static int compare_sites(const void *first, const void *second)
{
    const struct gw_part_context *a = ((const struct pending *)first)->is;
    const struct gw_part_context *b = ((const struct pending *)second)->is;
    int order = compare_modules(a, b);
    return order ? order
           : a->address != b->address
               ? GW_COMPARE(a->address, b->address)
               : GW_COMPARE(a->caller == GW_CALL_SITE, b->caller == GW_CALL_SITE);
}

/* NULL unless the file is still as it was in the run. What is not a path names a kind of memory,
 * such as [vdso]. */
static struct gw_lines *open_module(struct gw_regions *r, const struct gw_part_context *site)
{
    const char *path = gw_interned(&r->modules, site->path);
    struct stat file;
    bool unchanged = *path == '/' && !stat(path, &file) && S_ISREG(file.st_mode) &&
                     (uint64_t)file.st_size == site->size &&
                     (uint64_t)file.st_mtime == site->modified;
    if (!unchanged && *path == '/')
        GW_NOTES_ADD(r->notes, -1, SITES_UNRESOLVED, .subject = path);
    struct gw_lines *lines = unchanged ? gw_lines_open(path) : NULL;
    gw_debug("merge: %s the symbols of %s", lines ? "reading" : "can't read", path);
    return lines;
}

static struct gw_context_def resolve(struct gw_regions *r, struct gw_lines *lines,
                                     const struct gw_part_context *site)
{
    const char *path = gw_interned(&r->modules, site->path);
    /* The return address is just past the call. */
    struct gw_line place = gw_lines_find(lines, site->address - 1);
    /* Samples are added up by function, so those with none go by their file. */
    char *function = place.function
                         ? gw_format("%.*s", (int)strcspn(place.function, "@"), place.function)
                     : site->caller == GW_CALL_SITE
                         ? gw_format("%.255s+0x%" PRIx64, basename(path), site->address)
                     : *path == '/' ? gw_format("(%.255s)", basename(path))
                                    : gw_format("%s", *path ? path : "(unknown)");
    uint32_t region = gw_regions_add(r, function, GW_API_PROGRAM, GW_CLASS_FUNCTION, 0);
    free(function);
    return (struct gw_context_def){region, gw_name(r->names, place.file ? place.file : path),
                                   place.file ? place.line : 0, GW_NONE};
}

void gw_regions_resolve(struct gw_regions *r)
{
    size_t count = r->sites.items.count;
    struct gw_context_def *places = gw_zalloc(count, sizeof *places);
    GW_VEC(struct pending) sorted = {0};
    for (size_t id = 0; id < count; id++)
        GW_PUSH(sorted, {gw_interned(&r->sites, id), &places[id]});
    GW_SORT(sorted, compare_sites);
    struct gw_lines *lines = NULL;
    GW_EACH (site, sorted) {
        if (site == sorted.at || compare_modules(site->is, site[-1].is)) {
            gw_lines_close(lines);
            lines = open_module(r, site->is);
        }
        *site->place = site > sorted.at && !compare_sites(site, site - 1)
                           ? *site[-1].place
                           : resolve(r, lines, site->is);
    }
    gw_lines_close(lines);

    r->context_of = gw_zalloc(count, sizeof *r->context_of);
    for (size_t id = 0; id < count; id++) {
        const struct gw_part_context *site = gw_interned(&r->sites, id);
        if (site->caller < GW_OUTERMOST)
            places[id].caller = r->context_of[site->caller];
        r->context_of[id] = gw_intern(&r->contexts, &places[id], sizeof *places);
    }
    gw_info("merge: %zu regions; %zu sites in %zu modules are %zu places in the source",
            r->all.count, count, r->modules.items.count, r->contexts.items.count);
    gw_intern_free(&r->sites);
    free(sorted.at);
    free(places);
}

uint32_t gw_context_of_site(const struct gw_regions *r, uint32_t site)
{
    return r->context_of[site];
}

const struct gw_region_def *gw_region_at(const struct gw_regions *r, uint32_t id)
{
    return id < r->all.count ? &r->all.at[id] : NULL;
}

const struct gw_context_def *gw_context_at(const struct gw_regions *r, uint32_t id)
{
    return id < r->contexts.items.count ? gw_interned(&r->contexts, id) : NULL;
}
