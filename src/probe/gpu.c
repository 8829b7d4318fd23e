/* gpu.c - the chain of a thread's open calls into GPU libraries */
#include "probe/gpu.h"

#include "probe/marker.h"
#include "probe/poll.h"

struct gw_gpu gw_gpu;
GW_TLS struct gw_gpu_call *gw_gpu_current;

static void become_issuer(struct gw_gpu_call *call, bool traced, int32_t stream)
{
    const struct gw_thread *thread = call->call.thread ? call->call.thread : gw_thread();
    const struct gw_origin *outer = call->issuer ? &call->issuer->origin : NULL;
    call->origin = (struct gw_origin){
        .launch = call->call.thread ? call->call.start : gw_now(),
        .correlation = gw_correlate(&call->call),
        .waiter = outer ? outer->waiter : NULL,
        .thread = thread ? thread->tid : 0,
        .label = GW_UNLIKELY(gw_probe.modes & GW_MODE_RENAME) ? gw_marker_innermost() : 0,
        .stream = stream,
        .flags = call->function->flags & GW_FUNCTION_GRAPH ? GW_GPU_IN_GRAPH : 0,
        .muted = !thread,
    };
    if (outer && !traced) { /* in the trace, the work is the outer call's */
        call->origin.launch = outer->launch;
        call->origin.correlation = outer->correlation;
    }
    call->counting = outer && call->issuer->counting;
    call->managed_bytes = 0;
    call->unsure = false;
    call->issued = 0;
    call->by_cpu.to = 0;
    call->reserved.queue = NULL;
    call->issuer = call;
}

void gw_gpu_begin(struct gw_gpu_call *call, const struct gw_function *function, const void *caller,
                  int32_t stream)
{
    struct gw_gpu_call *outer = gw_gpu_current;
    enum gw_api api = function->library;
    uint32_t apis = outer ? outer->apis : 0;
    call->function = function;
    call->outer = outer;
    call->issuer = outer ? outer->issuer : NULL;
    call->apis = apis | 1u << api;
    /* HSA and rocDecode call the program back, so calls within their calls are real. */
    call->internal = apis & 1u << api && api != GW_API_HSA && api != GW_API_ROCDECODE;
    call->missed = false;
    if (GW_UNLIKELY(function->flags & GW_FUNCTION_CALLS_BACK))
        gw_gpu.calls_back = true;

    bool traced = !call->internal && gw_domains() & function->domain;
    call->call = !traced ? (struct gw_call){0}
                 : function->region.cls == GW_CLASS_GPU_QUERY
                     ? gw_poll_enter(&function->region, caller)
                     : gw_enter(&function->region, caller);
    /* Work belongs to the call that the program made, not to the HSA call that carries it out. */
    if (function->flags & GW_FUNCTION_ISSUES && !call->internal &&
        !(api == GW_API_HSA && call->issuer))
        become_issuer(call, traced, stream);
    gw_gpu_current = call;
}

int64_t gw_gpu_issued(struct gw_gpu_call *call)
{
    const struct gw_gpu_backend *backend = gw_gpu.backend;
    if (backend && gw_gpu.sees_work && gw_gpu.direct)
        backend->count(call);
    else if (!gw_gpu.calls_count)
        return -1;
    return call->unsure ? -1 : (int64_t)call->issued;
}

void gw_gpu_end(struct gw_gpu_call *call)
{
    /* After a jump, or a switch of user-level threads, the calls around this one may be gone. */
    if (GW_UNLIKELY(gw_gpu_current != call))
        call->outer = NULL;
    struct gw_gpu_call *outer_issuer = call->outer ? call->outer->issuer : NULL;
    if (call->issuer == call && outer_issuer && outer_issuer->counting) {
        outer_issuer->unsure |= gw_gpu_issued(call) < 0;
        outer_issuer->issued += call->issued;
    }

    /* What the program knows to have ended is then in the trace, even if it dies at once. */
    enum gw_class cls = call->function->region.cls;
    if (!call->outer && (cls == GW_CLASS_GPU_SYNC || cls == GW_CLASS_OMP_TARGET ||
                         gw_class_kind(cls) == GW_REGION_GPU_COPY ||
                         (cls == GW_CLASS_GPU_QUERY && !call->missed))) {
        const struct gw_gpu_backend *backend = gw_gpu.backend;
        if (backend)
            backend->collect();
    }
    gw_gpu_current = call->outer;
    struct gw_thread *thread = call->call.thread;
    if (!thread)
        return;
    uint64_t end = gw_now();
    gw_resume(&call->call);
    if (GW_UNLIKELY(call->call.thread != thread) && call->issuer == call)
        GW_EMIT(call->call.thread, CORRELATION, 0, call->call.start, call->origin.correlation);
    gw_poll_leave(&call->call, end, call->missed);
}
