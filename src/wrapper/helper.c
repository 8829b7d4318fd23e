/* helper.c - running a private program and reading what it prints */
#include "wrapper/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "options/install.h"
#include "util/file.h"
#include "util/vec.h"

static struct gw_answer ask(const char *path, char *const arguments[], bool is_ours)
{
    enum { CHUNK = 4096 };
    GW_VEC(char) text = {0};
    GW_RESERVE(text, CHUNK + 1);
    int ends[2], status = -1;
    if (!pipe2(ends, O_CLOEXEC)) {
        /* A launcher may leave SIGCHLD ignored, which would discard the status. */
        struct sigaction before;
        sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &before);
        pid_t pid;
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        if (!is_ours) {
            posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
            posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        }
        bool started = !posix_spawn(&pid, path, &actions, NULL, arguments, environ);
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        for (ssize_t got;
             (got = TEMP_FAILURE_RETRY(read(ends[0], text.at + text.count, CHUNK))) > 0;) {
            text.count += got;
            GW_RESERVE(text, text.count + CHUNK + 1);
        }
        close(ends[0]);
        if (started)
            TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
        sigaction(SIGCHLD, &before, NULL);
    }
    text.at[text.count] = 0;
    return (struct gw_answer){text.at, text.count,
                              WIFEXITED(status) ? WEXITSTATUS(status) : GW_EXIT_FAILURE};
}

struct gw_answer gw_helper_ask(char *const arguments[])
{
    return ask(GW_PATH("%s/%s", gw_install_private(), *arguments), arguments, true);
}

struct gw_answer gw_helper_ask_other(char *const arguments[])
{
    return ask(*arguments, arguments, false);
}
