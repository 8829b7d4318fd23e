/* plugin.c - finding gpuwrap from a launcher's plugin */
#include "launchers/plugin.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *gw_plugin_wrapper(void)
{
    /* As configured, then as in the build folder. */
    static const char *const places[] = {GW_PRIVATE_TO_BIN, "../../bin"};
    char own[PATH_MAX], path[2 * PATH_MAX], *found = NULL;
    Dl_info library;
    if (!dladdr(places, &library) || !realpath(library.dli_fname, own))
        return NULL;
    *strrchr(own, '/') = 0;
    for (size_t i = 0; i < sizeof places / sizeof *places && !found; i++) {
        char folder[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", own, places[i]);
        if (!realpath(path, folder))
            continue;
        snprintf(path, sizeof path, "%s" GW_PLUGIN_PATH_END, folder);
        found = access(path, X_OK) ? NULL : strdup(path);
    }
    return found;
}

char *gw_plugin_site_options(const char *folder, const char *const *more, int count)
{
    char *options = NULL;
    size_t size;
    FILE *out = *folder == '/' && !strchr(folder, '\'') ? open_memstream(&options, &size) : NULL;
    if (!out)
        return NULL;
    fprintf(out, GW_PLUGIN_SITE "'%s'", folder);
    for (int i = 0; i < count; i++)
        fprintf(out, " %s", more[i]);
    fclose(out);
    return options;
}
