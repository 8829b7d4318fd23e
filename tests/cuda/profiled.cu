// profiled.cu - profiler.c's program, on a GPU. The argument is the way.
#include <cstdio>
#include <cstdlib>

#include "profiler.h"

__global__ void step(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        ;
}

// From CUDA 13 on, <<<>>> may call another function.
static void launch(int blocks, long long cycles)
{
    void *arguments[] = {&cycles};
    cudaLaunchKernel((const void *)step, blocks, 32, arguments, 0, nullptr);
}

void work(int size, int steps)
{
    static char source[16], *target;
    if (!target)
        cudaMalloc(&target, sizeof source);
    while (steps--) {
        launch(size, 0);
        cudaMemcpyAsync(target, source, size, cudaMemcpyHostToDevice);
    }
    if (cudaError_t error = cudaDeviceSynchronize()) {
        puts(cudaGetErrorString(error));
        exit(1);
    }
}

void start_endless_kernel()
{
    launch(8, 1000000000);
}

int main(int argc, char **argv)
{
    return profile(argc > 1 ? argv[1] : "");
}
