/* pc_samples.c - where the GPU's warps are, and why they wait, sampled while kernels run freely */
#include <stdlib.h>

#include "cuda/counters.h"

enum { BATCH_PCS = 1024, MAX_REASONS = 128, LEAST_EXPONENT = 5, MOST_EXPONENT = 31 };

/* CUPTI fills `own` when sampling ends, and `asked` on demand. */
struct session {
    struct batch {
        CUpti_PCSamplingData data;
        CUpti_PCSamplingPCData pcs[BATCH_PCS];
        CUpti_PCSamplingStallReason reasons[BATCH_PCS][MAX_REASONS];
    } own, asked;
    uint32_t indices[MAX_REASONS], texts[MAX_REASONS];
    size_t reason_count;
};

static void prepare(struct batch *batch)
{
    batch->data = (CUpti_PCSamplingData){sizeof batch->data, BATCH_PCS, .pPcData = batch->pcs};
    for (size_t i = 0; i < BATCH_PCS; i++)
        batch->pcs[i] =
            (CUpti_PCSamplingPCData){sizeof *batch->pcs, .stallReason = batch->reasons[i]};
}

/* The other reasons are totals, or repeat a part of these. */
static CUptiResult choose_reasons(CUcontext context, struct session *s)
{
    static const char prefix[] = "smsp__pcsamp_warps_issue_stalled_";
    char texts[MAX_REASONS][CUPTI_STALL_REASON_STRING_SIZE], *names[MAX_REASONS];
    size_t count = 0;
    for (size_t i = 0; i < MAX_REASONS; i++)
        names[i] = texts[i];
    CUptiResult result =
        GW_CUPTI(PCSamplingGetNumStallReasons,
                 &(CUpti_PCSamplingGetNumStallReasonsParams){
                     CUpti_PCSamplingGetNumStallReasonsParamsSize, NULL, context, &count});
    if (result || count > MAX_REASONS)
        return result ? result : CUPTI_ERROR_NOT_SUPPORTED;
    result =
        GW_CUPTI(PCSamplingGetStallReasons,
                 &(CUpti_PCSamplingGetStallReasonsParams){CUpti_PCSamplingGetStallReasonsParamsSize,
                                                          NULL, context, count, s->indices, names});
    for (size_t i = 0; i < count && !result; i++)
        if (!strncmp(names[i], prefix, strlen(prefix)) && !strstr(names[i], "_not_issued")) {
            s->indices[s->reason_count] = s->indices[i];
            s->texts[s->reason_count++] = gw_text(names[i] + strlen(prefix));
        }
    return result;
}

static CUptiResult start(struct gw_counted_gpu *gpu)
{
    if (gw_cupti_version < GW_CUPTI_12_4) /* its samples may be shorter than ours */
        return CUPTI_ERROR_NOT_SUPPORTED;
    struct session *s = calloc(1, sizeof *s);
    CUptiResult result =
        !s ? CUPTI_ERROR_OUT_OF_MEMORY
           : GW_CUPTI(PCSamplingEnable, &(CUpti_PCSamplingEnableParams){
                                            CUpti_PCSamplingEnableParamsSize, NULL, gpu->context});
    if (result) {
        free(s);
        return result;
    }
    gpu->session = s;
    prepare(&s->own);
    prepare(&s->asked);
    if ((result = choose_reasons(gpu->context, s)))
        return result;
    uint32_t exponent = LEAST_EXPONENT;
    while (exponent < MOST_EXPONENT && UINT64_C(1) << exponent < gpu->interval)
        exponent++;
#define SETTING(TYPE, field, ...)                                                                  \
    {                                                                                              \
        CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##TYPE, .attributeData.field = { __VA_ARGS__ }   \
    }
    CUpti_PCSamplingConfigurationInfo settings[] = {
        SETTING(SAMPLING_PERIOD, samplingPeriodData, exponent),
        SETTING(STALL_REASON, stallReasonData, s->reason_count, s->indices),
        SETTING(COLLECTION_MODE, collectionModeData, CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS),
        SETTING(SAMPLING_DATA_BUFFER, samplingDataBufferData, &s->own.data),
    };
    return GW_CUPTI(PCSamplingSetConfigurationAttribute,
                    &(CUpti_PCSamplingConfigurationInfoParams){
                        CUpti_PCSamplingConfigurationInfoParamsSize, NULL, gpu->context,
                        sizeof settings / sizeof *settings, settings});
}

static void write_batch(const struct session *s, const struct batch *batch)
{
    if (batch->data.droppedSamples || batch->data.hardwareBufferFull)
        GW_NOTE_ONCE(PC_SAMPLES_DROPPED);
    for (size_t i = 0; i < batch->data.totalNumPcs && !gw_is_off(); i++) {
        const CUpti_PCSamplingPCData *pc = &batch->pcs[i];
        uint32_t kernel = gw_cuda_kernel(pc->functionName, -1);
        for (size_t j = 0; j < pc->stallReasonCount; j++)
            for (size_t known = 0; known < s->reason_count; known++)
                if (s->indices[known] == pc->stallReason[j].pcSamplingStallReasonIndex &&
                    pc->stallReason[j].samples)
                    GW_DEFINE(PC_SAMPLES, 0, .offset = pc->pcOffset,
                              .count = pc->stallReason[j].samples, .kernel = kernel,
                              .stall_reason = s->texts[known]);
    }
}

static CUptiResult collect(struct gw_counted_gpu *gpu)
{
    struct session *s = gpu->session;
    CUptiResult result;
    do {
        result = GW_CUPTI(PCSamplingGetData,
                          &(CUpti_PCSamplingGetDataParams){CUpti_PCSamplingGetDataParamsSize, NULL,
                                                           gpu->context, &s->asked.data});
        if (!result)
            write_batch(s, &s->asked);
    } while (!result && s->asked.data.totalNumPcs &&
             (s->asked.data.remainingNumPcs || s->own.data.totalNumPcs));
    return result;
}

static void stop(struct gw_counted_gpu *gpu)
{
    struct session *s = gpu->session;
    if (s && !GW_CUPTI(PCSamplingDisable,
                       &(CUpti_PCSamplingDisableParams){CUpti_PCSamplingDisableParamsSize, NULL,
                                                        gpu->context})) {
        write_batch(s, &s->own);
        if (s->own.data.remainingNumPcs)
            GW_NOTE_ONCE(PC_SAMPLES_TOO_MANY);
        free(s);
    }
}

const struct gw_counter_way gw_pc_samples = {start, collect, stop};
