/* optional_libraries.c - looks for GPU libraries that it does not link */
#include <dlfcn.h>

#include "require.h"

#define FOUND(type, name, parameters)                                                              \
    ({                                                                                             \
        void *address = dlsym(RTLD_DEFAULT, #name);                                                \
        REQUIRE(address);                                                                          \
        (type(*) parameters) address;                                                              \
    })

extern int hipMemcpyBatchAsync(void) __attribute__((weak));
extern int roctxRangePop(void) __attribute__((weak));

int main(void)
{
    REQUIRE(!hipMemcpyBatchAsync && roctxRangePop);
    REQUIRE(!dlsym(RTLD_DEFAULT, "hipGetDeviceCount") && !dlsym(RTLD_DEFAULT, "ncclGroupStart"));
    REQUIRE(!dlsym(RTLD_DEFAULT, "rocDecCreateDecoder"));
    REQUIRE(!dlsym(RTLD_DEFAULT, "rocprofiler_force_configure") && dlerror());

    OK(FOUND(int, roctxRangePushA, (const char *))("no library"));
    OK(FOUND(int, roctxRangePop, (void))());
    REQUIRE(!dlerror());
    return 0;
}
