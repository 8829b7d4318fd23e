/* guest_kinds.c - which of CUPTI's records are the guest's
 *
 * A kind that we do not use is turned on and off in CUPTI, and all its records are the guest's. One
 * that we use stays on, and an operation is the guest's if that wanted the kind when it was issued.
 */
#include <stdlib.h>

#include "cuda/guest.h"

enum { KINDS = 256 }; /* more than any release has */
#define EVERY_CONTEXT UINT32_MAX

_Atomic bool gw_guest_has_asked;
_Atomic int gw_guest_kinds_on;

static _Atomic bool is_on[KINDS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct changes {
    struct change {
        uint64_t time;
        uint32_t context;
        bool on;
    } * at;
    size_t count, room;
} changes[KINDS];

static CUptiResult remember(CUpti_ActivityKind kind, CUcontext context, bool on)
{
    uint32_t id = EVERY_CONTEXT;
    CUptiResult result = context ? GW_CUPTI(GetContextId, context, &id) : CUPTI_SUCCESS;
    pthread_mutex_lock(&lock);
    struct changes *list = &changes[kind];
    struct change *grown = list->count < list->room
                               ? list->at
                               : reallocarray(list->at, 2 * list->room + 8, sizeof *grown);
    if (grown && list->count == list->room)
        *list = (struct changes){grown, list->count, 2 * list->room + 8};
    if (!grown)
        result = CUPTI_ERROR_OUT_OF_MEMORY;
    else if (!result)
        grown[list->count++] = (struct change){gw_now(), id, on};
    pthread_mutex_unlock(&lock);
    return result;
}

static CUptiResult tell_cupti(CUpti_ActivityKind kind, CUcontext context, bool on)
{
    if (context)
        return on ? GW_CUPTI(ActivityEnableContext, context, kind)
                  : GW_CUPTI(ActivityDisableContext, context, kind);
    return on ? GW_CUPTI(ActivityEnable, kind) : GW_CUPTI(ActivityDisable, kind);
}

/* CUPTI times kernels in one way at a time. The records of both ways are alike. */
static CUptiResult run_kernels_alone(CUcontext context, bool on)
{
    const CUpti_ActivityKind ours = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    if (on && is_on[ours])
        return CUPTI_ERROR_NOT_COMPATIBLE;
    if (on)
        tell_cupti(ours, context, false);
    CUptiResult result = tell_cupti(CUPTI_ACTIVITY_KIND_KERNEL, context, on);
    if (!on || result)
        tell_cupti(ours, context, true);
    return result;
}

/* An operation that only we want must not hold up a buffer with the guest's. */
static void close_buffers(void)
{
    if (gw_cuda_inside)
        return;
    gw_cuda_inside = gw_guest_is_calling = true;
    gw_activity_catch_up();
    gw_cuda_inside = gw_guest_is_calling = false;
}

static CUptiResult set(CUpti_ActivityKind kind, CUcontext context, bool on)
{
    if (!gw_cuda_running || (unsigned)kind >= KINDS)
        return tell_cupti(kind, context, on);
    if (on && !gw_guest_has_asked) {
        gw_turns_end();
        gw_guest_clock_now();
        gw_guest_has_asked = true;
    }
    CUptiResult result = gw_activity_uses(kind) ? remember(kind, context, on)
                         : kind == CUPTI_ACTIVITY_KIND_KERNEL && gw_domains() & GW_DOMAIN_KERNEL
                             ? run_kernels_alone(context, on)
                             : tell_cupti(kind, context, on);
    if (result)
        return result;
    if (on || !context)
        gw_guest_kinds_on += on - atomic_exchange(&is_on[kind], on);
    if (on && kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE)
        GW_NOTE_ONCE(GRAPHS_TIMED_WHOLE);
    if (gw_activity_uses(kind))
        close_buffers();
    return CUPTI_SUCCESS;
}

CUptiResult gw_guest_ActivityEnable(CUpti_ActivityKind kind)
{
    return set(kind, NULL, true);
}

CUptiResult gw_guest_ActivityDisable(CUpti_ActivityKind kind)
{
    return set(kind, NULL, false);
}

CUptiResult gw_guest_ActivityEnableContext(CUcontext context, CUpti_ActivityKind kind)
{
    return context ? set(kind, context, true) : CUPTI_ERROR_INVALID_CONTEXT;
}

CUptiResult gw_guest_ActivityDisableContext(CUcontext context, CUpti_ActivityKind kind)
{
    return context ? set(kind, context, false) : CUPTI_ERROR_INVALID_CONTEXT;
}

void gw_guest_drop_kinds(void)
{
    for (unsigned kind = 0; kind < KINDS; kind++)
        if (is_on[kind])
            set(kind, NULL, false);
}

static bool was_on(CUpti_ActivityKind kind, uint64_t time, uint32_t context)
{
    const struct changes *list = &changes[kind];
    size_t i = list->count;
    while (i && (list->at[i - 1].time > time ||
                 (list->at[i - 1].context != EVERY_CONTEXT && list->at[i - 1].context != context)))
        i--;
    return i && list->at[i - 1].on;
}

/* CUPTI reports the time that it spends on buffers, and those are ours. */
static bool is_our_overhead(const CUpti_Activity *record)
{
    if (record->kind != CUPTI_ACTIVITY_KIND_OVERHEAD)
        return false;
    CUpti_ActivityOverheadKind cause = ((const CUpti_ActivityOverhead *)record)->overheadKind;
    return cause == CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH ||
           cause == CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST;
}

bool gw_guest_wants(const CUpti_Activity *record)
{
    uint32_t context;
    uint64_t issued;
    if (!gw_activity_uses(record->kind) || !gw_operation_issued(record, &issued, &context))
        return !is_our_overhead(record);
    pthread_mutex_lock(&lock);
    /* Clients ask for copies, and expect those between GPUs among them. */
    bool on = was_on(record->kind, issued, context) ||
              (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2 &&
               was_on(CUPTI_ACTIVITY_KIND_MEMCPY, issued, context));
    pthread_mutex_unlock(&lock);
    return on;
}
