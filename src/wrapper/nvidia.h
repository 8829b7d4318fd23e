/* nvidia.h - hardware counters and PC samples on NVIDIA GPUs, before the program starts */
#ifndef GW_NVIDIA_H
#define GW_NVIDIA_H

#include "wrapper/wrapper.h"

/* Returns false if the options are not for an NVIDIA GPU. Otherwise it tells the plugin what to
 * collect, or says why nothing can be. Ends the process on a wrong option, and after -L. */
bool gw_nvidia_prepare(const struct gw_wrapper *wrapper);

#endif
