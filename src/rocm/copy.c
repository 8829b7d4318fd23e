/* copy.c - timing the copies that the runtime carries out
 *
 * A copy's times are kept with its completion signal. Usually the copy has that signal to itself,
 * and the times are read from it before the program uses it again: the program waits for nothing of
 * ours. Copies that share a signal would overwrite each other's times, so each of those gets a
 * signal of ours, and the runtime's event thread passes its completion on. */
#include "rocm/plugin.h"

#include <errno.h>
#include <stdlib.h>

#include "probe/wordmap.h"

struct copy {
    struct copy *previous, *next; /* in the order of submission; NULL once written */
    hsa_signal_t signal;          /* the one that the runtime completes */
    hsa_signal_t shared;          /* the program's, if that is another */
    struct gw_waiter *waiter;
    int64_t submitted_ns;
    bool recorded;
    struct gw_rec_gpu record;
};

/* What the program asked for. */
struct request {
    uint64_t to, from, bytes;
    hsa_agent_t to_agent, from_agent;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct copy in_flight = {.previous = &in_flight, .next = &in_flight};
static struct gw_wordmap by_signal; /* the copies that use the program's signal */
static _Atomic size_t count;

/* ---- With the lock held ---- */

/* Zeros if the signal does not hold this copy's times; conversion repairs and counts those. */
static struct gw_hsa_span read_times(const struct copy *copy)
{
    hsa_amd_profiling_async_copy_time_t time;
    if (GW_HSA(hsa_amd_profiling_get_async_copy_time)(copy->signal, &time) ||
        (int64_t)gw_hsa_ns(time.end) < copy->submitted_ns - GW_NS_PER_MS)
        return (struct gw_hsa_span){0};
    return (struct gw_hsa_span){time.start, time.end};
}

/* `span` is NULL if the copy was not seen to end. */
static void conclude(struct copy *copy, const struct gw_hsa_span *span)
{
    if (copy->recorded)
        gw_operation_end(&copy->record, span);
    gw_waiter_release(copy->waiter, span);
    copy->previous->next = copy->next;
    copy->next->previous = copy->previous;
    copy->next = NULL;
    count--;
}

static void finish(struct copy *copy, const struct gw_hsa_span *span)
{
    conclude(copy, span);
    if (!copy->shared.handle) { /* else it is on_shared_done()'s to free */
        gw_wordmap_remove(&by_signal, gw_wordmap_find(&by_signal, copy->signal.handle));
        free(copy);
    }
}

static void finish_ended(struct copy *copy)
{
    struct gw_hsa_span span = read_times(copy);
    finish(copy, &span);
}

static struct copy *copy_with(hsa_signal_t signal)
{
    return (struct copy *)gw_wordmap_get(&by_signal, signal.handle);
}

/* ---- Completion ---- */

void gw_copy_release_signal(hsa_signal_t signal)
{
    if (!by_signal.count)
        return;
    int saved = errno;
    pthread_mutex_lock(&lock);
    struct copy *copy = copy_with(signal);
    if (copy)
        finish_ended(copy);
    pthread_mutex_unlock(&lock);
    errno = saved;
}

static bool on_shared_done(hsa_signal_value_t value, void *data)
{
    struct copy *copy = data;
    bool submitted = value == 0;
    struct gw_hsa_span span = submitted ? read_times(copy) : (struct gw_hsa_span){0};
    pthread_mutex_lock(&lock);
    copy->recorded &= submitted;
    if (copy->next)
        conclude(copy, &span);
    pthread_mutex_unlock(&lock);
    if (submitted) {
        gw_signal_expect(copy->shared, copy);
        gw_signal_set_times(copy->shared, copy, span);
        GW_HSA(hsa_signal_subtract_screlease)(copy->shared, 1);
    }
    GW_HSA(hsa_signal_destroy)(copy->signal);
    free(copy);
    return false;
}

bool gw_copies_collect(enum gw_collect how)
{
    if (!count)
        return false;
    if (how == GW_COLLECT_OLDEST ? pthread_mutex_trylock(&lock) : pthread_mutex_lock(&lock))
        return true;
    for (struct copy *copy = in_flight.next, *next; copy != &in_flight; copy = next) {
        next = copy->next;
        int64_t value = gw_signal_value(copy->signal);
        if (value < 0 && copy->shared.handle)
            continue; /* it was refused */
        if (value <= 0)
            finish_ended(copy);
        else if (how == GW_COLLECT_ALL)
            finish(copy, NULL);
        else if (how == GW_COLLECT_OLDEST)
            break;
    }
    pthread_mutex_unlock(&lock);
    return count;
}

/* ---- Submission ---- */

/* HIP sometimes names other agents than the memory's owners, to choose an engine. */
static struct gw_rec_gpu describe(const struct gw_origin *origin, const struct request *request)
{
    struct gw_rec_gpu record = gw_operation(origin);
    uint32_t from_agent = gw_device_id_of_agent(request->from_agent.handle);
    uint32_t to_agent = gw_device_id_of_agent(request->to_agent.handle);
    record.bytes = request->bytes;
    record.device = from_agent ? from_agent : to_agent;
    gw_operation_set_ends(&record, gw_device_id_at(request->from, from_agent),
                          gw_device_id_at(request->to, to_agent), false);
    return record;
}

static bool give_own_signal(struct copy *copy)
{
    copy->shared = copy->signal;
    if (GW_HSA(hsa_signal_create)(1, 0, NULL, &copy->signal))
        return false;
    if (!GW_HSA(hsa_amd_signal_async_handler)(copy->signal, HSA_SIGNAL_CONDITION_LT, 1,
                                              on_shared_done, copy))
        return true;
    GW_HSA(hsa_signal_destroy)(copy->signal);
    return false;
}

static bool add(struct copy *copy, bool shared)
{
    if (shared && !give_own_signal(copy))
        return false;
    pthread_mutex_lock(&lock);
    struct gw_wordmap_entry *entry =
        shared ? NULL : gw_wordmap_add(&by_signal, copy->signal.handle);
    bool added = shared || (entry && !entry->values[0]);
    if (added) {
        if (entry)
            entry->values[0] = (uintptr_t)copy;
        copy->previous = in_flight.previous;
        copy->next = &in_flight;
        in_flight.previous = in_flight.previous->next = copy;
        count++;
        gw_waiter_hold(copy->waiter);
    }
    pthread_mutex_unlock(&lock);
    return added;
}

/* Returns the signal to submit the copy with. An empty copy never completes its signal. */
static hsa_signal_t begin(const struct request *request, hsa_signal_t signal)
{
    if (!signal.handle || !request->bytes || !request->to || !request->from)
        return signal;
    int saved = errno;
    gw_operation_count();
    gw_signal_reuse(signal);
    struct gw_origin origin = gw_origin_now();
    struct copy *copy = NULL;
    if (gw_copy_wanted(&origin) || origin.waiter) {
        gw_collector_start();
        if ((copy = malloc(sizeof *copy)))
            *copy = (struct copy){.signal = signal,
                                  .waiter = origin.waiter,
                                  .submitted_ns = gw_clock_ns(CLOCK_BOOTTIME),
                                  .recorded = gw_copy_wanted(&origin),
                                  .record = describe(&origin, request)};
        bool shared = gw_signal_value(signal) != 1;
        if (copy && add(copy, shared)) {
            signal = shared ? copy->signal : signal;
        } else {
            GW_NOTE_ONCE(true, "some copies are missing: there was no memory to time them");
            free(copy);
        }
    }
    errno = saved;
    return signal;
}

/* `used` is what begin() returned. */
static hsa_status_t end(hsa_status_t status, hsa_signal_t theirs, hsa_signal_t used)
{
    if (status == HSA_STATUS_SUCCESS)
        return status;
    if (used.handle != theirs.handle) {
        GW_HSA(hsa_signal_store_screlease)(used, -1);
        return status;
    }
    pthread_mutex_lock(&lock);
    struct copy *copy = copy_with(used);
    if (copy) {
        copy->recorded = false;
        finish(copy, &(struct gw_hsa_span){0});
    }
    pthread_mutex_unlock(&lock);
    return status;
}

static hsa_status_t copy_linear(void *to, hsa_agent_t to_agent, const void *from,
                                hsa_agent_t from_agent, size_t bytes, uint32_t wait_count,
                                const hsa_signal_t *waits, hsa_signal_t done)
{
    hsa_signal_t used =
        begin(&(struct request){(uintptr_t)to, (uintptr_t)from, bytes, to_agent, from_agent}, done);
    return end(GW_HSA(hsa_amd_memory_async_copy)(to, to_agent, from, from_agent, bytes, wait_count,
                                                 waits, used),
               done, used);
}

static hsa_status_t copy_on_engine(void *to, hsa_agent_t to_agent, const void *from,
                                   hsa_agent_t from_agent, size_t bytes, uint32_t wait_count,
                                   const hsa_signal_t *waits, hsa_signal_t done, int engine,
                                   bool force)
{
    hsa_signal_t used =
        begin(&(struct request){(uintptr_t)to, (uintptr_t)from, bytes, to_agent, from_agent}, done);
    return end(GW_HSA_LIKE(copy_on_engine, hsa_amd_memory_async_copy_on_engine)(
                   to, to_agent, from, from_agent, bytes, wait_count, waits, used, engine, force),
               done, used);
}

static hsa_status_t copy_rect(const hsa_pitched_ptr_t *to, const hsa_dim3_t *to_offset,
                              const hsa_pitched_ptr_t *from, const hsa_dim3_t *from_offset,
                              const hsa_dim3_t *range, hsa_agent_t agent,
                              hsa_amd_copy_direction_t direction, uint32_t wait_count,
                              const hsa_signal_t *waits, hsa_signal_t done)
{
    struct request request = {0};
    if (to && from && range)
        request = (struct request){
            .to = (uintptr_t)to->base,
            .from = (uintptr_t)from->base,
            .bytes = (uint64_t)range->x * range->y * range->z,
            .to_agent = direction == hsaDeviceToHost ? (hsa_agent_t){0} : agent,
            .from_agent = direction == hsaHostToDevice ? (hsa_agent_t){0} : agent,
        };
    hsa_signal_t used = begin(&request, done);
    return end(GW_HSA(hsa_amd_memory_async_copy_rect)(to, to_offset, from, from_offset, range,
                                                      agent, direction, wait_count, waits, used),
               done, used);
}

static hsa_status_t copy_batch(const void *operations, uint32_t operation_count,
                               uint32_t wait_count, const hsa_signal_t *waits)
{
    gw_operation_count();
    GW_NOTE_ONCE(true, "some copies are missing: those of hsa_amd_memory_async_batch_copy can't "
                       "be traced");
    return GW_HSA_LIKE(copy_batch, hsa_amd_memory_async_batch_copy)(operations, operation_count,
                                                                    wait_count, waits);
}

/* The switch is for the whole process. */
static hsa_status_t keep_profiling(bool enable)
{
    (void)enable;
    return GW_HSA(hsa_amd_profiling_async_copy_enable)(true);
}

void gw_copies_install(void)
{
    keep_profiling(true);
    GW_HOOK(hsa_amd_profiling_async_copy_enable, keep_profiling);
    GW_HOOK(hsa_amd_memory_async_copy, copy_linear);
    GW_HOOK(hsa_amd_memory_async_copy_on_engine, copy_on_engine);
    GW_HOOK(hsa_amd_memory_async_copy_rect, copy_rect);
    GW_HOOK(hsa_amd_memory_async_batch_copy, copy_batch);
}
