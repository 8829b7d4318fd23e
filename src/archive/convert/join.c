/* join.c - kernels, and the times and counter values that are learnt of them separately
 *
 * All are sorted on disk by their dispatch's number, so memory does not grow with their count. */
#include <math.h>

#include "archive/convert/converter.h"
#include "util/demangle.h"
#include "util/hash.h"

/* In this order within a dispatch. */
enum part { KERNEL, TIMES, VALUE };

struct joiner {
    struct gw_converter *converter;
    bool has_kernel;
    struct gw_row kernel;
    struct gw_dispatch_proof proof;
    struct gw_map names; /* a kernel's hash, by its index */
    bool disproved;
    GW_VEC(struct gw_kernel_value) values;
};

uint32_t gw_kernel_name_hash(const char *name)
{
    char *readable = gw_demangle(name);
    const char *text = readable ? readable : name;
    uint32_t hash = gw_is_mangled(text) ? 0 : gw_hash(0, text, strcspn(text, "<(.")) >> 33 | 1;
    free(readable);
    return hash;
}

void gw_join_kernel(struct gw_converter *c, const struct gw_rec_gpu *gpu, int64_t seen)
{
    gw_spool_add(&c->join, &(struct gw_row){.track = gpu->dispatch, KERNEL, seen, .gpu = *gpu});
}

void gw_join_value(struct gw_converter *c, uint64_t dispatch, struct gw_dispatch_proof proof,
                   uint32_t counter, double value)
{
    if (counter != GW_NONE && !isnan(value))
        gw_spool_add(&c->join, &(struct gw_row){.track = dispatch,
                                                VALUE,
                                                .learnt = {proof, .is = {value, counter, 0}}});
}

void gw_join_times(struct gw_converter *c, uint64_t dispatch, struct gw_dispatch_proof proof,
                   uint64_t start, uint64_t end)
{
    gw_spool_add(
        &c->join,
        &(struct gw_row){.track = dispatch, TIMES, .learnt = {proof, .start = start, .end = end}});
}

static void pass_on(struct joiner *j)
{
    struct gw_converter *c = j->converter;
    struct gw_counter_state *state = &c->counters;
    if (!j->has_kernel)
        return;
    if (j->disproved)
        GW_CONVERT_NOTE(c, KERNELS_NUMBERED_APART, .count = 1);
    if (j->values.count)
        fwrite(j->values.at, sizeof *j->values.at, j->values.count, state->kernel_values);
    gw_convert_operation(c, &j->kernel.gpu, j->kernel.end,
                         (struct gw_value_range){state->kernel_value_count, j->values.count});
    state->kernel_value_count += j->values.count;
    j->values.count = 0;
    j->has_kernel = j->disproved = false;
}

static void take_kernel(struct joiner *j, const struct gw_row *row)
{
    struct gw_converter *c = j->converter;
    const struct gw_rec_gpu *gpu = &row->gpu;
    pass_on(j);
    uint32_t kernel = gw_convert_kernel(c, gpu->kernel, 0);
    j->has_kernel = true;
    j->kernel = *row;
    if (gw_map_get(&j->names, kernel) == GW_NONE)
        gw_map_set(&j->names, kernel,
                   gw_kernel_name_hash(gw_part_text(&c->part, c->part.kernels.at[kernel].is.name)));
    j->proof = (struct gw_dispatch_proof){gw_map_get(&j->names, kernel),
                                          (uint64_t)gpu->grid[0] * gpu->grid[1] * gpu->grid[2]};
    if (c->process.wants_dispatches)
        gw_map_set(&c->process.dispatches, gpu->dispatch,
                   gw_convert_kernel(c, gpu->kernel, gpu->direction ? 0 : gpu->label));
}

/* Values of one counter are those of its hardware instances, and add up. */
static void take_value(struct joiner *j, struct gw_kernel_value value)
{
    GW_EACH (known, j->values)
        if (known->counter == value.counter) {
            known->value += value.value;
            return;
        }
    GW_PUSH(j->values, value);
}

/* rocprofv3's file of counters has the product of the grid's sides in 32 bits. */
static bool same_grid(uint64_t theirs, uint64_t ours)
{
    return theirs == ours || theirs == (uint32_t)ours;
}

static void take_row(void *context, struct gw_row *row)
{
    struct joiner *j = context;
    const struct gw_dispatch_proof *proof = &row->learnt.proof;
    if (row->start == KERNEL) {
        take_kernel(j, row);
    } else if (!j->has_kernel || row->track != j->kernel.track) {
        /* Its kernel was not recorded. */
    } else if ((proof->items || proof->name) &&
               (!same_grid(proof->items, j->proof.items) ||
                (proof->name && j->proof.name && proof->name != j->proof.name))) {
        j->disproved = true;
    } else if (row->start == VALUE) {
        take_value(j, row->learnt.is);
    } else if (j->kernel.gpu.flags & GW_GPU_UNTIMED) {
        j->kernel.gpu.flags &= ~GW_GPU_UNTIMED;
        j->kernel.gpu.start = row->learnt.start;
        j->kernel.gpu.end = row->learnt.end;
        j->kernel.end = j->converter->process.end;
    }
}

void gw_join_finish(struct gw_converter *c)
{
    struct joiner j = {.converter = c};
    gw_spool_drain(&c->join, take_row, &j);
    pass_on(&j);
    free(j.values.at);
    gw_map_free(&j.names);
    if (fflush(c->counters.kernel_values))
        gw_die("can't write the kernels' counters: %m");
}

void gw_write_kernel_values(struct gw_timeline *t, const struct gw_row *row)
{
    struct gw_kernel_value values[GW_MOST_COUNTERS];
    struct gw_error error = {0};
    if (!gw_part_kernel_values(fileno(t->converter->counters.kernel_values), row, values, &error))
        gw_die("%s", error.text);
    for (uint32_t i = 0; i < row->value_count; i++)
        gw_write_metric(t, row->end, values[i].counter, values[i].value);
}
