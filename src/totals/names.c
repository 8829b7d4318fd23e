/* names.c - a follower's texts, contexts, rows and notes, within their limits */
#include "totals/state.h"
#include "util/file.h"

enum {
    MOST_NAMES = 65536, /* of markers; there may be as many rows and texts again */
    MOST_TEXT_BYTES = 8 << 20,
    LONGEST_TEXT = 256 << 10,
    MOST_CONTEXTS = 1 << 17,
    MOST_NOTES = 200,
};

/* Beyond the limits, a new text is GW_OTHER_NAMES. */
uint32_t gw_follow_text(struct gw_follower *f, const void *data, size_t size)
{
    size = GW_MIN(size, LONGEST_TEXT);
    uint32_t text = gw_intern_find(&f->texts, data, size);
    if (text != GW_NONE)
        return text;
    if (f->texts.items.count >= 2 * MOST_NAMES || f->text_bytes + size > MOST_TEXT_BYTES)
        return gw_intern_text(&f->texts, GW_OTHER_NAMES);
    f->text_bytes += size;
    return gw_intern(&f->texts, data, size);
}

/* Beyond the limit, a new frame counts for its caller. */
uint32_t gw_follow_context(struct gw_follower *f, struct gw_part_context context)
{
    if (f->contexts.items.count < MOST_CONTEXTS)
        return gw_intern(&f->contexts, &context, sizeof context);
    uint32_t known = gw_intern_find(&f->contexts, &context, sizeof context);
    return known != GW_NONE || context.caller == GW_OUTERMOST ? known : context.caller;
}

static enum gw_spending spending_in(enum gw_class cls)
{
    return gw_class_kind(cls) == GW_REGION_STARTUP ? GW_AS_SETUP
           : gw_class_kind(cls) == GW_REGION_IO    ? GW_AS_FILES
           : gw_class_has(cls, GW_COMMUNICATES)    ? GW_AS_MPI
           : gw_class_has(cls, GW_AWAITS_GPU)      ? GW_AS_GPU_WAIT
                                                   : GW_AS_WORK;
}

uint32_t gw_follow_row(struct gw_follower *f, struct gw_digest_call key)
{
    size_t size = offsetof(struct gw_digest_call, calls);
    if (f->calls.count >= 2 * MOST_NAMES && gw_intern_find(&f->row_keys, &key, size) == GW_NONE) {
        key.name = gw_intern_text(&f->texts, GW_OTHER_NAMES);
        key.site = GW_NONE;
    }
    uint32_t row = gw_intern(&f->row_keys, &key, size);
    if (row == f->calls.count) {
        enum gw_region_kind kind = gw_class_kind(key.cls);
        GW_PUSH(f->calls, {key, .spending = spending_in(key.cls),
                           kind != GW_REGION_USER && kind != GW_REGION_THREAD_WAIT});
        f->markers += gw_class_has(key.cls, GW_MARKER);
    }
    return row;
}

bool gw_has_room_for_marker(const struct gw_follower *f)
{
    return f->markers < MOST_NAMES && f->text_bytes < MOST_TEXT_BYTES / 2;
}

static uint32_t text_or_none(struct gw_follower *f, const char *text)
{
    return text ? gw_follow_text(f, text, strlen(text)) : 0;
}

void gw_follow_note(struct gw_follower *f, const struct gw_note *note)
{
    bool is_full = f->notes.count >= MOST_NOTES;
    struct gw_digest_note key = {gw_intern_text(&f->texts, gw_note_name(note->code)),
                                 is_full ? 0 : text_or_none(f, note->subject),
                                 is_full ? 0 : text_or_none(f, note->cause),
                                 .number = is_full ? 0 : note->number};
    uint32_t row = gw_intern(&f->note_keys, &key, sizeof key);
    if (row == f->notes.count)
        GW_PUSH(f->notes, key);
    f->notes.at[row].count += note->count;
}
