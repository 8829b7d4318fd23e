/* flux.c - the job shell plugin behind `flux run -o gpuwrap[=OPTIONS]` */
#define FLUX_SHELL_PLUGIN_NAME "gpuwrap"

#include <flux/core.h>
#include <flux/shell.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "launchers/plugin.h"

static int on_task(flux_plugin_t *plugin, const char *topic, flux_plugin_arg_t *arguments,
                   void *data)
{
    (void)topic, (void)arguments, (void)data;
    flux_shell_t *shell = flux_plugin_get_shell(plugin);
    const char *options = "";
    char *json = NULL;
    if (flux_shell_getopt(shell, "gpuwrap", &json) != 1)
        return 0;
    /* A bare `-o gpuwrap` is the number 1. */
    bool is_text = *json == '"', on = !strcmp(json, "1") || !strcmp(json, "true");
    bool off = !strcmp(json, "0") || !strcmp(json, "false");
    free(json);
    if (off)
        return 0;
    if (!on && !(is_text && flux_shell_getopt_unpack(shell, "gpuwrap", "s", &options) == 1))
        shell_die(2, "give gpuwrap's options as one string, as in -o gpuwrap='-d DIR'");

    flux_cmd_t *command = flux_shell_task_cmd(flux_shell_current_task(shell));
    char *wrapper = gw_plugin_wrapper();
    if (!wrapper || flux_cmd_argv_insert(command, 0, wrapper) < 0 ||
        flux_cmd_setenvf(command, 1, GW_PLUGIN_OPTIONS, "%s", options) < 0 ||
        flux_cmd_setenvf(command, 1, GW_PLUGIN_PROGRAM, "%s", "") < 0)
        shell_warn("running untraced: %s",
                   wrapper ? "can't change the task's command" : "bin/gpuwrap is missing");
    free(wrapper);
    return 0;
}

int flux_plugin_init(flux_plugin_t *plugin)
{
    if (flux_plugin_set_name(plugin, FLUX_SHELL_PLUGIN_NAME) < 0)
        return -1;
    return flux_plugin_add_handler(plugin, "task.init", on_task, NULL);
}
