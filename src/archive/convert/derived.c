/* derived.c - series that follow from the events: time in MPI and kernels, bytes sent and copied */
#include <unistd.h>

#include "archive/convert/converter.h"

enum { WINDOW_ROWS = 32 };

static double *values_of(struct gw_account *account, enum gw_counter counter)
{
    double **values = &account->derived[counter - GW_FIRST_DERIVED];
    if (!*values)
        *values = gw_zalloc(account->last - account->first + 1, sizeof **values);
    return *values;
}

void gw_derive_time(struct gw_converter *c, enum gw_counter counter, int64_t start, int64_t end)
{
    struct gw_account *account = c->counters.account;
    const int64_t *edges = c->counters.edges.at;
    double *values = values_of(account, counter);
    if (counter == GW_COUNTER_MPI_SHARE) /* then having sent nothing is known too */
        values_of(account, GW_COUNTER_SENT);
    size_t column = gw_column_at(&c->counters, start + 1);
    for (column = GW_MAX(column, account->first); column < account->last && edges[column - 1] < end;
         column++)
        values[column - account->first] +=
            GW_MIN(end, edges[column]) - GW_MAX(start, edges[column - 1]);
}

void gw_derive_bytes(struct gw_converter *c, enum gw_counter counter, int64_t time, uint64_t bytes)
{
    struct gw_account *account = c->counters.account;
    double *values = values_of(account, counter);
    size_t column = gw_column_at(&c->counters, time);
    if (column < account->last)
        values[GW_MAX(column, account->first) - account->first] += bytes;
}

void gw_derive_blindness(struct gw_converter *c, int64_t start, int64_t end)
{
    struct gw_account *account = c->counters.account;
    if (!account->blind)
        account->blind = gw_zalloc(account->last - account->first + 1, sizeof(bool));
    size_t column = gw_column_at(&c->counters, start + 1);
    for (column = GW_MAX(column, account->first);
         column < account->last && c->counters.edges.at[column - 1] < end; column++)
        account->blind[column - account->first] = true;
}

static int compare_switches(const void *a, const void *b)
{
    return GW_COMPARE(((const struct gw_switch *)a)->time, ((const struct gw_switch *)b)->time);
}

void gw_derive_pauses(struct gw_converter *c)
{
    GW_SORT(c->process.switches, compare_switches);
    GW_EACH (each, c->process.switches)
        if (each->pauses)
            gw_derive_blindness(c, each->time,
                                each < &GW_LAST(c->process.switches) ? each[1].time
                                                                     : c->process.end);
}

struct reader {
    struct gw_row_run run;
    struct gw_row *at, *end, window[WINDOW_ROWS];
};

/* Moves to the run's next kernel. Returns false if there is none. */
static bool advance(int fd, struct reader *r)
{
    for (;;) {
        while (r->at < r->end && !(r->at->gpu.flags & GW_GPU_KERNEL))
            r->at++;
        size_t count = GW_MIN(r->run.end - r->run.next, WINDOW_ROWS);
        if (r->at < r->end || !count)
            return r->at < r->end;
        if (pread(fd, r->window, count * sizeof *r->at, r->run.next * sizeof *r->at) !=
            (ssize_t)(count * sizeof *r->at))
            gw_die("can't read back the kernels: %m");
        r->run.next += count;
        r->at = r->window;
        r->end = r->window + count;
    }
}

/* Kernels of several streams overlap, so the streams are merged by time. */
void gw_derive_kernel_share(struct gw_converter *c)
{
    size_t count = c->counters.edges.count ? c->counters.gpu_runs.count : 0;
    c->counters.gpu_runs.count = 0;
    if (!count)
        return;
    if (fflush(c->rows))
        gw_die("can't write the kernels: %m");
    struct reader *readers = gw_zalloc(count, sizeof *readers);
    GW_VEC(struct reader *) open = {0};
    for (size_t i = 0; i < count; i++) {
        readers[i].run = c->counters.gpu_runs.at[i];
        if (advance(fileno(c->rows), &readers[i]))
            GW_PUSH(open, &readers[i]);
    }
    for (int64_t covered = INT64_MIN; open.count;) {
        struct reader **first = open.at;
        GW_EACH (reader, open)
            if ((*reader)->at->start < (*first)->at->start)
                first = reader;
        const struct gw_row *row = (*first)->at++;
        if (row->end > covered)
            gw_derive_time(c, GW_COUNTER_KERNEL_SHARE, GW_MAX(row->start, covered), row->end);
        covered = GW_MAX(covered, row->end);
        if (!advance(fileno(c->rows), *first))
            *first = open.at[--open.count];
    }
    free(open.at);
    free(readers);
}
