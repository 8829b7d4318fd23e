/* witness.c - telling the wrapper which signals the program got by itself */
#include "wrapper/witness.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "wrapper/descriptors.h"

enum { LOOK_MS = 250 }; /* how often it looks whether the program has left the group */

/* This waits for a wrapper that is behind. Meanwhile the kernel keeps further signals. */
static void tell(int channel, const struct gw_sighting *sighting)
{
    if (sighting->count)
        TEMP_FAILURE_RETRY(send(channel, sighting, sizeof *sighting, MSG_NOSIGNAL));
}

static void report(int channel, int signals, pid_t program)
{
    pid_t group = getpgid(program);
    /* Still in the group that the program has left: what came since may have missed it. */
    bool left_behind = group > 0 && group != getpgrp() && getpgrp() != getpid();
    if (left_behind)
        setpgid(0, 0);
    struct gw_sighting run = {0};
    for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info;) {
        if (!gw_sighting_is_of(&run, &info)) {
            tell(channel, &run);
            run = (struct gw_sighting){info.ssi_signo, info.ssi_pid, info.ssi_code, 0};
        }
        run.count += !left_behind;
    }
    tell(channel, &run);
}

static _Noreturn void watch(int channel, pid_t program)
{
    /* A signal to all that are called gpuwrap misses the program, so it must miss us too. */
    prctl(PR_SET_NAME, "gw-witness");
    gw_close_from(0, &channel, 1);
    sigset_t all;
    sigfillset(&all);
    for (int signals = signalfd(-1, &all, SFD_NONBLOCK);;) {
        struct pollfd waits[] = {{channel, POLLIN, 0}, {signals, POLLIN, 0}};
        struct gw_sighting answer = {0};
        poll(waits, 2, LOOK_MS);
        if (waits[0].revents && recv(channel, &answer.count, sizeof answer.count, 0) <= 0)
            _exit(0);
        report(channel, signals, program);
        tell(channel, &answer);
    }
}

struct gw_witness gw_witness_start(pid_t program)
{
    int pair[2];
    if (!gw_socket_pair(pair))
        return (struct gw_witness){.channel = -1};
    struct gw_witness witness = {fork(), pair[0]};
    if (!witness.pid)
        watch(pair[1], program);
    close(pair[1]);
    if (witness.pid < 0)
        gw_witness_stop(&witness);
    return witness;
}

void gw_witness_stop(struct gw_witness *witness)
{
    if (witness->channel >= 0)
        close(witness->channel);
    if (witness->pid > 0 && !kill(witness->pid, SIGKILL))
        waitpid(witness->pid, NULL, 0);
    *witness = (struct gw_witness){.channel = -1};
}
