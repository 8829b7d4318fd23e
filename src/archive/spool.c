/* spool.c - sorting rows: sorted runs go to a file, and are merged through a heap */
#include "archive/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include "util/file.h"

enum { MIN_WINDOW = 16 };

struct run {
    size_t next, end; /* rows in the file that are still to be read */
    struct gw_row *window, *at, *limit;
};

static int compare_rows(const void *first, const void *second)
{
    const struct gw_row *a = first, *b = second;
    if (a->kind != b->kind)
        return GW_COMPARE(a->kind, b->kind);
    if (a->track != b->track)
        return GW_COMPARE(a->track, b->track);
    return a->start != b->start ? GW_COMPARE(a->start, b->start) : GW_COMPARE(b->end, a->end);
}

static void spill(struct gw_spool *spool)
{
    if (!spool->spilled)
        spool->fd = open(spool->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    GW_SORT(spool->rows, compare_rows);
    if (spool->fd < 0 ||
        !gw_write_all(spool->fd, spool->rows.at, spool->rows.count * sizeof(struct gw_row)))
        gw_die("can't write %s: %m", spool->path);
    spool->spilled += spool->rows.count;
    spool->rows.count = 0;
}

void gw_spool_add(struct gw_spool *spool, const struct gw_row *row)
{
    if (spool->rows.count == spool->run_rows)
        spill(spool);
    GW_PUSH(spool->rows, *row);
}

static bool refill(const struct gw_spool *spool, struct run *run, size_t window)
{
    size_t count = GW_MIN(window, run->end - run->next), bytes = count * sizeof(struct gw_row);
    if (pread(spool->fd, run->window, bytes, run->next * sizeof(struct gw_row)) != (ssize_t)bytes)
        gw_die("can't read %s: %m", spool->path);
    run->next += count;
    run->at = run->window;
    run->limit = run->window + count;
    return count;
}

static void sift_down(struct run *heap, size_t count, size_t i)
{
    for (size_t child; (child = 2 * i + 1) < count; i = child) {
        child += child + 1 < count && compare_rows(heap[child + 1].at, heap[child].at) < 0;
        if (compare_rows(heap[i].at, heap[child].at) <= 0)
            return;
        struct run moved = heap[i];
        heap[i] = heap[child];
        heap[child] = moved;
    }
}

static void merge_runs(struct gw_spool *spool, gw_row_sink *sink, void *context)
{
    size_t count = (spool->spilled + spool->run_rows - 1) / spool->run_rows;
    size_t window = GW_MAX(spool->run_rows / GW_MAX(count, 1), MIN_WINDOW);
    struct run *heap = gw_zalloc(count, sizeof *heap);
    GW_RESERVE(spool->rows, count * window);
    for (size_t i = count; i--;) {
        heap[i] =
            (struct run){i * spool->run_rows, GW_MIN((i + 1) * spool->run_rows, spool->spilled),
                         .window = spool->rows.at + i * window};
        refill(spool, &heap[i], window);
        sift_down(heap, count, i);
    }
    while (count) {
        sink(context, heap->at++);
        if (heap->at == heap->limit && !refill(spool, heap, window))
            heap[0] = heap[--count];
        sift_down(heap, count, 0);
    }
    free(heap);
}

void gw_spool_drain(struct gw_spool *spool, gw_row_sink *sink, void *context)
{
    if (spool->spilled) {
        spill(spool);
        merge_runs(spool, sink, context);
        close(spool->fd);
        unlink(spool->path);
    } else {
        GW_SORT(spool->rows, compare_rows);
        GW_EACH (row, spool->rows)
            sink(context, row);
    }
    free(spool->rows.at);
    *spool = (struct gw_spool){.path = spool->path, .run_rows = spool->run_rows};
}
