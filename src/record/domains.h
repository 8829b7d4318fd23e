/* domains.h - the kinds of activity that can be traced; each has a --NAME-trace option */
#ifndef GW_DOMAINS_H
#define GW_DOMAINS_H

/* X(name, option stem, on by default, help) */
#define GW_DOMAINS(X)                                                                              \
    X(MPI, "mpi", 1, "MPI calls and messages")                                                     \
    X(KERNEL, "kernel", 1, "kernel dispatches")                                                    \
    X(COPY, "memory-copy", 1, "copies and fills")                                                  \
    X(ALLOCATION, "memory-allocation", 1, "allocations")                                           \
    X(SCRATCH, "scratch-memory", 1, "scratch memory")                                              \
    X(MARKER, "marker", 1, "ROCTx and NVTX ranges and marks")                                      \
    X(RCCL, "rccl", 1, "RCCL calls")                                                               \
    X(KOKKOS, "kokkos", 1, "Kokkos regions and kernel labels")                                     \
    X(HIP_RUNTIME, "hip-runtime", 1, "HIP calls, those that only read state too")                  \
    X(HIP_COMPILER, "hip-compiler", 0, "HIP's compiler-generated calls")                           \
    X(HSA_CORE, "hsa-core", 0, "HSA core calls")                                                   \
    X(HSA_AMD, "hsa-amd", 0, "HSA AMD extension calls")                                            \
    X(HSA_IMAGE, "hsa-image", 0, "HSA image extension calls")                                      \
    X(HSA_FINALIZER, "hsa-finalizer", 0, "HSA finalizer extension calls")                          \
    X(ROCDECODE, "rocdecode", 0, "rocDecode calls")                                                \
    X(OPENMP, "openmp", 1, "OpenMP's regions, waits and offload")                                  \
    X(FILE, "file", 1, "totals of POSIX and stdio calls on each file")

#define X(name, stem, on, help) GW_DOMAIN_INDEX_##name,
enum { GW_DOMAINS(X) GW_DOMAIN_COUNT };
#undef X

#define X(name, stem, on, help) GW_DOMAIN_##name = 1 << GW_DOMAIN_INDEX_##name,
enum gw_domain {
    GW_DOMAINS(X)
    /* HIP calls that only read state: on when the HIP runtime is asked for by name. */
    GW_DOMAIN_HIP_QUERY = 1 << GW_DOMAIN_COUNT,
};
#undef X

#define X(name, stem, on, help) | (on ? GW_DOMAIN_##name : 0)
enum {
    GW_DEFAULT_DOMAINS = 0 GW_DOMAINS(X),
    GW_HSA_DOMAINS =
        GW_DOMAIN_HSA_CORE | GW_DOMAIN_HSA_AMD | GW_DOMAIN_HSA_IMAGE | GW_DOMAIN_HSA_FINALIZER,
    GW_RUNTIME_DOMAINS = (GW_DEFAULT_DOMAINS & ~GW_DOMAIN_MPI) | GW_DOMAIN_ROCDECODE,
    GW_SYSTEM_DOMAINS = GW_RUNTIME_DOMAINS | GW_DOMAIN_HIP_COMPILER | GW_HSA_DOMAINS,
};
#undef X

#endif
