/* guest.h - sharing CUPTI with a client of the program's own, such as torch.profiler
 *
 * CUPTI has one subscriber, one pair of functions for buffers, and one clock. They stay ours. The
 * probe leads that client, the guest, to the functions below in place of CUPTI's. They turn on what
 * either of us wants, and give the guest what it alone would have got. */
#ifndef GW_CUDA_GUEST_H
#define GW_CUDA_GUEST_H

#include "cuda/plugin.h"

/* ---- subscriber.c: callbacks ---- */

/* `own` gets only the callbacks that gw_subscriber_enable() has named. */
CUptiResult gw_subscriber_start(CUpti_CallbackFunc own);
void gw_subscriber_stop(void);

CUptiResult gw_guest_Subscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc function,
                               void *data);
CUptiResult gw_guest_Unsubscribe(CUpti_SubscriberHandle handle);
CUptiResult gw_guest_EnableCallback(uint32_t on, CUpti_SubscriberHandle handle,
                                    CUpti_CallbackDomain domain, CUpti_CallbackId id);
CUptiResult gw_guest_EnableDomain(uint32_t on, CUpti_SubscriberHandle handle,
                                  CUpti_CallbackDomain domain);
CUptiResult gw_guest_EnableAllDomains(uint32_t on, CUpti_SubscriberHandle handle);
CUptiResult gw_guest_GetCallbackState(uint32_t *on, CUpti_SubscriberHandle handle,
                                      CUpti_CallbackDomain domain, CUpti_CallbackId id);
void gw_guest_drop_subscription(void);

extern _Atomic bool gw_guest_is_subscribed;

/* ---- guest_kinds.c: the kinds of record that it wants ---- */

CUptiResult gw_guest_ActivityEnable(CUpti_ActivityKind kind);
CUptiResult gw_guest_ActivityDisable(CUpti_ActivityKind kind);
CUptiResult gw_guest_ActivityEnableContext(CUcontext context, CUpti_ActivityKind kind);
CUptiResult gw_guest_ActivityDisableContext(CUcontext context, CUpti_ActivityKind kind);
void gw_guest_drop_kinds(void);

extern _Atomic bool gw_guest_has_asked; /* for any kind, ever */
extern _Atomic int gw_guest_kinds_on;
bool gw_guest_wants(const CUpti_Activity *record);

/* ---- guest_buffers.c: its copies of the records ---- */

CUptiResult gw_guest_ActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                               CUpti_BuffersCallbackCompleteFunc complete);
CUptiResult gw_guest_ActivityFlushAll(uint32_t flags);
CUptiResult gw_guest_ActivityFlush(CUcontext context, uint32_t stream, uint32_t flags);
CUptiResult gw_guest_ActivityGetNumDroppedRecords(CUcontext context, uint32_t stream,
                                                  size_t *count);
CUptiResult gw_guest_ActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *size,
                                          void *value);
void gw_guest_drop_buffers(void);

/* A client may flush only if it has a buffer out, so one is borrowed whenever CUPTI would have. */
void gw_guest_borrow(void);

/* Copies what it wants from a buffer that CUPTI has returned. */
void gw_guest_take(uint8_t *bytes, size_t filled, size_t dropped);

/* Set while this thread must not call the guest's functions for buffers. */
extern __thread bool gw_guest_is_calling;

/* From now on the guest is called only when it flushes, since its destructors may have run. */
void gw_guest_exit_begins(void);

/* ---- guest_clock.c: its times ---- */

CUptiResult gw_guest_ActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock);
CUptiResult gw_guest_GetTimestamp(uint64_t *time);

struct gw_guest_clock {
    bool is_ours;
    uint64_t ours, theirs; /* at one moment */
    double rate;
};

/* The first call, which must come before any record is made, starts the measuring of the rate. */
struct gw_guest_clock gw_guest_clock_now(void);
void gw_guest_clock_convert(const struct gw_guest_clock *clock, CUpti_Activity *record);
void gw_guest_drop_clock(void);

#endif
