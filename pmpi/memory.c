/* memory.c - allocations that may fail */
#include "pmpi/memory.h"

#include <errno.h>
#include <stdlib.h>

static GW_SLOW void note_failure(void)
{
    GW_NOTE_ONCE(MPI_NO_MEMORY);
}

GW_SLOW void *gw_allocate(size_t count, size_t size)
{
    int saved = errno;
    void *memory = calloc(count, size);
    errno = saved;
    if (!memory)
        note_failure();
    return memory;
}

bool gw_store(struct gw_wordmap *map, uint64_t key, uint64_t value)
{
    if (!value) {
        gw_wordmap_remove(map, gw_wordmap_find(map, key));
        return true;
    }
    struct gw_wordmap_entry *entry = gw_wordmap_add(map, key);
    if (entry)
        entry->values[0] = value;
    else if (key)
        note_failure();
    return entry;
}

void *gw_swap(struct gw_wordmap *map, pthread_mutex_t *mutex, uint64_t key, void *object)
{
    pthread_mutex_t *held = gw_lock(mutex);
    void *old = (void *)gw_wordmap_get(map, key);
    bool stored = gw_store(map, key, (uintptr_t)object);
    gw_unlock(held);
    return stored ? old : object;
}
