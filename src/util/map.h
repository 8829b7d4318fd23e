/* map.h - hash tables: numbers by number, and dense ids by content */
#ifndef GW_MAP_H
#define GW_MAP_H

#include <stdbool.h>
#include <stdint.h>

#include "util/hash.h"
#include "util/vec.h"

#define GW_NONE UINT32_MAX

/* Zeroed means empty. */
struct gw_map {
    struct gw_map_slot {
        uint64_t key;
        uint32_t value;
        bool used;
    } * slots;
    size_t count, capacity;
};

/* The key's slot, or the empty one where it belongs. */
static inline struct gw_map_slot *gw_map_find_slot(const struct gw_map *map, uint64_t key)
{
    size_t i = gw_hash_word(0, key ^ key >> 29) & (map->capacity - 1);
    while (map->slots[i].used && map->slots[i].key != key)
        i = (i + 1) & (map->capacity - 1);
    return &map->slots[i];
}

/* GW_NONE if the key is absent. */
static inline uint32_t gw_map_get(const struct gw_map *map, uint64_t key)
{
    const struct gw_map_slot *slot = map->count ? gw_map_find_slot(map, key) : NULL;
    return slot && slot->used ? slot->value : GW_NONE;
}
void gw_map_set(struct gw_map *map, uint64_t key, uint32_t value);
void gw_map_remove(struct gw_map *map, uint64_t key);
void gw_map_free(struct gw_map *map);

/* How often this has been called with the key before. */
static inline uint32_t gw_map_visit(struct gw_map *map, uint64_t key)
{
    uint32_t earlier = gw_map_get(map, key) + 1;
    gw_map_set(map, key, earlier);
    return earlier;
}

/* The index in `vec` that `map` has for `key`. The item is evaluated and pushed only if it is new.
 */
#define GW_FIND_OR_PUSH(map, key, vec, ...)                                                        \
    ({                                                                                             \
        uint64_t key_ = (key);                                                                     \
        uint32_t index_ = gw_map_get(map, key_);                                                   \
        if (index_ >= (vec).count)                                                                 \
            gw_map_set(map, key_, index_ = GW_PUSH(vec, __VA_ARGS__));                             \
        index_;                                                                                    \
    })

static inline uint64_t gw_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

struct gw_bytes {
    char *data;
    size_t size;
};

/* Numbers distinct byte strings 0, 1, 2... Copies never move, and a NUL follows each. */
struct gw_intern {
    GW_VEC(struct gw_bytes) items;
    struct gw_map by_hash;
};

uint32_t gw_intern(struct gw_intern *table, const void *data, size_t size);
uint32_t gw_intern_text(struct gw_intern *table, const char *text);

/* GW_NONE if the table lacks it. */
uint32_t gw_intern_find(const struct gw_intern *table, const void *data, size_t size);
void gw_intern_free(struct gw_intern *table);

/* For structs without padding. */
#define GW_INTERN(table, type, ...) gw_intern(table, &(type){__VA_ARGS__}, sizeof(type))

static inline void *gw_interned(const struct gw_intern *table, uint32_t id)
{
    return table->items.at[id].data;
}

#endif
