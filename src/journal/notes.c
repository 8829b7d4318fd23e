/* notes.c - notes in journals, and as sentences */
#include "journal/notes.h"

#include <inttypes.h>

#include "journal/journal.h"
#include "util/file.h"

enum severity { REMARK, LOSS };
static const struct {
    const char *name, *sentence;
    enum severity severity;
} rows[] = {
#define X(code, severity, sentence) {#code, sentence, severity},
#include "record/notes/all.table"
#undef X
};

const char *gw_note_name(enum gw_note_code code)
{
    return rows[code].name;
}

bool gw_note_is_loss(enum gw_note_code code)
{
    return rows[code].severity == LOSS;
}

void gw_note_set_code(struct gw_note *note, const char *name)
{
    for (note->code = 0; note->code < GW_NOTE_CODE_COUNT; note->code++)
        if (!strcmp(rows[note->code].name, name))
            return;
    *note = (struct gw_note){GW_NOTE_UNKNOWN_CODE, .subject = name};
}

char *gw_note_sentence(const struct gw_note *note)
{
    const struct {
        const char *mark, *text;
    } fields[] = {{"{subject}", note->subject},
                  {"{cause}", note->cause},
                  {"{number}", GW_PATH("%" PRIu64, note->number)}};
    GW_VEC(char) sentence = {0};
    for (const char *at = rows[note->code].sentence; *at;) {
        size_t i = 0;
        while (i < GW_LENGTH(fields) && strncmp(at, fields[i].mark, strlen(fields[i].mark)))
            i++;
        if (i == GW_LENGTH(fields)) {
            GW_PUSH(sentence, *at++);
            continue;
        }
        GW_APPEND(sentence, fields[i].text, fields[i].text ? strlen(fields[i].text) : 0);
        at += strlen(fields[i].mark);
    }
    GW_PUSH(sentence, 0);
    return sentence.at;
}

void gw_note_write(struct gw_block_writer *journal, const struct gw_note *note)
{
    const struct gw_note_figures figures = {note->number, note->count};
    const char *texts[] = {rows[note->code].name, note->subject ? note->subject : "",
                           note->cause ? note->cause : ""};
    GW_VEC(char) block = {0};
    GW_APPEND(block, &figures, sizeof figures);
    for (size_t i = 0; i < GW_LENGTH(texts); i++)
        GW_APPEND(block, texts[i], strlen(texts[i]) + 1);
    gw_blocks_add(journal, GW_BLOCK_NOTE, 0, block.at, block.count);
    free(block.at);
}

bool gw_note_read(const char *block, size_t size, struct gw_note *note)
{
    struct gw_note_figures figures;
    const char *texts[3];
    size_t at = sizeof figures;
    for (size_t i = 0; i < GW_LENGTH(texts); at += strlen(texts[i++]) + 1) {
        if (at >= size || !memchr(block + at, 0, size - at))
            return false;
        texts[i] = block + at;
    }
    memcpy(&figures, block, sizeof figures);
    *note = (struct gw_note){0, texts[1], texts[2], figures.number, figures.count};
    gw_note_set_code(note, texts[0]);
    return true;
}
