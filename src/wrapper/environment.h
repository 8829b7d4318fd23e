/* environment.h - the variables that put gpuwrap inside the program */
#ifndef GW_ENVIRONMENT_H
#define GW_ENVIRONMENT_H

#include "cli/options.h"

/* Why the probe can't be preloaded, with the remedy; NULL if it can. */
const char *gw_environment_obstacle(void);

/* Makes programs load the ROCm in `root`, unless that is NULL. A wrong one is a usage error. */
void gw_environment_use_rocm(const char *root);

void gw_environment_preload(const struct gw_options *options, const char *socket_name);

#endif
