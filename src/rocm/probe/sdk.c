/* sdk.c - joining rocprofiler-sdk, in a process that uses it
 *
 * The SDK starts for the sake of any client that it can find, which costs a process dearly, and
 * aborts it if the SDK's library is missing. So our client appears only once that library is
 * loaded. It also comes after the program's own, some of which work only as the first. When the SDK
 * starts, it takes as clients, in this order:
 *
 * 1. a function that is passed to rocprofiler_force_configure;
 * 2. the libraries in ROCP_TOOL_LIBRARIES;
 * 3. every loaded library that exports rocprofiler_configure, provided that it can see one. */
#include "config.h"

#ifdef HAVE_ROCM
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "probe/library.h"
#include "rocm/bridge.h"
#include "rocm/sdk/interface.h"

#define TOOLS_VARIABLE "ROCP_TOOL_LIBRARIES"
#define FORCE_FUNCTION "rocprofiler_force_configure"

/* Loads our client where only the third rule finds it. Returns its path, or NULL. */
static const char *load_client(void)
{
    struct gw_module client;
    bool is_wanted = gw_domains() & (GW_DOMAIN_KERNEL | GW_DOMAIN_COPY);
    return is_wanted && gw_module_at(gw_plugin_open(GW_SDK_PLUGIN_FILE), &client) ? client.path
                                                                                  : NULL;
}

/* Some releases lose the last of several libraries, unless a colon follows it. */
static void list_client(const char *client)
{
    const char *others = getenv(TOOLS_VARIABLE);
    char *tools;
    if (!others || !*others)
        setenv(TOOLS_VARIABLE, client, 1);
    else if (!strstr(others, client) && asprintf(&tools, "%s:%s:", others, client) > 0) {
        setenv(TOOLS_VARIABLE, tools, 1);
        free(tools);
    }
}

/* A client that is forced need export nothing. Ours is listed for just that moment, since the
 * program's children may lack the SDK. */
static int force_configure(gw_sdk_configure *configure)
{
    int (*next)(gw_sdk_configure *) = gw_stub_called->real;
    const char *client = load_client(), *others = getenv(TOOLS_VARIABLE);
    bool had_none = !others || !*others;
    if (client)
        list_client(client);
    int status = next(configure);
    if (client && had_none)
        unsetenv(TOOLS_VARIABLE);
    return status;
}

static bool includes(const struct gw_module *module)
{
    return gw_module_find(module, FORCE_FUNCTION);
}

static const void *row(struct gw_library *library, const char *name)
{
    return strcmp(name, FORCE_FUNCTION) ? NULL : library;
}

static void *bind_function(struct gw_stub *stub)
{
    stub->data = (void *)force_configure;
    return gw_stub_set(stub, (void *)gw_stub_announce);
}

static void loaded(void)
{
    const char *client = load_client(), *others = getenv(TOOLS_VARIABLE);
    if (client && others && *others)
        list_client(client);
}

const struct gw_family gw_rocm_sdk_family = {
    .includes = includes, .row = row, .bind = bind_function, .loaded = loaded};
#endif
