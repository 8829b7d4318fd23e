/* site.c - numbering each pair of a region and the place that calls it, and the frames of paths */
#include "probe/internal.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "probe/path.h"
#include "probe/sandbox.h"
#include "util/hash.h"

enum { SITE_SLOTS = 16384, MODULE_SLOTS = 256, PROBES = 4 };
enum { FRAME_SLOTS = 1 << 15, MOST_FRAMES = 1 << 18 };

/* Ids by the 64-bit hash of what they stand for; guarded by the process lock. An entry that has
 * been pushed out is defined again under a new id, and conversion merges the two. */
struct entry {
    uint64_t hash;
    uintptr_t address; /* in the code that it stands for, or 0 */
    uint32_t id;
};
static struct entry sites[SITE_SLOTS], modules[MODULE_SLOTS], frames[FRAME_SLOTS];
static bool used;

/* Whether any entry has had an address in a block of memory, or in one with the same low bits. A
 * module that is loaded elsewhere is spared the search of the tables. */
enum { BLOCK_BITS = 16, BLOCKS = 1 << 15 };
static uint8_t blocks_used[BLOCKS / 8];

_Atomic uint32_t gw_code_generation;

/* Frames that were defined before a fork stay in the table, where the child's hashes miss them. */
static uint64_t forks;

void gw_sites_reset(void)
{
    forks++;
    if (!used) /* spare every fork the page faults */
        return;
    memset(sites, 0, sizeof sites);
    memset(modules, 0, sizeof modules);
}

static void fill(struct entry *entry, uintptr_t address, uint32_t id)
{
    *entry = (struct entry){entry->hash, address, id};
    size_t block = (address >> BLOCK_BITS) % BLOCKS;
    blocks_used[block / 8] |= 1 << block % 8;
}

static bool may_have_entries(uintptr_t start, uintptr_t size)
{
    for (uintptr_t at = start >> BLOCK_BITS; at <= (start + size) >> BLOCK_BITS; at++)
        if (blocks_used[at % BLOCKS / 8] & 1 << at % 8)
            return true;
    return false;
}

static void forget(struct entry *table, size_t slots, uintptr_t start, uintptr_t size)
{
    for (struct entry *entry = table; entry < table + slots; entry++)
        if (entry->address - start < size)
            *entry = (struct entry){0};
}

void gw_sites_forget(uintptr_t start, uintptr_t size)
{
    if (!used || !gw_process_lock())
        return;
    if (may_have_entries(start, size)) {
        forget(sites, SITE_SLOTS, start, size);
        forget(modules, MODULE_SLOTS, start, size);
        forget(frames, FRAME_SLOTS, start, size);
    }
    gw_code_generation++;
    size_t count;
    for (struct gw_thread *const *writers = gw_writers(&count); count--;)
        for (size_t i = 0; i < 1 << GW_SITE_CACHE_BITS; i++) {
            struct gw_site_cache *slot = &writers[count]->sites[i];
            if (slot->region && (uintptr_t)slot->caller - start < size)
                slot->caller = slot; /* which no call comes from */
        }
    gw_process_unlock();
}

/* The entry for `hash`; its id is 0 if it is new. */
static struct entry *find(struct entry *table, size_t slots, uint64_t hash)
{
    struct entry *entry = NULL;
    used = true;
    for (size_t i = 0; i < PROBES; i++) {
        entry = &table[(hash + i) % slots];
        if (!entry->id || entry->hash == hash)
            break;
    }
    if (entry->hash != hash)
        *entry = (struct entry){.hash = hash};
    return entry;
}

static const char *path_of(const struct dl_phdr_info *module)
{
    return *module->dlpi_name ? module->dlpi_name : "/proc/self/exe";
}

static int match_module(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    struct gw_place *place = data;
    for (const ElfW(Phdr) *p = module->dlpi_phdr; p < module->dlpi_phdr + module->dlpi_phnum; p++)
        if (p->p_type == PT_LOAD && place->address - module->dlpi_addr - p->p_vaddr < p->p_memsz) {
            place->base = module->dlpi_addr;
            place->path = path_of(module);
        }
    for (const ElfW(Phdr) *p = module->dlpi_phdr;
         place->path && p < module->dlpi_phdr + module->dlpi_phnum; p++)
        if (p->p_type == PT_GNU_EH_FRAME)
            place->frame_index = (const uint8_t *)(module->dlpi_addr + p->p_vaddr);
    return place->path != NULL;
}

/* The loader's lock is never taken under ours: a constructor may hold it and call us. */
struct gw_place gw_place_of(uintptr_t address)
{
    struct gw_place place = {.address = address};
    int saved = errno;
    dl_iterate_phdr(match_module, &place);
    errno = saved;
    return place;
}

static uint32_t module_id(struct gw_thread *writer, const struct gw_place *place)
{
    static char path[PATH_MAX];
    struct stat file;
    if (!place->path)
        return 0;
    struct entry *entry = find(modules, MODULE_SLOTS, gw_hash_text(place->base, place->path));
    if (!entry->id && gw_sandbox_allows(GW_NEED_PATHS) && realpath(place->path, path) &&
        !stat(place->path, &file)) {
        uint32_t id = gw_new_id(GW_REC_MODULE), text = gw_blob_locked(writer, path, strlen(path));
        if (GW_EMIT(writer, MODULE, id, gw_now(), .path = text, .size = file.st_size,
                    .modified = file.st_mtime))
            fill(entry, place->address, id);
    }
    return entry->id;
}

static int reserve_module(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size, (void)data;
    struct gw_thread *writer = gw_process_lock();
    if (!writer)
        return 1;
    module_id(writer, &(struct gw_place){.base = module->dlpi_addr, .path = path_of(module)});
    gw_process_unlock();
    return 0;
}

void gw_sites_reserve(void)
{
    if (gw_hub)
        dl_iterate_phdr(reserve_module, NULL);
}

/* Returns the site with this hash. If there is none and `place` is given, defines it. */
static uint32_t site_id(uint64_t hash, const struct gw_region *region, const struct gw_place *place)
{
    struct gw_thread *writer = gw_process_lock();
    if (!writer)
        return 0;
    struct entry *entry = find(sites, SITE_SLOTS, hash);
    if (!entry->id && place) {
        struct gw_rec_site site = {
            .name = gw_blob_locked(writer, region->name, strlen(region->name)),
            .module = module_id(writer, place),
            .address = place->address - place->base,
            .api = region->api,
            .cls = region->cls,
        };
        uint32_t id = gw_new_id(GW_REC_SITE);
        if (id && site.name && gw_emit(writer, GW_REC_SITE, id, gw_now(), &site, sizeof site))
            fill(entry, place->address, id);
    }
    uint32_t id = entry->id;
    gw_process_unlock();
    return id;
}

uint32_t gw_site_lookup(struct gw_site_cache *slot, const struct gw_region *region,
                        const void *caller)
{
    uint64_t hash = gw_hash_word(gw_hash_word(0, (uintptr_t)region), (uintptr_t)caller);
    uint32_t site = site_id(hash, region, NULL);
    if (!site) {
        struct gw_place place = gw_place_of((uintptr_t)caller);
        site = site_id(hash, region, &place);
        if (gw_self) /* a site may have no name but its callers' */
            gw_self->long_call = 0;
    }
    if (site)
        *slot = (struct gw_site_cache){region, caller, site};
    return site;
}

/* The same as site_id(), for a frame. */
static uint32_t frame_id(uint64_t hash, uint32_t caller, const struct gw_place *place)
{
    struct gw_thread *writer = gw_process_lock();
    if (!writer)
        return 0;
    struct entry *entry = find(frames, FRAME_SLOTS, hash);
    uint32_t id = entry->id || !place ? 0 : gw_new_id(GW_REC_FRAME);
    if (id && id <= MOST_FRAMES &&
        GW_EMIT(writer, FRAME, id, gw_now(), caller, module_id(writer, place),
                place->address - place->base))
        fill(entry, place->address, id);
    bool ran_out = id == MOST_FRAMES + 1;
    id = entry->id;
    gw_process_unlock();
    if (ran_out)
        GW_NOTE(PATHS_TOO_MANY, .number = MOST_FRAMES);
    return id;
}

uint32_t gw_frame_id(uint32_t caller, uintptr_t address)
{
    uint64_t hash = gw_hash_word(gw_hash_word(forks, caller), address);
    uint32_t id = frame_id(hash, caller, NULL);
    if (id)
        return id;
    struct gw_place place = gw_place_of(address);
    return frame_id(hash, caller, &place);
}

uint32_t gw_named_site(const char *name, enum gw_api api, enum gw_class cls)
{
    /* The thread's cache serves names too: its key is then the hash, with no region. */
    uint64_t hash = gw_hash_text((uint64_t)api << 8 | cls, name);
    struct gw_thread *thread = gw_thread_always();
    if (!thread)
        return 0;
    struct gw_site_cache *slot = &thread->sites[hash >> (64 - GW_SITE_CACHE_BITS)];
    if (slot->region || slot->caller != (const void *)hash || !slot->site) {
        uint32_t site = site_id(hash, &(struct gw_region){name, api, cls}, &(struct gw_place){0});
        *slot = (struct gw_site_cache){NULL, (const void *)hash, site};
    }
    return slot->site;
}
