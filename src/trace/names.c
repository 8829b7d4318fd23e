/* names.c - shortening C++ names from the inside out */
#include "trace/names.h"

#include <inttypes.h>

#include "util/demangle.h"
#include "util/hash.h"
#include "util/map.h"
#include "util/text.h"

enum { DEEPEST = 8, HEAD_BYTES = 20 };
#define DOTS "..."

/* Replaces what is nested in more than `limit` brackets. Returns false if the rest is too long. */
static bool collapse(const char *name, size_t limit, char *out, size_t room)
{
    size_t depth = 0, length = 0;
    for (const char *c = name; *c; c++) {
        bool closes = (*c == '>' || *c == ')') && depth, opens = *c == '<' || *c == '(';
        depth -= closes;
        if (depth <= limit) {
            bool hides = opens && depth == limit && c[1] != ')' && c[1] != '>';
            if (length + 1 + hides * strlen(DOTS) > room)
                return false;
            out[length++] = *c;
            length = hides ? stpcpy(out + length, DOTS) - out : (ptrdiff_t)length;
        }
        depth += opens;
    }
    out[length] = 0;
    return true;
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static char *shorten(const char *name)
{
    char *readable = gw_demangle(name);
    char *line = gw_text_valid(readable ? readable : name, true);
    free(readable);
    size_t length = strlen(line);
    if (length <= GW_LABEL_BYTES)
        return line;
    const char *start = strncmp(line, "void ", 5) ? line : line + 5;
    char *label = gw_zalloc(length + 1, 1 + strlen(DOTS));
    size_t limit = DEEPEST;
    while (limit && !collapse(start, limit, label, GW_LABEL_BYTES))
        limit--;
    if (!limit)
        collapse(start, 0, label, SIZE_MAX);
    free(line);
    length = strlen(label);
    size_t head = length, tail = length;
    if (length > GW_LABEL_BYTES) {
        head = HEAD_BYTES;
        tail = length - (GW_LABEL_BYTES - HEAD_BYTES - strlen(DOTS));
    }
    while (continues_character(label[head]))
        head--;
    while (continues_character(label[tail]))
        tail++;
    line = gw_format("%.*s%s%s", (int)head, label, head < tail ? DOTS : "", label + tail);
    free(label);
    return line;
}

char **gw_names_shorten(const char *const *names, size_t count)
{
    char **labels = gw_zalloc(count, sizeof *labels);
    struct gw_intern distinct = {0}, taken = {0};
    GW_VEC(size_t) firsts = {0}; /* by distinct name */
    GW_VEC(size_t) users = {0};  /* by label */
    for (size_t i = 0; i < count; i++) {
        if (gw_intern_text(&distinct, names[i]) < firsts.count)
            continue;
        GW_PUSH(firsts, i);
        labels[i] = shorten(names[i]);
        uint32_t label = gw_intern_text(&taken, labels[i]);
        if (label < users.count)
            users.at[label]++;
        else
            GW_PUSH(users, 1);
    }
    /* A mark that comes from the full name is the same in every report. */
    GW_EACH (first, firsts) {
        char *shared = labels[*first];
        if (!users.at || users.at[gw_intern_text(&taken, shared)] == 1 ||
            !strcmp(shared, names[*first]))
            continue;
        labels[*first] = NULL;
        for (uint64_t mark = gw_hash_text(0, names[*first]) >> 48, known = taken.items.count;
             taken.items.count == known; mark += 0x10000) {
            free(labels[*first]);
            labels[*first] = gw_format("%s #%04" PRIx64, shared, mark);
            gw_intern_text(&taken, labels[*first]);
        }
        free(shared);
    }
    for (size_t i = 0; i < count; i++)
        if (!labels[i] && firsts.at)
            labels[i] = gw_format("%s", labels[firsts.at[gw_intern_text(&distinct, names[i])]]);
    gw_intern_free(&distinct);
    gw_intern_free(&taken);
    free(firsts.at);
    free(users.at);
    return labels;
}
