/* cupti.h - the functions of CUPTI that the CUDA plugin answers for a client of the program's own
 */
#ifndef GW_PROBE_CUPTI_H
#define GW_PROBE_CUPTI_H

#include "probe/probe.h"

/* These set or read state of which CUPTI has only one. */
#define GW_CUPTI_SHARED(X)                                                                         \
    X(ActivityDisable)                                                                             \
    X(ActivityDisableContext)                                                                      \
    X(ActivityEnable)                                                                              \
    X(ActivityEnableAndDump)                                                                       \
    X(ActivityEnableContext)                                                                       \
    X(ActivityFlush)                                                                               \
    X(ActivityFlushAll)                                                                            \
    X(ActivityGetNumDroppedRecords)                                                                \
    X(ActivityRegisterCallbacks)                                                                   \
    X(ActivityRegisterTimestampCallback)                                                           \
    X(ActivitySetAttribute)                                                                        \
    X(EnableAllDomains)                                                                            \
    X(EnableCallback)                                                                              \
    X(EnableDomain)                                                                                \
    X(Finalize)                                                                                    \
    X(GetCallbackState)                                                                            \
    X(GetTimestamp)                                                                                \
    X(IsTracingSessionRunning)                                                                     \
    X(Subscribe)                                                                                   \
    X(Subscribe_v2)                                                                                \
    X(Unsubscribe)

/* A client that calls one of these needs CUPTI to itself. */
#define GW_CUPTI_UNSHARED(X)                                                                       \
    X(ActivityEnable_v2)                                                                           \
    X(ActivityEnableAndDump_v2)                                                                    \
    X(ActivityEnableHWTrace)                                                                       \
    X(ActivityRegisterCallbacks_v2)                                                                \
    X(ActivitySetAttribute_v2)

/* The plugin's. Returns what the program is to call in place of CUPTI's `function`. */
typedef void *gw_cupti_sharer(const char *name, void *function);

/* CUPTI's own function, given what dlsym found. It is NULL in a program that lacks the probe. */
void *gw_cupti_itself(void *function) GW_PLUGIN_API(cupti_itself) __attribute__((weak));

/* From now on, all calls go to the functions of CUPTI's that `choose` gives. */
void gw_cupti_stop_sharing(gw_cupti_sharer *choose) GW_PLUGIN_API(cupti_stop_sharing);

/* The plugin sets this when the driver loads it. */
extern _Atomic bool gw_cuda_injected GW_PLUGIN_API(cuda_injected);

#endif
