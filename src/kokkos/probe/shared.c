/* shared.c - the entry points of a shared Kokkos's events, which pass on to its tool and callbacks
 *
 * A kernel's label is a range around its launch, so the GPU call within it leads to the kernel. */
#include "kokkos/probe/kokkos.h"

#include <dlfcn.h>

#include "kokkos/callbacks.h"

/* Releases before 3.2 have only the second, and those before 4 have both. */
#define TOOLS "_ZN6Kokkos5Tools"
#define PROFILING "_ZN6Kokkos9Profiling"
#define IS_WANTED "20profileLibraryLoadedEv"
#define SINCE_3_4 TOOLS "9parseArgsEiPPc"
#define PUSH_REGION "10pushRegionERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"

/* The start of libstdc++'s std::string. One that is passed by value comes as a pointer too. */
typedef const char *const *string;

static const struct gw_kokkos_plugin *_Atomic plugin;
static _Atomic bool paused;

/* A function of the second namespace may call its twin in the first. */
static GW_TLS const void *passing_on;

const struct gw_kokkos_plugin *gw_kokkos_plugin(const char **path)
{
    struct gw_module module;
    if (!plugin && gw_domains() & GW_DOMAIN_KOKKOS)
        plugin = gw_plugin_open(GW_KOKKOS_PLUGIN_FILE);
    if (path)
        *path = gw_module_at(plugin, &module) ? module.path : NULL;
    return plugin;
}

/* Defines a wrapper, which does `before` and `after` unless its twin has, or tools are paused. */
#define WRAPPER(name, parameters, arguments, before, after)                                        \
    static void name parameters                                                                    \
    {                                                                                              \
        const struct gw_stub *stub = gw_stub_called;                                               \
        bool records = passing_on != stub->row && !paused;                                         \
        passing_on = gw_stub_name(stub)[sizeof "_ZN6Kokkos"] == 'P' ? stub->row : NULL;            \
        if (records) {                                                                             \
            before;                                                                                \
        }                                                                                          \
        __typeof__(name) *real = stub->real;                                                       \
        real arguments;                                                                            \
        passing_on = NULL;                                                                         \
        if (records) {                                                                             \
            after;                                                                                 \
        }                                                                                          \
    }
#define PUSH(label) gw_marker_push(GW_API_KOKKOS, *(label))
#define POP() gw_marker_pop(GW_API_KOKKOS)

/* clang-format off */
WRAPPER(begin_labelled, (string label, uint32_t device, uint64_t *id), (label, device, id), , PUSH(label))
WRAPPER(end_labelled, (uint64_t id), (id), POP(), )
WRAPPER(push, (string name), (name), , PUSH(name))
WRAPPER(pop, (void), (), POP(), )
WRAPPER(mark, (string name), (name), gw_marker_mark(GW_API_KOKKOS, *name), )
WRAPPER(begin_copy,
        (struct gw_kokkos_space to_space, string to_label, const void *to,
         struct gw_kokkos_space from_space, string from_label, const void *from, uint64_t bytes),
        (to_space, to_label, to, from_space, from_label, from, bytes),
        , plugin->begin_copy(*to_label, *from_label))
WRAPPER(create_section, (string name, uint32_t *id), (name, id),
        *id = GW_KOKKOS_NO_ID, plugin->section_created(*name, id))
WRAPPER(start_section, (uint32_t id), (id), , plugin->section(id, GW_SECTION_STARTS))
WRAPPER(stop_section, (uint32_t id), (id), plugin->section(id, GW_SECTION_STOPS), )
WRAPPER(destroy_section, (uint32_t id), (id), plugin->section(id, GW_SECTION_GOES), )
/* clang-format on */

/* Kokkos's templates announce a kernel only if this says yes. */
static bool is_wanted(void)
{
    return !paused || ((bool (*)(void))gw_stub_called->real)();
}

static void do_nothing(void)
{
}

/* They announce a deep copy only if they find callbacks for it here. */
#define GET_CALLBACKS(name, count, begin_copy)                                                     \
    static struct name {                                                                           \
        void *at[count];                                                                           \
    } name(void)                                                                                   \
    {                                                                                              \
        struct name found = ((struct name(*)(void))gw_stub_called->real)();                        \
        for (int i = begin_copy; i <= (begin_copy) + 1; i++)                                       \
            if (!found.at[i] && !paused)                                                           \
                found.at[i] = (void *)do_nothing;                                                  \
        return found;                                                                              \
    }
GET_CALLBACKS(get_callbacks, GW_CALLBACKS, GW_BEGIN_COPY)
GET_CALLBACKS(get_callbacks_before_3_4, GW_CALLBACKS - 1, GW_BEGIN_COPY - 2)

static void pause_tools(void)
{
    paused = true;
    ((void (*)(void))gw_stub_called->real)();
}

static void resume_tools(void)
{
    paused = false;
    ((void (*)(void))gw_stub_called->real)();
}

/* Each name is the start of a symbol, after its namespace. */
static const struct function {
    const char *name;
    void *wrapper;
} functions[] = {
    {IS_WANTED, (void *)is_wanted},
    {"12Experimental13get_callbacksE", (void *)get_callbacks},
    {"12Experimental11pause_toolsE", (void *)pause_tools},
    {"12Experimental12resume_toolsE", (void *)resume_tools},
    {"16beginParallelForE", (void *)begin_labelled},
    {"19beginParallelReduceE", (void *)begin_labelled},
    {"17beginParallelScanE", (void *)begin_labelled},
    {"10beginFenceE", (void *)begin_labelled},
    {"14endParallelForE", (void *)end_labelled},
    {"17endParallelReduceE", (void *)end_labelled},
    {"15endParallelScanE", (void *)end_labelled},
    {"8endFenceE", (void *)end_labelled},
    {"10pushRegionE", (void *)push},
    {"9popRegionE", (void *)pop},
    {"9markEventE", (void *)mark},
    {"13beginDeepCopyE", (void *)begin_copy},
    {"11endDeepCopyE", (void *)pop},
    {"20createProfileSectionE", (void *)create_section},
    {"12startSectionE", (void *)start_section},
    {"11stopSectionE", (void *)stop_section},
    {"21destroyProfileSectionE", (void *)destroy_section},
};

static const char *after(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) ? NULL : name + strlen(prefix);
}

static const void *row(struct gw_library *library, const char *name)
{
    (void)library;
    const char *rest = after(name, TOOLS) ? after(name, TOOLS) : after(name, PROFILING);
    for (size_t i = 0; rest && i < sizeof functions / sizeof *functions; i++)
        if (after(rest, functions[i].name))
            return &functions[i];
    return NULL;
}

static void *find_own_call(const char *name, void *held, void *found)
{
    *(bool *)found |= !strcmp(name, TOOLS IS_WANTED) || !strcmp(name, PROFILING IS_WANTED);
    return held;
}

/* A library that has Kokkos linked in counts too, if its calls of that go through the loader. */
static bool includes(const struct gw_module *module)
{
    if (gw_module_is_program(module) || !(gw_module_find(module, TOOLS PUSH_REGION) ||
                                          gw_module_find(module, PROFILING PUSH_REGION)))
        return false;
    for (size_t i = 1, count = gw_module_symbol_count(module); i < count; i++) {
        const char *name = gw_symbol_name(module, &module->symbols[i]);
        if (row(NULL, name) && strstr(name, "string_view")) /* a release that we don't know */
            return false;
    }
    bool found = strstr(module->path, "kokkoscore");
    gw_module_rebind(module, find_own_call, &found);
    return found;
}

static void *bind_function(struct gw_stub *stub)
{
    stub->data = ((const struct function *)stub->row)->wrapper;
    if (stub->data == (void *)get_callbacks && !gw_module_find(&stub->library->module, SINCE_3_4))
        stub->data = (void *)get_callbacks_before_3_4;
    return gw_stub_set(stub, gw_kokkos_plugin(NULL) ? (void *)gw_stub_announce : stub->real);
}

const struct gw_family gw_kokkos_family = {.calls = "Kokkos",
                                           .includes = includes,
                                           .row = row,
                                           .bind = bind_function,
                                           .watch = gw_kokkos_watch};
