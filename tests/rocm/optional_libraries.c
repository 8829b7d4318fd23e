/* optional_libraries.c - looks for GPU libraries that it does not link, and prints their answers */
#include <dlfcn.h>

#include "require.h"

#define CALL(name, ...)                                                                            \
    ({                                                                                             \
        long (*function)() = (long (*)())dlsym(RTLD_DEFAULT, #name);                               \
        REQUIRE(function);                                                                         \
        function(__VA_ARGS__);                                                                     \
    })

extern int hipMemcpyBatchAsync(void) __attribute__((weak));
extern int roctxRangePop(void) __attribute__((weak));

int main(void)
{
    REQUIRE(!hipMemcpyBatchAsync && roctxRangePop);
    int count = 5;
    void *memory;
    REQUIRE((int)CALL(hipGetDeviceCount, &count) != 0 && count == 0);
    REQUIRE((int)CALL(hipMalloc, &memory, 64) != 0);
    REQUIRE((int)CALL(ncclGroupStart, 0) != 0);
    REQUIRE((int)CALL(rocDecCreateDecoder, &memory, NULL) != 0);
    puts((const char *)CALL(hipGetErrorString, 100));

    OK((int)CALL(roctxRangePushA, "no library"));
    OK((int)CALL(roctxRangePop, 0));
    REQUIRE(!dlerror());
    return 0;
}
