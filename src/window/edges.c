/* edges.c - where a window starts and stops in one journal */
#include "window/edges.h"

#include "clock/fit.h"

static bool next_moment(struct gw_stream *stream, struct gw_moment *moment)
{
    for (struct gw_block block; gw_stream_next(stream, &block);) {
        const struct gw_moment *is = block.data;
        if (block.kind == GW_BLOCK_MOMENT && block.size == sizeof *is &&
            (is->ticks | is->raw | is->boot | is->real) < (uint64_t)GW_TIME_LIMIT &&
            is->raw > moment->raw && is->ticks > moment->ticks) {
            *moment = *is;
            return true;
        }
    }
    return false;
}

bool gw_first_moment(const char *path, struct gw_moment *first, struct gw_error *error)
{
    struct gw_stream stream;
    *first = (struct gw_moment){0};
    bool found = gw_stream_open(&stream, path, error) &&
                 (next_moment(&stream, first) ||
                  gw_fail(error, "it is cut off or damaged at its very start"));
    gw_stream_close(&stream);
    return found;
}

/* On the line through two moments. */
static struct gw_moment moment_at(struct gw_moment a, struct gw_moment b, int64_t raw)
{
    double per_ns = b.raw > a.raw ? (double)(b.ticks - a.ticks) / (b.raw - a.raw) : 1;
    int64_t since = raw - b.raw;
    double ticks = GW_MIN(GW_MAX(per_ns * since, -(double)GW_TIME_LIMIT), GW_TIME_LIMIT);
    return (struct gw_moment){b.ticks + (int64_t)ticks, raw, b.boot + since, b.real + since};
}

enum place { BEFORE_START, INSIDE, PAST_END };

/* A journal of last seconds starts only at its key frame. */
static enum place find(const char *path, int64_t raw, struct gw_moment *found)
{
    struct gw_stream stream;
    struct gw_moment first = {0}, last = {0};
    enum place place = PAST_END;
    if (gw_stream_open(&stream, path, &(struct gw_error){0}))
        gw_stream_seek(&stream, raw);
    for (bool had_opened = false;
         place == PAST_END && !stream.damaged && next_moment(&stream, &last);) {
        first = first.raw ? first : last;
        bool opens = stream.has_opened && !had_opened;
        had_opened = stream.has_opened;
        /* The first may stand before a key frame that opens, which only the next can tell. */
        if (last.raw < raw || last.raw == first.raw)
            continue;
        place = opens || raw > first.raw ? INSIDE : BEFORE_START;
        raw = opens ? last.raw : raw;
    }
    gw_stream_close(&stream);
    *found = moment_at(first, last, GW_MAX(raw, first.raw));
    return raw <= first.raw ? BEFORE_START : place;
}

void gw_find_edges(const char *path, int64_t from, int64_t to, struct gw_edges *e)
{
    int64_t offset = e->first.raw - e->first.real;
    enum place start = find(path, from + offset, &e->from);
    e->cuts_start = start != BEFORE_START;
    e->is_over = start == PAST_END;
    e->cuts_end = !e->is_over && to != INT64_MAX &&
                  find(path, GW_MAX(to + offset, e->from.raw + 1000), &e->to) != PAST_END;
}
