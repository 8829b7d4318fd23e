/* handles.h - a fixed table from a library's handles to values, without locks or allocation
 *
 * It serves the probe's own wrappers, which can't afford the lock and the malloc of wordmap.h. Any
 * threads may use it at once, as long as none uses a handle while another changes its entry. */
#ifndef GW_HANDLES_H
#define GW_HANDLES_H

#include <stdbool.h>
#include <stdint.h>

enum { GW_HANDLE_SLOTS = 4096 };

/* Starts out zeroed. */
struct gw_handles {
    struct gw_handle_slot {
        _Atomic uint64_t handle;
        uint64_t value;
    } slots[GW_HANDLE_SLOTS];
};

/* Both return the handle's value, or 0 if it has none. */
uint64_t gw_handles_get(struct gw_handles *table, uint64_t handle);
uint64_t gw_handles_remove(struct gw_handles *table, uint64_t handle);

/* Adds or replaces. Returns false if there is no room. */
bool gw_handles_put(struct gw_handles *table, uint64_t handle, uint64_t value);

#endif
