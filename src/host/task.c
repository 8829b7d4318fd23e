/* task.c - what /proc tells of one thread */
#include "host/task.h"

#include <errno.h>

#include "util/file.h"

/* Fields of stat, as proc(5) numbers them. */
enum {
    PARENT = 4,
    MINOR_FAULTS = 10,
    MAJOR_FAULTS = 12,
    USER = 14,
    SYSTEM,
    THREADS = 20,
    BORN = 22,
    MEMORY,
    CODE_END = 27,
    STACK_START,
};

#define FILE_OF(task, name) GW_PATH("/proc/%d/task/%d/" name, (task)->pid, (task)->tid)

struct gw_task gw_task_open(pid_t pid, pid_t tid)
{
    struct gw_task task = {pid, .tid = tid};
    task.schedstat = gw_pseudo_file(FILE_OF(&task, "schedstat"));
    task.stat = gw_pseudo_file(FILE_OF(&task, "stat"));
    task.syscall = gw_pseudo_file(FILE_OF(&task, "syscall"));
    task.io = gw_pseudo_file(FILE_OF(&task, "io"));
    return task;
}

void gw_task_close(struct gw_task *task)
{
    gw_pseudo_free(&task->schedstat);
    gw_pseudo_free(&task->stat);
    gw_pseudo_free(&task->syscall);
    gw_pseudo_free(&task->io);
}

bool gw_task_times(struct gw_task *task, struct gw_task_times *times)
{
    char text[96], *at = text;
    gw_pseudo_text(&task->schedstat, text, sizeof text);
    times->run = strtoll(at, &at, 10);
    times->ready = strtoll(at, &at, 10);
    times->slices = strtoll(at, &at, 10);
    return times->slices;
}

bool gw_task_status(struct gw_task *task, struct gw_task_status *status)
{
    char text[1024], *name, *at;
    uint64_t fields[STACK_START + 1];
    /* The name, in parentheses, may hold anything. */
    if (!gw_pseudo_text(&task->stat, text, sizeof text) || !(name = strchr(text, '(')) ||
        !(at = strrchr(name, ')')) || strlen(at) < 3)
        return false;
    *status = (struct gw_task_status){.state = at[2]};
    memcpy(status->name, name + 1, GW_MIN((size_t)(at - name), sizeof status->name) - 1);
    at += 3;
    for (int i = PARENT; i <= STACK_START; i++)
        fields[i] = strtoull(at, &at, 10);
    status->parent = fields[PARENT];
    status->minor_faults = fields[MINOR_FAULTS];
    status->major_faults = fields[MAJOR_FAULTS];
    status->user_ns = fields[USER] * GW_TASK_GRAIN_NS;
    status->system_ns = fields[SYSTEM] * GW_TASK_GRAIN_NS;
    status->threads = fields[THREADS];
    status->born = fields[BORN] * GW_TASK_GRAIN_NS;
    status->memory_bytes = fields[MEMORY];
    status->stack = fields[STACK_START];
    status->image = fields[CODE_END] ^ fields[STACK_START];
    return status->state != 'Z' && status->state != 'X';
}

enum gw_task_answer gw_task_call(struct gw_task *task, struct gw_task_call *call)
{
    char text[256], *at;
    errno = 0;
    if (!gw_pseudo_text(&task->syscall, text, sizeof text))
        return errno == ESRCH ? GW_TASK_RUNS : GW_TASK_REFUSED;
    *call = (struct gw_task_call){.number = strtol(text, &at, 10)};
    if (at == text)
        return GW_TASK_RUNS;
    for (size_t i = 0; call->number >= 0 && i < GW_LENGTH(call->arguments); i++)
        call->arguments[i] = strtoull(at, &at, 16);
    call->sp = strtoull(at, &at, 16);
    call->pc = strtoull(at, &at, 16);
    return GW_TASK_BLOCKED;
}

void gw_task_io(struct gw_task *task, struct gw_thread_totals *totals)
{
    int64_t *const figures[] = {&totals->read_bytes,      &totals->written_bytes,
                                &totals->read_calls,      &totals->write_calls,
                                &totals->disk_read_bytes, &totals->disk_written_bytes};
    char text[256], *at = text;
    gw_pseudo_text(&task->io, text, sizeof text);
    for (size_t i = 0; i < GW_LENGTH(figures) && (at = strchr(at, ':')); i++)
        *figures[i] = strtoll(at + 1, &at, 10);
}

int64_t gw_task_sleeps(const struct gw_task *task)
{
    static const char label[] = "\nvoluntary_ctxt_switches:";
    char text[8192];
    const char *at =
        gw_read_text(FILE_OF(task, "status"), text, sizeof text) > 0 ? strstr(text, label) : NULL;
    return at ? strtoll(at + strlen(label), NULL, 10) : -1;
}

gw_thread_ids gw_task_children(pid_t pid, pid_t tid)
{
    gw_thread_ids pids = {0};
    char text[8192], *at = text;
    if (gw_read_text(GW_PATH("/proc/%d/task/%d/children", pid, tid), text, sizeof text) > 0)
        for (pid_t child; (child = strtol(at, &at, 10)) > 0 && *at == ' ';)
            GW_PUSH(pids, child);
    return pids;
}
