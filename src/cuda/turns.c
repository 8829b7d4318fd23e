/* turns.c - in summary mode, timing the kernels of a busy process only in turns
 *
 * CUPTI's timing is most of what a launch costs. All ranks take their turns at once, by the clock,
 * since a job that waits for whichever rank is being timed would gain nothing. The recorder scales
 * what a turn shows by the counts of launches. */
#include "cuda/guest.h"
#include "record/settings.h"

enum {
    TICKS_PER_TURN = 25,
    EXACT_LAUNCHES = 50000, /* a process's first */
    BUSY_LAUNCHES = 2500,   /* in as many ticks; fewer cost too little to be worth an estimate */
};

_Atomic uint8_t gw_kernel_timing;
_Atomic uint64_t gw_launches[GW_TIMINGS];
_Atomic bool gw_turns_have_begun;

static _Atomic bool are_over;

/* A launch that is counted as timed must find CUPTI on. */
static void set_timing(enum gw_timing timing)
{
    if (timing != GW_TIMING_OFF && gw_kernel_timing == GW_TIMING_OFF &&
        GW_CUPTI(ActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        return;
    if (atomic_exchange(&gw_kernel_timing, timing) != timing && timing == GW_TIMING_OFF)
        GW_CUPTI(ActivityDisable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void gw_turns_end(void)
{
    are_over = true;
    set_timing(GW_TIMING_ALWAYS);
}

/* Returns how many launches there have been. */
static uint64_t tell_launches(void)
{
    static uint64_t told_timed, told_untimed;
    uint64_t timed = gw_launches[GW_TIMING_TURN], untimed = gw_launches[GW_TIMING_OFF];
    struct gw_thread *thread =
        timed + untimed > told_timed + told_untimed ? gw_thread_always() : NULL;
    if (thread &&
        GW_EMIT(thread, LAUNCHES, 0, gw_now(), timed - told_timed, untimed - told_untimed)) {
        told_timed = timed;
        told_untimed = untimed;
    }
    return gw_launches[GW_TIMING_ALWAYS] + timed + untimed;
}

void gw_turns_tick(void)
{
    static uint64_t period, launches_before;
    static bool is_busy;
    if (!(gw_probe.modes & GW_MODE_TURNS) || !(gw_domains() & GW_DOMAIN_KERNEL))
        return;
    uint64_t launches = tell_launches(), tick = gw_clock_ns(CLOCK_REALTIME) / GW_COLLECT_PERIOD_NS;
    if (are_over || gw_cuda_exiting)
        return;
    if (tick / TICKS_PER_TURN != period) {
        period = tick / TICKS_PER_TURN;
        is_busy = launches > EXACT_LAUNCHES && launches - launches_before > BUSY_LAUNCHES;
        launches_before = launches;
    }
    /* Its place in the period varies, so that it keeps step with no loop of the program's. The
     * first comes at once, so that there is something to scale. */
    bool is_turn =
        tick % TICKS_PER_TURN == (period * UINT64_C(0x9e3779b97f4a7c15) >> 32) % TICKS_PER_TURN ||
        !gw_launches[GW_TIMING_TURN];
    gw_turns_have_begun |= is_busy;
    set_timing(!is_busy ? GW_TIMING_ALWAYS : is_turn ? GW_TIMING_TURN : GW_TIMING_OFF);
    /* A guest may have come meanwhile, and have turned CUPTI on before this turned it off. */
    if (are_over && !gw_cuda_exiting) {
        GW_CUPTI(ActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
        gw_kernel_timing = GW_TIMING_ALWAYS;
    }
}
