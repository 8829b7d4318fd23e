/* origins.c - a fixed table of recent issuing calls, which any thread may add to without a lock
 *
 * Only the calls of the last moments are looked for, so slots that have served are reused first and
 * the pages that a quiet program touches stay few. An origin that is pushed out before its
 * operations are seen leaves them without an issuer. */
#include <sys/mman.h>

#include "cuda/plugin.h"

/* Each level is tried only if the ones before it are taken by calls still in flight. */
static const uint32_t level_slots[] = {1 << 14, 1 << 16, 1 << 18, 1 << 20};
enum { LEVELS = sizeof level_slots / sizeof *level_slots };
#define CLAIMED UINT32_MAX /* in place of an id, while the slot is being written */

static struct gw_cuda_origin *levels[LEVELS];

bool gw_origins_start(void)
{
    for (int i = 0; i < LEVELS; i++) {
        levels[i] = mmap(NULL, level_slots[i] * sizeof *levels[i], PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (levels[i] == MAP_FAILED)
            return false;
    }
    return true;
}

static struct gw_cuda_origin *slot_at(int level, uint32_t id)
{
    return &levels[level][id & (level_slots[level] - 1)];
}

/* A graph has many operations, so its launch never counts as used: it gives way by age. */
static struct gw_cuda_origin *claim(uint32_t id)
{
    for (;;) {
        struct gw_cuda_origin *chosen = NULL;
        uint32_t holder = 0;
        for (int level = 0; level < LEVELS; level++) {
            struct gw_cuda_origin *slot = slot_at(level, id);
            uint32_t own = atomic_load_explicit(&slot->id, memory_order_acquire);
            bool is_free = own != CLAIMED && (!own || own == id || slot->used);
            if (is_free || (own != CLAIMED && (!chosen || id - own > id - holder))) {
                chosen = slot;
                holder = own;
            }
            if (is_free)
                break;
        }
        if (chosen && atomic_compare_exchange_strong(&chosen->id, &holder, CLAIMED))
            return chosen;
    }
}

struct gw_cuda_origin *gw_origin_keep(uint32_t id, const struct gw_origin *origin,
                                      enum gw_timing timing)
{
    /* The reader's processor had the next slot last. A loop's ids tend to rise by one stride. */
    static __thread uint32_t last;
    gw_prefetch_to_write(slot_at(0, id + (id - last)));
    last = id;
    struct gw_cuda_origin *slot = claim(id);
    if (GW_UNLIKELY(atomic_load_explicit(&slot->waiter, memory_order_relaxed)))
        gw_waiter_release(atomic_exchange(&slot->waiter, NULL), false);
    atomic_store_explicit(&slot->used, false, memory_order_relaxed);
    atomic_store_explicit(&slot->waiter, origin->waiter, memory_order_relaxed);
    atomic_store_explicit(&slot->returned, false, memory_order_relaxed);
    slot->is_kernel = false;
    slot->muted = origin->muted;
    slot->timing = timing;
    slot->dispatch = 0;
    slot->thread = origin->thread;
    slot->label = origin->label;
    slot->launch = origin->launch;
    slot->correlation = origin->correlation;
    atomic_store_explicit(&slot->id, id == CLAIMED ? 0 : id, memory_order_release);
    return slot;
}

struct gw_cuda_origin *gw_origin_find(uint32_t id)
{
    for (int level = 0; level < LEVELS && id && id != CLAIMED; level++)
        if (atomic_load_explicit(&slot_at(level, id)->id, memory_order_acquire) == id)
            return slot_at(level, id);
    return NULL;
}

/* Such a launch keeps its slot, so if there are any, some are in the first level. */
bool gw_origins_lack_kernel(void)
{
    for (const struct gw_cuda_origin *slot = levels[0]; slot < levels[0] + level_slots[0]; slot++)
        if (slot->returned && slot->is_kernel && !slot->used)
            return true;
    return false;
}
