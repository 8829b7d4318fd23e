/* queue.c - user-mode queues and the one thread that drives them all.
 * A doorbell is plain memory here, so the thread polls, and sleeps longer the longer it is idle. */
#include "sim.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

enum { MAX_QUEUES = 1024, STEPS_PER_TURN = 64, MIN_SLEEP_NS = 10000, MAX_SLEEP_NS = 1000000 };
#define DOORBELL_SILENT UINT64_MAX
/* For its first queue, the 5.2 thunk takes all 32 low bits as the offset within the page. */
#define DOORBELL_ALIGNMENT (1ull << 32)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct queue *queues[MAX_QUEUES];
static unsigned slots_used;
static struct {
    uint64_t *slots;
    uint64_t offset;
} doorbells[SIM_MAX_GPUS];

/* Packets stay invisible until their doorbell is rung, as on hardware. */
static bool take_turn(struct queue *q)
{
    if (__atomic_exchange_n(q->doorbell, DOORBELL_SILENT, __ATOMIC_ACQ_REL) != DOORBELL_SILENT)
        q->rung = SIM_LOAD(q->write_index);
    int steps = 0;
    while (steps < STEPS_PER_TURN && q->step(q, clock_now()))
        steps++;
    return steps > 0;
}

/* Lowers *wake to the earliest time at which running work ends. */
static bool run_round(uint64_t *wake)
{
    bool progress = false;
    pthread_mutex_lock(&lock);
    for (unsigned i = 0; i < slots_used; i++) {
        struct queue *q = queues[i];
        if (!q || q->paused)
            continue;
        progress |= take_turn(q);
        if (q->busy && q->work.end && q->work.end < *wake)
            *wake = q->work.end;
    }
    pthread_mutex_unlock(&lock);
    return progress;
}

static void *run_queues(void *unused)
{
    prctl(PR_SET_NAME, "simgpu");
    prctl(PR_SET_TIMERSLACK, 1);
    for (uint64_t last_progress = clock_now();;) {
        uint64_t now = clock_now();
        uint64_t nap = MIN_SLEEP_NS + (now - last_progress) / 16;
        uint64_t wake = now + (nap < MAX_SLEEP_NS ? nap : MAX_SLEEP_NS);
        if (run_round(&wake)) {
            last_progress = now;
        } else {
            struct timespec until = {wake / 1000000000, wake % 1000000000};
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
        }
    }
    return unused;
}

/* The thread blocks all signals: hardware does not receive the application's. */
static void start_thread(void)
{
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, run_queues, NULL))
        sim_die("cannot start the queue thread");
    pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static int add_locked(struct queue *q, struct kfd_ioctl_create_queue_args *args)
{
    static unsigned next_id;
    unsigned slot = 0;
    while (slot < MAX_QUEUES && queues[slot])
        slot++;
    if (!doorbells[q->gpu].slots)
        doorbells[q->gpu].slots =
            memory_reserve(MAX_QUEUES * 8, DOORBELL_ALIGNMENT, &doorbells[q->gpu].offset);
    if (slot == MAX_QUEUES || !doorbells[q->gpu].slots)
        return -ENOMEM;

    q->id = next_id++;
    q->doorbell = &doorbells[q->gpu].slots[slot];
    *q->doorbell = DOORBELL_SILENT;
    queues[slot] = q;
    if (slot == slots_used)
        slots_used++;
    args->queue_id = slot;
    args->doorbell_offset = doorbells[q->gpu].offset + slot * 8;
    return 0;
}

int queue_create(struct kfd_ioctl_create_queue_args *args)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int gpu = sim_gpu_index(args->gpu_id);
    if (gpu < 0 || args->queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE) /* raw PM4 */
        return -EINVAL;
    struct queue *q = calloc(1, sizeof *q);
    if (!q)
        return -ENOMEM;
    q->gpu = gpu;
    q->step = args->queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL ? aql_step : sdma_step;
    q->ring_bytes = args->ring_size;
    q->ring = memory_at(gpu, args->ring_base_address, args->ring_size);
    q->read_index = memory_at(gpu, args->read_pointer_address, 8);
    q->write_index = memory_at(gpu, args->write_pointer_address, 8);

    pthread_once(&once, start_thread);
    pthread_mutex_lock(&lock);
    int result = add_locked(q, args);
    pthread_mutex_unlock(&lock);
    if (result)
        free(q);
    return result;
}

int queue_update(const struct kfd_ioctl_update_queue_args *args)
{
    pthread_mutex_lock(&lock);
    struct queue *q = args->queue_id < MAX_QUEUES ? queues[args->queue_id] : NULL;
    if (q)
        q->paused = (args->queue_percentage & 0xff) == 0;
    pthread_mutex_unlock(&lock);
    return q ? 0 : -EINVAL;
}

int queue_destroy(uint32_t id)
{
    if (id >= MAX_QUEUES)
        return -EINVAL;
    pthread_mutex_lock(&lock);
    struct queue *q = queues[id];
    queues[id] = NULL;
    pthread_mutex_unlock(&lock);
    int result = q ? 0 : -EINVAL;
    free(q);
    return result;
}
