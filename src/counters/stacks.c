/* stacks.c - the kernel's samples of each thread of the program: see perf_event_open(2) */
#include "counters/stacks.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "counters/process.h"
#include "journal/notes.h"
#include "symbols/stack_tree.h"
#include "util/file.h"
#include "util/thread.h"

enum {
    STACK_BYTES = 16 << 10,
    MAIN_BUFFER_BYTES = 1 << 20,
    OTHER_BUFFER_BYTES = 512 << 10,
    LEAST_BUFFER_BYTES = 64 << 10,
    LOOK_MS = 20, /* for new threads */
    FOLLOWS_PER_LOOK = 64,
};

struct process {
    pid_t pid;
    size_t threads;
    gw_space space;
};

struct thread {
    struct process *process;
    pid_t tid;
    int fd;
    uint32_t id; /* in the tree; 0 before its first sample */
    struct perf_event_mmap_page *page;
    size_t bytes; /* of the buffer that follows the page */
    bool ended;
};

struct gw_stacks {
    struct perf_event_attr event;
    enum gw_clock_source clock;
    int requests[2]; /* a pipe of pids */

    pthread_mutex_t lock;
    bool stopped;
    struct gw_moment first, now;
    GW_VEC(struct thread) threads;
    GW_VEC(pid_t) to_follow;
    struct gw_stack_tree tree;
    uint64_t lost_samples;
    struct gw_map refused;                 /* by tid */
    uint64_t record[(UINT16_MAX + 1) / 8]; /* one that wraps around its buffer */
};

static int open_event(struct perf_event_attr *event, pid_t tid)
{
    return syscall(SYS_perf_event_open, event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Buffers are locked memory, of which a user has only so much. Sets errno if it returns false. */
static bool open_thread(const struct gw_stacks *s, struct thread *thread)
{
    size_t page = sysconf(_SC_PAGESIZE);
    thread->bytes = thread->tid == thread->process->pid ? MAIN_BUFFER_BYTES : OTHER_BUFFER_BYTES;
    for (; thread->bytes >= LEAST_BUFFER_BYTES; thread->bytes /= 2) {
        struct perf_event_attr event = s->event;
        event.wakeup_watermark = thread->bytes / 2;
        if ((thread->fd = open_event(&event, thread->tid)) < 0)
            return false;
        thread->page =
            mmap(NULL, page + thread->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, thread->fd, 0);
        if (thread->page != MAP_FAILED)
            return true;
        close(thread->fd);
    }
    errno = ENOMEM;
    return false;
}

static void queue(struct gw_stacks *s, pid_t pid)
{
    GW_EACH (known, s->to_follow)
        if (*known == pid)
            return;
    GW_PUSH(s->to_follow, pid);
}

/* Those that a thread started before it was followed were reported to nobody. */
static void find_children(struct gw_stacks *s, pid_t pid, pid_t tid)
{
    char text[4096], *at = text;
    if (gw_read_text(GW_PATH("/proc/%d/task/%d/children", pid, tid), text, sizeof text) <= 0)
        return;
    for (pid_t child; (child = strtol(at, &at, 10)) > 0 && *at == ' ';)
        queue(s, child);
}

static void follow(struct gw_stacks *s, pid_t pid)
{
    struct process *process = NULL;
    GW_EACH (thread, s->threads)
        if (thread->process->pid == pid)
            process = thread->process;
    if (!process)
        (process = gw_zalloc(1, sizeof *process))->pid = pid;
    size_t before = process->threads;
    gw_thread_ids tids = gw_process_threads(pid);
    GW_EACH (tid, tids) {
        struct thread added = {process, .tid = *tid};
        bool known = false;
        GW_EACH (thread, s->threads)
            known |= thread->tid == *tid;
        if (!known && open_thread(s, &added)) {
            GW_PUSH(s->threads, added);
            process->threads++;
            find_children(s, pid, *tid);
        } else if (!known && errno != ESRCH) {
            gw_map_set(&s->refused, *tid, 0);
        }
    }
    free(tids.at);
    /* Only what its threads map or start from now on is reported. */
    if (process->threads > before) {
        gw_space_read(&process->space, &s->tree.modules, pid);
        queue(s, pid);
    }
    if (!process->threads)
        free(process);
}

/* Samples are stamped with REALTIME, the one clock that no time namespace moves. */
static uint64_t ticks_at(const struct gw_stacks *s, int64_t real)
{
    double rate = (double)(s->now.ticks - s->first.ticks) / GW_MAX(s->now.raw - s->first.raw, 1);
    int64_t ago = GW_MIN(GW_MAX(s->now.real - real, -GW_NS_PER_S), s->now.raw - s->first.raw);
    return s->now.ticks - (int64_t)(ago * rate);
}

static void take_sample(struct gw_stacks *s, struct thread *thread, const uint64_t *word)
{
    struct gw_snapshot snapshot = {.pc = *word++};
    int64_t time = *word++;
    if (gw_unwind_registers && *word++ == PERF_SAMPLE_REGS_ABI_64) {
        snapshot.registers = word;
        word += GW_REGISTERS;
        snapshot.stack = (const char *)(word + 1);
        snapshot.stack_bytes = *word ? word[1 + *word / 8] : 0;
    }
    if (!thread->id)
        thread->id = gw_stack_tree_thread(
            &s->tree, (struct gw_stack_thread){thread->process->pid, thread->tid});
    if (!thread->id || !gw_stack_tree_add(&s->tree, thread->id, ticks_at(s, time),
                                          &thread->process->space, &snapshot))
        s->lost_samples++;
}

static void take_record(struct gw_stacks *s, struct thread *thread,
                        const struct perf_event_header *head)
{
    const uint64_t *words = (const uint64_t *)(head + 1);
    gw_space *space = &thread->process->space;
    if (head->type == PERF_RECORD_SAMPLE)
        take_sample(s, thread, words);
    else if (head->type == PERF_RECORD_LOST)
        s->lost_samples += words[1];
    else if (head->type == PERF_RECORD_FORK)
        queue(s, *(const pid_t *)words);
    else if (head->type == PERF_RECORD_COMM && head->misc & PERF_RECORD_MISC_COMM_EXEC)
        space->count = 0;
    else if (head->type == PERF_RECORD_MMAP)
        gw_space_add(
            space, (struct gw_mapping){words[1], words[1] + words[2], words[3],
                                       gw_module_id(&s->tree.modules, (const char *)(words + 4))});
    /* A record of a new thread or library may have been among those. */
    if (head->type == PERF_RECORD_LOST) {
        queue(s, thread->process->pid);
        gw_space_read(space, &s->tree.modules, thread->process->pid);
    }
}

static void read_buffer(struct gw_stacks *s, struct thread *thread)
{
    const char *data = (const char *)thread->page + sysconf(_SC_PAGESIZE);
    uint64_t end = __atomic_load_n(&thread->page->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t at = thread->page->data_tail; at < end;) {
        size_t offset = at % thread->bytes, to_edge = thread->bytes - offset;
        const struct perf_event_header *head = (const void *)(data + offset);
        at += head->size;
        if (head->size > to_edge) {
            memcpy((char *)s->record + to_edge, data, head->size - to_edge);
            head = memcpy(s->record, head, to_edge);
        }
        take_record(s, thread, head);
    }
    __atomic_store_n(&thread->page->data_tail, end, __ATOMIC_RELEASE);
}

static void close_thread(const struct thread *thread)
{
    munmap(thread->page, sysconf(_SC_PAGESIZE) + thread->bytes);
    close(thread->fd);
    if (--thread->process->threads)
        return;
    free(thread->process->space.at);
    free(thread->process);
}

static void read_buffers(struct gw_stacks *s)
{
    size_t kept = 0;
    s->now = gw_clock_moment(s->clock);
    GW_EACH (thread, s->threads) {
        read_buffer(s, thread);
        if (thread->ended || s->stopped)
            close_thread(thread);
        else
            s->threads.at[kept++] = *thread;
    }
    s->threads.count = kept;
}

static void *run(void *argument)
{
    struct gw_stacks *s = argument;
    GW_VEC(struct pollfd) waits = {0};
    pthread_mutex_lock(&s->lock);
    while (!s->stopped) {
        read_buffers(s);
        /* A program that keeps starting threads must not keep the buffers from being read. */
        for (int i = 0; s->to_follow.count && i < FOLLOWS_PER_LOOK; i++)
            follow(s, s->to_follow.at[--s->to_follow.count]);
        waits.count = 0;
        GW_EACH (thread, s->threads)
            GW_PUSH(waits, {thread->fd, POLLIN, 0});
        GW_PUSH(waits, {s->requests[0], POLLIN, 0});
        pthread_mutex_unlock(&s->lock);
        poll(waits.at, waits.count, LOOK_MS);
        pthread_mutex_lock(&s->lock);
        GW_EACH (thread, s->threads)
            thread->ended = waits.at[thread - s->threads.at].revents & POLLHUP;
        pid_t pid;
        if (GW_LAST(waits).revents && read(s->requests[0], &pid, sizeof pid) == sizeof pid)
            queue(s, pid);
    }
    pthread_mutex_unlock(&s->lock);
    free(waits.at);
    return NULL;
}

struct gw_stacks *gw_stacks_create(int64_t interval_ns, enum gw_clock_source clock)
{
    struct gw_stacks *s = gw_zalloc(1, sizeof *s);
    s->event = (struct perf_event_attr){
        .size = sizeof s->event,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = interval_ns,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME |
                       (gw_unwind_registers ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0),
        .sample_regs_user = gw_unwind_registers,
        .sample_stack_user = STACK_BYTES,
        .exclude_kernel = !gw_unwind_registers,
        .exclude_hv = true,
        .mmap = true,
        .comm = true,
        .comm_exec = true,
        .task = true,
        .watermark = true,
        .use_clockid = true,
        .clockid = CLOCK_REALTIME,
    };
    /* Time in the kernel counts for the function that called it, if this user may sample there. */
    int fd = open_event(&s->event, 0);
    if (fd < 0) {
        s->event.exclude_kernel = true;
        fd = open_event(&s->event, 0);
    }
    if (fd < 0)
        gw_usage_error("--sample: this node refuses perf_event_open (%m); it needs "
                       "kernel.perf_event_paranoid of 2 or less, and in a container that call");
    close(fd);
    s->clock = clock;
    s->first = gw_clock_moment(clock);
    pthread_mutex_init(&s->lock, NULL);
    if (pipe2(s->requests, O_CLOEXEC | O_NONBLOCK) || !gw_try_thread(run, s))
        gw_usage_error("--sample: can't start its thread; see ulimit -n, -u and -v");
    return s;
}

void gw_stacks_follow(struct gw_stacks *s, pid_t pid)
{
    gw_write_all(s->requests[1], &pid, sizeof pid);
}

static void note_loss(struct gw_block_writer *journal, uint64_t count, enum gw_note_code code)
{
    if (count)
        gw_note_write(journal, &(struct gw_note){code, .count = count});
}

void gw_stacks_write(struct gw_stacks *s, struct gw_block_writer *journal, bool last)
{
    if (last ? pthread_mutex_lock(&s->lock) : pthread_mutex_trylock(&s->lock))
        return;
    s->stopped = last;
    if (last) {
        read_buffers(s);
        note_loss(journal, s->lost_samples, GW_NOTE_SAMPLES_DROPPED);
        note_loss(journal, s->refused.count, GW_NOTE_THREADS_UNSAMPLED);
    }
    gw_stack_tree_write(&s->tree, journal);
    pthread_mutex_unlock(&s->lock);
}
