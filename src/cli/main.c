/* main.c - the gpuwrap command
 *
 * It links libc alone, so that no library in the user's environment can keep a job from starting.
 * All that needs OTF2 or HDF5 is in gpuwrap-recorder. */
#include <string.h>
#include <unistd.h>
#include <wordexp.h>

#include "launchers/plugin.h"
#include "options/install.h"
#include "util/file.h"
#include "util/stack.h"
#include "util/vec.h"
#include "wrapper/wrapper.h"

/* Makes the usual command line from what a launcher's plugin has left: see launchers/plugin.h. */
static _Noreturn void run_for_plugin(char **argv)
{
    char *program = gw_format("%s", getenv(GW_PLUGIN_PROGRAM));
    const char *options = getenv(GW_PLUGIN_OPTIONS);
    wordexp_t words;
    if (wordexp(options ? options : "", &words, WRDE_NOCMD))
        gw_usage_error("can't split the options '%s' into words; check their quotes", options);
    GW_VEC(char *) line = {0};
    GW_PUSH(line, "gpuwrap");
    for (size_t i = 0; i < words.we_wordc; i++)
        GW_PUSH(line, words.we_wordv[i]);
    GW_PUSH(line, "--");
    if (*program)
        GW_PUSH(line, program);
    while (*argv)
        GW_PUSH(line, *++argv);
    unsetenv(GW_PLUGIN_PROGRAM);
    unsetenv(GW_PLUGIN_OPTIONS);
    gw_wrapper_run(line.count - 1, line.at);
}

static __attribute__((noinline)) int run(int argc, char **argv)
{
    if (argc && getenv(GW_PLUGIN_PROGRAM))
        run_for_plugin(argv);
    const char *command = argc > 1 ? argv[1] : "";
    if (!strcmp(command, "doctor"))
        return gw_doctor_command(argv + 2);
#define X(constant, name, operands, help) || !strcmp(command, #name)
    if (false GW_LIBRARY_COMMANDS(X)) {
        const char *recorder = GW_PATH("%s/" GW_RECORDER_FILE, gw_install_private());
        /* With thousands of ranks, the analysis misses the TLB at each rank's turn. */
        setenv("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1", 0);
        execv(recorder, argv);
        gw_die("can't run %s: %m", recorder);
    }
#undef X
    gw_wrapper_run(argc, argv);
}

int main(int argc, char **argv)
{
    return gw_run_with_stack(run, argc, argv);
}
