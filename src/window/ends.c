/* ends.c - which ends of messages and collectives a window must leave out */
#include "window/ends.h"

struct operation {
    uint64_t id;
    uint32_t tag; /* its hash */
    bool is_complete;
};

/* One of the journal that is being read. Its `of.comm` is 0 until its channel is known. */
struct posting {
    struct operation is;
    uint32_t process;
    struct gw_end_count of;
    uint64_t pattern; /* of a receive that has not ended; or 0 */
};

/* A request of which one end has been seen. The other may be in a ring that comes later. */
struct half {
    size_t posting; /* or SIZE_MAX */
    struct posting completion;
    bool is_cancelled;
};

/* One process's part in a channel. */
struct side {
    uint64_t before; /* operations ahead of the window */
    uint32_t tags_before;
    uint64_t partner;
    GW_VEC(struct operation) operations;
};

struct channel {
    bool is_collective;
    GW_VEC(struct side) sides; /* the sender's and the receiver's, or one for each member */
};

struct gw_ends {
    GW_VEC(struct posting) postings;
    GW_POOL(struct half) halves;
    struct gw_map half_of, member_of;
    struct gw_map patterns; /* of the receives so far that outlast the window */
    const struct gw_follower *follower;
    int32_t journal;

    GW_VEC(struct channel) channels;
    struct gw_map channel_of, present, dropped;
    GW_VEC(uint64_t) unfinished; /* operations that never said what they were */
};

enum part { NO_PART, WHOLE, BEGIN, END, WITHIN, POSTING, COMPLETION, CANCELLING, TEST };

static enum part part_of(enum gw_record_type type)
{
    switch (type) {
    case GW_REC_SEND:
    case GW_REC_RECV:
        return WHOLE;
    case GW_REC_COLLECTIVE_BEGIN:
    case GW_REC_RMA_COLLECTIVE_BEGIN:
        return BEGIN;
    case GW_REC_COLLECTIVE_END:
    case GW_REC_RMA_COLLECTIVE_END:
        return END;
    case GW_REC_COMM_CREATE:
    case GW_REC_COMM_DESTROY:
    case GW_REC_WINDOW_CREATE:
    case GW_REC_WINDOW_DESTROY:
        return WITHIN;
    case GW_REC_ISEND:
    case GW_REC_IRECV_POSTED:
    case GW_REC_ICOLLECTIVE_POSTED:
        return POSTING;
    case GW_REC_ISEND_COMPLETE:
    case GW_REC_IRECV:
    case GW_REC_ICOLLECTIVE_COMPLETE:
        return COMPLETION;
    case GW_REC_REQUEST_CANCELLED:
    case GW_REC_SEND_CANCELLED:
        return CANCELLING;
    default:
        return type == GW_REC_REQUEST_TEST ? TEST : NO_PART;
    }
}

static uint64_t request_id(int32_t journal, uint32_t process, uint64_t request)
{
    return gw_hash_word(gw_hash_word(1, gw_pair(journal, process)), request);
}

/* A request's id is the last word of each of its records. */
static uint64_t id_of(struct gw_end_place *at, const struct gw_record *record, enum part part)
{
    if (part <= BEGIN)
        return gw_hash_word(gw_hash_word(0, gw_pair(at->journal, at->ring)), at->blocking++);
    return request_id(at->journal, at->process,
                      ((const uint64_t *)record->payload)[gw_record_words[record->type] - 1]);
}

struct gw_ends *gw_ends_create(void)
{
    return gw_zalloc(1, sizeof(struct gw_ends));
}

void gw_ends_destroy(struct gw_ends *e)
{
    GW_EACH (channel, e->channels) {
        GW_EACH (side, channel->sides)
            free(side->operations.at);
        free(channel->sides.at);
    }
    struct gw_map *maps[] = {&e->half_of, &e->member_of, &e->channel_of, &e->present, &e->dropped};
    for (size_t i = 0; i < GW_LENGTH(maps); i++)
        gw_map_free(maps[i]);
    GW_POOL_FREE(e->halves);
    GW_FREE_ALL(e->postings.at, e->channels.at, e->unfinished.at, e);
}

/* ---- The first pass ---- */

/* `tag` is a hash. */
static uint64_t pattern_of(uint32_t process, uint32_t comm, uint32_t peer, uint32_t tag)
{
    return gw_hash_word(gw_hash_word(0, gw_pair(process, comm)), gw_pair(peer, tag)) | 1;
}

static struct posting read_record(const struct gw_end_place *at, const struct gw_record *record)
{
    const struct gw_rec_peer *message = record->payload;
    struct posting p = {.process = at->process, .of.comm = record->argument};
    bool sends = record->type == GW_REC_SEND || record->type == GW_REC_ISEND;
    if (sends || record->type == GW_REC_RECV || record->type == GW_REC_IRECV) {
        p.of.role = sends ? GW_COUNT_SENDS : GW_COUNT_RECEIVES;
        p.of.peer = message->peer;
        p.is.tag = gw_tag_hash(message->tag);
    } else if (record->type == GW_REC_RMA_COLLECTIVE_END) {
        p.of.role = GW_COUNT_FENCES;
    } else if (record->type == GW_REC_COLLECTIVE_END || record->type == GW_REC_ICOLLECTIVE_POSTED) {
        p.of.role = GW_COUNT_COLLECTIVES;
    } else {
        p.of.comm = 0;
    }
    if (record->type == GW_REC_IRECV_POSTED)
        p.pattern =
            pattern_of(at->process, record->argument, message->peer, gw_tag_hash(message->tag));
    return p;
}

static void complete(struct posting *posting, const struct posting *by)
{
    if (by->of.comm) {
        posting->of = by->of;
        posting->is.tag = by->is.tag;
    }
    posting->is.is_complete = true;
    posting->pattern = 0;
}

static void note_request(struct gw_ends *e, struct posting p, enum part part)
{
    uint32_t index = gw_map_get(&e->half_of, p.is.id);
    bool is_new = index == GW_NONE;
    struct half fresh = {.posting = SIZE_MAX};
    if (is_new)
        gw_map_set(&e->half_of, p.is.id, index = GW_POOL_ADD(e->halves, fresh));
    struct half *half = &e->halves.at[index];
    if (part == POSTING) {
        half->posting = GW_PUSH(e->postings, p);
    } else {
        half->completion = p;
        half->is_cancelled = part == CANCELLING;
    }
    if (half->posting == SIZE_MAX || !half->completion.is.id)
        return;
    struct posting *posting = &e->postings.at[half->posting];
    complete(posting, &half->completion);
    posting->of.comm = half->is_cancelled ? 0 : posting->of.comm;
    *half = (struct half){0};
    gw_map_remove(&e->half_of, p.is.id);
    GW_POOL_DROP(e->halves, index);
}

void gw_ends_note(struct gw_ends *e, struct gw_end_place *at, const struct gw_record *record)
{
    enum part part = part_of(record->type);
    if (part == NO_PART || part == WITHIN || part == TEST)
        return;
    struct posting p = read_record(at, record);
    if (part != END)
        p.is.id = id_of(at, record, part);
    if (part == WHOLE || part == BEGIN) {
        p.is.is_complete = part == WHOLE;
        size_t index = GW_PUSH(e->postings, p);
        at->collective = part == BEGIN ? index : at->collective;
        at->in_collective |= part == BEGIN;
    } else if (part == END && at->in_collective) {
        complete(&e->postings.at[at->collective], &p);
        at->in_collective = false;
    } else if (part == END) {
        GW_PUSH(e->halves, {SIZE_MAX, .completion = p});
    } else {
        note_request(e, p, part);
    }
}

/* NULL if the channel is unknown. */
static struct side *side_of(struct gw_ends *e, uint32_t process, const struct gw_end_count *of)
{
    struct gw_channel_name name = gw_follower_channel(e->follower, process, of);
    if (!name.channel)
        return NULL;
    bool is_collective = of->role >= GW_COUNT_COLLECTIVES;
    uint32_t index = GW_FIND_OR_PUSH(&e->channel_of, name.channel, e->channels,
                                     {.is_collective = is_collective});
    struct channel *channel = &e->channels.at[index];
    if (channel->is_collective != is_collective)
        return NULL;
    if (is_collective) {
        index = GW_FIND_OR_PUSH(&e->member_of, gw_pair(index, process), channel->sides, {0});
        return &channel->sides.at[index];
    }
    GW_REACH(channel->sides, GW_COUNT_RECEIVES);
    channel->sides.at[of->role].partner = name.partner;
    return &channel->sides.at[of->role];
}

static void add_count(void *ends, uint32_t process, const struct gw_end_count *count)
{
    struct side *side = side_of(ends, process, count);
    if (side) {
        side->before += count->count;
        side->tags_before += count->tags;
    }
}

static void add_early_receive(void *ends, uint32_t process, uint32_t comm,
                              const struct gw_rec_posting *is)
{
    struct gw_ends *e = ends;
    if (gw_map_get(&e->half_of, request_id(e->journal, process, is->request)) == GW_NONE)
        gw_map_set(&e->patterns, pattern_of(process, comm, is->peer, gw_tag_hash(is->tag)), true);
}

/* A receive that outlasts the window, and could have had this one's message, has had another. Which
 * is not known, and so neither is this one's number. */
static bool is_overtaking(const struct gw_ends *e, const struct posting *p)
{
    for (int any = 0; e->patterns.count && p->of.role == GW_COUNT_RECEIVES && any < 4; any++)
        if (gw_map_get(&e->patterns,
                       pattern_of(p->process, p->of.comm, any & 1 ? GW_ANY : p->of.peer,
                                  any & 2 ? gw_tag_hash(GW_ANY) : p->is.tag)) != GW_NONE)
            return true;
    return false;
}

void gw_ends_finish_journal(struct gw_ends *e, int32_t journal, const struct gw_follower *follower)
{
    e->follower = follower;
    e->journal = journal;
    gw_follower_each_receive(follower, add_early_receive, e);
    gw_follower_addresses(follower, &e->present);
    gw_follower_each_count(follower, add_count, e);
    /* What ends in the window and was posted before it. */
    GW_EACH (half, e->halves) {
        struct posting *early = &half->completion;
        if (half->posting != SIZE_MAX)
            continue;
        gw_map_set(&e->dropped, early->is.id, true);
        early->of.count = 1;
        early->of.tags = early->is.tag;
        if (early->of.comm)
            add_count(e, early->process, &early->of);
    }
    GW_EACH (posting, e->postings) {
        if (posting->pattern)
            gw_map_set(&e->patterns, posting->pattern, true);
        posting->is.is_complete &= !is_overtaking(e, posting);
        struct side *side = posting->of.comm ? side_of(e, posting->process, &posting->of) : NULL;
        if (side)
            GW_PUSH(side->operations, posting->is);
        else if (!posting->is.is_complete)
            GW_PUSH(e->unfinished, posting->is.id);
    }
    e->postings.count = e->halves.count = e->halves.spare.count = 0;
    gw_map_free(&e->half_of);
    gw_map_free(&e->member_of);
    gw_map_free(&e->patterns);
}

/* ---- The decision. Counts are from the job's start. ---- */

static uint64_t complete_until(const struct side *side, uint64_t from)
{
    while (from - side->before < side->operations.count &&
           side->operations.at[from - side->before].is_complete)
        from++;
    return from;
}

static void keep_only(struct gw_ends *e, const struct channel *channel, uint64_t from, uint64_t to)
{
    GW_EACH (side, channel->sides)
        GW_EACH (operation, side->operations) {
            uint64_t number = side->before + (operation - side->operations.at);
            if (number < from || number >= to)
                gw_map_set(&e->dropped, operation->id, true);
        }
}

static uint32_t tag_at(const struct side *side, uint64_t number)
{
    return side->operations.at[number - side->before].tag;
}

static uint64_t end_of(const struct side *side)
{
    return side->before + side->operations.count;
}

static void decide_messages(struct gw_ends *e, const struct channel *channel, bool goes_on)
{
    const struct side *sender = channel->sides.at, *receiver = sender + 1;
    uint64_t from = GW_MAX(sender->before, receiver->before);
    uint64_t limit = GW_MIN(end_of(sender), end_of(receiver));
    uint32_t apart = sender->tags_before - receiver->tags_before;
    for (uint64_t i = sender->before; from <= limit && i < from; i++)
        apart += tag_at(sender, i);
    for (uint64_t i = receiver->before; from <= limit && i < from; i++)
        apart -= tag_at(receiver, i);
    for (; apart && from < limit; from++)
        apart += tag_at(sender, from) - tag_at(receiver, from);
    if (apart || from > limit || !goes_on) {
        keep_only(e, channel, from, apart || from > limit ? 0 : UINT64_MAX);
        return;
    }
    uint64_t to = from;
    limit = GW_MIN(complete_until(sender, from), complete_until(receiver, from));
    for (uint64_t i = from; i < limit; i++)
        to = (apart += tag_at(sender, i) - tag_at(receiver, i)) ? to : i + 1;
    keep_only(e, channel, from, to);
}

static void decide_collectives(struct gw_ends *e, const struct channel *channel, bool goes_on)
{
    uint64_t from = 0, to = UINT64_MAX;
    GW_EACH (side, channel->sides)
        from = GW_MAX(from, side->before);
    GW_EACH (side, channel->sides)
        to = goes_on ? GW_MIN(to, complete_until(side, from)) : to;
    keep_only(e, channel, from, to);
}

void gw_ends_decide(struct gw_ends *e, bool goes_on)
{
    GW_EACH (id, e->unfinished)
        if (goes_on)
            gw_map_set(&e->dropped, *id, true);
    GW_EACH (channel, e->channels) {
        bool has_partner = true;
        GW_EACH (side, channel->sides)
            has_partner &= !side->partner || gw_map_get(&e->present, side->partner) != GW_NONE;
        if (channel->is_collective)
            decide_collectives(e, channel, goes_on);
        else if (has_partner)
            decide_messages(e, channel, goes_on);
        GW_EACH (side, channel->sides)
            GW_EACH (operation, side->operations)
                if (goes_on && !operation->is_complete)
                    gw_map_set(&e->dropped, operation->id, true);
    }
}

/* ---- The second pass ---- */

bool gw_ends_keep(const struct gw_ends *e, struct gw_end_place *at, const struct gw_record *record)
{
    enum part part = part_of(record->type);
    bool was_in = at->in_collective;
    if (part == NO_PART || part == WITHIN || part == END) {
        at->in_collective &= part != END;
        return part == NO_PART || was_in;
    }
    bool keeps = gw_map_get(&e->dropped, id_of(at, record, part)) == GW_NONE;
    at->in_collective = part == BEGIN ? keeps : was_in;
    return keeps;
}
