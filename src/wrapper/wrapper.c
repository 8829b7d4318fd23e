/* wrapper.c - the wrapper's life: start, wait, let the recorder finish, end as the program did */
#include "wrapper/wrapper.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "options/install.h"
#include "util/vec.h"
#include "wrapper/channel.h"
#include "wrapper/descriptors.h"
#include "wrapper/helper.h"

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
static const char *await_recorder(struct gw_wrapper *w, int status)
{
    double start = seconds_now(), heard = start, budget = finishing_budget(w, status, 0);
    told_to_end(w); /* those were for the program */
    gw_channel_send(w->channel, GW_MESSAGE_ENDED, status, NULL);
    for (;;) {
        struct gw_message message;
        struct pollfd waits[] = {{w->channel, POLLIN, 0}, {w->errors, POLLIN, 0}};
        poll(waits, GW_LENGTH(waits), 100);
        gw_relay(&w->errors);
        if (waits[0].revents) {
            if (!gw_channel_receive(w->channel, &message))
                break;
            heard = seconds_now();
            if (message.kind == GW_MESSAGE_LATE)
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
    gw_relay(&w->errors);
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

/* The command line with the options of its -i file ahead of the others. */
static char **with_input(const struct gw_options *options, int *argc, char **argv)
{
    char *pass = gw_format("%" PRId64, options->pass);
    struct gw_answer answer =
        gw_helper_ask((char *[]){GW_RECORDER_FILE, "input", (char *)options->input, pass, NULL});
    free(pass);
    if (answer.status == GW_EXIT_USAGE)
        _exit(GW_EXIT_USAGE);
    if (answer.status)
        gw_usage_error("--input: the recorder, which reads it, does not run; see 'gpuwrap doctor'");
    GW_VEC(char *) line = {0};
    GW_PUSH(line, *argv);
    for (size_t at = 0; at < answer.size; at += strlen(answer.text + at) + 1)
        GW_PUSH(line, answer.text + at);
    while (*argv)
        GW_PUSH(line, *++argv);
    *argc = line.count - 1;
    return line.at;
}

void gw_wrapper_run(int argc, char **argv)
{
    struct gw_wrapper w = {.options = gw_options_parse(GW_RECORD, argv + (argc > 0)),
                           .launch = gw_launch_detect()};
    if (w.options.input) {
        argv = with_input(&w.options, &argc, argv);
        w.options = gw_options_parse(GW_RECORD, argv + 1);
    }
    gw_wrapper_start(&w, argc, argv);
    int status = gw_wrapper_forward(&w);
    gw_info("rank %d's program has ended with %s %d", w.launch.rank,
            WIFSIGNALED(status) ? "signal" : "status",
            WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    int failure = status && w.launch.size != 1 ? gw_failure_note(&w.launch) : -1;
    gw_witness_stop(&w.witness);
    const char *trouble = w.recorder ? await_recorder(&w, status) : NULL;
    if (trouble) {
        if (waitpid(w.recorder, NULL, WNOHANG) == 0)
            kill(w.recorder, SIGKILL);
        gw_warn("rank %d's recorder %s; to get the results, run: gpuwrap merge %s", w.launch.rank,
                trouble, w.directory);
    }
    gw_failure_await_turn(failure, FAILED_RANK_S);
    end_like(status);
}
