// kokkos_user.cpp - Kokkos's regions, labels, sections and events
#include <Kokkos_Core.hpp>

#include <dlfcn.h>

#include <cstdio>

static int fences;

// Counts the calls of Kokkos::fence() before release 3.5. Later ones tell the tool of them.
extern "C" void _ZN6Kokkos5fenceEv()
{
    fences++;
    reinterpret_cast<void (*)()>(dlsym(RTLD_NEXT, __func__))();
}

int main(int argc, char **argv)
{
    Kokkos::ScopeGuard guard(argc, argv);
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
    printf("%.0f after %d fences\n", sum, fences);
}
