/* install.c - where this installation's files are, wherever it has been moved */
#include "options/install.h"

#include <stdlib.h>
#include <string.h>

#include "util/file.h"

const char *gw_install_self(void)
{
    static char path[PATH_MAX];
    return *path || realpath("/proc/self/exe", path) ? path : GW_BIN_DIR "/gpuwrap";
}

const char *gw_install_private(void)
{
    /* As configured, then as in the build folder. */
    static const char *const places[] = {GW_BIN_TO_PRIVATE, "../lib/gpuwrap"};
    static char path[PATH_MAX];
    const char *self = gw_install_self();
    int folder = strrchr(self, '/') - self;
    for (size_t i = 0; i < 2; i++)
        if (realpath(GW_PATH("%.*s/%s", folder, self, places[i]), path) &&
            gw_exists(GW_PATH("%s/" GW_RECORDER_FILE, path)))
            return path;
    return GW_BIN_DIR "/" GW_BIN_TO_PRIVATE;
}
