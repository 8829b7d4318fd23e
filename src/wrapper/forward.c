/* forward.c - passing on the signals that the program did not get by itself */
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/vec.h"
#include "wrapper/witness.h"
#include "wrapper/wrapper.h"

enum {
    GRACE_MS = 50,     /* for a sender that goes through the job pid by pid */
    PATIENCE_MS = 500, /* for a witness that has not been scheduled */
    MEMORY_MS = 2000,  /* a report older than this is of a signal that the wrapper never got */
};

struct forwarder {
    struct gw_wrapper *wrapper;
    struct report {
        int signal;
        pid_t sender;
        int64_t time;
    } reports[256];
    size_t next_report;
    int32_t pings, pongs;
    int asked_to_stop; /* the job-control signal that came last, if no SIGCONT has followed */
    bool program_stopped;
};

static void replace_witness(struct gw_wrapper *w)
{
    int pair[2];
    close(w->channel);
    w->channel = -1;
    if (!w->recorder)
        return;
    gw_warn("rank %d's recorder has died, and its program goes on untraced; afterwards, run: "
            "gpuwrap merge %s",
            w->launch.rank, w->directory);
    w->recorder = 0;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair))
        return;
    if (!fork()) {
        close(pair[0]);
        close(STDERR_FILENO);
        gw_witness_stand_in(pair[1], w->program);
    }
    close(pair[1]);
    w->channel = pair[0];
}

/* Waits for one message from the witness; false if there was none in time. */
static bool listen_to_witness(struct forwarder *f, int64_t timeout_ms)
{
    struct gw_wrapper *w = f->wrapper;
    struct gw_message message;
    if (w->channel < 0 ||
        poll(&(struct pollfd){w->channel, POLLIN, 0}, 1, GW_MAX(timeout_ms, 0)) <= 0)
        return false;
    if (!gw_channel_receive(w->channel, &message))
        replace_witness(w);
    else if (message.word == GW_WORD_PONG)
        f->pongs = message.value;
    else if (message.word == GW_WORD_SIGNAL)
        f->reports[f->next_report++ % GW_LENGTH(f->reports)] =
            (struct report){message.value, message.sender, gw_clock_ms()};
    return true;
}

static bool take_report(struct forwarder *f, const struct signalfd_siginfo *info)
{
    for (struct report *r = f->reports; r < f->reports + GW_LENGTH(f->reports); r++)
        if (r->signal == (int)info->ssi_signo && r->sender == (pid_t)info->ssi_pid &&
            gw_clock_ms() - r->time < MEMORY_MS) {
            r->signal = 0;
            return true;
        }
    return false;
}

static bool witnessed(struct forwarder *f, const struct signalfd_siginfo *info, int64_t arrival)
{
    do {
        if (take_report(f, info))
            return true;
    } while (listen_to_witness(f, arrival + GRACE_MS - gw_clock_ms()));
    gw_channel_send(f->wrapper->channel, GW_WORD_PING, ++f->pings, 0, NULL);
    while (f->pongs != f->pings && listen_to_witness(f, arrival + PATIENCE_MS - gw_clock_ms()))
        ;
    return take_report(f, info);
}

static void pass_on(struct forwarder *f, const struct signalfd_siginfo *info, int64_t arrival)
{
    int signal = info->ssi_signo;
    pid_t program = f->wrapper->program, sender = info->ssi_pid;
    if (sender == getpid() || (signal == SIGCHLD && info->ssi_code > 0))
        return;
    if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU || signal == SIGCONT)
        f->asked_to_stop = signal == SIGCONT ? 0 : signal;
    if (witnessed(f, info, arrival))
        return;
    /* What the program sends to its parent is meant for ours. */
    pid_t target = sender == program ? getppid() : program;
    if (info->ssi_code == SI_QUEUE)
        sigqueue(target, signal, (union sigval){.sival_ptr = (void *)(uintptr_t)info->ssi_ptr});
    else if (target > 0)
        kill(target, signal);
}

/* Shows the shell a stopped job. A program that was stopped by its own pid may be continued by it
 * too, which we would never learn, so this waits for a job-control signal to us as well. */
static void stop_with_program(struct forwarder *f)
{
    sigset_t one, pending;
    sigpending(&pending);
    if (!f->asked_to_stop || !f->program_stopped || sigismember(&pending, SIGCONT))
        return;
    sigemptyset(&one);
    sigaddset(&one, f->asked_to_stop);
    signal(f->asked_to_stop, SIG_DFL);
    raise(f->asked_to_stop);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
    f->asked_to_stop = 0;
}

int gw_wrapper_forward(struct gw_wrapper *w)
{
    struct forwarder f = {.wrapper = w};
    for (;;) {
        int status;
        while (waitpid(w->program, &status, WNOHANG | WUNTRACED | WCONTINUED) > 0) {
            if (WIFEXITED(status) || WIFSIGNALED(status))
                return status;
            f.program_stopped = WIFSTOPPED(status);
        }
        stop_with_program(&f);

        struct pollfd waits[] = {{w->signals, POLLIN, 0}, {w->channel, POLLIN, 0}};
        struct signalfd_siginfo batch[64];
        poll(waits, 2, -1);
        ssize_t size = read(w->signals, batch, sizeof batch);
        int64_t arrival = gw_clock_ms();
        for (ssize_t i = 0; i < size / (ssize_t)sizeof *batch; i++)
            pass_on(&f, &batch[i], arrival);
        listen_to_witness(&f, 0);
    }
}
