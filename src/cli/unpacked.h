/* unpacked.h - an archive of packed journals, made when a command needs one */
#ifndef GW_CLI_UNPACKED_H
#define GW_CLI_UNPACKED_H

#include "options/options.h"
#include "util/file.h"

/* Both return the anchor's path. The first makes an archive that goes when the process ends: of the
 * whole job or, in journal mode, of a little more than the options' window, with the job's times.
 */
const char *gw_unpack_for_reading(struct gw_path *anchor, const char *directory,
                                  const struct gw_options *options);
const char *gw_unpack_for_export(struct gw_path *anchor, const char *directory,
                                 const struct gw_options *options);

#endif
