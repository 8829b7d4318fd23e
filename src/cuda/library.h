/* library.h - the functions of CUPTI and of the driver, found at run time */
#ifndef GW_CUDA_LIBRARY_H
#define GW_CUDA_LIBRARY_H

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <stdbool.h>

/* Values of CUPTI_API_VERSION. */
#define GW_CUPTI_12_0 19
#define GW_CUPTI_12_4 22
#define GW_CUPTI_12_8 26
#define GW_CUPTI_13_0 130000
#define GW_CUPTI_13_2 130200

/* Each call site looks its function up once. One that is missing fails as not supported. */
#define GW_CUDA_CALL(finder, name, ...)                                                            \
    ({                                                                                             \
        static __typeof__(name) *_Atomic function_;                                                \
        if (!function_)                                                                            \
            function_ = (__typeof__(name) *)finder(#name);                                         \
        function_(__VA_ARGS__);                                                                    \
    })
#define GW_CUPTI(name, ...) GW_CUDA_CALL(gw_cupti_function, cupti##name, __VA_ARGS__)
#define GW_DRIVER(name, ...) GW_CUDA_CALL(gw_driver_function, name, __VA_ARGS__)

void *gw_cupti_function(const char *name);
void *gw_driver_function(const char *name);

/* Opens both libraries: that CUPTI which has `function`, unless this is NULL. Returns NULL, or a
 * sentence that says why not and what to do. */
const char *gw_cuda_open(const void *function);

/* The open CUPTI's function of that name, or else `function`. Once one copy has subscribed, no
 * other in the process can, even after it has been finalized. So the program's calls all go to this
 * one. */
void *gw_cupti_in_open_copy(const char *name, void *function);

/* Keeps a failure that we expected from a guest's cuptiGetLastError. */
static inline void gw_cupti_forget_error(void)
{
    GW_CUPTI(GetLastError);
}

/* What a failure means for the user, with its remedy if it has one. */
const char *gw_cupti_explain(CUptiResult result);

#endif
