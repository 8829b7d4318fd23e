// scenes.cu - CUDA programs for a real GPU. Each plays the scene that its argument names,
// and then ends as a second one says: _exit, abort or kill.
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "tests/rocm/require.h"

constexpr long MS = 1000000;
constexpr size_t MIB = 1 << 20;

extern "C" __global__ void empty()
{
}

extern "C" __global__ void spin(long ns)
{
    long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
}

extern "C" __global__ void stuck()
{
    for (int i = 0; i < 4000; i++)
        __nanosleep(MS);
}

template <typename T> __global__ void shaped(T *out)
{
    __shared__ T fixed[256];
    fixed[threadIdx.x] = threadIdx.y;
    __syncthreads();
    out[threadIdx.x] = fixed[threadIdx.z];
}

extern "C" __global__ void read_all(const float4 *data, size_t count, float *out)
{
    float sum = 0;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        sum += data[i].x + data[i].y + data[i].z + data[i].w;
    if (sum == 1)
        *out = sum;
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

// Prints the milliseconds that CUDA's events give each spin, whose grid is its number.
static void everything()
{
    nvtxRangePushA("before CUDA");
    float *device, *host;
    OK(cudaMalloc(&device, MIB));
    nvtxRangePop();
    OK(cudaMallocHost(&host, MIB));
    cudaStream_t stream = new_stream();
    nvtxNameCudaStreamA(stream, "mine");
    shaped<<<dim3(5, 6, 7), dim3(8, 4, 2), 512>>>(device);
    spin<<<9, 1>>>(1);
    OK(cudaDeviceSynchronize());

    cudaEvent_t before, after;
    OK(cudaEventCreate(&before));
    OK(cudaEventCreate(&after));
    for (int i = 1; i <= 4; i++) {
        float ms;
        spin<<<8, 1, 0, stream>>>(MS); // so that the GPU does not wait for the launch
        OK(cudaEventRecord(before, stream));
        spin<<<i, 1, 0, stream>>>(i * 5 * MS);
        OK(cudaEventRecord(after, stream));
        OK(cudaEventSynchronize(after));
        OK(cudaEventElapsedTime(&ms, before, after));
        printf("%f\n", ms);
    }
    OK(cudaMemcpyAsync(device, host, 1000, cudaMemcpyDefault, stream));
    OK(cudaMemcpyAsync(host, device, 2000, cudaMemcpyDefault, stream));
    OK(cudaMemcpyAsync(device + 4096, device, 3000, cudaMemcpyDefault, stream));
    OK(cudaMemsetAsync(device, 0, 4000, stream));

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 1; i <= 3; i++)
        empty<<<i, 1, 0, stream>>>();
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    for (int i = 0; i < 2; i++)
        OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaFree(device));
    OK(cudaFreeHost(host));
}

// A kernel's grid says which thread launched it; each prints its id.
static void flood()
{
    std::vector<std::thread> threads;
    for (int i = 1; i <= 4; i++)
        threads.emplace_back([i] {
            cudaStream_t stream = new_stream();
            printf("%d %d\n", i, gettid());
            for (int n = 0; n < 25000; n++)
                empty<<<i, 1, 0, stream>>>();
            OK(cudaStreamSynchronize(stream));
        });
    for (std::thread &thread : threads)
        thread.join();
}

// Each read is of memory that has left the cache.
static void reading()
{
    float *data;
    OK(cudaMalloc(&data, 1024 * MIB));
    OK(cudaMemset(data, 0, 1024 * MIB));
    empty<<<1, 1>>>();
    for (size_t i = 0; i < 2; i++) {
        OK(cudaDeviceSynchronize());
        usleep(50000);
        read_all<<<1024, 256>>>((float4 *)(data + i * 64 * MIB), 16 * MIB, data);
    }
    OK(cudaDeviceSynchronize());
    usleep(50000);
}

static void busy()
{
    float *data;
    OK(cudaMalloc(&data, 1024 * MIB));
    for (int i = 0; i < 3000; i++)
        read_all<<<1024, 256>>>((float4 *)data, 64 * MIB, data);
    spin<<<1, 1>>>(300 * MS);
    OK(cudaDeviceSynchronize());
}

// The GPU is never idle, and the last kernel is still running when the whole job is killed.
static void killed()
{
    for (int i = 0; i < 100; i++)
        spin<<<1, 1>>>(MS);
    spin<<<2, 1>>>(3000 * MS);
    usleep(600000);
    kill(0, SIGKILL);
}

// 100 kernels that a poll has seen to end.
static void polled()
{
    cudaEvent_t done;
    OK(cudaEventCreate(&done));
    for (int i = 0; i < 100; i++)
        spin<<<1, 1>>>(50000);
    OK(cudaEventRecord(done));
    while (cudaEventQuery(done) == cudaErrorNotReady) {
    }
}

// Then one that runs on, with another behind it. Loading a kernel may wait for the GPU.
static void in_flight()
{
    OK(cudaFuncSetCacheConfig(stuck, cudaFuncCachePreferNone));
    polled();
    stuck<<<2, 1>>>();
    spin<<<3, 1>>>(1);
}

static void workers()
{
    for (int i = 0; i < 2; i++) {
        pid_t child = fork();
        if (!child) {
            polled();
            _exit(0);
        }
        REQUIRE(waitpid(child, nullptr, 0) == child);
    }
}

// Kernels end on one stream while an earlier one runs on in another.
static void overtaking()
{
    cudaStream_t slow = new_stream(), fast = new_stream();
    spin<<<1, 1, 0, fast>>>(1);
    stuck<<<2, 1, 0, slow>>>();
    for (int i = 0; i < 9; i++)
        spin<<<1, 1, 0, fast>>>(1);
    OK(cudaStreamSynchronize(fast));
}

static void graph_hangs()
{
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 100; i++)
        spin<<<1, 1, 0, stream>>>(1);
    stuck<<<2, 1, 0, stream>>>();
    spin<<<1, 1, 0, stream>>>(1);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphLaunch(executable, stream));
    usleep(500000);
}

// 300 copies: 100 bytes to the device, 200 from it and 300 within it, by turns.
static void batch()
{
#if CUDART_VERSION >= 13000
    char *device, *host;
    OK(cudaMalloc(&device, MIB));
    OK(cudaMallocHost(&host, MIB));
    void *to[300];
    const void *from[300];
    size_t sizes[300], first = 0;
    for (int i = 0; i < 300; i++) {
        to[i] = (i % 3 == 1 ? host : device) + 1024 * i;
        from[i] = (i % 3 == 0 ? host : device) + 1024 * i + 512;
        sizes[i] = 100 * (i % 3 + 1);
    }
    cudaMemcpyAttributes attributes = {cudaMemcpySrcAccessOrderStream};
    OK(cudaMemcpyBatchAsync(to, from, sizes, 300, &attributes, &first, 1, new_stream()));
    OK(cudaDeviceSynchronize());
    puts("batched");
#endif
}

static void forks()
{
    for (int i = 0; i < 10; i++) {
        spin<<<1, 1>>>(10 * MS);
        pid_t child = fork();
        if (!child)
            exit(0);
        REQUIRE(waitpid(child, nullptr, 0) == child);
    }
    spin<<<2, 1>>>(100 * MS); // in flight at exit
}

static void reset()
{
    for (int i = 1; i <= 2; i++) {
        empty<<<i, 1>>>();
        OK(cudaDeviceReset());
    }
}

// Prints the nanoseconds per launch of the median batch.
static void measure(const char *name, int launches, bool waits)
{
    constexpr int BATCHES = 31;
    cudaStream_t stream = new_stream();
    std::vector<double> times;
    for (int batch = 0; batch < BATCHES; batch++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < launches; i++) {
            empty<<<1, 1, 0, stream>>>();
            if (waits)
                OK(cudaStreamSynchronize(stream));
        }
        OK(cudaStreamSynchronize(stream));
        std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
        times.push_back(time.count() / launches);
    }
    std::sort(times.begin(), times.end());
    printf("cost %s %f\n", name, times[BATCHES / 2]);
}

static void cost()
{
    measure("launch", 1500, false);
    measure("launch+wait", 300, true);
}

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)()> scenes = {
        {"everything", everything}, {"flood", flood},
        {"reading", reading},       {"busy", busy},
        {"killed", killed},         {"forks", forks},
        {"reset", reset},           {"cost", cost},
        {"polled", polled},         {"in_flight", in_flight},
        {"workers", workers},       {"overtaking", overtaking},
        {"batch", batch},           {"graph_hangs", graph_hangs}};
    REQUIRE(argc >= 2 && scenes.count(argv[1]));
    scenes.at(argv[1])();
    std::string ending = argc > 2 ? argv[2] : "";
    if (ending == "_exit")
        _exit(0);
    if (ending == "abort" || ending == "kill")
        raise(ending == "abort" ? SIGABRT : SIGKILL);
    return 0;
}
