/* linked.c - a program with a stand-in for Kokkos 4 linked in, since no distribution has that
 *
 * It chooses its tool, fills its table of callbacks and fences as Kokkos 4.6 does. It takes the
 * variables and the argument of user.cpp, and has one region with three kernels. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INIT, FINALIZE, BEGIN_FOR = 4, END_FOR, PUSH = 10, POP, ACTIONS = 26, SETTINGS };
static const char *const names[] = {
    [INIT] = "kokkosp_init_library",
    [FINALIZE] = "kokkosp_finalize_library",
    [BEGIN_FOR] = "kokkosp_begin_parallel_for",
    [END_FOR] = "kokkosp_end_parallel_for",
    [PUSH] = "kokkosp_push_profile_region",
    [POP] = "kokkosp_pop_profile_region",
    [ACTIONS] = "kokkosp_provide_tool_programming_interface",
    [SETTINGS] = "kokkosp_request_tool_settings",
};

struct actions {
    void (*fence)(uint32_t device);
    void *later[31];
};

static void *callbacks[275];
static bool needs_fences;
static int fences;

#define CALL(which, parameters, ...)                                                               \
    if (callbacks[which])                                                                          \
    fences += needs_fences && (which) >= BEGIN_FOR && (which) <= POP,                              \
        ((void(*) parameters)callbacks[which])(__VA_ARGS__)

static void fence(uint32_t device)
{
    fences += !device;
}

static void initialize(const char *chosen)
{
    const char *old = getenv("KOKKOS_PROFILE_LIBRARY"), *path = getenv("KOKKOS_TOOLS_LIBS");
    if (old)
        puts("that variable is deprecated");
    if (old && path && strcmp(old, path))
        abort();
    path = chosen ? chosen : path ? path : old;
    void *tool = path ? dlopen(path, RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (path && !tool)
        printf("no KokkosP library: %s\n", dlerror());
    for (size_t i = 0; tool && i <= SETTINGS; i++)
        if (names[i])
            callbacks[i] = dlsym(tool, names[i]);
    CALL(INIT, (int, uint64_t, uint32_t, void *), 0, 0, 0, NULL);
    needs_fences = true;
    CALL(SETTINGS, (uint32_t, bool *), 1, &needs_fences);
    CALL(ACTIONS, (uint32_t, struct actions), 1, (struct actions){.fence = fence});
}

static void own_callback(const char *name)
{
    printf("callback saw %s\n", name);
}

static void report(void)
{
    printf("after %d fences\n", fences);
}

int main(int argc, char **argv)
{
    const char *own = getenv("OWN_CALLBACK");
    atexit(report);
    if (own && !strcmp(own, "before"))
        callbacks[PUSH] = (void *)own_callback;
    initialize(argc > 1 ? strchr(argv[1], '=') + 1 : getenv("SETTINGS_TOOL"));
    if (own && !strcmp(own, "after"))
        callbacks[BEGIN_FOR] = (void *)own_callback;
    CALL(PUSH, (const char *), "solve");
    for (int step = 0; step < 3; step++) {
        uint64_t id = 0;
        CALL(BEGIN_FOR, (const char *, uint32_t, uint64_t *), "count", 0, &id);
        CALL(END_FOR, (uint64_t), id);
    }
    CALL(POP, (void), );
    CALL(FINALIZE, (void), );
    return 0;
}
