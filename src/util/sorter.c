/* sorter.c - sorted runs in the pages of one file, which are merged into the pages that they free
 */
#include "util/sorter.h"

#include <fcntl.h>
#include <unistd.h>

#include "util/hash.h"
#include "util/vec.h"

enum { PAGE_ITEMS = 64 };

struct run {
    uint64_t next, end; /* items */
    char *page;         /* that has `next` */
};

struct gw_sorter {
    size_t size, page_bytes;
    int (*compare)(const void *, const void *);
    struct gw_sorter_room room;
    uint64_t count;
    GW_VEC(char) held; /* the run that is being added to; later, pages that were read */
    uint64_t *cached;  /* by place in `held`: 1 more than the number of its page */
    int fd;
    GW_VEC(struct run) runs;
    GW_VEC(uint64_t) places; /* in the file, by page of the sorted items */
};

struct gw_sorter *gw_sorter_create(size_t size, int (*compare)(const void *, const void *),
                                   struct gw_sorter_room room)
{
    room.items = GW_MAX(room.items / PAGE_ITEMS, 1) * PAGE_ITEMS;
    return GW_NEW(struct gw_sorter, size, size * PAGE_ITEMS, compare, room, .fd = -1);
}

void gw_sorter_destroy(struct gw_sorter *s)
{
    if (s->fd >= 0)
        close(s->fd);
    GW_FREE_ALL(s->held.at, s->cached, s->runs.at, s->places.at, s);
}

static void write_pages(struct gw_sorter *s, uint64_t place, const char *pages, size_t bytes)
{
    off_t offset = place * s->page_bytes;
    for (ssize_t done; bytes && !gw_failed(s->room.error);
         pages += done, offset += done, bytes -= done)
        if ((done = pwrite(s->fd, pages, bytes, offset)) <= 0)
            gw_fail(s->room.error, "can't write %s: %m", s->room.path);
}

static void read_page(struct gw_sorter *s, uint64_t place, char *page)
{
    if (pread(s->fd, page, s->page_bytes, place * s->page_bytes) == (ssize_t)s->page_bytes)
        return;
    gw_fail(s->room.error, "can't read %s: %m", s->room.path);
    memset(page, 0, s->page_bytes);
}

static void sort_held(struct gw_sorter *s)
{
    if (s->held.count)
        qsort(s->held.at, s->held.count / s->size, s->size, s->compare);
}

static void write_run(struct gw_sorter *s)
{
    uint64_t first = s->count - s->held.count / s->size;
    if (!s->runs.count) {
        s->fd = open(s->room.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (s->fd < 0 || unlink(s->room.path))
            gw_fail(s->room.error, "can't write %s: %m", s->room.path);
    }
    sort_held(s);
    size_t pages = (s->held.count + s->page_bytes - 1) / s->page_bytes;
    write_pages(s, first / PAGE_ITEMS, s->held.at, pages * s->page_bytes);
    GW_PUSH(s->runs, {first, s->count, NULL});
    s->held.count = 0;
}

void gw_sorter_add(struct gw_sorter *s, const void *item)
{
    if (s->held.count == s->room.items * s->size)
        write_run(s);
    GW_APPEND(s->held, item, s->size);
    s->count++;
}

static const char *head_of(const struct gw_sorter *s, const struct run *run)
{
    return run->page + run->next % PAGE_ITEMS * s->size;
}

/* The runs are a heap, by their next items. */
static void sift_down(struct gw_sorter *s, size_t i)
{
    struct run *runs = s->runs.at, run = runs[i];
    for (size_t child; (child = 2 * i + 1) < s->runs.count; i = child) {
        child += child + 1 < s->runs.count &&
                 s->compare(head_of(s, &runs[child + 1]), head_of(s, &runs[child])) < 0;
        if (s->compare(head_of(s, &runs[child]), head_of(s, &run)) >= 0)
            break;
        runs[i] = runs[child];
    }
    runs[i] = run;
}

/* A page's place is free once it has been read, so `places` is always ahead of the writing. */
static void turn_page(struct gw_sorter *s, const struct run *run)
{
    read_page(s, run->next / PAGE_ITEMS, run->page);
    GW_PUSH(s->places, run->next / PAGE_ITEMS);
}

static void merge_runs(struct gw_sorter *s)
{
    char *pages = gw_zalloc(s->runs.count + 1, s->page_bytes), *out = pages;
    GW_EACH (run, s->runs) {
        run->page = pages + (run - s->runs.at + 1) * s->page_bytes;
        turn_page(s, run);
    }
    for (size_t i = s->runs.count; i--;)
        sift_down(s, i);
    for (uint64_t done = 0; done < s->count && !gw_failed(s->room.error); done++) {
        struct run *least = s->runs.at;
        memcpy(out + done % PAGE_ITEMS * s->size, head_of(s, least), s->size);
        if (++least->next == least->end)
            *least = s->runs.at[--s->runs.count];
        else if (least->next % PAGE_ITEMS == 0)
            turn_page(s, least);
        sift_down(s, 0);
        if ((done + 1) % PAGE_ITEMS == 0 || done + 1 == s->count)
            write_pages(s, s->places.at[done / PAGE_ITEMS], out, s->page_bytes);
    }
    free(pages);
}

uint64_t gw_sorter_finish(struct gw_sorter *s)
{
    if (s->runs.count) {
        write_run(s);
        merge_runs(s);
        s->cached = gw_zalloc(s->room.items / PAGE_ITEMS, sizeof *s->cached);
    } else {
        sort_held(s);
    }
    return gw_failed(s->room.error) ? 0 : s->count;
}

const void *gw_sorter_at(struct gw_sorter *s, uint64_t index)
{
    if (!s->cached)
        return s->held.at + index * s->size;
    uint64_t page = index / PAGE_ITEMS,
             place = gw_hash_word(0, page) % (s->room.items / PAGE_ITEMS);
    char *items = s->held.at + place * s->page_bytes;
    if (s->cached[place] != page + 1)
        read_page(s, s->places.at[page], items);
    s->cached[place] = page + 1;
    return items + index % PAGE_ITEMS * s->size;
}
