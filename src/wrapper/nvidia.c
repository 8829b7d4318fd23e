/* nvidia.c - checking the counter options against the GPU, and passing them to the CUDA plugin */
#include "wrapper/nvidia.h"

#include <inttypes.h>
#include <unistd.h>

#include "counters/near.h"
#include "options/install.h"
#include "record/cuda_tool.h"
#include "record/settings.h"
#include "util/file.h"
#include "util/ranks.h"
#include "util/text.h"
#include "wrapper/hardware.h"
#include "wrapper/helper.h"

enum { USUAL_PC_CYCLES = 1 << 16 };
#define LEAST_INTERVAL_S 100e-6

static struct gw_answer ask(const struct gw_options *options, const char *question)
{
    if (!gw_exists(GW_PATH("%s/" GW_CUDA_TOOL_FILE, gw_install_private())))
        return (struct gw_answer){gw_format("gpuwrap was built without CUDA"), 0, GW_CUDA_ABSENT};
    gw_words line = {0};
    GW_PUSH(line, GW_CUDA_TOOL_FILE);
    GW_PUSH(line, question);
    if (strcmp(question, "devices"))
        GW_PUSH(line, options->pmc_interval ? "time" : "kernel");
    if (!strcmp(question, "passes"))
        GW_EACH (name, options->pmc)
            GW_PUSH(line, *name);
    GW_PUSH(line, NULL);
    struct gw_answer answer = gw_helper_ask((char *const *)line.at);
    free(line.at);
    return answer;
}

static _Noreturn void refuse_name(const struct gw_options *options, const char *name)
{
    gw_words known = {0};
    char *rest = ask(options, "list").text;
    for (char *line; (line = strsep(&rest, "\n"));)
        GW_PUSH(known, strsep(&line, "\t"));
    gw_usage_error("--pmc: this GPU has no counter '%s'%s%s", name,
                   options->pmc_interval ? " that it can sample" : "",
                   gw_near_names(name, known.at, known.count));
}

static void check_options(const struct gw_options *options)
{
    const char *unit = options->pc_sampling_unit, *method = options->pc_sampling_method;
    if (options->att || options->extra_counters)
        gw_usage_error("%s is for AMD GPUs", options->att ? "--att" : "--extra-counters");
    if (options->pmc.count && gw_wants_pc_sampling(options))
        gw_usage_error("an NVIDIA GPU gives --pmc or PC samples, not both in one run");
    if ((unit && strcmp(unit, "cycles")) || (method && strcmp(method, "stochastic")))
        gw_usage_error("an NVIDIA GPU samples with --pc-sampling-method stochastic and "
                       "--pc-sampling-unit cycles only");
    if (options->pmc_interval &&
        (options->pmc_interval < LEAST_INTERVAL_S * 0.999 || options->pmc_interval > 1))
        gw_usage_error("--pmc-interval must be from 100us to 1s");
    if (options->pmc.count > GW_CUDA_MOST_COUNTERS)
        gw_usage_error("--pmc takes at most %d counters on an NVIDIA GPU", GW_CUDA_MOST_COUNTERS);
}

static void tell_plugin(const struct gw_wrapper *w)
{
    const struct gw_options *options = &w->options;
    int64_t interval = options->pmc.count ? (int64_t)(options->pmc_interval * GW_NS_PER_S + 0.5)
                       : options->pc_sampling_interval > 0 ? options->pc_sampling_interval
                                                           : USUAL_PC_CYCLES;
    char *text = gw_format("%" PRIu64 " %" PRId64, w->launch.key, interval);
    GW_EACH (name, options->pmc) {
        gw_text_append(&text, " ");
        gw_text_append(&text, *name);
    }
    setenv(GW_CUDA_COUNTERS_VARIABLE, text, 1);
    free(text);
}

bool gw_nvidia_prepare(const struct gw_wrapper *w)
{
    const struct gw_options *options = &w->options;
    /* Only NVIDIA's names have two underscores in a row. */
    bool meant = options->pmc.count && strstr(*options->pmc.at, "__");
    struct gw_answer answer = ask(options, options->list_avail  ? "list"
                                           : options->pmc.count ? "passes"
                                                                : "devices");
    bool serves = meant || answer.status != GW_CUDA_ABSENT;
    const char *reason = *answer.text ? answer.text : "CUPTI fails on this node";
    if (serves)
        check_options(options);
    if (!serves) {
        /* It is rocprofv3's to do. */
    } else if (options->list_avail) {
        if (answer.status)
            gw_usage_error("--list-avail: %s", reason);
        _exit(!gw_write_all(STDOUT_FILENO, answer.text, answer.size));
    } else if (answer.status == GW_CUDA_UNKNOWN_NAME) {
        refuse_name(options, answer.text);
    } else if (answer.status) {
        if (gw_ranks_is_first(options->ranks, w->launch.rank))
            gw_warn("tracing without the GPU's counters: %s", reason);
    } else if (options->pmc.count && strtol(answer.text, NULL, 10) > 1) {
        gw_usage_error("--pmc: these counters need %s passes, and a rank can't run again alone; "
                       "name fewer",
                       answer.text);
    } else {
        tell_plugin(w);
    }
    free(answer.text);
    return serves;
}
