/* allocations.h - the memory that a GPU runtime has handed out
 *
 * It is recorded during pauses too, since the counter of memory in use adds it up. */
#ifndef GW_GPU_ALLOCATIONS_H
#define GW_GPU_ALLOCATIONS_H

#include "probe/gpu.h"

/* A key is an address, or else a handle with this bit, which no address has. */
#define GW_NO_ADDRESS (UINT64_C(1) << 63)

/* Does nothing if the key is known already. */
void gw_allocated(uint64_t key, uint64_t bytes, uint32_t device, enum gw_memory_kind kind);

/* Comes before the memory is freed, since another thread may then be given its address. */
void gw_freeing(uint64_t key, bool only_managed);

/* For when the runtime has let go of all that it had, without a word. */
void gw_allocations_forget(void);

#endif
