/* visits.h - a thread's visits to OpenMP's constructs, whichever runtime tells of them
 *
 * Every visit is measured. It is either shown, as records, or added to its site's tally
 * (probe/tally.h). The first visits of a process are all shown, and later ones only if they are
 * long, by a measure that rises with each one shown. So the trace grows at most with the square
 * root of the run's length. */
#ifndef GW_OPENMP_VISITS_H
#define GW_OPENMP_VISITS_H

#include "probe/probe.h"

#pragma GCC visibility push(hidden)

extern const struct gw_region gw_omp_barrier, gw_omp_task_wait, gw_omp_task, gw_omp_lock,
    gw_omp_critical, gw_omp_atomic, gw_omp_ordered;

/* ---- Parallel regions ---- */

/* What a runtime that has no interface for tools is given in place of a region's body. */
struct gw_omp_body {
    void *first_word; /* of `data`, for a runtime that looks there */
    void (*function)(void *);
    void *data;
    const void *runtime;
};

/* What a master tells its team. It lasts until the join. */
struct gw_omp_team {
    _Alignas(64) struct gw_omp_body body;
    struct gw_omp_thread *master;
    const void *place;
    uint32_t work_site, wait_site; /* 0 if it is not recorded */
    uint32_t number;               /* among the process's teams that are shown, or 0 */
    uint32_t depth;                /* of the master's visits around it */
};

/* `place` names the construct, as a return address would. NULL if the team is to be left alone. */
const struct gw_omp_team *gw_omp_fork(const void *place, struct gw_omp_body body);
void gw_omp_join(const struct gw_omp_team *team);

/* Lets a worker fetch what it needs of the last team while it waits for word of the next. */
void gw_omp_work_is_near(void);

/* Each member's share. Its end begins the closing barrier, which lasts until the join. */
void gw_omp_work_begin(const struct gw_omp_team *team, uint32_t index, uint32_t size);
void gw_omp_work_end(void);

/* ---- What lies within them ---- */

/* The thread's innermost visit. */
struct gw_omp_state {
    enum gw_class cls;              /* GW_CLASS_FUNCTION if there is none */
    const void *key;                /* for work, its team's `place`; else as it was given */
    const struct gw_omp_team *team; /* for a master's work */
};
struct gw_omp_state gw_omp_state(void);

/* `start` is 0 for now. An end that does not fit the innermost visit is ignored. The result says
 * whether the visit was shown. */
void gw_omp_begin(const struct gw_region *region, const void *caller, uint64_t start,
                  const void *key);
bool gw_omp_end(enum gw_class cls);

/* Whether short waits are only tallied by now. One that took no time may then just be counted. */
bool gw_omp_folds_waits(void);
void gw_omp_count(const struct gw_region *region, const void *caller);

/* Call the first after a wait that was shown, and the second before any release. */
void gw_omp_acquired(const void *lock);
void gw_omp_released(const void *lock);

#pragma GCC visibility pop

#endif
