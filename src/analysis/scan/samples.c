/* samples.c - the host's samples, each with the call that its thread was in */
#include "analysis/scan/scanner.h"

/* A thread that waits in one of these ways may just have nothing to do. */
static bool may_be_idle(enum gw_thread_state state)
{
    return state == GW_THREAD_LOCK || state == GW_THREAD_EVENTS || state == GW_THREAD_PIPE ||
           state == GW_THREAD_SOCKET || state == GW_THREAD_DEVICE || state == GW_THREAD_CHILD ||
           state == GW_THREAD_BLOCKED;
}

/* Samples are few beside events, so all ranks share one table of them. */
static void add_to_profile(struct gw_scanner *s, struct gw_stack_time more)
{
    struct gw_scanners *all = s->all;
    uint64_t key = gw_hash_word(gw_hash_word(0, gw_pair(more.context, more.call)),
                                2 * more.state + more.is_idle);
    pthread_mutex_lock(&all->lock);
    uint32_t index =
        GW_FIND_OR_PUSH(&all->stack_of, key, all->study->stacks,
                        {more.context, more.call, more.state, .is_idle = more.is_idle});
    all->study->stacks.at[index].ns += more.ns;
    all->study->stacks.at[index].count++;
    pthread_mutex_unlock(&all->lock);
}

void gw_scan_sample(struct gw_scanner *s, const struct gw_scan_track *own,
                    const struct gw_event *event)
{
    struct gw_thread_sample sample = gw_thread_sample_of(s->trace, event);
    int64_t ns = gw_clipped(&s->window, s->now - sample.duration, s->now);
    if (s->host == GW_STATE_UNRECORDED || !s->all->study->chosen[s->rank] ||
        !(sample.duration ? ns > 0 : gw_touches(&s->window, s->now, s->now)))
        return;
    uint32_t index = sample.thread ? gw_map_get(&s->track_of, sample.thread) : GW_NONE;
    const struct gw_scan_track *t = index == GW_NONE ? own : &s->tracks.at[index];
    struct gw_stack_time stack = {sample.context, GW_NONE, sample.state, .ns = ns};
    if (t->call.depth) {
        const struct gw_entry *call = &s->tally.entries.at[t->call.entry];
        stack.call = call->region;
        stack.context = gw_calling_frame(s->trace, sample.context, call->site);
    }
    stack.is_idle = !t->leads && (may_be_idle(sample.state) ||
                                  (sample.state == GW_THREAD_SLEEP &&
                                   gw_meaningful_frame(s->trace, stack.context) == GW_NONE));
    add_to_profile(s, stack);
}
