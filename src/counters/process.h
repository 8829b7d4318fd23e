/* process.h - counters of a process, read from outside it */
#ifndef GW_COUNTERS_PROCESS_H
#define GW_COUNTERS_PROCESS_H

#include <sys/types.h>

#include "counters/io.h"
#include "journal/counters.h"

struct gw_process_sampler;

/* The caller owns the result. */
struct gw_process_sampler *gw_process_sampler_create(pid_t pid);
void gw_process_sampler_destroy(struct gw_process_sampler *sampler);

/* A process is dead once its last thread has exited, and has ended once its parent has reaped it.
 */
bool gw_process_is_dead(pid_t pid);
bool gw_process_has_ended(const struct gw_process_sampler *sampler);

/* Fills in the values that can be read. Means are left out over less than `least_ns`. */
void gw_process_sample(struct gw_process_sampler *sampler, int64_t least_ns,
                       struct gw_sample *sample);

/* The same from given totals of I/O, for a process that has ended. */
void gw_process_sample_io(struct gw_process_sampler *sampler, struct gw_io totals,
                          struct gw_sample *sample);

/* The CPUs that the main thread may use, as in "0-3,8"; NULL if `only_news` and they are as at
 * the last call. The caller owns the result. */
char *gw_process_affinity(struct gw_process_sampler *sampler, bool only_news);
char *gw_thread_affinity(pid_t tid);

/* The kernel adds a child's I/O to that of the parent that reaps it. This keeps what was counted
 * for `ended` from being counted again for `heir`. A child may be reaped at any moment, so look for
 * ends after taking the samples, and then discount these. */
pid_t gw_process_parent(const struct gw_process_sampler *sampler);
void gw_process_bequeath(const struct gw_process_sampler *ended, struct gw_process_sampler *heir);
void gw_process_discount(struct gw_process_sampler *sampler, struct gw_sample *sample);

/* The caller frees `at`. */
typedef GW_VEC(pid_t) gw_thread_ids;
gw_thread_ids gw_process_threads(pid_t pid);

#endif
