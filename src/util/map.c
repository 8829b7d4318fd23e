/* map.c - hash tables with linear probing */
#include "util/map.h"

static void grow(struct gw_map *map)
{
    struct gw_map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->slots = gw_zalloc(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].used)
            *gw_map_find_slot(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void gw_map_set(struct gw_map *map, uint64_t key, uint32_t value)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    struct gw_map_slot *slot = gw_map_find_slot(map, key);
    map->count += !slot->used;
    *slot = (struct gw_map_slot){key, value, true};
}

void gw_map_remove(struct gw_map *map, uint64_t key)
{
    struct gw_map_slot *slot = map->count ? gw_map_find_slot(map, key) : NULL;
    if (!slot || !slot->used)
        return;
    slot->used = false;
    map->count--;
    /* Whatever probed past the hole must find its place again. */
    size_t mask = map->capacity - 1;
    for (size_t i = (slot - map->slots + 1) & mask; map->slots[i].used; i = (i + 1) & mask) {
        struct gw_map_slot moved = map->slots[i];
        map->slots[i].used = false;
        *gw_map_find_slot(map, moved.key) = moved;
    }
}

void gw_map_free(struct gw_map *map)
{
    free(map->slots);
    *map = (struct gw_map){0};
}

/* Leaves in `hash` the key that the data has, or would get. */
static uint32_t find(const struct gw_intern *table, const void *data, size_t size, uint64_t *hash)
{
    *hash = gw_hash(0, data, size);
    for (uint32_t id; (id = gw_map_get(&table->by_hash, *hash)) != GW_NONE; ++*hash) {
        const struct gw_bytes *item = &table->items.at[id];
        if (item->size == size && (!size || !memcmp(item->data, data, size)))
            return id;
    }
    return GW_NONE;
}

uint32_t gw_intern_find(const struct gw_intern *table, const void *data, size_t size)
{
    return find(table, data, size, &(uint64_t){0});
}

uint32_t gw_intern(struct gw_intern *table, const void *data, size_t size)
{
    uint64_t hash;
    uint32_t id = find(table, data, size, &hash);
    if (id != GW_NONE)
        return id;
    char *copy = gw_zalloc(size + 1, 1);
    if (size)
        memcpy(copy, data, size);
    gw_map_set(&table->by_hash, hash, table->items.count);
    return GW_PUSH(table->items, {copy, size});
}

uint32_t gw_intern_text(struct gw_intern *table, const char *text)
{
    return gw_intern(table, text, strlen(text));
}

void gw_intern_free(struct gw_intern *table)
{
    GW_EACH (item, table->items)
        free(item->data);
    free(table->items.at);
    gw_map_free(&table->by_hash);
    *table = (struct gw_intern){0};
}
