// waves.hip - MPI ranks that each take a GPU and run kernels of many shapes from several threads
//
//     waves THREADS KERNELS    that many kernels on each thread's stream
//     waves on GPUS...         rank N runs kernels on each digit's GPU of the Nth word; - is a
//     pause waves huge               a kernel of more than 2^32 work-items waves busy two streams'
//     kernels overlap; then a copy and a message
#include "../rocm/scene.h"

#include <mpi.h>

#include <cstring>

template <int N> __global__ void shaped()
{
}

static void launch(int device, int thread, int kernels)
{
    hipStream_t stream;
    OK(hipSetDevice(device));
    OK(hipStreamCreate(&stream));
    for (int i = 0; i < kernels; i++) {
        dim3 blocks(1 + i % 37 + 40 * thread, 1 + i % 3 + device),
            items(16 + i % 13 * 20, 1 + i % 2);
        if (i % 2)
            shaped<1><<<blocks, items, 0, stream>>>();
        else
            shaped<2><<<blocks, items, 0, stream>>>();
    }
    OK(hipStreamSynchronize(stream));
}

static void busy(int rank)
{
    enum { BYTES = 3 << 20 };
    std::vector<char> host(BYTES);
    hipStream_t streams[2];
    void *memory;
    OK(hipMalloc(&memory, BYTES));
    for (hipStream_t &stream : streams) {
        OK(hipStreamCreate(&stream));
        sim_sleep<<<1, 1, 0, stream>>>(1);
    }
    usleep(300000);
    MPI_Barrier(MPI_COMM_WORLD); // or the ranks' starts would decide how long rank 1 waits
    for (hipStream_t stream : streams)
        sim_sleep<<<1, 1, 0, stream>>>(rank ? MS : 600 * MS);
    OK(hipDeviceSynchronize());
    OK(hipMemcpy(host.data(), memory, BYTES, hipMemcpyDeviceToHost));
    if (rank)
        MPI_Recv(host.data(), BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(host.data(), BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    usleep(300000);
}

static void huge()
{
    shaped<3><<<dim3(4100, 16384), 64>>>();
    OK(hipDeviceSynchronize());
}

int main(int argc, char **argv)
{
    int rank, devices;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    OK(hipGetDeviceCount(&devices));
    if (!std::strcmp(argv[1], "on")) {
        for (const char *gpu = argv[2 + rank]; *gpu; gpu++) {
            if (*gpu != '-')
                launch(*gpu - '0', 0, 3);
            MPI_Barrier(MPI_COMM_WORLD);
        }
        return MPI_Finalize();
    }
    OK(hipSetDevice(rank % devices));
    if (!std::strcmp(argv[1], "busy"))
        busy(rank);
    else if (!std::strcmp(argv[1], "huge"))
        huge();
    else
        on_threads(std::atoi(argv[1]),
                   [&](int thread) { launch(rank % devices, thread - 1, std::atoi(argv[2])); });
    MPI_Finalize();
}
