/* cuda_tool.h - gpuwrap-cuda-counters, as those who ask it see it */
#ifndef GW_CUDA_TOOL_H
#define GW_CUDA_TOOL_H

#define GW_CUDA_PLUGIN_FILE "gpuwrap-cuda.so"
#define GW_CUDA_TOOL_FILE "gpuwrap-cuda-counters"

/* Its exit status. */
enum gw_cuda_answer {
    GW_CUDA_ANSWERED,
    GW_CUDA_ABSENT = 3,   /* it printed why no GPU can be traced */
    GW_CUDA_NO_COUNTERS,  /* it printed why nothing can be counted */
    GW_CUDA_UNKNOWN_NAME, /* it printed that name */
};

#endif
