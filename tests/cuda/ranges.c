/* ranges.c - NVTX through NVIDIA's own header, with no GPU. Then it starts CUDA as the driver
 * would. */
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

#include "tests/rocm/require.h"

#define EVENT(TYPE, field, text)                                                                   \
    &(nvtxEventAttributes_t)                                                                       \
    {                                                                                              \
        NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE, .messageType = NVTX_MESSAGE_TYPE_##TYPE,      \
                                                     .message.field = text                         \
    }

int main(void)
{
#ifdef ONLY_MARK
    nvtxMarkA("mark");
    return 0;
#endif
    nvtxDomainHandle_t mine = nvtxDomainCreateA("mine"), nccl = nvtxDomainCreateA("NCCL");
    nvtxNameOsThreadA(gettid(), "named");
    REQUIRE(nvtxRangePushA("outer") == 0 && nvtxRangePushW(L"wide") == 1);
    REQUIRE(nvtxDomainRangePushEx(mine, EVENT(REGISTERED, registered,
                                              nvtxDomainRegisterStringA(mine, "crossing"))) == 0);
    nvtxDomainRangePushEx(nccl, EVENT(ASCII, ascii, "ncclAllReduce"));
    nvtxDomainRangePop(nccl);
    nvtxRangeId_t range = nvtxRangeStartEx(EVENT(ASCII, ascii, "started"));
    REQUIRE(nvtxRangePop() == 1);
    nvtxMarkA("mark");
    REQUIRE(nvtxDomainRangePop(mine) == 0 && nvtxDomainRangePop(mine) < 0);
    nvtxRangeEnd(range);
    nvtxRangePop();

    void *plugin = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    return !plugin || !((int (*)(void))dlsym(plugin, "InitializeInjection"))();
}
