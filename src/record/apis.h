/* apis.h - the programming interfaces whose calls are recorded, and the makers of GPUs
 *
 * Journals store an API's number, and archives its name: append rows, and never rename one. */
#ifndef GW_APIS_H
#define GW_APIS_H

/* tests/acme adds the rows of a made-up vendor through these. */
#ifndef GW_MORE_APIS
#define GW_MORE_APIS(X)
#define GW_MORE_VENDORS(X)
#endif

enum gw_api_family {
    GW_FAMILY_PROGRAM, /* the program's own functions and markers */
    GW_FAMILY_MPI,
    GW_FAMILY_GPU,
    GW_FAMILY_CCL, /* a library for communication between GPUs */
};

/* X(name, family, label, OTF2 paradigm, domain, kind)
 *
 * Vampir groups functions by `label`. The last two are what exports call the API, after rocprofv3:
 * `domain` names a table or file, and `kind` a row's type within it. */
#define GW_APIS(X)                                                                                 \
    X(MPI, MPI, "MPI", MPI, "MPI_API", "MPI_API")                                                  \
    X(HIP, GPU, "HIP", HIP, "HIP_API", "HIP_RUNTIME_API")                                          \
    X(HSA, GPU, "HSA", HIP, "HSA_API", "HSA_CORE_API")                                             \
    X(ROCDECODE, GPU, "rocDecode", HIP, "ROCDECODE_API", "ROCDECODE_API")                          \
    X(RCCL, CCL, "RCCL", HIP, "RCCL_API", "RCCL_API")                                              \
    X(ROCTX, PROGRAM, "ROCTx", USER, "MARKER_API", "MARKER_CORE_API")                              \
    X(KOKKOS, PROGRAM, "Kokkos", KOKKOS, "MARKER_API", "MARKER_CORE_API")                          \
    X(CUDA, GPU, "CUDA", CUDA, "CUDA_API", "CUDA_API")                                             \
    X(NCCL, CCL, "NCCL", CUDA, "NCCL_API", "NCCL_API")                                             \
    X(NVTX, PROGRAM, "NVTX", USER, "MARKER_API", "MARKER_CORE_API")                                \
    X(PROGRAM, PROGRAM, "program", SAMPLING, "REGION", "REGION") /* a caller, or a frame */        \
    X(HIP_COMPILER, GPU, "HIP", HIP, "HIP_API", "HIP_COMPILER_API")                                \
    X(HSA_AMD, GPU, "HSA", HIP, "HSA_API", "HSA_AMD_EXT_API")                                      \
    X(HSA_IMAGE, GPU, "HSA", HIP, "HSA_API", "HSA_IMAGE_EXT_API")                                  \
    X(HSA_FINALIZER, GPU, "HSA", HIP, "HSA_API", "HSA_FINALIZE_EXT_API")                           \
    X(OPENCL, GPU, "OpenCL", OPENCL, "REGION", "REGION") /* only in other tools' archives */       \
    X(OPENMP, PROGRAM, "OpenMP", OPENMP, "REGION", "REGION")                                       \
    GW_MORE_APIS(X)

#define X(name, ...) GW_API_##name,
enum gw_api { GW_APIS(X) GW_API_COUNT };
#undef X

struct gw_api_info {
    const char *name, *label, *domain, *kind;
    enum gw_api_family family;
};

static inline const struct gw_api_info *gw_api_info(enum gw_api api)
{
#define X(name, family, label, paradigm, domain, kind)                                             \
    {#name, label, domain, kind, GW_FAMILY_##family},
    static const struct gw_api_info rows[] = {GW_APIS(X)};
#undef X
    return &rows[api];
}

struct gw_vendor {
    enum gw_api api;          /* of its runtime; its devices and kernels are defined with this */
    const char *device_class; /* what the archive's system tree calls its GPUs */
    const char *driver;       /* the kernel module, by which the node's GPUs are found */
    const char *plugin;       /* the file in lib/gpuwrap */
    const char *variable;     /* through which its runtime loads tools */
    char separator;           /* between tools there; 0 if it takes only one */
    unsigned operation_ns;    /* what tracing adds to a kernel or copy, for the summary */
};

#define GW_VENDORS(X)                                                                              \
    X(GW_API_HIP, "ROCm Device", "amdgpu", "gpuwrap-rocm.so", "HSA_TOOLS_LIB", ' ', 600)           \
    X(GW_API_CUDA, "CUDA Device", "nvidia", "gpuwrap-cuda.so", "CUDA_INJECTION64_PATH", 0, 1500)   \
    GW_MORE_VENDORS(X)

/* The rows, and then one with no `plugin`. */
static inline const struct gw_vendor *gw_vendors(void)
{
#define X(...) {__VA_ARGS__},
    static const struct gw_vendor rows[] = {GW_VENDORS(X){0}};
#undef X
    return rows;
}

/* NULL if the API is no vendor's runtime. */
static inline const struct gw_vendor *gw_vendor_of(enum gw_api api)
{
    const struct gw_vendor *vendor = gw_vendors();
    while (vendor->plugin && vendor->api != api)
        vendor++;
    return vendor->plugin ? vendor : 0;
}

#endif
