/* rounds.c - the backlog: rounds of draining that have yet to reach the journal */
#include "recorder/rounds.h"

#include <sys/resource.h>

#include "util/figure.h"
#include "util/file.h"

enum {
    MOST_BYTES = 256 << 20,
    BYTES_WITHOUT_DISK = 4 << 20,
    SHARE_DIVISOR = 16, /* of the memory, for all of a node's backlogs together */
};

/* The least limit in `file` of this process's control group and of those above it. */
static uint64_t group_limit(const char *controller, const char *root, const char *file)
{
    char groups[8192], text[32];
    gw_read_text("/proc/self/cgroup", groups, sizeof groups);
    char *path = strstr(groups, controller);
    uint64_t least = UINT64_MAX;
    if (!path)
        return least;
    path += strlen(controller);
    for (char *end = strchr(path, '\n'); end; end = strrchr(path, '/')) {
        *end = 0;
        gw_read_text(GW_PATH("%s%s/%s", root, path, file), text, sizeof text);
        uint64_t limit = strtoull(text, NULL, 10);
        least = limit ? GW_MIN(least, limit) : least;
    }
    return least;
}

static uint64_t choose_limit(uint32_t sharers)
{
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    uint64_t unified = group_limit("0::", "/sys/fs/cgroup", "memory.max");
    uint64_t older = group_limit(":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes");
    uint64_t share = GW_MIN(memory, GW_MIN(unified, older)) / GW_MAX(sharers, 1);
    struct rlimit space, data;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    share = GW_MIN(share, GW_MIN(space.rlim_cur, data.rlim_cur));
    return GW_MIN(share / SHARE_DIVISOR, MOST_BYTES);
}

void gw_rounds_init(struct gw_rounds *backlog, uint32_t sharers, bool awaits_disk)
{
    *backlog = (struct gw_rounds){
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .end = &backlog->first,
        .limit = awaits_disk ? choose_limit(sharers) : BYTES_WITHOUT_DISK};
    gw_info("up to %s of records may wait for the disk", GW_SIZE(backlog->limit));
}

static uint64_t bytes_of(const struct gw_round *round)
{
    return sizeof *round + round->blocks.held.capacity;
}

void gw_rounds_give(struct gw_rounds *backlog, struct gw_round *round)
{
    bool more_follow = !round->is_last;
    pthread_mutex_lock(&backlog->lock);
    *backlog->end = round;
    backlog->end = &round->next;
    backlog->bytes += bytes_of(round);
    pthread_cond_broadcast(&backlog->changed);
    while (more_follow && backlog->bytes > backlog->limit)
        pthread_cond_wait(&backlog->changed, &backlog->lock);
    pthread_mutex_unlock(&backlog->lock);
}

struct gw_round *gw_rounds_take(struct gw_rounds *backlog)
{
    pthread_mutex_lock(&backlog->lock);
    while (!backlog->first)
        pthread_cond_wait(&backlog->changed, &backlog->lock);
    struct gw_round *round = backlog->first;
    if (!(backlog->first = round->next))
        backlog->end = &backlog->first;
    pthread_mutex_unlock(&backlog->lock);
    return round;
}

void gw_rounds_release(struct gw_rounds *backlog, struct gw_round *round)
{
    uint64_t bytes = bytes_of(round);
    GW_EACH (news, round->started)
        GW_FREE_ALL(news->command.data, news->folder, news->program);
    GW_FREE_ALL(round->started.at, round->blocks.held.at, round);
    pthread_mutex_lock(&backlog->lock);
    backlog->bytes -= bytes;
    pthread_cond_broadcast(&backlog->changed);
    pthread_mutex_unlock(&backlog->lock);
}
