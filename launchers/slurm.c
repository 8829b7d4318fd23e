/* slurm.c - the SPANK plugin behind `srun --gpuwrap[=OPTIONS]`, and a site's default */
#include <limits.h>
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launchers/plugin.h"

SPANK_PLUGIN(gpuwrap, 1)

static char *options; /* NULL unless the user asked for gpuwrap */

static int on_option(int value, const char *argument, int remote)
{
    (void)value, (void)remote;
    free(options);
    /* From sbatch, an option with no argument reaches srun with this one. */
    options = strdup(argument && strcmp(argument, "(null)") ? argument : "");
    return options ? 0 : -1;
}

int slurm_spank_init(spank_t spank, int count, char **arguments)
{
    (void)count, (void)arguments;
    static struct spank_option option = {
        "gpuwrap", "OPTIONS", "Trace each task with gpuwrap; --gpuwrap=off for not at all",
        2,         0,         on_option};
    return spank_option_register(spank, &option) == ESPANK_SUCCESS ? 0 : -1;
}

/* With `srun --bcast=DIR/`, Slurm adds its copy's name to the command's first word only after
 * plugins have run, and by then that word is gpuwrap. */
static bool name_broadcast_copy(spank_t spank, uint32_t step, char **program)
{
    uint32_t job;
    char node[256], *copy;
    if (!**program || (*program)[strlen(*program) - 1] != '/')
        return true;
    if (spank_get_item(spank, S_JOB_ID, &job) != ESPANK_SUCCESS ||
        spank_getenv(spank, "SLURMD_NODENAME", node, sizeof node) != ESPANK_SUCCESS ||
        asprintf(&copy, "%sslurm_bcast_%u.%u_%s", *program, job, step, node) < 0)
        return false;
    if (access(copy, X_OK)) {
        free(copy);
        return false;
    }
    *program = copy;
    return true;
}

static bool wrap(spank_t spank, uint32_t step, char *wrapper, const char *chosen)
{
    int count;
    char **words;
    if (spank_get_item(spank, S_JOB_ARGV, &count, &words) != ESPANK_SUCCESS || !count ||
        !name_broadcast_copy(spank, step, words) ||
        spank_setenv(spank, GW_PLUGIN_OPTIONS, chosen, 1) != ESPANK_SUCCESS)
        return false;
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
    return spank_setenv(spank, GW_PLUGIN_PROGRAM, "", 1) == ESPANK_SUCCESS &&
           spank_prepend_task_argv(spank, 1, (const char *[]){wrapper}) == ESPANK_SUCCESS;
#else
    /* Older versions have no call for this, but run the array that they hand out. */
    if (spank_setenv(spank, GW_PLUGIN_PROGRAM, words[0], 1) != ESPANK_SUCCESS)
        return false;
    words[0] = wrapper;
    return true;
#endif
}

static bool is_program(const char *path)
{
    struct stat file;
    return !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK);
}

/* If not, Slurm has its own words and exit status for that. */
static bool can_run(spank_t spank)
{
    int count;
    char **words, path[PATH_MAX];
    static char folders[1 << 17]; /* the kernel's limit for a variable */
    if (spank_get_item(spank, S_JOB_ARGV, &count, &words) != ESPANK_SUCCESS || !count || !**words)
        return false;
    if (is_program(*words) || (*words)[strlen(*words) - 1] == '/') /* see name_broadcast_copy() */
        return true;
    if (strchr(*words, '/') ||
        spank_getenv(spank, "PATH", folders, sizeof folders) != ESPANK_SUCCESS)
        return false;
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));)
        if (snprintf(path, sizeof path, "%s/%s", folder, *words) < PATH_MAX && is_program(path))
            return true;
    return false;
}

/* From the plugin's line in plugstack.conf, `site=FOLDER OPTION...`; or NULL. */
static char *site_options(int count, char **arguments)
{
    static const char key[] = "site=";
    char *made = count && !strncmp(*arguments, key, strlen(key))
                     ? gw_plugin_site_options(*arguments + strlen(key),
                                              (const char *const *)arguments + 1, count - 1)
                     : NULL;
    if (count && !made)
        slurm_error(
            "gpuwrap: running untraced: its first argument in plugstack.conf must be site=/FOLDER");
    return made;
}

int slurm_spank_task_init(spank_t spank, int count, char **arguments)
{
    uint32_t step;
    /* A batch script is no rank; its steps inherit the option. */
    if ((options && !strcmp(options, "off")) ||
        spank_get_item(spank, S_JOB_STEPID, &step) != ESPANK_SUCCESS ||
        step > SLURM_MAX_NORMAL_STEP_ID)
        return 0;
    const char *chosen = options ? options : can_run(spank) ? site_options(count, arguments) : NULL;
    char *wrapper = chosen ? gw_plugin_wrapper() : NULL;
    if ((!wrapper || !wrap(spank, step, wrapper, chosen)) && options)
        slurm_error("gpuwrap: running untraced: %s",
                    wrapper ? "can't change the task's command" : "bin/gpuwrap is missing");
    return 0;
}
