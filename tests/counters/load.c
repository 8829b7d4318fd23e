/* load.c - known loads, each inside a marker range that says when it ran
 *
 *     load SCENE [NUMBER] */
#include <dlfcn.h>
#include <fcntl.h>
#include <gpuwrap/roctx.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "tests/rocm/require.h"

#if __has_attribute(noclone)
#define APART __attribute__((noinline, noclone))
#else
#define APART __attribute__((noinline))
#endif

static double number;

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void rest(const char *name)
{
    roctxRangePushA(name);
    usleep(450000);
    roctxRangePop();
}

/* A function would be a frame of its own, even if it were inlined. */
#define turn(turns)                                                                                \
    for (unsigned long i = 0, product = 3; i < (turns); i++, product *= product)                   \
    __asm__ volatile("" : "+r"(product))

static void spin(double length)
{
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + length;
         seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        turn(100000);
}

static void *spinning(void *unused)
{
    roctxRangePushA("spinning");
    spin(number);
    roctxRangePop();
    return unused;
}

static void *napping(void *unused)
{
    for (int i = 0; i < 500; i++)
        usleep(10);
    usleep(300000); /* a thread's last switches go with it */
    return unused;
}

/* Prints what the kernel counted, as "NAME VALUE" lines. */
static void phases(void)
{
    enum { GIB = 1 << 30, PAGES = 4096, IO_BYTES = 1 << 20 };
    rest("idle");
    spinning(NULL);
    rest("spun");

    roctxRangePushA("allocating");
    char *big = mmap(NULL, GIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(big != MAP_FAILED);
    madvise(big, GIB, MADV_HUGEPAGE);
    for (size_t at = 0; at < GIB; at += 4096)
        big[at] = 1;
    roctxRangePop();
    rest("holding");

    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    int zero = open("/dev/zero", O_RDWR);
    for (int i = 0; i < 30; i++)
        REQUIRE(read(zero, big, IO_BYTES) == IO_BYTES);
    for (int i = 0; i < 70; i++)
        REQUIRE(write(zero, big, IO_BYTES) == IO_BYTES);
    munmap(big, GIB);
    size_t page = sysconf(_SC_PAGESIZE);
    char *small =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(small, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        small[i * page] = 1;
    munmap(small, PAGES * page);
    pthread_t thread;
    pthread_create(&thread, NULL, napping, NULL);
    pthread_join(thread, NULL);
    getrusage(RUSAGE_SELF, &after);
    rest("freed");
    printf("minor_faults %ld\ncontext_switches %ld\n", after.ru_minflt - before.ru_minflt,
           after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw);
}

static void two_threads(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, spinning, NULL);
    spinning(NULL);
    spinning(NULL);
    pthread_join(thread, NULL);
}

static void writes(void)
{
    static char bytes[1 << 20];
    REQUIRE(write(open("/dev/null", O_WRONLY), bytes, sizeof bytes) == sizeof bytes);
    rest("written");
}

APART static void heavy(void)
{
    turn(7000000);
}

APART static void light(void)
{
    turn(3000000);
}

/* A frame that is realigned and of variable size has the hardest rules to unwind by. */
APART static void split_once(int size)
{
    _Alignas(64) volatile char aligned[64], variable[size];
    aligned[0] = variable[0] = 0;
    heavy();
    light();
    variable[0] = aligned[0];
}

APART static void *split(void *unused)
{
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + number;
         seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        split_once(100 + !!unused);
    return unused;
}

static void split_here(void)
{
    roctxRangePushA("split");
    split(NULL);
    roctxRangePop();
}

static void split_in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, split, NULL);
    pthread_join(thread, NULL);
}

/* Lives in the allocator and the loader, and in calls that any signal would make fail. */
static void *fragile(void *unused)
{
    for (double end = seconds(CLOCK_MONOTONIC) + number; seconds(CLOCK_MONOTONIC) < end;) {
        for (int i = 0; i < 1000; i++) {
            void *volatile memory = malloc(1 + i * 100);
            free(memory);
        }
        void *library = dlopen("libm.so.6", RTLD_NOW);
        REQUIRE(library && !dlclose(library));
        REQUIRE(!nanosleep(&(struct timespec){0, 1000}, NULL));
        REQUIRE(!poll(NULL, 0, 0));
    }
    return unused;
}

static void fragile_threads(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, fragile, NULL);
    fragile(NULL);
    pthread_join(thread, NULL);
}

/* Prints the share of its time that interruptions took. Those of over a millisecond are the turns
 * of other busy processes, and are left out. */
static void watch_clock(void)
{
    double last = seconds(CLOCK_MONOTONIC), own = 0, taken = 0;
    while (own < number) {
        double now = seconds(CLOCK_MONOTONIC), step = now - last;
        own += step < 0.5e-6 ? step : 0;
        taken += step >= 0.5e-6 && step < 1e-3 ? step : 0;
        last = now;
    }
    printf("%.9f\n", taken / own);
}

APART static void descend(int depth)
{
    volatile char frame[256] = {0};
    if (depth)
        descend(depth - 1);
    else
        watch_clock();
    frame[0]++;
}

static void interruptions(void)
{
    descend(20);
}

static void *sleeping(void *unused)
{
    for (;;)
        usleep(1000000);
    return unused;
}

/* As many threads as an MPI and a GPU runtime bring. */
static void idle(void)
{
    for (int i = 0; i < 7; i++)
        pthread_create(&(pthread_t){0}, NULL, sleeping, NULL);
    rest("idle");
    usleep(number * 1e6);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"phases", phases},
                  {"two-threads", two_threads},
                  {"writes", writes},
                  {"split", split_here},
                  {"interruptions", interruptions},
                  {"split-in-thread", split_in_thread},
                  {"idle", idle},
                  {"fragile", fragile_threads}};
    number = argc > 2 ? strtod(argv[2], NULL) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (!strcmp(argv[1], scenes[i].name)) {
            scenes[i].run();
            return 0;
        }
    return 2;
}
