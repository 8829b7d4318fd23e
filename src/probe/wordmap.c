/* wordmap.c - linear probing, at most half full; a removal closes its gap */
#include "probe/wordmap.h"

#include <errno.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 16 };

/* The user's lock is held, so this needs no atomic addition. */
static void add_to_count(struct gw_wordmap *map, int change)
{
    atomic_store_explicit(&map->count, map->count + change, memory_order_release);
}

static bool grow(struct gw_wordmap *map)
{
    struct gw_wordmap grown = {.capacity = map->capacity ? 2 * map->capacity : FIRST_CAPACITY};
    int saved = errno;
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    errno = saved;
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].key)
            *gw_wordmap_slot(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    map->slots = grown.slots;
    map->capacity = grown.capacity;
    return true;
}

struct gw_wordmap_entry *gw_wordmap_add(struct gw_wordmap *map, uint64_t key)
{
    struct gw_wordmap_entry *entry = gw_wordmap_find(map, key);
    if (entry || !key || (2 * map->count >= map->capacity && !grow(map)))
        return entry;
    entry = gw_wordmap_slot(map, key);
    *entry = (struct gw_wordmap_entry){.key = key};
    add_to_count(map, 1);
    return entry;
}

void gw_wordmap_remove(struct gw_wordmap *map, struct gw_wordmap_entry *entry)
{
    if (!entry)
        return;
    size_t mask = map->capacity - 1, gap = entry - map->slots;
    for (size_t i = (gap + 1) & mask; map->slots[i].key; i = (i + 1) & mask)
        if (((i - gw_wordmap_home(map->slots[i].key, map->capacity)) & mask) >=
            ((i - gap) & mask)) {
            map->slots[gap] = map->slots[i];
            gap = i;
        }
    map->slots[gap].key = 0;
    add_to_count(map, -1);
}

void gw_wordmap_clear(struct gw_wordmap *map)
{
    free(map->slots);
    map->slots = NULL;
    map->capacity = 0;
    map->count = 0;
}
