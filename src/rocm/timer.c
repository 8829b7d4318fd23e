/* timer.c - signals that outlive the process
 *
 * To a GPU, a signal that raises no interrupt is only 64 bytes of host memory, and the runtime
 * keeps its own in ordinary pinned pages. Ours are in the slots of a board, pinned likewise. If the
 * process dies, the recorder can then read which kernels had ended, and when.
 *
 * Where that is not known to be safe, a timer has one of the runtime's signals instead. */
#include "rocm/timer.h"

#include <stdlib.h>

_Static_assert(offsetof(struct gw_stamps, pending) == offsetof(amd_signal_t, value) &&
                   offsetof(struct gw_stamps, start) == offsetof(amd_signal_t, start_ts) &&
                   offsetof(struct gw_stamps, end) == offsetof(amd_signal_t, end_ts) &&
                   sizeof(struct gw_stamps) == sizeof(amd_signal_t),
               "stamps are signals");

/* A board that a GPU can write to, or could before the runtime was shut down. */
struct pinned {
    struct pinned *next;
    struct gw_board *board;
    const struct gw_hsa_device *device; /* NULL if it is no longer pinned */
    uint64_t gpu_address;
    struct gw_board_slot *free_slots;
    size_t taken;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pinned *boards;
static hsa_amd_memory_pool_t host_pool; /* 0 if boards are not to be pinned */
static int64_t loaded_ns, clocks_set_ns;

static uint64_t system_time(const struct gw_hsa_device *device, uint64_t tick)
{
    uint64_t time = 0;
    GW_HSA(hsa_amd_profiling_convert_tick_to_system_domain)(device->agent, tick, &time);
    return time;
}

struct gw_hsa_span gw_timer_read(const struct gw_timer *timer, const struct gw_hsa_device *device)
{
    /* The runtime would translate a missing stamp into a time that looks real. */
    if (!timer->stamps->start || !timer->stamps->end)
        return (struct gw_hsa_span){0};
    /* The end comes first, since a new time may make the runtime compare the clocks again. */
    uint64_t end = system_time(device, timer->stamps->end);
    return (struct gw_hsa_span){system_time(device, timer->stamps->start), end};
}

/* ---- The clock of a board, with the lock held ---- */

/* The runtime translates a GPU's ticks, but does not tell the present one. The translation is a
 * straight line, so a few guesses find it. */
static bool find_present(const struct gw_hsa_device *device, struct gw_board_clock *clock)
{
    enum { GUESSES = 12 };
    static const uint64_t far = UINT64_C(1) << 50;
    clock->tick = clock->tick ? clock->tick : far;
    for (int i = 0; i < GUESSES; i++) {
        uint64_t later_ns = gw_hsa_ns(system_time(device, clock->tick + far));
        clock->ns = gw_hsa_ns(system_time(device, clock->tick));
        if (later_ns <= clock->ns)
            return false;
        clock->ns_per_tick = (double)(later_ns - clock->ns) / far;
        int64_t behind_ns = gw_clock_ns(CLOCK_BOOTTIME) - clock->ns;
        if (llabs(behind_ns) < GW_NS_PER_S)
            return true;
        double guess = clock->tick + behind_ns / clock->ns_per_tick;
        if (guess > 0x1p62)
            return false;
        clock->tick = guess > 1 ? guess : 1;
    }
    return false;
}

static struct gw_board_clock clock_of(const struct gw_board *board)
{
    return board->clocks[board->updates % 2];
}

/* Sets the clocks of all the device's boards. */
static bool set_clocks(const struct gw_hsa_device *device)
{
    struct gw_board_clock clock = {0};
    for (const struct pinned *pinned = boards; pinned && !clock.tick; pinned = pinned->next)
        if (pinned->device == device)
            clock = clock_of(pinned->board);
    if (!find_present(device, &clock))
        return false;
    for (const struct pinned *pinned = boards; pinned; pinned = pinned->next)
        if (pinned->device == device) {
            pinned->board->clocks[(pinned->board->updates + 1) % 2] = clock;
            pinned->board->updates++;
        }
    return true;
}

/* ---- Boards, with the lock held ---- */

static struct pinned *unpinned_board(void)
{
    struct pinned *pinned = boards;
    while (pinned && (pinned->device || pinned->taken))
        pinned = pinned->next;
    if (pinned || !(pinned = calloc(1, sizeof *pinned)))
        return pinned;
    if (!(pinned->board = gw_board_new())) {
        free(pinned);
        return NULL;
    }
    for (size_t i = GW_BOARD_SLOTS; i--;) {
        struct gw_board_slot *slot = &pinned->board->slots[i];
        slot->stamps.kind = AMD_SIGNAL_KIND_USER;
        slot->next = pinned->free_slots;
        pinned->free_slots = slot;
    }
    pinned->next = boards;
    return boards = pinned;
}

static struct pinned *board_with_room(const struct gw_hsa_device *device)
{
    struct pinned *pinned = boards;
    while (pinned && !(pinned->device == device && pinned->free_slots))
        pinned = pinned->next;
    if (pinned || !host_pool.handle || !(pinned = unpinned_board()))
        return pinned;
    hsa_agent_t agent = device->agent;
    void *address;
    if (!GW_HSA(hsa_amd_memory_lock_to_pool)(pinned->board, GW_BOARD_BYTES, &agent, 1, host_pool, 0,
                                             &address)) {
        pinned->gpu_address = (uintptr_t)address;
        pinned->device = device;
        if (set_clocks(device))
            return pinned;
        pinned->device = NULL;
        GW_HSA(hsa_amd_memory_unlock)(pinned->board);
    }
    host_pool.handle = 0;
    return NULL;
}

/* ---- Taking the lock ---- */

static bool take_pinned(struct gw_timer *timer, const struct gw_hsa_device *device)
{
    pthread_mutex_lock(&lock);
    struct pinned *pinned = board_with_room(device);
    if (pinned) {
        struct gw_board_slot *slot = pinned->free_slots;
        pinned->free_slots = slot->next;
        pinned->taken++;
        uint64_t offset = (char *)&slot->stamps - (char *)pinned->board;
        *timer = (struct gw_timer){{pinned->gpu_address + offset}, &slot->stamps, slot};
    }
    pthread_mutex_unlock(&lock);
    return pinned;
}

bool gw_timer_take(struct gw_timer *timer, const struct gw_hsa_device *device, bool for_tools)
{
    if (!for_tools && take_pinned(timer, device))
        return true;
    if (!(timer->slot = gw_board_take()))
        return false;
    /* Such a signal raises no interrupt, and uses none of the process's 4096 events. */
    if (GW_HSA(hsa_amd_signal_create)(1, 0, NULL, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &timer->signal)) {
        gw_board_give_back(timer->slot);
        return false;
    }
    timer->stamps = (struct gw_stamps *)timer->signal.handle;
    return true;
}

void gw_timer_give_back(const struct gw_timer *timer)
{
    if (timer->stamps != &timer->slot->stamps) {
        GW_HSA(hsa_signal_destroy)(timer->signal);
        gw_board_give_back(timer->slot);
        return;
    }
    pthread_mutex_lock(&lock);
    struct pinned *pinned = boards;
    while ((uintptr_t)timer->slot - (uintptr_t)pinned->board >= GW_BOARD_BYTES)
        pinned = pinned->next;
    timer->slot->next = pinned->free_slots;
    pinned->free_slots = timer->slot;
    pinned->taken--;
    pthread_mutex_unlock(&lock);
}

/* The runtime knows a clock's rate the better, the longer it has run. */
void gw_timers_tend(void)
{
    int64_t now = gw_clock_ns(CLOCK_MONOTONIC), age = now - clocks_set_ns;
    if (age < GW_NS_PER_S && age < (now - loaded_ns) / 8)
        return;
    clocks_set_ns = now;
    pthread_mutex_lock(&lock);
    for (const struct pinned *pinned = boards; pinned; pinned = pinned->next) {
        const struct pinned *first = boards;
        while (first->device != pinned->device)
            first = first->next;
        if (pinned->device && pinned == first)
            set_clocks(pinned->device);
    }
    pthread_mutex_unlock(&lock);
}

/* A board stays pinned, and out of use, if a GPU may yet write to it. */
void gw_timers_unload(void)
{
    pthread_mutex_lock(&lock);
    for (struct pinned *pinned = boards; pinned; pinned = pinned->next) {
        if (pinned->device && !pinned->taken)
            GW_HSA(hsa_amd_memory_unlock)(pinned->board);
        pinned->device = NULL;
    }
    pthread_mutex_unlock(&lock);
}

/* ---- Whether to pin ---- */

static hsa_status_t take_if_coherent(hsa_amd_memory_pool_t pool, void *unused)
{
    (void)unused;
    uint32_t flags = 0;
    GW_HSA(hsa_amd_memory_pool_get_info)(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
    if (!host_pool.handle && flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED)
        host_pool = pool;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t search_if_cpu(hsa_agent_t agent, void *unused)
{
    hsa_device_type_t type;
    if (!GW_HSA(hsa_agent_get_info)(agent, HSA_AGENT_INFO_DEVICE, &type) &&
        type == HSA_DEVICE_TYPE_CPU)
        GW_HSA(hsa_amd_agent_iterate_memory_pools)(agent, take_if_coherent, unused);
    return HSA_STATUS_SUCCESS;
}

void gw_timers_load(void)
{
    static pid_t process; /* boards from before a fork are the parent's */
    if (process != getpid())
        boards = NULL;
    process = getpid();
    loaded_ns = gw_clock_ns(CLOCK_MONOTONIC);
    host_pool.handle = 0;

    /* With XNACK, pinned pages may be absent from the GPU's tables, unlike the runtime's signals.
     * Under Windows, a part of the runtime reads the packets and looks their signals up. */
    bool xnack = true;
    GW_HSA(hsa_system_get_info)(HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT, &xnack);
    if (!xnack && access("/dev/dxg", F_OK))
        GW_HSA(hsa_iterate_agents)(search_if_cpu, NULL);
}
