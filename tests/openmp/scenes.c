/* scenes.c SCENE [COUNT] - OpenMP programs whose regions and waits are known. Threads sleep where
 * they would work, and the program prints what it has measured itself. */
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static long count;
static volatile long sink;

static double nap(int ms)
{
    double start = omp_get_wtime();
    usleep(1000 * ms);
    return omp_get_wtime() - start;
}

/* One of three threads is late, and then the master goes on alone. */
static void uneven(void)
{
    double late = 0, start = omp_get_wtime();
    for (int i = 0; i < 4; i++) {
#pragma omp parallel num_threads(3) /* line: uneven */
        if (omp_get_thread_num() == 1)
            late += nap(20);
    }
    printf("%f %f\n", late, omp_get_wtime() - start);
    nap(100);
}

static void waits(void)
{
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
    for (int i = 0; i < count; i++) {
        omp_set_lock(&lock); /* line: lock */
        sink++;
        omp_unset_lock(&lock);
#pragma omp critical(own)
        sink++;
        if (i < 5) {
#pragma omp barrier /* line: barrier */
        }
    }
}

/* Each kind of construct has its own entry into GCC's runtime. */
static void kinds(void)
{
    long sum = 0;
#pragma omp parallel for schedule(dynamic) num_threads(2)
    for (int i = 0; i < 100; i++)
        __atomic_fetch_add(&sum, i, __ATOMIC_RELAXED);
#pragma omp parallel for schedule(guided, 3) num_threads(2) reduction(+ : sum)
    for (int i = 0; i < 100; i++)
        sum += i;
#pragma omp parallel sections num_threads(2) reduction(+ : sum)
    {
#pragma omp section
        sum += 1;
#pragma omp section
        sum += 2;
    }
#pragma omp parallel num_threads(2) reduction(task, + : sum)
    {
#pragma omp task in_reduction(+ : sum)
        sum += 10;
    }
#pragma omp parallel if (0)
    sum += 100;
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
    __atomic_fetch_add(&sum, 1000, __ATOMIC_RELAXED);
    printf("%ld\n", sum);
}

/* The workers do these in the closing barrier. */
static void tasks(void)
{
    double slept = 0;
#pragma omp parallel num_threads(3)
#pragma omp master
    for (int i = 0; i < 9; i++) {
#pragma omp task shared(slept)
        {
            double length = nap(10);
#pragma omp atomic
            slept += length;
        }
    }
    printf("%f\n", slept);
}

static void tiny_regions(int threads)
{
    for (long i = 0; i < count; i++) {
#pragma omp parallel num_threads(threads)
        sink = i;
    }
}

/* Long regions follow the short ones, and short ones come last. */
static void flood(void)
{
    tiny_regions(1);
    uneven();
    count = 200;
    tiny_regions(2);
}

static void killed(void)
{
    flood();
    raise(SIGKILL);
}

static void forked(void)
{
#pragma omp parallel num_threads(1)
    if (fork())
        wait(NULL);
    else
        sink = -1;
    count = 3;
    if (sink < 0)
        tiny_regions(1);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"uneven", uneven}, {"waits", waits},   {"kinds", kinds},  {"tasks", tasks},
                  {"flood", flood},   {"killed", killed}, {"forked", forked}};
    count = argc > 2 ? atol(argv[2]) : 0;
    setvbuf(stdout, NULL, _IONBF, 0);
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (!strcmp(argv[1], scenes[i].name)) {
            scenes[i].run();
            return 0;
        }
    return 2;
}
