/* library.c - opening CUPTI and the driver */
#include "cuda/library.h"

#include <dlfcn.h>

#include "config.h"

#define CUPTI_FILE "libcupti.so." GW_CUDA_MAJOR

static void *cupti, *driver;

static CUptiResult cupti_lacks_it(void)
{
    return CUPTI_ERROR_NOT_SUPPORTED;
}

static CUresult driver_lacks_it(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

void *gw_cupti_function(const char *name)
{
    void *function = dlsym(cupti, name);
    return function ? function : (void *)cupti_lacks_it;
}

void *gw_driver_function(const char *name)
{
    void *function = dlsym(driver, name);
    return function ? function : (void *)driver_lacks_it;
}

const char *gw_cuda_open(void)
{
    driver = dlopen("libcuda.so.1", RTLD_LAZY);
    /* By its bare name first: a copy that the program has loaded, as PyTorch does, is shared. */
    if (driver && !(cupti = dlopen(CUPTI_FILE, RTLD_LAZY)))
        cupti = dlopen(GW_CUPTI_DIR "/" CUPTI_FILE, RTLD_LAZY);
    dlerror();
    return !driver  ? "this node has no NVIDIA driver (libcuda.so.1)"
           : !cupti ? CUPTI_FILE " is missing; add its folder to LD_LIBRARY_PATH"
                    : NULL;
}

const char *gw_cupti_explain(CUptiResult result)
{
    const char *name = "an unknown error of CUPTI's";
    switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return "the driver keeps counters for administrators; ask for "
               "NVreg_RestrictProfilingToAdminUsers=0";
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
        return "another profiler has CUPTI already; run without it";
    case CUPTI_ERROR_HARDWARE_BUSY:
        return "another process is using the GPU's counters (a profiler, or DCGM)";
    case CUPTI_ERROR_NOT_INITIALIZED:
        return "CUPTI does not start; the driver may be older than CUDA " GW_CUDA_MAJOR;
    default:
        GW_CUPTI(GetResultString, result, &name);
        return name;
    }
}
