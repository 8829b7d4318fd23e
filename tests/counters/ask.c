/* ask.c - succeeds if this process may count its own CPU time: through PAPI, with WITH_PAPI */
#ifdef WITH_PAPI
#include <papi.h>

int main(void)
{
    int set = PAPI_NULL;
    return PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) ||
           PAPI_add_named_event(set, "perf::TASK-CLOCK");
}
#else
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    struct perf_event_attr event = {PERF_TYPE_SOFTWARE, sizeof event, PERF_COUNT_SW_TASK_CLOCK,
                                    .exclude_kernel = 1};
    return syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0;
}
#endif
