/* unfinished.c - the GPU operations that a process had in flight when its record ended */
#include "archive/convert/converter.h"
#include "util/demangle.h"
#include "util/file.h"
#include "util/hash.h"

/* Tickets repeat after two billion operations. */
static uint64_t key_of(const struct gw_rec_gpu *gpu)
{
    return gw_hash_word(gpu->launch, gpu->ticket);
}

static size_t count_in_flight(const struct gw_journal_process *source)
{
    return source->in_flight.size / sizeof(struct gw_rec_gpu);
}

void gw_in_flight_expect(struct gw_converter *c, const struct gw_journal_process *source)
{
    const struct gw_rec_gpu *operations = (const void *)source->in_flight.data;
    for (size_t i = 0; i < count_in_flight(source); i++)
        gw_map_set(&c->process.in_flight, key_of(&operations[i]), true);
}

void gw_in_flight_settle(struct gw_converter *c, const struct gw_rec_gpu *gpu)
{
    if (gpu->ticket && gw_map_get(&c->process.in_flight, key_of(gpu)) == true)
        gw_map_set(&c->process.in_flight, key_of(gpu), false);
}

void gw_in_flight_convert(struct gw_converter *c, const struct gw_journal_process *source)
{
    const struct gw_rec_gpu *operations = (const void *)source->in_flight.data;
    for (size_t i = 0; i < count_in_flight(source); i++)
        if (gw_map_get(&c->process.in_flight, key_of(&operations[i])) == true)
            gw_convert_gpu(c, &operations[i], c->process.end);
    gw_map_free(&c->process.in_flight);
}

void gw_unfinished_add(struct gw_converter *c, const struct gw_rec_gpu *gpu)
{
    struct gw_process_state *p = &c->process;
    GW_CONVERT_NOTE(c, OPERATIONS_UNFINISHED, .count = 1);
    uint32_t index =
        GW_FIND_OR_PUSH(&p->unfinished_queues, gw_gpu_queue_key(gpu), p->first_unfinished, *gpu);
    if (gw_gpu_precedes(gpu, &p->first_unfinished.at[index]))
        p->first_unfinished.at[index] = *gpu;
}

static void name_kernel(struct gw_converter *c, const struct gw_rec_gpu *gpu)
{
    uint32_t region = c->part.kernels.at[gpu->kernel].region;
    const char *name = gw_part_text(&c->part, c->part.regions.at[region].name);
    char *readable =
        c->journal.identity.kernel_names == GW_NAMES_MANGLED ? NULL : gw_demangle(name);
    gw_convert_note(c, GW_NO_TIME,
                    (struct gw_note){gpu->flags & GW_GPU_IN_LINE ? GW_NOTE_KERNEL_FIRST_ON_GPU
                                                                 : GW_NOTE_KERNEL_FIRST_IN_QUEUE,
                                     .subject = readable ? readable : name});
    free(readable);
}

void gw_unfinished_name(struct gw_converter *c)
{
    GW_EACH (gpu, c->process.first_unfinished)
        if (gpu->flags & GW_GPU_KERNEL)
            name_kernel(c, gpu);
    free(c->process.first_unfinished.at);
    gw_map_free(&c->process.unfinished_queues);
}
