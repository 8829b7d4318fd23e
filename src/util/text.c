/* text.c - users' text, made fit for where it goes */
#include "util/text.h"

#include <stdio.h>

#include "util/vec.h"

/* The length of the UTF-8 sequence at `s`, or 0. libc's decoder depends on installed locales. */
static size_t sequence_length(const unsigned char *s)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*s < 0x80)
        return 1;
    size_t length = *s < 0xc0 ? 0 : *s < 0xe0 ? 2 : *s < 0xf0 ? 3 : *s < 0xf8 ? 4 : 0;
    uint32_t code = *s & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((s[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (s[i] & 0x3f);
    }
    return code >= smallest[length] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11 ? length : 0;
}

/* Whether the text starts as an escaped byte or backslash would. */
static bool looks_escaped(const unsigned char *at)
{
    return at[0] == '\\' && at[1] == 'x' && at[2] && at[3] &&
           ((strchr("89abcdef", at[2]) && strchr("0123456789abcdef", at[3])) ||
            (at[2] == '5' && at[3] == 'c'));
}

static char *escaped(const char *text, bool one_line, bool distinct)
{
    char *result = gw_zalloc(strlen(text) + 1, 4), *out = result;
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        bool spelt = (one_line && (*at < ' ' || *at == 0x7f)) || (distinct && looks_escaped(at));
        size_t length = spelt ? 0 : sequence_length(at);
        out = length ? mempcpy(out, at, length) : out + sprintf(out, "\\x%02x", *at);
        at += length ? length : 1;
    }
    return result;
}

char *gw_text_valid(const char *text, bool one_line)
{
    return escaped(text, one_line, false);
}

char *gw_text_distinct(const char *text)
{
    return escaped(text, false, true);
}

char *gw_text_quoted(const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_@%+=:,./-";
    if (*text && !text[strspn(text, plain)])
        return gw_format("%s", text);
    char *result = gw_zalloc(strlen(text) + 1, 4), *out = result;
    *out++ = '\'';
    for (; *text; text++)
        out = *text == '\'' ? mempcpy(out, "'\\''", 4) : mempcpy(out, text, 1);
    *out = '\'';
    return result;
}

char *gw_text_command(const char *arguments, size_t size)
{
    char *result = gw_zalloc(size + 1, 4), *out = result;
    for (const char *at = arguments; at < arguments + size; at += strlen(at) + 1) {
        char *word = gw_text_quoted(at);
        out += sprintf(out, "%s%s", at == arguments ? "" : " ", word);
        free(word);
    }
    return result;
}

char *gw_text_ranks(int32_t *ranks, size_t count)
{
    enum { MAX_RANGES = 8, RANGE_BYTES = sizeof ",-2147483648--2147483648" };
    char *result = gw_zalloc(MAX_RANGES + 1, RANGE_BYTES);
    qsort(ranks, count, sizeof *ranks, gw_compare_int32);
    char *out = stpcpy(result, ranks[0] == ranks[count - 1] ? "rank " : "ranks ");
    for (size_t first = 0, last = 0, ranges = 0; first < count; first = ++last) {
        while (last + 1 < count && ranks[last + 1] - ranks[last] <= 1)
            last++;
        if (ranges++ == MAX_RANGES) {
            stpcpy(out, ",...");
            break;
        }
        out += sprintf(out, "%s%d", first ? "," : "", ranks[first]);
        if (ranks[last] > ranks[first])
            out += sprintf(out, "-%d", ranks[last]);
    }
    return result;
}

void gw_text_append(char **text, const char *more)
{
    char *longer = gw_format("%s%s", *text ? *text : "", more);
    free(*text);
    *text = longer;
}
