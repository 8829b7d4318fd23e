/* doctor.c - `gpuwrap doctor`: what this installation can trace here, and why not */
#include "cli/doctor.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock/source.h"
#include "config.h"
#include "launchers/launchers.h"
#include "options/install.h"
#include "options/options.h"
#include "record/cuda_tool.h"
#include "util/file.h"
#include "util/vec.h"
#include "wrapper/environment.h"
#include "wrapper/helper.h"

static const struct part {
    const char *title, *file, *covers, *remedy;
} parts[] = {
    {"Open MPI", "gpuwrap-openmpi.so", "Open MPI and MPIs with its ABI",
     "configure --with-mpi=MPICC"},
    {"MPICH", "gpuwrap-mpich.so", "MPICH, Cray MPICH, Intel MPI and MVAPICH",
     "configure --with-mpi=MPICC"},
    {"MPI ABI", "gpuwrap-mpi-abi.so", "every MPI's libmpi_abi, the standard ABI of MPI 5",
     "configure --with-mpi=MPICC, of an MPI 5"},
};

static bool recorder_starts(const char *folder)
{
    char *arguments[] = {GW_RECORDER_FILE, "libraries", NULL};
    pid_t pid;
    int status;
    fflush(stdout);
    return !posix_spawn(&pid, GW_PATH("%s/" GW_RECORDER_FILE, folder), NULL, NULL, arguments,
                        environ) &&
           waitpid(pid, &status, 0) == pid && status == 0;
}

static void print_cuda(const char *folder)
{
    if (!gw_exists(GW_PATH("%s/" GW_CUDA_PLUGIN_FILE, folder))) {
        puts("CUDA: not built, so it runs untraced; configure --with-cuda=DIR");
        return;
    }
    struct gw_answer gpus = gw_helper_ask((char *[]){GW_CUDA_TOOL_FILE, "devices", NULL});
    printf("CUDA: %s%s\n", gpus.status ? "" : "traces ", gpus.text);
    if (!gpus.status) {
        struct gw_answer counters =
            gw_helper_ask((char *[]){GW_CUDA_TOOL_FILE, "passes", "kernel", NULL});
        printf("CUDA counters: %s\n", counters.status ? counters.text : "ready; -L lists them");
        free(counters.text);
    }
    free(gpus.text);
}

int gw_doctor_command(char **arguments)
{
    struct gw_options options = gw_options_parse(GW_DOCTOR, arguments);
    if (*options.operands)
        gw_usage_error("doctor takes no '%s'", *options.operands);
    const char *rocm = gw_environment_find_rocm(options.rocm_root);

    const char *folder = gw_install_private();
    printf(PACKAGE_STRING " in %s\n", folder);
    bool healthy = recorder_starts(folder);
    if (!healthy)
        puts("recorder: does not start; put OTF2 and HDF5 in LD_LIBRARY_PATH, or install again");
    const char *obstacle = gw_environment_obstacle();
    printf("probe: %s\n", obstacle ? obstacle : "ready");
    struct gw_launch launch = gw_launch_detect();
    printf("launcher: %s, rank %d of %s\n", launch.launcher->name, launch.rank,
           launch.size ? GW_PATH("%d", launch.size) : "an unknown number");
    printf("clock source: %s\n", gw_clock_source_name(options.clock));
    for (const struct part *p = parts; p < parts + GW_LENGTH(parts); p++)
        if (gw_exists(GW_PATH("%s/%s", folder, p->file)))
            printf("%s: traces %s\n", p->title, p->covers);
        else
            printf("%s: not built, so it runs untraced; %s\n", p->title, p->remedy);

    print_cuda(folder);
    gw_environment_use_libraries(rocm);
    healthy &= gw_doctor_rocm(options.self_test);
    return healthy && !obstacle ? 0 : GW_EXIT_FAILURE;
}
