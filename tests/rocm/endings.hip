// endings.hip - usage: endings WORK ENDING. Processes that end without their exit handlers.
#include "scene.h"

#include <signal.h>
#include <sys/wait.h>

#include <atomic>

constexpr int FINISHED = 100;

__global__ void sim_sleep_stuck(unsigned long)
{
}

static void launch_short_ones(hipStream_t stream)
{
    for (unsigned x = 1; x <= FINISHED; x++)
        sim_sleep<<<x, 1, 0, stream>>>(50000);
}

static void poll_an_event()
{
    hipEvent_t done;
    char *device, *host;
    OK(hipMalloc(&device, 1 << 20));
    OK(hipHostMalloc(&host, 1 << 20));
    OK(hipEventCreate(&done));
    launch_short_ones(nullptr);
    OK(hipMemcpyAsync(device, host, 1 << 20, hipMemcpyHostToDevice, nullptr));
    OK(hipEventRecord(done, nullptr));
    while (hipEventQuery(done) != hipSuccess)
        std::this_thread::yield();
}

// No call of the program's returns after the kernels have ended.
static void await_a_callback()
{
    static std::atomic<bool> called;
    hipStream_t stream = new_stream();
    launch_short_ones(stream);
    OK(hipStreamAddCallback(
        stream, [](hipStream_t, hipError_t, void *) { called = true; }, nullptr, 0));
    while (!called)
        std::this_thread::yield();
}

// One kernel never ends, and two wait behind it.
static void get_stuck()
{
    launch_short_ones(nullptr);
    OK(hipDeviceSynchronize());
    sim_sleep_stuck<<<1, 1>>>(1000000 * MS);
    sim_sleep<<<1, 1>>>(1000);
    sim_sleep<<<1, 1>>>(1000);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    void (*work)() = std::map<std::string, void (*)()>{
        {"event", poll_an_event},
        {"callback", await_a_callback},
        {"stuck",
         get_stuck}}.at(argv[1]);
    std::string ending = argv[2];
    for (int i = 0; ending == "workers" && i < 2; i++) {
        if (!fork()) {
            work();
            _exit(0);
        }
        wait(nullptr);
    }
    if (ending == "workers")
        return 0;
    work();
    if (ending == "_exit")
        _exit(0);
    if (ending == "quick_exit")
        quick_exit(0);
    if (ending == "exec")
        execlp("true", "true", nullptr);
    if (ending == "hang") {
        puts("waiting");
        fflush(stdout);
        OK(hipDeviceSynchronize());
    }
    raise(ending == "abort" ? SIGABRT : SIGKILL);
}
