/* environment.c - the variables that put gpuwrap inside the program */
#include "wrapper/environment.h"

#include <stdlib.h>

#include "options/install.h"
#include "record/domains.h"
#include "record/ring.h"
#include "util/file.h"

const char *gw_environment_obstacle(void)
{
    const char *folder = gw_install_private();
    if (strpbrk(folder, " :"))
        return "LD_PRELOAD can't name a path with a space or colon; move the installation";
    if (access(GW_PATH("%s/" GW_PROBE_FILE, folder), R_OK))
        return GW_PROBE_FILE " is missing; install gpuwrap again";
    return NULL;
}

static void prepend(const char *variable, const char *item, char separator)
{
    const char *old = getenv(variable);
    size_t length = strlen(item);
    if (old && !strncmp(old, item, length) && (!old[length] || old[length] == separator))
        return;
    char *value = old && *old ? gw_format("%s%c%s", item, separator, old) : gw_format("%s", item);
    setenv(variable, value, 1);
    free(value);
}

const char *gw_environment_find_rocm(const char *root)
{
    static const char *const folders[] = {"lib", "lib64", "lib/x86_64-linux-gnu"};
    static char found[PATH_MAX];
    if (!root)
        return NULL;
    for (size_t i = 0; i < GW_LENGTH(folders); i++)
        if (realpath(GW_PATH("%s/%s", root, folders[i]), found) &&
            gw_exists(GW_PATH("%s/libhsa-runtime64.so.1", found)))
            return found;
    gw_usage_error("--rocm-root: there is no lib/libhsa-runtime64.so.1 in %s", root);
}

void gw_environment_use_libraries(const char *folder)
{
    if (folder)
        prepend("LD_LIBRARY_PATH", folder, ':');
}

const char *gw_environment_rival(const struct gw_vendor *vendor)
{
    const char *tool = vendor->separator ? NULL : getenv(vendor->variable);
    return tool && *tool && strcmp(basename(tool), vendor->plugin) ? tool : NULL;
}

static void offer_plugin(const struct gw_vendor *vendor, const char *plugin, uint32_t domains)
{
    if (vendor->separator)
        prepend(vendor->variable, plugin, vendor->separator);
    else
        setenv(vendor->variable, plugin, 1);
    /* Without this, a rocprofiler-sdk client such as PyTorch keeps HSA from loading tools. */
    if (vendor->api == GW_API_HIP)
        setenv("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1", 1);
    if (vendor->api == GW_API_CUDA && domains & GW_DOMAIN_MARKER)
        setenv("NVTX_INJECTION64_PATH", plugin, 0);
}

void gw_environment_add_preloads(const gw_words *libraries)
{
    for (size_t i = libraries->count; i--;) {
        /* The program may change its directory, and then start another. */
        char *whole = strchr(libraries->at[i], '/') ? realpath(libraries->at[i], NULL) : NULL;
        prepend("LD_PRELOAD", whole ? whole : libraries->at[i], ':');
        free(whole);
    }
}

void gw_environment_preload(const struct gw_options *options, const char *socket_name)
{
    const char *folder = gw_install_private();
    prepend("LD_PRELOAD", GW_PATH("%s/" GW_PROBE_FILE, folder), ':');
    gw_environment_settings(options, socket_name);
    /* A program built with AddressSanitizer would refuse to start behind a preloaded library. */
    prepend("ASAN_OPTIONS", "verify_asan_link_order=0", ':');

    for (const struct gw_vendor *vendor = gw_vendors(); vendor->plugin; vendor++) {
        const char *plugin = GW_PATH("%s/%s", folder, vendor->plugin);
        if (options->domains & ~GW_DOMAIN_MPI && gw_exists(plugin) && !gw_environment_rival(vendor))
            offer_plugin(vendor, plugin, options->domains);
    }
}
