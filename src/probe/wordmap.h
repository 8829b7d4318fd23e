/* wordmap.h - a growing hash table from nonzero 64-bit keys to a few words; the user locks it
 *
 * It is compiled into the plugins. Unlike util/map.h, it survives a failed allocation. */
#ifndef GW_WORDMAP_H
#define GW_WORDMAP_H

#include "probe/probe.h"

/* Starts out zeroed. */
struct gw_wordmap {
    struct gw_wordmap_entry {
        uint64_t key; /* 0 in an empty slot */
        uint64_t values[3];
    } * slots;
    size_t capacity;
    _Atomic size_t count; /* may be read without the lock */
};

/* `capacity` is a power of 2. */
GW_INLINE size_t gw_wordmap_home(uint64_t key, size_t capacity)
{
    return gw_scatter(key) >> 32 & (capacity - 1);
}

/* The key's slot, or the empty one where it belongs. */
static inline struct gw_wordmap_entry *gw_wordmap_slot(const struct gw_wordmap *map, uint64_t key)
{
    size_t i = gw_wordmap_home(key, map->capacity);
    while (map->slots[i].key && map->slots[i].key != key)
        i = (i + 1) & (map->capacity - 1);
    return &map->slots[i];
}

/* An entry stays where it is until the next addition or removal. */
static inline struct gw_wordmap_entry *gw_wordmap_find(const struct gw_wordmap *map, uint64_t key)
{
    struct gw_wordmap_entry *entry = map->slots ? gw_wordmap_slot(map, key) : NULL;
    return entry && entry->key ? entry : NULL;
}

/* The first value of the key's entry; 0 if it has none. */
static inline uint64_t gw_wordmap_get(const struct gw_wordmap *map, uint64_t key)
{
    const struct gw_wordmap_entry *entry = gw_wordmap_find(map, key);
    return entry ? entry->values[0] : 0;
}

/* Finds the entry, or adds it with zero values. NULL if memory has run out, or for key 0.
 * Preserves errno. */
struct gw_wordmap_entry *gw_wordmap_add(struct gw_wordmap *map, uint64_t key);

/* Another entry may move into its slot. Accepts NULL. */
void gw_wordmap_remove(struct gw_wordmap *map, struct gw_wordmap_entry *entry);

void gw_wordmap_clear(struct gw_wordmap *map);

#endif
