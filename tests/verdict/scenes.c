/* scenes.c - faults of MPI, threads, memory and files. cases.txt has the expected answers. */
#include "scene.h"

#include <fcntl.h>
#include <omp.h>
#include <pthread.h>

NAMED void advect(double ms)
{
    compute(ms);
}
NAMED void refine_mesh(double ms)
{
    compute(ms);
}
NAMED void push_particles(double ms)
{
    nap(ms);
}
NAMED void radiation(double ms)
{
    nap(ms);
}

static void late_onset(void)
{
    REPEAT(step, 100)
    {
        advect(9);
        refine_mesh(faulty && rank == 1 && step >= 55 ? 18 : 1);
        meet();
    }
}

/* The delay reaches most ranks only through their neighbours. */
static void halo(void)
{
    double out = 0, in;
    REPEAT(step, 50)
    {
        push_particles(16);
        radiation(faulty && rank == 4 ? 20 : 4);
        for (int way = 1; way >= -1; way -= 2)
            MPI_Sendrecv(&out, 1, MPI_DOUBLE, (rank + size + way) % size, 0, &in, 1, MPI_DOUBLE,
                         (rank + size - way) % size, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

static void two_slow(void)
{
    REPEAT(step, 40)
    {
        push_particles(20);
        radiation(faulty && (rank == 1 || rank == 3) ? 24 + rank : 5);
        meet();
    }
}

/* Six ranks of sixteen have the daylight. */
static void many_slow(void)
{
    REPEAT(step, 20)
    {
        push_particles(30);
        radiation(!faulty ? 25 : rank < 6 ? 60 : 4);
        meet();
    }
}

static void moving_front(void)
{
    REPEAT(step, 48)
    {
        push_particles(!faulty ? 21 : step / 3 % size == rank ? 42 : 14);
        meet();
    }
}

/* In the twin, each rank starts from its neighbour's values of the step before. */
static void sweep(void)
{
    double edge = 0;
    REPEAT(step, 25)
    {
        radiation(28);
        if (!faulty)
            push_particles(12);
        if (rank > 0)
            MPI_Recv(&edge, 1, MPI_DOUBLE, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
        if (faulty)
            push_particles(12);
        if (rank < size - 1)
            MPI_Send(&edge, 1, MPI_DOUBLE, rank + 1, 0, WORLD);
        meet();
    }
}

static void fence(void)
{
    double *cell, value = 1;
    MPI_Win window;
    MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, WORLD, &cell, &window);
    MPI_Win_fence(0, window);
    REPEAT(step, 40)
    {
        push_particles(faulty && rank == 2 ? 42 : 25);
        MPI_Put(&value, 1, MPI_DOUBLE, (rank + 1) % size, 0, 1, MPI_DOUBLE, window);
        MPI_Win_fence(0, window);
    }
    MPI_Win_free(&window);
}

static void polling(void)
{
    REPEAT(step, 30)
    {
        MPI_Request request;
        radiation(faulty && rank == 1 ? 60 : 35);
        MPI_Ibarrier(WORLD, &request);
        for (int done = 0; !done; nap(0.2))
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
}

static void file_collective(void)
{
    MPI_File file;
    double row[64] = {0};
    MPI_File_open(WORLD, "rows.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    REPEAT(step, 25)
    {
        push_particles(faulty && rank == 3 ? 70 : 42);
        MPI_File_write_at_all(file, (MPI_Offset)sizeof row * (step * size + rank), row, 64,
                              MPI_DOUBLE, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
}

static void *couple(void *unused)
{
    meet();
    return unused;
}

static void helper_thread(void)
{
    REPEAT(step, 40)
    {
        pthread_t thread;
        refine_mesh(faulty && rank == 0 ? 42 : 25);
        REQUIRE(!pthread_create(&thread, NULL, couple, NULL));
        pthread_join(thread, NULL);
    }
}

/* Rank 0 only hands out tasks, in the twin too. In the fault it also digests each result. */
static void farm(void)
{
    enum { TASKS = 120 };
    int task = 0;
    for (int given = 0; rank == 0 && given < TASKS + size - 1; given++) {
        MPI_Status status;
        MPI_Recv(&task, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &status);
        if (faulty)
            radiation(15);
        task = given < TASKS ? given : -1;
        MPI_Send(&task, 1, MPI_INT, status.MPI_SOURCE, 0, WORLD);
    }
    while (rank > 0) {
        MPI_Sendrecv_replace(&task, 1, MPI_INT, 0, 0, 0, 0, WORLD, MPI_STATUS_IGNORE);
        if (task < 0)
            break;
        push_particles(15 + task * 7 % 21);
    }
}

static void balanced(void)
{
    REPEAT(step, 60)
    {
        advect(20);
        meet();
    }
}

NAMED void load_tables(void)
{
    compute(900);
}

NAMED void pair_row(int row)
{
    compute(row * 0.01);
}

static void triangle(void)
{
    omp_set_schedule(omp_sched_static, faulty ? 0 : 1);
    REPEAT(step, 45)
    {
#pragma omp parallel for schedule(runtime) num_threads(2)
        for (int row = 0; row < 100; row++)
            pair_row(row);
    }
}

NAMED void tally(double ms)
{
    compute(ms);
}

static void critical(void)
{
    static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
#pragma omp parallel num_threads(2)
    REPEAT(step, 200)
    {
        pthread_mutex_t *lock = &locks[faulty ? 0 : omp_get_thread_num()];
        advect(0.5);
        pthread_mutex_lock(lock);
        tally(4.5);
        pthread_mutex_unlock(lock);
    }
}

NAMED void lock_catalogue(int file)
{
    REQUIRE(!lockf(file, F_LOCK, 0));
}

static void file_lock(void)
{
    char name[32];
    snprintf(name, sizeof name, "catalogue.%d", faulty ? 0 : rank);
    int file = open(name, O_RDWR | O_CREAT, 0600);
    REQUIRE(file >= 0);
    REPEAT(step, 40)
    {
        advect(5);
        lock_catalogue(file);
        tally(20);
        REQUIRE(!lockf(file, F_ULOCK, 0));
        meet();
    }
    close(file);
}

enum { SCRATCH_BYTES = 40 << 20 };

NAMED void clear_scratch(volatile char *scratch)
{
    for (int i = 0; i < SCRATCH_BYTES; i += 4096)
        scratch[i] = 0;
}

static void fresh_pages(void)
{
    char *scratch = NULL;
    REPEAT(step, 40)
    {
        if (faulty || !scratch) {
            free(scratch);
            REQUIRE(scratch = malloc(SCRATCH_BYTES));
        }
        clear_scratch(scratch);
        advect(25);
        meet();
    }
    free(scratch);
}

NAMED void write_probes(FILE *file)
{
    REPEAT(probe, faulty ? 16000 : 200)
    fputs("0.125 0.250\n", file);
}

static void unbuffered(void)
{
    char name[32];
    snprintf(name, sizeof name, "probes.%d.txt", rank);
    FILE *file = fopen(name, "w");
    REQUIRE(file);
    if (faulty)
        setvbuf(file, NULL, _IONBF, 0);
    REPEAT(step, 40)
    {
        advect(25);
        write_probes(file);
        meet();
    }
    fclose(file);
}

NAMED void save_cells(MPI_File file)
{
    enum { CELLS = 24000 };
    static double cells[CELLS];
    int piece = faulty ? 1 : CELLS;
    for (int i = 0; i < CELLS; i += piece)
        MPI_File_write_at(file, (MPI_Offset)sizeof *cells * (rank * CELLS + i), cells + i, piece,
                          MPI_DOUBLE, MPI_STATUS_IGNORE);
}

static void tiny_writes(void)
{
    MPI_File file;
    MPI_File_open(WORLD, "cells.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    REPEAT(step, 30)
    {
        advect(33);
        save_cells(file);
        meet();
    }
    MPI_File_close(&file);
}

NAMED void exchange_faces(void)
{
    enum { CELLS = 25000 };
    static double out[CELLS], in[CELLS];
    int piece = faulty ? 1 : CELLS;
    for (int i = 0; i < CELLS; i += piece)
        MPI_Sendrecv(out + i, piece, MPI_DOUBLE, 1 - rank, 0, in + i, piece, MPI_DOUBLE, 1 - rank,
                     0, WORLD, MPI_STATUS_IGNORE);
}

static void by_element(void)
{
    REPEAT(step, 40)
    {
        advect(25);
        exchange_faces();
    }
}

enum { PIECES = 8000 };

NAMED void collect_pieces(void)
{
    int piece;
    REPEAT(i, PIECES)
    MPI_Recv(&piece, 1, MPI_INT, 0, faulty ? PIECES - 1 - i : i, WORLD, MPI_STATUS_IGNORE);
}

static void backlog(void)
{
    REPEAT(step, 10)
    {
        advect(100);
        if (rank == 1)
            collect_pieces();
        else
            REPEAT(i, PIECES)
        MPI_Send(&i, 1, MPI_INT, 1, i, WORLD);
        meet();
    }
}

/* A large message moves only while its sender is in MPI. */
static void no_progress(void)
{
    static char field[1 << 18];
    REPEAT(step, 25)
    {
        MPI_Request request;
        if (rank == 0) {
            MPI_Isend(field, sizeof field, MPI_BYTE, 1, 0, WORLD, &request);
            if (!faulty)
                MPI_Wait(&request, MPI_STATUS_IGNORE);
            advect(40);
            if (faulty)
                MPI_Wait(&request, MPI_STATUS_IGNORE);
        } else {
            MPI_Recv(field, sizeof field, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
            advect(40);
        }
        meet();
    }
}

/* Some healthy steps. An alarm then ends the fault, as a time limit would. */
static void before_hang(void)
{
    REPEAT(step, faulty ? 20 : 50)
    {
        push_particles(20);
        meet();
    }
    alarm(faulty ? 2 : 0);
}

static void send_cycle(void)
{
    static char out[1 << 20], in[1 << 20];
    int next = (rank + 1) % size, last = (rank + size - 1) % size;
    before_hang();
    if (faulty)
        MPI_Send(out, sizeof out, MPI_BYTE, next, 0, WORLD);
    MPI_Sendrecv(out, sizeof out, MPI_BYTE, next, 0, in, sizeof in, MPI_BYTE, last, 0, WORLD,
                 MPI_STATUS_IGNORE);
}

NAMED void converge(void)
{
    for (volatile bool diverged = faulty && rank == 2; diverged;)
        compute(1);
}

static void endless(void)
{
    before_hang();
    converge();
    meet();
}

NAMED void await_forcing(void)
{
    while (faulty && access("forcing.nc", F_OK))
        nap(50);
}

/* Rank 0 is a server that has nothing to do. The time limit ends the twin too, while it works. */
static void idle_server(void)
{
    MPI_Comm workers;
    int order;
    MPI_Comm_split(WORLD, rank > 0, rank, &workers);
    alarm(2);
    if (rank == 0)
        MPI_Recv(&order, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    REPEAT(step, 1000)
    {
        push_particles(20);
        if (step == 15 && rank == 3)
            await_forcing();
        MPI_Barrier(workers);
    }
}

#define SCENE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {SCENE(late_onset),
                                          SCENE(halo),
                                          SCENE(two_slow),
                                          SCENE(many_slow),
                                          SCENE(moving_front),
                                          SCENE(sweep),
                                          SCENE(fence),
                                          SCENE(polling),
                                          SCENE(file_collective),
                                          SCENE(helper_thread),
                                          SCENE(farm),
                                          SCENE(balanced),
                                          SCENE(triangle),
                                          SCENE(critical),
                                          SCENE(file_lock),
                                          SCENE(fresh_pages),
                                          SCENE(unbuffered),
                                          SCENE(tiny_writes),
                                          SCENE(by_element),
                                          SCENE(backlog),
                                          SCENE(no_progress),
                                          SCENE(send_cycle),
                                          SCENE(endless),
                                          SCENE(idle_server),
                                          {"before_init", balanced},
                                          {0}};
    REQUIRE(argc == 3);
    faulty = !strcmp(argv[2], "fault");
    if (strcmp(argv[1], "before_init"))
        return play(argv[1], scenes, 0);
    double start = now();
    const char *own = getenv("OMPI_COMM_WORLD_RANK");
    if (faulty && own && !strcmp(own, "1"))
        load_tables();
    return play(argv[1], scenes, start);
}
