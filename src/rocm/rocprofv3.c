/* rocprofv3.c - which GPUs are left to the rocprofv3 that gpuwrap has started
 *
 * Every rank runs under one, but a GPU's counters can serve only one process. The first rank to
 * make a queue on a GPU has it for the rest of the job, and one of its processes at a time uses it.
 */
#include "record/rocprofv3.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "counters/node_lock.h"
#include "journal/journal.h"
#include "rocm/queue.h"
#include "util/hash.h"

enum { MOST_GPUS = 128 };

struct setting {
    uint64_t launch_key;
    int rank;
    const char *directory;
};

static struct setting read_setting(void)
{
    const char *text = getenv(GW_ROCPROFV3_VARIABLE);
    char *rest;
    struct setting setting = {.launch_key = strtoull(text ? text : "", &rest, 10)};
    setting.rank = strtol(rest, &rest, 10);
    setting.directory = rest + !!*rest;
    return setting;
}

/* Where no link can be made, the lock alone decides. */
static bool rank_wins(const struct setting *setting, uint64_t gpu)
{
    char host[HOST_NAME_MAX + 1] = "", path[PATH_MAX], own[16], winner[sizeof own] = "";
    gethostname(host, sizeof host - 1);
    snprintf(path, sizeof path, "%s/" GW_JOURNAL_FOLDER "/gpu-%016" PRIx64, setting->directory,
             gw_hash_text(gpu, host));
    snprintf(own, sizeof own, "%d", setting->rank);
    return !symlink(own, path) || readlink(path, winner, sizeof winner - 1) < 0 ||
           !strcmp(own, winner);
}

static bool contend(uint64_t gpu)
{
    struct setting setting = read_setting();
    char text[PATH_MAX];
    snprintf(text, sizeof text, "rocprofv3 on %" PRIx64, gpu);
    bool won = rank_wins(&setting, gpu) && gw_node_lock_take(setting.launch_key, text) >= 0;
    snprintf(text, sizeof text, "%s/" GW_ROCPROFV3_FOLDER "/%s", setting.directory, setting.rank,
             won ? GW_ROCPROFV3_WON : GW_ROCPROFV3_LOST);
    int fd = open(text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0)
        close(fd);
    return won;
}

bool gw_rocprofv3_gets(const struct gw_hsa_device *device)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct {
        uint64_t gpu;
        bool won;
    } decided[MOST_GPUS];
    static size_t count;
    int saved = errno;
    pthread_mutex_lock(&lock);
    size_t i = 0;
    while (i < count && decided[i].gpu != device->place)
        i++;
    if (i == count && count < MOST_GPUS) {
        decided[i].gpu = device->place;
        decided[count++].won = contend(device->place);
    }
    bool won = i < count && decided[i].won;
    pthread_mutex_unlock(&lock);
    errno = saved;
    return won;
}
