/* timeline.c - one location's writer, its open regions, and their share of the profile */
#include "archive/convert/converter.h"

struct gw_timeline gw_timeline_open(struct gw_converter *c, enum gw_location_kind kind,
                                    const char *name, uint32_t device)
{
    uint32_t location =
        GW_PUSH(c->part.locations,
                {c->process.index, kind, gw_intern_text(&c->part.strings, name), .device = device});
    struct gw_timeline line = {c, .location = location, .now = c->part.head.begin};
    gw_event_file_open(&line.file, gw_format("%s/%u.evt", c->events_folder, location));
    return line;
}

static struct gw_part_profile *profile_of(struct gw_process_state *process, uint32_t region)
{
    while (process->profile.count <= region)
        GW_PUSH(process->profile, {process->index, process->profile.count, 0, 0, 0});
    return &process->profile.at[region];
}

void gw_timeline_enter(struct gw_timeline *t, const struct gw_frame *frame, bool counts)
{
    GW_WRITE(t, Enter, frame->start, frame->region);
    GW_PUSH(t->frames, *frame);
    GW_LAST(t->frames).start = t->now;
    GW_LAST(t->frames).inner = 0;
    t->mpi_depth += t->converter->part.regions.at[frame->region].api == GW_API_MPI;
    profile_of(&t->converter->process, frame->region)->calls += counts;
}

void gw_timeline_leave(struct gw_timeline *t, int64_t time)
{
    const struct gw_frame *frame = &t->frames.at[--t->frames.count];
    if (frame->unfinished)
        GW_ATTRIBUTE(t->converter, UNFINISHED, Uint8, 1);
    if (frame->unfinished && frame->awaits) {
        GW_ATTRIBUTE(t->converter, AWAITED_COMM, CommRef, frame->comm);
        if (frame->peer <= INT32_MAX)
            GW_ATTRIBUTE(t->converter, AWAITED_RANK, Uint32, frame->peer);
    }
    int64_t length = GW_MAX(time, t->now) - frame->start;
    if (frame->polls) {
        length = GW_MIN(length, frame->polling);
        GW_ATTRIBUTE(t->converter, FOLDED_CALLS, Uint64, frame->polls);
        GW_ATTRIBUTE(t->converter, FOLDED_TIME, Uint64, length);
    }
    GW_WRITE(t, Leave, time, frame->region);
    struct gw_part_profile *profile = profile_of(&t->converter->process, frame->region);
    profile->calls += frame->polls ? frame->polls - 1 : 0;
    profile->total_ns += length;
    profile->self_ns += length - frame->inner;
    if (t->converter->part.regions.at[frame->region].api == GW_API_MPI && !--t->mpi_depth)
        gw_derive_time(t->converter, GW_COUNTER_MPI_SHARE, frame->start, t->now);
    if (t->frames.count)
        GW_LAST(t->frames).inner += length;
}

void gw_timeline_close(struct gw_timeline *t)
{
    struct gw_converter *c = t->converter;
    c->part.locations.at[t->location].events = t->file.events;
    gw_event_file_close(&t->file);
    free(t->frames.at);
    gw_map_free(&t->metrics);
}
