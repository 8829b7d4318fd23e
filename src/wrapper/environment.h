/* environment.h - the variables that put gpuwrap inside the program */
#ifndef GW_ENVIRONMENT_H
#define GW_ENVIRONMENT_H

#include "options/options.h"
#include "record/apis.h"

/* Why the probe can't be preloaded, with the remedy; NULL if it can. */
const char *gw_environment_obstacle(void);

/* The library folder of the ROCm in `root`; NULL if that is. A wrong one is a usage error. */
const char *gw_environment_find_rocm(const char *root);

/* Makes programs that start from now on look in `folder` first, unless it is NULL. */
void gw_environment_use_libraries(const char *folder);

void gw_environment_preload(const struct gw_options *options, const char *socket_name);

/* The other tool that has the vendor's variable, if that takes only one; or NULL. */
const char *gw_environment_rival(const struct gw_vendor *vendor);

/* --preload */
void gw_environment_add_preloads(const gw_words *libraries);

/* settings.c */
void gw_environment_settings(const struct gw_options *options, const char *socket_name);
void gw_environment_name_unreached(const char *directory, int rank);

#endif
