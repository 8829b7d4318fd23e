/* options.c - the table of options, and the parsing and help that derive from it */
#include "cli/options.h"

#include <ctype.h>
#include <math.h>
#include <stddef.h>
#include <strings.h>

#include "cli/pattern.h"
#include "cli/ranks.h"
#include "clock/source.h"
#include "config.h"
#include "journal/domains.h"
#include "journal/journal.h"
#include "journal/ring.h"
#include "util/vec.h"

enum kind { TEXT, PATTERN, RANKS, CLOCK, SIZE, SECONDS, SWITCH, DOMAINS, DOMAIN };

struct option {
    const char *name;
    char letter;
    unsigned commands;
    enum kind kind;
    size_t target; /* an offset in struct gw_options, or enum gw_domain bits */
    const char *value, *help;
};

#define FIELD(name) offsetof(struct gw_options, name)
#define HSA_DOMAINS                                                                                \
    (GW_DOMAIN_HSA_CORE | GW_DOMAIN_HSA_AMD | GW_DOMAIN_HSA_IMAGE | GW_DOMAIN_HSA_FINALIZER)
#define X(name, stem, on, help) | (on ? GW_DOMAIN_##name : 0)
enum { DEFAULT_DOMAINS = 0 GW_DOMAINS(X) };
#undef X
enum {
    RUNTIME_DOMAINS = (DEFAULT_DOMAINS & ~GW_DOMAIN_MPI) | GW_DOMAIN_ROCDECODE,
    SYSTEM_DOMAINS = RUNTIME_DOMAINS | GW_DOMAIN_HIP_COMPILER | HSA_DOMAINS,
};

static const struct option table[] = {
    {"output-directory", 'd', GW_RECORD | GW_MERGE, PATTERN, FIELD(directory), "DIR",
     "where results go (gpuwrap-PROGRAM-LAUNCH)"},
    {"output-file", 'o', GW_RECORD | GW_MERGE, PATTERN, FIELD(name), "NAME",
     "write NAME.otf2 and NAME.h5 (trace)"},
    {"ranks", 0, GW_RECORD, RANKS, FIELD(ranks), "LIST", "record only these, as in 0-3,17"},
    {"clock-source", 0, GW_RECORD, CLOCK, FIELD(clock), "cycles|raw",
     "what stamps events (cycles, if they are steady)"},
    {"clock-interface", 0, GW_RECORD, TEXT, FIELD(clock_interface), "NAME",
     "the network on which nodes compare clocks"},
    {"buffer-size", 0, GW_RECORD, SIZE, FIELD(buffer_size), "SIZE", "each thread's ring (512K)"},
    {"max-size", 0, GW_RECORD, SIZE, FIELD(max_size), "SIZE",
     "stop recording a rank when its journal is this big"},
    {"finish-timeout", 0, GW_RECORD, SECONDS, FIELD(finish_timeout), "SECONDS",
     "leave what takes longer to 'gpuwrap merge'"},
    {"keep-journals", 0, GW_RECORD | GW_MERGE, SWITCH, FIELD(keep_journals), NULL,
     "keep them after the archive is whole"},
    {"rocm-root", 0, GW_RECORD | GW_DOCTOR, TEXT, FIELD(rocm_root), "DIR",
     "run the program on this ROCm installation"},
    {"self-test", 0, GW_DOCTOR, SWITCH, FIELD(self_test), NULL,
     "trace a small GPU program and check the result"},
    {"runtime-trace", 'r', GW_RECORD, DOMAINS, RUNTIME_DOMAINS, NULL,
     "all but the HSA and HIP compiler calls"},
    {"sys-trace", 's', GW_RECORD, DOMAINS, SYSTEM_DOMAINS, NULL, "everything"},
    {"hip-trace", 0, GW_RECORD, DOMAINS, GW_DOMAIN_HIP_RUNTIME | GW_DOMAIN_HIP_COMPILER, NULL,
     "HIP runtime and compiler calls"},
    {"hsa-trace", 0, GW_RECORD, DOMAINS, HSA_DOMAINS, NULL, "all HSA calls"},
#define X(name, stem, on, help) {stem "-trace", 0, GW_RECORD, DOMAIN, GW_DOMAIN_##name, NULL, help},
    GW_DOMAINS(X)
#undef X
};
#define EACH_OPTION(o) for (const struct option *o = table; o < table + GW_LENGTH(table); o++)

struct parser {
    struct gw_options options;
    uint32_t asked, refused; /* domains */
};

static void print_help(enum gw_command command)
{
    puts("usage: gpuwrap [OPTIONS] [--] PROGRAM [ARG...]   record, as in: srun gpuwrap ./app\n"
         "       gpuwrap merge [OPTIONS] DIR...            make the results from journals\n"
         "       gpuwrap doctor [OPTIONS]                  what can be traced here\n");
    EACH_OPTION (o) {
        if (!(o->commands & command))
            continue;
        int width =
            o->letter ? printf("  -%c, --%s", o->letter, o->name) : printf("  --%s", o->name);
        width += o->value ? printf(" %s", o->value) : 0;
        printf("%*s%s\n", GW_MAX(30 - width, 1), "", o->help);
    }
    if (command == GW_RECORD)
        puts("\nNaming a GPU --*-trace option selects just those named; 'false' after one turns it "
             "off.");
    puts("Each option has a variable: --keep-journals is GPUWRAP_KEEP_JOURNALS=1.");
}

/* 1, 0, or -1 if the text is no truth value. */
static int truth(const char *text)
{
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    for (size_t i = 0; i < GW_LENGTH(words); i++)
        if (!strcasecmp(text, words[i]))
            return i % 2;
    return -1;
}

static uint64_t parse_size(const char *source, const char *text)
{
    static const char units[] = "KMGT";
    char *end;
    double size = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size *= (uint64_t)1 << 10 * (unit - units + 1);
        end++;
    }
    bool clean = !*end || !strcasecmp(end, "B") || (unit && !strcasecmp(end, "iB"));
    if (!clean || !(size >= 1 && size < 1e18))
        gw_usage_error("%s needs a size such as 512K or 2G, not '%s'", source, text);
    return size;
}

static double parse_seconds(const char *source, const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || (*end && strcmp(end, "s")) || !(seconds >= 0 && seconds < 1e9))
        gw_usage_error("%s needs a number of seconds, not '%s'", source, text);
    return seconds;
}

static enum gw_clock_source parse_clock(const char *source, const char *text)
{
    if (!strcasecmp(text, gw_clock_source_name(GW_CLOCK_RAW)))
        return GW_CLOCK_RAW;
    if (strcasecmp(text, gw_clock_source_name(GW_CLOCK_CYCLES)))
        gw_usage_error("%s must be 'cycles' or 'raw', not '%s'", source, text);
    if (!gw_clock_cycles_steady())
        gw_usage_error("%s: this machine has no steady cycle counter; use 'raw'", source);
    return GW_CLOCK_CYCLES;
}

static void apply(struct parser *p, const struct option *o, const char *source, const char *text)
{
    bool names_domains = o->kind == DOMAINS || o->kind == DOMAIN;
    void *field = (char *)&p->options + (names_domains ? 0 : o->target);
    if (!*text)
        gw_usage_error("%s needs a value", source);
    if (!o->value && truth(text) < 0)
        gw_usage_error("%s must be true or false, not '%s'", source, text);
    if (o->kind == PATTERN)
        gw_pattern_check(source, text);
    if (o->kind == RANKS && gw_ranks_count(text, 0, INT32_MAX) < 0)
        gw_usage_error("%s needs rising ranks such as 0-3,17, not '%s'", source, text);

    switch (o->kind) {
    case TEXT:
    case PATTERN:
    case RANKS:
        *(const char **)field = text;
        break;
    case CLOCK:
        *(enum gw_clock_source *)field = parse_clock(source, text);
        break;
    case SIZE:
        *(uint64_t *)field = parse_size(source, text);
        break;
    case SECONDS:
        *(double *)field = parse_seconds(source, text);
        break;
    case SWITCH:
        *(bool *)field = truth(text);
        break;
    case DOMAINS:
    case DOMAIN:
        p->asked = truth(text) ? p->asked | o->target : p->asked & ~o->target;
        p->refused = truth(text) ? p->refused & ~o->target : p->refused | o->target;
        break;
    }
}

static void apply_variables(struct parser *p, enum gw_command command)
{
    EACH_OPTION (o) {
        char variable[64];
        snprintf(variable, sizeof variable, "GPUWRAP_%s", o->name);
        for (char *c = variable; *c; c++)
            *c = *c == '-' ? '_' : toupper(*c);
        const char *text = getenv(variable);
        /* The variables that say where a job's results go don't redirect a later merge. */
        if (text && *text && o->commands & command && !(command == GW_MERGE && o->kind == PATTERN))
            apply(p, o, variable, text);
    }
}

/* Finds the option in `word`, and the value that is attached to it, if any. */
static const struct option *find(enum gw_command command, const char *word, const char **value)
{
    size_t length = strcspn(word, "=");
    EACH_OPTION (o) {
        if (!(o->commands & command))
            continue;
        if (word[1] == '-' && length - 2 == strlen(o->name) &&
            !strncmp(word + 2, o->name, length - 2)) {
            *value = word[length] ? word + length + 1 : NULL;
            return o;
        }
        if (word[1] == o->letter && (!word[2] || o->value)) {
            *value = word[2] ? word + 2 + (word[2] == '=') : NULL;
            return o;
        }
    }
    gw_usage_error("unknown option '%.*s'; see 'gpuwrap --help'", (int)length, word);
}

static void finish(struct parser *p)
{
    struct gw_options *options = &p->options;
    uint32_t chosen = p->asked & ~GW_DOMAIN_MPI ? p->asked | GW_DOMAIN_MPI : DEFAULT_DOMAINS;
    options->domains = chosen & ~p->refused;
    if (p->asked & GW_DOMAIN_HIP_RUNTIME)
        options->domains |= GW_DOMAIN_HIP_QUERY;

    uint64_t size = options->buffer_size;
    if (size < GW_RING_MIN_BYTES || size > GW_BLOCK_MAX_BYTES || size & (size - 1))
        gw_usage_error("--buffer-size must be a power of two from 32K to 64M");
    if (options->name && (strchr(options->name, '/') || *options->name == '.' ||
                          !strcmp(options->name, GW_JOURNAL_FOLDER) ||
                          !strcmp(options->name, GW_SUMMARY_FILE) || strlen(options->name) > 100))
        gw_usage_error("--output-file needs a plain name of up to 100 bytes, other than "
                       "'" GW_JOURNAL_FOLDER "'; give a folder with -d");
}

struct gw_options gw_options_parse(enum gw_command command, char **arguments)
{
    struct parser p = {.options = {
                           .clock = gw_clock_cycles_steady() ? GW_CLOCK_CYCLES : GW_CLOCK_RAW,
                           .buffer_size = 512 << 10,
                           .max_size = UINT64_MAX,
                           .finish_timeout = -1,
                       }};
    apply_variables(&p, command);
    /* A program's own options follow it; a subcommand's may follow its operands. */
    char **next = arguments, **operand = arguments;
    while (*next && strcmp(*next, "--")) {
        const char *word = *next, *value;
        if (word[0] != '-' || !word[1]) {
            if (command == GW_RECORD)
                break;
            *operand++ = *next++;
            continue;
        }
        if (!strcmp(word, "--help") || !strcmp(word, "-h")) {
            print_help(command);
            exit(0);
        }
        if (!strcmp(word, "--version")) {
            puts(PACKAGE_STRING);
            exit(0);
        }
        const struct option *o = find(command, *next++, &value);
        /* A truth value that is the last word is the program `true` or `false`. */
        if (!value && *next && (o->value || (truth(*next) >= 0 && next[1])))
            value = *next++;
        char source[64];
        snprintf(source, sizeof source, "--%s", o->name);
        apply(&p, o, source, value ? value : o->value ? "" : "true");
    }
    next += *next && !strcmp(*next, "--");
    p.options.operands = command == GW_RECORD ? next : arguments;
    if (command != GW_RECORD)
        while ((*operand++ = *next++))
            ;
    finish(&p);
    return p.options;
}
