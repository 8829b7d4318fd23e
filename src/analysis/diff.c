/* diff.c - what changed from one report to another */
#include <math.h>

#include "analysis/report/author.h"
#include "analysis/report/layout.h"

/* clang-format off */
#define CHANGE                                                                                     \
    {"before", "before", GW_SECONDS}, {"after", "after", GW_SECONDS},                              \
    {"change", "change", GW_SECONDS | GW_SIGNED}, {"ratio", "", GW_PERCENT | GW_SIGNED}
#define CALLS {"calls_before", "calls", GW_NUMBER}, {"calls_after", "after", GW_NUMBER}

/* Rows are the same if these fields are. Times are per rank, so that two sizes of job compare. */
static const struct section {
    const char *identity[2], *measure, *label;
    struct gw_table_layout layout;
} sections[] = {
    {{"name", ""}, "seconds", "label",
     {"breakdown", "Breakdown", {CHANGE, {"label", "", GW_WORDS}}, .whole = true}},
    {{"kind", "rank"}, "seconds", "headline",
     {"findings", "Findings", {CHANGE, {"rank", "rank", GW_RANK}, {"kind", "kind", GW_WORDS}}, .whole = true}},
    {{"name", ""}, "mean", "label",
     {"waits", "Wait states (time per rank)", {CHANGE, {"label", "state", GW_WORDS}}, .whole = true}},
    {{"name", "kind"}, "mean", "label",
     {"regions", "Regions and kernels (time per rank)", {CHANGE, CALLS, {"label", "name", GW_WORDS}}, .whole = false}},
    {{"name", ""}, "mean", "name",
     {"copies", "Copies (time per rank)", {CHANGE, CALLS, {"label", "direction", GW_WORDS}}, .whole = true}},
};
/* clang-format on */

static json_t *change_of(double before, double after)
{
    return json_pack("{sf sf sf sf so}", "before", before, "after", after, "change", after - before,
                     "size", fabs(after - before), "ratio",
                     before > 0 ? json_real(after / before - 1) : json_null());
}

/* Adds the rows to `pairs`, an object with an array of two rows for each identity. */
static void gather(json_t *pairs, const struct section *section, const json_t *report, size_t side)
{
    size_t i;
    json_t *row;
    json_array_foreach(json_object_get(report, section->layout.key), i, row)
    {
        json_t *identity = json_pack("[O? O?]", json_object_get(row, section->identity[0]),
                                     json_object_get(row, section->identity[1]));
        char *key = json_dumps(identity, JSON_COMPACT);
        if (!json_object_get(pairs, key))
            json_object_set_new(pairs, key, json_pack("[n n]"));
        json_array_set(json_object_get(pairs, key), side, row);
        json_decref(identity);
        free(key);
    }
}

static void compare(json_t *diff, const struct section *section, const json_t *before,
                    const json_t *after)
{
    json_t *pairs = json_object(), *rows = json_array(), *pair;
    gather(pairs, section, before, 0);
    gather(pairs, section, after, 1);
    const char *key;
    json_object_foreach(pairs, key, pair)
    {
        const json_t *old = json_array_get(pair, 0), *new = json_array_get(pair, 1);
        const json_t *any = json_is_null(new) ? old : new;
        double was = gw_json_number(old, section->measure),
               is = gw_json_number(new, section->measure);
        if (!was && !is && !json_object_get(any, "calls"))
            continue;
        json_t *row = change_of(was, is);
        for (size_t i = 0; i < GW_LENGTH(section->identity) && *section->identity[i]; i++)
            json_object_set(row, section->identity[i], json_object_get(any, section->identity[i]));
        json_object_set(row, "label", json_object_get(any, section->label));
        if (json_object_get(any, "calls")) {
            json_object_set_new(row, "calls_before",
                                json_integer(json_integer_value(json_object_get(old, "calls"))));
            json_object_set_new(row, "calls_after",
                                json_integer(json_integer_value(json_object_get(new, "calls"))));
        }
        json_array_append_new(rows, row);
    }
    gw_add_table(diff, section->layout.key, rows, "size", SIZE_MAX);
    json_decref(pairs);
}

static json_t *side_of(const json_t *report)
{
    static const char *const keys[] = {"trace", "complete", "ranks", "seconds", "efficiency"};
    json_t *side = json_object();
    for (size_t i = 0; i < GW_LENGTH(keys); i++)
        json_object_set(side, keys[i], json_object_get(report, keys[i]));
    return side;
}

json_t *gw_diff(const json_t *before, const json_t *after)
{
    json_t *diff =
        json_pack("{so so so}", "before", side_of(before), "after", side_of(after), "wall",
                  change_of(gw_json_number(before, "seconds"), gw_json_number(after, "seconds")));
    for (size_t i = 0; i < GW_LENGTH(sections); i++)
        compare(diff, &sections[i], before, after);
    return diff;
}

static void print_side(const struct gw_sheet *sheet, const json_t *diff, const char *key)
{
    const json_t *side = json_object_get(diff, key);
    char *time = gw_cell_text(json_object_get(side, "seconds"), GW_SECONDS);
    double ranks = gw_json_number(side, "ranks");
    fprintf(sheet->out, "  %-6s %8s, %.0f rank%s%s: ", key, time, ranks, ranks == 1 ? "" : "s",
            json_is_true(json_object_get(side, "complete")) ? "" : ", INCOMPLETE");
    gw_sheet_text(sheet, GW_PLAIN, gw_json_text(side, "trace"));
    fputc('\n', sheet->out);
    free(time);
}

void gw_diff_print(FILE *out, const json_t *diff, size_t rows, bool colour)
{
    const struct gw_sheet sheet = {out, rows, colour};
    const json_t *wall = json_object_get(diff, "wall");
    double change = gw_json_number(wall, "change");
    char *size = gw_cell_text(json_object_get(wall, "size"), GW_SECONDS);
    char *ratio = gw_cell_text(json_object_get(wall, "ratio"), GW_PERCENT | GW_SIGNED);
    char *verdict = change ? gw_format("gpuwrap: the second run is %s %s (%s)", size,
                                       change > 0 ? "slower" : "faster", ratio)
                           : gw_format("gpuwrap: both runs take as long");
    gw_sheet_text(&sheet, change > 0 ? GW_ALARM : GW_CALM, verdict);
    fputc('\n', out);
    print_side(&sheet, diff, "before");
    print_side(&sheet, diff, "after");
    for (size_t i = 0; i < GW_LENGTH(sections); i++)
        gw_sheet_table(&sheet, diff, &sections[i].layout);
    free(verdict);
    free(ratio);
    free(size);
}
