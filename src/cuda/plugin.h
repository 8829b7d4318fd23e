/* plugin.h - what the files of gpuwrap-cuda.so share
 *
 * The driver loads the plugin in cuInit. CUPTI then calls it back on the program's threads, around
 * each chosen call, and later hands it buffers of finished operations. */
#ifndef GW_CUDA_PLUGIN_H
#define GW_CUDA_PLUGIN_H

#include "cuda/library.h"
#include "gpu/board.h"
#include "gpu/collector.h"
#include "gpu/operation.h"

/* Fetches a line that another processor has had, ready for writing. */
static inline void gw_prefetch_to_write(const void *address)
{
#ifdef __x86_64__ /* the compiler would use an instruction that fetches for reading */
    __asm__("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* ---- load.c ---- */

/* False before CUDA starts, and in a forked child, which must touch nothing of its parent's. */
extern _Atomic bool gw_cuda_running;
extern _Atomic bool gw_cuda_exiting; /* the last collection has begun */

extern uint32_t gw_cupti_version; /* of the library in use */

/* Set while the plugin itself calls CUDA, which must then go unseen. */
extern __thread bool gw_cuda_inside;

/* Starts to use the CUPTI that has `function`, unless one is in use. Returns whether one is. */
bool gw_cuda_attach(void *function);

/* Ends the tracing for good, and says what the program's profiler does that makes us. */
void gw_cuda_detach(const char *cause);

/* ---- subscriber.c ---- */

enum { GW_CALLBACK_IDS = 2048 }; /* more than any domain has, in any release */
void gw_subscriber_enable(CUpti_CallbackDomain domain, CUpti_CallbackId id);

/* ---- calls.c: the runtime's and the driver's calls ---- */

bool gw_calls_enable(void);
void gw_calls_take(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   const CUpti_CallbackData *data);
void gw_calls_captured(void); /* the open call adds to a graph, and runs nothing */

/* ---- turns.c: which kernels are timed ---- */

enum gw_timing { GW_TIMING_ALWAYS, GW_TIMING_TURN, GW_TIMING_OFF, GW_TIMINGS };
extern _Atomic uint8_t gw_kernel_timing;
extern _Atomic uint64_t gw_launches[GW_TIMINGS]; /* counted only where there may be turns */
extern _Atomic bool gw_turns_have_begun;

void gw_turns_tick(void); /* by the collector */
void gw_turns_end(void);  /* all kernels are timed from now on */

/* ---- origins.c: calls, kept by CUPTI's correlation id until their operations are known ---- */

struct gw_cuda_origin {
    _Alignas(64) _Atomic uint32_t id;
    _Atomic uint8_t used;  /* its operations have been seen, so it is the first to be replaced */
    _Atomic bool returned; /* the call has, so its records are whole but for their times */
    bool muted, is_kernel;
    uint8_t timing; /* enum gw_timing, at the call */
    uint32_t thread, label;
    uint32_t dispatch; /* 0 unless the kernel has counters */
    uint64_t launch, correlation;
    struct gw_waiter *_Atomic waiter;
};

bool gw_origins_start(void);
struct gw_cuda_origin *gw_origin_keep(uint32_t id, const struct gw_origin *origin,
                                      enum gw_timing timing);
struct gw_cuda_origin *gw_origin_find(uint32_t id); /* NULL if it is unknown */

/* Whether there is a launch of one kernel whose record has not come. */
bool gw_origins_lack_kernel(void);

/* ---- activity.c: buffers of kernels, copies and fills; operations.c: their records ---- */

CUptiResult gw_activity_start(void);
void gw_activity_stop(void);
bool gw_activity_uses(CUpti_ActivityKind kind);
bool gw_activity_has_buffers(void);            /* some are with CUPTI */
CUptiResult gw_activity_flush(uint32_t flags); /* for a guest */
bool gw_activity_collect(enum gw_collect how);
void gw_activity_expect(bool is_kernel); /* this thread is about to cause a record */

/* The first follows a call that has issued work, and the second one that has seen work end. They
 * bring the board and the trace up to date, unless that has taken too much time of late. */
void gw_activity_issued(void);
void gw_activity_catch_up(void);

/* These are called by one thread at a time. `posted` is the operation's slot, or NULL. */
bool gw_operation_has_ended(const CUpti_Activity *activity);
void gw_operation_take(const CUpti_Activity *activity, struct gw_board_slot *posted);

extern _Atomic uint64_t gw_operations_untimed; /* that were taken before they had ended */

/* When and where the operation was issued. Returns false if the record is not an operation's. */
bool gw_operation_issued(const CUpti_Activity *activity, uint64_t *time, uint32_t *context);

/* Posts an operation in flight, if it is wanted. Returns false if its record is not yet whole. */
bool gw_operation_post(const CUpti_Activity *activity, struct gw_board_slot **posted);

/* ---- objects.c: gpuwrap's ids for CUPTI's ---- */

uint32_t gw_cuda_device(uint32_t ordinal);
uint32_t gw_cuda_device_of(CUcontext context);
int32_t gw_cuda_stream(uint32_t cupti_id);
void gw_cuda_context_created(CUcontext context);
void gw_cuda_name_stream(CUstream stream, const char *name);

/* `registers` is per thread, or -1. */
uint32_t gw_cuda_kernel(const char *symbol, int32_t registers);

/* ---- rivals.c ---- */

bool gw_cupti_is_linked_in(void);
void gw_nvtx_note_rival(void);

/* The entry point of the tool that this function's copy of NVTX would have used, or NULL. */
void *gw_nvtx_linked_tool(const void *nvtx_function);

/* ---- memory.c ---- */

void gw_memory_enable(void);
void gw_memory_take(CUpti_CallbackId id, const CUpti_CallbackData *data);

#endif
