/* flux.c - the job shell plugin behind `flux run -o gpuwrap[=OPTIONS]`, and a site's default */
#define FLUX_SHELL_PLUGIN_NAME "gpuwrap"

#include <flux/core.h>
#include <flux/shell.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "launchers/plugin.h"

/* From the plugin's conf, {site = FOLDER, options = TEXT}; or NULL. The caller owns it. */
static char *site_options(flux_plugin_t *plugin)
{
    const char *folder = NULL, *more = "";
    if (flux_plugin_conf_unpack(plugin, "{s:s s?s}", "site", &folder, "options", &more) < 0)
        return NULL;
    char *options = gw_plugin_site_options(folder, &more, 1);
    if (!options)
        shell_warn("running untraced: the site's folder must be an absolute path");
    return options;
}

/* What the user has asked for, or else the site; NULL for no gpuwrap. The caller owns it. */
static char *choose_options(flux_plugin_t *plugin, flux_shell_t *shell)
{
    const char *options = "";
    char *json = NULL;
    if (flux_shell_getopt(shell, "gpuwrap", &json) != 1)
        return site_options(plugin);
    /* A bare `-o gpuwrap` is the number 1. */
    bool is_text = *json == '"', on = !strcmp(json, "1") || !strcmp(json, "true");
    bool off = !strcmp(json, "0") || !strcmp(json, "false") || !strcmp(json, "\"off\"");
    free(json);
    if (!off && !on && !(is_text && flux_shell_getopt_unpack(shell, "gpuwrap", "s", &options) == 1))
        shell_die(2, "give gpuwrap's options as one string, as in -o gpuwrap='-d DIR'");
    return off ? NULL : strdup(options);
}

static int on_task(flux_plugin_t *plugin, const char *topic, flux_plugin_arg_t *arguments,
                   void *data)
{
    (void)topic, (void)arguments, (void)data;
    flux_shell_t *shell = flux_plugin_get_shell(plugin);
    flux_cmd_t *command = flux_shell_task_cmd(flux_shell_current_task(shell));
    if (strstr(flux_cmd_arg(command, 0), GW_PLUGIN_PATH_END)) /* it is loaded twice */
        return 0;
    char *options = choose_options(plugin, shell);
    bool is_sites = options && !strncmp(options, GW_PLUGIN_SITE, strlen(GW_PLUGIN_SITE));
    char *wrapper = options ? gw_plugin_wrapper() : NULL;
    bool wraps = wrapper && flux_cmd_setenvf(command, 1, GW_PLUGIN_OPTIONS, "%s", options) >= 0 &&
                 flux_cmd_setenvf(command, 1, GW_PLUGIN_PROGRAM, "%s", "") >= 0 &&
                 flux_cmd_argv_insert(command, 0, wrapper) >= 0;
    if (options && !wraps && !is_sites)
        shell_warn("running untraced: %s",
                   wrapper ? "can't change the task's command" : "bin/gpuwrap is missing");
    free(wrapper);
    free(options);
    return 0;
}

int flux_plugin_init(flux_plugin_t *plugin)
{
    /* A plugin replaces one of its name, and a user's module file loads this one too. */
    const char *folder;
    bool is_sites = flux_plugin_conf_unpack(plugin, "{s:s}", "site", &folder) == 0;
    if (flux_plugin_set_name(plugin, is_sites ? "gpuwrap-site" : FLUX_SHELL_PLUGIN_NAME) < 0)
        return -1;
    return flux_plugin_add_handler(plugin, "task.init", on_task, NULL);
}
