/* witness.c - telling the wrapper which signals the program got by itself */
#include "wrapper/witness.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

struct gw_witness gw_witness_start(int channel, pid_t program)
{
    sigset_t all;
    sigfillset(&all);
    return (struct gw_witness){channel, signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC), program};
}

void gw_witness_report(const struct gw_witness *witness)
{
    pid_t group = witness->program ? getpgid(witness->program) : -1;
    /* Still in the group that the program has left: what came since may have missed it. */
    bool left_behind = group > 0 && group != getpgrp() && getpgrp() != getpid();
    if (left_behind)
        setpgid(0, 0);
    struct signalfd_siginfo info;
    while (read(witness->signals, &info, sizeof info) == sizeof info)
        if (witness->program && !left_behind)
            gw_channel_send(witness->channel, GW_WORD_SIGNAL, info.ssi_signo, info.ssi_pid, NULL);
}

void gw_witness_answer(const struct gw_witness *witness, const struct gw_message *ping)
{
    gw_witness_report(witness);
    gw_channel_send(witness->channel, GW_WORD_PONG, ping->value, 0, NULL);
}

void gw_witness_stand_in(int channel, pid_t program)
{
    struct gw_witness witness = gw_witness_start(channel, program);
    for (;;) {
        struct pollfd waits[] = {{channel, POLLIN, 0}, {witness.signals, POLLIN, 0}};
        struct gw_message message;
        poll(waits, 2, 100);
        gw_witness_report(&witness);
        if (!waits[0].revents)
            continue;
        if (!gw_channel_receive(channel, &message) || message.word != GW_WORD_PING)
            _exit(0);
        gw_witness_answer(&witness, &message);
    }
}
