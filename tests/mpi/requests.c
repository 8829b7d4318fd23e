/* requests.c - completes many requests in every way: requests THREADS
 *
 * Message N has the tag N and N % 5 + 1 integers. For each call that completes some, a line has the
 * function and the tags that it has received. Built with -DFORTRAN, it uses that binding. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS = 200, TURNS = 20, MOST_THREADS = 4, TAGS = 8000, PERSISTENT = 50, MOST_INTS = 5 };

#ifdef FORTRAN
#define I(value)                                                                                   \
    &(int)                                                                                         \
    {                                                                                              \
        value                                                                                      \
    }
#define BY(name, fortran, ...) mpi_##fortran##_(__VA_ARGS__, I(0))
#define ON(type) I(MPI_Type_c2f(type))
#define SELF I(MPI_Comm_c2f(MPI_COMM_SELF))
#define NO_STATUS MPI_F_STATUS_IGNORE
#define NO_STATUSES MPI_F_STATUSES_IGNORE
#define FIRST 1
typedef MPI_Fint request;
typedef void binding(void *first, ...);
binding mpi_irecv_, mpi_recv_init_, mpi_isend_, mpi_start_, mpi_startall_, mpi_wait_, mpi_waitany_,
    mpi_testany_, mpi_waitsome_, mpi_testsome_, mpi_waitall_, mpi_testall_;
#else
#define I(value) (value)
#define BY(name, fortran, ...) MPI_##name(__VA_ARGS__)
#define ON(type) type
#define SELF MPI_COMM_SELF
#define NO_STATUS MPI_STATUS_IGNORE
#define NO_STATUSES MPI_STATUSES_IGNORE
#define FIRST 0
typedef MPI_Request request;
#endif

/* The first slots are persistent, and keep their tags. */
struct server {
    request requests[SLOTS];
    int tags[SLOTS], sent[SLOTS], buffers[SLOTS][MOST_INTS];
    MPI_Status statuses[SLOTS];
    int next_tag;
    unsigned seed;
};

static void post(struct server *s, int slot)
{
    request made;
    s->sent[slot] = 0;
    if (slot < PERSISTENT) {
        BY(Start, start, &s->requests[slot]);
        return;
    }
    s->tags[slot] = s->next_tag++;
    BY(Irecv, irecv, s->buffers[slot], I(MOST_INTS), ON(MPI_INT), I(0), I(s->tags[slot]), SELF,
       &made);
    s->requests[slot] = made;
}

static void serve(struct server *s, int slot)
{
    static int zeros[MOST_INTS];
    request made;
    if (s->sent[slot]++)
        return;
    BY(Isend, isend, zeros, I(s->tags[slot] % MOST_INTS + 1), ON(MPI_INT), I(0), I(s->tags[slot]),
       SELF, &made);
    BY(Wait, wait, &made, NO_STATUS);
}

static void report(struct server *s, const char *function, const int *slots, int count)
{
    flockfile(stdout);
    printf("%s", function);
    for (int i = 0; i < count; i++)
        printf(" %d", s->tags[slots ? slots[i] - FIRST : i]);
    putchar('\n');
    funlockfile(stdout);
}

static void take_turn(struct server *s, int way)
{
    static const char *const names[] = {"Waitany", "Testany", "Waitsome", "Testsome", "Wait"};
    int slots[SLOTS] = {0}, count = 0, slot = rand_r(&s->seed) % SLOTS;
    serve(s, slot);
    serve(s, rand_r(&s->seed) % SLOTS);
    if (way == 0)
        BY(Waitany, waitany, I(SLOTS), s->requests, slots, NO_STATUS);
    while (way == 1 && !count)
        BY(Testany, testany, I(SLOTS), s->requests, slots, &count, NO_STATUS);
    if (way == 2)
        BY(Waitsome, waitsome, I(SLOTS), s->requests, &count, slots, NO_STATUSES);
    while (way == 3 && !count)
        BY(Testsome, testsome, I(SLOTS), s->requests, &count, slots, NO_STATUSES);
    if (way == 4) {
        BY(Wait, wait, &s->requests[slot], NO_STATUS);
        *slots = slot + FIRST;
    }
    count = way == 2 || way == 3 ? count : 1;
    report(s, names[way], slots, count);
    for (int i = 0; i < count; i++)
        post(s, slots[i] - FIRST);
}

static void *run(void *argument)
{
    struct server *s = argument;
    for (int slot = 0; slot < PERSISTENT; slot++) {
        s->tags[slot] = s->next_tag++;
        BY(Recv_init, recv_init, s->buffers[slot], I(MOST_INTS), ON(MPI_INT), I(0),
           I(s->tags[slot]), SELF, &s->requests[slot]);
    }
    for (int round = 0; round < 2; round++) {
        int done = 0;
        memset(s->sent, 0, sizeof s->sent);
        BY(Startall, startall, I(PERSISTENT), s->requests);
        for (int slot = PERSISTENT; slot < SLOTS; slot++)
            post(s, slot);
        BY(Testall, testall, I(SLOTS), s->requests, &done, NO_STATUSES);
        for (int turn = 0; turn < 5 * TURNS; turn++)
            take_turn(s, turn % 5);
        for (int slot = 0; slot < SLOTS; slot++)
            serve(s, slot);
        if (round)
            BY(Waitall, waitall, I(SLOTS), s->requests, NO_STATUSES);
        while (!round && !done) /* MPICH 4.0 aborts here if the statuses are ignored */
            BY(Testall, testall, I(SLOTS), s->requests, &done, s->statuses);
        report(s, round ? "Waitall" : "Testall", NULL, SLOTS);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static struct server servers[MOST_THREADS];
    pthread_t threads[MOST_THREADS];
    int count = strtol(argv[1], NULL, 10), level;
    MPI_Init_thread(&argc, &argv, count > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED, &level);
#ifdef FORTRAN
    BY(Waitall, waitall, I(0), servers->requests, NO_STATUSES); /* MPICH learns its sentinels */
#endif
    for (int i = 0; i < count; i++) {
        servers[i] = (struct server){.next_tag = i * TAGS, .seed = i};
        pthread_create(&threads[i], NULL, run, &servers[i]);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return MPI_Finalize();
}
