/* plugin.c - a whole plugin for a GPU runtime: the example of docs/architecture.md */
#include "gpu/board.h"
#include "gpu/operation.h"
#include "tests/acme/acme.h"

#define FUNCTION(name, cls, flags)                                                                 \
    {                                                                                              \
        {name, GW_API_ACME, GW_CLASS_##cls}, GW_API_ACME, GW_DOMAIN_HIP_RUNTIME, flags, NULL,      \
        {                                                                                          \
        }                                                                                          \
    }
static const struct gw_function functions[] = {
    [ACME_GO] = FUNCTION("acmeGo", GPU_LAUNCH, GW_FUNCTION_ISSUES),
    [ACME_BRING] = FUNCTION("acmeBring", GPU_ASYNC_COPY, GW_FUNCTION_ISSUES),
    [ACME_REST] = FUNCTION("acmeRest", GPU_SYNC, 0),
};

static __thread struct gw_gpu_call call;
static uint32_t device;

static void enter(enum acme_function function, const void *caller)
{
    gw_gpu_begin(&call, &functions[function], caller, GW_STREAM_NULL);
}

static void leave(void)
{
    gw_gpu_end(&call);
}

static void submitted(struct acme_work *work)
{
    struct gw_board_slot *slot = work->tool_data = gw_board_take();
    if (!slot)
        return;
    struct gw_rec_gpu *operation = &slot->operation;
    *operation = gw_operation(&call.origin);
    operation->device = device;
    if (work->kernel) {
        operation->flags |= GW_GPU_KERNEL;
        operation->kernel = gw_new_id(GW_REC_KERNEL);
        GW_DEFINE(KERNEL, operation->kernel, gw_text(work->kernel), -1, -1, -1, -1, 0);
    } else {
        operation->bytes = work->bytes;
        gw_operation_set_ends(operation, 0, device, false);
    }
    gw_board_post(slot);
}

static void ended(const struct acme_work *work)
{
    struct gw_board_slot *slot = work->tool_data;
    if (!slot)
        return;
    slot->operation.start = work->start;
    slot->operation.end = work->end;
    gw_operation_write(&slot->operation);
    gw_board_give_back(slot);
}

GW_EXPORT const struct acme_tool *acme_tool(void)
{
    static const struct acme_tool tool = {enter, leave, submitted, ended};
    device = gw_new_id(GW_REC_DEVICE);
    GW_DEFINE(DEVICE, device, .model = gw_text("Anvil 9"), .pci_bdf = 7 << 8, .api = GW_API_ACME);
    return &tool;
}
