/* forward.c - passing on the signals that the program did not get by itself */
#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/file.h"
#include "util/vec.h"
#include "wrapper/channel.h"
#include "wrapper/descriptors.h"
#include "wrapper/wrapper.h"

enum {
    GRACE_MS = 50,     /* for a sender that goes through the job pid by pid */
    PATIENCE_MS = 500, /* for a witness that has not been scheduled */
    MEMORY_MS = 2000,  /* a sighting older than this is of a signal that the wrapper never got */
    BATCH = 4096,      /* signals taken at a time, so that a flood can't hide the program's end */
};

struct copy {
    struct signalfd_siginfo info;
    int64_t time;
};

struct tally {
    struct gw_sighting of;
    int64_t time; /* of the last; 0 once it has been used up */
};

/* Each of our copies of a signal waits out the grace. Then we ping the witness, and at its answer
 * pass on those that it has not seen. */
struct forwarder {
    struct gw_wrapper *wrapper;
    GW_VEC(struct copy) copies;
    GW_VEC(struct tally) tallies;
    uint32_t pings, answers;
    int64_t pinged, heard; /* `pinged` is 0 unless a ping is under way */
    int asked_to_stop;     /* the job-control signal that came last, if no SIGCONT has followed */
    bool program_stopped;
};

static void block_on_return(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    sigfillset(&((ucontext_t *)context)->uc_sigmask);
}

/* A library that the user preloads may have started threads, which would take our signals. Only a
 * thread itself can change its mask, so each is made to run a handler that does. */
void gw_wrapper_block_signals(struct gw_wrapper *w)
{
    struct sigaction action = {.sa_sigaction = block_on_return,
                               .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    sigprocmask(SIG_SETMASK, &action.sa_mask, &w->user_mask);
    sigaction(SIGCHLD, &action, &w->user_sigchld);
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return;
    for (struct dirent *entry; (entry = readdir(threads));) {
        long thread = strtol(entry->d_name, NULL, 10);
        if (thread && thread != getpid())
            syscall(SYS_tgkill, getpid(), thread, SIGCHLD);
    }
    closedir(threads);
}

static void hear_recorder(struct gw_wrapper *w)
{
    struct gw_message message;
    if (gw_channel_receive(w->channel, &message))
        return;
    close(w->channel);
    w->channel = -1;
    w->recorder = 0;
    gw_warn("rank %d's recorder has died, and its program goes on untraced; afterwards, run: "
            "gpuwrap merge %s",
            w->launch.rank, w->directory);
}

static struct tally *tally_of(struct forwarder *f, const struct signalfd_siginfo *info)
{
    GW_EACH (tally, f->tallies)
        if (tally->of.count && gw_sighting_is_of(&tally->of, info))
            return tally;
    return NULL;
}

static void hear_witness(struct forwarder *f, int64_t now)
{
    struct gw_witness *witness = &f->wrapper->witness;
    struct gw_sighting sighting;
    ssize_t size;
    while ((size = recv(witness->channel, &sighting, sizeof sighting, MSG_DONTWAIT)) > 0) {
        struct tally *tally = tally_of(f, &(struct signalfd_siginfo){.ssi_signo = sighting.signal,
                                                                     .ssi_pid = sighting.sender,
                                                                     .ssi_code = sighting.code});
        f->heard = now;
        if (!sighting.signal) {
            f->answers = sighting.count;
        } else if (tally) {
            tally->of.count += sighting.count;
            tally->time = now;
        } else {
            GW_PUSH(f->tallies, {sighting, now});
        }
    }
    if (!size || errno == ECONNRESET) {
        gw_witness_stop(witness);
        *witness = gw_witness_start(f->wrapper->program);
    }
}

static void take_signals(struct forwarder *f, int64_t now)
{
    struct signalfd_siginfo info;
    for (int i = 0; i < BATCH && read(f->wrapper->signals, &info, sizeof info) > 0; i++) {
        int signal = info.ssi_signo;
        pid_t sender = info.ssi_pid;
        if (signal == SIGCHLD && (gw_wrapper_mourn(f->wrapper, sender) || info.ssi_code > 0))
            continue;
        if (sender == getpid())
            continue;
        if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU || signal == SIGCONT)
            f->asked_to_stop = signal == SIGCONT ? 0 : signal;
        if (signal == SIGTERM && sender != f->wrapper->program)
            gw_channel_send(f->wrapper->channel, GW_MESSAGE_STOPPING, 0, NULL);
        GW_PUSH(f->copies, {info, now});
    }
}

/* Returns false if the receiver's queue is full. */
static bool pass_on(pid_t program, const struct signalfd_siginfo *info)
{
    /* What the program sends to its parent is meant for ours. */
    pid_t target = (pid_t)info->ssi_pid == program ? getppid() : program;
    if (target <= 0)
        return true;
    if (info->ssi_code != SI_QUEUE) {
        kill(target, info->ssi_signo);
        return true;
    }
    siginfo_t whole = {.si_signo = info->ssi_signo, .si_code = SI_QUEUE};
    whole.si_pid = info->ssi_pid;
    whole.si_uid = info->ssi_uid;
    whole.si_value.sival_ptr = (void *)(uintptr_t)info->ssi_ptr;
    return !syscall(SYS_rt_sigqueueinfo, target, whole.si_signo, &whole) || errno != EAGAIN;
}

/* Real-time signals queue, so each has a sighting of its own. Others merge while they are pending,
 * differently in each process, so one sighting stands for all copies, and one copy for all. */
static void settle(struct forwarder *f, int64_t now)
{
    size_t kept = 0;
    bool full = false;
    GW_EACH (copy, f->copies) {
        struct tally *tally = tally_of(f, &copy->info);
        if (tally && (int)copy->info.ssi_signo >= SIGRTMIN) {
            tally->of.count--;
        } else if (tally) {
            tally->time = 0;
        } else if (copy->time + GRACE_MS > f->pinged || full) {
            f->copies.at[kept++] = *copy;
        } else if (!pass_on(f->wrapper->program, &copy->info)) {
            full = true;
            f->copies.at[kept++] = (struct copy){copy->info, now};
        }
    }
    f->copies.count = kept;
    f->pinged = 0;
}

static void forget_sightings(struct forwarder *f, int64_t now)
{
    int64_t oldest = (f->copies.count ? f->copies.at->time : now) - MEMORY_MS;
    size_t kept = 0;
    GW_EACH (tally, f->tallies)
        if (tally->of.count && tally->time && tally->time > oldest)
            f->tallies.at[kept++] = *tally;
    f->tallies.count = kept;
}

/* Takes the next step for the copies that wait. Returns the milliseconds to the one after, or -1.
 */
static int advance(struct forwarder *f, int64_t now)
{
    int channel = f->wrapper->witness.channel;
    if (f->pinged && (f->answers == f->pings || now >= f->heard + PATIENCE_MS || channel < 0))
        settle(f, now);
    forget_sightings(f, now);
    if (!f->copies.count)
        return -1;
    if (!f->pinged && now < f->copies.at->time + GRACE_MS)
        return f->copies.at->time + GRACE_MS - now;
    if (!f->pinged) {
        f->pinged = f->heard = now;
        f->pings++;
        send(channel, &f->pings, sizeof f->pings, MSG_NOSIGNAL | MSG_DONTWAIT);
    }
    return channel < 0 ? 0 : f->heard + PATIENCE_MS - now;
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

static struct gw_io own_io(bool with_this_reading)
{
    char text[256];
    struct gw_io io = {0};
    ssize_t length = gw_read_text("/proc/self/io", text, sizeof text);
    if (gw_io_parse(text, &io) && with_this_reading)
        io.read += length;
    return io;
}

/* Only root may open the totals of a process that has ended. But reaping it adds them to ours. */
static pid_t reap(struct gw_wrapper *w, int *status)
{
    enum { CHANGES = WNOHANG | WUNTRACED | WCONTINUED };
    siginfo_t info = {0};
    if (waitid(P_PID, w->program, &info, WEXITED | WNOWAIT | CHANGES) || !info.si_pid)
        return 0;
    struct gw_io before = own_io(true);
    pid_t changed = waitpid(w->program, status, CHANGES);
    struct gw_io after = own_io(false);
    if (before.read && after.read > before.read)
        w->io = (struct gw_io){after.read - before.read, after.written - before.written};
    return changed;
}

int gw_wrapper_forward(struct gw_wrapper *w)
{
    struct forwarder f = {.wrapper = w};
    for (int timeout = -1;;) {
        int status;
        while (reap(w, &status) > 0) {
            if (WIFEXITED(status) || WIFSIGNALED(status)) {
                free(f.copies.at);
                free(f.tallies.at);
                return status;
            }
            f.program_stopped = WIFSTOPPED(status);
        }
        stop_with_program(&f);

        struct pollfd waits[] = {{w->channel, POLLIN, 0},
                                 {w->signals, POLLIN, 0},
                                 {w->witness.channel, POLLIN, 0},
                                 {w->errors, POLLIN, 0}};
        poll(waits, GW_LENGTH(waits), timeout);
        int64_t now = gw_clock_ms();
        gw_relay(&w->errors);
        if (waits[0].revents)
            hear_recorder(w);
        hear_witness(&f, now);
        take_signals(&f, now);
        timeout = advance(&f, now);
    }
}
