// user.cpp - Kokkos's regions, labels, sections and events
//
// OWN_CALLBACK=before or =after sets a callback on that side of Kokkos's start. SETTINGS_TOOL names
// a tool that the program itself asks for.
#include <Kokkos_Core.hpp>

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string>

static int fences;

// Counts the calls of Kokkos::fence() before release 3.5. Later ones tell the tool of them.
extern "C" void _ZN6Kokkos5fenceEv()
{
    fences++;
    reinterpret_cast<void (*)()>(dlsym(RTLD_NEXT, __func__))();
}

static void set_callback(const std::string &when)
{
    if (getenv("OWN_CALLBACK") && getenv("OWN_CALLBACK") == when)
        Kokkos::Tools::Experimental::set_push_region_callback(
            [](const char *name) { printf("callback saw %s\n", name); });
}

static void initialize(int argc, char **argv)
{
    const char *tool = getenv("SETTINGS_TOOL");
    if (!tool)
        return Kokkos::initialize(argc, argv);
#if KOKKOS_VERSION >= 30700
    Kokkos::initialize(Kokkos::InitializationSettings().set_tools_libs(tool));
#else
    Kokkos::InitArguments settings;
    settings.tool_lib = tool;
    Kokkos::initialize(settings);
#endif
}

static void work()
{
    Kokkos::View<double *> a("a", 1000), b("b", 1000);
    double sum = 0;
    uint32_t section;
    Kokkos::Profiling::createProfileSection("section", &section);
    Kokkos::Profiling::pushRegion("solve");
    for (int step = 0; step < 3; step++) {
        Kokkos::Profiling::startSection(section);
        Kokkos::parallel_for("count", a.size(), [=](int i) { a(i) = i; });
        Kokkos::parallel_reduce(
            "add", a.size(), [=](int i, double &part) { part += a(i); }, sum);
        Kokkos::Profiling::stopSection(section);
    }
    Kokkos::Profiling::popRegion();
    Kokkos::deep_copy(b, a);
    Kokkos::Profiling::markEvent("done");
    Kokkos::Profiling::destroyProfileSection(section);
    Kokkos::Tools::Experimental::pause_tools();
    Kokkos::parallel_for("paused", a.size(), [=](int i) { a(i) = i; });
    Kokkos::Tools::Experimental::resume_tools();
    printf("%.0f after %d fences\n", sum, fences);
}

int main(int argc, char **argv)
{
    set_callback("before");
    initialize(argc, argv);
    set_callback("after");
    work();
    Kokkos::finalize();
}
