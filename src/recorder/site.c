/* site.c - a user's own folder within a site's */
#include "recorder/site.h"

#include <errno.h>
#include <pwd.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/alloc.h"

const char *gw_site_enter(const char *site)
{
    struct stat top, own;
    if (stat(site, &top))
        return NULL;
    /* A site's staff may read through the group of a folder that hands its group down. */
    mode_t kept_out = top.st_mode & S_ISGID ? 027 : 077;
    umask(kept_out);
    const struct passwd *user = getpwuid(geteuid());
    bool has_name = user && *user->pw_name != '.' && !strchr(user->pw_name, '/');
    char *path =
        has_name ? gw_format("%s/%s", site, user->pw_name) : gw_format("%s/%u", site, geteuid());
    if ((mkdir(path, 0777) && errno != EEXIST) || lstat(path, &own))
        return NULL;
    bool can_be_renamed = top.st_mode & S_IWOTH && !(top.st_mode & S_ISVTX);
    errno = EPERM;
    return S_ISDIR(own.st_mode) && own.st_uid == geteuid() && !(own.st_mode & 022) &&
                   !can_be_renamed
               ? path
               : NULL;
}
