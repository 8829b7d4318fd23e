/* copy.c - timing the copies that the runtime carries out
 *
 * A copy's times are kept with its completion signal. Usually the copy has that signal to itself,
 * and the times are read from it before the program uses it again: the program waits for nothing of
 * ours. Copies that share a signal would overwrite each other's times, so each of those gets a
 * signal of ours, and the runtime's event thread passes its completion on. */
#include "rocm/plugin.h"

#include <errno.h>
#include <stdlib.h>

#include "gpu/board.h"
#include "probe/wordmap.h"

struct copy {
    struct copy *previous, *next; /* in the order of submission; NULL once written */
    hsa_signal_t signal;          /* the one that the runtime completes */
    hsa_signal_t shared;          /* the program's, if that is another */
    struct gw_waiter *waiter;
    int64_t submitted_ns;
    struct gw_board_slot *records; /* one for each pair of ends; NULL if it is not recorded */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct copy in_flight = {.previous = &in_flight, .next = &in_flight};
static struct gw_wordmap by_signal; /* the copies that use the program's signal */
static _Atomic size_t count;

static _Atomic bool times_missed;  /* as when the SDK has taken a signal for another client */
static GW_TLS uint64_t submitting; /* the signal of the copy that is being passed on */

static void drop_records(struct copy *copy)
{
    for (struct gw_board_slot *slot; (slot = copy->records); gw_board_give_back(slot))
        copy->records = slot->next;
}

/* ---- With the lock held ---- */

/* Zeros if the signal does not hold this copy's times; conversion repairs and counts those. */
static struct gw_hsa_span read_times(const struct copy *copy)
{
    hsa_amd_profiling_async_copy_time_t time;
    if ((!gw_signal_times(copy->signal, &time.start, &time.end) &&
         GW_HSA(hsa_amd_profiling_get_async_copy_time)(copy->signal, &time)) ||
        (int64_t)gw_hsa_ns(time.end) < copy->submitted_ns - GW_NS_PER_MS) {
        times_missed = true;
        return (struct gw_hsa_span){0};
    }
    return (struct gw_hsa_span){time.start, time.end};
}

/* `span` is NULL if the copy was not seen to end. */
static void conclude(struct copy *copy, const struct gw_hsa_span *span)
{
    for (struct gw_board_slot *slot = copy->records; slot; slot = slot->next)
        gw_operation_end(&slot->operation, span);
    drop_records(copy);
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
    if (!submitted)
        drop_records(copy);
    if (copy->next)
        conclude(copy, &span);
    pthread_mutex_unlock(&lock);
    if (submitted) {
        gw_signal_expect(copy->shared, copy);
        gw_signal_set_times(copy->shared, copy, span);
        GW_HSA(hsa_signal_subtract_screlease)(copy->shared, 1);
    }
    gw_signal_reuse(copy->signal);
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

/* ---- Times that rocprofiler-sdk has taken; they come before it completes the signal ---- */

uint64_t gw_copy_submitted(void)
{
    return submitting;
}

void gw_copy_reported(uint64_t copy, uint64_t start_ns, uint64_t end_ns)
{
    struct gw_hsa_span span = {gw_hsa_time(start_ns), gw_hsa_time(end_ns)};
    gw_signal_expect((hsa_signal_t){copy}, &span);
    gw_signal_set_times((hsa_signal_t){copy}, &span, span);
}

/* ---- Submission ---- */

/* HIP sometimes names other agents than the memory's owners, to choose an engine. */
static struct gw_rec_gpu describe(const struct gw_origin *origin,
                                  const struct gw_copy_request *request)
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

/* The parts of one operation have no times of their own, so those with the same ends are one copy.
 * Returns false if memory has run out. */
static bool add_record(struct copy *copy, const struct gw_rec_gpu *record)
{
    struct gw_board_slot *slot = copy->records;
    while (slot && (slot->operation.source != record->source ||
                    slot->operation.destination != record->destination))
        slot = slot->next;
    if (slot) {
        slot->operation.bytes += record->bytes;
    } else if ((slot = gw_board_take())) {
        slot->operation = *record;
        slot->next = copy->records;
        copy->records = slot;
        gw_board_post(slot);
    }
    return slot;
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

/* May replace the signal. Returns false if memory has run out. */
static bool start_timing(const struct gw_origin *origin, const struct gw_copy_request *requests,
                         size_t request_count, hsa_signal_t *signal)
{
    struct copy *copy = malloc(sizeof *copy);
    if (!copy)
        return false;
    *copy = (struct copy){
        .signal = *signal, .waiter = origin->waiter, .submitted_ns = gw_clock_ns(CLOCK_BOOTTIME)};
    bool whole = true, shared = gw_signal_value(*signal) != 1;
    for (size_t i = 0; whole && i < request_count && gw_copy_wanted(origin); i++) {
        struct gw_rec_gpu record = describe(origin, &requests[i]);
        whole = add_record(copy, &record);
    }
    if (whole && add(copy, shared)) {
        *signal = shared ? copy->signal : *signal;
        return true;
    }
    drop_records(copy);
    free(copy);
    return false;
}

hsa_signal_t gw_copy_begin(const struct gw_copy_request *requests, size_t request_count,
                           hsa_signal_t signal)
{
    if (!signal.handle)
        return signal;
    int saved = errno;
    gw_operation_count();
    gw_signal_reuse(signal);
    struct gw_origin origin = gw_origin_now();
    if (gw_copy_wanted(&origin) || origin.waiter) {
        gw_collector_start();
        if (gw_sdk && !gw_sdk->reports(GW_COPIES) && atomic_exchange(&times_missed, false))
            gw_sdk->insist(GW_COPIES);
        if (!start_timing(&origin, requests, request_count, &signal))
            GW_NOTE_ONCE(COPIES_NO_MEMORY);
    }
    errno = saved;
    return signal;
}

/* For one copy alone. An empty one never completes its signal. */
static hsa_signal_t begin(const struct gw_copy_request *request, hsa_signal_t signal)
{
    if (request->bytes && request->to && request->from) {
        signal = gw_copy_begin(request, 1, signal);
        submitting = signal.handle;
    }
    return signal;
}

hsa_status_t gw_copy_end(hsa_status_t status, hsa_signal_t theirs, hsa_signal_t used)
{
    submitting = 0;
    if (status == HSA_STATUS_SUCCESS)
        return status;
    if (used.handle != theirs.handle) {
        GW_HSA(hsa_signal_store_screlease)(used, -1);
        return status;
    }
    pthread_mutex_lock(&lock);
    struct copy *copy = copy_with(used);
    if (copy) {
        drop_records(copy);
        finish(copy, &(struct gw_hsa_span){0});
    }
    pthread_mutex_unlock(&lock);
    return status;
}

static hsa_status_t copy_linear(void *to, hsa_agent_t to_agent, const void *from,
                                hsa_agent_t from_agent, size_t bytes, uint32_t wait_count,
                                const hsa_signal_t *waits, hsa_signal_t done)
{
    hsa_signal_t used = begin(
        &(struct gw_copy_request){(uintptr_t)to, (uintptr_t)from, bytes, to_agent, from_agent},
        done);
    return gw_copy_end(GW_HSA(hsa_amd_memory_async_copy)(to, to_agent, from, from_agent, bytes,
                                                         wait_count, waits, used),
                       done, used);
}

static hsa_status_t copy_on_engine(void *to, hsa_agent_t to_agent, const void *from,
                                   hsa_agent_t from_agent, size_t bytes, uint32_t wait_count,
                                   const hsa_signal_t *waits, hsa_signal_t done, int engine,
                                   bool force)
{
    hsa_signal_t used = begin(
        &(struct gw_copy_request){(uintptr_t)to, (uintptr_t)from, bytes, to_agent, from_agent},
        done);
    return gw_copy_end(
        GW_HSA_LIKE(copy_on_engine, hsa_amd_memory_async_copy_on_engine)(
            to, to_agent, from, from_agent, bytes, wait_count, waits, used, engine, force),
        done, used);
}

static hsa_status_t copy_rect(const hsa_pitched_ptr_t *to, const hsa_dim3_t *to_offset,
                              const hsa_pitched_ptr_t *from, const hsa_dim3_t *from_offset,
                              const hsa_dim3_t *range, hsa_agent_t agent,
                              hsa_amd_copy_direction_t direction, uint32_t wait_count,
                              const hsa_signal_t *waits, hsa_signal_t done)
{
    struct gw_copy_request request = {0};
    if (to && from && range)
        request = (struct gw_copy_request){
            .to = (uintptr_t)to->base,
            .from = (uintptr_t)from->base,
            .bytes = (uint64_t)range->x * range->y * range->z,
            .to_agent = direction == hsaDeviceToHost ? (hsa_agent_t){0} : agent,
            .from_agent = direction == hsaHostToDevice ? (hsa_agent_t){0} : agent,
        };
    hsa_signal_t used = begin(&request, done);
    return gw_copy_end(GW_HSA(hsa_amd_memory_async_copy_rect)(to, to_offset, from, from_offset,
                                                              range, agent, direction, wait_count,
                                                              waits, used),
                       done, used);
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
    gw_batches_install();
}
