/* herald.c - the recorder's thread that tells others of its ranks */
#include "recorder/herald.h"

#include <errno.h>
#include <unistd.h>

#include "journal/folder.h"
#include "util/thread.h"

void gw_herald_prepare(struct gw_herald *h, const struct gw_home *home)
{
    *h = (struct gw_herald){home->identity,
                            home->held,
                            home->status,
                            {.fd = -1},
                            {h->directory.text, gw_format("%s", home->path),
                             home->identity->launch_key,
                             .hang_after = home->options->hang_after * GW_NS_PER_S},
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            PTHREAD_COND_INITIALIZER};
}

static bool write_digest(struct gw_herald *h, struct gw_node_slot *slot, enum gw_node_file file,
                         const gw_byte_list *digest, bool is_last)
{
    return !digest->count ||
           ((slot->fd >= 0 || gw_node_slot_open(slot, h->directory.text, h->identity, file)) &&
            gw_node_slot_write(slot, digest, is_last));
}

static void write_last_seconds(struct gw_herald *h, const gw_byte_list *blocks)
{
    const char *path = GW_RANK_PATH(h->directory.text, h->identity->rank, GW_JOURNAL_SUFFIX);
    struct gw_block_writer file;
    if (h->has_last_seconds)
        gw_own_unlink(path, gw_is_journal);
    if (!gw_blocks_create(&file, path, GW_JOURNAL_MAGIC, GW_PACKED_JOURNAL_VERSION))
        return;
    h->has_last_seconds = true;
    gw_blocks_add_all(&file, &(struct gw_block_writer){.held = {blocks->at, blocks->count, 0}});
    gw_blocks_close(&file);
}

/* The last status says that all else is there. */
static bool publish(struct gw_herald *h, struct gw_bulletin *news, bool is_last)
{
    bool written = write_digest(h, &h->totals, GW_TOTALS_FILE, &news->totals, is_last);
    int cause = errno;
    if (news->last_seconds.count)
        write_last_seconds(h, &news->last_seconds);
    write_digest(h, &h->status, GW_STATUS_FILE, &news->status, is_last);
    gw_watch_look(&h->watch, news->waited);
    GW_FREE_ALL(news->status.at, news->totals.at, news->last_seconds.at);
    errno = cause;
    return written;
}

static void *run(void *argument)
{
    struct gw_herald *h = argument;
    pthread_mutex_lock(&h->lock);
    while (!h->is_dismissed) {
        if (!h->has_news) {
            pthread_cond_wait(&h->changed, &h->lock);
            continue;
        }
        struct gw_bulletin news = h->waiting;
        h->waiting = (struct gw_bulletin){0};
        h->has_news = false;
        pthread_mutex_unlock(&h->lock);
        publish(h, &news, false);
        pthread_mutex_lock(&h->lock);
    }
    pthread_mutex_unlock(&h->lock);
    return NULL;
}

static void replace(gw_byte_list *old, gw_byte_list new)
{
    if (new.count) {
        free(old->at);
        *old = new;
    }
}

static void add_news(struct gw_herald *h, struct gw_bulletin news)
{
    replace(&h->waiting.status, news.status);
    replace(&h->waiting.totals, news.totals);
    replace(&h->waiting.last_seconds, news.last_seconds);
    h->waiting.waited = news.waited;
    h->has_news = true;
}

void gw_herald_give(struct gw_herald *h, struct gw_bulletin news)
{
    pthread_mutex_lock(&h->lock);
    add_news(h, news);
    pthread_cond_signal(&h->changed);
    pthread_mutex_unlock(&h->lock);
    h->has_thread = h->has_thread || gw_start_thread(&h->thread, run, h);
}

void gw_herald_dismiss(struct gw_herald *h)
{
    pthread_mutex_lock(&h->lock);
    h->is_dismissed = true;
    pthread_cond_signal(&h->changed);
    pthread_mutex_unlock(&h->lock);
    if (h->has_thread)
        pthread_join(h->thread, NULL);
}

bool gw_herald_finish(struct gw_herald *h, struct gw_bulletin last, const struct gw_home *home)
{
    if (home->deleted) {
        gw_node_slot_close(&h->status);
        gw_node_slot_close(&h->totals);
        h->status = home->status;
        h->directory = home->held;
        h->has_last_seconds = false;
    }
    add_news(h, last);
    bool written = publish(h, &h->waiting, true);
    int cause = errno;
    gw_node_slot_close(&h->status);
    gw_node_slot_close(&h->totals);
    errno = cause;
    return written;
}
