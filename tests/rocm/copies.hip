// copies.hip - ways of copying, filling and allocating
#include "scene.h"

#include <cstring>

__device__ char table[256];

constexpr size_t SIZE = 8 << 20;

// Makes a call inside a marker range that says what the trace must show for it.
#define EXPECT(direction, bytes, call)                                                             \
    do {                                                                                           \
        roctxRangePushA((direction " " + std::to_string(bytes) + " " #call).c_str());              \
        OK(call);                                                                                  \
        roctxRangePop();                                                                           \
        OK(hipDeviceSynchronize());                                                                \
    } while (0)

static char *on_device()
{
    char *memory;
    OK(hipMalloc(&memory, SIZE));
    return memory;
}

static char *pinned()
{
    char *memory;
    OK(hipHostMalloc(&memory, SIZE));
    return memory;
}

static void linear_copies(char *a, char *b, char *host, char *plain, hipStream_t stream)
{
    for (size_t n : {size_t{4}, size_t{1001}, size_t{1} << 16, SIZE / 2 + 3}) {
        memset(host, n % 251, n);
        EXPECT("host_to_device", n, hipMemcpy(a, host, n, hipMemcpyHostToDevice));
        EXPECT("device_to_device", n, hipMemcpy(b + 1, a, n, hipMemcpyDeviceToDevice));
        EXPECT("device_to_host", n, hipMemcpy(plain, b + 1, n, hipMemcpyDefault));
        REQUIRE(!memcmp(plain, host, n));
        EXPECT("host_to_device", n, hipMemcpyAsync(a, plain, n, hipMemcpyDefault, stream));
        EXPECT("device_to_device", n, hipMemcpyDtoDAsync(b, a, n, stream));
        EXPECT("device_to_host", n, hipMemcpyDtoHAsync(host, b, n, stream));
        EXPECT("host_to_host", n, hipMemcpy(plain + SIZE, plain, n, hipMemcpyHostToHost));
    }
    EXPECT("none", 0, hipMemcpy(a, host, 0, hipMemcpyHostToDevice));
    EXPECT("host_to_device", 16, hipMemcpyToSymbol(HIP_SYMBOL(table), plain, 16, 32));
    EXPECT("device_to_host", 200, hipMemcpyFromSymbol(plain, HIP_SYMBOL(table), 200));
}

static void strided_copies(char *a, char *b, char *host, char *plain, hipStream_t stream)
{
    EXPECT("host_to_device", 256 * 30, hipMemcpy2D(a, 1024, host, 512, 256, 30, hipMemcpyDefault));
    EXPECT("device_to_device", 256 * 30, hipMemcpy2D(b, 512, a, 1024, 256, 30, hipMemcpyDefault));
    EXPECT("device_to_device", 99 * 7, hipMemcpy2D(b, 101, a, 103, 99, 7, hipMemcpyDefault));
    EXPECT("device_to_host", 256 * 30,
           hipMemcpy2DAsync(host, 512, a, 1024, 256, 30, hipMemcpyDefault, stream));
    // With such a pitch, the rows go one by one and share a signal.
    EXPECT("host_to_device", 99 * 7,
           hipMemcpy2DAsync(a, 101, host, 103, 99, 7, hipMemcpyDefault, stream));
    EXPECT("device_to_host", 64 * 5, hipMemcpy2D(plain, 128, a, 256, 64, 5, hipMemcpyDefault));
    EXPECT("host_to_host", 64 * 5,
           hipMemcpy2D(plain + SIZE, 128, plain, 256, 64, 5, hipMemcpyHostToHost));

    hipMemcpy3DParms box = {};
    box.srcPtr = make_hipPitchedPtr(a, 256, 256, 16);
    box.dstPtr = make_hipPitchedPtr(b, 512, 512, 16);
    box.extent = make_hipExtent(64, 8, 4);
    box.kind = hipMemcpyDeviceToDevice;
    EXPECT("device_to_device", 64 * 8 * 4, hipMemcpy3DAsync(&box, stream));
    box.srcPtr.ptr = plain;
    box.dstPtr.ptr = plain + SIZE;
    box.kind = hipMemcpyHostToHost;
    EXPECT("host_to_host", 64 * 8 * 4, hipMemcpy3D(&box));
}

static void fills(char *a, char *host, hipStream_t stream)
{
    EXPECT("fill", 4096, hipMemset(a, 1, 4096));
    EXPECT("fill", 100003, hipMemsetAsync(a + 3, 2, 100003, stream));
    EXPECT("fill", 2 * 500, hipMemsetD16(a, 3, 500));
    EXPECT("fill", 4 * 500, hipMemsetD32Async(a, 4, 500, stream));
    EXPECT("fill", 64 * 10, hipMemset2D(a, 256, 5, 64, 10));
    char rows[256 * 10];
    EXPECT("device_to_host", sizeof rows, hipMemcpy(rows, a, sizeof rows, hipMemcpyDeviceToHost));
    REQUIRE(rows[9 * 256 + 63] == 5 && rows[9 * 256 + 64] == 2);
    EXPECT("fill", 64 * 4 * 3,
           hipMemset3DAsync(make_hipPitchedPtr(a, 64, 64, 4), 6, make_hipExtent(64, 4, 3), stream));
    EXPECT("fill", 777, hipMemset(host, 7, 777));
}

static void kinds()
{
    char *a = on_device(), *b = on_device(), *host = pinned();
    std::vector<char> plain(2 * SIZE);
    hipStream_t stream = new_stream();
    linear_copies(a, b, host, plain.data(), stream);
    strided_copies(a, b, host, plain.data(), stream);
    fills(a, host, stream);
}

// The size of a copy tells its stream and its turn.
static void four_streams()
{
    char *device = on_device(), *host = pinned();
    hipStream_t streams[] = {new_stream(), new_stream(), new_stream(), new_stream()};
    on_threads(4, [&](unsigned thread) {
        for (size_t i = 0; i < 100; i++) {
            size_t bytes = 100000 + 1000 * i + thread;
            OK(hipMemcpyAsync(i % 2 ? host : device, i % 2 ? device : host, bytes, hipMemcpyDefault,
                              streams[thread - 1]));
        }
    });
    OK(hipDeviceSynchronize());
}

static void peers()
{
    char *first = on_device();
    OK(hipDeviceEnablePeerAccess(1, 0));
    OK(hipSetDevice(1));
    OK(hipDeviceEnablePeerAccess(0, 0));
    char *second = on_device();
    OK(hipMemcpyPeer(second, 1, first, 0, 1 << 20));
    OK(hipMemcpyPeerAsync(first, 0, second, 1, 2 << 20, new_stream()));
    OK(hipDeviceSynchronize());
}

static void allocations()
{
    void *first, *second, *host, *managed;
    OK(hipMalloc(&first, 3 << 20));
    OK(hipHostMalloc(&host, 7 << 20));
    OK(hipMallocManaged(&managed, 11 << 20));
    OK(hipSetDevice(1));
    OK(hipMalloc(&second, 5 << 20));
    printf("%p %p %p %p\n", first, host, managed, second);
    OK(hipFree(first));
    OK(hipHostFree(host));
    OK(hipFree(managed));
    OK(hipFree(second));
}

// The first call sets the device up, and the last waits for a kernel.
static void slow_calls()
{
    char from[10] = "", to[10];
    OK(hipMemcpy(to, from, sizeof to, hipMemcpyHostToHost));
    sim_sleep<<<1, 1>>>(300 * MS);
    OK(hipMemcpy(to, from, sizeof to, hipMemcpyHostToHost));
}

int main(int argc, char **argv)
{
    return play(argc, argv,
                {{"kinds", kinds},
                 {"four_streams", four_streams},
                 {"peers", peers},
                 {"slow_calls", slow_calls},
                 {"allocations", allocations}});
}
