/* player.c - does what CUDA and a program would, on the stand-in. The argument names a scene. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "profiler.h"
#include "stand_in.h"
#include "tests/rocm/require.h"

#define RUNTIME(name) CUPTI_RUNTIME_TRACE_CBID_##name
#define DRIVER(name) CUPTI_DRIVER_TRACE_CBID_##name
#define CALL(...) stand_in_call((struct stand_in_call){__VA_ARGS__, .result = 0})

static __thread CUpti_ActivityKernel9 wanted, *last;

static void place_kernel(void)
{
    last = stand_in_place(&wanted, &wanted.correlationId);
}

static void run(CUpti_ActivityKernel9 *kernel, useconds_t length)
{
    kernel->start = stand_in_now();
    if (length)
        usleep(length);
    __atomic_store_n(&kernel->end, stand_in_now(), __ATOMIC_RELEASE);
}

static CUpti_ActivityKernel9 *launch_named(const char *name, int blocks, uint32_t stream)
{
    wanted = (CUpti_ActivityKernel9){CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                     .name = name,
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

static CUpti_ActivityKernel9 *launch(int blocks, uint32_t stream)
{
    return launch_named("_Z4stepIfEvPT_", blocks, stream);
}

static void place_graph(void)
{
    wanted.graphId = 2;
    for (int node = 0; node < 2; node++) {
        place_kernel();
        run(last, 0);
    }
}

#define ENDED(KIND) CUPTI_ACTIVITY_KIND_##KIND, .streamId = 13, .start = now, .end = stand_in_now()
#define PLACE(type, KIND, ...)                                                                     \
    do {                                                                                           \
        uint64_t now = stand_in_now();                                                             \
        type record = {ENDED(KIND), __VA_ARGS__};                                                  \
        stand_in_place(&record, &record.correlationId);                                            \
    } while (0)

static void place_copy(uint64_t bytes, CUpti_ActivityMemcpyKind kind, uint64_t count)
{
    uint64_t now = stand_in_now();
    struct counted_copy record = {{ENDED(MEMCPY), .bytes = bytes, .copyKind = kind}, count};
    stand_in_place(&record, &record.copy.correlationId);
}

static void place_copies(void)
{
    place_copy(1, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA, 1);
    place_copy(2, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, 1);
    PLACE(CUpti_ActivityMemcpyPtoP4, MEMCPY2, .bytes = 3, .dstDeviceId = 1);
    PLACE(CUpti_ActivityMemset4, MEMSET, .bytes = 4);
}

static void place_batch(void)
{
    place_copy(7000, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, 7);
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

/* Three short kernels for each long one, until CUPTI has been off for a second. */
static void busy(void)
{
    long rounds = 0;
    for (int untimed = 0; untimed < 1000; rounds++) {
        for (int i = 0; i < 40; i++) {
            CUpti_ActivityKernel9 *kernel = launch_named(i % 4 ? "short" : "long", 1, NULL_STREAM);
            kernel->start = stand_in_now();
            __atomic_store_n(&kernel->end, kernel->start + (i % 4 ? 100 : 900), __ATOMIC_RELEASE);
        }
        untimed += !last->correlationId;
        usleep(1000);
    }
    printf("%ld\n", 40 * rounds);
}

static void killed(void)
{
    CUpti_ActivityKernel9 *first = launch(1, NULL_STREAM);
    launch(2, NULL_STREAM);
    run(first, 0);
    sleep(1);
    raise(SIGKILL);
}

static void end_by(const char *way)
{
    if (!strcmp(way, "_exit"))
        _exit(0);
    if (!strcmp(way, "quick_exit"))
        quick_exit(0);
    raise(strcmp(way, "abort") ? SIGKILL : SIGABRT);
}

/* The program polls until 100 kernels have ended. It dies at once, with two more in flight. */
static void sudden(const char *way)
{
    CALL(RUNTIME(cudaGetDevice_v3020), 0, place_batch); /* CUDA's own, with no known issuer */
    for (int i = 0; i < 100; i++)
        run(launch(1, 13), 0);
    CALL(RUNTIME(cudaStreamQuery_v3020), DRIVER(cuStreamQuery));
    launch_named("_Z5stuckv", 2, 13);
    launch(3, 13);
    end_by(way);
}

/* The kernel that hangs is a graph's, and too far from any collection for its launch to post it. */
static void overtaken(const char *way)
{
    for (int i = 0; i < 100; i++)
        run(launch(1, 13), 0);
    wanted.name = "_Z5stuckv";
    wanted.gridX = wanted.graphId = 2;
    CALL(RUNTIME(cudaGraphLaunch_ptsz_v10000), 0, place_kernel);
    run(launch(3, 14), 0);
    CALL(0, DRIVER(cuStreamQuery));
    end_by(way);
}

/* A launch that CUPTI calls back for, but gives no record of. */
static void unreported(void)
{
    CALL(0, DRIVER(cuLaunchKernel));
}

static void start_cuda(void)
{
    static int started;
    const char *tool = getenv("CUDA_INJECTION64_PATH");
    if (started++)
        return;
    void *plugin = tool ? dlopen(tool, RTLD_NOW) : NULL;
    int (*inject)(void) = plugin ? (int (*)(void))dlsym(plugin, "InitializeInjection") : NULL;
    REQUIRE(!plugin || (inject && inject()));
    stand_in_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
}

static void place_small_copy(void)
{
    place_copy(wanted.gridX, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, 1);
}

void work(int size, int steps)
{
    start_cuda();
    while (steps--) {
        run(launch(size, NULL_STREAM), 0);
        CALL(RUNTIME(cudaMemcpyAsync_v3020), 0, place_small_copy);
    }
    CALL(RUNTIME(cudaDeviceSynchronize_v3020));
}

void start_endless_kernel(void)
{
    launch(8, NULL_STREAM);
}

/* Between two profiles, another client needs CUPTI to itself. */
static int exclusive(void)
{
    CUptiResult (*own_buffers)(void) = dlsym(RTLD_DEFAULT, "cuptiActivityRegisterCallbacks_v2");
    return profile("finalize") || own_buffers() || profile("");
}

static void launch_at_exit(void)
{
    run(launch(1, NULL_STREAM), 0);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    if (!strcmp(argv[1], "profiled"))
        return profile(getenv("WAY"));
    if (!strcmp(argv[1], "exclusive"))
        return exclusive();
    if (!strcmp(argv[1], "one") && getenv("LATE"))
        atexit(launch_at_exit);
    start_cuda();
    if (!strcmp(argv[1], "everything"))
        everything();
    else if (!strcmp(argv[1], "flood"))
        flood();
    else if (!strcmp(argv[1], "busy"))
        busy();
    else if (!strcmp(argv[1], "killed"))
        killed();
    else if (!strcmp(argv[1], "one"))
        run(launch(1, NULL_STREAM), 0);
    else if (!strcmp(argv[1], "batch"))
        CALL(RUNTIME(cudaMemcpyAsync_v3020), 0, place_batch);
    else if (!strcmp(argv[1], "overtaken"))
        overtaken(getenv("WAY"));
    else if (!strcmp(argv[1], "unreported"))
        unreported();
    else if (strcmp(argv[1], "nothing"))
        sudden(argv[1]);
    return 0;
}
