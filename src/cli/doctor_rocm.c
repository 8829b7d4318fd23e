/* doctor_rocm.c - what ROCm tracing can do here, and a self-test on the GPU */
#include "cli/doctor.h"
#include "options/install.h"
#include "util/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define RUNTIME "libhsa-runtime64.so.1"

static void say(const char *part, const char *state)
{
    printf("%s: %s\n", part, state);
}

static bool installed(const char *file)
{
    return !access(GW_PATH("%s/%s", gw_install_private(), file), R_OK);
}

static bool check_driver(void)
{
    int fd = open("/dev/kfd", O_RDWR | O_CLOEXEC);
    if (fd >= 0) {
        close(fd);
        say("AMD GPU driver", "yes");
    } else if (errno == EACCES || errno == EPERM) {
        say("AMD GPU driver", "no permission for /dev/kfd: join its group, or ask for a GPU");
    } else {
        say("AMD GPU driver", "none here (no /dev/kfd); try on a compute node");
    }
    return fd >= 0;
}

/* The loader read LD_LIBRARY_PATH before --rocm-root was added to it, so that is searched here. */
static bool find_runtime(char *path)
{
    for (const char *list = getenv("LD_LIBRARY_PATH"); list && *list; list += *list == ':') {
        int length = strcspn(list, ":");
        if (realpath(GW_PATH("%.*s/" RUNTIME, length, list), path))
            return true;
        list += length;
    }
    Dl_info found;
    void *library = dlopen(RUNTIME, RTLD_LAZY | RTLD_LOCAL);
    void *function = library ? dlsym(library, "hsa_init") : NULL;
    return function && dladdr(function, &found) && realpath(found.dli_fname, path);
}

static void check_runtime(void)
{
    char path[PATH_MAX];
    say("HSA runtime",
        find_runtime(path)
            ? path
            : "not on the library path; a program may bring its own, or see --rocm-root");
}

static void check_environment(void)
{
    const char *direct = getenv("AMD_DIRECT_DISPATCH"), *tools = getenv("HSA_TOOLS_LIB");
    if (direct && strcmp(direct, "true") && !strtol(direct, NULL, 10))
        say("AMD_DIRECT_DISPATCH", "is off, so kernels and copies can't be tied to their calls");
    if (tools && *tools)
        say("HSA_TOOLS_LIB", "names another tool; if that intercepts kernels, gpuwrap can't");
}

/* Returns true if the command succeeded. NULL leaves a stream as it is. */
static bool run(const char *command[], const char *output, const char *errors)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (output)
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output, O_WRONLY | O_CREAT, 0666);
    if (errors)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors, O_WRONLY | O_CREAT, 0666);
    pid_t child;
    int status = -1;
    fflush(stdout);
    if (!posix_spawn(&child, command[0], &actions, NULL, (char **)command, environ))
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    posix_spawn_file_actions_destroy(&actions);
    return status == 0;
}

static bool run_self_test(void)
{
    struct gw_path path;
    const char *temporary = getenv("TMPDIR");
    gw_path_format(&path, "%s/gpuwrap-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    const char *folder = mkdtemp(path.text);
    if (!folder) {
        say("GPU self-test", "FAILED: no folder can be made for it; set TMPDIR");
        return false;
    }
    const char *program = GW_PATH("%s/self-test", gw_install_private());
    const char *trace = GW_PATH("%s/trace", folder), *output = GW_PATH("%s/output.txt", folder);

    say("GPU self-test", "running");
    bool passed =
        run((const char *[]){gw_install_self(), "-d", trace, "-o", "trace", program, NULL}, output,
            GW_PATH("%s/errors.txt", folder));
    if (!passed)
        puts("  FAILED the program did not run; if it lacks code for this GPU, configure with "
             "GPU_ARCHS");
    passed = passed && run((const char *[]){GW_PATH("%s-check", program),
                                            GW_PATH("%s/trace.h5", trace), output, NULL},
                           NULL, NULL);
    say("GPU self-test", passed ? "passed" : "FAILED");
    if (passed)
        gw_remove_tree(folder);
    else
        printf("  its messages and trace are in %s\n", folder);
    return passed;
}

bool gw_doctor_rocm(bool self_test)
{
    bool plugin = installed("gpuwrap-rocm.so");
    say("HIP, RCCL, ROCTx", "yes");
    say("Kokkos", installed("gpuwrap-kokkos.so") ? "yes" : "its plugin is missing; install again");
    say("kernels and copies", plugin ? "yes"
                                     : "not traced, since gpuwrap was built without ROCm's "
                                       "headers; configure --with-rocm=DIR");
    check_runtime();
    bool driver = check_driver();
    check_environment();

    const char *obstacle = !plugin || !installed("self-test")
                               ? "can't run, since gpuwrap was built without hipcc"
                           : !driver ? "can't run without a GPU"
                                     : NULL;
    if (obstacle || !self_test) {
        say("GPU self-test", obstacle ? obstacle : "run 'gpuwrap doctor --self-test'");
        return !self_test;
    }
    return run_self_test();
}
