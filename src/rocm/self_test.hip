// self_test.hip - the program that `gpuwrap doctor --self-test` traces
#include "self_test.h"

#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#define CHECK(call) check(call, #call)

static void check(hipError_t error, const char *call)
{
    if (error == hipSuccess)
        return;
    fprintf(stderr, "%s: %s\n", call, hipGetErrorString(error));
    _Exit(1);
}

// By this name, the simulated driver of the tests lets it take time too.
__global__ void sim_sleep(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        continue;
}

static void launch_series(unsigned thread)
{
    hipStream_t stream;
    CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    for (unsigned i = 1; i <= GW_TEST_LAUNCHES; i++)
        sim_sleep<<<dim3(i, thread), 1, 0, stream>>>(1000);
    CHECK(hipGetLastError());
    CHECK(hipStreamSynchronize(stream));
}

static void time_kernels()
{
    hipEvent_t start, stop;
    CHECK(hipEventCreate(&start));
    CHECK(hipEventCreate(&stop));
    for (int i = 0; i < GW_TEST_TIMED; i++) {
        float ms;
        CHECK(hipEventRecord(start));
        sim_sleep<<<dim3(1, 1, GW_TEST_TIMED_Z), 1>>>(50000000);
        CHECK(hipEventRecord(stop));
        CHECK(hipEventSynchronize(stop));
        CHECK(hipEventElapsedTime(&ms, start, stop));
        printf("%.0f\n", ms * 1e6);
    }
}

static void move_data()
{
    char *host, *first, *second;
    CHECK(hipHostMalloc(&host, GW_TEST_BYTES));
    CHECK(hipMalloc(&first, GW_TEST_BYTES));
    CHECK(hipMalloc(&second, GW_TEST_BYTES));
    host[GW_TEST_BYTES - 1] = 42;
    CHECK(hipMemset(second, 0, GW_TEST_BYTES));
    CHECK(hipMemcpy(first, host, GW_TEST_BYTES, hipMemcpyHostToDevice));
    CHECK(hipMemcpy(second, first, GW_TEST_BYTES, hipMemcpyDeviceToDevice));
    host[GW_TEST_BYTES - 1] = 0;
    CHECK(hipMemcpy(host, second, GW_TEST_BYTES, hipMemcpyDeviceToHost));
    check(host[GW_TEST_BYTES - 1] == 42 ? hipSuccess : hipErrorUnknown, "the copied data");
}

int main()
{
    std::vector<std::thread> threads;
    for (unsigned thread = 1; thread <= GW_TEST_THREADS; thread++)
        threads.emplace_back(launch_series, thread);
    for (std::thread &thread : threads)
        thread.join();
    time_kernels();
    move_data();
}
