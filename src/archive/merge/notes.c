/* notes.c - a job's notes */
#include "archive/merge/notes.h"

void gw_notes_add(struct gw_notes *notes, int32_t rank, int64_t since, struct gw_note note)
{
    uint32_t subject = gw_intern_text(&notes->texts, note.subject ? note.subject : "");
    uint32_t cause = gw_intern_text(&notes->texts, note.cause ? note.cause : "");
    uint64_t key[] = {note.code, gw_pair(subject, cause), note.number};
    uint32_t index = gw_intern(&notes->keys, key, sizeof key);
    if (index == notes->all.count)
        GW_PUSH(notes->all, {{note.code, gw_interned(&notes->texts, subject),
                              gw_interned(&notes->texts, cause), note.number, 0},
                             .since = since});
    struct gw_job_note *total = &notes->all.at[index];
    total->is.count += note.count;
    total->since = GW_MIN(total->since, since);
    if (rank >= 0 && !(total->ranks.count && GW_LAST(total->ranks) == rank))
        GW_PUSH(total->ranks, rank);
}

void gw_notes_free(struct gw_notes *notes)
{
    GW_EACH (note, notes->all)
        free(note->ranks.at);
    free(notes->all.at);
    gw_intern_free(&notes->texts);
    gw_intern_free(&notes->keys);
}
