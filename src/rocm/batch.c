/* batch.c - the copies of hsa_amd_memory_async_batch_copy
 *
 * Each operation of a batch completes its own signal, and so has its own times. */
#include "rocm/plugin.h"

#include <errno.h>
#include <stdlib.h>

#include "rocm/later.h"

static struct gw_copy_request entry_of(const struct gw_batch_copy *operation, size_t i)
{
    enum gw_batch_copy_type type = operation->type;
    bool listed = operation->entries, spread = listed && type != GW_BATCH_BROADCAST;
    struct gw_copy_request request = {
        .to = (uintptr_t)(listed ? operation->to_list[i] : operation->to),
        .from = (uintptr_t)(spread ? operation->from_list[i] : operation->from),
        .bytes = spread ? operation->bytes_list[i] : operation->bytes,
        .to_agent = listed ? operation->to_agent_list[i] : operation->to_agent,
        .from_agent = operation->from_agent,
    };
    if (type == GW_BATCH_INDIRECT_SOURCE || type == GW_BATCH_INDIRECT_BOTH)
        request.from = GW_UNKNOWN;
    if (type == GW_BATCH_INDIRECT_DESTINATION || type == GW_BATCH_INDIRECT_BOTH)
        request.to = GW_UNKNOWN;
    return request;
}

static void note_missing(void)
{
    gw_operation_count();
    GW_NOTE_ONCE(BATCH_COPIES_MISSING);
}

/* Returns the signal to submit the operation with. */
static hsa_signal_t begin(const struct gw_batch_copy *operation)
{
    if (!operation->to || !operation->from || !operation->bytes || !operation->to_agent.handle)
        return operation->done; /* the runtime refuses it, or has nothing to do */
    size_t entries = operation->entries ? operation->entries : 1, count = 0;
    struct gw_copy_request *requests =
        operation->type <= GW_BATCH_INDIRECT_BOTH ? malloc(2 * entries * sizeof *requests) : NULL;
    if (!requests) {
        note_missing();
        return operation->done;
    }
    for (size_t i = 0; i < entries; i++) {
        struct gw_copy_request there = requests[count++] = entry_of(operation, i);
        if (operation->type == GW_BATCH_SWAP)
            requests[count++] = (struct gw_copy_request){
                there.from, there.to, operation->entries ? there.bytes : operation->bytes_back,
                there.from_agent, there.to_agent};
    }
    hsa_signal_t used = gw_copy_begin(requests, count, operation->done);
    free(requests);
    return used;
}

static hsa_status_t copy_batch(const struct gw_batch_copy *operations, uint32_t count,
                               uint32_t wait_count, const hsa_signal_t *waits)
{
    gw_amd_batch_copy *submit = GW_HSA_LIKE(gw_amd_batch_copy, hsa_amd_memory_async_batch_copy);
    if (!operations || !count)
        return submit(operations, count, wait_count, waits);
    int saved = errno;
    /* In another version, not even the size of an operation is known. */
    struct gw_batch_copy *ours =
        operations->version == GW_BATCH_COPY_VERSION ? malloc(count * sizeof *ours) : NULL;
    if (!ours)
        note_missing();
    for (uint32_t i = 0; ours && i < count; i++) {
        ours[i] = operations[i];
        ours[i].done = begin(&operations[i]);
    }
    errno = saved;
    hsa_status_t status = submit(ours ? ours : operations, count, wait_count, waits);
    for (uint32_t i = 0; ours && i < count; i++)
        gw_copy_end(status, operations[i].done, ours[i].done);
    free(ours);
    return status;
}

void gw_batches_install(void)
{
    GW_HOOK(hsa_amd_memory_async_batch_copy, copy_batch);
}
