/* places.c - from a return address to a module of the rank's table, without the loader's lock */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "io/internal.h"
#include "probe/library.h"
#include "probe/sandbox.h"
#include "util/hash.h"

enum { MOST_MODULES = 2048, PATH_BYTES = 256 << 10, HINTS = 256, NO_ID = GW_FILE_MODULES + 1 };

/* The process's modules, in the order of their loading. Entries are only added. */
static struct module {
    uintptr_t start, base;
    _Atomic uintptr_t size; /* 0 once another has taken its place */
    const char *path;
    _Atomic uint32_t id; /* in the table, from 1; 0 until it is needed */
    bool is_plugin;
} modules[MOST_MODULES];
static _Atomic size_t module_count;
static _Atomic uint16_t hints[HINTS];

static void watch(const struct gw_module *module)
{
    static char paths[PATH_BYTES];
    static size_t used;
    const char *path = gw_module_is_program(module) ? "/proc/self/exe" : module->path;
    for (struct module *old = modules; old < modules + module_count; old++) {
        if (old->start == module->start && old->size == module->size && !strcmp(old->path, path))
            return;
        if (old->start < module->start + module->size && module->start < old->start + old->size)
            old->size = 0;
    }
    size_t bytes = strlen(path) + 1;
    if (module_count == MOST_MODULES || bytes > PATH_BYTES - used)
        return;
    const char *slash = strrchr(path, '/');
    modules[module_count] = (struct module){
        module->start, module->base, module->size, memcpy(paths + used, path, bytes),
        .is_plugin = slash && !strncmp(slash, "/gpuwrap-", strlen("/gpuwrap-"))};
    used += bytes;
    module_count++;
}

static bool includes_none(const struct gw_module *module)
{
    (void)module;
    return false;
}

const struct gw_family gw_io_family = {.includes = includes_none, .watch = watch};

static bool contains(const struct module *module, const void *address)
{
    return (uintptr_t)address - module->start <
           atomic_load_explicit(&module->size, memory_order_relaxed);
}

GW_INLINE struct module *module_at(const void *address)
{
    _Atomic uint16_t *hint = &hints[((uintptr_t)address >> 12) % HINTS];
    struct module *module = &modules[atomic_load_explicit(hint, memory_order_acquire)];
    if (GW_LIKELY(contains(module, address)))
        return module;
    for (size_t i = module_count; i--;)
        if (contains(&modules[i], address)) {
            *hint = i;
            return &modules[i];
        }
    return NULL;
}

bool gw_io_is_ours(const void *caller)
{
    const struct module *module = module_at(caller);
    return module ? module->is_plugin : gw_is_in_probe(caller);
}

static uint32_t enter(struct gw_file_table *table, const char *name)
{
    char path[GW_FILE_PATH_BYTES];
    struct stat file;
    ssize_t length = strcmp(name, "/proc/self/exe")
                         ? (ssize_t)gw_io_path(path, AT_FDCWD, name, strlen(name))
                         : readlink(name, path, sizeof path);
    if (length <= 0 || syscall(SYS_newfstatat, AT_FDCWD, name, &file, 0))
        return NO_ID;
    uint64_t hash = gw_hash(gw_hash_word(file.st_size, file.st_mtime), path, length) | 1;
    for (uint32_t i = 0; i < GW_FILE_MODULES; i++)
        if (__atomic_load_n(&table->modules[i].hash, __ATOMIC_ACQUIRE) == hash)
            return i + 1;
    if (table->modules_taken >= GW_FILE_MODULES)
        return NO_ID;
    uint32_t index = __atomic_fetch_add(&table->modules_taken, 1, __ATOMIC_RELAXED);
    if (index >= GW_FILE_MODULES)
        return NO_ID;
    struct gw_file_module *module = &table->modules[index];
    module->size = file.st_size;
    module->modified = file.st_mtime;
    module->path = gw_io_keep_text(table, path, length);
    __atomic_store_n(&module->hash, hash, __ATOMIC_RELEASE);
    return index + 1;
}

static __attribute__((noinline)) uint32_t first_id(struct module *module)
{
    int saved = errno;
    module->id = gw_sandbox_allows(GW_NEED_PATHS) ? enter(gw_io_table, module->path) : NO_ID;
    errno = saved;
    return module->id;
}

uint64_t gw_io_place(const void *caller)
{
    struct module *module = module_at(caller);
    if (GW_UNLIKELY(!module))
        return 0;
    uint32_t id = atomic_load_explicit(&module->id, memory_order_relaxed);
    id = GW_LIKELY(id) ? id : first_id(module);
    return id == NO_ID ? 0
                       : (uint64_t)id << GW_FILE_ADDRESS_BITS | ((uintptr_t)caller - module->base);
}
