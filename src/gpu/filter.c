/* filter.c - choosing kernels by name and by the number of their launch */
#include "gpu/filter.h"

#include <dlfcn.h>
#include <regex.h>
#include <stdlib.h>

#include "probe/wordmap.h"
#include "util/demangle.h"
#include "util/hash.h"

enum { MATCHES, LAUNCHES }; /* the values of a name's entry */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gw_wordmap names, name_of_kernel; /* by hash, and by id */

static struct pattern {
    bool given;
    regex_t regex;
} include, exclude;
static const char *ranges; /* "FIRST-LAST," for each */
static char *(*demangle)(const char *symbol, char *buffer, size_t *length, int *status);

static void compile(struct pattern *pattern, const char *text)
{
    pattern->given = text && !regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB);
}

static void read_settings(void)
{
    compile(&include, getenv(GW_INCLUDE_VARIABLE));
    compile(&exclude, getenv(GW_EXCLUDE_VARIABLE));
    const char *given = getenv(GW_ITERATIONS_VARIABLE);
    ranges = given ? strdup(given) : NULL;
    /* Not linked, so that the program's choice of C++ library stands. */
    void *library = include.given || exclude.given ? dlopen("libstdc++.so.6", RTLD_LAZY) : NULL;
    demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
}

static bool matches(const char *symbol)
{
    char *readable = demangle ? gw_demangle_with(demangle, symbol) : NULL;
    const char *name = readable ? readable : symbol;
    bool result = (!include.given || !regexec(&include.regex, name, 0, NULL, 0)) &&
                  (!exclude.given || regexec(&exclude.regex, name, 0, NULL, 0));
    free(readable);
    return result;
}

/* Returns the key of the name's entry, with the lock held. */
static uint64_t lock_name(const char *symbol)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    uint64_t key = gw_hash_text(0, symbol) | 1;
    pthread_mutex_lock(&lock);
    struct gw_wordmap_entry *added =
        gw_wordmap_find(&names, key) ? NULL : gw_wordmap_add(&names, key);
    if (added)
        added->values[MATCHES] = matches(symbol);
    return key;
}

static bool count_launch(uint64_t key)
{
    struct gw_wordmap_entry *entry = gw_wordmap_find(&names, key);
    if (!entry)
        return true;
    uint64_t launch = ++entry->values[LAUNCHES];
    bool in_range = !ranges;
    for (char *at = (char *)ranges; at && *at && !in_range; at++) {
        uint64_t first = strtoull(at, &at, 10), last = *at ? strtoull(at + 1, &at, 10) : 0;
        in_range = first <= launch && launch <= last;
        at -= !*at;
    }
    return in_range && entry->values[MATCHES];
}

bool gw_filter_takes(const char *symbol)
{
    bool taken = count_launch(lock_name(symbol));
    pthread_mutex_unlock(&lock);
    return taken;
}

void gw_filter_learn(uint32_t kernel, const char *symbol)
{
    if (!gw_filter_is_for_trace())
        return;
    uint64_t key = lock_name(symbol);
    struct gw_wordmap_entry *entry = gw_wordmap_add(&name_of_kernel, kernel);
    if (entry)
        entry->values[0] = key;
    pthread_mutex_unlock(&lock);
}

bool gw_filter_traces(uint32_t kernel)
{
    if (GW_LIKELY(!gw_filter_is_for_trace()))
        return true;
    pthread_mutex_lock(&lock);
    const struct gw_wordmap_entry *entry = gw_wordmap_find(&name_of_kernel, kernel);
    bool taken = !entry || count_launch(entry->values[0]);
    pthread_mutex_unlock(&lock);
    if (!taken)
        GW_NOTE_ONCE(KERNELS_FILTERED);
    return taken;
}
