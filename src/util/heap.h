/* heap.h - taking turns by time: the earliest of many sources is at the top */
#ifndef GW_HEAP_H
#define GW_HEAP_H

#include <stdbool.h>
#include <stdint.h>

#include "util/vec.h"

struct gw_turn {
    int64_t time;
    uint32_t source; /* the lower wins a tie */
};
typedef GW_VEC(struct gw_turn) gw_heap;

static inline bool gw_turn_precedes(struct gw_turn a, struct gw_turn b)
{
    return a.time < b.time || (a.time == b.time && a.source < b.source);
}

static inline void gw_heap_add(gw_heap *heap, struct gw_turn turn)
{
    size_t i = GW_PUSH(*heap, turn);
    for (; i && gw_turn_precedes(turn, heap->at[(i - 1) / 2]); i = (i - 1) / 2)
        heap->at[i] = heap->at[(i - 1) / 2];
    heap->at[i] = turn;
}

static inline void gw_heap_replace_top(gw_heap *heap, struct gw_turn turn)
{
    size_t i = 0;
    for (size_t child; (child = 2 * i + 1) < heap->count; i = child) {
        child += child + 1 < heap->count && gw_turn_precedes(heap->at[child + 1], heap->at[child]);
        if (!gw_turn_precedes(heap->at[child], turn))
            break;
        heap->at[i] = heap->at[child];
    }
    heap->at[i] = turn;
}

static inline void gw_heap_remove_top(gw_heap *heap)
{
    heap->count--;
    gw_heap_replace_top(heap, heap->at[heap->count]);
}

#endif
