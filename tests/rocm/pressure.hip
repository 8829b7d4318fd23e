// pressure.hip - hosts that run far ahead of their GPU. A kernel's grid tells which launch it was.
#include "scene.h"

static void launch(hipStream_t stream, unsigned x, unsigned y, unsigned long ns)
{
    sim_sleep<<<dim3(x, y), 1, 0, stream>>>(ns);
}

// The first kernel holds the queue up until it is full.
static void launch_series(hipStream_t stream, unsigned count, unsigned y, unsigned long first_ns)
{
    for (unsigned x = 1; x <= count; x++)
        launch(stream, x, y, x == 1 ? first_ns : 100);
}

static hipGraphExec_t series_graph(hipStream_t stream, unsigned count, unsigned y,
                                   unsigned long first_ns)
{
    hipGraph_t graph;
    hipGraphExec_t executable;
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
    launch_series(stream, count, y, first_ns);
    OK(hipStreamEndCapture(stream, &graph));
    OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    return executable;
}

static void replay(unsigned times, unsigned count, unsigned long first_ns)
{
    hipStream_t stream = new_stream();
    hipGraphExec_t graph = series_graph(stream, count, 1, first_ns);
    for (unsigned i = 0; i < times; i++)
        OK(hipGraphLaunch(graph, stream));
    OK(hipStreamSynchronize(stream));
}

static void launches()
{
    hipStream_t stream = new_stream();
    launch_series(stream, 40000, 1, 300 * MS);
    OK(hipStreamSynchronize(stream));
}

static void graph_threads()
{
    constexpr unsigned THREADS = 6;
    static hipStream_t streams[THREADS + 1];
    static hipGraphExec_t graphs[THREADS + 1];
    for (unsigned i = 1; i <= THREADS; i++)
        graphs[i] = series_graph(streams[i] = new_stream(), 500, i, 100);
    on_threads(THREADS, [](unsigned thread) {
        for (int i = 0; i < 20; i++) {
            OK(hipGraphLaunch(graphs[thread], streams[thread]));
            OK(hipStreamSynchronize(streams[thread]));
        }
    });
}

int main(int argc, char **argv)
{
    return play(argc, argv,
                {{"launches", launches},
                 {"small_graph", [] { replay(80, 500, 4 * MS); }},
                 {"large_graph", [] { replay(2, 20000, 200 * MS); }},
                 {"graph_threads", graph_threads}});
}
