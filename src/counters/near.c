/* near.c - the names that a mistyped one may have meant */
#include "counters/near.h"

#include <ctype.h>

#include "util/text.h"
#include "util/vec.h"

enum { LONGEST = 128, MOST_NAMED = 5 };

/* The edits that turn one into the other, whatever their case. */
static size_t distance(const char *a, const char *b)
{
    size_t length = strnlen(b, LONGEST), row[LONGEST + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < LONGEST; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t change =
                diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = GW_MIN(change, GW_MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

struct candidate {
    size_t distance;
    const char *name;
};

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    return a->distance != b->distance ? GW_COMPARE(a->distance, b->distance)
                                      : strcmp(a->name, b->name);
}

char *gw_near_names(const char *wanted, const char *const *names, size_t count)
{
    GW_VEC(struct candidate) near = {0};
    for (size_t i = 0; i < count; i++) {
        size_t edits = distance(wanted, names[i]);
        if (edits <= 1 + strlen(wanted) / 3 || strcasestr(names[i], wanted))
            GW_PUSH(near, {edits, names[i]});
    }
    GW_SORT(near, compare_candidates);
    char *text = gw_format("%s", "");
    int named = 0;
    GW_EACH (each, near) {
        if (named == MOST_NAMED || (named && !strcmp(each->name, each[-1].name)))
            continue;
        gw_text_append(&text, named++ ? ", " : "; near names are ");
        gw_text_append(&text, each->name);
    }
    free(near.at);
    return text;
}
