/* plugin.h - the one interface between the probe and its plugins
 *
 * A plugin calls what the probe's headers mark with GW_PLUGIN_API, and offers one table of its own
 * functions. Both sides share inline code and the layout of structures, so every such symbol has
 * the release in its name. If gpuwrap is upgraded under a running job, the loader then refuses the
 * new plugin, and the program goes on without it. */
#ifndef GW_PLUGIN_INTERFACE_H
#define GW_PLUGIN_INTERFACE_H

#include "config.h"

#define GW_EXPORT __attribute__((visibility("default")))
#define GW_PLUGIN_SYMBOL(name) "gpuwrap_" PACKAGE_VERSION "_" #name
#define GW_PLUGIN_API(name) __asm__(GW_PLUGIN_SYMBOL(name)) GW_EXPORT

/* Makes a plugin's table the one that gw_plugin_open() returns. */
#define GW_PLUGIN_OFFERS(table) const void *const gw_plugin_table GW_PLUGIN_API(offer) = &(table)
#define GW_PLUGIN_TABLE GW_PLUGIN_SYMBOL(offer)

#endif
