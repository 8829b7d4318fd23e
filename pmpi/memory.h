/* memory.h - allocating and storing; a failure is noted in the summary */
#ifndef GW_PMPI_MEMORY_H
#define GW_PMPI_MEMORY_H

#include "pmpi/library.h"
#include "probe/wordmap.h"

#pragma GCC visibility push(hidden)

/* As calloc(), but preserves errno. */
void *gw_allocate(size_t count, size_t size);

/* Sets what gw_wordmap_get() gives; a value of 0 removes the key. Returns false on failure. */
bool gw_store(struct gw_wordmap *map, uint64_t key, uint64_t value);

/* For a map of pointers, which this locks as gw_lock() does: stores `object`, or removes the key if
 * that is NULL. Returns what the map no longer holds, for the caller to free. */
void *gw_swap(struct gw_wordmap *map, pthread_mutex_t *mutex, uint64_t key, void *object);

#pragma GCC visibility pop

#endif
