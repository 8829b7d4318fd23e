// hip_launch.hip - prints the mean nanoseconds that a kernel launch costs the launching thread
//
// Launches come in batches that never fill a queue. The wait for the simulated GPU is not timed,
// but the hipStreamQuery that ends it and a hipStreamSynchronize are, since a tracer may do its
// work there.
#include "../rocm/scene.h"

#include <chrono>

constexpr int BATCHES = 250, LAUNCHES = 200;

int main()
{
    using clock = std::chrono::steady_clock;
    hipStream_t stream = new_stream();
    sim_sleep<<<1, 64, 0, stream>>>(0); // loads the kernel
    OK(hipStreamSynchronize(stream));

    clock::duration total{};
    for (int batch = 0; batch < BATCHES; batch++) {
        clock::time_point start = clock::now();
        for (int i = 0; i < LAUNCHES; i++) // the first keeps the simulator's thread asleep
            sim_sleep<<<1, 64, 0, stream>>>(i ? 0 : 2 * MS);
        total += clock::now() - start;
        for (start = clock::now(); hipStreamQuery(stream) == hipErrorNotReady; start = clock::now())
            usleep(200);
        OK(hipStreamSynchronize(stream));
        total += clock::now() - start;
    }
    printf("%d %.1f\n", BATCHES * LAUNCHES + 1,
           std::chrono::duration<double, std::nano>(total).count() / (BATCHES * LAUNCHES));
}
