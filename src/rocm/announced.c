/* announced.c - a table of starts and sizes, behind a filter that needs no lock */
#include "rocm/announced.h"

#include "probe/wordmap.h"
#include "util/hash.h"

enum { TURN, BYTES, SPAN }; /* the values of an entry; one for a size has only the first */
enum { FILTER_WORDS = sizeof gw_announced_filter / sizeof *gw_announced_filter };
#define FOR_GOOD UINT64_MAX /* a turn */

_Atomic uint64_t gw_announced_filter[FILTER_WORDS];

static struct gw_wordmap entries;
static uint64_t turn;
static size_t sweep_at = 2 * GW_ANNOUNCED_KEPT;

/* A key is a hash, whose top is the destination's bit in the filter. `bytes` is 0 for a start. */
static uint64_t key_of(uint64_t to, uint64_t from, uint64_t bytes)
{
    uint64_t hash = gw_hash_word(gw_hash_word(gw_hash_word(0, to), from), bytes);
    return (uint64_t)gw_announced_bit(to) << (64 - GW_ANNOUNCED_FILTER_BITS) |
           hash >> GW_ANNOUNCED_FILTER_BITS | 1;
}

/* The filter is read meanwhile, so the bits of the entries that stay are never clear. */
static void sweep(void)
{
    static uint64_t kept[FILTER_WORDS];
    memset(kept, 0, sizeof kept);
    for (struct gw_wordmap_entry *at = entries.slots; at < entries.slots + entries.capacity; at++) {
        while (at->key && at->values[TURN] < turn - GW_ANNOUNCED_KEPT)
            gw_wordmap_remove(&entries, at);
        uint32_t bit = at->key >> (64 - GW_ANNOUNCED_FILTER_BITS);
        kept[bit / 64] |= (uint64_t)(at->key != 0) << bit % 64;
    }
    for (size_t i = 0; i < FILTER_WORDS; i++)
        atomic_store_explicit(&gw_announced_filter[i], kept[i], memory_order_relaxed);
    sweep_at = entries.count + GW_ANNOUNCED_KEPT;
}

static void raise_to(uint64_t *value, uint64_t least)
{
    if (*value < least)
        *value = least;
}

static struct gw_wordmap_entry *keep(uint64_t key, bool lasting)
{
    struct gw_wordmap_entry *entry = gw_wordmap_add(&entries, key);
    if (entry)
        raise_to(&entry->values[TURN], lasting ? FOR_GOOD : turn);
    return entry;
}

bool gw_announced_add(const struct gw_announcement *announcement)
{
    const struct gw_transfer *transfer = &announcement->transfer;
    if (entries.count >= sweep_at && announcement->first && turn > GW_ANNOUNCED_KEPT)
        sweep();
    turn++;
    if (announcement->span &&
        !keep(key_of(transfer->to, transfer->from, transfer->bytes), announcement->lasting))
        return false;
    struct gw_wordmap_entry *start =
        keep(key_of(transfer->to, transfer->from, 0), announcement->lasting);
    if (!start)
        return false;
    raise_to(&start->values[BYTES], announcement->span ? transfer->bytes : 0);
    raise_to(&start->values[SPAN], announcement->span);
    uint32_t bit = gw_announced_bit(transfer->to);
    gw_announced_filter[bit / 64] |= UINT64_C(1) << bit % 64;
    return true;
}

bool gw_announced_find(uint64_t to, uint64_t from, struct gw_announced *found)
{
    const struct gw_wordmap_entry *start = gw_wordmap_find(&entries, key_of(to, from, 0));
    if (start)
        *found = (struct gw_announced){start->values[BYTES], start->values[SPAN]};
    return start;
}

bool gw_announced_exactly(const struct gw_transfer *transfer)
{
    return gw_wordmap_find(&entries, key_of(transfer->to, transfer->from, transfer->bytes));
}
