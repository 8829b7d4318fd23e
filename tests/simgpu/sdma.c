/* sdma.c - the copy engine: the SDMA 4 commands that the runtime emits.
 * Consecutive copy commands are one transfer that the runtime split, and are logged as one. */
#include "sim.h"

#include <string.h>

enum { NOP = 0, COPY = 1, FENCE = 5, TRAP = 6, POLL = 8, ATOMIC = 10, TIMESTAMP = 13 };
enum { COPY_LINEAR = 0, COPY_RECT = 4, POLL_EQUAL = 3, ATOMIC_ADD64 = 47 };

static uint32_t bits(uint32_t word, unsigned first, unsigned count)
{
    return word >> first & ((1u << count) - 1);
}

static uint64_t pair(const uint32_t *words)
{
    return words[0] | (uint64_t)words[1] << 32;
}

static void move(struct queue *q, uint64_t to, uint64_t from, uint64_t bytes)
{
    memmove(memory_at(q->gpu, to, bytes), memory_at(q->gpu, from, bytes), bytes);
    q->work.bytes += bytes;
}

/* `side` is the five words that describe the source or the destination of a rectangle. */
static uint64_t row_address(const uint32_t *side, unsigned element_log2, uint64_t y, uint64_t z)
{
    uint64_t pitch = bits(side[3], 13, 19) + 1, slice = bits(side[4], 0, 28) + 1;
    uint64_t element = bits(side[2], 0, 14) + (y + bits(side[2], 16, 14)) * pitch +
                       (z + bits(side[3], 0, 11)) * slice;
    return pair(side) + (element << element_log2);
}

/* Each run_ function returns the command's length in words, or 0 if it has to wait. */
static unsigned run_copy(struct queue *q, const uint32_t *w)
{
    if (bits(w[0], 8, 8) == COPY_LINEAR) {
        move(q, pair(w + 5), pair(w + 3), bits(w[1], 0, 30) + 1);
        return 7;
    }
    if (bits(w[0], 8, 8) != COPY_RECT)
        sim_die("queue %u: unknown SDMA copy %#x", q->id, w[0]);
    unsigned log2 = bits(w[0], 29, 3);
    for (unsigned z = 0; z <= bits(w[12], 0, 11); z++)
        for (unsigned y = 0; y <= bits(w[11], 16, 14); y++)
            move(q, row_address(w + 6, log2, y, z), row_address(w + 1, log2, y, z),
                 (bits(w[11], 0, 14) + 1) << log2);
    return 13;
}

static unsigned run_poll(struct queue *q, const uint32_t *w)
{
    if (!bits(w[0], 31, 1)) /* a register poll, used to flush caches */
        return 6;
    if (bits(w[0], 28, 3) != POLL_EQUAL)
        sim_die("queue %u: unknown SDMA poll %#x", q->id, w[0]);
    uint32_t value = SIM_LOAD((uint32_t *)memory_at(q->gpu, pair(w + 1), 4));
    return (value & w[4]) == w[3] ? 6 : 0;
}

static unsigned run_control(struct queue *q, const uint32_t *w, uint64_t now)
{
    switch (bits(w[0], 0, 8)) {
    case NOP:
        return 1 + bits(w[0], 16, 14);
    case POLL:
        return run_poll(q, w);
    case FENCE:
        SIM_STORE((uint32_t *)memory_at(q->gpu, pair(w + 1), 4), w[3]);
        return 4;
    case TRAP:
        event_set(bits(w[1], 0, 28));
        return 2;
    case TIMESTAMP:
        SIM_STORE((uint64_t *)memory_at(q->gpu, pair(w + 1), 8), clock_ticks(q->gpu, now));
        return 3;
    case ATOMIC:
        if (bits(w[0], 25, 7) != ATOMIC_ADD64)
            break;
        __atomic_fetch_add((uint64_t *)memory_at(q->gpu, pair(w + 1), 8), pair(w + 3),
                           __ATOMIC_SEQ_CST);
        return 8;
    }
    sim_die("queue %u: unknown SDMA command %#x", q->id, w[0]);
}

static const uint32_t *next_command(const struct queue *q)
{
    return *q->read_index < q->rung ? (uint32_t *)(q->ring + *q->read_index % q->ring_bytes) : NULL;
}

static void consume(struct queue *q, unsigned words)
{
    SIM_STORE(q->read_index, *q->read_index + words * 4);
}

static void start_transfer(struct queue *q, uint64_t now)
{
    const uint32_t *w;
    q->work = (struct work){.kind = "copy", .name = "sdma", .start = now};
    while ((w = next_command(q)) && bits(w[0], 0, 8) == COPY)
        consume(q, run_copy(q, w));
    q->work.end = now + clock_copy_ns(q->work.bytes);
    q->busy = true;
}

/* Control commands take no time, so the timestamps around a transfer equal its logged times. */
bool sdma_step(struct queue *q, uint64_t now)
{
    bool progress = q->busy;
    uint64_t time = now;
    if (q->busy) {
        if (now < q->work.end)
            return false;
        truth_write(q->gpu, q->id, &q->work);
        q->busy = false;
        time = q->work.end;
    }
    for (const uint32_t *w; (w = next_command(q)); progress = true) {
        unsigned op = bits(w[0], 0, 8);
        if (op == COPY) {
            start_transfer(q, time);
            return true;
        }
        unsigned words = run_control(q, w, time);
        if (!words)
            break;
        consume(q, words);
        if (op == ATOMIC || (op == POLL && bits(w[0], 31, 1)))
            return true; /* what follows a signal operation must see a fresh clock */
    }
    return progress;
}
