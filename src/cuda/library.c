/* library.c - opening CUPTI and the driver */
#include "cuda/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "config.h"
#include "cuda/probe/cupti.h"

/* The releases whose records are known: see records.h. */
enum { OLDEST_MAJOR = 12, NEWEST_MAJOR = CUDA_VERSION / 1000 > 13 ? CUDA_VERSION / 1000 : 13 };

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
    return !function         ? (void *)cupti_lacks_it
           : gw_cupti_itself ? gw_cupti_itself(function)
                             : function;
}

void *gw_driver_function(const char *name)
{
    void *function = dlsym(driver, name);
    return function ? function : (void *)driver_lacks_it;
}

static void *open_cupti(const char *root, const char *folder, int major, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%slibcupti.so.%d", root, folder, major);
    return dlopen(path, RTLD_LAZY | flags);
}

static void *find_cupti(int major)
{
    const char *home = getenv("CUDA_HOME");
    const char *const places[][2] = {
        {"", ""}, {GW_CUPTI_DIR, "/"}, {home, "/lib64/"}, {home, "/extras/CUPTI/lib64/"}};
    void *library = NULL;
    for (size_t i = 0; !library && i < sizeof places / sizeof *places; i++)
        library = places[i][0] ? open_cupti(places[i][0], places[i][1], major, 0) : NULL;
    return library;
}

static struct link_map *module_of(const void *function)
{
    Dl_info info;
    struct link_map *module = NULL;
    return function && dladdr1(function, &info, (void **)&module, RTLD_DL_LINKMAP) ? module : NULL;
}

void *gw_cupti_in_open_copy(const char *name, void *function)
{
    void *found = cupti ? gw_cupti_function(name) : (void *)cupti_lacks_it;
    return found == (void *)cupti_lacks_it ? function : found;
}

/* Returns false if it is not of a known release. */
static bool open_cupti_of(const void *function)
{
    const struct link_map *module = module_of(function);
    uint32_t version = 0;
    cupti = module ? dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return cupti && !GW_CUPTI(GetVersion, &version) && version >= GW_CUPTI_12_0 &&
           version / 10000 <= NEWEST_MAJOR;
}

const char *gw_cuda_open(const void *function)
{
    static char missing[128];
    if (!(driver = dlopen("libcuda.so.1", RTLD_LAZY))) {
        dlerror();
        return "this node has no NVIDIA driver (libcuda.so.1)";
    }
    if (function && !open_cupti_of(function))
        return "the program's own profiler uses a CUPTI of a release that gpuwrap does not know";
    /* A copy that the program has loaded, as PyTorch does, is shared. */
    for (int major = NEWEST_MAJOR; !cupti && major >= OLDEST_MAJOR; major--)
        cupti = open_cupti("", "", major, RTLD_NOLOAD);
    /* A CUPTI works with later drivers, but not with those of an earlier major release. */
    int version = 1000 * NEWEST_MAJOR;
    GW_DRIVER(cuDriverGetVersion, &version);
    int best = version / 1000 < NEWEST_MAJOR ? version / 1000 : NEWEST_MAJOR;
    for (int major = best; !cupti && major >= OLDEST_MAJOR; major--)
        cupti = find_cupti(major);
    dlerror();
    snprintf(missing, sizeof missing,
             "libcupti.so.%d is missing; add its folder to LD_LIBRARY_PATH", best);
    return cupti ? NULL : best < OLDEST_MAJOR ? "the NVIDIA driver is older than CUDA 12" : missing;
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
        return "CUPTI does not start; the driver may be older than it is";
    default:
        GW_CUPTI(GetResultString, result, &name);
        return name;
    }
}
