/* requests.c - times calls on COUNT requests, in CPU nanoseconds a call: requests COUNT
 *
 * Built with -DFORTRAN, it makes them through the Fortran binding. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 9, CALLS = 40, BUSY = 4, FULL_ROUNDS = 15 };

static int count, buffer, flag, found, *indices;

#ifdef FORTRAN
static MPI_Fint *requests, error;
typedef void binding(int *first, ...);
binding mpi_recv_init_, mpi_start_, mpi_startall_, mpi_waitany_, mpi_testany_, mpi_waitsome_,
    mpi_testsome_, mpi_waitall_, mpi_testall_;
#define CALL(name, fortran, ...) mpi_##fortran##_(&count, requests, ##__VA_ARGS__, &error)
#define STATUS MPI_F_STATUS_IGNORE
#define STATUSES MPI_F_STATUSES_IGNORE
#define START(request) mpi_start_(request, &error)
#define MAKE(tag, comm, request)                                                                   \
    mpi_recv_init_(&buffer, &(int){1}, &(int){MPI_Type_c2f(MPI_INT)}, &(int){0}, &(tag),           \
                   &(int){MPI_Comm_c2f(comm)}, request, &error)
#else
static MPI_Request *requests;
#define CALL(name, fortran, ...) MPI_##name(count, requests, ##__VA_ARGS__)
#define STATUS MPI_STATUS_IGNORE
#define STATUSES MPI_STATUSES_IGNORE
#define START MPI_Start
#define MAKE(tag, comm, request) MPI_Recv_init(&buffer, 1, MPI_INT, 0, tag, comm, request)
#endif

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void send(int tag)
{
    MPI_Send(&tag, 1, MPI_INT, 0, tag, tag < BUSY ? MPI_COMM_SELF : MPI_COMM_WORLD);
}

/* Prints the least disturbed round of a call that completes one request, or none. */
#define MEASURE(label, completes, call)                                                            \
    do {                                                                                           \
        double least = 1e18;                                                                       \
        for (int round = 0; round < ROUNDS; round++) {                                             \
            double start = now();                                                                  \
            for (int i = 0; i < CALLS; i++) {                                                      \
                if (completes)                                                                     \
                    send(i % BUSY);                                                                \
                call;                                                                              \
                if (completes)                                                                     \
                    START(&requests[i % BUSY]);                                                    \
            }                                                                                      \
            least = smaller(least, (now() - start) / CALLS);                                       \
        }                                                                                          \
        printf("%s %.0f\n", label, least);                                                         \
    } while (0)

static double smaller(double a, double b)
{
    return a < b ? a : b;
}

static void measure_all(void)
{
    double waiting = 1e18, testing = 1e18, starting = 1e18;
    for (int round = 0; round < 2 * FULL_ROUNDS; round++) {
        for (int i = 0; i < count; i++)
            send(i);
        double start = now();
        if (round % 2) {
            CALL(Waitall, waitall, STATUSES);
            waiting = smaller(waiting, now() - start);
        } else {
            CALL(Testall, testall, &flag, STATUSES);
            testing = smaller(testing, now() - start);
        }
        start = now();
        CALL(Startall, startall);
        starting = smaller(starting, now() - start);
    }
    printf("Waitall %.0f\nTestall %.0f\nStartall %.0f\n", waiting, testing, starting);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    count = strtol(argv[1], NULL, 10);
    requests = calloc(count, sizeof(MPI_Request));
    indices = calloc(count, sizeof *indices);
    for (int i = 0; i < count; i++)
        MAKE(i, (i < BUSY ? MPI_COMM_SELF : MPI_COMM_WORLD), &requests[i]);
    CALL(Startall, startall);
    MEASURE("Waitany", 1, CALL(Waitany, waitany, indices, STATUS));
    MEASURE("Waitsome", 1, CALL(Waitsome, waitsome, &found, indices, STATUSES));
    MEASURE("Testany", 1, CALL(Testany, testany, indices, &flag, STATUS));
    MEASURE("Testsome", 1, CALL(Testsome, testsome, &found, indices, STATUSES));
    MEASURE("Testany_fails", 0, CALL(Testany, testany, indices, &flag, STATUS));
    MEASURE("Testsome_fails", 0, CALL(Testsome, testsome, &found, indices, STATUSES));
    MEASURE("Testall_fails", 0, CALL(Testall, testall, &flag, STATUSES));
    measure_all();
    for (int i = 0; i < count; i++)
        send(i);
    CALL(Waitall, waitall, STATUSES);
    return MPI_Finalize();
}
