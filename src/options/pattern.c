/* pattern.c - keys such as %rank% in the names given to -d and -o */
#include "options/pattern.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

#include "util/file.h"
#include "util/vec.h"

/* The length of the key at `at`, both % signs included; 0 if there is none, so that a lone % is
 * plain text. */
static size_t key_length(const char *at)
{
    if (*at != '%')
        return 0;
    const char *end = at + 1;
    while (isalpha((unsigned char)*end))
        end++;
    if (*end == '{' && strchr(end, '}'))
        end = strchr(end, '}') + 1;
    return *end == '%' ? end + 1 - at : 0;
}

/* NULL if the key has no value. */
static char *value_of(const char *key, const struct gw_launch *launch, pid_t pid)
{
    char text[256] = "";
    if (!strcmp(key, "%%"))
        return gw_format("%%");
    if (!strcmp(key, "%hostname%") && !gethostname(text, sizeof text - 1))
        return gw_format("%s", text);
    if (!strcmp(key, "%pid%"))
        return gw_format("%d", pid);
    if (!strcmp(key, "%rank%"))
        return gw_format("%d", launch->rank);
    if (!strcmp(key, "%size%"))
        return gw_format("%d", launch->size);
    if (!strcmp(key, "%job%"))
        return gw_format("%s", launch->id);
    const char *value = sscanf(key, "%%env{%255[^}]}", text) == 1 ? getenv(text) : NULL;
    return value ? gw_format("%s", value) : NULL;
}

static char *expand(const char *source, const char *pattern, const struct gw_launch *launch,
                    pid_t pid)
{
    GW_VEC(char) result = {0};
    for (const char *at = pattern; *at;) {
        size_t length = key_length(at);
        if (!length) {
            GW_PUSH(result, *at++);
            continue;
        }
        const char *key = GW_PATH("%.*s", (int)length, at);
        char *value = value_of(key, launch, pid);
        if (!value)
            gw_usage_error("%s: %s has no value; the keys are %%hostname%%, %%pid%%, %%rank%%, "
                           "%%size%%, %%job%% and %%env{NAME}%% for a variable that is set",
                           source, key);
        GW_APPEND(result, value, strlen(value));
        free(value);
        at += length;
    }
    GW_PUSH(result, 0);
    return result.at;
}

void gw_pattern_check(const char *source, const char *pattern)
{
    free(expand(source, pattern, &(struct gw_launch){0}, 0));
}

bool gw_pattern_differs_by_rank(const char *pattern)
{
    return strstr(pattern, "%rank%") || strstr(pattern, "%pid%") || strstr(pattern, "%hostname%");
}

char *gw_pattern_expand(const char *pattern, const struct gw_launch *launch, pid_t pid)
{
    return expand("output name", pattern, launch, pid);
}
