/* jobs.c - more faults of MPI and threads. cases.txt has the expected answers. */
#include "scene.h"

#include <pthread.h>

/* These sleep, for jobs with more ranks than cores. */
NAMED void step_fluid(double ms)
{
    nap(ms);
}
NAMED void melt_ice(double ms)
{
    nap(ms);
}
NAMED void rebuild_tree(double ms)
{
    nap(ms);
}
NAMED void absorb_waves(double ms)
{
    nap(ms);
}
NAMED void contract_block(double ms)
{
    nap(ms);
}

/* These keep a core busy. */
NAMED void relax(double ms)
{
    compute(ms);
}
NAMED void pack_snapshot(double ms)
{
    compute(ms);
}
NAMED void trace_rays(double ms)
{
    compute(ms);
}

/* Ranks 0 to 2 are the atmosphere, and the others the ocean. Only their leaders talk. */
static void coupled(void)
{
    MPI_Comm component;
    bool ocean = rank >= 3;
    int other = ocean ? 0 : 3;
    double flux[512] = {0}, sum[512] = {0};
    MPI_Comm_split(WORLD, ocean, rank, &component);
    REPEAT(day, 40)
    {
        REPEAT(step, ocean ? 1 : 3)
        {
            step_fluid(ocean ? 54 : 22);
            if (ocean)
                melt_ice(faulty && rank == 4 ? 62 : 12);
            MPI_Reduce(flux, sum, 512, MPI_DOUBLE, MPI_SUM, 0, component);
        }
        if (rank % 3 == 0)
            MPI_Sendrecv_replace(sum, 512, MPI_DOUBLE, other, 0, other, 0, WORLD,
                                 MPI_STATUS_IGNORE);
        MPI_Bcast(sum, 512, MPI_DOUBLE, 0, component);
    }
    MPI_Comm_free(&component);
}

/* Transposes along the rows and the columns of a grid of 2 by 3. Every fifth step is longer. */
static void pencils(void)
{
    static double out[3 * 256], in[3 * 256];
    MPI_Comm lines[2];
    MPI_Comm_split(WORLD, rank / 3, rank, &lines[0]);
    MPI_Comm_split(WORLD, rank % 3, rank, &lines[1]);
    REPEAT(step, 50)
    {
        if (step % 5 == 2)
            rebuild_tree(faulty && rank == 5 ? 220 : 30);
        REPEAT(axis, 2)
        {
            step_fluid(25);
            MPI_Alltoall(out, 256, MPI_DOUBLE, in, 256, MPI_DOUBLE, lines[axis]);
        }
    }
    REPEAT(axis, 2)
    MPI_Comm_free(&lines[axis]);
}

/* The ends of a line hold the absorbing layers. The twin gives them fewer of the other cells. */
static void boundaries(void)
{
    MPI_Comm line;
    double out[2] = {0}, in[2];
    bool end = rank == 0 || rank == size - 1;
    MPI_Cart_create(WORLD, 1, &size, (int[]){0}, 0, &line);
    REPEAT(step, 55)
    {
        step_fluid(faulty ? 42 : end ? 12 : 54);
        if (end)
            absorb_waves(42);
        MPI_Neighbor_alltoall(out, 1, MPI_DOUBLE, in, 1, MPI_DOUBLE, line);
    }
    MPI_Comm_free(&line);
}

/* Each rank adds its block to a matrix on rank 0. The fault takes the lock too early. */
static void accumulate(void)
{
    double *matrix, block[64] = {0};
    MPI_Win window;
    MPI_Win_allocate(sizeof block, sizeof *block, MPI_INFO_NULL, WORLD, &matrix, &window);
    REPEAT(step, 30)
    {
        step_fluid(55);
        if (!faulty)
            contract_block(25);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Get(block, 64, MPI_DOUBLE, 0, 0, 64, MPI_DOUBLE, window);
        MPI_Win_flush(0, window);
        if (faulty)
            contract_block(25);
        MPI_Put(block, 64, MPI_DOUBLE, 0, 0, 64, MPI_DOUBLE, window);
        MPI_Win_unlock(0, window);
        MPI_Barrier(WORLD);
    }
    MPI_Win_free(&window);
}

/* Rank 0 reads from rank 1, which is in the midst of its work. Some of MPI's components need its
 * help for that. */
static void passive_target(void)
{
    double *table, row[16];
    MPI_Win window;
    MPI_Win_allocate(sizeof row, sizeof *row, MPI_INFO_NULL, WORLD, &table, &window);
    REPEAT(step, 40)
    {
        if (rank == 0) {
            step_fluid(15);
            MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
            MPI_Get(row, 16, MPI_DOUBLE, 1, 0, 16, MPI_DOUBLE, window);
            MPI_Win_unlock(1, window);
        }
        contract_block(rank == 0 ? 50 : 65);
        meet();
    }
    MPI_Win_free(&window);
}

enum { PATCHES = 6000, PATCH_CELLS = 4 };

/* All receives are posted first. The fault sends in another order, as from a hash table. */
NAMED void fill_ghosts(void)
{
    static double out[PATCH_CELLS], in[PATCHES][PATCH_CELLS];
    static MPI_Request requests[PATCHES];
    REPEAT(i, PATCHES)
    MPI_Irecv(in[i], PATCH_CELLS, MPI_DOUBLE, 1 - rank, i, WORLD, &requests[i]);
    MPI_Barrier(WORLD);
    REPEAT(i, PATCHES)
    MPI_Send(out, PATCH_CELLS, MPI_DOUBLE, 1 - rank, faulty ? i * 3709 % PATCHES : i, WORLD);
    MPI_Waitall(PATCHES, requests, MPI_STATUSES_IGNORE);
}

static void posted_receives(void)
{
    REPEAT(step, 36)
    {
        relax(90);
        fill_ghosts();
    }
}

/* In the fault, rank 2 lets its tags wrap around sooner than its neighbours do. */
static void wrong_tag(void)
{
    double out = 0, in;
    alarm(faulty ? 3 : 0);
    REPEAT(step, 60)
    {
        MPI_Request requests[2];
        int expected = faulty && rank == 2 ? step % 32 : step;
        MPI_Irecv(&in, 1, MPI_DOUBLE, (rank + size - 1) % size, expected, WORLD, &requests[0]);
        MPI_Isend(&out, 1, MPI_DOUBLE, (rank + 1) % size, step, WORLD, &requests[1]);
        step_fluid(25);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        meet();
    }
}

static pthread_mutex_t mesh_lock = PTHREAD_MUTEX_INITIALIZER, log_lock = PTHREAD_MUTEX_INITIALIZER;

#define with_both(first, second)                                                                   \
    do {                                                                                           \
        pthread_mutex_lock(first);                                                                 \
        nap(40);                                                                                   \
        pthread_mutex_lock(second);                                                                \
        pthread_mutex_unlock(second);                                                              \
        pthread_mutex_unlock(first);                                                               \
    } while (0)

NAMED void *log_mesh(void *unused)
{
    if (faulty)
        with_both(&log_lock, &mesh_lock);
    else
        with_both(&mesh_lock, &log_lock);
    return unused;
}

NAMED void adapt_mesh(void)
{
    pthread_t logger;
    REQUIRE(!pthread_create(&logger, NULL, log_mesh, NULL));
    with_both(&mesh_lock, &log_lock);
    pthread_join(logger, NULL);
}

static void lock_order(void)
{
    double state[128] = {0};
    alarm(faulty ? 3 : 0);
    REPEAT(step, 60)
    {
        step_fluid(25);
        if (step == 30 && rank == 1)
            adapt_mesh();
        MPI_Allgather(MPI_IN_PLACE, 0, MPI_DOUBLE, state, 1, MPI_DOUBLE, WORLD);
    }
}

static pthread_rwlock_t state_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t snapshot_begun;

/* The twin packs a copy, and so can let go of the state at once. */
static void *write_snapshot(void *unused)
{
    pthread_rwlock_rdlock(&state_lock);
    pthread_barrier_wait(&snapshot_begun);
    if (faulty)
        pack_snapshot(90);
    pthread_rwlock_unlock(&state_lock);
    if (!faulty)
        pack_snapshot(90);
    return unused;
}

NAMED void update_state(void)
{
    pthread_rwlock_wrlock(&state_lock);
    relax(15);
    pthread_rwlock_unlock(&state_lock);
}

static void snapshots(void)
{
    pthread_barrier_init(&snapshot_begun, NULL, 2);
    REPEAT(period, 27)
    {
        pthread_t writer;
        REQUIRE(!pthread_create(&writer, NULL, write_snapshot, NULL));
        pthread_barrier_wait(&snapshot_begun);
        REPEAT(step, 9)
        update_state();
        pthread_join(writer, NULL);
    }
}

/* A task is made for each of eight tiles, and one holds most rays. The twin splits that one. */
static void tasks(void)
{
    REPEAT(frame, 48)
    {
#pragma omp parallel num_threads(2)
#pragma omp single
        REPEAT(tile, 8)
        {
            int parts = tile == 7 && !faulty ? 28 : 1;
            REPEAT(part, parts)
            {
#pragma omp task
                trace_rays(tile == 7 ? 112.0 / parts : 4);
            }
        }
    }
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"coupled", coupled},
                                          {"pencils", pencils},
                                          {"boundaries", boundaries},
                                          {"accumulate", accumulate},
                                          {"passive_target", passive_target},
                                          {"posted_receives", posted_receives},
                                          {"wrong_tag", wrong_tag},
                                          {"lock_order", lock_order},
                                          {"snapshots", snapshots},
                                          {"tasks", tasks},
                                          {0}};
    REQUIRE(argc == 3);
    faulty = !strcmp(argv[2], "fault");
    return play(argv[1], scenes, 0);
}
