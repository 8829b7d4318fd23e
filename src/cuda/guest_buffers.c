/* guest_buffers.c - handing the guest copies of its records, in buffers of its own
 *
 * We flush often, and a guest's buffers are large and may be rationed. So its records wait here
 * until they fill one, or it flushes. */
#include <stdlib.h>

#include "cuda/guest.h"

/* The guest's functions are called under this lock, and may call CUPTI. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static CUpti_BuffersCallbackRequestFunc _Atomic request;
static CUpti_BuffersCallbackCompleteFunc _Atomic complete;
static _Atomic bool exiting, has_loan;
static _Atomic size_t dropped_records;
__thread bool gw_guest_is_calling;

static struct loan {
    uint8_t *bytes;
    size_t size, most_records;
    CUpti_BuffersCallbackCompleteFunc complete;
} loan;

/* Each record follows a word with its size. */
static struct {
    uint8_t *bytes;
    size_t end, room, records;
} waiting;

static void borrow(void)
{
    CUpti_BuffersCallbackCompleteFunc ends_it = complete;
    if (has_loan || !ends_it)
        return;
    loan = (struct loan){.complete = ends_it};
    gw_guest_is_calling = true;
    request(&loan.bytes, &loan.size, &loan.most_records);
    gw_guest_is_calling = false;
    has_loan = loan.bytes;
}

/* CUPTI may hold a lock that the guest is waiting for, so this does not wait for ours. That is held
 * only to copy or to flush, and both borrow as well. */
static void try_to_borrow(void)
{
    if (has_loan || exiting || gw_guest_is_calling || pthread_mutex_trylock(&lock))
        return;
    borrow();
    pthread_mutex_unlock(&lock);
}

void gw_guest_borrow(void)
{
    if (gw_guest_kinds_on)
        try_to_borrow();
}

static void give_back(size_t filled)
{
    has_loan = false;
    gw_guest_is_calling = true;
    loan.complete(NULL, 0, loan.bytes, loan.size, filled);
    gw_guest_is_calling = false;
}

static size_t size_at(size_t place)
{
    return *(const size_t *)(waiting.bytes + place);
}

/* Moves records from `*place` on into the loan. Returns their bytes. */
static size_t fill(size_t *place)
{
    size_t filled = 0, most = loan.most_records ? loan.most_records : SIZE_MAX;
    for (size_t size; most-- && waiting.records && (size = size_at(*place)) <= loan.size - filled;
         filled += size, waiting.records--) {
        memcpy(loan.bytes + filled, waiting.bytes + *place + sizeof size, size);
        *place += sizeof size + size;
    }
    return filled;
}

/* As CUPTI does, this drops the records for which the guest gives no room. */
static void deliver(bool all)
{
    size_t place = 0;
    while (waiting.records) {
        borrow();
        size_t bytes = waiting.end - place - waiting.records * sizeof(size_t);
        if (has_loan && !all && bytes < loan.size &&
            (!loan.most_records || waiting.records < loan.most_records))
            break;
        size_t filled = has_loan ? fill(&place) : 0;
        if (has_loan)
            give_back(filled);
        if (!filled) {
            dropped_records += waiting.records;
            waiting.records = 0;
            place = waiting.end;
        }
    }
    if (place)
        memmove(waiting.bytes, waiting.bytes + place, waiting.end -= place);
}

static CUpti_Activity *keep(const CUpti_Activity *record, size_t size)
{
    size_t end = waiting.end + sizeof size + size;
    if (end > waiting.room) {
        uint8_t *grown = realloc(waiting.bytes, 2 * end);
        if (!grown)
            return NULL;
        waiting.bytes = grown;
        waiting.room = 2 * end;
    }
    memcpy(waiting.bytes + waiting.end, &size, sizeof size);
    waiting.end = end;
    waiting.records++;
    return memcpy(waiting.bytes + end - size, record, size);
}

void gw_guest_take(uint8_t *bytes, size_t filled, size_t dropped)
{
    if (!gw_guest_has_asked || !complete)
        return;
    pthread_mutex_lock(&lock);
    struct gw_guest_clock clock = gw_guest_clock_now();
    CUpti_Activity *next = NULL;
    for (bool more = !GW_CUPTI(ActivityGetNextRecord, bytes, filled, &next); more;) {
        const CUpti_Activity *record = next;
        more = !GW_CUPTI(ActivityGetNextRecord, bytes, filled, &next);
        if (!gw_guest_wants(record))
            continue;
        const uint8_t *end = more ? (const uint8_t *)next : bytes + filled;
        CUpti_Activity *copy = keep(record, end - (const uint8_t *)record);
        if (copy)
            gw_guest_clock_convert(&clock, copy);
        dropped += !copy;
    }
    dropped_records += dropped;
    if (!exiting && !gw_guest_is_calling)
        deliver(false);
    pthread_mutex_unlock(&lock);
}

void gw_guest_exit_begins(void)
{
    exiting = true;
}

CUptiResult gw_guest_ActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc new_request,
                                               CUpti_BuffersCallbackCompleteFunc new_complete)
{
    if (!new_request || !new_complete)
        return CUPTI_ERROR_INVALID_PARAMETER;
    request = new_request;
    complete = new_complete;
    return CUPTI_SUCCESS;
}

CUptiResult gw_guest_ActivityFlushAll(uint32_t flags)
{
    if (!complete || gw_guest_is_calling)
        return CUPTI_ERROR_INVALID_OPERATION;
    if (!gw_cuda_running) /* a forked child has no records */
        return CUPTI_SUCCESS;
    CUptiResult result = gw_activity_flush(flags);
    pthread_mutex_lock(&lock);
    deliver(true);
    if (has_loan)
        give_back(0);
    pthread_mutex_unlock(&lock);
    if (gw_activity_has_buffers() &&
        (gw_guest_kinds_on || !(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)))
        try_to_borrow();
    return result;
}

CUptiResult gw_guest_ActivityFlush(CUcontext context, uint32_t stream, uint32_t flags)
{
    (void)context, (void)stream;
    return gw_guest_ActivityFlushAll(flags);
}

CUptiResult gw_guest_ActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    (void)context, (void)stream;
    if (!count)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *count = atomic_exchange(&dropped_records, 0);
    return CUPTI_SUCCESS;
}

/* These two describe our buffers, and must not change while those are in use. */
CUptiResult gw_guest_ActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *size,
                                          void *value)
{
    if (attribute == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER ||
        attribute == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER)
        return size && value ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
    return GW_CUPTI(ActivitySetAttribute, attribute, size, value);
}

void gw_guest_drop_buffers(void)
{
    if (!gw_cuda_running)
        return;
    pthread_mutex_lock(&lock);
    complete = NULL;
    has_loan = false;
    waiting.end = waiting.records = 0;
    pthread_mutex_unlock(&lock);
}
