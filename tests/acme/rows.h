/* rows.h - all that src/record/apis.h needs to know of Acme, a made-up maker of GPUs */
#define GW_MORE_APIS(X) X(ACME, GPU, "Acme", OPENCL, "ACME_API", "ACME_RUNTIME_API")
#define GW_MORE_VENDORS(X)                                                                         \
    X(GW_API_ACME, "Acme Device", "acme", "gpuwrap-acme.so", "ACME_TOOL", 0, 100)
