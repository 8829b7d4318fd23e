/* self_test.h - what the self-test's program does, and its checker therefore expects */
#ifndef GW_SELF_TEST_H
#define GW_SELF_TEST_H

enum {
    /* Thread t, from 1, launches kernels whose grids are (1, t) to (LAUNCHES, t). */
    GW_TEST_THREADS = 6,
    GW_TEST_LAUNCHES = 500,
    /* Long kernels, with grids (1, 1, TIMED_Z), each between two events. The program prints the
     * nanoseconds between those. */
    GW_TEST_TIMED = 5,
    GW_TEST_TIMED_Z = 2,
    /* One fill and one copy in each direction: to the device, within it, and back. */
    GW_TEST_BYTES = 16 << 20,
};

#endif
