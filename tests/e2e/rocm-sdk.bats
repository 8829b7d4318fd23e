#!/usr/bin/env bats
# Programs that have a client of rocprofiler-sdk. The other files repeat tests "through the SDK".
load common
load rocm

# both_see TEXT: the trace has all the work of a scene, and the program's client says TEXT.
both_see() {
    rm -f client
    scene kernels profiled
    [[ $(<client) == "$1" ]]
    py <<'EOF'
from gputrace import *
assert agrees_with_simulator() == (10, 10) and "nothing lost" in summary("out")
launches = issuers()
assert [(k["grid_x"], launches[k["correlation"]].name) for k in own_kernels()] == [(x, "hipLaunchKernel") for x in range(1, 11)]
assert {(launches[c["correlation"]].name, c["direction"], c["engine"]) for c in table("out", "copies")} == {
    ("hipMemcpy", "host_to_device", "dma")}
EOF
}

@test "a profiler that the program runs for a while gets its share, and the trace has all" {
    on idle_sdk
    both_see '4 kernels, 4 copies'
}

@test "the SDK is asked for kernels only while the program's profiler runs" {
    GPUWRAP_TEST_SDK='' on idle_sdk
    STAND_IN_SDK_COUNT=1 scene kernels profiled
    # The seventh may come before the profiler is seen to have stopped.
    grep -x '[45] kernels reported' stdout
}

@test "beside a client that traces no kernels or copies, the SDK is asked for neither" {
    GPUWRAP_TEST_SDK='' on sdk
    SDK_CLIENT=deaf STAND_IN_SDK_COUNT=1 scene kernels profiled
    grep -x '0 kernels reported' stdout
    py <<<'from gputrace import *; assert agrees_with_simulator() == (10, 10)'
}

# The SDK would complete the copy on the thread that the callback holds.
@test "a host callback can wait for a copy, beside a client that traces no copies" {
    on sdk
    for client in deaf partial; do
        SDK_CLIENT=$client scene kernels blocked_callback
        py <<<'from gputrace import *; assert agrees_with_simulator() == (1, 1) and "nothing lost" in summary("out")'
    done
}

@test "a client that only looks idle costs the times of one copy, and the summary says so" {
    on sdk
    SDK_CLIENT=sly scene kernels profiled
    [[ $(<client) == '10 kernels, 10 copies' ]]
    grep 'times were repaired.*(1)' out/summary.txt
    py <<'EOF'
from gputrace import *
assert [c["repaired"] for c in table("out", "copies")] == [1] + 9 * [0] and len(own_kernels()) == 10
assert all(abs(k["end_ns"] - k["start_ns"] - 1e6) <= simlog.TOLERANCE_NS for k in own_kernels())
EOF
}

@test "a client stays the SDK's first, whether it is exported, forced or listed" {
    on sdk
    both_see '10 kernels, 10 copies'
    local hidden=$PROGRAMS/libsdk_client_hidden.so
    CLIENT=$hidden SDK_CLIENT=forced both_see '10 kernels, 10 copies'
    CLIENT=$hidden ROCP_TOOL_LIBRARIES=$PROGRAMS/libsdk_client.so SDK_CLIENT=absent both_see '10 kernels, 10 copies'
}

@test "a client in a library that Python loads later is joined, and children inherit nothing" {
    on idle_sdk
    CLIENT='' traced /usr/bin/python3 - "$PROGRAMS/libsdk_client.so" "$PROGRAMS/libkernels.so" <<'EOF'
import ctypes, os, sys
client, kernels = map(ctypes.CDLL, sys.argv[1:])
client.set_profiling(True)
kernels.launch_from_library(7)
assert not kernels.hipDeviceSynchronize() and os.system('test -z "$ROCP_TOOL_LIBRARIES"') == 0
EOF
    [[ $(<client) == '1 kernels, 0 copies' ]]
    py <<<'from gputrace import *; assert agrees_with_simulator() == (1, 0) and own_kernels()[0]["correlation"] > 0'
}

@test "a program without the SDK never sees gpuwrap's client" {
    on later
    traced /usr/bin/python3 - "$PROGRAMS/libkernels.so" <<'EOF'
import ctypes, os, sys
ctypes.CDLL(sys.argv[1]).launch_from_library(1)
assert "rocm-sdk" not in open("/proc/self/maps").read() and "ROCP_TOOL_LIBRARIES" not in os.environ
EOF
}

@test "the SDK of ROCm 6 is understood, and one of an unknown version keeps its kernels" {
    GPUWRAP_TEST_SDK='' on idle_sdk
    STAND_IN_SDK_VERSION=500 both_see '4 kernels, 4 copies'
    rm client
    STAND_IN_SDK_VERSION=20000 scene kernels profiled
    [[ $(<client) == '4 kernels, 4 copies' ]]
    grep INCOMPLETE out/summary.txt
    grep 'gpuwrap knows only' out/summary.txt
}
