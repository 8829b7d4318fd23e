/* process.c - counters of a process, read from outside it */
#include "counters/process.h"

#include <dirent.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "counters/pseudo_file.h"
#include "util/file.h"

#define VALUE(id) (GW_COUNTER_##id - GW_COUNTER_CPU_USE)

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum { PARENT = 4, MINOR_FAULTS = 10, MAJOR_FAULTS = 12, THREADS = 20, RESIDENT = 24 };
enum { MOST_CPUS = 8192 };

struct thread {
    pid_t tid;
    struct gw_pseudo_file schedstat;
    uint64_t wait_ns, switches;
};

struct gw_process_sampler {
    pid_t pid, parent;
    clockid_t clock;
    bool has_clock, sampled;
    int64_t cpu_ns, wall_ns; /* where the current means begin */
    uint64_t wait_ns;        /* since then */
    struct gw_pseudo_file stat, io;
    GW_VEC(struct thread) threads;
    double totals[GW_SAMPLE_VALUES], inherited[GW_SAMPLE_VALUES];
    cpu_set_t cpus[MOST_CPUS / CPU_SETSIZE];
};

/* The process's CPU clock counts nanoseconds; /proc/PID/stat only hundredths of a second. */
static int64_t cpu_time(const struct gw_process_sampler *s)
{
    struct timespec time;
    return !s->has_clock || clock_gettime(s->clock, &time)
               ? -1
               : time.tv_sec * GW_NS_PER_S + time.tv_nsec;
}

struct gw_process_sampler *gw_process_sampler_create(pid_t pid)
{
    struct gw_process_sampler *s = gw_zalloc(1, sizeof *s);
    s->pid = pid;
    s->has_clock = !clock_getcpuclockid(pid, &s->clock);
    s->cpu_ns = cpu_time(s);
    s->wall_ns = gw_clock_ns(CLOCK_MONOTONIC);
    s->stat = gw_pseudo_file(GW_PATH("/proc/%d/stat", pid));
    s->io = gw_pseudo_file(GW_PATH("/proc/%d/io", pid));
    return s;
}

void gw_process_sampler_destroy(struct gw_process_sampler *s)
{
    if (!s)
        return;
    GW_EACH (thread, s->threads)
        gw_pseudo_free(&thread->schedstat);
    free(s->threads.at);
    gw_pseudo_free(&s->stat);
    gw_pseudo_free(&s->io);
    free(s);
}

bool gw_process_is_dead(pid_t pid)
{
    char status[4096];
    return gw_read_text(GW_PATH("/proc/%d/status", pid), status, sizeof status) > 0 &&
           strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n");
}

bool gw_process_has_ended(const struct gw_process_sampler *s)
{
    return cpu_time(s) < 0;
}

gw_thread_ids gw_process_threads(pid_t pid)
{
    gw_thread_ids tids = {0};
    DIR *folder = opendir(GW_PATH("/proc/%d/task", pid));
    if (!folder)
        return tids;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (*entry->d_name != '.')
            GW_PUSH(tids, strtol(entry->d_name, NULL, 10));
    closedir(folder);
    return tids;
}

static void add_new_threads(struct gw_process_sampler *s)
{
    gw_thread_ids tids = gw_process_threads(s->pid);
    GW_EACH (tid, tids) {
        bool known = false;
        GW_EACH (thread, s->threads)
            known |= thread->tid == *tid;
        if (!known)
            GW_PUSH(
                s->threads,
                {*tid, gw_pseudo_file(GW_PATH("/proc/%d/task/%d/schedstat", s->pid, *tid)), 0, 0});
    }
    free(tids.at);
}

/* The kernel has no total of switches or waits for a process. Returns the new switches, or NaN. */
static double read_threads(struct gw_process_sampler *s)
{
    uint64_t switches = 0;
    size_t kept = 0;
    GW_EACH (thread, s->threads) {
        char text[96], *at;
        if (!gw_pseudo_text(&thread->schedstat, text, sizeof text)) {
            gw_pseudo_free(&thread->schedstat);
            continue;
        }
        strtoull(text, &at, 10);
        uint64_t wait_ns = strtoull(at, &at, 10), slices = strtoull(at, NULL, 10);
        s->wait_ns += wait_ns - GW_MIN(wait_ns, thread->wait_ns);
        switches += slices - GW_MIN(slices, thread->switches);
        s->threads.at[kept++] = (struct thread){thread->tid, thread->schedstat, wait_ns, slices};
    }
    s->threads.count = kept;
    /* A kernel that keeps no such statistics gives zeros. */
    return kept && s->threads.at->switches ? (double)switches : NAN;
}

static void set_growth(struct gw_process_sampler *s, struct gw_sample *sample, int value,
                       double total)
{
    sample->values[value] = fmax(total - s->totals[value], 0);
    s->totals[value] += sample->values[value];
}

static void read_stat(struct gw_process_sampler *s, struct gw_sample *sample)
{
    char text[1024], *at;
    uint64_t fields[RESIDENT + 1];
    /* The command's name, in parentheses, may hold anything. The state follows it. */
    if (!gw_pseudo_text(&s->stat, text, sizeof text) || !(at = strrchr(text, ')')) ||
        strlen(at) < 3)
        return;
    at += 3;
    for (int i = PARENT; i <= RESIDENT; i++)
        fields[i] = strtoull(at, &at, 10);
    s->parent = fields[PARENT];
    set_growth(s, sample, VALUE(MINOR_FAULTS), fields[MINOR_FAULTS]);
    set_growth(s, sample, VALUE(MAJOR_FAULTS), fields[MAJOR_FAULTS]);
    /* A process that has ended but is not yet reaped has no pages at all. */
    if (fields[RESIDENT])
        sample->values[VALUE(MEMORY)] = (double)fields[RESIDENT] * sysconf(_SC_PAGESIZE);
    if (fields[THREADS] != s->threads.count)
        add_new_threads(s);
}

void gw_process_sample_io(struct gw_process_sampler *s, struct gw_io totals,
                          struct gw_sample *sample)
{
    set_growth(s, sample, VALUE(READ), totals.read);
    set_growth(s, sample, VALUE(WRITTEN), totals.written);
}

static void read_io(struct gw_process_sampler *s, struct gw_sample *sample)
{
    char text[256];
    struct gw_io totals;
    if (gw_pseudo_text(&s->io, text, sizeof text) && gw_io_parse(text, &totals))
        gw_process_sample_io(s, totals, sample);
}

void gw_process_sample(struct gw_process_sampler *s, int64_t least_ns, struct gw_sample *sample)
{
    int64_t cpu_ns = cpu_time(s), wall_ns = gw_clock_ns(CLOCK_MONOTONIC);
    if (cpu_ns < 0)
        return;
    read_stat(s, sample);
    read_io(s, sample);
    double switches = sample->values[VALUE(SWITCHES)] = read_threads(s);
    /* The first reading of the waits reaches back to the process's start. */
    bool knows_waits = s->sampled && !isnan(switches);
    double length = wall_ns - s->wall_ns;
    if (length >= least_ns) {
        sample->values[VALUE(CPU_USE)] = (cpu_ns - s->cpu_ns) / length;
        sample->values[VALUE(CPU_WAIT)] = knows_waits ? s->wait_ns / length : NAN;
    }
    if (length >= least_ns || !s->sampled) {
        s->cpu_ns = cpu_ns;
        s->wall_ns = wall_ns;
        s->wait_ns = 0;
    }
    s->sampled = true;
}

static char *affinity_text(const cpu_set_t *cpus, size_t bytes)
{
    int left = CPU_COUNT_S(bytes, cpus);
    char *text = gw_zalloc(left + 1, 5), *at = text;
    for (int cpu = 0; left; cpu++) {
        int first = cpu;
        for (; CPU_ISSET_S(cpu, bytes, cpus); left--)
            cpu++;
        if (cpu > first)
            at += sprintf(at, at > text ? ",%d" : "%d", first);
        if (cpu > first + 1)
            at += sprintf(at, "-%d", cpu - 1);
    }
    return text;
}

char *gw_process_affinity(struct gw_process_sampler *s, bool only_news)
{
    __typeof__(s->cpus) cpus;
    if (sched_getaffinity(s->pid, sizeof cpus, cpus) ||
        (only_news && !memcmp(cpus, s->cpus, sizeof cpus)))
        return NULL;
    return affinity_text(memcpy(s->cpus, cpus, sizeof cpus), sizeof cpus);
}

char *gw_thread_affinity(pid_t tid)
{
    cpu_set_t cpus[MOST_CPUS / CPU_SETSIZE];
    return sched_getaffinity(tid, sizeof cpus, cpus) ? NULL : affinity_text(cpus, sizeof cpus);
}

pid_t gw_process_parent(const struct gw_process_sampler *s)
{
    return s->parent;
}

void gw_process_bequeath(const struct gw_process_sampler *ended, struct gw_process_sampler *heir)
{
    for (int value = VALUE(READ); value <= VALUE(WRITTEN); value++)
        heir->inherited[value] += ended->totals[value] + ended->inherited[value];
}

void gw_process_discount(struct gw_process_sampler *s, struct gw_sample *sample)
{
    for (int value = VALUE(READ); value <= VALUE(WRITTEN); value++) {
        double old =
            isnan(sample->values[value]) ? 0 : fmin(sample->values[value], s->inherited[value]);
        s->inherited[value] -= old;
        sample->values[value] -= old;
    }
}
