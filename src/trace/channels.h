/* channels.h - pairing, second step: which ends belong together
 *
 * A channel is a communicator, a tag, a sender and a receiver. The nth send that was posted on it
 * meets the nth receive. A communicator's collectives are a channel too, with a side for each
 * member: the nth of each side are one collective. There are three ways to apply that rule. */
#ifndef GW_CHANNELS_H
#define GW_CHANNELS_H

#include "trace/requests.h"
#include "util/sorter.h"

/* Of a message's end. `own` and `peer` name the processes in any way that is the job's own. */
static inline uint64_t gw_channel_of(const struct gw_end *end, uint32_t own, uint32_t peer)
{
    return gw_hash_word(gw_hash_word(0, gw_pair(end->comm, end->tag)),
                        end->kind == GW_END_SEND ? gw_pair(own, peer) : gw_pair(peer, own));
}

/* ---- One process by itself ---- */

/* Given its ends in the order of posting, returns a name that only the partner's end gets too. */
static inline uint64_t gw_channel_name_end(struct gw_map *counts, uint64_t channel, bool sends)
{
    return gw_hash_word(channel, gw_map_visit(counts, channel + sends));
}

/* ---- All processes side by side: memory follows the ends whose partners have yet to come ---- */

/* The ends that wait have tickets, which are small numbers and are used again. `queues` finds them
 * by channel; it is apart so that each receiver can have its own. Zeroed means empty. */
typedef GW_POOL(struct gw_ticket {
    uint32_t next; /* a channel's tickets form a ring */
    bool sends;
}) gw_tickets;

/* Takes the ticket of the end that this one meets, or returns GW_NONE if that has yet to come. */
uint32_t gw_channel_meet(gw_tickets *tickets, struct gw_map *queues, uint64_t channel, bool sends);

/* For an end that has met none. Returns its ticket. */
uint32_t gw_channel_wait(gw_tickets *tickets, struct gw_map *queues, uint64_t channel, bool sends);

/* ---- A whole job at once, from ends in any order ---- */

struct gw_matched_end {
    uint64_t channel;
    int64_t posted, done; /* as they were given */
    uint32_t side, order, location;
    uint32_t process;
    uint8_t kind, flags;
    bool cut_off;
};

struct gw_matcher;

struct gw_matcher *gw_matcher_create(struct gw_sorter_room room);
void gw_matcher_destroy(struct gw_matcher *matcher);

/* `end->comm` must be the job's own number; `process` and `peer` are as for gw_channel_of(), and a
 * collective needs no `peer`. Times need only agree within a process. `cut_off` says that the
 * process did not end well. */
void gw_matcher_add(struct gw_matcher *matcher, const struct gw_end *end, uint32_t process,
                    uint32_t peer, bool cut_off);

/* Gets a send and its receive, or the members of a collective by rising `process`. Where threads
 * share a channel, the receive is only one that can't have ended earlier. */
typedef void gw_meeting(void *self, const struct gw_matched_end *const *ends, size_t count);

/* Ends the adding, and calls `meet` for each meeting of two ends or more. It may be repeated. */
void gw_matcher_meet(struct gw_matcher *matcher, gw_meeting *meet, void *self);

#endif
