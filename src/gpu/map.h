/* map.h - a growing hash table from nonzero 64-bit keys to a few words; the user locks it */
#ifndef GW_GPU_MAP_H
#define GW_GPU_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts out zeroed. */
struct gw_map {
    struct gw_map_entry {
        uint64_t key; /* 0 in an empty slot */
        uint64_t values[3];
    } * slots;
    size_t capacity;
    _Atomic size_t count; /* may be read without the lock */
};

/* An entry stays where it is until the next addition or removal. */
struct gw_map_entry *gw_map_find(const struct gw_map *map, uint64_t key);

/* Finds the entry, or adds it with zero values. NULL if memory has run out, or for key 0. */
struct gw_map_entry *gw_map_add(struct gw_map *map, uint64_t key);

/* Another entry may move into its slot. Accepts NULL. */
void gw_map_remove(struct gw_map *map, struct gw_map_entry *entry);

void gw_map_clear(struct gw_map *map);

#endif
