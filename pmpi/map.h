/* map.h - a growing table from one word to another. */
#ifndef GW_PMPI_MAP_H
#define GW_PMPI_MAP_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* All zeros is an empty map. A slot whose value is 0 is free. */
struct gw_map {
    struct gw_map_slot {
        uint64_t key, value;
    } * slots;
    size_t capacity, count;
};

static inline size_t gw_map_home(uint64_t key, size_t capacity)
{
    return (key * UINT64_C(0x9e3779b97f4a7c15)) >> 32 & (capacity - 1);
}

/* 0 if the key is absent. */
uint64_t gw_map_get(const struct gw_map *map, uint64_t key);

/* A value of 0 removes the key. Returns false, with a note, if there is no memory for a new one. */
bool gw_map_set(struct gw_map *map, uint64_t key, uint64_t value);

/* For a map of pointers, which this locks as gw_lock() does: stores `object`, or removes the key if
 * that is NULL. Returns what the map no longer holds, for the caller to free. */
void *gw_map_swap(struct gw_map *map, pthread_mutex_t *mutex, uint64_t key, void *object);

/* Empties the map and frees its memory. */
void gw_map_clear(struct gw_map *map);

/* As calloc(), but a failure is noted in the summary. */
void *gw_allocate(size_t count, size_t size);

#pragma GCC visibility pop

#endif
