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

/* Opens both libraries. Returns NULL, or a sentence that says why not and what to do. */
const char *gw_cuda_open(void);

/* What a failure means for the user, with its remedy if it has one. */
const char *gw_cupti_explain(CUptiResult result);

#endif
