/* site.c - a user's own folder within a site's */
#include "recorder/site.h"

#include <errno.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/log.h"

/* Without the sticky bit, whoever may write to a folder may replace what others have in it. */
static bool is_open_to_others(const struct stat *folder)
{
    mode_t others = folder->st_uid == geteuid() ? S_IWOTH : S_IWOTH | S_IWGRP;
    return folder->st_mode & others && !(folder->st_mode & S_ISVTX);
}

const char *gw_site_enter(const char *site)
{
    struct stat top, own;
    gw_dies_in_silence = gw_log_level == GW_LOG_FATAL;
    if (stat(site, &top))
        return NULL;
    errno = EPERM;
    if (is_open_to_others(&top))
        return NULL;
    /* A site's staff may read through the group of a folder that hands its group down. */
    mode_t kept_out = top.st_mode & S_ISGID ? 027 : 077;
    umask(kept_out);
    const struct passwd *user = getpwuid(geteuid());
    bool has_name = user && *user->pw_name != '.' && !strchr(user->pw_name, '/');
    char *path =
        has_name ? gw_format("%s/%s", site, user->pw_name) : gw_format("%s/%u", site, geteuid());
    /* A default ACL overrides the umask, but not this mode. */
    if ((!mkdir(path, 0777 & ~kept_out) || errno == EEXIST) && !lstat(path, &own)) {
        if (S_ISDIR(own.st_mode) && own.st_uid == geteuid() && !(own.st_mode & 022))
            return path;
        errno = EPERM;
    }
    free(path);
    return NULL;
}
