/* guest_clock.c - putting the times in the guest's records on the clock that it chose
 *
 * CUPTI stays on ours, since it times the operations in flight from readings that it took before.
 */
#include <stddef.h>

#include "cuda/guest.h"
#include "cuda/records.h"

/* Where the times lie in each kind, in every version of it since CUDA 12. 0 ends a list. */
#define SPAN(type) offsetof(type, start), offsetof(type, end)
#define MOMENT(type) offsetof(type, timestamp)
#define LAUNCH(type)                                                                               \
    SPAN(type), offsetof(type, completed), offsetof(type, queued), offsetof(type, submitted)
#define KIND(name) [CUPTI_ACTIVITY_KIND_##name]
enum { MOST_TIMES = 5 };
static const uint8_t places[][MOST_TIMES] = {
    KIND(MEMCPY) = {SPAN(copy_record)}, KIND(MEMSET) = {SPAN(fill_record)},
    KIND(KERNEL) = {LAUNCH(kernel_record)}, KIND(DRIVER) = {SPAN(CUpti_ActivityAPI)},
    KIND(RUNTIME) = {SPAN(CUpti_ActivityAPI)}, KIND(CONCURRENT_KERNEL) = {LAUNCH(kernel_record)},
    KIND(MARKER) = {MOMENT(CUpti_ActivityMarker2)}, KIND(OVERHEAD) = {SPAN(CUpti_ActivityOverhead)},
    KIND(CDP_KERNEL) = {LAUNCH(CUpti_ActivityCdpKernel)},
    KIND(PREEMPTION) = {MOMENT(CUpti_ActivityPreemption)},
    KIND(ENVIRONMENT) = {MOMENT(CUpti_ActivityEnvironment)}, KIND(MEMCPY2) = {SPAN(peer_record)},
    KIND(UNIFIED_MEMORY_COUNTER) = {SPAN(CUpti_ActivityUnifiedMemoryCounter2)},
    KIND(OPENACC_DATA) = {SPAN(CUpti_ActivityOpenAcc)},
    KIND(OPENACC_LAUNCH) = {SPAN(CUpti_ActivityOpenAcc)},
    KIND(OPENACC_OTHER) = {SPAN(CUpti_ActivityOpenAcc)},
    KIND(SYNCHRONIZATION) = {SPAN(CUpti_ActivitySynchronization)},
    KIND(MEMORY) = {SPAN(CUpti_ActivityMemory)}, KIND(OPENMP) = {SPAN(CUpti_ActivityOpenMp)},
    KIND(INTERNAL_LAUNCH_API) = {SPAN(CUpti_ActivityAPI)},
    KIND(MEMORY2) = {MOMENT(CUpti_ActivityMemory3)},
    KIND(MEMORY_POOL) = {MOMENT(CUpti_ActivityMemoryPool2)},
    KIND(GRAPH_TRACE) = {SPAN(CUpti_ActivityGraphTrace)}, KIND(JIT) = {SPAN(CUpti_ActivityJit)},
    /* The library may be newer than the headers, so those from 12.8 to 13.2 go by number. */
    KIND(CUDA_EVENT) = {40}, [53] = {8, 16}, /* DEVICE_GRAPH_TRACE */
    [54] = {48, 56},                         /* MEM_DECOMPRESS */
    [55] = {24},                             /* CONFIDENTIAL_COMPUTE_ROTATION */
    [56] = {40, 48},                         /* GRAPH_HOST_NODE */
    [57] = {8},                              /* COMPUTE_ENGINE_CTX_SWITCH */
    [58] = {32, 40},                         /* HOST_LAUNCH */
};

static uint64_t CUPTIAPI usual_clock(void)
{
    return gw_clock_ns(CLOCK_REALTIME);
}

static CUpti_TimestampCallbackFunc _Atomic read_clock = usual_clock;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gw_guest_clock first; /* `ours` is 0 until it has been read */

/* Of a few readings, the one that was interrupted least. */
static struct gw_guest_clock compare(void)
{
    struct gw_guest_clock best = {0};
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < 8; i++) {
        uint64_t before = gw_now_ordered(), theirs = read_clock(), after = gw_now_ordered();
        if (after - before < least) {
            least = after - before;
            best = (struct gw_guest_clock){before <= theirs && theirs <= after, before + least / 2,
                                           theirs, 1};
        }
    }
    return best;
}

struct gw_guest_clock gw_guest_clock_now(void)
{
    pthread_mutex_lock(&lock);
    struct gw_guest_clock now = compare();
    if (!first.ours)
        first = now;
    else
        now.rate = (double)(int64_t)(now.theirs - first.theirs) / (double)(now.ours - first.ours);
    now.is_ours |= first.is_ours;
    pthread_mutex_unlock(&lock);
    return now;
}

void gw_guest_clock_convert(const struct gw_guest_clock *clock, CUpti_Activity *record)
{
    if (clock->is_ours || (unsigned)record->kind >= sizeof places / sizeof *places ||
        (record->kind == CUPTI_ACTIVITY_KIND_CUDA_EVENT && gw_cupti_version < GW_CUPTI_12_8))
        return;
    for (int i = 0; i < MOST_TIMES && places[record->kind][i]; i++) {
        uint64_t *time = (uint64_t *)((uint8_t *)record + places[record->kind][i]);
        if (*time) /* else it is unknown */
            *time = clock->theirs + (int64_t)((double)(int64_t)(*time - clock->ours) * clock->rate);
    }
}

static void choose(CUpti_TimestampCallbackFunc clock)
{
    if (!gw_cuda_running || atomic_exchange(&read_clock, clock) == clock)
        return;
    pthread_mutex_lock(&lock);
    first = compare();
    pthread_mutex_unlock(&lock);
}

CUptiResult gw_guest_ActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock)
{
    if (clock)
        choose(clock);
    return clock ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult gw_guest_GetTimestamp(uint64_t *time)
{
    if (time)
        *time = read_clock();
    return time ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

void gw_guest_drop_clock(void)
{
    choose(usual_clock);
}
