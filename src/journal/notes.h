/* notes.h - notes in journals, and as sentences */
#ifndef GW_JOURNAL_NOTES_H
#define GW_JOURNAL_NOTES_H

#include "journal/blocks.h"
#include "record/notes.h"

const char *gw_note_name(enum gw_note_code code);
bool gw_note_is_loss(enum gw_note_code code);

/* Sets the note's code. One that this release does not know becomes a loss that names it. */
void gw_note_set_code(struct gw_note *note, const char *name);

/* Without the count. The caller owns the result. */
char *gw_note_sentence(const struct gw_note *note);

/* Appends a GW_BLOCK_NOTE. */
void gw_note_write(struct gw_block_writer *journal, const struct gw_note *note);

/* Reads such a block, into which the note's texts then point. Returns false if it is none. */
bool gw_note_read(const char *block, size_t size, struct gw_note *note);

#endif
