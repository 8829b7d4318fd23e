/* plugin.c - making the usual command line from what a launcher's plugin has left */
#include "cli/plugin.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>
#include <wordexp.h>

#include "launchers/plugin.h"
#include "util/file.h"
#include "util/vec.h"
#include "wrapper/wrapper.h"

/* The task as the launcher would have started it. */
static struct {
    char **command;
    sigset_t mask;
    struct sigaction on_child;
} task;

static void run_untraced(void)
{
    sigaction(SIGCHLD, &task.on_child, NULL);
    sigprocmask(SIG_SETMASK, &task.mask, NULL);
    struct gw_path program;
    execvp(gw_find_program(*task.command, &program) ? *task.command : program.text, task.command);
}

/* A user's own gpuwrap has its way. The daemons of other launchers are no ranks, and one may have
 * only a part of its job below it. */
static bool is_left_alone(const char *command)
{
    const char *off = getenv(GW_PLUGIN_OFF);
    return (off && *off && strcmp(off, "0") != 0) ||
           strstr(" gpuwrap flux orted prted ", GW_PATH(" %s ", basename(command)));
}

/* A mistake in a site's settings must not keep its jobs from running. */
static void excuse_site(void)
{
    gw_log_level = GW_LOG_WARNING;
    gw_warn("running %s untraced: that is the site's default, which its administrator can mend",
            *task.command);
    run_untraced();
}

void gw_run_for_plugin(char **argv)
{
    char *program = gw_format("%s", getenv(GW_PLUGIN_PROGRAM));
    char *options = gw_format("%s", getenv(GW_PLUGIN_OPTIONS) ? getenv(GW_PLUGIN_OPTIONS) : "");
    unsetenv(GW_PLUGIN_PROGRAM);
    unsetenv(GW_PLUGIN_OPTIONS);
    const char *end = strstr(*argv, GW_PLUGIN_PATH_END);
    if (!end || strcmp(end, GW_PLUGIN_PATH_END) != 0) {
        GW_FREE_ALL(program, options);
        return;
    }
    if (*program)
        *argv = program;
    task.command = *program ? argv : argv + 1;
    if (*task.command && !strncmp(options, GW_PLUGIN_SITE, strlen(GW_PLUGIN_SITE))) {
        sigprocmask(SIG_SETMASK, NULL, &task.mask);
        sigaction(SIGCHLD, NULL, &task.on_child);
        if (is_left_alone(*task.command))
            run_untraced();
        gw_on_usage_error(excuse_site);
    }
    wordexp_t words;
    if (wordexp(options, &words, WRDE_NOCMD))
        gw_usage_error("can't split the options '%s' into words; check their quotes", options);
    GW_VEC(char *) line = {0};
    GW_PUSH(line, "gpuwrap");
    GW_APPEND(line, words.we_wordv, words.we_wordc);
    GW_PUSH(line, "--");
    for (char **word = task.command; *word; word++)
        GW_PUSH(line, *word);
    GW_PUSH(line, NULL);
    gw_wrapper_run(line.count - 1, line.at);
}
