/* tools_main.c - gpuwrap-recorder: the parts of gpuwrap that need libraries. Only gpuwrap starts
 * it. */
#include <H5public.h>
#include <malloc.h>
#include <otf2/OTF2_GeneralDefinitions.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/results.h"
#include "host/access.h"
#include "options/input.h"
#include "options/options.h"
#include "recorder/recorder.h"
#include "util/stack.h"
#include "util/vec.h"

static int print_libraries(void)
{
    unsigned major, minor, release;
    H5get_libversion(&major, &minor, &release);
    printf("recorder: OTF2 " OTF2_VERSION ", HDF5 %u.%u.%u\n", major, minor, release);
    gw_access_print();
    return 0;
}

static __attribute__((noinline)) int run(int argc, char **argv)
{
    /* A write past `ulimit -f` must fail, not kill. */
    signal(SIGXFSZ, SIG_IGN);
    /* An arena for each thread would take 64 MiB of `ulimit -v`. */
    mallopt(M_ARENA_MAX, 1);
    /* Each stage frees large tables. Left to adapt these limits, glibc would keep their memory. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);

    const char *command = argc > 1 ? argv[1] : "";
    /* A tool that the job has preloaded must not write its results, or fail, as this ends. */
    if (!strcmp(command, "record"))
        _exit(gw_recorder_run(argv + 2, gw_results_make));
#define X(constant, name, operands, help)                                                          \
    if (!strcmp(command, #name))                                                                   \
        return gw_##name##_command(argv + 2);
    GW_LIBRARY_COMMANDS(X)
#undef X
    if (!strcmp(command, "input") && argc == 4)
        return gw_input_command(argv + 2);
    if (!strcmp(command, "libraries"))
        return print_libraries();
    gw_usage_error("this program is started by gpuwrap; run that instead");
}

int main(int argc, char **argv)
{
    return gw_run_with_stack(run, argc, argv);
}
