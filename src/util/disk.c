/* disk.c - how much more this user may write to a file system */
#include "util/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/prctl.h>
#include <sys/quota.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/vec.h"

#ifdef SYS_quotactl_fd
static uint64_t quota_left(int fd, unsigned type, unsigned id)
{
    enum { LIMIT_UNIT = 1024 };
    struct dqblk quota;
    if (syscall(SYS_quotactl_fd, fd, QCMD((unsigned)Q_GETQUOTA, type), id, &quota))
        return UINT64_MAX;
    /* Past the soft limit, writes fail once a time has run out. */
    uint64_t limit =
        LIMIT_UNIT * (quota.dqb_bsoftlimit ? quota.dqb_bsoftlimit : quota.dqb_bhardlimit);
    if (limit <= quota.dqb_curspace)
        limit = LIMIT_UNIT * quota.dqb_bhardlimit;
    return limit ? limit - GW_MIN(limit, quota.dqb_curspace) : UINT64_MAX;
}

static uint64_t quotas_left(int fd)
{
    /* A filter of system calls may kill for this one. */
    struct stat file;
    if (prctl(PR_GET_SECCOMP) || fstat(fd, &file))
        return UINT64_MAX;
    uint64_t user = quota_left(fd, USRQUOTA, file.st_uid),
             group = quota_left(fd, GRPQUOTA, file.st_gid);
    return GW_MIN(user, group);
}
#else
static uint64_t quotas_left(int fd)
{
    (void)fd;
    return UINT64_MAX;
}
#endif

uint64_t gw_disk_free(int fd)
{
    /* A project's quota shows here. */
    struct statvfs disk;
    bool known = !fstatvfs(fd, &disk) && disk.f_blocks;
    uint64_t bytes = known ? (uint64_t)disk.f_bavail * disk.f_frsize : UINT64_MAX;
    uint64_t allowed = quotas_left(fd);
    return GW_MIN(bytes, allowed);
}

bool gw_disk_is_local(int fd)
{
    static const uint32_t kinds[] = {TMPFS_MAGIC, EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,
                                     BTRFS_SUPER_MAGIC};
    struct statfs disk;
    bool local = false, known = !fstatfs(fd, &disk);
    for (size_t i = 0; known && i < GW_LENGTH(kinds); i++)
        local |= (uint32_t)disk.f_type == kinds[i];
    return local;
}

bool gw_disk_sync(const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    int cause = TEMP_FAILURE_RETRY(fsync(fd)) ? errno : 0;
    close(fd);
    errno = cause;
    return !cause || cause == EINVAL || cause == ENOTSUP || cause == ENOSYS;
}
