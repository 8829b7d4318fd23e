/* join.c - kernels, and what is learnt of them separately */
#include "archive/convert/join.h"

#include <math.h>

#include "util/demangle.h"

/* A row's `track` is its dispatch, and its `start` one of these, so they are sorted in this order.
 */
enum { KERNEL, TIMES, VALUE };

struct gw_join {
    struct gw_stage_setup in;
    struct gw_spool *spool;
    struct gw_map name_hashes;             /* by the probe's id of a kernel */
    GW_VEC(struct gw_kernel_value) values; /* of the current kernel */
};

struct gw_join *gw_join_create(const struct gw_stage_setup *setup)
{
    return GW_NEW(struct gw_join, *setup, .spool = gw_builder_spool(setup->builder));
}

void gw_join_destroy(struct gw_join *j)
{
    gw_spool_destroy(j->spool);
    gw_map_free(&j->name_hashes);
    free(j->values.at);
    free(j);
}

uint32_t gw_kernel_name_hash(const char *name)
{
    char *readable = gw_demangle(name);
    const char *text = readable ? readable : name;
    uint32_t hash = gw_is_mangled(text) ? 0 : gw_hash(0, text, strcspn(text, "<(.")) >> 33 | 1;
    free(readable);
    return hash;
}

void gw_join_kernel(struct gw_join *j, const struct gw_rec_gpu *gpu, int64_t seen)
{
    gw_spool_add(j->spool, &(struct gw_row){.track = gpu->dispatch, KERNEL, seen, .gpu = *gpu});
}

void gw_join_counter(struct gw_join *j, uint64_t dispatch, struct gw_dispatch_proof proof,
                     uint32_t counter, double value)
{
    if (counter != GW_NONE && !isnan(value))
        gw_spool_add(j->spool, &(struct gw_row){.track = dispatch,
                                                VALUE,
                                                .learnt = {proof, .is = {value, counter, 0}}});
}

void gw_join_value(struct gw_join *j, const struct gw_taken *taken)
{
    const struct gw_rec_kernel_value *is = taken->record.payload;
    gw_join_counter(j, is->dispatch, (struct gw_dispatch_proof){0},
                    gw_taken_counter(&j->in, taken, GW_SCOPE_KERNEL), is->value);
}

void gw_join_times(struct gw_join *j, uint64_t dispatch, struct gw_dispatch_proof proof,
                   uint64_t start, uint64_t end)
{
    gw_spool_add(
        j->spool,
        &(struct gw_row){.track = dispatch, TIMES, .learnt = {proof, .start = start, .end = end}});
}

static uint32_t name_hash_of(struct gw_join *j, uint32_t id)
{
    if (gw_map_get(&j->name_hashes, id) == GW_NONE) {
        uint32_t kernel = gw_definitions_kernel(j->in.definitions, id, 0);
        gw_map_set(
            &j->name_hashes, id,
            gw_kernel_name_hash(gw_part_text(j->in.part, j->in.part->kernels.at[kernel].is.name)));
    }
    return gw_map_get(&j->name_hashes, id);
}

static bool is_about(struct gw_join *j, struct gw_dispatch_proof proof,
                     const struct gw_rec_gpu *gpu)
{
    if (!proof.items && !proof.name)
        return true;
    uint64_t items = (uint64_t)gpu->grid[0] * gpu->grid[1] * gpu->grid[2];
    uint32_t name = name_hash_of(j, gpu->kernel);
    /* rocprofv3's file of counters has the product of the grid's sides in 32 bits. */
    return (proof.items == items || proof.items == (uint32_t)items) &&
           (!proof.name || !name || proof.name == name);
}

/* Values of one counter are those of its hardware instances, and add up. */
static void add_value(struct gw_join *j, struct gw_kernel_value value)
{
    GW_EACH (known, j->values)
        if (known->counter == value.counter) {
            known->value += value.value;
            return;
        }
    GW_PUSH(j->values, value);
}

void gw_join_drain(struct gw_join *j, gw_joined_sink *sink, void *context)
{
    for (const struct gw_row *row = gw_spool_next(j->spool); row;) {
        struct gw_row kernel = *row;
        bool disproved = false;
        row = gw_spool_next(j->spool);
        if (kernel.start != KERNEL) /* its kernel was not recorded */
            continue;
        for (; row && row->track == kernel.track && row->start != KERNEL;
             row = gw_spool_next(j->spool)) {
            if (!is_about(j, row->learnt.proof, &kernel.gpu)) {
                disproved = true;
            } else if (row->start == VALUE) {
                add_value(j, row->learnt.is);
            } else if (kernel.gpu.flags & GW_GPU_UNTIMED) {
                kernel.gpu.flags &= ~GW_GPU_UNTIMED;
                kernel.gpu.start = row->learnt.start;
                kernel.gpu.end = row->learnt.end;
                kernel.end = j->in.end;
            }
        }
        if (disproved)
            GW_PART_NOTE(j->in.builder, KERNELS_NUMBERED_APART, .count = 1);
        uint64_t first = gw_builder_append(j->in.builder, GW_FILE_KERNEL_VALUES, j->values.at,
                                           sizeof *j->values.at, j->values.count);
        sink(context, &kernel.gpu, kernel.end, first, j->values.count);
        j->values.count = 0;
    }
}
