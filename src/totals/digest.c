/* digest.c - a digest as bytes: its head, its texts, and its tables, each after its length */
#include "totals/digest.h"

#include "util/squeeze.h"

enum { MOST_BYTES = 256 << 20 };
/* Over a month. A million such figures still add up. */
#define MOST_NS (INT64_C(1) << 52)

static void put(gw_byte_list *to, const void *data, size_t count, size_t size)
{
    uint32_t length = count;
    GW_APPEND(*to, &length, sizeof length);
    GW_APPEND(*to, data, count * size);
}

void gw_digest_save(const struct gw_digest *d, gw_byte_list *to)
{
    gw_byte_list plain = {0};
    uint32_t texts = d->texts.count;
    GW_APPEND(plain, &d->head, sizeof d->head);
    GW_APPEND(plain, &texts, sizeof texts);
    GW_EACH (text, d->texts) {
        put(&plain, text->data, text->size, 1);
        GW_PUSH(plain, 0);
    }
#define X(type, name) put(&plain, d->name.at, d->name.count, sizeof(type));
    GW_DIGEST_TABLES(X)
#undef X
    gw_squeeze(plain.at, plain.count, to);
    free(plain.at);
}

/* What is left to read. After a failure, `data` is NULL. */
static char *take(struct gw_bytes *left, size_t size)
{
    char *taken = size <= left->size ? left->data : NULL;
    *left = taken ? (struct gw_bytes){taken + size, left->size - size} : (struct gw_bytes){0};
    return taken;
}

static size_t take_length(struct gw_bytes *left)
{
    uint32_t length = 0;
    const char *at = take(left, sizeof length);
    if (at)
        memcpy(&length, at, sizeof length);
    return length;
}

static bool are_times(const int64_t *times, size_t count)
{
    while (count--)
        if (times[count] < 0 || times[count] > MOST_NS)
            return false;
    return true;
}
#define TIMES(...) are_times((int64_t[]){__VA_ARGS__}, GW_LENGTH(((int64_t[]){__VA_ARGS__})))

static bool is_context(const struct gw_digest *d, uint32_t context)
{
    return context == GW_NONE || context < d->contexts.count;
}

static bool are_ranks_sound(const struct gw_digest *d)
{
    bool sound = true;
    GW_EACH (r, d->ranks) {
        const struct gw_digest_times *t = &r->times;
        sound &= r->number >= 0 && r->number < GW_MOST_RANKS && r->world_size <= GW_MOST_RANKS &&
                 r->is <= GW_IS_UNRECORDED && r->call < d->texts.count && r->cls < GW_CLASS_COUNT &&
                 is_context(d, r->site) && is_context(d, r->stack) &&
                 r->state < GW_THREAD_STATE_COUNT &&
                 TIMES(t->in_mpi, t->in_setup, t->in_files, t->awaiting_gpu, t->between_polls,
                       t->before_mpi, t->within_mpi, r->life, r->computing, r->communicating,
                       r->gpu_span, r->in_call, r->still, r->waiting, r->recent.length,
                       r->recent.in_mpi, r->recent.on_gpu);
        for (int i = 0; i < GW_DIRECTION_COUNT; i++)
            sound &= TIMES(r->copies[i].total);
    }
    return sound;
}

static bool are_rows_sound(const struct gw_digest *d)
{
    size_t texts = d->texts.count, ranks = d->ranks.count;
    bool sound = true;
    GW_EACH (row, d->contexts) {
        bool has_caller = row->caller != GW_CALL_SITE && row->caller != GW_OUTERMOST;
        sound &= row->path < texts && (row->size != GW_SCRIPT_FUNCTION || row->modified < texts) &&
                 (!has_caller || (row->caller < (size_t)(row - d->contexts.at) &&
                                  d->contexts.at[row->caller].caller != GW_CALL_SITE));
    }
    GW_EACH (row, d->turns)
        sound &= row->rank < ranks;
    GW_EACH (row, d->calls)
        sound &= row->rank < ranks && row->name < texts && row->api < GW_API_COUNT &&
                 row->cls < GW_CLASS_COUNT && is_context(d, row->site) &&
                 TIMES(row->total, row->self, row->longest, row->before);
    GW_EACH (row, d->paths)
        sound &=
            row->call < d->calls.count && row->context < d->contexts.count && TIMES(row->total);
    GW_EACH (row, d->stacks)
        sound &= row->rank < ranks && row->context < d->contexts.count &&
                 row->state < GW_THREAD_STATE_COUNT && TIMES(row->total);
    GW_EACH (row, d->files)
        sound &= row->rank < ranks && row->path < texts && is_context(d, row->site);
    GW_EACH (row, d->threads)
        sound &= row->rank < ranks && row->name < texts && row->affinity < texts;
    GW_EACH (row, d->sizes)
        sound &= row->rank < ranks && row->bits <= 64;
    GW_EACH (row, d->notes)
        sound &= row->code < texts && row->subject < texts && row->cause < texts;
    return sound;
}

static bool is_head_sound(struct gw_digest *d)
{
    struct gw_digest_head *head = &d->head;
    struct gw_identity *id = &head->identity;
    id->launcher[sizeof id->launcher - 1] = id->launch_id[sizeof id->launch_id - 1] = 0;
    id->host[sizeof id->host - 1] = id->name[sizeof id->name - 1] = 0;
    return head->mode <= GW_SUMMARY_MODE && head->command < d->texts.count && id->rank >= 0 &&
           id->size >= 0 && id->size <= GW_MOST_RANKS && id->expected >= 0 && *id->name &&
           *id->name != '.' && !strchr(id->name, '/') && head->begin >= 0 && head->written >= 0 &&
           head->now >= head->begin && head->now < GW_TIME_LIMIT &&
           TIMES(head->now - head->begin, head->interval, head->hang_after);
}

bool gw_digest_load(struct gw_digest *d, const void *data, size_t size)
{
    d->loaded.count = d->texts.count = 0;
    if (!gw_unsqueeze(data, size, MOST_BYTES, &d->loaded))
        return false;
    struct gw_bytes left = {d->loaded.at, d->loaded.count};
    const char *at = take(&left, sizeof d->head);
    if (!at || ((struct gw_digest_head *)memcpy(&d->head, at, sizeof d->head))->version !=
                   GW_DIGEST_VERSION)
        return false;
    for (size_t count = take_length(&left); count-- && left.data;) {
        size_t length = take_length(&left);
        char *text = take(&left, length + 1);
        if (text)
            text[length] = 0;
        GW_PUSH(d->texts, {text, length});
    }
    size_t count;
#define X(type, name)                                                                              \
    count = take_length(&left);                                                                    \
    d->name.count = 0;                                                                             \
    if ((at = take(&left, count * sizeof(type))))                                                  \
        GW_APPEND(d->name, at, count);
    GW_DIGEST_TABLES(X)
#undef X
    return left.data && is_head_sound(d) && are_ranks_sound(d) && are_rows_sound(d);
}

void gw_digest_free(struct gw_digest *d)
{
#define X(type, name) free(d->name.at);
    GW_DIGEST_TABLES(X)
#undef X
    GW_FREE_ALL(d->texts.at, d->loaded.at);
    *d = (struct gw_digest){0};
}
