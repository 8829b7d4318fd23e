/* mangle.c - mangle JOURNAL COUNT: a short, repeatable run of the fuzz target, with no libFuzzer */
#include <stdio.h>

#include "journal.h"
#include "tests/unit/random.h"
#include "util/file.h"
#include "util/vec.h"

static uint8_t original[1 << 20], mangled[sizeof original];

static void change(size_t size)
{
    static const uint64_t extremes[] = {0,        1,         UINT32_MAX, INT32_MAX,
                                        1u << 31, INT64_MAX, UINT64_MAX};
    size_t at = random_below(size - 8);
    switch (random_below(3)) {
    case 0:
        mangled[at] = random_below(256);
        break;
    case 1:
        memcpy(mangled + at / 4 * 4, &extremes[random_below(GW_LENGTH(extremes))],
               4 << random_below(2));
        break;
    default:
        memcpy(mangled + at / 8 * 8, original + random_below(size / 8) * 8, 8);
    }
}

int main(int argc, char **argv)
{
    ssize_t size = argc == 3 ? gw_read_file(argv[1], original, sizeof original) : -1;
    if (size < 16)
        gw_usage_error("usage: mangle JOURNAL COUNT");
    long count = strtol(argv[2], NULL, 10);
    for (long trial = 0; trial < count; trial++) {
        memcpy(mangled, original, size);
        for (uint64_t changes = 1 + random_below(20); changes; changes--)
            change(size);
        LLVMFuzzerTestOneInput(mangled, trial % 8 ? (size_t)size : random_below(size));
    }
    printf("%zu of %ld mangled journals reached the merge\n", fuzz_merged, count);
    return 0;
}
