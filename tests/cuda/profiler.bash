# For the tests of profiler.c's program, on a GPU and on the stand-in.
# shellcheck shell=bash

# same_profile WAY COMMAND...: the program prints the same when it is traced into `out`.
same_profile() {
    echo "way: $1"
    rm -rf out
    "${@:2}" >expected
    gpuwrap -d out "${@:2}" >seen
    diff expected seen
    grep -q '^size 2: \([0-9]*\) kernels, \1 copies; \1 launches, .*; 0 untimed, 0 wrong, 0 buffers kept$' seen
    valid out
}
