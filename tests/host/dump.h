/* dump.h - a moment of an emulated AArch64 program, with the truth about its stack */
#ifndef TESTS_DUMP_H
#define TESTS_DUMP_H

#include <stdint.h>

struct dump {
    uint64_t registers[4];
    uint64_t is_blocked; /* in a system call */
    uint64_t caller_count, callers[64];
    uint64_t module_count;
    struct dump_module {
        char path[256];
        uint64_t start, size, offset; /* of its code */
    } modules[4];
    uint64_t range_count;
    struct dump_range { /* the stack, and then each module's pointers */
        uint64_t start, size;
        char bytes[32 << 10];
    } ranges[5];
};

#endif
