/* join.h - kernels, and the times and counter values that are learnt of them separately
 *
 * All are sorted on disk by their dispatch's number, so memory does not grow with their count. */
#ifndef GW_JOIN_H
#define GW_JOIN_H

#include "archive/convert/stage.h"

/* Gets a kernel with all that is known of it. It was `seen` to have ended by then, and its values
 * are in the part's file of them. */
typedef void gw_joined_sink(void *context, const struct gw_rec_gpu *gpu, int64_t seen,
                            uint64_t first_value, uint32_t value_count);

struct gw_join *gw_join_create(const struct gw_stage_setup *setup);
void gw_join_destroy(struct gw_join *j);

/* Of as much of a name, mangled or not, as all demanglers agree on; 0 if that is nothing. */
uint32_t gw_kernel_name_hash(const char *name);

void gw_join_kernel(struct gw_join *j, const struct gw_rec_gpu *gpu, int64_t seen);
void gw_join_value(struct gw_join *j, const struct gw_taken *taken);

/* What another tool says. Times are BOOTTIME's. */
void gw_join_counter(struct gw_join *j, uint64_t dispatch, struct gw_dispatch_proof proof,
                     uint32_t counter, double value);
void gw_join_times(struct gw_join *j, uint64_t dispatch, struct gw_dispatch_proof proof,
                   uint64_t start, uint64_t end);

/* Passes each kernel on, once all the above has been given. */
void gw_join_drain(struct gw_join *j, gw_joined_sink *sink, void *context);

#endif
