/* hip.h - what the probe reads from the arguments of HIP calls */
#ifndef GW_HIP_H
#define GW_HIP_H

#include "probe/gpu.h"

/* Types that HIP takes by value. They have not changed between releases. */
typedef float gw_float;
typedef struct {
    uint32_t x, y, z;
} gw_dim3;
typedef struct {
    size_t width, height, depth;
} gw_extent;
typedef struct {
    gw_word pointer;
    size_t pitch, width, height;
} gw_pitched;

/* How the fields describe a copy or fill. */
enum gw_hip_form {
    GW_HIP_LINEAR, /* `width` elements of 2^`log2` bytes */
    GW_HIP_TO_SYMBOL,
    GW_HIP_FROM_SYMBOL,
    GW_HIP_2D,      /* `height` rows of `width` bytes */
    GW_HIP_COPY_3D, /* `from` points to a hipMemcpy3DParms */
    GW_HIP_FILL_3D, /* `pitched` and `extent` */
    GW_HIP_UNREAD,  /* they do not */
};

/* hip.table says which argument goes to which field. The others are 0. */
struct gw_hip_arguments {
    gw_word stream;
    gw_word config;             /* points to a launch configuration, which has the stream */
    gw_word created, destroyed; /* a stream: where it will be stored, or itself */
    gw_word managed, freed;     /* memory, likewise */
    gw_word to, from, width, height;
    gw_pitched pitched;
    gw_extent extent;
    enum gw_hip_form form;
    unsigned log2;
};

void gw_hip_begin(struct gw_gpu_call *call, const struct gw_function *function, const void *caller,
                  const struct gw_hip_arguments *arguments);
void gw_hip_end(struct gw_gpu_call *call, const struct gw_hip_arguments *arguments, int error);

/* The stream id of a hipStream_t. */
int32_t gw_hip_stream(gw_word stream);

#endif
