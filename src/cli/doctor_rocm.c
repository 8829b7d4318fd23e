/* doctor_rocm.c - what ROCm tracing can do here, and a self-test on the GPU */
#include "cli/doctor.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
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

/* `path` holds PATH_MAX bytes. */
static char *join(char *path, const char *folder, const char *file)
{
    if (snprintf(path, PATH_MAX, "%s/%s", folder, file) >= PATH_MAX)
        *path = 0;
    return path;
}

static bool installed(const char *private_dir, const char *file)
{
    char path[PATH_MAX];
    return !access(join(path, private_dir, file), R_OK);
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
    char candidate[PATH_MAX];
    for (const char *list = getenv("LD_LIBRARY_PATH"); list && *list; list += *list == ':') {
        int length = strcspn(list, ":");
        snprintf(candidate, sizeof candidate, "%.*s/" RUNTIME, length, list);
        if (realpath(candidate, path))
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
static bool run(char *const command[], const char *output, const char *errors)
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
    if (!posix_spawn(&child, command[0], &actions, NULL, command, environ))
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    posix_spawn_file_actions_destroy(&actions);
    return status == 0;
}

static int remove_file(const char *path, const struct stat *file, int type, struct FTW *place)
{
    (void)file, (void)type, (void)place;
    return remove(path);
}

static bool run_self_test(const char *private_dir, const char *gpuwrap_path)
{
    char folder[PATH_MAX], program[PATH_MAX], checker[PATH_MAX];
    char trace[PATH_MAX], tables[PATH_MAX], output[PATH_MAX], errors[PATH_MAX];
    const char *temporary = getenv("TMPDIR");
    if (!mkdtemp(join(folder, temporary && *temporary ? temporary : "/tmp", "gpuwrap-XXXXXX"))) {
        say("GPU self-test", "FAILED: no folder can be made for it; set TMPDIR");
        return false;
    }
    join(program, private_dir, "self-test");
    join(checker, private_dir, "self-test-check");
    join(trace, folder, "trace");
    join(tables, trace, "trace.h5");

    say("GPU self-test", "running");
    bool passed = run((char *[]){(char *)gpuwrap_path, "-d", trace, "-o", "trace", program, NULL},
                      join(output, folder, "output.txt"), join(errors, folder, "errors.txt"));
    if (!passed)
        puts("  FAILED the program did not run; if it lacks code for this GPU, configure with "
             "GPU_ARCHS");
    passed = passed && run((char *[]){checker, tables, output, NULL}, NULL, NULL);
    say("GPU self-test", passed ? "passed" : "FAILED");
    if (passed)
        nftw(folder, remove_file, 16, FTW_DEPTH | FTW_PHYS);
    else
        printf("  its messages and trace are in %s\n", folder);
    return passed;
}

bool gw_doctor_rocm(const char *private_dir, const char *gpuwrap_path, bool self_test)
{
    bool plugin = installed(private_dir, "gpuwrap-rocm.so");
    say("HIP, RCCL, ROCTx", "yes");
    say("Kokkos", installed(private_dir, "gpuwrap-kokkos.so")
                      ? "yes"
                      : "its plugin is missing; install again");
    say("kernels and copies", plugin ? "yes"
                                     : "not traced, since gpuwrap was built without ROCm's "
                                       "headers; configure --with-rocm=DIR");
    check_runtime();
    bool driver = check_driver();
    check_environment();

    const char *obstacle = !plugin || !installed(private_dir, "self-test")
                               ? "can't run, since gpuwrap was built without hipcc"
                           : !driver ? "can't run without a GPU"
                                     : NULL;
    if (obstacle || !self_test) {
        say("GPU self-test", obstacle ? obstacle : "run 'gpuwrap doctor --self-test'");
        return !self_test;
    }
    return run_self_test(private_dir, gpuwrap_path);
}
