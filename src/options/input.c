/* input.c - reading rocprofv3's input files: pmc: lines, JSON and YAML */
#include "options/input.h"

#include <ctype.h>
#include <jansson.h>
#include <strings.h>
#include <yaml.h>

#include "options/table.h"
#include "util/file.h"

#define NO_JOB "a job is needed here, such as {\"pmc\": [\"SQ_WAVES\"]}"

enum { MAX_BYTES = 1 << 20, MAX_NESTING = 4 };

struct input {
    const char *path;
    const char
        *unit; /* by which a place in it is given: "line", or "job" where lines are unknown */
    long chosen, passes; /* the pass being read is the last */
    struct gw_options checked;
    gw_words words;
};

#define REFUSE(in, line, format, ...)                                                              \
    gw_usage_error("%s, %s %zu: " format, (in)->path, (in)->unit, (size_t)(line), ##__VA_ARGS__)

static void add(struct input *in, size_t line, const struct gw_option *option, const char *value)
{
    char *source = gw_format("%s, %s %zu: %s", in->path, in->unit, line, option->name);
    bool on;
    if (option->row != GW_ROW_IGNORED)
        gw_option_store(option,
                        option->row == GW_ROW_FIELD ? (char *)&in->checked + option->target
                                                    : (char *)&on,
                        source, value);
    if (in->passes == GW_MAX(in->chosen, 1))
        GW_PUSH(in->words, gw_format("--%s=%s", option->name, value));
    free(source);
}

static void read_counters(struct input *in, size_t line, char *text)
{
    const struct gw_option *pmc = gw_option_named(GW_RECORD, "pmc", 3);
    size_t count = 0;
    for (char *name; (name = strsep(&text, " \t,;"));) {
        for (const char *c = name; *c; c++)
            if (!isalnum((unsigned char)*c) && !strchr("_.[]", *c))
                REFUSE(in, line, "'%.100s' is not a counter's name", name);
        if (*name && ++count)
            add(in, line, pmc, name);
    }
    if (!count)
        REFUSE(in, line, "no counter follows 'pmc:'");
}

static void read_lines(struct input *in, char *text, size_t size)
{
    static const char blanks[] = " \t";
    if (strlen(text) != size)
        REFUSE(in, 1, "this is not plain text; save it as UTF-8");
    for (size_t number = 1; *text; number++) {
        char *line = text + strspn(text, blanks), *end = text + strcspn(text, "\r\n");
        text = end + (end[0] == '\r' && end[1] == '\n') + (*end != 0);
        *end = 0;
        *strchrnul(line, '#') = 0;
        if (!line[strspn(line, " \t,;")])
            continue;
        char *colon = strncasecmp(line, "pmc", 3) ? line : line + 3 + strspn(line + 3, blanks);
        if (colon == line || *colon != ':')
            REFUSE(in, number,
                   "'pmc: COUNTER...' is needed, not '%.100s'; a JSON or YAML file must "
                   "have a name that ends in .json, .yaml or .yml",
                   line);
        in->passes++;
        read_counters(in, number, colon + 1);
    }
}

static const struct gw_option *option_of(const struct input *in, size_t place, const char *key)
{
    char name[101];
    snprintf(name, sizeof name, "%s", key);
    for (char *c = name; *c; c++)
        *c = tolower((unsigned char)*c);
    const struct gw_option *option = gw_option_named(GW_RECORD, name, strlen(name));
    if (!option || !strcmp(name, "input") || !strcmp(name, "pass"))
        REFUSE(in, place, "'%s' is no option of a job; see 'gpuwrap --help-all'", name);
    return option;
}

/* ---- JSON ---- */

static void read_json_value(struct input *in, const struct gw_option *option, const json_t *value)
{
    if (json_is_array(value) && gw_option_is_list(option)) {
        for (size_t i = 0; i < json_array_size(value); i++)
            read_json_value(in, option, json_array_get(value, i));
    } else if (json_is_array(value) || json_is_object(value)) {
        REFUSE(in, in->passes, "%s needs a single value", option->name);
    } else if (!json_is_null(value)) {
        char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        add(in, in->passes, option, json_is_string(value) ? json_string_value(value) : text);
        free(text);
    }
}

static void read_json(struct input *in, const char *text, size_t size)
{
    json_error_t error;
    json_t *root = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error), *value;
    if (!root)
        REFUSE(in, error.line, "%s", error.text);
    const char *key = json_object_iter_key(json_object_iter(root));
    json_t *jobs = json_object_size(root) == 1 ? json_object_get(root, key) : NULL;
    if (!json_is_array(jobs) || strcasecmp(key, "jobs"))
        REFUSE(in, 1, "the file must hold one list, 'jobs'");
    in->unit = "job";
    while ((size_t)in->passes < json_array_size(jobs)) {
        json_t *job = json_array_get(jobs, in->passes++);
        if (!json_is_object(job))
            REFUSE(in, in->passes, NO_JOB);
        json_object_foreach (job, key, value)
            read_json_value(in, option_of(in, in->passes, key), value);
    }
    json_decref(root);
}

/* ---- YAML ---- */

#define LINE(node) ((node)->start_mark.line + 1)
#define EACH_ITEM(item, node)                                                                      \
    for (yaml_node_item_t *item = (node)->data.sequence.items.start;                               \
         item < (node)->data.sequence.items.top; item++)
#define EACH_PAIR(pair, node)                                                                      \
    for (yaml_node_pair_t *pair = (node)->data.mapping.pairs.start;                                \
         pair < (node)->data.mapping.pairs.top; pair++)

static char *scalar(const struct input *in, const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        REFUSE(in, LINE(node), "a single value is needed here");
    return (char *)node->data.scalar.value;
}

/* Ranges of launches come as [1, 2, [5-8]]. An alias may lead to a node again, or into itself. */
static void read_value(struct input *in, yaml_document_t *document, const struct gw_option *option,
                       yaml_node_t *node, int depth)
{
    if (node->type != YAML_SEQUENCE_NODE || !gw_option_is_list(option)) {
        add(in, LINE(node), option, scalar(in, node));
        return;
    }
    EACH_ITEM (item, node) {
        yaml_node_t *inner = yaml_document_get_node(document, *item);
        if (depth == MAX_NESTING || (inner < node && inner->type != YAML_SCALAR_NODE))
            REFUSE(in, LINE(node), "a plain list of values is needed here");
        read_value(in, document, option, inner, depth + 1);
    }
}

static void read_job(struct input *in, yaml_document_t *document, const yaml_node_t *job)
{
    if (job->type != YAML_MAPPING_NODE)
        REFUSE(in, LINE(job), NO_JOB);
    in->passes++;
    EACH_PAIR (pair, job) {
        const yaml_node_t *key = yaml_document_get_node(document, pair->key);
        const struct gw_option *option = option_of(in, LINE(key), scalar(in, key));
        read_value(in, document, option, yaml_document_get_node(document, pair->value), 0);
    }
}

static void read_yaml(struct input *in, const char *text, size_t size)
{
    yaml_parser_t parser;
    yaml_document_t document, second;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
    if (!yaml_parser_load(&parser, &document) || !yaml_parser_load(&parser, &second))
        REFUSE(in, parser.problem_mark.line + 1, "%s", parser.problem);
    if (yaml_document_get_root_node(&second))
        REFUSE(in, second.start_mark.line + 1, "a second document; list all jobs in the first");
    const yaml_node_t *root = yaml_document_get_root_node(&document), *jobs = NULL;
    if (root && root->type == YAML_MAPPING_NODE)
        EACH_PAIR (pair, root) {
            const yaml_node_t *key = yaml_document_get_node(&document, pair->key);
            if (jobs || strcasecmp(scalar(in, key), "jobs"))
                REFUSE(in, LINE(key), "'%.100s' is out of place: the file holds one list, 'jobs'",
                       scalar(in, key));
            jobs = yaml_document_get_node(&document, pair->value);
        }
    if (!jobs || jobs->type != YAML_SEQUENCE_NODE)
        REFUSE(in, root ? LINE(root) : 1, "a list named 'jobs' is needed");
    EACH_ITEM (item, jobs)
        read_job(in, &document, yaml_document_get_node(&document, *item));
    yaml_document_delete(&second);
    yaml_document_delete(&document);
    yaml_parser_delete(&parser);
}

int gw_input_command(char **arguments)
{
    static struct input in;
    static char text[MAX_BYTES + 2];
    in = (struct input){arguments[0], "line", strtol(arguments[1], NULL, 10),
                        .checked = gw_option_defaults};
    ssize_t size = gw_read_text(in.path, text, sizeof text);
    if (size < 0)
        gw_usage_error("--input: can't read %s: %m", in.path);
    if (size > MAX_BYTES)
        gw_usage_error("--input: %s is beyond the limit of 1 MiB", in.path);
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t skipped = strncmp(text, byte_order_mark, 3) ? 0 : 3;
    const char *suffix = strrchr(basename(in.path), '.');
    if (suffix && !strcasecmp(suffix, ".json"))
        read_json(&in, text + skipped, size - skipped);
    else if (suffix && (!strcasecmp(suffix, ".yaml") || !strcasecmp(suffix, ".yml")))
        read_yaml(&in, text, size);
    else
        read_lines(&in, text + skipped, size - skipped);

    if (!in.passes)
        gw_usage_error("--input: %s has no job and no pmc: line", in.path);
    if (in.chosen > in.passes)
        gw_usage_error("--pass %ld: %s has only %ld", in.chosen, in.path, in.passes);
    if (in.chosen < 0 && in.passes > 1)
        gw_usage_error(
            "%s has %ld passes, and a rank can't run again alone; choose one with --pass", in.path,
            in.passes);
    GW_EACH (word, in.words)
        fwrite(*word, strlen(*word) + 1, 1, stdout);
    return fflush(stdout) ? GW_EXIT_FAILURE : 0;
}
