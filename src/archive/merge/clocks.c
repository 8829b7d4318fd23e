/* clocks.c - all inputs on one clock */
#include "archive/merge/clocks.h"

#include <inttypes.h>

#include "archive/merge/causality.h"

enum { MOST_ROUNDS = 30 };

static void correct(struct gw_clock_log *log, const gw_fit *map)
{
    int64_t moved = 0;
    GW_EACH (knot, *map)
        moved = GW_MAX(moved, llabs(knot->to - knot->from));
    if (log->error_ns >= 0)
        log->error_ns += moved;
    gw_fit_follow(&log->to_global, map);
}

static void free_maps(gw_fit *maps, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(maps[i].at);
    free(maps);
}

/* Moves the domains' clocks until no rule is broken. Returns how many still are, if none would do.
 * Only the tightest rules are solved for. Then all are checked, and any that is broken joins them.
 */
static uint64_t tighten(struct gw_clocks *c, struct gw_meetings *meetings, const uint32_t *domains,
                        size_t domain_count)
{
    uint32_t reference = 0;
    for (size_t i = 0; i < c->logs.count; i++)
        if (c->logs.at[i].method == GW_SYNC_SHARED)
            reference = domains[i];
    gw_fit *maps = gw_zalloc(domain_count, sizeof *maps);
    struct gw_causality kept = {0};
    uint64_t broken;
    for (int round = 0; (broken = gw_meetings_sift(meetings, maps, &kept)) && round < MOST_ROUNDS;
         round++) {
        gw_debug("merge: %" PRIu64 " rules are broken; solving for %zu", broken, kept.rules.count);
        gw_fit *better = gw_zalloc(domain_count, sizeof *better);
        bool solved = !gw_tighten(&kept, domain_count, reference, better);
        free_maps(solved ? maps : better, domain_count);
        if (!solved)
            break;
        maps = better;
    }
    for (size_t i = 0; i < c->logs.count; i++)
        if (maps[domains[i]].count) {
            correct(&c->logs.at[i], &maps[domains[i]]);
            c->tightened = true;
        }
    free_maps(maps, domain_count);
    GW_FREE_ALL(kept.instants.at, kept.rules.at);
    return broken;
}

static void find_span(struct gw_clocks *c, int64_t epoch)
{
    GW_EACH (log, c->logs) {
        c->begin = GW_MIN(c->begin, log->to_global.at->to);
        c->end = GW_MAX(c->end, GW_LAST(log->to_global).to);
        c->method = GW_MAX(c->method, log->method);
        c->error_ns = GW_MAX(c->error_ns, log->error_ns);
    }
    c->realtime = epoch + c->begin;
    /* A node that was booted just now may be placed before the reference clock's zero. */
    int64_t shift = GW_MAX(-c->begin, 0);
    GW_EACH (log, c->logs)
        GW_EACH (knot, log->to_global)
            knot->to += shift;
    c->begin += shift;
    c->end += shift;
}

struct gw_clocks gw_clocks_align(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                                 const struct gw_comms *comms, struct gw_sorter_room room,
                                 struct gw_notes *notes)
{
    struct gw_clocks c = {.begin = INT64_MAX, .end = INT64_MIN};
    struct gw_intern known = {0};
    uint32_t *domains = gw_zalloc(inputs->all.count, sizeof *domains);
    uint64_t ends = 0;
    GW_EACH (input, inputs->all) {
        const struct gw_part_head *head = &input->part.head;
        GW_PUSH(c.logs, {head->identity.clock_domain, head->scale, head->begin, head->end,
                         &input->part.real, input->part.exchanges.at,
                         .exchange_count = input->part.exchanges.count});
        domains[input->index] = GW_INTERN(&known, uint64_t, head->identity.clock_domain);
        ends += head->links;
    }
    int64_t epoch = gw_sync(c.logs.at, c.logs.count);
    if (known.items.count > 1) {
        struct gw_meetings *meetings =
            gw_meetings_gather(inputs, ranks, comms, c.logs.at, domains, room);
        uint64_t broken = tighten(&c, meetings, domains, known.items.count);
        if (broken)
            GW_NOTES_ADD(notes, -1, MESSAGES_REVERSED, .number = broken);
        gw_meetings_destroy(meetings);
    }
    find_span(&c, epoch);
    if (c.method == GW_SYNC_REALTIME) {
        c.error_ns = -1;
        GW_NOTES_ADD(notes, -1, CLOCKS_NOT_COMPARED);
    }
    gw_info("merge: %zu clocks and %" PRIu64 " ends of messages; %s, within %" PRId64 " ns",
            known.items.count, ends, gw_clocks_method(&c), c.error_ns);
    gw_intern_free(&known);
    free(domains);
    return c;
}

void gw_clocks_free(struct gw_clocks *c)
{
    GW_EACH (log, c->logs)
        free(log->to_global.at);
    free(c->logs.at);
}

const char *gw_clocks_method(const struct gw_clocks *c)
{
    static const char *const names[][2] = {
        [GW_SYNC_SHARED] = {"one clock", "one clock"},
        [GW_SYNC_EXCHANGE] = {"UDP exchange", "UDP exchange and messages"},
        [GW_SYNC_REALTIME] = {"REALTIME", "REALTIME and messages"},
    };
    return names[c->method][c->tightened];
}
