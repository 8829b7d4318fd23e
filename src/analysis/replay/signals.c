/* signals.c - waits that no message or collective explains: for a window's lock or group, and for
 * the other members of a file's collective. The latest signal within a call has released it. */
#include "analysis/replay/replay.h"

void gw_signal_step(struct gw_replay *r, uint32_t rank, const struct gw_step *step)
{
    struct gw_actor *actor = &r->actors[rank];
    uint32_t index = GW_FIND_OR_PUSH(&r->signal_of, step->key, r->signals, {.time = -1});
    struct gw_arrival *signal = &r->signals.at[index];
    if (step->kind == GW_STEP_SIGNAL)
        *signal = gw_arrival_of(r, rank, step->time, actor->route, step->entry);
    else if (signal->rank != rank && signal->time > step->since && signal->time <= step->time)
        gw_add_delay(r, actor,
                     (struct gw_delay){*signal, .kind = step->flags & GW_ON_FILE ? GW_WAIT_FILE
                                                                                 : GW_WAIT_WINDOW});
}
