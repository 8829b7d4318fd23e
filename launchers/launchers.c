/* launchers.c - the table of launchers */
#include "launchers/launchers.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "launchers/pals.h"
#include "util/file.h"
#include "util/hash.h"
#include "util/ticks.h"
#include "util/vec.h"

static const char *variable(const char *name)
{
    const char *value = name ? getenv(name) : NULL;
    return value ? value : "";
}

/* Every job that runs on one node has the same default address and port. Each attempt of an agent
 * has a folder, with one in it for each worker. */
static uint64_t torchrun_agent(void)
{
    const char *master = variable("MASTER_ADDR"), *file = variable("TORCHELASTIC_ERROR_FILE");
    const char *workers = variable("LOCAL_WORLD_SIZE"), *attempt = strstr(file, "/attempt_");
    bool all_here = *workers && !strcmp(workers, variable("WORLD_SIZE"));
    char host[HOST_NAME_MAX + 1] = "";
    if (all_here || !strncmp(master, "127.", 4) || !strcmp(master, "localhost") ||
        !strcmp(master, "::1"))
        gethostname(host, sizeof host - 1);
    const char *end = all_here && attempt ? strchrnul(attempt + 1, '/') : file;
    return gw_hash(gw_hash_text(0, host), file, end - file);
}

/* Instances that know nothing of each other can give out the same job id. */
static uint64_t flux_broker(void)
{
    return strcmp(variable("FLUX_JOB_NNODES"), "1") ? 0 : gw_hash_text(0, variable("FLUX_URI"));
}

#define HYDRA                                                                                      \
    .name = "hydra", .commands = " mpiexec.hydra mpirun.mpich mpiexec.mpich ",                     \
    .proof = "MPI_LOCALRANKID", .local_rank = "MPI_LOCALRANKID", .id = {"I_MPI_HYDRA_UUID"},       \
    .proxy = "hydra_pmi_proxy", .proxy_option = "--control-port", .minds_output = true

/* The first that proves itself wins. A launcher comes before those that it usually runs inside,
 * whose variables then describe its daemons and not its ranks. */
static const struct gw_launcher launchers[] = {
    {.name = "torchrun",
     .commands = "",
     .proof = "TORCHELASTIC_RUN_ID",
     .rank = "RANK",
     .size = "WORLD_SIZE",
     .local_rank = "LOCAL_RANK",
     .attempt = "TORCHELASTIC_RESTART_COUNT",
     .id = {"TORCHELASTIC_RUN_ID", "MASTER_PORT"},
     .secret = {"MASTER_ADDR", "SLURM_JOB_ID", "SLURM_RESTART_COUNT"},
     .local_secret = torchrun_agent,
     .in_step = true},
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
     .local_secret = flux_broker,
     .linger_s = 30},
    {HYDRA, .rank = "PMI_ID"}, /* with -pmi-port, only PMI itself tells the size */
    {HYDRA, .rank = "PMI_RANK", .size = "PMI_SIZE"},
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
     .find_size = gw_pals_size,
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
    if (!*text)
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

static struct gw_launch launch_by(const struct gw_launcher *l)
{
    struct gw_launch launch = {.launcher = l,
                               .rank = number(variable(l->rank)),
                               .local_rank = number(variable(l->local_rank)),
                               .size = GW_MAX(number(variable(l->size)), 0)};
    if (launch.size <= launch.rank && l->find_size)
        launch.size = l->find_size();
    if (launch.size <= launch.rank)
        launch.size = 0;
    for (size_t i = 0; i < GW_LENGTH(l->id); i++)
        extend_id(&launch, variable(l->id[i]));
    if (!*launch.id && l->proxy)
        extend_id_from_proxy(&launch);
    if (!*launch.id)
        extend_id(&launch, l->name);
    for (size_t i = 0; i < GW_LENGTH(l->secret); i++)
        launch.key = gw_hash_text(launch.key, variable(l->secret[i]));
    launch.key = gw_hash_word(gw_hash_word(launch.key, launch.size),
                              l->local_secret ? l->local_secret() : 0);
    return launch;
}

struct gw_launch gw_launch_detect(void)
{
    for (const struct gw_launcher *l = launchers; l < launchers + GW_LENGTH(launchers); l++)
        if (getenv(l->proof) && number(variable(l->rank)) >= 0)
            return launch_by(l);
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

struct gw_inner_rank gw_launch_inner_rank(const char *environment, size_t size)
{
    for (const struct gw_launcher *l = launchers; l < launchers + GW_LENGTH(launchers); l++) {
        int32_t rank = number(variable_in(environment, size, l->rank));
        if (!variable_in(environment, size, l->proof) || rank < 0)
            continue;
        if (getenv(l->proof))
            break;
        int32_t attempt = l->attempt ? number(variable_in(environment, size, l->attempt)) : 0;
        return (struct gw_inner_rank){rank, GW_MAX(attempt, 0)};
    }
    return (struct gw_inner_rank){.rank = -1};
}

const struct gw_launcher *gw_launcher_of_command(const char *program)
{
    const char *word = GW_PATH(" %s ", basename(program));
    for (const struct gw_launcher *l = launchers; l < launchers + GW_LENGTH(launchers); l++)
        if (*word && strstr(l->commands, word))
            return l;
    return NULL;
}
