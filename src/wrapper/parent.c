/* parent.c - being the program's parent in the launcher's stead
 *
 * The kernel tells a process that has asked for it (PR_SET_PDEATHSIG) when the thread that forked
 * it ends. So a thread forks the program, and ends when the launcher does. */
#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "util/thread.h"
#include "util/vec.h"
#include "wrapper/descriptors.h"
#include "wrapper/wrapper.h"

static const int timer_kinds[] = {ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF};

/* glibc takes this signal as the first thread starts, and hides it from sigaction(). */
enum { THREADS_SIGNAL = 33, SIGNAL_SET_BYTES = 8 };

/* What a process keeps through exec and not through fork, so that it was meant for the program. */
struct legacy {
    int death_signal, subreaper;
    struct itimerval timers[GW_LENGTH(timer_kinds)];
    uint64_t threads_action[4]; /* as the kernel has it */
};

struct birth {
    struct gw_wrapper *wrapper;
    void (*become)(const struct gw_wrapper *);
    struct legacy legacy;
    int gate[2]; /* holds the program until the witness is there */
    sem_t done;
};

static void take_legacy(struct legacy *legacy)
{
    prctl(PR_GET_PDEATHSIG, &legacy->death_signal);
    prctl(PR_GET_CHILD_SUBREAPER, &legacy->subreaper);
    syscall(SYS_rt_sigaction, THREADS_SIGNAL, NULL, legacy->threads_action, SIGNAL_SET_BYTES);
    for (size_t i = 0; i < GW_LENGTH(timer_kinds); i++)
        setitimer(timer_kinds[i], &(struct itimerval){0}, &legacy->timers[i]);
}

static void enter_legacy(const struct legacy *legacy)
{
    prctl(PR_SET_PDEATHSIG, legacy->death_signal);
    prctl(PR_SET_CHILD_SUBREAPER, legacy->subreaper);
    syscall(SYS_rt_sigaction, THREADS_SIGNAL, legacy->threads_action, NULL, SIGNAL_SET_BYTES);
    for (size_t i = 0; i < GW_LENGTH(timer_kinds); i++)
        setitimer(timer_kinds[i], &legacy->timers[i], NULL);
}

/* The program must die with the wrapper, and its death signal is its own to choose. When one end of
 * this pipe closes, the other signals its owner. Only the wrapper keeps them. */
static void tie_to(const int lifeline[2])
{
    for (int i = 0; i < 2; i++) {
        fcntl(lifeline[i], F_SETOWN, getpid());
        fcntl(lifeline[i], F_SETSIG, SIGKILL);
        fcntl(lifeline[i], F_SETFL, O_ASYNC);
    }
}

static void *bear(void *argument)
{
    struct birth *birth = argument;
    struct gw_wrapper *w = birth->wrapper;
    int gate = birth->gate[0];
    pid_t wrapper = getpid(), child = fork();
    if (!child) {
        close(birth->gate[1]);
        tie_to(w->lifeline);
        enter_legacy(&birth->legacy);
        setenv(GW_PARENT_VARIABLE, gw_format("%d %d %d", getpid(), wrapper, w->parent), 1);
        if (TEMP_FAILURE_RETRY(read(gate, &(char){0}, 1)) != 1)
            _exit(GW_EXIT_FAILURE);
        birth->become(w);
    }
    w->program = child;
    sem_post(&birth->done);
    while (child > 0 && sem_wait(&w->parent_died))
        ;
    return NULL;
}

bool gw_wrapper_bear(struct gw_wrapper *w, void (*become)(const struct gw_wrapper *))
{
    static struct birth birth;
    birth = (struct birth){.wrapper = w, .become = become};
    if (!gw_pipe(w->lifeline, 0) || !gw_socket_pair(birth.gate))
        return false;
    sem_init(&birth.done, 0, 0);
    sem_init(&w->parent_died, 0, 0);
    take_legacy(&birth.legacy);
    w->parent = getppid();
    prctl(PR_SET_PDEATHSIG, SIGCHLD);
    if (gw_try_thread(bear, &birth))
        while (sem_wait(&birth.done))
            ;
    close(birth.gate[0]);
    bool born = w->program > 0 && (w->witness = gw_witness_start(w->program)).channel >= 0;
    if (born)
        send(birth.gate[1], "", 1, MSG_NOSIGNAL);
    close(birth.gate[1]);
    if (born)
        return true;
    if (w->program > 0)
        waitpid(w->program, NULL, 0);
    enter_legacy(&birth.legacy);
    return false;
}

bool gw_wrapper_mourn(struct gw_wrapper *w, pid_t sender)
{
    bool from_parent = w->parent && sender == w->parent;
    if (w->parent && getppid() != w->parent) {
        w->parent = 0;
        prctl(PR_SET_PDEATHSIG, 0);
        sem_post(&w->parent_died);
    }
    return from_parent && !w->parent;
}
