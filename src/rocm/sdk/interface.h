/* interface.h - the part of rocprofiler-sdk's C interface that gpuwrap uses
 *
 * It is declared here so that one build serves each release, and so that none is needed to build:
 * PyTorch brings its own. */
#ifndef GW_ROCM_SDK_INTERFACE_H
#define GW_ROCM_SDK_INTERFACE_H

#include <stddef.h>
#include <stdint.h>

/* A version is 10000 * major + 100 * minor + patch. 0.4 came with ROCm 6.2, and 1.0 with 7.0. */
enum { GW_SDK_OLDEST = 400, GW_SDK_1 = 10000, GW_SDK_UNKNOWN = 20000 };

enum { GW_SDK_SUCCESS = 0, GW_SDK_ERROR = 1 };
enum { GW_SDK_HSA_TABLE = 1 };
enum { GW_SDK_KERNEL_DISPATCH = 12, GW_SDK_MEMORY_COPY = 13 }; /* kinds of callback */
enum { GW_SDK_ENQUEUE = 1, GW_SDK_COMPLETE = 2 };              /* operations on a dispatch */
enum { GW_SDK_ENTER = 1, GW_SDK_EXIT = 2 };                    /* phases */

/* What ends the record that a callback gets. */
struct gw_sdk_event {
    uint32_t kind, operation, phase;
    const void *payload;
};

/* The record is passed by value, and its correlation id grew in version 1. */
struct gw_sdk_record_0 {
    uint64_t context, thread, correlation[2];
    struct gw_sdk_event event;
};
struct gw_sdk_record_1 {
    uint64_t context, thread, correlation[3];
    struct gw_sdk_event event;
};

/* The start of both payloads. Times are CLOCK_BOOTTIME nanoseconds. */
struct gw_sdk_times {
    uint64_t size, start, end;
};
struct gw_sdk_dispatch {
    struct gw_sdk_times times;
    uint64_t size, agent, queue, kernel, dispatch;
    uint32_t scratch_bytes, lds_bytes, workgroup[3], grid[3];
};

/* What rocprofiler_configure returns. */
struct gw_sdk_client {
    size_t size;
    int (*initialize)(void *finalize, void *data);
    void (*finalize)(void *data);
    void *data;
};
typedef struct gw_sdk_client *gw_sdk_configure(uint32_t version, const char *version_text,
                                               uint32_t priority, void *id);

typedef void gw_sdk_table_callback(int table, uint64_t version, uint64_t instance, void **tables,
                                   uint64_t count, void *data);

/* X(name after "rocprofiler_", parameters). Each returns a status. */
#define GW_SDK_FUNCTIONS(X)                                                                        \
    X(create_context, (uint64_t * context))                                                        \
    X(start_context, (uint64_t context))                                                           \
    X(stop_context, (uint64_t context))                                                            \
    X(context_is_active, (uint64_t context, int *is_active))                                       \
    X(configure_callback_tracing_service, (uint64_t context, int kind, const uint32_t *operations, \
                                           size_t operation_count, void *callback, void *data))    \
    X(at_intercept_table_registration, (gw_sdk_table_callback * callback, int tables, void *data))

#endif
