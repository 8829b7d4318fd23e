/* samples.h - what a sample says of a thread, and which of its frames mean something to a user */
#ifndef GW_TRACE_SAMPLES_H
#define GW_TRACE_SAMPLES_H

#include "record/states.h"
#include "trace/events.h"

/* Other tools' samples, and those of release 0.1.0, have only a stack, and are of running code. */
struct gw_thread_sample {
    int64_t time, duration;   /* it stands for so long before its time; 0 if that is unknown */
    uint32_t process, thread; /* the kernel's ids; 0 if unknown */
    uint32_t context;
    enum gw_thread_state state;
    uint32_t system_call, object; /* strings, or GW_NONE */
};

struct gw_thread_sample gw_thread_sample_of(const struct gw_trace *trace,
                                            const struct gw_event *event);

/* Whether a frame is the program's or a library's, and has a name. */
bool gw_frame_has_meaning(const struct gw_trace *trace, uint32_t context);

/* The innermost such frame of a stack, or GW_NONE. */
uint32_t gw_meaningful_frame(const struct gw_trace *trace, uint32_t context);

/* The same, of a stack that was sampled within a recorded call, and leaving out all that ran inside
 * that call. `site` is the call's, or GW_NONE. */
uint32_t gw_calling_frame(const struct gw_trace *trace, uint32_t context, uint32_t site);

#endif
