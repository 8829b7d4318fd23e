/* scene.h - what the compiled scenes share. Each runs as `PROGRAM SCENE fault|twin`, does a fixed
 * amount of work, and prints how long its loop took. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Work is done by macros, so that it bears the names of functions such as these. */
#define NAMED static __attribute__((noinline))
#define REQUIRE(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))
#define REPEAT(i, count) for (int i = 0; i < (count); i++)
#define WORLD MPI_COMM_WORLD

struct scene {
    const char *name;
    void (*run)(void);
};

static int rank, size;
static bool faulty;

/* About this many milliseconds of a core at 2.6 GHz. */
#define compute(ms)                                                                                \
    do {                                                                                           \
        double x = 1;                                                                              \
        for (long left = (long)((ms)*450000); left > 0; left--)                                    \
            x = x * 0.999 + 0.5;                                                                   \
        volatile double kept = x;                                                                  \
        (void)kept;                                                                                \
    } while (0)

/* Stands for work where there are more ranks than cores. */
#define nap(ms) usleep((useconds_t)((ms)*1000))

static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static inline void meet(void)
{
    double value = 1;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

/* `start` is when the timed part began, or 0 if that is the loop alone. */
static int play(const char *name, const struct scene *scene, double start)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    while (scene->name && strcmp(scene->name, name))
        scene++;
    REQUIRE(scene->name);
    MPI_Barrier(WORLD);
    if (start == 0)
        start = now();
    scene->run();
    MPI_Barrier(WORLD);
    if (rank == 0)
        printf("Loop time of %f\n", now() - start);
    return MPI_Finalize();
}
