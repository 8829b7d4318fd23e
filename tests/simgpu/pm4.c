/* pm4.c - as much of the PM4 command stream as it takes to count waves
 *
 * A profiler brackets a kernel with packets that select events, start the counters and copy them
 * out, one shader engine at a time. Other events count nothing here. */
#include "sim.h"

enum { OP_COPY_DATA = 0x40, OP_SET_UCONFIG_REG = 0x79 };
enum { COPY_TO_REGISTER = 0, COPY_TO_COUNTER = 4 };
enum {
    UCONFIG_BASE = 0xc000,
    GRBM_GFX_INDEX = 0xc200,
    SQ_PERFCOUNTER0_LO = 0xd1c0,
    CP_PERFMON_CNTL = 0xd808,
    SQ_PERFCOUNTER0_SELECT = 0xd9c0,
};
enum { PERFMON_RESET, PERFMON_COUNTING };
enum { COUNTERS = 16, ENGINES = 8, EVENT_WAVES = 4, WAVE_SIZE = 64 };

static struct counters {
    uint32_t engine, events[COUNTERS];
    bool counting;
    uint64_t waves;
} gpus[SIM_MAX_GPUS];

void pm4_count_waves(unsigned gpu, const struct work *kernel)
{
    uint64_t groups = 1, items = 1;
    for (int i = 0; i < 3 && kernel->workgroup[i]; i++) {
        groups *= ((uint64_t)kernel->grid[i] + kernel->workgroup[i] - 1) / kernel->workgroup[i];
        items *= kernel->workgroup[i];
    }
    if (gpus[gpu].counting)
        gpus[gpu].waves += groups * ((items + WAVE_SIZE - 1) / WAVE_SIZE);
}

static void set_register(struct counters *c, uint32_t address, uint32_t value)
{
    if (address == GRBM_GFX_INDEX)
        c->engine = value >> 16 & 0xff;
    if (address - SQ_PERFCOUNTER0_SELECT < COUNTERS)
        c->events[address - SQ_PERFCOUNTER0_SELECT] = value & 0x1ff;
    if (address == CP_PERFMON_CNTL) {
        c->counting = (value & 15) == PERFMON_COUNTING;
        c->waves = (value & 15) == PERFMON_RESET ? 0 : c->waves;
    }
}

/* Waves are dealt to the engines in turn. A counter is two registers, the low half first. */
static uint32_t get_register(const struct counters *c, uint32_t address)
{
    uint32_t half = address - SQ_PERFCOUNTER0_LO;
    if (half >= 2 * COUNTERS || c->events[half / 2] != EVENT_WAVES || c->engine >= ENGINES)
        return 0;
    return (c->waves + ENGINES - 1 - c->engine) / ENGINES >> half % 2 * 32;
}

void pm4_run(unsigned gpu, const uint32_t *packet)
{
    /* The AQL packet holds one command, which names a buffer of the others. */
    uint64_t words = packet[4] & 0xfffff, address = packet[2] | (uint64_t)(packet[3] & 0xffff)
                                                                    << 32;
    const uint32_t *command = memory_at(gpu, address, words * 4), *end = command + words;
    for (; command < end; command += 2 + (command[0] >> 16 & 0x3fff)) {
        unsigned operation = command[0] >> 8 & 0xff;
        if (operation == OP_SET_UCONFIG_REG)
            set_register(&gpus[gpu], UCONFIG_BASE + (command[1] & 0xffff), command[2]);
        unsigned target = operation == OP_COPY_DATA ? command[1] >> 8 & 15 : COPY_TO_REGISTER;
        if (target != COPY_TO_REGISTER && target != COPY_TO_COUNTER)
            *(uint32_t *)memory_at(gpu, command[4] | (uint64_t)command[5] << 32, 4) =
                get_register(&gpus[gpu], command[2]);
    }
}
