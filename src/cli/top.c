/* top.c - `gpuwrap top`: where the ranks of a running job are */
#include <sys/ioctl.h>
#include <unistd.h>

#include "analysis/report/draft.h"
#include "journal/folder.h"
#include "live/nodes.h"
#include "live/overview.h"
#include "options/options.h"

enum { FIRST_STATUS_MS = 3000, LOOK_MS = 100, USUAL_LINES = 24, HEAD_LINES = 6 };
#define USUAL_HANG_NS (300 * GW_NS_PER_S)

/* NULL if no rank has a status. Sets the time between two. */
static json_t *look(const char *directory, int64_t *interval)
{
    struct gw_namer namer;
    gw_namer_open(&namer);
    struct gw_overview all = {&namer, .now = gw_clock_ns(CLOCK_REALTIME)};
    struct gw_node_census census = gw_nodes_read(directory, GW_STATUS_FILE, gw_overview_add, &all);
    json_t *description = NULL;
    if (census.unreadable && !all.recorders)
        gw_die("the statuses in %s are damaged, or of a later gpuwrap", directory);
    if (all.ranks.count) {
        gw_namer_resolve(&namer);
        description = gw_overview_describe(
            &all,
            gw_overview_hangs(&all, all.head.hang_after ? all.head.hang_after : USUAL_HANG_NS));
        *interval = all.head.interval;
    }
    gw_overview_free(&all);
    gw_namer_close(&namer);
    return description;
}

static void print(const json_t *view, size_t rows)
{
    const json_t *recent = json_object_get(view, "recent");
    double ranks = gw_json_number(view, "ranks"), nodes = gw_json_number(view, "nodes");
    bool is_running = json_is_true(json_object_get(view, "running"));
    printf("gpuwrap: %s rank%s on %s node%s, %s%s\n", GW_COUNT(ranks), ranks == 1 ? "" : "s",
           GW_COUNT(nodes), nodes == 1 ? "" : "s",
           GW_TIME(gw_json_number(view, "seconds") * GW_NS_PER_S),
           json_is_true(json_object_get(view, "hung")) ? "; the job seems to hang"
           : is_running                                ? ""
                                                       : "; the job has ended, or was killed");
    if (is_running)
        printf("  lately, %.0f%% of the time goes to communication and waiting%s\n",
               100 * gw_json_number(recent, "communicating"),
               gw_json_number(recent, "gpu")
                   ? GW_PATH(", and GPUs compute for %.0f%%", 100 * gw_json_number(recent, "gpu"))
                   : "");
    gw_print_groups(stdout, view, "", rows);
    gw_print_suspect(stdout, view, rows);
}

static bool is_at_work(const char *directory)
{
    return gw_folder_has_journals(directory) && gw_folder_has_active(directory);
}

int gw_top_command(char **arguments)
{
    struct gw_options options = gw_options_parse(GW_TOP, arguments);
    const char *directory = *options.operands;
    if (!directory || options.operands[1])
        gw_usage_error("top needs the output directory of one running job");
    if (access(directory, R_OK | X_OK))
        gw_die("can't read %s: %m", directory);
    int64_t interval = 0;
    json_t *view;
    for (int waited = 0; !(view = look(directory, &interval)); waited += LOOK_MS) {
        if (!is_at_work(directory) || waited >= FIRST_STATUS_MS)
            gw_die(is_at_work(directory) ? "no rank has written its status to %s yet"
                   : gw_folder_is_claimed(directory) || gw_folder_mode(directory)
                       ? "the job in %s has ended; 'gpuwrap report' says how it went"
                       : "%s is not a job's output directory",
                   directory);
        gw_sleep_ms(LOOK_MS);
    }
    bool redraws = isatty(STDOUT_FILENO) && !options.once && !options.json;
    for (bool goes_on = true; view; view = goes_on ? look(directory, &interval) : NULL) {
        struct winsize screen = {.ws_row = USUAL_LINES};
        size_t rows = options.rows;
        if (redraws && !ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) && screen.ws_row > HEAD_LINES + 2)
            rows = GW_MIN(rows, (screen.ws_row - HEAD_LINES) / 2u);
        fputs(redraws ? "\033[H\033[J" : "", stdout);
        if (options.json) {
            json_dumpf(view, stdout, JSON_REAL_PRECISION(12));
            putchar('\n');
        } else {
            print(view, rows);
        }
        if (fflush(stdout) || ferror(stdout))
            gw_die("can't write the output: %m");
        goes_on = !options.once && json_is_true(json_object_get(view, "running"));
        json_decref(view);
        if (goes_on)
            gw_sleep_ms(GW_MAX(interval / GW_NS_PER_MS, 1000));
    }
    return 0;
}
