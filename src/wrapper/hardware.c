/* hardware.c - GPU hardware counters, PC sampling and thread trace: who collects them, and how */
#include "wrapper/hardware.h"

#include <fcntl.h>
#include <unistd.h>

#include "counters/amd_topology.h"
#include "util/ranks.h"
#include "wrapper/nvidia.h"

bool gw_wants_pc_sampling(const struct gw_options *options)
{
    return options->pc_sampling_beta || options->pc_sampling_method || options->pc_sampling_unit ||
           options->pc_sampling_interval > 0;
}

/* A container may have the driver's lists and not its device. */
static bool has_amd_gpu(void)
{
    int driver = gw_kfd_has_gpu(GW_KFD_NODES) ? open("/dev/kfd", O_RDWR | O_CLOEXEC) : -1;
    return driver >= 0 && !close(driver);
}

void gw_hardware_prepare(struct gw_wrapper *w)
{
    const struct gw_options *options = &w->options;
    if (options->list_avail && !gw_nvidia_prepare(w))
        gw_rocprofv3_list(w);
    if (options->pmc_interval && !options->pmc.count)
        gw_usage_error("--pmc-interval needs counters; name them with --pmc");
    if (!*options->operands ||
        !(options->pmc.count || options->att || gw_wants_pc_sampling(options)))
        return;
    if (!(options->domains & GW_DOMAIN_KERNEL))
        gw_usage_error("hardware counters and samples belong to kernels; add --kernel-trace");
    if (gw_nvidia_prepare(w))
        return;
    /* Every rank checks: if only some refused, the others would hang in MPI_Init. */
    const char *rocprofv3 = gw_rocprofv3_check(w);
    if (!gw_ranks_have(options->ranks, w->launch.rank))
        return;
    if (has_amd_gpu())
        w->rocprofv3 = rocprofv3;
    else if (gw_ranks_is_first(options->ranks, w->launch.rank))
        gw_warn("rank %d sees no AMD GPU, so it runs without rocprofv3", w->launch.rank);
}

void gw_hardware_launch(const struct gw_wrapper *w, const char *program)
{
    if (!w->rocprofv3)
        return;
    gw_rocprofv3_launch(w, program);
    gw_warn("rank %d runs without %s: %m", w->launch.rank, w->rocprofv3);
}
