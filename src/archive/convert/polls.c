/* polls.c - a run of failed polls, as one region for each of its call sites
 *
 * Sites that took turns can't have regions that do. Theirs follow each other instead, and share the
 * run's length in proportion to the time inside their calls. */
#include "archive/convert/converter.h"

void gw_convert_poll(struct gw_poll_run *run, const struct gw_record *record)
{
    if (record->type == GW_REC_MISS) {
        run->count = 1;
        run->missed = run->end = record->ticks;
        run->shares[0] = (struct gw_poll_share){.site = record->argument};
        return;
    }
    size_t index = 0;
    while (index < run->count && run->shares[index].site != record->argument)
        index++;
    if (!run->count || index == GW_LENGTH(run->shares))
        return;
    const struct gw_rec_fold *fold = record->payload;
    run->shares[index] = (struct gw_poll_share){record->argument, *fold};
    run->count = GW_MAX(run->count, index + 1);
    run->end = GW_MAX(run->end, fold->end);
}

static int64_t time_inside(const struct gw_converter *c, const struct gw_rec_fold *fold)
{
    return GW_MAX(gw_local_time(c, fold->end) - gw_local_time(c, fold->end - fold->inside), 0);
}

static void enter_share(struct gw_thread_state *t, uint32_t id, int64_t time)
{
    struct gw_converter *c = t->line.converter;
    struct gw_site site = gw_convert_site(c, id);
    if (site.context != GW_NONE)
        GW_ATTRIBUTE(c, CALL_SITE, CallingContextRef, site.context);
    gw_timeline_enter(&t->line, &(struct gw_frame){site.region, id, .start = time}, true);
}

void gw_leave_polls(struct gw_thread_state *t)
{
    struct gw_converter *c = t->line.converter;
    const struct gw_poll_run *run = &t->run;
    const struct gw_frame *first = t->line.frames.count ? &GW_LAST(t->line.frames) : NULL;
    int64_t missed = gw_local_time(c, run->missed), end = gw_local_time(c, run->end);
    size_t count = run->count;
    t->run.count = 0;
    if (run->end == run->missed || !first || first->is_marker || first->site != run->shares->site) {
        gw_thread_leave_call(t, run->shares->site, end);
        return;
    }

    int64_t start = first->start, inside[GW_LENGTH(run->shares)];
    double all = 0, done = 0;
    for (size_t i = 0; i < count; i++) {
        inside[i] = time_inside(c, &run->shares[i].fold) + (i ? 0 : GW_MAX(missed - start, 0));
        all += inside[i];
    }
    for (size_t i = 0; i < count; i++) {
        if (i)
            enter_share(t, run->shares[i].site, t->line.now);
        GW_LAST(t->line.frames).polls = run->shares[i].fold.calls + !i;
        GW_LAST(t->line.frames).polling = inside[i];
        /* Amid work, a poll costs more than its two records, by stalling the work's loads. */
        t->records += 3 * run->shares[i].fold.calls;
        if (count > 1)
            GW_ATTRIBUTE(c, FOLDED_SITES, Uint8, count);
        done += inside[i];
        gw_thread_leave_call(t, run->shares[i].site,
                             done < all ? start + (int64_t)((end - start) * (done / all)) : end);
    }
}
