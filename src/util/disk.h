/* disk.h - how much more this user may write to a file system */
#ifndef GW_DISK_H
#define GW_DISK_H

#include <stdbool.h>
#include <stdint.h>

/* For the one that holds the open file, within the quotas that its kernel will tell. UINT64_MAX if
 * that is unknown. */
uint64_t gw_disk_free(int fd);

/* Whether it is of a kind that only one node can mount. */
bool gw_disk_is_local(int fd);

/* Waits until the disk has the file or folder, if its file system can tell. Sets errno on failure.
 */
bool gw_disk_sync(const char *path);

#endif
