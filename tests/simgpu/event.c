/* event.c - KFD events, which are how a GPU interrupt wakes a host thread. */
#include "sim.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct event {
    bool used, auto_reset, has_age;
    bool signaled; /* set with nobody waiting, and not yet consumed */
    unsigned waiters;
    uint64_t age; /* 1 + the number of times it was set */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct event events[KFD_SIGNAL_EVENT_LIMIT];

static struct event *find(uint32_t id)
{
    return id < KFD_SIGNAL_EVENT_LIMIT && events[id].used ? &events[id] : NULL;
}

int event_create(struct kfd_ioctl_create_event_args *args)
{
    pthread_mutex_lock(&lock);
    uint32_t id = 1;
    while (id < KFD_SIGNAL_EVENT_LIMIT && (events[id].used || events[id].waiters))
        id++;
    if (id < KFD_SIGNAL_EVENT_LIMIT)
        events[id] = (struct event){.used = true,
                                    .auto_reset = args->auto_reset,
                                    .has_age = args->event_type == KFD_IOC_EVENT_SIGNAL,
                                    .age = 1};
    pthread_mutex_unlock(&lock);
    if (id == KFD_SIGNAL_EVENT_LIMIT)
        return -ENOSPC;

    args->event_id = args->event_slot_index = args->event_trigger_data = id;
    args->event_page_offset = SIM_PAGE; /* any nonzero value makes the thunk assign a mailbox */
    return 0;
}

int event_destroy(uint32_t id)
{
    pthread_mutex_lock(&lock);
    struct event *e = find(id);
    if (e) {
        e->used = false;
        e->age++;
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
    return e ? 0 : -EINVAL;
}

int event_set(uint32_t id)
{
    pthread_mutex_lock(&lock);
    struct event *e = find(id);
    if (e) {
        e->signaled = !e->auto_reset || !e->waiters;
        e->age++;
        if (e->waiters)
            pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
    return e ? 0 : -EINVAL;
}

int event_reset(uint32_t id)
{
    pthread_mutex_lock(&lock);
    struct event *e = find(id);
    if (e)
        e->signaled = false;
    pthread_mutex_unlock(&lock);
    return e ? 0 : -EINVAL;
}

/* Since KFD 1.14 a waiter may pass the age it last saw, in the first 8 bytes of its entry.
 * Older kernel headers have no name for that field. */
static uint64_t caller_age(const struct kfd_event_data *entry)
{
    uint64_t age;
    memcpy(&age, entry, sizeof age);
    return events[entry->event_id].has_age ? age : 0;
}

/* Returns an age that differs from the event's as soon as the event has fired for this waiter. */
static uint64_t begin_wait(const struct kfd_event_data *entry)
{
    struct event *e = &events[entry->event_id];
    uint64_t age = caller_age(entry) ? caller_age(entry) : e->age;
    if (e->signaled)
        age = 0;
    e->signaled &= !e->auto_reset;
    e->waiters++;
    return age;
}

static void end_wait(struct kfd_event_data *entry)
{
    struct event *e = &events[entry->event_id];
    e->waiters--;
    if (caller_age(entry))
        memcpy(entry, &e->age, sizeof e->age);
}

static bool satisfied(const struct kfd_ioctl_wait_events_args *args, const uint64_t *ages)
{
    const struct kfd_event_data *entries = (void *)args->events_ptr;
    unsigned fired = 0;
    for (unsigned i = 0; i < args->num_events; i++)
        fired += events[entries[i].event_id].age != ages[i];
    return args->wait_for_all ? fired == args->num_events : fired > 0;
}

static int wait_locked(struct kfd_ioctl_wait_events_args *args, uint64_t *ages)
{
    struct kfd_event_data *entries = (void *)args->events_ptr;
    for (unsigned i = 0; i < args->num_events; i++)
        if (!find(entries[i].event_id))
            return -EINVAL;

    uint64_t end = clock_now() + args->timeout * 1000000ull; /* "forever" is 49 days */
    struct timespec deadline = {end / 1000000000, end % 1000000000};
    for (unsigned i = 0; i < args->num_events; i++)
        ages[i] = begin_wait(&entries[i]);
    while (!satisfied(args, ages))
        if (pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &deadline))
            break;
    args->wait_result =
        satisfied(args, ages) ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
    for (unsigned i = 0; i < args->num_events; i++)
        end_wait(&entries[i]);
    return 0;
}

int event_wait(struct kfd_ioctl_wait_events_args *args)
{
    uint64_t *ages = calloc(args->num_events + 1, sizeof *ages);
    if (!ages)
        return -ENOMEM;
    pthread_mutex_lock(&lock);
    int result = wait_locked(args, ages);
    pthread_mutex_unlock(&lock);
    free(ages);
    return result;
}
