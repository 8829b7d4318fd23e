/* require.h - ends a test program when something that it relies on is not so */
#ifndef REQUIRE_H
#define REQUIRE_H

#include <stdio.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s does not hold\n", __FILE__, __LINE__, #condition);          \
            _exit(1);                                                                              \
        }                                                                                          \
    } while (0)

/* For the many libraries whose functions return 0 on success. */
#define OK(call) REQUIRE((call) == 0)

#endif
