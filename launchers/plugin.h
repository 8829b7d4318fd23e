/* plugin.h - what the Slurm and Flux plugins share with gpuwrap
 *
 * A plugin puts gpuwrap before a task's command, and its options, as one string, in a variable.
 * Where the launcher lets it only replace the program, that program's name goes in a variable
 * too; otherwise that variable is empty. */
#ifndef GW_PLUGIN_H
#define GW_PLUGIN_H

#define GW_PLUGIN_PROGRAM "GPUWRAP_PLUGIN_PROGRAM"
#define GW_PLUGIN_OPTIONS "GPUWRAP_PLUGIN_OPTIONS"

/* The gpuwrap of the installation that this plugin is in, or NULL. The caller owns the result. */
char *gw_plugin_wrapper(void);

#endif
