/* plugin.h - running a task for a launcher's plugin: see launchers/plugin.h */
#ifndef GW_CLI_PLUGIN_H
#define GW_CLI_PLUGIN_H

/* Returns only if no plugin has started this process. */
void gw_run_for_plugin(char **argv);

#endif
