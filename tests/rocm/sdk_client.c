/* sdk_client.c - a program's own client of rocprofiler-sdk, which counts kernels and copies
 *
 * It is preloaded. Built with HIDDEN, it exports no function for the SDK to find. SDK_CLIENT says
 * how it behaves:
 *
 *   first    traces from the start, but only if it is the SDK's first client
 *   forced   has the SDK take it while its library is loaded, and traces from the start
 *   idle     the same, but traces only after set_profiling(true), as PyTorch does
 *   sly      is like the first, but looks idle, since it has a second context that is stopped
 *   deaf     has one context, which is started and traces neither kernels nor copies
 *   partial  is like the first, but traces no copies
 *   absent   leaves the job to a copy of it that ROCP_TOOL_LIBRARIES names
 *
 * The runtimes of the tests lack rocprofiler-register, so it also gives the SDK the tables. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "require.h"
#include "rocm/sdk/interface.h"

#define X(name, parameters) int rocprofiler_##name parameters;
GW_SDK_FUNCTIONS(X)
#undef X
int rocprofiler_force_configure(gw_sdk_configure *configure);
int rocprofiler_set_api_table(const char *name, uint64_t version, uint64_t instance, void **tables,
                              uint64_t count);

static uint64_t context;
static _Atomic unsigned kernels, copies;
static void *callback;

static bool is(const char *behaviour)
{
    const char *chosen = getenv("SDK_CLIENT");
    return chosen && !strcmp(chosen, behaviour);
}

static void count(const struct gw_sdk_event *event)
{
    const struct gw_sdk_times *times = event->payload;
    if (times->end > times->start)
        ++*(event->kind == GW_SDK_KERNEL_DISPATCH ? &kernels : &copies);
}

static void on_record_0(struct gw_sdk_record_0 record)
{
    count(&record.event);
}

static void on_record_1(struct gw_sdk_record_1 record)
{
    count(&record.event);
}

void set_profiling(bool on)
{
    if (is("idle"))
        OK((on ? rocprofiler_start_context : rocprofiler_stop_context)(context));
}

static int initialize(void *finalize, void *data)
{
    (void)finalize, (void)data;
    OK(rocprofiler_create_context(&context));
    int last = is("deaf") ? 0 : is("partial") ? GW_SDK_KERNEL_DISPATCH : GW_SDK_MEMORY_COPY;
    for (int kind = GW_SDK_KERNEL_DISPATCH; kind <= last; kind++)
        OK(rocprofiler_configure_callback_tracing_service(context, kind, NULL, 0, callback, NULL));
    if (is("sly"))
        OK(rocprofiler_create_context(&(uint64_t){0}));
    if (!is("idle"))
        OK(rocprofiler_start_context(context));
    return 0;
}

static void finalize(void *data)
{
    (void)data;
    FILE *file = fopen("client", "a");
    fprintf(file, "%u kernels, %u copies\n", kernels, copies);
    fclose(file);
}

#ifdef HIDDEN
static
#endif
    struct gw_sdk_client *
    rocprofiler_configure(uint32_t version, const char *text, uint32_t priority, void *id)
{
    static struct gw_sdk_client client = {sizeof client, initialize, finalize, NULL};
    (void)text, (void)id;
    callback = version < GW_SDK_1 ? (void *)on_record_0 : (void *)on_record_1;
    return priority ? NULL : &client;
}

__attribute__((constructor)) static void on_load(void)
{
    Dl_info own;
    char *tools;
    REQUIRE(dladdr(&context, &own));
    /* The copy that ROCP_TOOL_LIBRARIES names is loaded too late for this to matter. */
    if (!dlsym(RTLD_DEFAULT, "rocprofiler_register_library_api_table")) {
        REQUIRE(asprintf(&tools, "%s %s", own.dli_fname, getenv("HSA_TOOLS_LIB") ?: "") > 0);
        setenv("HSA_TOOLS_LIB", tools, 1);
        free(tools);
    }
    if (is("forced") || is("idle"))
        OK(rocprofiler_force_configure(rocprofiler_configure));
}

bool OnLoad(void *tables)
{
    return !rocprofiler_set_api_table("hsa", 0, 0, &tables, 1);
}
