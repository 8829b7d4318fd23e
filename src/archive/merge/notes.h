/* notes.h - a job's notes: equal ones are one, with the ranks that they are about */
#ifndef GW_MERGE_NOTES_H
#define GW_MERGE_NOTES_H

#include "archive/part.h"

struct gw_job_note {
    struct gw_note is;
    int64_t since;         /* from the job's start, or GW_NO_TIME */
    GW_VEC(int32_t) ranks; /* none if it is about the whole job */
};

/* Zeroed means empty. */
struct gw_notes {
    GW_VEC(struct gw_job_note) all;
    struct gw_intern texts, keys;
};

/* `rank` is -1 for a note about the whole job, and `since` may be GW_NO_TIME. Copies the texts. */
void gw_notes_add(struct gw_notes *notes, int32_t rank, int64_t since, struct gw_note note);
#define GW_NOTES_ADD(notes, rank, name, ...)                                                       \
    gw_notes_add(notes, rank, GW_NO_TIME, (struct gw_note){.code = GW_NOTE_##name, __VA_ARGS__})

void gw_notes_free(struct gw_notes *notes);

#endif
