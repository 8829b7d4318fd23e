/* allocations.c - remembering each allocation's size until it is freed */
#include "gpu/allocations.h"

#include "probe/wordmap.h"

enum { BYTES, DEVICE, KIND }; /* the values of an entry */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gw_wordmap allocations;

static void write_record(const struct gw_wordmap_entry *entry, int sign)
{
    struct gw_thread *thread = gw_thread_always();
    if (thread)
        GW_EMIT(thread, MEMORY, 0, gw_now(),
                .address = entry->key & GW_NO_ADDRESS ? GW_UNKNOWN : entry->key,
                .bytes = sign * (int64_t)entry->values[BYTES], .device = entry->values[DEVICE],
                .kind = entry->values[KIND]);
}

void gw_allocated(uint64_t key, uint64_t bytes, uint32_t device, enum gw_memory_kind kind)
{
    struct gw_wordmap_entry allocation = {key, {[BYTES] = bytes, [DEVICE] = device, [KIND] = kind}};
    pthread_mutex_lock(&lock);
    struct gw_wordmap_entry *entry = bytes ? gw_wordmap_add(&allocations, key) : NULL;
    bool is_new = entry && !entry->values[BYTES];
    if (is_new)
        *entry = allocation;
    pthread_mutex_unlock(&lock);
    if (is_new)
        write_record(&allocation, 1);
}

void gw_freeing(uint64_t key, bool only_managed)
{
    struct gw_wordmap_entry allocation = {0};
    pthread_mutex_lock(&lock);
    struct gw_wordmap_entry *entry = gw_wordmap_find(&allocations, key);
    if (entry && (!only_managed || entry->values[KIND] == GW_MEMORY_MANAGED)) {
        allocation = *entry;
        gw_wordmap_remove(&allocations, entry);
    }
    pthread_mutex_unlock(&lock);
    if (allocation.key)
        write_record(&allocation, -1);
}

void gw_allocations_forget(void)
{
    pthread_mutex_lock(&lock);
    gw_wordmap_clear(&allocations);
    pthread_mutex_unlock(&lock);
}
