/* overview.h - where all ranks of a job are, whether it hangs, and whom it waits for */
#ifndef GW_OVERVIEW_H
#define GW_OVERVIEW_H

#include <jansson.h>
#include <stdio.h>

#include "live/namer.h"

struct gw_seen_rank {
    int32_t number, peer;
    uint32_t node;
    uint32_t call, site, stack; /* the namer's region and sites, or GW_NONE */
    uint8_t is, state;          /* enum gw_whereabouts, and enum gw_thread_state */
    bool was_cut;
    bool is_silent; /* its recorder has neither ended nor written lately */
    int64_t in_call, still, waiting;
    struct gw_digest_recent recent;
};

struct gw_seen_turn {
    int32_t rank;
    bool is_open;
    uint64_t comm, count;
};

/* Starts zeroed but for the first two. */
struct gw_overview {
    struct gw_namer *namer;
    int64_t now;                /* REALTIME; 0 for a job that is over, in which none is silent */
    struct gw_digest_head head; /* of the first digest, but with the times of all */
    size_t recorders, running;  /* the second have not ended, and are not silent */
    struct gw_intern nodes;
    GW_VEC(struct gw_seen_rank) ranks;
    GW_VEC(struct gw_seen_turn) turns;
};

/* A gw_digest_sink, whose context is the overview. It has the namer take the digest. */
void gw_overview_add(void *overview, const struct gw_digest *digest, const char *path);
void gw_overview_free(struct gw_overview *overview);

/* Whether some rank has awaited others for so long, while none has finished anything. */
bool gw_overview_hangs(const struct gw_overview *overview, int64_t ns);

/* The object of `gpuwrap top --json`: see docs/always-on.md. The namer must have resolved. */
json_t *gw_overview_describe(struct gw_overview *overview, bool hangs);

/* suspect.c. Whom the others wait for, and why that one is suspected. */
enum gw_suspicion {
    GW_NO_SUSPECT,
    GW_WAITS_LEAST,
    GW_WAITS_FOR_NOBODY,
    GW_IS_SILENT,
    GW_HAS_LEFT,
    GW_IN_CYCLE,
    GW_LACKS_COLLECTIVE,
    GW_IN_UNLIKE_CALL,
};
struct gw_suspected {
    const struct gw_seen_rank *rank; /* or NULL */
    enum gw_suspicion why;
};

/* The ranks must be sorted. `company` has, for each, how many are in the same place. */
struct gw_suspected gw_find_suspect(const struct gw_overview *overview, bool hangs,
                                    const uint32_t *company);

/* notice.c. For people: the groups, of which at most `rows`, and then the suspect. */
void gw_print_groups(FILE *out, const json_t *description, const char *prefix, size_t rows);
void gw_print_suspect(FILE *out, const json_t *description, size_t frames);

/* The caller owns the result. */
char *gw_hang_notice(const json_t *description, int64_t ns, const char *directory);

#endif
