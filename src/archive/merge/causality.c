/* causality.c - matching messages and collectives between clock domains, to tighten the clocks */
#include <inttypes.h>
#include <stdio.h>

#include "archive/merge/job.h"
#include "clock/tighten.h"
#include "trace/requests.h"
#include "util/file.h"
#include "util/hash.h"

/* One process's end of a message, or its share in a collective. */
struct end {
    uint64_t channel; /* a hash of communicator, sender, receiver and tag; or the communicator */
    int64_t posted, done; /* global */
    uint32_t side;        /* 0 sends and 1 receives; in a collective, the member */
    uint32_t order, domain;
    uint32_t thread;
    uint8_t kind, flags;
    bool second_group, cut_off;
};

struct count {
    uint64_t ends;
    int64_t last;
};

struct matcher {
    struct gw_job *job;
    struct gw_map domains;
    uint64_t stride;
    struct gw_map counted; /* while it is above 1: of one input, by channel and side */
    GW_VEC(struct count) counts;
    struct gw_map uncountable; /* channels */
    GW_VEC(struct end) ends;
    struct gw_causality causality;
};

static uint32_t domain_of(const struct matcher *m, const struct gw_input *input)
{
    return gw_map_get(&m->domains, input->clock->domain);
}

/* Both sides choose the same ends, as long as each side's come in the order in which they pair. */
static bool is_chosen(struct matcher *m, const struct end *end, const struct gw_end *link)
{
    uint64_t key = gw_hash_word(end->channel, end->side);
    uint32_t index = GW_FIND_OR_PUSH(&m->counted, key, m->counts,
                                     {gw_hash_word(0, end->channel) % m->stride, INT64_MIN});
    struct count *count = &m->counts.at[index];
    int64_t time = link->kind == GW_END_RECEIVE ? link->done : link->posted;
    if (time < count->last || (link->flags & GW_END_UNORDERED && link->kind == GW_END_COLLECTIVE))
        gw_map_set(&m->uncountable, end->channel, 0);
    count->last = time;
    return count->ends++ % m->stride == 0;
}

static void add_end(struct matcher *m, const struct gw_input *input, const struct gw_end *link)
{
    const struct gw_job *job = m->job;
    const struct gw_process *process =
        gw_job_process(job, input, input->part.comms.at[link->comm].process);
    uint32_t comm = input->map.comms[link->comm], seat = process->seat;
    /* After a pause or a gap, counting no longer tells which ends belong together. */
    if (comm == GW_NONE || link->posted >= process->is->unbroken_until)
        return;
    struct end end = {comm,           .side = link->kind == GW_END_RECEIVE,
                      link->order,    domain_of(m, input),
                      link->location, link->kind,
                      link->flags,    .cut_off = process->is->status != 0};
    if (link->kind == GW_END_COLLECTIVE) {
        if (job->comms.at[comm].kind == GW_COMM_SELF)
            return;
        end.side = seat;
        end.second_group = gw_job_in_second_group(job, process, comm);
    } else {
        uint32_t peer = gw_job_peer(job, process, comm, link->peer);
        const struct gw_input *other =
            peer == GW_NONE ? NULL : job->processes.at[job->seats.at[peer]].input;
        if (!other || other->clock->domain == input->clock->domain)
            return;
        end.channel = gw_hash_word(gw_hash_word(0, gw_pair(comm, link->tag)),
                                   end.side ? gw_pair(peer, seat) : gw_pair(seat, peer));
    }
    if (m->stride > 1 && !is_chosen(m, &end, link))
        return;
    end.posted = gw_fit_at(&input->clock->to_global, link->posted);
    end.done = gw_fit_at(&input->clock->to_global, link->done);
    GW_PUSH(m->ends, end);
}

static void read_links(struct matcher *m, const struct gw_input *input)
{
    const char *path = GW_PATH("%s/" GW_PART_LINKS, input->folder);
    FILE *file = fopen(path, "re");
    if (!file)
        gw_die("can't read %s: %m", path);
    struct gw_end links[512];
    for (size_t count; (count = fread(links, sizeof *links, GW_LENGTH(links), file));)
        for (size_t i = 0; i < count; i++)
            add_end(m, input, &links[i]);
    fclose(file);
    gw_map_free(&m->counted);
    m->counts.count = 0;
}

static int compare_postings(const void *first, const void *second)
{
    const struct end *a = first, *b = second;
    if (a->channel != b->channel || a->side != b->side)
        return a->channel != b->channel ? GW_COMPARE(a->channel, b->channel)
                                        : GW_COMPARE(a->side, b->side);
    return a->posted != b->posted ? GW_COMPARE(a->posted, b->posted)
                                  : GW_COMPARE(a->order, b->order);
}

static int compare_completions(const void *a, const void *b)
{
    return GW_COMPARE(((const struct end *)a)->done, ((const struct end *)b)->done);
}

static struct end *end_of_side(struct end *first, const struct end *limit)
{
    struct end *end = first;
    while (end < limit && end->side == first->side)
        end++;
    return end;
}

static void match_messages(struct matcher *m, struct end *sends, struct end *limit)
{
    struct end *receives = end_of_side(sends, limit);
    bool threaded = false;
    for (const struct end *end = sends; end < limit; end++)
        threaded |= end->flags & GW_END_UNORDERED ||
                    end->thread != (end < receives ? sends : receives)->thread;
    /* MPI does not order threads, but the nth receive to end can't precede the nth send. That
     * fails only if a killed thread's send had been received before its call returned. */
    if (threaded && sends->cut_off)
        return;
    if (threaded || m->stride > 1)
        qsort(receives, limit - receives, sizeof *receives, compare_completions);
    for (const struct end *send = sends, *receive = receives; send < receives && receive < limit;
         send++, receive++) {
        GW_PUSH(m->causality.rules, {m->causality.instants.count, 1, 1});
        GW_PUSH(m->causality.instants, {send->posted, send->domain});
        GW_PUSH(m->causality.instants, {receive->done, receive->domain});
    }
}

struct member {
    const struct end *next, *limit;
};
typedef GW_VEC(struct member) member_list;

static uint32_t add_instants(struct matcher *m, const member_list *members, uint8_t role,
                             bool second_group)
{
    size_t first = m->causality.instants.count;
    GW_EACH (member, *members) {
        const struct end *end = member->next;
        if (!(end->flags & role) || end->second_group != second_group)
            continue;
        /* Of a domain's neighbouring members, only the last to give or the first to take counts. */
        struct gw_instant instant = {role == GW_END_GIVES ? end->posted : end->done, end->domain};
        if (m->causality.instants.count == first ||
            GW_LAST(m->causality.instants).domain != end->domain)
            GW_PUSH(m->causality.instants, instant);
        else if ((instant.time > GW_LAST(m->causality.instants).time) == (role == GW_END_GIVES))
            GW_LAST(m->causality.instants) = instant;
    }
    return m->causality.instants.count - first;
}

static void match_collectives(struct matcher *m, struct end *first, const struct end *limit)
{
    member_list members = {0};
    bool two_groups = false, two_domains = false, ordered = true;
    for (const struct end *end = first; end < limit; end++) {
        two_groups |= end->second_group;
        two_domains |= end->domain != first->domain;
        ordered &= !(end->flags & GW_END_UNORDERED);
    }
    for (struct end *end = first; end < limit && two_domains && ordered;
         end = end_of_side(end, limit))
        GW_PUSH(members, {end, end_of_side(end, limit)});
    while (members.count > 1) {
        /* On an intercommunicator, data goes from each group to the other. */
        for (int giving = 0; giving <= two_groups; giving++) {
            struct gw_precedence rule = {m->causality.instants.count, 0, 0};
            rule.givers = add_instants(m, &members, GW_END_GIVES, giving);
            rule.takers = add_instants(m, &members, GW_END_TAKES, two_groups && !giving);
            if (rule.givers && rule.takers)
                GW_PUSH(m->causality.rules, rule);
            else
                m->causality.instants.count = rule.first;
        }
        size_t kept = 0;
        GW_EACH (member, members)
            if (++member->next < member->limit)
                members.at[kept++] = *member;
        members.count = kept;
    }
    free(members.at);
}

static void match(struct matcher *m)
{
    GW_EACH (input, m->job->inputs)
        read_links(m, input);
    GW_SORT(m->ends, compare_postings);
    for (size_t first = 0, last = 0; first < m->ends.count; first = last) {
        struct end *ends = m->ends.at;
        while (last < m->ends.count && ends[last].channel == ends[first].channel)
            last++;
        if (gw_map_get(&m->uncountable, ends[first].channel) != GW_NONE)
            continue;
        if (ends[first].kind == GW_END_COLLECTIVE)
            match_collectives(m, ends + first, ends + last);
        else
            match_messages(m, ends + first, ends + last);
    }
    free(m->ends.at);
    free(m->counts.at);
    gw_map_free(&m->uncountable);
}

static void correct(struct gw_clock_log *clock, const gw_fit *map)
{
    int64_t moved = 0;
    GW_EACH (knot, *map)
        moved = GW_MAX(moved, llabs(knot->to - knot->from));
    if (clock->error_ns >= 0)
        clock->error_ns += moved;
    gw_fit_follow(&clock->to_global, map);
}

void gw_job_tighten_clocks(struct gw_job *job)
{
    struct matcher m = {.job = job};
    uint32_t reference = 0;
    uint64_t links = 0;
    GW_EACH (input, job->inputs) {
        if (domain_of(&m, input) == GW_NONE)
            gw_map_set(&m.domains, input->clock->domain, m.domains.count);
        if (input->clock->method == GW_SYNC_SHARED)
            reference = domain_of(&m, input);
        links += input->part.head.links;
    }
    if (m.domains.count > 1 && links > job->link_budget) {
        job->postponed = true;
        GW_JOB_NOTE(job, -1, CLOCK_CHECK_POSTPONED);
    } else if (m.domains.count > 1) {
        gw_fit *maps = gw_zalloc(m.domains.count, sizeof *maps);
        m.stride = job->link_limit ? links / job->link_limit + 1 : 1;
        if (m.stride > 1)
            GW_JOB_NOTE(job, -1, CLOCK_CHECK_SAMPLED, .number = m.stride);
        match(&m);
        size_t broken = gw_tighten(&m.causality, m.domains.count, reference, maps);
        if (broken)
            GW_JOB_NOTE(job, -1, MESSAGES_REVERSED, .number = broken);
        GW_EACH (input, job->inputs) {
            const gw_fit *map = &maps[domain_of(&m, input)];
            job->tightened |= map->count;
            if (map->count)
                correct(input->clock, map);
        }
        for (size_t i = 0; i < m.domains.count; i++)
            free(maps[i].at);
        free(maps);
    }
    free(m.causality.instants.at);
    free(m.causality.rules.at);
    gw_map_free(&m.domains);
}
