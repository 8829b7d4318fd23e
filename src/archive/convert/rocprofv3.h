/* rocprofv3.h - kernels' times, counters, PC samples and thread traces, from rocprofv3's files */
#ifndef GW_CONVERT_ROCPROFV3_H
#define GW_CONVERT_ROCPROFV3_H

#include "archive/convert/join.h"

/* The folder of a rank that ran under rocprofv3, or NULL. The caller owns it. */
char *gw_rocprofv3_folder(const char *journal_path, int32_t rank);

/* Gives `join` the times and counters of the process's kernels. Returns whether there are samples
 * or traces too. */
bool gw_rocprofv3_read_kernels(const struct gw_stage_setup *in, const char *folder,
                               struct gw_join *join);

/* Adds those to the part. `kernels` has the part's kernel for each dispatch's number. */
void gw_rocprofv3_read_samples(const struct gw_stage_setup *in, const char *folder,
                               const struct gw_map *kernels);

#endif
