/* leftovers.c - finding what was left open, and what has overtaken it */
#include "archive/convert/leftovers.h"

#include "util/map.h"

/* When an end was posted. A process's request ids rise; a blocking call has only its time. */
struct moment {
    uint64_t request, ticks;
};

struct leftover {
    uint32_t type, comm; /* of its record; PAD if its place is free */
    uint32_t peer, tag;
    struct moment posted;
};

/* The leftovers that were posted alike. */
struct pattern {
    struct moment first;  /* of them */
    struct moment latest; /* of the ends that fit it, and have ended */
};

struct gw_leftovers {
    GW_POOL(struct leftover) all;
    struct gw_map open; /* by request */
    GW_VEC(struct pattern) patterns;
    struct gw_map pattern_of;
    size_t next;
    union {
        gw_payload_IRECV receive;
        gw_payload_ICOLLECTIVE_COMPLETE collective;
    } completion;
};

enum { EXACT, ANY_PEER = 1, ANY_TAG = 2, FITS = 4 };

static uint64_t key_of(uint32_t comm, bool collective, uint32_t peer, uint32_t tag)
{
    return gw_hash_word(gw_hash_word(0, gw_pair(comm, collective)),
                        collective ? 0 : gw_pair(peer, tag));
}

static uint64_t key_of_leftover(const struct leftover *is)
{
    return key_of(is->comm, is->type == GW_REC_ICOLLECTIVE_POSTED, is->peer, is->tag);
}

/* The request that a record posts or ends, if that is a receive's or a collective's; else 0. */
static uint64_t request_of(const struct gw_record *record)
{
    switch (record->type) {
    case GW_REC_IRECV_POSTED:
    case GW_REC_ICOLLECTIVE_POSTED:
        return ((const struct gw_rec_posting *)record->payload)->request;
    case GW_REC_IRECV:
        return ((const gw_payload_IRECV *)record->payload)->request;
    case GW_REC_ICOLLECTIVE_COMPLETE:
        return ((const gw_payload_ICOLLECTIVE_COMPLETE *)record->payload)->request;
    case GW_REC_REQUEST_CANCELLED:
        return ((const struct gw_rec_value *)record->payload)->value;
    default:
        return 0;
    }
}

static struct moment moment_of(const struct gw_record *end)
{
    uint64_t request = request_of(end);
    return (struct moment){request, request ? 0 : end->ticks};
}

static bool is_later(struct moment end, struct moment posted)
{
    return end.request > posted.request || end.ticks > posted.ticks;
}

/* The pattern with these wildcards that a record fits, if it ends a receive or a collective. */
static struct pattern *pattern_fitting(const struct gw_leftovers *l, const struct gw_record *record,
                                       unsigned wildcards)
{
    const struct gw_rec_message *got = record->payload;
    uint32_t index = GW_NONE;
    if (record->type == GW_REC_RECV || record->type == GW_REC_IRECV)
        index = gw_map_get(&l->pattern_of, key_of(record->argument, false,
                                                  wildcards & ANY_PEER ? GW_ANY : got->peer,
                                                  wildcards & ANY_TAG ? GW_ANY : got->tag));
    else if (!wildcards &&
             (record->type == GW_REC_COLLECTIVE_END || record->type == GW_REC_ICOLLECTIVE_COMPLETE))
        index = gw_map_get(&l->pattern_of, key_of(record->argument, true, 0, 0));
    return index == GW_NONE ? NULL : &l->patterns.at[index];
}

/* Threads are read in turn, so either record of a request may come first. */
static void follow_request(struct gw_leftovers *l, const struct gw_record *record)
{
    uint64_t request = request_of(record);
    if (!request)
        return;
    uint32_t index = gw_map_get(&l->open, request);
    if (index != GW_NONE) {
        l->all.at[index].type = GW_REC_PAD;
        GW_POOL_DROP(l->all, index);
        gw_map_remove(&l->open, request);
        return;
    }
    struct leftover is = {.type = GW_REC_PAD};
    const struct gw_rec_posting *posting = record->payload;
    if (record->type == GW_REC_IRECV_POSTED || record->type == GW_REC_ICOLLECTIVE_POSTED)
        is = (struct leftover){
            record->type, record->argument, posting->peer, posting->tag, {request, record->ticks}};
    gw_map_set(&l->open, request, GW_POOL_ADD(l->all, is));
}

static void note_overtaking(struct gw_leftovers *l, const struct gw_record *record)
{
    for (unsigned wildcards = EXACT; wildcards < FITS && gw_record_is_end(record->type);
         wildcards++) {
        struct pattern *pattern = pattern_fitting(l, record, wildcards);
        if (!pattern)
            continue;
        struct moment moment = moment_of(record);
        pattern->latest.request = GW_MAX(pattern->latest.request, moment.request);
        pattern->latest.ticks = GW_MAX(pattern->latest.ticks, moment.ticks);
    }
}

static void read_rings(struct gw_leftovers *l, struct gw_journal *journal,
                       const struct gw_journal_process *process,
                       void (*take)(struct gw_leftovers *, const struct gw_record *))
{
    GW_EACH (index, process->rings) {
        struct gw_cursor cursor = {journal, .ring = &journal->rings.at[*index]};
        for (struct gw_record record; gw_cursor_next(&cursor, &record);)
            take(l, &record);
    }
}

struct gw_leftovers *gw_leftovers_find(struct gw_journal *journal,
                                       const struct gw_journal_process *process)
{
    struct gw_leftovers *l = gw_zalloc(1, sizeof *l);
    read_rings(l, journal, process, follow_request);
    GW_EACH (is, l->all) {
        if (is->type == GW_REC_PAD)
            continue;
        uint32_t index = GW_FIND_OR_PUSH(&l->pattern_of, key_of_leftover(is), l->patterns,
                                         {.first = is->posted});
        if (is->posted.request < l->patterns.at[index].first.request)
            l->patterns.at[index].first = is->posted;
    }
    if (!l->patterns.count) {
        gw_leftovers_free(l);
        return NULL;
    }
    read_rings(l, journal, process, note_overtaking);
    return l;
}

void gw_leftovers_free(struct gw_leftovers *l)
{
    if (!l)
        return;
    GW_POOL_FREE(l->all);
    gw_map_free(&l->open);
    gw_map_free(&l->pattern_of);
    GW_FREE_ALL(l->patterns.at, l);
}

bool gw_leftovers_next(struct gw_leftovers *l, struct gw_record *completion)
{
    while (l && l->next < l->all.count) {
        const struct leftover *is = &l->all.at[l->next++];
        bool receives = is->type == GW_REC_IRECV_POSTED;
        if (is->type == GW_REC_PAD || (receives && (is->peer == GW_ANY || is->tag == GW_ANY)) ||
            !is_later(l->patterns.at[gw_map_get(&l->pattern_of, key_of_leftover(is))].latest,
                      is->posted))
            continue;
        if (receives)
            l->completion.receive =
                (gw_payload_IRECV){is->peer, is->tag, GW_UNSIZED, is->posted.request};
        else
            l->completion.collective = (gw_payload_ICOLLECTIVE_COMPLETE){
                is->tag, is->peer, GW_UNSIZED, 0, is->posted.request};
        *completion =
            (struct gw_record){.type = receives ? GW_REC_IRECV : GW_REC_ICOLLECTIVE_COMPLETE,
                               .argument = is->comm,
                               .payload = &l->completion};
        return true;
    }
    return false;
}

bool gw_leftovers_put_in_doubt(const struct gw_leftovers *l, const struct gw_record *record)
{
    for (unsigned wildcards = EXACT + 1; l && wildcards < FITS; wildcards++) {
        const struct pattern *pattern = pattern_fitting(l, record, wildcards);
        if (pattern && is_later(moment_of(record), pattern->first))
            return true;
    }
    return false;
}
