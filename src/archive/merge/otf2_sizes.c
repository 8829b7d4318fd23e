/* otf2_sizes.c - the sizes that only the sender knows
 *
 * MPICH reports no size for the receive of an MPI_Isendrecv, or for one that was too short. The
 * conversion leaves a blank for it (archive/pack.h), which is filled in here by pairing. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "archive/merge/writers.h"
#include "archive/pack.h"
#include "trace/channels.h"
#include "trace/interleave.h"
#include "util/file.h"

/* The archive is read twice, while the job waits. SIZES_NOT_REPORTED gives the limit. */
enum { MOST_EVENTS = 20000000, BUFFER_BYTES = 64 << 10 };

struct end {
    uint64_t channel, bytes;
    uint64_t blank; /* the offset in its location's file, or 0 */
    uint32_t order, location;
    bool receives, cancelled;
};

struct sizes {
    const struct gw_trace *trace;
    struct gw_map channels; /* that have a blank */
    GW_VEC(struct end) ends;
};

/* Finds the rank's channels that have a blank or, once those are known, lists their ends. */
static void read_rank(struct sizes *s, const struct gw_trace_rank *rank, bool lists,
                      struct gw_error *error)
{
    const struct gw_trace *trace = s->trace;
    struct gw_requests requests = {.trace = trace};
    struct gw_interleave in;
    gw_interleave_open(&in, trace, rank->first_location, rank->location_count, BUFFER_BYTES, error);
    for (; in.turns.count; gw_interleave_advance(&in)) {
        const struct gw_event *event = in.cursors[in.turns.at->source].next;
        uint32_t location = in.first + in.turns.at->source;
        struct gw_request_news news = gw_requests_take(
            &requests, event, trace->locations.at[location].group, location, GW_CLASS_FUNCTION);
        if (news.steps & GW_POSTED)
            news.request->mark = GW_NONE;
        if (news.steps & GW_CANCELLED && news.request->mark < s->ends.count)
            s->ends.at[news.request->mark].cancelled = true;
        const struct gw_end *end = news.steps & GW_KNOWN ? &news.request->end : NULL;
        if (!end || end->kind > GW_END_RECEIVE || end->flags & GW_END_AFTER_GAP)
            continue;
        uint32_t peer = gw_trace_peer(trace, end->comm, location, end->peer);
        uint64_t channel =
            gw_channel_of(end, rank->rank, peer == GW_NONE ? -1 : trace->locations.at[peer].rank);
        uint64_t blank = !gw_event_attribute(trace, event, GW_ATTRIBUTE_UNSIZED)
                             ? 0
                             : gw_events_offset(in.cursors[in.turns.at->source].events) -
                                   gw_pack_blank_size_at(event->kind, event->id);
        if (blank && !lists)
            gw_map_set(&s->channels, channel, 0);
        else if (lists && gw_map_get(&s->channels, channel) != GW_NONE)
            news.request->mark = GW_PUSH(s->ends, {channel, event->bytes, blank, end->order,
                                                   location, end->kind == GW_END_RECEIVE, false});
    }
    gw_interleave_close(&in);
    gw_requests_free(&requests);
}

static int by_posting(const void *first, const void *second)
{
    const struct end *a = first, *b = second;
    return a->channel != b->channel
               ? GW_COMPARE(a->channel, b->channel)
               : GW_COMPARE(gw_pair(a->receives, a->order), gw_pair(b->receives, b->order));
}

static int by_location(const void *first, const void *second)
{
    return GW_COMPARE(((const struct end *)first)->location,
                      ((const struct end *)second)->location);
}

/* A channel's ends, sends first. MPI does not order threads, so if they share it, a size is known
 * only if all are alike. */
static void copy_sizes(struct end *first, const struct end *limit)
{
    bool threaded = false, alike = true;
    struct end *receive = first;
    for (struct end *end = first + 1; end < limit; end++) {
        threaded |= end->receives == end[-1].receives && end->location != end[-1].location;
        alike &= end->receives || end->bytes == first->bytes;
    }
    while (receive < limit && !receive->receives)
        receive++;
    for (struct end *send = first; (alike || !threaded) && receive < limit && !send->receives;
         send++)
        if (!send->cancelled)
            receive++->bytes = send->bytes;
}

/* The file is a link to a part's, which must stay as it is. So it is replaced by a copy. */
static bool fill_blanks(const char *path, const struct end *first, const struct end *limit)
{
    int from = open(path, O_RDONLY | O_CLOEXEC);
    int to =
        from < 0 || unlink(path) ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    ssize_t copied = to < 0 ? -1 : 1;
    while (copied > 0)
        copied = sendfile(to, from, NULL, INT32_MAX);
    bool done = !copied;
    for (; done && first < limit; first++) {
        uint64_t bytes = htole64(first->bytes);
        done = pwrite(to, &bytes, sizeof bytes, first->blank) == sizeof bytes;
    }
    if (from >= 0)
        close(from);
    return to >= 0 && !close(to) && done;
}

static void fill_all(struct sizes *s, struct gw_error *error)
{
    size_t kept = 0;
    GW_SORT(s->ends, by_posting);
    for (size_t first = 0, end = 0; first < s->ends.count; first = end) {
        while (end < s->ends.count && s->ends.at[end].channel == s->ends.at[first].channel)
            end++;
        copy_sizes(s->ends.at + first, s->ends.at + end);
    }
    GW_EACH (end, s->ends)
        if (end->blank && end->bytes)
            s->ends.at[kept++] = *end;
    s->ends.count = kept;
    GW_SORT(s->ends, by_location);
    for (size_t first = 0, end = 0; first < kept && !gw_failed(error); first = end) {
        uint32_t location = s->ends.at[first].location;
        while (end < kept && s->ends.at[end].location == location)
            end++;
        const char *path =
            GW_PATH("%s/%" PRIu64 ".evt", s->trace->stem, s->trace->locations.at[location].id);
        if (!fill_blanks(path, s->ends.at + first, s->ends.at + end))
            gw_fail(error, "can't write %s: %m", path);
    }
}

void gw_write_otf2_sizes(const struct gw_job *job, const char *anchor, struct gw_error *error)
{
    bool has_blanks = false;
    GW_EACH (note, job->notes.all)
        has_blanks |= note->is.code == GW_NOTE_SIZES_NOT_REPORTED;
    struct gw_trace *trace = has_blanks ? gw_trace_open(anchor, error) : NULL;
    struct sizes s = {.trace = trace};
    for (int lists = 0; trace && trace->events <= MOST_EVENTS && lists <= 1; lists++)
        GW_EACH (rank, trace->ranks)
            read_rank(&s, rank, lists, error);
    fill_all(&s, error);
    gw_map_free(&s.channels);
    free(s.ends.at);
    gw_trace_close(trace);
}
