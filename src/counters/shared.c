/* shared.c - reading the counters of the node and of its GPUs
 *
 * One thread reads all sensors in turn. If one keeps it for too long, a watchdog leaves that thread
 * to that sensor and starts another for the rest, so a sensor that blocks costs only its series. */
#include "counters/shared.h"

#include <math.h>
#include <stdio.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "counters/node_lock.h"
#include "counters/source.h"
#include "util/file.h"
#include "util/thread.h"

enum { OPENING = -1, MOST_UNTAKEN = 4096, PATIENCE_SHARE = 10, VOLUNTEER_EVERY = 3 };

struct subject {
    enum gw_counter_scope scope;
    uint64_t device;
    int node_lock;
    const struct gw_counter_source *source;
    void *handle;
};

struct sensor {
    struct subject *subject;
    int counter; /* or OPENING */
    double last; /* of a cumulative counter */
    bool apart;  /* it has a thread to itself, or is done with */
};

struct gw_shared {
    struct gw_schedule schedule;
    enum gw_clock_source clock;
    uint64_t launch_key;
    const char *sysfs;
    int64_t patience;
    GW_VEC(struct subject *) subjects; /* for the caller's thread alone */
    unsigned until_volunteering;
    int alarm; /* a timer that runs while the sensors are being read; -1 before the first */

    pthread_mutex_t lock;
    GW_VEC(struct sensor *) sensors;
    size_t next;
    struct sensor *current;
    int64_t current_since;
    bool stopped;
    gw_samples untaken;
};

/* ---- With the lock held ---- */

static void add_sensor(struct gw_shared *s, struct subject *subject, int counter)
{
    struct sensor *sensor = gw_zalloc(1, sizeof *sensor);
    *sensor = (struct sensor){subject, counter, NAN, false};
    GW_PUSH(s->sensors, sensor);
}

static void post(struct gw_shared *s, struct sensor *sensor, double value, bool *joins)
{
    const struct subject *subject = sensor->subject;
    if (isnan(value) || s->untaken.count == MOST_UNTAKEN)
        return;
    if (gw_counters[sensor->counter].kind == GW_CUMULATIVE) {
        double growth = value > sensor->last ? value - sensor->last : 0;
        sensor->last = value;
        value = growth;
    }
    int index = sensor->counter - gw_counters_of(subject->scope).first;
    struct gw_sample *last = *joins && s->untaken.count ? &GW_LAST(s->untaken) : NULL;
    if (!last || last->scope != subject->scope || last->device != subject->device ||
        !isnan(last->values[index])) {
        GW_PUSH(s->untaken, gw_sample_empty(subject->scope, gw_ticks(s->clock)));
        GW_LAST(s->untaken).device = subject->device;
    }
    GW_LAST(s->untaken).values[index] = value;
    *joins = true;
}

static void open_subject(const struct gw_shared *s, struct subject *subject)
{
    static const struct gw_counter_source *const gpu_sources[] = {GW_GPU_SOURCES};
    if (subject->scope == GW_SCOPE_NODE)
        subject->handle = (subject->source = &gw_node_source)->open(s->sysfs, NULL);
    for (size_t i = 0; i < GW_LENGTH(gpu_sources) && !subject->handle; i++)
        subject->handle = (subject->source = gpu_sources[i])
                              ->open(s->sysfs, GW_PATH(GW_PCI_FORMAT(subject->device)));
}

/* Lets go of the lock meanwhile. `joins`: this thread's last sample is of the same moment. */
static void read_sensor(struct gw_shared *s, struct sensor *sensor, bool *joins)
{
    struct subject *subject = sensor->subject;
    double value = NAN;
    pthread_mutex_unlock(&s->lock);
    if (sensor->counter == OPENING)
        open_subject(s, subject);
    else
        value = subject->source->read(subject->handle, sensor->counter);
    pthread_mutex_lock(&s->lock);
    *joins &= !sensor->apart;
    post(s, sensor, value, joins);
    struct gw_counter_span span = gw_counters_of(subject->scope);
    for (unsigned i = 0; sensor->counter == OPENING && subject->handle && i < span.count; i++)
        add_sensor(s, subject, span.first + i);
}

/* Lets go of the lock meanwhile. Returns false if reading is over. */
static bool await_tick(struct gw_shared *s)
{
    int64_t step = gw_schedule_step(&s->schedule), left = step - gw_clock_ns(CLOCK_REALTIME) % step;
    pthread_mutex_unlock(&s->lock);
    nanosleep(&(struct timespec){left / GW_NS_PER_S, left % GW_NS_PER_S}, NULL);
    pthread_mutex_lock(&s->lock);
    return !s->stopped;
}

static void set_alarm(const struct gw_shared *s, int64_t period)
{
    struct timespec time = {period / GW_NS_PER_S, period % GW_NS_PER_S};
    timerfd_settime(s->alarm, 0, &(struct itimerspec){time, time}, NULL);
}

/* Serves one slow sensor until it is quick again. */
static void read_apart(struct gw_shared *s, struct sensor *sensor)
{
    while (sensor->counter != OPENING && sensor->apart && await_tick(s)) {
        int64_t start = gw_clock_ns(CLOCK_MONOTONIC);
        read_sensor(s, sensor, &(bool){false});
        sensor->apart = gw_clock_ns(CLOCK_MONOTONIC) - start > s->patience / 2;
    }
}

/* Returns false if this thread has been replaced. */
static bool read_remaining(struct gw_shared *s)
{
    bool joins = false;
    set_alarm(s, s->patience);
    while (s->next < s->sensors.count) {
        struct sensor *sensor = s->sensors.at[s->next++];
        if (sensor->apart)
            continue;
        s->current = sensor;
        s->current_since = gw_clock_ns(CLOCK_MONOTONIC);
        read_sensor(s, sensor, &joins);
        if (sensor->apart) {
            read_apart(s, sensor);
            return false;
        }
        sensor->apart = sensor->counter == OPENING;
    }
    s->current = NULL;
    s->next = 0;
    set_alarm(s, 0);
    return true;
}

/* ---- Taking the lock ---- */

static void *read_all(void *argument)
{
    struct gw_shared *s = argument;
    pthread_mutex_lock(&s->lock);
    while (read_remaining(s) && await_tick(s))
        continue;
    pthread_mutex_unlock(&s->lock);
    return NULL;
}

static void *watch(void *argument)
{
    struct gw_shared *s = argument;
    for (uint64_t count; read(s->alarm, &count, sizeof count) > 0;) {
        pthread_mutex_lock(&s->lock);
        if (s->stopped) {
            set_alarm(s, 0);
        } else if (s->current &&
                   gw_clock_ns(CLOCK_MONOTONIC) - s->current_since > s->patience / 2 &&
                   gw_try_thread(read_all, s)) {
            s->current->apart = true;
            s->current = NULL;
        }
        pthread_mutex_unlock(&s->lock);
    }
    return NULL;
}

static void add_subject(struct gw_shared *s, enum gw_counter_scope scope, uint64_t device)
{
    struct subject *subject = gw_zalloc(1, sizeof *subject);
    *subject = (struct subject){scope, device, .node_lock = -1};
    GW_PUSH(s->subjects, subject);
    s->until_volunteering = 0;
}

struct gw_shared *gw_shared_create(struct gw_schedule schedule, enum gw_clock_source clock,
                                   uint64_t launch_key, const char *sysfs)
{
    struct gw_shared *s = gw_zalloc(1, sizeof *s);
    *s = (struct gw_shared){schedule,
                            clock,
                            launch_key,
                            sysfs,
                            GW_MAX(schedule.interval / PATIENCE_SHARE, GW_NS_PER_MS),
                            .alarm = -1};
    pthread_mutex_init(&s->lock, NULL);
    add_subject(s, GW_SCOPE_NODE, 0);
    return s;
}

void gw_shared_offer(struct gw_shared *s, uint64_t device)
{
    GW_EACH (known, s->subjects)
        if ((*known)->scope == GW_SCOPE_DEVICE && (*known)->device == device)
            return;
    add_subject(s, GW_SCOPE_DEVICE, device);
}

void gw_shared_volunteer(struct gw_shared *s)
{
    if (s->until_volunteering--)
        return;
    s->until_volunteering = VOLUNTEER_EVERY - 1;
    pthread_mutex_lock(&s->lock);
    GW_EACH (each, s->subjects) {
        struct subject *subject = *each;
        if (subject->node_lock >= 0)
            continue;
        char name[32] = "node";
        if (subject->scope == GW_SCOPE_DEVICE)
            snprintf(name, sizeof name, GW_PCI_FORMAT(subject->device));
        if ((subject->node_lock = gw_node_lock_take(s->launch_key, name)) >= 0)
            add_sensor(s, subject, OPENING);
    }
    /* Without a descriptor or threads there are no such counters, and no other harm. */
    if (s->sensors.count && s->alarm < 0 &&
        (s->alarm = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) >= 0 && gw_try_thread(watch, s))
        gw_try_thread(read_all, s);
    pthread_mutex_unlock(&s->lock);
}

gw_samples gw_shared_take(struct gw_shared *s)
{
    pthread_mutex_lock(&s->lock);
    gw_samples samples = s->untaken;
    s->untaken = (gw_samples){0};
    pthread_mutex_unlock(&s->lock);
    return samples;
}

void gw_shared_stop(struct gw_shared *s)
{
    pthread_mutex_lock(&s->lock);
    s->stopped = true;
    pthread_mutex_unlock(&s->lock);
    GW_EACH (subject, s->subjects) {
        if ((*subject)->node_lock >= 0)
            close((*subject)->node_lock);
        (*subject)->node_lock = -1;
    }
}
