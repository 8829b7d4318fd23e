// scene.h - what the HIP test programs share. Each plays the scene that its argument names.
#ifndef SCENE_H
#define SCENE_H

#include <hip/hip_runtime.h>

#include <gpuwrap/roctx.h>

#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "require.h"

constexpr unsigned long MS = 1000000;

// The simulator lets it last as long as it says.
__global__ void sim_sleep(unsigned long)
{
}

inline hipStream_t new_stream()
{
    hipStream_t stream;
    OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    return stream;
}

// Runs body(1) to body(count) at once.
template <typename Body> void on_threads(unsigned count, Body body)
{
    std::vector<std::thread> threads;
    for (unsigned i = 1; i <= count; i++)
        threads.emplace_back(body, i);
    for (std::thread &thread : threads)
        thread.join();
}

inline int play(int argc, char **argv, const std::map<std::string, void (*)()> &scenes)
{
    REQUIRE(argc == 2 && scenes.count(argv[1]));
    scenes.at(argv[1])();
    return 0;
}

#endif
