/* fibers.c - user-level threads that yield inside MPI, as with Argobots or Qthreads
 *
 * Usage: fibers overlapping | moving, on two ranks of an Open MPI that yields when idle. The yield
 * is the sched_yield() below. Rank 0 prints what the trace should hold. */
#include <gpuwrap/roctx.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { FIBERS = 3, ROUNDS = 300, STACK_BYTES = 1 << 20 };

static ucontext_t fibers[FIBERS];
static __thread ucontext_t *running, *scheduler;
static atomic_int finished[FIBERS], turn;
static atomic_long marks;

int sched_yield(void)
{
    return running ? swapcontext(running, scheduler) : syscall(SYS_sched_yield);
}

static void create(int id, void (*body)(int))
{
    getcontext(&fibers[id]);
    fibers[id].uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
    makecontext(&fibers[id], (void (*)(void))body, 1, id);
}

static void run(int id)
{
    ucontext_t here;
    scheduler = &here;
    swapcontext(&here, running = &fibers[id]);
    running = scheduler = NULL;
}

/* All wait on one line, and the first to begin is the first to end. */
static void receive(int id)
{
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_INT, 1, id, MPI_COMM_WORLD, &request);
    double start = MPI_Wtime();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    printf("%d %f\n", id, MPI_Wtime() - start);
    finished[id] = 1;
    sched_yield();
}

static void overlap(int rank)
{
    for (int id = 0; id < FIBERS; id++) {
        create(id, receive);
        if (rank) {
            usleep(150000);
            MPI_Send(NULL, 0, MPI_INT, 0, id, MPI_COMM_WORLD);
        }
    }
    for (int id = 0; !rank && !(finished[0] && finished[1] && finished[2]); id = (id + 1) % FIBERS)
        if (!finished[id])
            run(id);
}

static void exchange(int rank)
{
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Request request;
        MPI_Irecv(NULL, 0, MPI_INT, !rank, 0, MPI_COMM_WORLD, &request);
        usleep(rank * 100);
        MPI_Send(NULL, 0, MPI_INT, !rank, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    finished[0] = 1;
    sched_yield();
}

static void *take_turns(void *is_second)
{
    for (int self = is_second != NULL; !finished[0]; syscall(SYS_sched_yield)) {
        if (turn == self && !finished[0]) {
            run(0);
            turn = !self;
        }
        roctxMark("other work");
        marks++;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int rank, level;
    int overlaps = !strcmp(argv[1], "overlapping");
    MPI_Init_thread(&argc, &argv, overlaps ? MPI_THREAD_SINGLE : MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (overlaps) {
        overlap(rank);
    } else if (rank) {
        exchange(rank);
    } else {
        pthread_t thread;
        create(0, exchange);
        pthread_create(&thread, NULL, take_turns, &thread);
        take_turns(NULL);
        pthread_join(thread, NULL);
        printf("%ld\n", (long)marks);
    }
    MPI_Finalize();
    return 0;
}
