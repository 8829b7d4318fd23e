/* subject.c - a program without MPI that does what tracers get wrong; one mode per test */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "ledger.h"

extern int roctxRangePushA(const char *) __attribute__((weak));
extern int roctxRangePop(void) __attribute__((weak));

static char **arguments;

static void push(const char *name)
{
    if (roctxRangePushA)
        roctxRangePushA(name);
}

static void pop(void)
{
    if (roctxRangePop)
        roctxRangePop();
}

static void region(const char *name)
{
    push(name);
    pop();
}

static void touch(const char *path)
{
    close(open(path, O_WRONLY | O_CREAT, 0666));
}

static void await_file(const char *path)
{
    while (access(path, F_OK))
        usleep(5000);
}

/* Prints all that a wrapper might change. */
static int state(void)
{
    char text[4096];
    sigset_t mask;
    errno = EDOM;
    region("state");
    printf("errno %d\ncwd %s\numask %o\n", errno, getcwd(text, sizeof text), umask(0));
    for (char **word = arguments; *word; word++)
        printf("argument <%s>\n", *word);
    sigprocmask(SIG_SETMASK, NULL, &mask);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (!sigaction(number, NULL, &action) && (action.sa_handler || sigismember(&mask, number)))
            printf("signal %d: ignored %d, blocked %d\n", number, action.sa_handler == SIG_IGN,
                   sigismember(&mask, number));
    }
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        getrlimit(resource, &limit);
        printf("limit %d: %lu %lu\n", resource, limit.rlim_cur, limit.rlim_max);
    }
    for (int fd = 0; fd < 256; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("descriptor %d\n", fd);
    printf("children %d\n", waitpid(-1, NULL, WNOHANG));
    printf("preloaded %d\n", !!dlsym(RTLD_DEFAULT, "skew_is_loaded"));
    while (fgets(text, sizeof text, stdin))
        printf("input %s", text);
    return 0;
}

static volatile sig_atomic_t arrivals[NSIG];

static void count(int number)
{
    int saved = errno, fd = open("arrived", O_WRONLY | O_CREAT | O_APPEND, 0666);
    arrivals[number]++;
    if (write(fd, "", 1) != 1)
        _exit(1);
    close(fd);
    errno = saved;
}

/* signals [group|session]: counts signals until the file "stop" appears. Each adds a byte to the
 * file "arrived". */
static int signals(void)
{
    const char *rank =
        getenv("SLURM_PROCID") ? getenv("SLURM_PROCID") : getenv("OMPI_COMM_WORLD_RANK");
    char ready[64];
    if (arguments[2] && (strcmp(arguments[2], "group") ? setsid() : setpgid(0, 0)) < 0)
        return 1;
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){.sa_handler = count}, NULL);
    region("signals");
    snprintf(ready, sizeof ready, "ready%s", rank ? rank : "");
    touch(ready);
    await_file("stop");
    for (int number = 1; number < NSIG; number++)
        if (arrivals[number])
            printf("signal %d: %d\n", number, arrivals[number]);
    return 0;
}

/* regions COUNT [WAIT-FOR]: as fast as it can. With WAIT-FOR, one region, then COUNT once that
 * file appears, then one more once "stop" appears. */
static int regions(void)
{
    if (arguments[3]) {
        region("first");
        touch("ready");
        await_file(arguments[3]);
    }
    for (long i = strtol(arguments[2], NULL, 10); i > 0; i--)
        region("work");
    if (arguments[3]) {
        touch("done");
        await_file("stop");
        region("last");
    }
    puts("result 42");
    return 0;
}

static void *short_thread(void *name)
{
    region(name);
    return NULL;
}

/* threads COUNT: one after the other. */
static int threads(void)
{
    for (long i = strtol(arguments[2], NULL, 10); i > 0; i--) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, short_thread, "thread") || pthread_join(thread, NULL))
            return 1;
    }
    return 0;
}

static void *busy_thread(void *stop)
{
    char name[32];
    /* New names make it take the probe's lock, which a fork may then find held. */
    for (int i = 0; !__atomic_load_n((int *)stop, __ATOMIC_RELAXED); i++) {
        snprintf(name, sizeof name, "busy %d", i % 20000);
        region(name);
        if (i >= 20000) /* or slow forks would make a huge trace */
            usleep(100);
    }
    return NULL;
}

static int succeeded(pid_t child)
{
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

static int family(void)
{
    pthread_t thread;
    static int stop, good;
    pid_t child;
    push("parent");
    pthread_create(&thread, NULL, busy_thread, &stop);
    for (int i = 0; i < 10; i++) {
        if (!(child = fork())) {
            region("forked");
            _exit(0);
        }
        good += succeeded(child);
    }
    __atomic_store_n(&stop, 1, __ATOMIC_RELAXED);
    pthread_join(thread, NULL);

    /* This runs no fork handler, so the child still has its parent's writer. */
    if (!(child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))) {
        region("cloned");
        _exit(0);
    }
    good += succeeded(child);

    char *named[] = {arguments[0], "named", "spawned", NULL}, *silent[] = {"true", NULL};
    good += !posix_spawn(&child, *named, NULL, NULL, named, environ) && succeeded(child);
    good += !posix_spawnp(&child, *silent, NULL, NULL, silent, environ) && succeeded(child);
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is what is being tested */
    if (!(child = vfork())) {
        execl(arguments[0], arguments[0], "named", "vforked", NULL);
        _exit(1);
    }
    good += succeeded(child);
    pop();
    printf("%d children succeeded\n", good);
    fflush(stdout);

    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    if (chdir("/") || pthread_create(&thread, NULL, short_thread, "after closing") ||
        pthread_join(thread, NULL))
        return 1;
    return execl(arguments[0], arguments[0], "named", "execed", NULL);
}

static const char *destructor_region;

__attribute__((destructor)) static void at_the_very_end(void)
{
    if (destructor_region)
        region(destructor_region);
}

/* named NAME...: a region for each, and one from a destructor. */
static int named(void)
{
    for (char **name = arguments + 2; *name; name++)
        region(*name);
    destructor_region = "destructor";
    return 0;
}

/* die SIGNAL: inside an open region. */
static int die(void)
{
    region("before");
    push("fatal");
    return raise(strtol(arguments[2], NULL, 10));
}

/* Leaves a child that goes on recording until "stop" appears. */
static int leave_child(void)
{
    region("parent");
    if (fork()) {
        await_file("ready");
        return 0;
    }
    for (int fd = 0; fd < 10; fd++)
        close(fd);
    region("child");
    touch("ready");
    await_file("stop");
    for (int i = 0; i < 200000; i++)
        region("late");
    touch("done");
    _exit(0);
}

/* Lasts long enough for recorders to compare their clocks. */
static int nap(void)
{
    push("asleep");
    sleep(1);
    pop();
    return 0;
}

/* ledger FILE MILLISECONDS */
static int keep_ledger(void)
{
    struct ledger *ledger = ledger_open(arguments[2]);
    while (ledger_tick(ledger) < strtol(arguments[3], NULL, 10)) {
        push("work");
        ledger->entered++;
        usleep(200);
        pop();
        ledger->finished++;
    }
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } modes[] = {{"state", state},       {"signals", signals},         {"regions", regions},
                 {"threads", threads},   {"family", family},           {"named", named},
                 {"die", die},           {"leave-child", leave_child}, {"nap", nap},
                 {"ledger", keep_ledger}};
    arguments = argv;
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++)
        if (!strcmp(argv[1], modes[i].name))
            return modes[i].run();
    return 2;
}
