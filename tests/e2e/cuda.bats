#!/usr/bin/env bats
# The CUDA plugin with no GPU: its handling of CUPTI's records, on a stand-in, and what it says when it can't work.
# tests/cuda/hardware.bats has the tests for a real GPU.
# shellcheck disable=SC2154 # bats sets $stderr
load common

export PYTHONPATH=$PYTHONPATH:$TESTS/rocm:$TESTS/cuda

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    need_built tests/cuda/player "the CUDA toolkit"
}

no_driver() {
    [[ $(gpuwrap doctor) == *"CUDA: this node has no NVIDIA driver"* ]] || skip "there is an NVIDIA driver"
}

# play SCENE [OPTION...]
play() {
    rm -rf out
    LD_LIBRARY_PATH=$BUILD/tests/cuda/stand-in gpuwrap -d out "${@:2}" -- "$BUILD/tests/cuda/player" "$1"
}

@test "CUPTI's records become kernels, copies and allocations, each tied to its call" {
    play everything
    valid out
    py <<'EOF'
from cudatrace import *
kernels, launches = own_kernels(), issuers()
assert [(k["grid_x"] // 32, k["stream"], launches[k["correlation"]].name) for k in kernels] == [
    (1, 0, "cudaLaunchKernel"), (2, 1, "cudaLaunchKernel"), (3, 1, "cuLaunchKernelEx"),
    (4, 1, "cudaGraphLaunch"), (4, 1, "cudaGraphLaunch"), (5, 0, "cudaLaunchKernel")], kernels
expected = dict(name="void step<float>(float*)", grid_y=8, grid_z=3, workgroup_x=32, workgroup_y=4, lds_bytes=120,
                scratch_bytes=8, arch_vgpr=40, sgpr=-1, wave_size=32, repaired=0)
assert {key: kernels[0][key] for key in expected} == expected, kernels[0]
assert kernels[0]["end_ns"] - kernels[0]["start_ns"] >= 20e6 and kernels[-1]["start_ns"] == -1
assert sorted((c["bytes"], c["direction"]) for c in table("out", "copies")) == [
    (1, "host_to_device"), (2, "device_to_host"), (3, "device_to_device"), (4, "fill")]
assert [(a["bytes"], a["device"]) for a in table("out", "allocations")] == [(500, 0), (-500, 0)]
assert [(d["model"], d["pci_address"]) for d in table("out", "devices")] == [("Stand-in 0", "0000:41:00.0"), ("Stand-in 1", "0000:42:00.0")]
assert set(calls("out")) == {"cudaLaunchKernel", "cuLaunchKernelEx", "cudaGraphLaunch", "cudaMemcpyAsync", "cudaMalloc",
                             "cuMemFree", "cudaDeviceSynchronize", expected["name"]}, calls("out")
enter = next(e for e, _, _ in regions() if e.region == expected["name"])
assert (enter.location, enter.group, enter.record.region.paradigm) == ("CUDA[0:0]", "CUDA Context 0", otf2.Paradigm.CUDA)
EOF
    play everything --cuda-trace --kernel-trace --kernel-iteration-range 2-3
    py <<'EOF'
from cudatrace import *
assert (calls("out")["cudaGetDevice"], calls("out")["cudaStreamQuery"]) == (1, 1000) and len(regions()) < 200
assert [k["grid_x"] // 32 for k in own_kernels()] == [2, 3]
EOF
}

@test "24,000 kernels in flight at once keep their issuers" {
    play flood >threads
    py <<'EOF'
kernels, threads = table("out", "kernels"), dict(map(int, line.split()) for line in open("threads"))
assert len(kernels) == 24000 == len({k["correlation"] for k in kernels})
assert all(k["thread"] == threads[k["grid_x"] // 32] for k in kernels)
EOF
}

@test "a kernel that has ended is kept when one that hangs shares its buffer" {
    run -137 play killed
    valid out
    py <<<'from cudatrace import *; assert [k["grid_x"] for k in sound_kernels()] == [32]'
}

@test "with no driver, NVTX works and one line says what is missing" {
    no_driver
    gpuwrap -d out "$BUILD/tests/cuda/ranges"
    valid out
    [[ $(grep -c 'CUDA calls and kernels are not traced: this node has no NVIDIA driver' out/summary.txt) == 1 ]]
    py <<'EOF'
from cudatrace import *
found = {enter.region: (enter.location, within) for enter, _, within in regions()}
assert found == {"outer": ("named", []), "wide": ("named", ["outer"]), "mark": ("named", ["outer"]),
                 "crossing": ("Ranges 1", []), "started": ("Ranges 2", [])}, found
EOF
    run -0 --separate-stderr gpuwrap -d counted --pmc dram__bytes_read.sum -- "$BUILD/tests/cuda/ranges"
    [[ ${stderr_lines[0]} == "gpuwrap: tracing without the GPU's counters: this node has no NVIDIA driver (libcuda.so.1)" ]]
    py <<<'assert calls("counted")["outer"] == 1'
}

@test "with no driver, a real CUDA program ends as it does untraced, and the summary says why nothing is there" {
    no_driver
    need_built share/examples/stencil-cuda nvcc
    run -1 "$BUILD/share/examples/stencil-cuda"
    untraced=$output
    run -1 gpuwrap -d out "$BUILD/share/examples/stencil-cuda"
    has "$output" "$untraced"
    has "$output" "the program has CUDA code, but this node has no NVIDIA driver"
    py <<<'assert calls("out")["MPI_Init"] == 1'
}

@test "another profiler, or counters kept for administrators, cost one line and nothing else" {
    STAND_IN=taken run -0 play nothing
    has "$output" "CUDA calls and kernels are not traced: another profiler has CUPTI already; run without it"
    CUDA_INJECTION64_PATH=/their/tool.so run -0 gpuwrap -d theirs printenv CUDA_INJECTION64_PATH
    has "${lines[0]}" "another profiler has CUDA_INJECTION64_PATH (/their/tool.so)"
    [[ ${lines[1]} == /their/tool.so ]]
    STAND_IN=locked run -0 play one --pmc dram__bytes_read.sum
    has "${lines[0]}" "tracing without the GPU's counters: the driver keeps counters for administrators"
    py <<<'assert len(table("out", "kernels")) == 1'
    run -2 play one --pc-sampling-method host_trap
    has "$output" "an NVIDIA GPU samples with --pc-sampling-method stochastic"
}
