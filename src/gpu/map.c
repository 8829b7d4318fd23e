/* map.c - linear probing, at most half full; a removal closes its gap */
#include "gpu/map.h"

#include <stdlib.h>

#include "util/hash.h"

static size_t home(const struct gw_map *map, uint64_t key)
{
    return gw_hash_word(0, key) & (map->capacity - 1);
}

/* The key's slot, or the empty one where it belongs. */
static struct gw_map_entry *probe(const struct gw_map *map, uint64_t key)
{
    size_t i = home(map, key);
    while (map->slots[i].key && map->slots[i].key != key)
        i = (i + 1) & (map->capacity - 1);
    return &map->slots[i];
}

struct gw_map_entry *gw_map_find(const struct gw_map *map, uint64_t key)
{
    struct gw_map_entry *entry = map->capacity ? probe(map, key) : NULL;
    return entry && entry->key ? entry : NULL;
}

static bool grow(struct gw_map *map)
{
    struct gw_map grown = {.capacity = map->capacity ? 2 * map->capacity : 64};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].key)
            *probe(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    map->slots = grown.slots;
    map->capacity = grown.capacity;
    return true;
}

struct gw_map_entry *gw_map_add(struct gw_map *map, uint64_t key)
{
    struct gw_map_entry *entry = gw_map_find(map, key);
    if (entry || !key || (2 * map->count >= map->capacity && !grow(map)))
        return entry;
    entry = probe(map, key);
    *entry = (struct gw_map_entry){.key = key};
    map->count++;
    return entry;
}

void gw_map_remove(struct gw_map *map, struct gw_map_entry *entry)
{
    if (!entry)
        return;
    size_t mask = map->capacity - 1, gap = entry - map->slots;
    for (size_t i = (gap + 1) & mask; map->slots[i].key; i = (i + 1) & mask)
        if (((i - home(map, map->slots[i].key)) & mask) >= ((i - gap) & mask)) {
            map->slots[gap] = map->slots[i];
            gap = i;
        }
    map->slots[gap].key = 0;
    map->count--;
}

void gw_map_clear(struct gw_map *map)
{
    free(map->slots);
    map->slots = NULL;
    map->capacity = 0;
    map->count = 0;
}
