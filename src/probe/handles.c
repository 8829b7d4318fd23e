/* handles.c - open addressing within a window; a slot, once used, is never empty again */
#include "probe/handles.h"

#include <stdatomic.h>

#include "util/hash.h"

enum { WINDOW = 64 };
#define EMPTY 0
#define REMOVED UINT64_MAX
#define CLAIMED (UINT64_MAX - 1)

static bool storable(uint64_t handle)
{
    return handle != EMPTY && handle < CLAIMED;
}

static struct gw_handle_slot *slot_at(struct gw_handles *table, uint64_t handle, unsigned step)
{
    return &table->slots[(gw_hash_word(0, handle) + step) % GW_HANDLE_SLOTS];
}

static struct gw_handle_slot *find(struct gw_handles *table, uint64_t handle)
{
    for (unsigned step = 0; storable(handle) && step < WINDOW; step++) {
        struct gw_handle_slot *slot = slot_at(table, handle, step);
        uint64_t found = slot->handle;
        if (found == handle)
            return slot;
        if (found == EMPTY)
            break;
    }
    return NULL;
}

uint64_t gw_handles_get(struct gw_handles *table, uint64_t handle)
{
    const struct gw_handle_slot *slot = find(table, handle);
    return slot ? slot->value : 0;
}

uint64_t gw_handles_remove(struct gw_handles *table, uint64_t handle)
{
    struct gw_handle_slot *slot = find(table, handle);
    if (!slot)
        return 0;
    uint64_t value = slot->value;
    slot->handle = REMOVED;
    return value;
}

bool gw_handles_put(struct gw_handles *table, uint64_t handle, uint64_t value)
{
    gw_handles_remove(table, handle);
    for (unsigned step = 0; storable(handle) && step < WINDOW; step++) {
        struct gw_handle_slot *slot = slot_at(table, handle, step);
        uint64_t found = slot->handle;
        if ((found == EMPTY || found == REMOVED) &&
            atomic_compare_exchange_strong(&slot->handle, &found, CLAIMED)) {
            slot->value = value;
            slot->handle = handle;
            return true;
        }
    }
    return false;
}
