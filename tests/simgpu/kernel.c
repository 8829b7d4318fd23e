/* kernel.c - what a kernel does. No GPU instruction is executed: the copy and fill kernels of the
 * runtimes are recognised and carried out from their arguments, and any other kernel only takes
 * time. */
#include "sim.h"

#include <hsa/amd_hsa_kernel_code.h>
#include <string.h>

static const uint64_t *arguments(const struct queue *q, uint64_t kernarg, unsigned words)
{
    return memory_at(q->gpu, kernarg, words * 8);
}

static uint64_t copy(struct queue *q, uint64_t to, uint64_t from, uint64_t bytes)
{
    if (bytes)
        memmove(memory_at(q->gpu, to, bytes), memory_at(q->gpu, from, bytes), bytes);
    q->work.bytes += bytes;
    return clock_copy_ns(bytes);
}

static uint64_t fill(struct queue *q, uint64_t to, uint64_t bytes, uint64_t pattern,
                     uint64_t period)
{
    if (bytes) {
        char *out = memory_at(q->gpu, to, bytes);
        memcpy(out, memory_at(q->gpu, pattern, period), period < bytes ? period : bytes);
        for (uint64_t done = period; done < bytes; done *= 2)
            memcpy(out + done, out, done < bytes - done ? done : bytes - done);
    }
    q->work.bytes += bytes;
    return clock_copy_ns(bytes);
}

/* ROCr's three kernels have no symbol. Their register counts tell them apart. */
static uint64_t run_rocr_blit(struct queue *q, uint64_t kernarg)
{
    const amd_kernel_code_t *code = memory_at(q->gpu, q->work.object, sizeof *code);
    unsigned vgpr_blocks = code->compute_pgm_rsrc1 & 0x3f;
    unsigned sgpr_blocks = code->compute_pgm_rsrc1 >> 6 & 0xf;
    const uint64_t *a = arguments(q, kernarg, 10);

    q->work.name = "blit";
    if (vgpr_blocks == 2 && (sgpr_blocks == 2 || sgpr_blocks == 3)) {
        uint64_t source_end = sgpr_blocks == 3 ? a[8] : a[4]; /* aligned or misaligned variant */
        uint64_t bytes = source_end - a[0];
        q->work.kind = symbol_is_code_object(q->gpu, a[0], bytes) ? "load" : "copy";
        return copy(q, a[1], a[0], bytes);
    }
    if (vgpr_blocks == 1 && sgpr_blocks == 2) {
        q->work.kind = "fill";
        return fill(q, a[0], a[2] - a[0], kernarg + 24, 4);
    }
    sim_die("queue %u: %#lx is not a kernel object", q->id, q->work.object);
}

static uint64_t run_hip_copy(struct queue *q, const uint64_t *a)
{
    if (a[4] >= a[1]) /* HIP 6: source, destination, bytes, -, end address */
        return copy(q, a[1], a[0], a[2]);
    /* HIP 5: source, destination, their offsets, whole words + 1, spare bytes */
    return copy(q, a[1] + a[3], a[0] + a[2], (a[4] - 1) * 4 + (uint32_t)a[5]);
}

/* Source, destination, padding, then row pitch, slice pitch and start of each, and the extent.
 * All are in units of the last argument. */
static uint64_t run_hip_copy_rect(struct queue *q, const uint64_t *a)
{
    const uint64_t *from = a + 4, *to = a + 8, *extent = a + 12, unit = a[15];
    for (uint64_t z = 0; z < extent[2]; z++)
        for (uint64_t y = 0; y < extent[1]; y++)
            copy(q, a[1] + (to[2] + z * to[1] + y * to[0]) * unit,
                 a[0] + (from[2] + z * from[1] + y * from[0]) * unit, extent[0] * unit);
    return clock_copy_ns(q->work.bytes);
}

static unsigned element_log2(const uint64_t *a)
{
    return a[0] ? 0 : a[1] ? 1 : a[2] ? 2 : 3;
}

static uint64_t run_hip_fill(struct queue *q, uint64_t kernarg)
{
    const uint64_t *a = arguments(q, kernarg, 8);
    if (a[0] && a[1]) /* HIP 6: buffer, pattern, its elements and their size, end address */
        return fill(q, a[0], a[3] - a[0], a[1], (uint32_t)a[2] * (a[2] >> 32));
    /* HIP 5: the buffer in the slot for its element size, pattern, its elements, offset, repeats */
    unsigned log2 = element_log2(a);
    uint64_t period = (uint64_t)(uint32_t)a[5] << log2;
    return fill(q, a[log2] + (a[6] << log2), a[7] * period, a[4], period);
}

/* The buffer as in HIP 5's fill, pattern, its elements, then offset, width, height and pitch. */
static uint64_t run_hip_fill_2d(struct queue *q, const uint64_t *a)
{
    unsigned log2 = element_log2(a);
    for (uint64_t y = 0; y < a[8]; y++)
        fill(q, a[log2] + ((a[6] + y * a[9]) << log2), a[7] << log2, a[4],
             (uint64_t)(uint32_t)a[5] << log2);
    return clock_copy_ns(q->work.bytes);
}

uint64_t kernel_run(struct queue *q, uint64_t kernarg)
{
    if (!symbol_name(q->gpu, q->work.object, q->name, sizeof q->name))
        return run_rocr_blit(q, kernarg);

    q->work.name = q->name;
    if (!strcmp(q->name, "__amd_rocclr_copyBuffer"))
        return run_hip_copy(q, arguments(q, kernarg, 6));
    if (!strcmp(q->name, "__amd_rocclr_fillBufferAligned"))
        return run_hip_fill(q, kernarg);
    if (!strcmp(q->name, "__amd_rocclr_fillBufferAligned2D"))
        return run_hip_fill_2d(q, arguments(q, kernarg, 10));
    if (!strcmp(q->name, "__amd_rocclr_copyBufferAligned")) {
        /* Source, destination, their offsets and the size, in units of the last argument. */
        const uint64_t *a = arguments(q, kernarg, 6), unit = (uint32_t)a[5];
        return copy(q, a[1] + a[3] * unit, a[0] + a[2] * unit, a[4] * unit);
    }
    if (strstr(q->name, "__amd_rocclr_copyBufferRect"))
        return run_hip_copy_rect(q, arguments(q, kernarg, 16));
    if (strstr(q->name, "__amd_rocclr_"))
        fprintf(stderr, "simgpu: %s is not modelled and has no effect\n", q->name);
    if (strstr(q->name, "sim_sleep")) /* lasts as many nanoseconds as its first argument says */
        return arguments(q, kernarg, 1)[0];
    uint64_t items = (uint64_t)q->work.grid[0] * q->work.grid[1] * q->work.grid[2];
    return sim_config()->kernel_ns + items * sim_config()->item_ps / 1000;
}
