/* marker.c - recording ranges and marks */
#include "probe/marker.h"

#include "probe/handles.h"
#include "probe/internal.h"

enum { TRACKED_LEVELS = 512 }; /* a push beyond these is counted, not recorded */

static GW_TLS struct stack {
    int depth;
    const struct gw_thread *writer; /* another one after a fork */
    uint64_t recorded[TRACKED_LEVELS / 64];
} stacks[3];

/* The pushes of all stacks in their order, for --kernel-rename. */
enum { MAX_LABELS = 32 };
static GW_TLS struct label {
    uint32_t site;
    uint16_t api, level;
} labels[MAX_LABELS];
static GW_TLS unsigned label_count, labels_beyond;

static struct gw_handles unrecorded_ranges;

static struct stack *stack_of(enum gw_api api)
{
    return &stacks[api == GW_API_KOKKOS ? 1 : api == GW_API_NVTX ? 2 : 0];
}

static void push_label(enum gw_api api, const char *name, int level)
{
    if (label_count < MAX_LABELS && !labels_beyond)
        labels[label_count++] =
            (struct label){gw_named_site(name ? name : "", api, GW_CLASS_PUSH), api, level};
    else
        labels_beyond++;
}

static void pop_label(enum gw_api api, int level)
{
    for (unsigned i = label_count; i--;)
        if (labels[i].api == api && labels[i].level == level) {
            memmove(labels + i, labels + i + 1, (--label_count - i) * sizeof *labels);
            return;
        }
    labels_beyond -= labels_beyond > 0;
}

uint32_t gw_marker_innermost(void)
{
    return label_count && !labels_beyond ? labels[label_count - 1].site : 0;
}

static bool enabled(enum gw_api api)
{
    return gw_domains() & (api == GW_API_KOKKOS ? GW_DOMAIN_KOKKOS : GW_DOMAIN_MARKER);
}

static bool emit(enum gw_record_type type, enum gw_api api, enum gw_class cls, const char *name,
                 uint64_t value)
{
    struct gw_thread *thread = enabled(api) ? gw_thread() : NULL;
    uint32_t site = thread ? gw_named_site(name ? name : "", api, cls) : 0;
    if (thread && !site)
        gw_count_refused();
    return site && gw_emit(thread, type, site, gw_now_counted(thread), &value, sizeof value);
}

int gw_marker_push(enum gw_api api, const char *name)
{
    struct stack *stack = stack_of(api);
    int level = stack->depth++;
    if (GW_UNLIKELY(gw_probe.modes & GW_MODE_RENAME))
        push_label(api, name, level);
    if (level >= TRACKED_LEVELS) {
        if (level == TRACKED_LEVELS && enabled(api))
            GW_NOTE(RANGES_TOO_DEEP, .number = TRACKED_LEVELS, .count = 1);
    } else if (emit(GW_REC_PUSH, api, GW_CLASS_PUSH, name, level)) {
        if (stack->writer != gw_self)
            *stack = (struct stack){.depth = stack->depth, .writer = gw_self};
        stack->recorded[level / 64] |= UINT64_C(1) << level % 64;
    }
    return level;
}

int gw_marker_pop(enum gw_api api)
{
    struct stack *stack = stack_of(api);
    struct gw_thread *thread = NULL;
    int level = stack->depth - 1;
    if (GW_UNLIKELY(gw_probe.modes & GW_MODE_RENAME) && level >= 0)
        pop_label(api, level);
    if (level < 0) {
        thread = enabled(api) ? gw_thread() : NULL; /* conversion counts it as stray */
    } else if (stack->depth--, level < TRACKED_LEVELS) {
        uint64_t bit = UINT64_C(1) << level % 64, *word = &stack->recorded[level / 64];
        thread = *word & bit && stack->writer == gw_self ? gw_self : NULL;
        *word &= ~bit;
    }
    if (thread)
        GW_EMIT(thread, POP, api, gw_now_counted(thread), 0);
    return level;
}

void gw_marker_start(enum gw_api api, const char *name, uint64_t id)
{
    if (!emit(GW_REC_RANGE_START, api, GW_CLASS_RANGE, name, id) && enabled(api))
        gw_handles_put(&unrecorded_ranges, id, true);
}

void gw_marker_stop(enum gw_api api, uint64_t id)
{
    if (!enabled(api) || gw_handles_remove(&unrecorded_ranges, id))
        return;
    struct gw_thread *thread = gw_thread_always();
    if (thread)
        GW_EMIT(thread, RANGE_STOP, 0, gw_now(), id);
}

void gw_marker_mark(enum gw_api api, const char *name)
{
    static _Atomic uint64_t last;
    emit(GW_REC_MARK, api, GW_CLASS_MARK, name, ++last);
}
