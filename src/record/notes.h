/* notes.h - what a trace lacks, and what else a user should know of it
 *
 * A note is a code with figures. It becomes a sentence only when it is printed (journal/notes.h).
 * The tables in notes/ have a row for each code:
 *
 *     X(code, LOSS or REMARK, sentence)
 *
 * A LOSS says that the trace lacks something, and makes the run incomplete. A sentence says what
 * happened and what to do, in lower case with no full stop. {subject}, {cause} and {number} stand
 * for the note's fields. Journals store a code's name, so never rename or remove one. */
#ifndef GW_NOTES_H
#define GW_NOTES_H

#include <stdint.h>

#define X(code, severity, sentence) GW_NOTE_##code,
enum gw_note_code {
#include "record/notes/all.table"
    GW_NOTE_CODE_COUNT
};
#undef X

/* Notes that differ only in `count` are one, and their counts add up over the job. */
struct gw_note {
    enum gw_note_code code;
    const char *subject, *cause; /* or NULL */
    uint64_t number;
    uint64_t count; /* 0 if the note counts nothing */
};

#endif
