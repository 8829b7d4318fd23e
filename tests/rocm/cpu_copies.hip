// cpu_copies.hip - copies and fills where no call stands for each: in graphs, in batches, on
// workers
//
// A scene prints a line for each transfer that it causes: the call that does so, the direction and
// the bytes. HIP chooses which of them the CPU does.
#include "scene.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

// For what only later releases have than the one whose headers compile this.
#define LATER(name, ...) later(#name, __VA_ARGS__)
template <typename... Arguments> static int later(const char *name, Arguments... arguments)
{
    void *function = dlsym(RTLD_DEFAULT, name);
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

constexpr size_t MIB = 1 << 20;
constexpr hipMemcpyKind ANY = hipMemcpyDefault, ON_HOST = hipMemcpyHostToHost;

__device__ char table[256];

static char *device, *a, *b, *plain, *other;
static hipStream_t stream;
static int version;

static void start()
{
    OK(hipMalloc(&device, 4 * MIB));
    OK(hipHostMalloc(&a, 4 * MIB));
    OK(hipHostMalloc(&b, 4 * MIB));
    plain = new char[4 * MIB]();
    other = new char[4 * MIB]();
    stream = new_stream();
    OK(hipRuntimeGetVersion(&version));
    version /= 100000; // such as 603
}

static void expect(const char *call, const char *direction, size_t bytes, int times = 1)
{
    while (times--)
        printf("%s %s %zu\n", call, direction, bytes);
}

static void in_graph(const char *direction, size_t bytes, int times = 1)
{
    expect("hipGraphLaunch", direction, bytes, times);
}

template <typename Body> static hipGraph_t captured(Body body)
{
    hipGraph_t graph;
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    body();
    OK(hipStreamEndCapture(stream, &graph));
    return graph;
}

static hipGraphExec_t ready(hipGraph_t graph)
{
    hipGraphExec_t executable;
    OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    return executable;
}

static void launch(hipGraphExec_t executable, int times = 1)
{
    while (times--)
        OK(hipGraphLaunch(executable, stream));
    OK(hipStreamSynchronize(stream));
}

static hipMemcpy3DParms box(char *to, char *from, size_t width, size_t height, size_t depth)
{
    hipMemcpy3DParms copy = {};
    copy.srcPtr = make_hipPitchedPtr(from, 256, 256, 16);
    copy.dstPtr = make_hipPitchedPtr(to, 512, 512, 16);
    copy.srcPos = make_hipPos(4, 1, 1);
    copy.dstPos = make_hipPos(8, 2, 0);
    copy.extent = make_hipExtent(width, height, depth);
    copy.kind = ANY;
    return copy;
}

static hipMemsetParams filling(char *to, unsigned element, size_t count)
{
    hipMemsetParams fill = {};
    fill.dst = to;
    fill.elementSize = element;
    fill.width = count;
    fill.height = 1;
    return fill;
}

static void replayed()
{
    start();
    auto copy = [] {
        OK(hipMemcpyAsync(a, device, 4, hipMemcpyDeviceToHost, stream));
        OK(hipMemcpyAsync(b, a, MIB, ON_HOST, stream));
    };
    roctxProfilerPause(0); // it is the launch that counts
    hipGraph_t graph = captured(copy);
    roctxProfilerResume(0);
    a[9] = 7;
    launch(ready(graph), 100);
    REQUIRE(b[9] == 7);
    in_graph("device_to_host", 4, 100);
    in_graph("host_to_host", MIB, 100);

    copy(); // by calls of their own, they count once as well
    OK(hipStreamSynchronize(stream));
    expect("hipMemcpyAsync", "device_to_host", 4);
    expect("hipMemcpyAsync", "host_to_host", MIB);
}

// Some share their start with others, adjoin them or lie within them.
static void mixed(const char *graph_call, int times)
{
#define DO(direction, bytes, call, ...)                                                            \
    OK(call(__VA_ARGS__, stream));                                                                 \
    expect(graph_call ? graph_call : #call, direction, bytes, times)
    DO("host_to_host", 1000, hipMemcpyAsync, a, plain, 1000, ANY);
    DO("host_to_host", 1000, hipMemcpyAsync, a + 1000, plain + 1000, 1000, ANY);
    DO("host_to_host", 300, hipMemcpyAsync, a, plain, 300, ANY);
    DO("host_to_host", 3, hipMemcpyAsync, plain, b, 3, ANY);
    DO("host_to_host", 100, hipMemcpyAsync, b, a, 100, ANY);
    DO("host_to_host", 2 * MIB, hipMemcpyAsync, b, a, 2 * MIB, ANY);
    DO("host_to_device", 50, hipMemcpyAsync, device, plain, 50, ANY);
    DO("host_to_device", 20000, hipMemcpyAsync, device, plain, 20000, ANY); // staged
    DO("device_to_host", 30000, hipMemcpyAsync, plain, device, 30000, ANY);
    DO("device_to_host", 8, hipMemcpyAsync, plain, device, 8, ANY);
    DO("host_to_device", 16, hipMemcpyToSymbolAsync, HIP_SYMBOL(table), plain, 16, 32,
       hipMemcpyHostToDevice);
    DO("fill", 4096, hipMemsetAsync, a, 1, 4096);
    DO("fill", 777, hipMemsetAsync, a, 2, 777);
    DO("fill", 5000, hipMemsetAsync, a + 777, 3, 5000);
    DO("fill", 1, hipMemsetAsync, a + 100, 4, 1);
    DO("fill", 8192, hipMemsetAsync, device, 5, 8192);
    DO("host_to_host", 64 * 30, hipMemcpy2DAsync, b, 512, a, 256, 64, 30, ANY);
    DO("host_to_host", 64 * 5, hipMemcpy2DAsync, b, 512, a, 256, 64, 5, ANY);
    hipMemcpy3DParms copy = box(b, a, 32, 8, 3);
    DO("host_to_host", 32 * 8 * 3, hipMemcpy3DAsync, &copy);
    DO("fill", 99, hipMemsetAsync, a, 6, 99);
    if (!graph_call || version >= 600) { // HIP 5 crashes
        DO("host_to_host", 12345, hipMemcpyAsync, other, plain, 12345, ANY);
    }
}

static void mixed_in_graph()
{
    start();
    launch(ready(captured([] { mixed("hipGraphLaunch", 3); })), 3);
}

static void mixed_in_stream()
{
    char first[10], second[10] = {};
    OK(hipMemcpy(first, second, sizeof first, ON_HOST)); // before the runtime is up
    expect("hipMemcpy", "host_to_host", sizeof first);
    start();
    for (int i = 0; i < 3; i++)
        mixed(nullptr, 1);
    OK(hipStreamSynchronize(stream));

    char *alias;
    OK(hipHostRegister(other, MIB, hipHostRegisterDefault));
    OK(hipHostGetDevicePointer((void **)&alias, other, 0));
    OK(hipMemsetAsync(alias + 8, 1, 555, stream));
    OK(hipMemsetAsync(alias + 8, 1, 55, stream));
    OK(hipStreamDestroy(stream));
    OK(hipDeviceSynchronize());
    expect("hipMemsetAsync", "fill", 555);
    expect("hipMemsetAsync", "fill", 55);
    REQUIRE(hipMemcpy3D(nullptr));

    // Some releases fill only the first row of host memory.
    memset(a, 0, MIB);
    OK(hipMemset2D(a, 256, 9, 64, 10));
    OK(hipDeviceSynchronize());
    expect("hipMemset2D", "fill", std::count(a, a + MIB, 9));
    OK(hipMemset3D(make_hipPitchedPtr(a, 256, 64, 10), 8, make_hipExtent(64, 10, 3)));
    OK(hipDeviceSynchronize());
    expect("hipMemset3D", "fill", std::count(a, a + MIB, 8));
}

// Each thread has a graph, a stream and a quarter of the memory.
static void threads()
{
    start();
    hipGraphExec_t graphs[4];
    for (size_t i = 0; i < 4; i++) {
        graphs[i] = ready(captured([i] {
            OK(hipMemsetAsync(a + i * MIB, 1, 3000 + i, stream));
            OK(hipMemsetAsync(a + i * MIB, 2, 2000 + i, stream));
            OK(hipMemcpy2DAsync(b + i * MIB, 512, a + i * MIB, 256, 64, 10 + i, ANY, stream));
        }));
        in_graph("fill", 3000 + i, 50);
        in_graph("fill", 2000 + i, 50);
        in_graph("host_to_host", 64 * (10 + i), 50);
    }
    on_threads(4, [&](unsigned thread) {
        hipStream_t own = new_stream();
        for (int i = 0; i < 50; i++)
            OK(hipGraphLaunch(graphs[thread - 1], own));
        OK(hipStreamSynchronize(own));
    });
}

static void built()
{
    start();
    hipGraph_t graph, clone, parent;
    hipGraphNode_t line, fill, solid, child;
    hipMemsetParams words = filling(a, 4, 250);
    hipMemcpy3DParms copy = box(b, a, 32, 4, 2);
    OK(hipGraphCreate(&graph, 0));
    OK(hipGraphAddMemcpyNode1D(&line, graph, nullptr, 0, b, a, MIB, ON_HOST));
    OK(hipGraphAddMemsetNode(&fill, graph, &line, 1, &words));
    OK(hipGraphAddMemcpyNode(&solid, graph, &fill, 1, &copy));
    auto run = [](hipGraphExec_t executable, size_t copied, size_t filled, size_t boxed) {
        launch(executable);
        in_graph("host_to_host", copied);
        in_graph("fill", filled, filled != 0);
        in_graph("host_to_host", boxed);
    };
    hipGraphExec_t executable = ready(graph);
    run(executable, MIB, 1000, 256);

    words = filling(a + 64, 2, 100);
    copy = box(b + 64, a, 32, 3, 2);
    OK(hipGraphExecMemcpyNodeSetParams1D(executable, line, b + 16, a, MIB + 1, ON_HOST));
    OK(hipGraphExecMemsetNodeSetParams(executable, fill, &words));
    OK(hipGraphExecMemcpyNodeSetParams(executable, solid, &copy));
    run(executable, MIB + 1, 200, 192);

    words = filling(a + 128, 1, 33);
    copy = box(b + 128, a, 32, 5, 2);
    OK(hipGraphMemcpyNodeSetParams1D(line, b + 32, a, MIB + 2, ON_HOST));
    OK(hipGraphMemsetNodeSetParams(fill, &words));
    OK(hipGraphMemcpyNodeSetParams(solid, &copy));
    OK(hipGraphClone(&clone, graph));
    run(ready(clone), MIB + 2, 33, 320);

    OK(hipGraphCreate(&parent, 0));
    OK(hipGraphAddChildGraphNode(&child, parent, nullptr, 0, clone));
    run(ready(parent), MIB + 2, 33, 320);

    hipGraphExecUpdateResult result;
    OK(hipGraphExecUpdate(executable, graph, &child, &result));
    run(executable, MIB + 2, 33, 320);
    if (version >= 600) {
        OK(LATER(hipGraphNodeSetEnabled, executable, fill, 0));
        run(executable, MIB + 2, 0, 320);
    }
}

// HIP_MEMCPY3D, whose numbers HIP 6 widened and whose types it renumbered.
template <typename Number> struct DriverBox {
    struct {
        Number x, y, z, level;
        int type;
        void *host, *device, *array;
        Number pitch, height;
    } from, to;
    Number width, height, depth;

    DriverBox(char *destination, char *source, Number rows)
        : from{4, 1, 1, 0, version >= 600, source, nullptr, nullptr, 256, 16},
          to{8, 2, 0, 0, version >= 600, destination, nullptr, nullptr, 512, 16}, width(32),
          height(rows), depth(2)
    {
    }
};

static void described()
{
    start();
    hip_Memcpy2D flat = {};
    flat.srcHost = plain;
    flat.dstHost = other;
    flat.srcPitch = flat.dstPitch = 128;
    flat.srcXInBytes = flat.dstY = 2;
    flat.WidthInBytes = 64;
    flat.Height = 4;
    flat.srcMemoryType = flat.dstMemoryType = hipMemoryType(version >= 600);
    plain[2] = 1;
    OK(hipMemcpyParam2D(&flat));
    REQUIRE(other[256] == 1);
    expect("hipMemcpyParam2D", "host_to_host", 256);
    DriverBox<unsigned> narrow(other, plain, 3);
    DriverBox<size_t> wide(other, plain, 3);
    OK(LATER(hipDrvMemcpy3DAsync, version < 600 ? (void *)&narrow : &wide, stream));
    OK(hipStreamSynchronize(stream));
    expect("hipDrvMemcpy3DAsync", "host_to_host", 192);
    if (version < 603)
        return;

    hipGraph_t graph;
    hipGraphNode_t first, second, third;
    hipCtx_t context;
    OK(LATER(hipCtxCreate, &context, 0, 0));
    OK(hipGraphCreate(&graph, 0));
    wide = {b, a, 5};
    OK(LATER(hipDrvGraphAddMemcpyNode, &first, graph, nullptr, 0ul, &wide, context));
    hipMemsetParams words = filling(a, 4, 10);
    size_t older_words[] = {(size_t)a, 0, 4ul << 32, 10, 1}; // HIP_MEMSET_NODE_PARAMS
    OK(LATER(hipDrvGraphAddMemsetNode, &second, graph, &first, 1ul,
             version < 700 ? (void *)older_words : &words, context));
    struct {
        int type = 1, reserved[7] = {}; // hipGraphNodeTypeMemcpy, since HIP 6
        hipMemcpy3DParms copy = box(b + 1, a, 16, 3, 2);
        char rest[128] = {};
    } node;
    OK(LATER(hipGraphAddNode, &third, graph, &second, 1ul, &node));
    launch(ready(graph));
    in_graph("host_to_host", 320);
    in_graph("fill", 40);
    in_graph("host_to_host", 96);
}

#if HIP_VERSION >= 70100000
static void batched()
{
    start();
    void *to[] = {b, b + MIB, device, other, a}, *from[] = {a, a + MIB, a, plain, plain};
    size_t sizes[] = {MIB, MIB, 500, 600, 700}, failed;
    OK(hipMemcpyBatchAsync(to, from, sizes, 5, nullptr, nullptr, 0, &failed, stream));
    for (int i = 0; i < 5; i++)
        expect("hipMemcpyBatchAsync", to[i] == device ? "host_to_device" : "host_to_host",
               sizes[i]);
    REQUIRE(hipMemcpyBatchAsync(nullptr, from, sizes, 5, nullptr, nullptr, 0, &failed, stream));

    hipMemcpy3DBatchOp boxes[5] = {};
    for (size_t i = 0; i < 5; i++) {
        boxes[i].src.type = boxes[i].dst.type = hipMemcpyOperandTypePointer;
        boxes[i].src.op.ptr = {from[i], 32, 2 + i, {}};
        boxes[i].dst.op.ptr = {to[i], 32, 2 + i, {}};
        boxes[i].extent = {32, 2 + i, 2};
        boxes[i].srcAccessOrder = hipMemcpySrcAccessOrderStream;
        expect("hipMemcpy3DBatchAsync", to[i] == device ? "host_to_device" : "host_to_host",
               64 * (2 + i));
    }
    OK(hipMemcpy3DBatchAsync(5, boxes, &failed, 0, stream));
    OK(hipStreamSynchronize(stream));

    auto filled = [](const char *call, size_t pitch) {
        OK(hipDeviceSynchronize());
        size_t bytes = std::count(a, a + 10 * pitch, 9);
        expect(call, "fill", bytes);
        memset(a, 0, 10 * pitch);
    };
    for (size_t pitch : {64, 256}) {
        OK(hipMemsetD2D8(a, pitch, 9, 64, 10));
        filled("hipMemsetD2D8", pitch);
        OK(hipMemsetD2D32Async(a, pitch, 0x09090909, 16, 10, stream));
        filled("hipMemsetD2D32Async", pitch);
    }
}
#else
static void batched()
{
    REQUIRE(!"this HIP has batches");
}
#endif

int main(int argc, char **argv)
{
    return play(argc, argv,
                {{"replayed", replayed},
                 {"mixed_in_graph", mixed_in_graph},
                 {"mixed_in_stream", mixed_in_stream},
                 {"threads", threads},
                 {"built", built},
                 {"described", described},
                 {"batched", batched}});
}
