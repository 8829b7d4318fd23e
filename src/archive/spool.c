/* spool.c - sorting rows: sorted runs go to a file, and are merged through a heap
 *
 * The order has four keys, so the heap of times in util/heap.h can't serve. */
#include "archive/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include "util/file.h"

enum { MIN_WINDOW = 16 };

struct run {
    struct gw_row_run unread;
    struct gw_row *window, *at, *limit;
};

struct gw_spool {
    char *path; /* NULL if the file is another's */
    int fd;
    struct gw_error *error;
    int (*compare)(const void *, const void *);
    size_t run_rows, window_rows;
    GW_VEC(struct gw_row) rows; /* the run that is being filled; later, the runs' windows */
    GW_VEC(struct run) heap;
    bool is_reading;
};

static int compare_starts(const void *a, const void *b)
{
    return GW_COMPARE(((const struct gw_row *)a)->start, ((const struct gw_row *)b)->start);
}

static int compare_rows(const void *first, const void *second)
{
    const struct gw_row *a = first, *b = second;
    if (a->kind != b->kind)
        return GW_COMPARE(a->kind, b->kind);
    if (a->track != b->track)
        return GW_COMPARE(a->track, b->track);
    return a->start != b->start ? GW_COMPARE(a->start, b->start) : GW_COMPARE(b->end, a->end);
}

struct gw_spool *gw_spool_create(const char *path, size_t run_rows, struct gw_error *error)
{
    return GW_NEW(struct gw_spool, gw_format("%s", path), -1, error, compare_rows,
                  .run_rows = run_rows);
}

struct gw_spool *gw_spool_of_runs(int fd, const struct gw_row_run *runs, size_t count,
                                  struct gw_error *error)
{
    struct gw_spool *spool = GW_NEW(struct gw_spool, NULL, fd, error, .compare = compare_starts);
    for (size_t i = 0; i < count; i++)
        GW_PUSH(spool->heap, {.unread = runs[i]});
    return spool;
}

static void spill(struct gw_spool *spool)
{
    if (!spool->heap.count &&
        (spool->fd = open(spool->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) >= 0)
        unlink(spool->path);
    GW_SORT(spool->rows, compare_rows);
    if (!gw_failed(spool->error) &&
        (spool->fd < 0 ||
         !gw_write_all(spool->fd, spool->rows.at, spool->rows.count * sizeof(struct gw_row))))
        gw_fail(spool->error, "can't write %s: %m", spool->path);
    uint64_t first = spool->heap.count * spool->run_rows;
    GW_PUSH(spool->heap, {.unread = {first, first + spool->rows.count}});
    spool->rows.count = 0;
}

void gw_spool_add(struct gw_spool *spool, const struct gw_row *row)
{
    if (spool->rows.count == spool->run_rows)
        spill(spool);
    GW_PUSH(spool->rows, *row);
}

static bool refill(const struct gw_spool *spool, struct run *run)
{
    size_t count = GW_MIN(spool->window_rows, run->unread.end - run->unread.first);
    ssize_t bytes = count * sizeof *run->at;
    if (count && pread(spool->fd, run->window, bytes, run->unread.first * sizeof *run->at) != bytes)
        return gw_fail(spool->error, "can't read back the rows that were sorted: %m");
    run->unread.first += count;
    run->at = run->window;
    run->limit = run->window + count;
    return count;
}

static void sift_down(const struct gw_spool *spool, size_t i)
{
    struct run *heap = spool->heap.at;
    for (size_t child, count = spool->heap.count; (child = 2 * i + 1) < count; i = child) {
        child += child + 1 < count && spool->compare(heap[child + 1].at, heap[child].at) < 0;
        if (spool->compare(heap[i].at, heap[child].at) <= 0)
            return;
        struct run moved = heap[i];
        heap[i] = heap[child];
        heap[child] = moved;
    }
}

static void start_reading(struct gw_spool *spool)
{
    spool->is_reading = true;
    if (spool->rows.count && !spool->heap.count) {
        GW_SORT(spool->rows, compare_rows);
        GW_PUSH(spool->heap, {.at = spool->rows.at, .limit = &GW_LAST(spool->rows) + 1});
        return;
    }
    if (spool->rows.count)
        spill(spool);
    spool->window_rows = GW_MAX(spool->run_rows / GW_MAX(spool->heap.count, 1), MIN_WINDOW);
    GW_RESERVE(spool->rows, spool->heap.count * spool->window_rows);
    for (size_t i = spool->heap.count; i--;) {
        spool->heap.at[i].window = spool->rows.at + i * spool->window_rows;
        if (!refill(spool, &spool->heap.at[i]))
            spool->heap.at[i] = spool->heap.at[--spool->heap.count];
    }
    for (size_t i = spool->heap.count; i--;)
        sift_down(spool, i);
}

struct gw_row *gw_spool_next(struct gw_spool *spool)
{
    struct run *top = spool->heap.at;
    if (!spool->is_reading) {
        start_reading(spool);
    } else if (spool->heap.count) {
        if (++top->at == top->limit && !refill(spool, top))
            *top = spool->heap.at[--spool->heap.count];
        sift_down(spool, 0);
    }
    return spool->heap.count && !gw_failed(spool->error) ? spool->heap.at->at : NULL;
}

void gw_spool_destroy(struct gw_spool *spool)
{
    if (spool->path && spool->fd >= 0)
        close(spool->fd);
    free(spool->path);
    free(spool->rows.at);
    free(spool->heap.at);
    free(spool);
}
