/* planted.h - what the programs with a planted fault share
 *
 * Each runs as PROGRAM SCENE fault|healthy. A busy machine stretches any fault, so a scene measures
 * the one that it really had, and prints "size SECONDS". */
#ifndef PLANTED_H
#define PLANTED_H

#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#include "tests/rocm/require.h"

struct scene {
    const char *name;
    void (*play)(void);
};

static int rank, size;
static bool faulty;
static long length; /* of a scene for benchmarks, which takes a number instead */

static inline double seconds_on(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static inline double now(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

/* Work that needs no core. Returns how long it took. */
static inline double nap(int ms)
{
    double start = now();
    usleep(ms * 1000);
    return now() - start;
}

static inline void tell_size(double seconds)
{
    printf("size %f\n", seconds);
    fflush(stdout);
}

static inline int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The size is how much longer the slowest rank worked than the median of the others. */
static inline void tell_excess(double worked)
{
    double all[64];
    REQUIRE(size >= 2 && size <= 64);
    MPI_Gather(&worked, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        qsort(all, size, sizeof *all, compare_times);
        tell_size(all[size - 1] - all[(size - 2) / 2]);
    }
}

static inline void meet(void)
{
    double value = 0;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

/* If there is a fault, an alarm will end all ranks. */
static inline void end_after_hang(void)
{
    enum { HANG_MS = 800 };
    if (rank == 0)
        tell_size(HANG_MS / 1e3);
    meet();
    if (faulty)
        OK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = HANG_MS * 1000}, NULL));
}

static inline int play(int argc, char **argv, const struct scene *scene)
{
    REQUIRE(argc == 3);
    while (scene->name && strcmp(scene->name, argv[1]))
        scene++;
    REQUIRE(scene->name);
    faulty = !strcmp(argv[2], "fault");
    length = strtol(argv[2], NULL, 10);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    scene->play();
    MPI_Finalize();
    return 0;
}

#endif
