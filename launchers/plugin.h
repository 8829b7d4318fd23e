/* plugin.h - what the Slurm and Flux plugins share with gpuwrap
 *
 * A plugin puts gpuwrap before a task's command, and its options, as one string, in a variable.
 * Where the launcher lets it only replace the program, that program's name goes in a variable
 * too; otherwise that variable is empty. */
#ifndef GW_PLUGIN_H
#define GW_PLUGIN_H

#define GW_PLUGIN_PROGRAM "GPUWRAP_PLUGIN_PROGRAM"
#define GW_PLUGIN_OPTIONS "GPUWRAP_PLUGIN_OPTIONS"

/* How the path ends by which a plugin starts gpuwrap. Where the launcher has not heeded the plugin,
 * a user's own gpuwrap finds those variables too. */
#define GW_PLUGIN_PATH_END "/./gpuwrap"

/* Options that start so are a site's default, which a user's variable turns off. */
#define GW_PLUGIN_SITE "--site="
#define GW_PLUGIN_OFF "GPUWRAP_OFF"

/* The options for a site's folder, which must be absolute; or NULL. `more` are further ones, each a
 * word or several. The caller owns the result. */
char *gw_plugin_site_options(const char *folder, const char *const *more, int count);

/* The gpuwrap of the installation that this plugin is in, or NULL. The caller owns the result. */
char *gw_plugin_wrapper(void);

#endif
