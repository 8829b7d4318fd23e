/* player.c - does what CUDA and a program would, on the stand-in. The argument names a scene. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "stand_in.h"
#include "tests/rocm/require.h"

#define RUNTIME(name) CUPTI_RUNTIME_TRACE_CBID_##name
#define DRIVER(name) CUPTI_DRIVER_TRACE_CBID_##name
#define CALL(...) stand_in_call((struct stand_in_call){__VA_ARGS__, .result = 0})

static __thread CUpti_ActivityKernel9 wanted, *last;

static void place_kernel(void)
{
    uint32_t correlation;
    last = stand_in_record(sizeof *last, &correlation);
    *last = wanted;
    last->correlationId = correlation;
}

static void run(CUpti_ActivityKernel9 *kernel, useconds_t length)
{
    kernel->start = stand_in_now();
    if (length)
        usleep(length);
    kernel->end = stand_in_now();
    stand_in_end(kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

static CUpti_ActivityKernel9 *launch(int blocks, uint32_t stream)
{
    wanted = (CUpti_ActivityKernel9){.name = "_Z4stepIfEvPT_",
                                     .streamId = stream,
                                     .gridX = blocks,
                                     .gridY = 2,
                                     .gridZ = 3,
                                     .blockX = 32,
                                     .blockY = 4,
                                     .blockZ = 1,
                                     .registersPerThread = 40,
                                     .staticSharedMemory = 100,
                                     .dynamicSharedMemory = 20,
                                     .localMemoryPerThread = 8};
    CALL(RUNTIME(cudaLaunchKernel_v7000), DRIVER(cuLaunchKernel), place_kernel);
    return last;
}

static void place_graph(void)
{
    wanted.graphId = 2;
    for (int node = 0; node < 2; node++) {
        place_kernel();
        run(last, 0);
    }
}

#define PLACE(type, KIND, ...)                                                                     \
    do {                                                                                           \
        uint32_t id;                                                                               \
        type *record = stand_in_record(sizeof *record, &id);                                       \
        *record =                                                                                  \
            (type){.correlationId = id, .streamId = 13, .start = stand_in_now(), __VA_ARGS__};     \
        record->end = stand_in_now();                                                              \
        stand_in_end(record, CUPTI_ACTIVITY_KIND_##KIND);                                          \
    } while (0)

static void place_copies(void)
{
    PLACE(CUpti_ActivityMemcpy5, MEMCPY, .bytes = 1, .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOA);
    PLACE(CUpti_ActivityMemcpy5, MEMCPY, .bytes = 2, .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
    PLACE(CUpti_ActivityMemcpyPtoP4, MEMCPY2, .bytes = 3, .dstDeviceId = 1);
    PLACE(CUpti_ActivityMemset4, MEMSET, .bytes = 4);
}

static void everything(void)
{
    CUdeviceptr address = 0x7000;
    CALL(RUNTIME(cudaGetDevice_v3020));
    CALL(RUNTIME(cudaMalloc_v3020), DRIVER(cuMemAlloc_v2), NULL,
         &(cuMemAlloc_v2_params){&address, 500});
    run(launch(1, NULL_STREAM), 20000);
    run(launch(2, 13), 0);
    wanted.gridX = 3;
    CALL(0, DRIVER(cuLaunchKernelEx), place_kernel);
    run(last, 0);
    wanted.gridX = 4;
    CALL(RUNTIME(cudaGraphLaunch_ptsz_v10000), 0, place_graph);
    CALL(RUNTIME(cudaMemcpyAsync_v3020), 0, place_copies);
    for (int i = 0; i < 1000; i++)
        stand_in_call(
            (struct stand_in_call){RUNTIME(cudaStreamQuery_v3020), .result = CUDA_ERROR_NOT_READY});
    CALL(RUNTIME(cudaDeviceSynchronize_v3020));
    CALL(0, DRIVER(cuMemFree_v2), NULL, &(cuMemFree_v2_params){address});
    pid_t child = fork();
    if (!child)
        exit(0);
    waitpid(child, NULL, 0);
    launch(5, NULL_STREAM); /* never ends */
}

/* More are in flight than the first level of the plugin's table of origins holds. */
static void *flood_thread(void *number)
{
    enum { LAUNCHES = 8000 };
    CUpti_ActivityKernel9 *kernels[LAUNCHES];
    printf("%d %d\n", (int)(uintptr_t)number, gettid());
    for (int i = 0; i < LAUNCHES; i++)
        kernels[i] = launch((uintptr_t)number, 10 + (uintptr_t)number);
    usleep(150000);
    for (int i = 0; i < LAUNCHES; i++)
        run(kernels[i], 0);
    return NULL;
}

static void flood(void)
{
    pthread_t threads[3];
    for (uintptr_t i = 0; i < 3; i++)
        OK(pthread_create(threads + i, NULL, flood_thread, (void *)(i + 1)));
    for (int i = 0; i < 3; i++)
        OK(pthread_join(threads[i], NULL));
}

static void killed(void)
{
    CUpti_ActivityKernel9 *first = launch(1, NULL_STREAM);
    launch(2, NULL_STREAM);
    run(first, 0);
    sleep(1);
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    void *plugin = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    int (*inject)(void) = plugin ? (int (*)(void))dlsym(plugin, "InitializeInjection") : NULL;
    REQUIRE(argc == 2 && inject && inject());
    stand_in_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    if (!strcmp(argv[1], "everything"))
        everything();
    else if (!strcmp(argv[1], "flood"))
        flood();
    else if (!strcmp(argv[1], "killed"))
        killed();
    else if (!strcmp(argv[1], "one"))
        run(launch(1, NULL_STREAM), 0);
    return 0;
}
