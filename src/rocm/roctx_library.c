/* roctx_library.c - libgpuwrap-roctx: gives ROCTx's answers, and records nothing
 *
 * Under gpuwrap, the probe takes the calls first. */
#include <sys/syscall.h>
#include <unistd.h>

#define GPUWRAP_ROCTX_API __attribute__((visibility("default")))
#include "rocm/include/gpuwrap/roctx.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static __thread int depth;

void roctxMarkA(const char *message)
{
}

int roctxRangePushA(const char *message)
{
    return depth++;
}

int roctxRangePop(void)
{
    return depth ? --depth : -1;
}

roctx_range_id_t roctxRangeStartA(const char *message)
{
    static _Atomic roctx_range_id_t last;
    return ++last;
}

void roctxRangeStop(roctx_range_id_t id)
{
}

int roctxGetThreadId(roctx_thread_id_t *thread)
{
    if (!thread)
        return -1;
    *thread = syscall(SYS_gettid);
    return 0;
}

#define SUCCEEDS(function, ...)                                                                    \
    int function(__VA_ARGS__)                                                                      \
    {                                                                                              \
        return 0;                                                                                  \
    }
SUCCEEDS(roctxProfilerPause, roctx_thread_id_t thread)
SUCCEEDS(roctxProfilerResume, roctx_thread_id_t thread)
SUCCEEDS(roctxNameOsThread, const char *name)
SUCCEEDS(roctxNameHsaAgent, const char *name, const struct hsa_agent_s *agent)
SUCCEEDS(roctxNameHipDevice, const char *name, int device)
SUCCEEDS(roctxNameHipStream, const char *name, const struct ihipStream_t *stream)
