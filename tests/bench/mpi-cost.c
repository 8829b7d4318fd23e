/* mpi-cost.c - how many nanoseconds a tracer adds to MPI calls
 *
 *     mpi-cost BATCHES ITERATIONS CASE...
 *
 * Each case runs through the PMPI_ names, which no tracer sees, and through the MPI_ names, in
 * alternating batches. Rank 0 prints the mean of each per iteration, so rare costs such as emptying
 * a buffer count, and then its peak memory in KiB. A warm-up batch comes first. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { TAG = 1, NEVER_SENT };

static int rank;

#define LOOPS(P)                                                                                   \
    static void comm_rank_##P(int n)                                                               \
    {                                                                                              \
        for (int own; n--;)                                                                        \
            P##_Comm_rank(MPI_COMM_WORLD, &own);                                                   \
    }                                                                                              \
    static void iprobe_##P(int n)                                                                  \
    {                                                                                              \
        for (int found; n--;)                                                                      \
            P##_Iprobe(MPI_ANY_SOURCE, NEVER_SENT, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);     \
    }                                                                                              \
    static void self_p2p_##P(int n)                                                                \
    {                                                                                              \
        MPI_Request request;                                                                       \
        for (double in, out = 1; n--;) {                                                           \
            P##_Irecv(&in, 1, MPI_DOUBLE, rank, TAG, MPI_COMM_WORLD, &request);                    \
            P##_Send(&out, 1, MPI_DOUBLE, rank, TAG, MPI_COMM_WORLD);                              \
            P##_Wait(&request, MPI_STATUS_IGNORE);                                                 \
        }                                                                                          \
    }                                                                                              \
    static void pingpong_##P(int n)                                                                \
    {                                                                                              \
        for (double ball = 1; n--;) {                                                              \
            if (rank == 0)                                                                         \
                P##_Send(&ball, 1, MPI_DOUBLE, 1, TAG, MPI_COMM_WORLD);                            \
            P##_Recv(&ball, 1, MPI_DOUBLE, !rank, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);         \
            if (rank == 1)                                                                         \
                P##_Send(&ball, 1, MPI_DOUBLE, 0, TAG, MPI_COMM_WORLD);                            \
        }                                                                                          \
    }                                                                                              \
    static void allreduce_##P(int n)                                                               \
    {                                                                                              \
        for (double term = 1, sum; n--;)                                                           \
            P##_Allreduce(&term, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);                    \
    }
LOOPS(PMPI)
LOOPS(MPI)

typedef void loop(int iterations);

/* From mpi-cost.F90, if that is linked. */
#define FORTRAN_CASES(X) X(iprobe_mpi) X(self_p2p_mpi) X(iprobe_f08) X(self_p2p_f08)
#define X(name) __attribute__((weak)) loop name##_PMPI, name##_MPI;
FORTRAN_CASES(X)
#undef X

#define X(name) {#name, {name##_PMPI, name##_MPI}},
static const struct {
    const char *name;
    loop *loops[2];
} cases[] = {X(comm_rank) X(iprobe) X(self_p2p) X(pingpong) X(allreduce) FORTRAN_CASES(X)};
enum { CASE_COUNT = sizeof cases / sizeof *cases };

static double time_batch(loop *run, int iterations)
{
    struct timespec start, end;
    PMPI_Barrier(MPI_COMM_WORLD);
    clock_gettime(CLOCK_MONOTONIC, &start);
    run(iterations);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / iterations;
}

static long peak_kib(void)
{
    char line[256];
    long peak = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (!strncmp(line, "VmHWM:", 6))
            peak = atol(line + 6);
    if (status)
        fclose(status);
    return peak;
}

static int is_named(const char *name, char **arguments)
{
    while (*arguments && strcmp(*arguments, name))
        arguments++;
    return *arguments != NULL;
}

int main(int argc, char **argv)
{
    if (argc < 4 || atoi(argv[1]) < 1 || atoi(argv[2]) < 1) {
        fputs("usage: mpi-cost BATCHES ITERATIONS CASE...\n", stderr);
        return 2;
    }
    int batches = atoi(argv[1]), iterations = atoi(argv[2]);
    double sums[CASE_COUNT][2] = {0};
    MPI_Init(NULL, NULL);
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* The cases take turns too, so that a change in the machine's speed meets them all. */
    for (int batch = 0; batch <= batches; batch++)
        for (int i = 0; i < CASE_COUNT; i++)
            for (int way = 0; way < 2 && is_named(cases[i].name, argv + 3); way++)
                sums[i][way] += (batch > 0) * time_batch(cases[i].loops[way], iterations);
    for (int i = 0; i < CASE_COUNT && !rank; i++)
        if (is_named(cases[i].name, argv + 3))
            printf("cost %s %f %f\n", cases[i].name, sums[i][0] / batches, sums[i][1] / batches);
    if (!rank)
        printf("peak %ld\n", peak_kib());
    return MPI_Finalize();
}
