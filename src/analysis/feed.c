/* feed.c - scanning each rank one batch ahead of the replay, on all cores */

#include "analysis/steps.h"
#include "util/cores.h"
#include "util/thread.h"

enum { EVENTS_PER_THREAD = 20000 };

struct lane {
    struct gw_steps batches[2];
    enum { WANTED, FILLING, FULL } state; /* of the batch that the replay does not hold */
    uint8_t spare;
    bool queued;
};

struct gw_feed {
    struct gw_scanners *scanners;
    struct lane *lanes;
    size_t count;
    uint32_t *queue; /* a ring of ranks, each in it at most once */
    size_t head, tail;
    bool stopping;
    pthread_mutex_t lock;
    pthread_cond_t wanted, filled;
    GW_VEC(pthread_t) threads;
};

/* The next three are called with the lock held. */
static void ask_for(struct gw_feed *feed, uint32_t rank)
{
    struct lane *lane = &feed->lanes[rank];
    lane->state = WANTED;
    if (!lane->queued)
        feed->queue[feed->tail++ % feed->count] = rank;
    lane->queued = true;
    pthread_cond_signal(&feed->wanted);
}

static void fill(struct gw_feed *feed, uint32_t rank)
{
    struct lane *lane = &feed->lanes[rank];
    if (lane->state != WANTED)
        return;
    lane->state = FILLING;
    pthread_mutex_unlock(&feed->lock);
    gw_scan(feed->scanners, rank, &lane->batches[lane->spare]);
    pthread_mutex_lock(&feed->lock);
    lane->state = FULL;
    pthread_cond_signal(&feed->filled);
}

static bool fill_any(struct gw_feed *feed)
{
    if (feed->head == feed->tail)
        return false;
    uint32_t rank = feed->queue[feed->head++ % feed->count];
    feed->lanes[rank].queued = false;
    fill(feed, rank);
    return true;
}

static void *work(void *argument)
{
    struct gw_feed *feed = argument;
    pthread_mutex_lock(&feed->lock);
    while (!feed->stopping)
        if (!fill_any(feed))
            pthread_cond_wait(&feed->wanted, &feed->lock);
    pthread_mutex_unlock(&feed->lock);
    return NULL;
}

struct gw_feed *gw_feed_create(struct gw_study *study)
{
    struct gw_feed *feed = gw_zalloc(1, sizeof *feed);
    *feed = (struct gw_feed){gw_scanners_create(study),
                             gw_zalloc(study->rank_count, sizeof *feed->lanes),
                             study->rank_count,
                             gw_zalloc(study->rank_count, sizeof *feed->queue),
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             PTHREAD_COND_INITIALIZER,
                             PTHREAD_COND_INITIALIZER};
    for (uint32_t rank = 0; rank < feed->count; rank++)
        ask_for(feed, rank);

    /* The replay scans too when it has to wait, so no thread is a must. */
    size_t helpers = GW_MIN(gw_core_count() - 1, feed->count);
    helpers = GW_MIN(helpers, study->trace->events / EVENTS_PER_THREAD);
    for (pthread_t thread; helpers-- && gw_start_thread(&thread, work, feed);)
        GW_PUSH(feed->threads, thread);
    return feed;
}

const struct gw_steps *gw_feed_next(struct gw_feed *feed, uint32_t rank)
{
    struct lane *lane = &feed->lanes[rank];
    pthread_mutex_lock(&feed->lock);
    fill(feed, rank);
    while (lane->state != FULL)
        if (!fill_any(feed))
            pthread_cond_wait(&feed->filled, &feed->lock);
    const struct gw_steps *steps = &lane->batches[lane->spare];
    lane->spare ^= 1;
    if (!steps->last)
        ask_for(feed, rank);
    pthread_mutex_unlock(&feed->lock);
    return steps;
}

void gw_feed_free(struct gw_feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    feed->stopping = true;
    pthread_cond_broadcast(&feed->wanted);
    pthread_mutex_unlock(&feed->lock);
    GW_EACH (thread, feed->threads)
        pthread_join(*thread, NULL);
    for (size_t i = 0; i < 2 * feed->count; i++)
        free(feed->lanes[i / 2].batches[i % 2].list.at);
    gw_scanners_free(feed->scanners);
    free(feed->threads.at);
    free(feed->lanes);
    free(feed->queue);
    free(feed);
}
