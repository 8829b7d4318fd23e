/* alias.c - how the different programs of one launch agree on a default directory */
#include "journal/alias.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/file.h"

#define ALIAS ".gpuwrap-%016" PRIx64 "-"

/* Whether this user has made the link, and it leads to a default directory beside it. */
static bool read_alias(const char *path, char name[NAME_MAX + 1])
{
    struct stat link;
    ssize_t length =
        lstat(path, &link) || link.st_uid != geteuid() ? -1 : readlink(path, name, NAME_MAX);
    name[length < 0 ? 0 : length] = 0;
    return !strncmp(name, GW_DEFAULT_PREFIX, strlen(GW_DEFAULT_PREFIX)) && !strchr(name, '/');
}

char *gw_alias_agree(uint64_t launch_key, int number, const char *proposal)
{
    const char *path = GW_PATH(ALIAS "%d", launch_key, number);
    char name[NAME_MAX + 1];
    return gw_format("%s", symlink(proposal, path) && read_alias(path, name) ? name : proposal);
}

void gw_alias_remove(const char *directory, uint64_t launch_key)
{
    glob_t links = gw_glob(GW_PATH("%s/..", directory), GW_PATH(ALIAS "*", launch_key));
    char name[NAME_MAX + 1];
    for (size_t i = 0; i < links.gl_pathc; i++) {
        const char *path = links.gl_pathv[i];
        if (read_alias(path, name) && (gw_same_file(path, directory) || access(path, F_OK)))
            unlink(path);
    }
    globfree(&links);
}
