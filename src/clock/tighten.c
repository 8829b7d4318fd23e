/* tighten.c - correcting the domains' clocks until no data arrives before it was sent
 *
 * A domain's correction is piecewise linear, so each rule is a linear inequality in its knots.
 * Projecting onto one broken rule after another converges on corrections that keep them all, and
 * moves nothing that need not move. It starts with one straight line per domain, and adds knots
 * only where rules stay broken. */
#include "clock/tighten.h"

#include <math.h>

enum {
    LEAST_SLACK_NS = 5, /* survives the rounding of ClockOffset records */
    AIMED_SLACK_NS = 50,
    SHORTEST_PIECE_NS = 1000,
    SWEEPS = 60,
    ROUNDS = 80,
};
/* How fast a correction may change. It starts at what crystals do, and yields if it must. */
#define FIRST_RATE 500e-6
#define LAST_RATE 0.25

struct knot {
    int64_t time;
    double shift;
    bool split; /* the piece that starts here */
};
typedef GW_VEC(struct knot) curve;

struct solver {
    const struct gw_causality *causality;
    curve *curves;
    size_t domains;
    uint32_t reference;
    double rate;
    GW_VEC(const struct gw_precedence *) tight; /* the rules that are broken or nearly so */
};

/* An instant on its domain's curve. */
struct place {
    struct knot *knot;
    double weight; /* of the next knot */
    double shift;
    const struct gw_instant *instant;
};

static struct place place_of(const struct solver *s, const struct gw_instant *instant)
{
    const curve *c = &s->curves[instant->domain];
    size_t low = 0;
    for (size_t high = c->count - 1; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(c->at[middle].time <= instant->time ? &low : &high) = middle;
    }
    struct knot *k = &c->at[low];
    double weight = (double)(instant->time - k->time) / (double)(k[1].time - k->time);
    return (struct place){k, weight, k->shift + weight * (k[1].shift - k->shift), instant};
}

static double distance(const struct place *from, const struct place *to)
{
    return (double)(to->instant->time - from->instant->time) + to->shift - from->shift;
}

/* The time from the rule's last giver to its first taker. One domain's order is beyond doubt. */
static double slack_of(const struct solver *s, const struct gw_precedence *rule,
                       struct place ends[2])
{
    const struct gw_instant *instant = &s->causality->instants.at[rule->first];
    ends[0] = place_of(s, instant);
    ends[1] = place_of(s, instant + rule->givers);
    for (uint32_t i = 1; i < rule->givers + rule->takers; i++) {
        if (i == rule->givers)
            continue;
        struct place place = place_of(s, instant + i);
        if (i < rule->givers ? distance(&ends[0], &place) > 0 : distance(&ends[1], &place) < 0)
            ends[i > rule->givers] = place;
    }
    return ends[0].instant->domain == ends[1].instant->domain ? INFINITY
                                                              : distance(&ends[0], &ends[1]);
}

static void project(const struct solver *s, struct place ends[2], double missing)
{
    double norm = 0;
    for (const struct place *p = ends; p < ends + 2; p++)
        if (p->instant->domain != s->reference)
            norm += p->weight * p->weight + (1 - p->weight) * (1 - p->weight);
    for (const struct place *p = ends; p < ends + 2; p++)
        if (p->instant->domain != s->reference) {
            double step = (p == ends ? -missing : missing) / norm;
            p->knot[0].shift += step * (1 - p->weight);
            p->knot[1].shift += step * p->weight;
        }
}

/* Returns true if a piece was far too steep. */
static bool limit_rates(const struct solver *s)
{
    bool steep = false;
    for (curve *c = s->curves; c < s->curves + s->domains; c++)
        for (size_t i = 1; i < c->count; i++) {
            double change = c->at[i].shift - c->at[i - 1].shift;
            double limit = s->rate * (double)(c->at[i].time - c->at[i - 1].time);
            double excess = change - fmax(fmin(change, limit), -limit);
            c->at[i - 1].shift += excess / 2;
            c->at[i].shift -= excess / 2;
            steep |= fabs(excess) > limit;
        }
    return steep;
}

/* Returns true once all tight rules are kept. */
static bool settle(struct solver *s)
{
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        bool moved = limit_rates(s);
        GW_EACH (rule, s->tight) {
            struct place ends[2];
            double slack = slack_of(s, *rule, ends);
            if (slack >= LEAST_SLACK_NS)
                continue;
            project(s, ends, AIMED_SLACK_NS - slack);
            moved = true;
        }
        if (!moved)
            return true;
    }
    return false;
}

/* Halves the pieces on which rules are still broken. */
static void refine(struct solver *s)
{
    limit_rates(s);
    GW_EACH (rule, s->tight) {
        struct place ends[2];
        if (slack_of(s, *rule, ends) < LEAST_SLACK_NS)
            ends[0].knot->split = ends[1].knot->split = true;
    }
    for (curve *c = s->curves; c < s->curves + s->domains; c++) {
        curve finer = {0};
        GW_EACH (k, *c) {
            GW_PUSH(finer, {k->time, k->shift, false});
            if (k->split && c != s->curves + s->reference &&
                k[1].time - k->time >= 2 * SHORTEST_PIECE_NS)
                GW_PUSH(finer,
                        {k->time + (k[1].time - k->time) / 2, (k->shift + k[1].shift) / 2, false});
        }
        free(c->at);
        *c = finer;
    }
    s->rate = fmin(s->rate * 1.25, LAST_RATE);
}

/* Returns how many rules are broken, and lists those that mending them might break. */
static size_t survey(struct solver *s)
{
    struct place ends[2];
    size_t broken = 0;
    double worst = 0;
    GW_EACH (rule, s->causality->rules) {
        double slack = slack_of(s, rule, ends);
        broken += slack < LEAST_SLACK_NS;
        worst = fmin(worst, slack);
    }
    s->tight.count = 0;
    if (broken)
        GW_EACH (rule, s->causality->rules)
            if (slack_of(s, rule, ends) < 2 * (AIMED_SLACK_NS - worst))
                GW_PUSH(s->tight, rule);
    return broken;
}

static void start_curves(struct solver *s)
{
    for (curve *c = s->curves; c < s->curves + s->domains; c++) {
        GW_PUSH(*c, {GW_TIME_LIMIT, 0, false});
        GW_PUSH(*c, {-GW_TIME_LIMIT, 0, false});
    }
    GW_EACH (instant, s->causality->instants) {
        struct knot *ends = s->curves[instant->domain].at;
        ends[0].time = GW_MIN(ends[0].time, instant->time - SHORTEST_PIECE_NS);
        ends[1].time = GW_MAX(ends[1].time, instant->time + SHORTEST_PIECE_NS);
    }
    for (curve *c = s->curves; c < s->curves + s->domains; c++)
        if (c->at[0].time > c->at[1].time)
            c->count = 0;
}

/* Beyond its first and last rule, a correction stays as it is there. */
static void make_map(const curve *c, gw_fit *map)
{
    bool moved = false;
    GW_EACH (k, *c)
        moved |= k->shift != 0;
    if (!moved)
        return;
    gw_fit_add(map, c->at->time - GW_NS_PER_S,
               c->at->time - GW_NS_PER_S + gw_time_bounded(rint(c->at->shift)));
    GW_EACH (k, *c)
        gw_fit_add(map, k->time, k->time + gw_time_bounded(rint(k->shift)));
    struct gw_knot last = GW_LAST(*map);
    gw_fit_add(map, last.from + GW_NS_PER_S, last.to + GW_NS_PER_S);
}

int64_t gw_precedence_slack(const struct gw_causality *causality, const struct gw_precedence *rule,
                            const gw_fit *maps)
{
    enum { ROUNDING_NS = 2 }; /* of a map, at each end */
    struct gw_instant giver = {INT64_MIN, 0}, taker = {INT64_MAX, 0};
    for (uint32_t i = 0; i < rule->givers + rule->takers; i++) {
        struct gw_instant instant = causality->instants.at[rule->first + i];
        instant.time = gw_fit_at(&maps[instant.domain], instant.time);
        if (i < rule->givers ? instant.time > giver.time : instant.time < taker.time)
            *(i < rule->givers ? &giver : &taker) = instant;
    }
    return giver.domain == taker.domain
               ? INT64_MAX
               : taker.time - giver.time - (LEAST_SLACK_NS - 2 * ROUNDING_NS);
}

size_t gw_tighten(const struct gw_causality *causality, size_t domains, uint32_t reference,
                  gw_fit *maps)
{
    struct solver s = {
        causality, gw_zalloc(domains, sizeof *s.curves), domains, reference, FIRST_RATE, {0}};
    start_curves(&s);
    size_t at_first = survey(&s), broken = at_first;
    for (int round = 0; broken && round < ROUNDS; round++) {
        bool settled = settle(&s);
        if (!settled)
            refine(&s);
        broken = GW_MAX(survey(&s), (size_t)!settled);
    }
    for (size_t i = 0; i < domains; i++) {
        maps[i] = (gw_fit){0};
        if (!broken)
            make_map(&s.curves[i], &maps[i]);
        free(s.curves[i].at);
    }
    free(s.curves);
    free(s.tight.at);
    return broken ? at_first : 0;
}
