/* gpu.h - calls into GPU libraries, and how the work that they issue is tied to them
 *
 * The probe wraps HIP, RCCL, NCCL and rocDecode, and keeps each thread's open calls in a chain; the
 * CUDA plugin adds CUDA's. A plugin credits the work that it sees to the innermost issuing call. */
#ifndef GW_PROBE_GPU_H
#define GW_PROBE_GPU_H

#include "probe/library.h"

#define GW_UNKNOWN UINT64_MAX /* an address */
enum { GW_NOT_READY = 600 };  /* what a poll of HIP or CUDA fails with */
enum { GW_STREAM_UNKNOWN = -1, GW_STREAM_NULL = 0 };

/* ---- Wrapped functions, as generated from the tables ---- */

typedef uintptr_t gw_word; /* any integer or pointer */

enum gw_function_flags {
    GW_FUNCTION_ISSUES = 1 << 0,     /* may put work on a GPU */
    GW_FUNCTION_GRAPH = 1 << 1,      /* that work is a graph's */
    GW_FUNCTION_WATCHED = 1 << 2,    /* its arguments alone can't tell what the CPU copied for it */
    GW_FUNCTION_PER_THREAD = 1 << 3, /* stream 0 means the thread's own */
    GW_FUNCTION_CALLS_BACK = 1 << 4, /* has a stream run a function of the program's */
};

struct gw_function {
    struct gw_region region;
    enum gw_api library; /* the API of the whole library, of which `region.api` may be a part */
    uint32_t domain, flags;
    void *wrapper;
    union {
        struct { /* a function that gets stubs */
            const char *symbol;
            const struct gw_stub *_Atomic latest;
        };
        struct { /* one in HSA's tables */
            uintptr_t place;
            void *_Atomic real;
        };
    };
};

/* ---- Open calls ---- */

/* Learns when all the operations that hold it have ended. */
struct gw_waiter {
    _Atomic uint32_t holds;
    uint64_t ended;         /* when the last did, in ticks; 0 if that is about now */
    _Atomic bool abandoned; /* one of them was not seen to end */
    void (*done)(struct gw_waiter *waiter);
};

/* What an operation inherits from the call that issued it; see struct gw_rec_gpu. */
struct gw_origin {
    uint64_t launch, correlation;
    struct gw_waiter *waiter;
    uint32_t thread, label;
    int32_t stream;
    uint8_t flags;
    bool muted;      /* issued during a pause */
    bool is_untimed; /* or between the turns in which kernels are timed */
};

struct gw_gpu_call {
    struct gw_call call;
    const struct gw_function *function;
    const struct gw_library *library; /* set only if the call came through a stub */
    struct gw_gpu_call *outer;
    struct gw_gpu_call *issuer; /* the call that work is credited to: this, an outer one, or NULL */
    uint32_t apis;              /* a bit for each `library` in the chain */
    bool internal;              /* the library called itself */
    bool missed;                /* a poll that failed: set it before the call ends */

    /* The rest is set only in an issuer. */
    struct gw_origin origin;
    uint64_t managed_bytes; /* the size of the managed memory that it is allocating */
    bool counting;          /* the next two are wanted; they are final after gw_gpu_issued() */
    bool unsure;            /* some work may have gone where it can't be seen */
    uint32_t issued;        /* kernels and copies */
    struct {                /* where a copy or fill goes, and when the CPU began to write there */
        uint64_t to, start;
    } by_cpu;
    struct { /* the plugin's: packets reserved and not yet counted */
        void *queue;
        uint64_t index, count;
    } reserved;
};

extern GW_TLS struct gw_gpu_call *gw_gpu_current GW_PLUGIN_API(gpu_current);

/* The call that this thread's work is credited to now, or NULL. */
GW_INLINE struct gw_gpu_call *gw_gpu_issuer(void)
{
    return gw_gpu_current ? gw_gpu_current->issuer : NULL;
}

/* Another function of the library that this thread's innermost call went to, or NULL. */
GW_INLINE void *gw_gpu_sibling(const char *name)
{
    return gw_gpu_current ? gw_symbol_in(&gw_gpu_current->library->module, name) : NULL;
}

/* `call` lives on the wrapper's stack. */
void gw_gpu_begin(struct gw_gpu_call *call, const struct gw_function *function, const void *caller,
                  int32_t stream) GW_PLUGIN_API(gpu_begin);
void gw_gpu_end(struct gw_gpu_call *call) GW_PLUGIN_API(gpu_end);

/* How many operations a counting issuer has issued so far; -1 if that can't be known. */
int64_t gw_gpu_issued(struct gw_gpu_call *call);

/* In a wrapper, ends its call if an exception or a cancellation passes through. */
#define GW_GPU_UNWINDABLE() GW_UNWINDS_WITH(gw_gpu_personality)
#define GW_GPU_PERSONALITY()                                                                       \
    static GW_PERSONALITY(gw_gpu_personality, if (gw_gpu_current) gw_gpu_end(gw_gpu_current))

static inline void gw_waiter_hold(struct gw_waiter *waiter)
{
    if (waiter)
        atomic_fetch_add(&waiter->holds, 1);
}

static inline void gw_waiter_release(struct gw_waiter *waiter, bool ended)
{
    if (waiter && !ended)
        waiter->abandoned = true;
    if (waiter && atomic_fetch_sub(&waiter->holds, 1) == 1)
        waiter->done(waiter);
}

/* ---- The plugin, as the probe sees it ---- */

/* `from` is 0 for a fill. */
struct gw_transfer {
    uint64_t to, from, bytes;
};

/* A transfer that HIP may do with the CPU, at a moment that no call shows. */
struct gw_announcement {
    struct gw_transfer transfer;
    uint64_t span; /* a bound on the bytes that it covers at either end; 0 if it is one piece */
    bool lasting;  /* it is a graph's, and so may be done at any later time */
    bool first;    /* of its call's */
};

struct gw_gpu_backend {
    void (*collect)(void); /* records the operations that have ended; cheap if there are none */
    void (*count)(struct gw_gpu_call *issuer);
    void (*watch)(void); /* from now on, sets the start in issuers' by_cpu */
    void (*cpu_transfer)(const struct gw_origin *origin, const struct gw_transfer *transfer,
                         uint64_t start, uint64_t end);
    void (*announce)(const struct gw_announcement *announcement);
    void (*managed_allocated)(uint64_t address, uint64_t bytes);
    void (*managed_freeing)(uint64_t address);
    uint32_t (*device_of_agent)(uint64_t agent); /* a device id, or 0 */
    uint32_t (*device_of_ordinal)(int ordinal);  /* likewise, for HIP's device number */
};

struct gw_gpu {
    const struct gw_gpu_backend *_Atomic backend; /* NULL unless the runtime is up and understood */
    bool sees_work;                               /* kernels and copies are intercepted */
    bool direct;             /* HIP submits work on the thread that called it */
    bool calls_count;        /* with no back end, each call counts the kernels that it launches */
    _Atomic bool dispatched; /* a kernel has been seen */
    _Atomic bool calls_back; /* the program has given a stream a function to run */
    void (*_Atomic before_exit)(void); /* for _exit(); must be safe in a signal handler */
};
extern struct gw_gpu gw_gpu GW_PLUGIN_API(gpu);

/* Gives the names that HIP devices got before the runtime was up. */
void gw_marker_name_devices(void) GW_PLUGIN_API(marker_name_devices);

#endif
