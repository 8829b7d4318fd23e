/* causality.c - what a job's messages and collectives say about the order of its clocks' times */
#include "archive/merge/causality.h"

#include <stdio.h>

#include "trace/channels.h"
#include "util/file.h"

enum { ROOM_PER_KEPT_INSTANT = 16 };

/* The matcher knows a process by its member number. */
struct gw_meetings {
    const struct gw_ranks *ranks;
    const struct gw_comms *comms;
    const struct gw_clock_log *clocks;
    const uint32_t *domains;
    struct gw_matcher *matcher;
    uint64_t stride; /* one in about so many instants is kept */

    /* Of the present sifting. */
    const gw_fit *maps;
    struct gw_causality found; /* one rule's instants */
    struct gw_causality *kept;
    uint64_t broken;
    uint64_t
        passed; /* instants, since the last kept rule began to stand for them; 0 if none does */
    int64_t tightest; /* that rule's slack */
};

static const struct gw_process *process_of(const struct gw_meetings *g, uint32_t member)
{
    return &g->ranks->processes.at[g->ranks->members.at[member]];
}

static void add_end(struct gw_meetings *g, const struct gw_input *input, struct gw_end end)
{
    const struct gw_process *process =
        gw_process_of(g->ranks, input, input->part.comms.at[end.comm].process);
    uint32_t peer = GW_NONE;
    end.comm = gw_comm_id(g->comms, input, end.comm);
    /* After a pause or a gap, counting no longer tells which ends belong together. */
    if (end.comm == GW_NONE || g->comms->all.at[end.comm].kind == GW_COMM_SELF ||
        process->member == GW_NONE || end.posted >= process->is->unbroken_until)
        return;
    if (end.kind != GW_END_COLLECTIVE) {
        peer = gw_comms_peer(g->comms, process, end.comm, end.peer);
        const struct gw_input *other = peer == GW_NONE ? NULL : process_of(g, peer)->input;
        if (!other || g->domains[other->index] == g->domains[input->index])
            return;
    }
    gw_matcher_add(g->matcher, &end, process->member, peer, process->is->status != 0);
}

static void read_ends(struct gw_meetings *g, const struct gw_input *input, struct gw_error *error)
{
    const char *path = GW_PATH("%s/" GW_PART_LINKS, input->folder);
    FILE *file = fopen(path, "re");
    struct gw_end ends[512];
    for (size_t count; file && (count = fread(ends, sizeof *ends, GW_LENGTH(ends), file));)
        for (size_t i = 0; i < count; i++)
            add_end(g, input, ends[i]);
    if (!file || ferror(file) | fclose(file))
        gw_fail(error, "can't read %s: %m", path);
}

static struct gw_instant instant_of(const struct gw_meetings *g, const struct gw_matched_end *end,
                                    bool gives)
{
    uint32_t input = process_of(g, end->process)->input->index;
    return (struct gw_instant){
        gw_fit_at(&g->clocks[input].to_global, gives ? end->posted : end->done), g->domains[input]};
}

/* Adds the instants of a collective's members in one group that give data, or that take it. */
static uint32_t add_members(struct gw_meetings *g, const struct gw_matched_end *const *ends,
                            size_t count, bool gives, bool second_group)
{
    size_t first = g->found.instants.count;
    for (const struct gw_matched_end *end; count-- && (end = *ends++);) {
        if (!(end->flags & (gives ? GW_END_GIVES : GW_END_TAKES)) ||
            gw_comms_in_second_group(g->comms, process_of(g, end->process), end->channel) !=
                second_group)
            continue;
        /* Of a domain's neighbouring members, only the last to give or the first to take counts. */
        struct gw_instant instant = instant_of(g, end, gives);
        if (g->found.instants.count == first || GW_LAST(g->found.instants).domain != instant.domain)
            GW_PUSH(g->found.instants, instant);
        else if ((instant.time > GW_LAST(g->found.instants).time) == gives)
            GW_LAST(g->found.instants) = instant;
    }
    return g->found.instants.count - first;
}

static void sift(struct gw_meetings *g, struct gw_precedence rule)
{
    struct gw_causality *kept = g->kept;
    int64_t slack = gw_precedence_slack(&g->found, &rule, g->maps);
    g->broken += slack < 0;
    if (!g->passed || slack < g->tightest) {
        if (g->passed)
            kept->instants.count = kept->rules.at[--kept->rules.count].first;
        rule.first = kept->instants.count;
        GW_PUSH(kept->rules, rule);
        GW_APPEND(kept->instants, g->found.instants.at, g->found.instants.count);
        g->tightest = slack;
    }
    g->passed += g->found.instants.count;
    if (g->passed >= g->stride * (kept->instants.count - GW_LAST(kept->rules).first))
        g->passed = 0;
}

static void meet(void *self, const struct gw_matched_end *const *ends, size_t count)
{
    struct gw_meetings *g = self;
    if (ends[0]->kind != GW_END_COLLECTIVE) {
        g->found.instants.count = 0;
        GW_PUSH(g->found.instants, instant_of(g, ends[0], true));
        GW_PUSH(g->found.instants, instant_of(g, ends[1], false));
        sift(g, (struct gw_precedence){0, 1, 1});
        return;
    }
    /* On an intercommunicator, data goes from each group to the other. */
    bool two_groups = g->comms->all.at[ends[0]->channel].kind == GW_COMM_INTER;
    for (int giving = 0; giving <= two_groups; giving++) {
        struct gw_precedence rule = {0};
        g->found.instants.count = 0;
        rule.givers = add_members(g, ends, count, true, giving);
        rule.takers = add_members(g, ends, count, false, two_groups && !giving);
        const struct gw_instant *at = g->found.instants.at;
        /* Within one domain there is nothing to learn. */
        if (rule.givers && rule.takers &&
            (rule.givers + rule.takers > 2 || at[0].domain != at[1].domain))
            sift(g, rule);
    }
}

struct gw_meetings *gw_meetings_gather(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                                       const struct gw_comms *comms,
                                       const struct gw_clock_log *clocks, const uint32_t *domains,
                                       struct gw_sorter_room room)
{
    struct gw_meetings *g = GW_NEW(struct gw_meetings, ranks, comms, clocks, domains,
                                   .matcher = gw_matcher_create(room));
    uint64_t ends = 0;
    GW_EACH (input, inputs->all) {
        read_ends(g, input, room.error);
        ends += input->part.head.links;
    }
    g->stride = ends * ROOM_PER_KEPT_INSTANT / room.items + 1;
    return g;
}

void gw_meetings_destroy(struct gw_meetings *g)
{
    gw_matcher_destroy(g->matcher);
    GW_FREE_ALL(g->found.instants.at, g);
}

uint64_t gw_meetings_sift(struct gw_meetings *g, const gw_fit *maps, struct gw_causality *kept)
{
    g->maps = maps;
    g->kept = kept;
    g->broken = g->passed = 0;
    gw_matcher_meet(g->matcher, meet, g);
    return g->broken;
}
