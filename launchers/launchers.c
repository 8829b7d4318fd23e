/* launchers.c - the table of launchers */
#include "launchers/launchers.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "clock/ticks.h"
#include "util/file.h"
#include "util/hash.h"
#include "util/vec.h"

/* The first that proves itself wins. A launcher comes before those that it usually runs inside,
 * whose variables then describe its daemons and not its ranks. */
static const struct gw_launcher launchers[] = {
    {.name = "torchrun",
     .commands = "",
     .proof = "TORCHELASTIC_RUN_ID",
     .rank = "RANK",
     .size = "WORLD_SIZE",
     .local_rank = "LOCAL_RANK",
     .id = {"TORCHELASTIC_RUN_ID", "MASTER_PORT", "TORCHELASTIC_RESTART_COUNT"},
     .secret = {"MASTER_ADDR", "SLURM_JOB_ID"}},
    {.name = "Open MPI",
     .commands = " mpirun mpiexec orterun prterun mpirun.openmpi mpiexec.openmpi ",
     .proof = "OMPI_COMM_WORLD_RANK",
     .rank = "OMPI_COMM_WORLD_RANK",
     .size = "OMPI_COMM_WORLD_SIZE",
     .local_rank = "OMPI_COMM_WORLD_LOCAL_RANK",
     .id = {"PMIX_NAMESPACE"},
     .secret = {"OMPI_MCA_orte_precondition_transports"}},
    {.name = "jsrun",
     .commands = " jsrun ",
     .proof = "JSM_NAMESPACE_RANK",
     .rank = "JSM_NAMESPACE_RANK",
     .size = "JSM_NAMESPACE_SIZE",
     .local_rank = "JSM_NAMESPACE_LOCAL_RANK",
     .id = {"LSB_JOBID", "PMIX_NAMESPACE"}},
    {.name = "Flux",
     .commands = " flux ",
     .proof = "FLUX_TASK_RANK",
     .rank = "FLUX_TASK_RANK",
     .size = "FLUX_JOB_SIZE",
     .local_rank = "FLUX_TASK_LOCAL_ID",
     .id = {"FLUX_JOB_ID"},
     .secret = {"FLUX_JOB_ID_PATH"},
     .linger_s = 30},
    {.name = "hydra",
     .commands = " mpiexec.hydra mpirun.mpich mpiexec.mpich ",
     .proof = "MPI_LOCALRANKID",
     .rank = "PMI_RANK",
     .size = "PMI_SIZE",
     .local_rank = "MPI_LOCALRANKID",
     .proxy = "hydra_pmi_proxy",
     .proxy_option = "--control-port"},
    {.name = "Slurm",
     .commands = " srun ",
     .proof = "SLURM_STEP_NUM_TASKS",
     .rank = "SLURM_PROCID",
     .size = "SLURM_STEP_NUM_TASKS",
     .local_rank = "SLURM_LOCALID",
     .id = {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"},
     .secret = {"SLURM_CLUSTER_NAME"}},
    {.name = "PALS",
     .commands = " aprun ",
     .proof = "PALS_RANKID",
     .rank = "PALS_RANKID",
     .size = "PMI_SIZE",
     .local_rank = "PALS_LOCAL_RANKID",
     .id = {"PALS_APID"}},
};

static const struct gw_launcher no_launcher = {.name = "none"};

/* -1 unless the text is a plain number. */
static int32_t number(const char *text)
{
    char *end;
    long value = text && isdigit((unsigned char)*text) ? strtol(text, &end, 10) : -1;
    return value >= 0 && value <= INT32_MAX && !*end ? value : -1;
}

static void extend_id(struct gw_launch *launch, const char *text)
{
    if (!text || !*text)
        return;
    launch->key = gw_hash_text(launch->key, text);
    char *out = launch->id + strlen(launch->id), *end = launch->id + sizeof launch->id - 2;
    if (out > launch->id && out < end)
        *out++ = '.';
    for (; *text && out < end; text++) {
        if (!strncmp(text, "ƒ", strlen("ƒ"))) { /* Flux itself writes f where it must */
            text++;
            *out++ = 'f';
        } else {
            *out++ = isalnum((unsigned char)*text) || *text == '.' ? *text : '-';
        }
    }
}

static pid_t parent_of(pid_t pid)
{
    char status[512];
    gw_read_text(GW_PATH("/proc/%d/stat", pid), status, sizeof status);
    const char *name_end = strrchr(status, ')');
    return name_end && strlen(name_end) > 4 ? strtol(name_end + 4, NULL, 10) : 0;
}

static void extend_id_from_proxy(struct gw_launch *launch)
{
    for (pid_t pid = getppid(); pid > 1; pid = parent_of(pid)) {
        char line[4096];
        ssize_t size = gw_read_text(GW_PATH("/proc/%d/cmdline", pid), line, sizeof line);
        if (!strstr(line, launch->launcher->proxy))
            continue;
        for (char *word = line, *next; (next = word + strlen(word) + 1) < line + size; word = next)
            if (!strcmp(word, launch->launcher->proxy_option))
                extend_id(launch, next);
        return;
    }
}

static struct gw_launch lone_launch(void)
{
    struct gw_launch launch = {.launcher = &no_launcher, .size = 1};
    time_t now = time(NULL);
    struct tm local;
    size_t length =
        strftime(launch.id, sizeof launch.id, "%Y%m%d-%H%M%S", localtime_r(&now, &local));
    snprintf(launch.id + length, sizeof launch.id - length, "-%d", getpid());
    launch.key = gw_hash_text(gw_clock_ns(CLOCK_REALTIME), launch.id);
    return launch;
}

struct gw_launch gw_launch_detect(void)
{
    for (const struct gw_launcher *l = launchers; l < launchers + GW_LENGTH(launchers); l++) {
        if (!getenv(l->proof) || number(getenv(l->rank)) < 0)
            continue;
        struct gw_launch launch = {.launcher = l,
                                   .rank = number(getenv(l->rank)),
                                   .local_rank = number(getenv(l->local_rank)),
                                   .size = GW_MAX(number(getenv(l->size)), 0)};
        for (size_t i = 0; i < GW_LENGTH(l->id) && l->id[i]; i++)
            extend_id(&launch, getenv(l->id[i]));
        if (l->proxy)
            extend_id_from_proxy(&launch);
        if (!*launch.id)
            extend_id(&launch, l->name);
        for (size_t i = 0; i < GW_LENGTH(l->secret) && l->secret[i]; i++) {
            const char *secret = getenv(l->secret[i]);
            launch.key = gw_hash_text(launch.key, secret ? secret : "");
        }
        return launch;
    }
    return lone_launch();
}

static const char *variable_in(const char *environment, size_t size, const char *name)
{
    size_t length = strlen(name);
    for (const char *entry = environment; entry < environment + size; entry += strlen(entry) + 1)
        if (!strncmp(entry, name, length) && entry[length] == '=')
            return entry + length + 1;
    return NULL;
}

int32_t gw_launch_inner_rank(const char *environment, size_t size)
{
    for (const struct gw_launcher *l = launchers; l < launchers + GW_LENGTH(launchers); l++)
        if (variable_in(environment, size, l->proof))
            return getenv(l->proof) ? -1 : number(variable_in(environment, size, l->rank));
    return -1;
}

const struct gw_launcher *gw_launcher_of_command(const char *program)
{
    const char *word = GW_PATH(" %s ", basename(program));
    for (const struct gw_launcher *l = launchers; l < launchers + GW_LENGTH(launchers); l++)
        if (*word && strstr(l->commands, word))
            return l;
    return NULL;
}
