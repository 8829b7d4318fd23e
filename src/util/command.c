/* command.c - commands, without what may be secret */
#include "util/command.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "util/file.h"
#include "util/text.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LETTERS LOWER UPPER

enum {
    MOST_DIGITS = 9, /* a longer number may be a token, or an account's */
    LONGEST_NUMBER = 24,
    LONGEST_NAME = 48,
    MOST_NAME_DIGITS = 4,
    MOST_HUMPS = 3,
    LONGEST_MIXED_NAME = 4, /* as Nx2 */
    LONGEST_SHORT_NAME = 3, /* as -in; a longer word may be a letter and its value, as -psecret */
    MOST_LOOKUPS = 256,     /* every rank makes them, as its program starts */
};

bool gw_keep_commands;

struct screen {
    const char *folder;
    int lookups;
};

static bool is_power_of_two(const char *digits)
{
    uint64_t value = strtoull(digits, NULL, 10);
    return !(value & (value - 1));
}

static bool is_number(const char *word)
{
    const char *first = word + (*word == '-' || *word == '+'), *end = first + strspn(first, DIGITS);
    bool whole = !*end;
    if (*end == '.')
        end += 1 + strspn(end + 1, DIGITS);
    const char *rest = end;
    if (*rest == 'e' || *rest == 'E') {
        rest += 1 + (rest[1] == '-' || rest[1] == '+');
        size_t exponent = strspn(rest, DIGITS);
        if (!exponent || exponent > 3)
            return false;
        rest += exponent;
    }
    if (*rest || rest - word > LONGEST_NUMBER || strspn(first, ".") == (size_t)(end - first))
        return false;
    /* Zeros at either end hide nothing. */
    const char *low = first + strspn(first, "0.");
    while (end > low && strchr("0.", end[-1]))
        end--;
    return end - low - !!memchr(low, '.', end - low) <= MOST_DIGITS ||
           (whole && is_power_of_two(first));
}

static bool is_file(struct screen *screen, const char *word)
{
    struct stat status;
    return screen->lookups++ < MOST_LOOKUPS &&
           !fstatat(AT_FDCWD,
                    screen->folder && *word != '/' ? GW_PATH("%s/%s", screen->folder, word) : word,
                    &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT);
}

static bool is_harmless(struct screen *screen, const char *value)
{
    return !*value || is_number(value) || is_file(screen, value);
}

/* People write numSteps, fp16 and MAX_L2. A token mixes small letters, capitals and digits. */
static bool is_name(const char *text, size_t length)
{
    size_t digits = 0, small = 0, capitals = 0, humps = 0;
    for (size_t i = 0; i < length; i++) {
        digits += !!strchr(DIGITS, text[i]);
        small += !!strchr(LOWER, text[i]);
        capitals += !!strchr(UPPER, text[i]);
        humps += i && strchr(UPPER, text[i]) && strchr(LOWER, text[i - 1]);
    }
    bool is_short = length <= LONGEST_MIXED_NAME;
    return length <= LONGEST_NAME && digits <= MOST_NAME_DIGITS && humps <= MOST_HUMPS &&
           (is_short || !(digits && small && capitals)) && strspn(text, LETTERS) &&
           strspn(text, LETTERS DIGITS "_.-") >= length;
}

/* How much of the word is an option's name, with its dashes and any '='. */
static size_t name_length(const char *word)
{
    size_t length = strcspn(word, "="), sign = !!word[length], dashes = strspn(word, "-");
    if (dashes > 2 || (dashes == length && sign))
        return 0;
    if (dashes == 2)
        return length == 2 || is_name(word + 2, length - 2) ? length + sign : 0;
    if (!dashes)
        return 0;
    if (length - 1 <= LONGEST_SHORT_NAME && strspn(word + 1, LOWER) == length - 1)
        return length + sign;
    return !strspn(word + 1, LETTERS) ? 0 : length == 2 ? length + sign : 2;
}

/* How much of the word may stay. */
static size_t harmless_length(struct screen *screen, const char *word)
{
    size_t name = name_length(word), key = strcspn(word, "=");
    if (name)
        return is_harmless(screen, word + name) ? strlen(word) : name;
    /* With any other value, what precedes the '=' may be a padded token. */
    bool is_setting =
        word[key] && word[key + 1] && is_name(word, key) && is_harmless(screen, word + key + 1);
    return is_setting || is_harmless(screen, word) ? strlen(word) : 0;
}

static const char *program_name(struct screen *screen, const char *word, const char *program)
{
    struct gw_path found;
    if (is_file(screen, word) || !gw_find_program(word, &found))
        return word;
    if (program && *program)
        return program;
    /* One that ran elsewhere, or has gone. */
    return word[strspn(word, LETTERS DIGITS "_.+-/")] ? GW_HIDDEN : word;
}

struct gw_bytes gw_command_screen(struct gw_bytes words, const char *folder, const char *program)
{
    struct screen screen = {folder, 0};
    GW_VEC(char) text = {0};
    const char *end = words.size ? words.data + words.size : words.data;
    for (const char *word = words.data; word < end; word += strlen(word) + 1) {
        const char *shown = word;
        size_t kept = strlen(word);
        if (!gw_keep_commands && word == words.data)
            kept = strlen(shown = program_name(&screen, word, program));
        else if (!gw_keep_commands) /* the start of a word that was cut may look harmless */
            kept = word + kept < end ? harmless_length(&screen, word) : 0;
        GW_APPEND(text, shown, kept);
        const char *rest = shown[kept] ? GW_HIDDEN : "";
        GW_APPEND(text, rest, strlen(rest) + 1);
    }
    GW_PUSH(text, 0);
    return (struct gw_bytes){text.at, text.count - 1};
}

char *gw_command_screen_line(const char *line, size_t length)
{
    if (gw_keep_commands)
        return gw_format("%.*s", (int)length, line);
    GW_VEC(char) words = {0};
    bool quoted = false;
    for (const char *at = line, *end = line + length; at < end; at++) {
        if (*at == '\'')
            quoted = !quoted;
        else if (*at == '\\' && !quoted && at + 1 < end)
            GW_PUSH(words, *++at);
        else
            GW_PUSH(words, *at == ' ' && !quoted ? '\0' : *at);
    }
    GW_APPEND(words, "\0", 2);
    struct gw_bytes kept =
        gw_command_screen((struct gw_bytes){words.at, words.count - 1}, NULL, NULL);
    char *text = gw_text_command(kept.data, kept.size);
    free(kept.data);
    free(words.at);
    return text;
}
