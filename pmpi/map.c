/* map.c - open addressing with linear probing */
#include "pmpi/map.h"

#include <errno.h>
#include <stdlib.h>

#include "pmpi/library.h"

enum { FIRST_CAPACITY = 16 };

GW_SLOW void *gw_allocate(size_t count, size_t size)
{
    int saved = errno;
    void *memory = calloc(count, size);
    errno = saved;
    if (!memory)
        GW_NOTE_ONCE(true, "some MPI records are missing for want of memory; see ulimit -v");
    return memory;
}

/* The key's slot, or the free one that it would take. */
static struct gw_map_slot *find(const struct gw_map *map, uint64_t key)
{
    size_t i = gw_map_home(key, map->capacity);
    while (map->slots[i].value && map->slots[i].key != key)
        i = (i + 1) & (map->capacity - 1);
    return &map->slots[i];
}

uint64_t gw_map_get(const struct gw_map *map, uint64_t key)
{
    return map->count ? find(map, key)->value : 0;
}

static bool grow(struct gw_map *map)
{
    size_t capacity = map->capacity ? 2 * map->capacity : FIRST_CAPACITY;
    struct gw_map grown = {gw_allocate(capacity, sizeof *map->slots), capacity, map->count};
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value)
            *find(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = grown;
    return true;
}

/* Moves later slots back over the gap, so that no search stops short of them. */
static void vacate(struct gw_map *map, size_t gap)
{
    size_t mask = map->capacity - 1;
    for (size_t i = (gap + 1) & mask; map->slots[i].value; i = (i + 1) & mask)
        if (((i - gw_map_home(map->slots[i].key, map->capacity)) & mask) >= ((i - gap) & mask)) {
            map->slots[gap] = map->slots[i];
            gap = i;
        }
    map->slots[gap].value = 0;
    map->count--;
}

bool gw_map_set(struct gw_map *map, uint64_t key, uint64_t value)
{
    bool present = gw_map_get(map, key);
    if (!value) {
        if (present)
            vacate(map, find(map, key) - map->slots);
        return true;
    }
    if (!present && 2 * map->count >= map->capacity && !grow(map))
        return false;
    *find(map, key) = (struct gw_map_slot){key, value};
    map->count += !present;
    return true;
}

void *gw_map_swap(struct gw_map *map, pthread_mutex_t *mutex, uint64_t key, void *object)
{
    pthread_mutex_t *held = gw_lock(mutex);
    void *old = (void *)gw_map_get(map, key);
    bool stored = gw_map_set(map, key, (uintptr_t)object);
    gw_unlock(held);
    return stored ? old : object;
}

void gw_map_clear(struct gw_map *map)
{
    free(map->slots);
    *map = (struct gw_map){0};
}
