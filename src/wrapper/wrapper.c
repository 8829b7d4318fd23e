/* wrapper.c - the wrapper's life: start, wait, let the recorder finish, end as the program did */
#include "wrapper/wrapper.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/vec.h"
#include "wrapper/channel.h"

enum {
    FAILED_RANK_S = 3, /* the launcher must hear of a failure promptly */
    STALL_S = 10,      /* without progress, as on a file system that hangs */
    LINGER_MARGIN_S = 5,
};

static double seconds_now(void)
{
    return gw_clock_ns(CLOCK_MONOTONIC) / 1e9;
}

/* `late_s`: how long before this rank's program ended the first rank had left. */
static double finishing_budget(const struct gw_wrapper *w, int status, int late_s)
{
    if (w->options.finish_timeout >= 0)
        return w->options.finish_timeout;
    int linger = w->launch.size != 1 ? w->launch.launcher->linger_s : 0;
    /* A job that is still there after the limit has had it lifted. */
    double budget =
        linger && late_s <= linger + LINGER_MARGIN_S ? linger - LINGER_MARGIN_S - late_s : 1e9;
    return status && w->launch.size != 1 ? GW_MIN(budget, FAILED_RANK_S) : budget;
}

static bool told_to_end(const struct gw_wrapper *w)
{
    struct signalfd_siginfo info;
    bool found = false;
    while (read(w->signals, &info, sizeof info) == sizeof info)
        found |= info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM || info.ssi_signo == SIGHUP;
    return found;
}

/* Returns NULL if the recorder ended by itself, or else why we stopped waiting. */
static const char *await_recorder(const struct gw_wrapper *w, int status)
{
    double start = seconds_now(), heard = start, budget = finishing_budget(w, status, 0);
    told_to_end(w); /* those were for the program */
    gw_channel_send(w->channel, GW_WORD_ENDED, status, 0, NULL);
    for (;;) {
        struct gw_message message;
        if (poll(&(struct pollfd){w->channel, POLLIN, 0}, 1, 100) > 0) {
            if (!gw_channel_receive(w->channel, &message))
                break;
            heard = seconds_now();
            if (message.word == GW_WORD_LATE)
                budget = GW_MIN(budget, finishing_budget(w, status, message.value));
        }
        double spent = seconds_now() - start;
        if (told_to_end(w))
            budget = GW_MIN(budget, spent + FAILED_RANK_S);
        /* Even with no time for results, the rings' last records are worth a moment. */
        if (spent > GW_MAX(budget, 0.5))
            return "ran out of time (see --finish-timeout)";
        if (seconds_now() - heard > STALL_S)
            return "makes no progress";
    }
    waitpid(w->recorder, &status, 0);
    return WIFSIGNALED(status) ? "has died" : NULL;
}

static _Noreturn void end_like(int status)
{
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    int number = WTERMSIG(status);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    prctl(PR_SET_DUMPABLE, 0); /* our core file would replace the program's */
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    _exit(128 + number);
}

void gw_wrapper_run(int argc, char **argv)
{
    struct gw_wrapper w = {.options = gw_options_parse(GW_RECORD, argv + (argc > 0)),
                           .launch = gw_launch_detect()};
    gw_wrapper_start(&w, argc, argv);
    int status = gw_wrapper_forward(&w);
    const char *trouble = w.recorder ? await_recorder(&w, status) : NULL;
    if (trouble) {
        if (waitpid(w.recorder, NULL, WNOHANG) == 0)
            kill(w.recorder, SIGKILL);
        gw_warn("rank %d's recorder %s; to get the results, run: gpuwrap merge %s", w.launch.rank,
                trouble, w.directory);
    }
    end_like(status);
}
