/* interrupted.c - markers that signals interrupt, and plain ones for a child to make
 *
 * Usage: interrupted handler | jumps | ranges COUNT MICROSECONDS */
#include <gpuwrap/roctx.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t signals;
static sigjmp_buf start;

static void mark(int unused)
{
    (void)unused;
    roctxMark("tick"); // NOLINT(bugprone-signal-handler): it is what is being tested
    signals++;
}

static void marks_in_handler(void)
{
    signal(SIGALRM, mark);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    long own = 0;
    for (; signals < 300; own++)
        roctxMark("spin");
    signal(SIGALRM, SIG_IGN);
    printf("%d %ld\n", (int)signals, own);
}

static void jump(int unused)
{
    (void)unused;
    siglongjmp(start, 1);
}

static void *mark_afterwards(void *name)
{
    for (int i = 0; i < 1000; i++)
        roctxMark(name);
    return NULL;
}

/* New names take the probe's lock, so that jumps leave that too. */
static void jumps_from_handler(void)
{
    static volatile unsigned made;
    roctxMark("first");
    signal(SIGALRM, jump);
    sigsetjmp(start, 1);
    if (signals++ < 200) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 100}}, NULL);
        for (;; made++)
            roctxMark(signals % 2 ? "spin" : (char[]){'a' + made % 26, 'a' + made / 26 % 26, 0});
    }
    pthread_t thread;
    pthread_create(&thread, NULL, mark_afterwards, "on another thread");
    pthread_join(thread, NULL);
    mark_afterwards("afterwards");
}

int main(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], "handler"))
        marks_in_handler();
    else if (argc == 2)
        jumps_from_handler();
    for (int i = 0; argc == 4 && i < atoi(argv[2]); i++) {
        roctxRangePush("range");
        usleep(atoi(argv[3]));
        roctxRangePop();
    }
    return 0;
}
