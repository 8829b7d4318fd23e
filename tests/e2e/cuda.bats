#!/usr/bin/env bats
# The CUDA plugin with no GPU: its handling of CUPTI's records, on a stand-in, and what it says when it can't work.
# tests/cuda/hardware.bats has the tests for a real GPU.
# shellcheck disable=SC2154,SC2030,SC2031 # bats sets $stderr, and gives each test a subshell
load common
load ../cuda/profiler

export PYTHONPATH=$PYTHONPATH:$TESTS/rocm:$TESTS/cuda

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    ulimit -c 0
    need_built tests/cuda/ranges "the CUDA toolkit"
}

no_driver() {
    [[ $(gpuwrap doctor) == *"CUDA: this node has no NVIDIA driver"* ]] || skip "there is an NVIDIA driver"
}

# play SCENE [OPTION...]: on the stand-in for CUDA 13, or for the release in MAJOR.
play() {
    local folder=$BUILD/tests/cuda/stand-in/${MAJOR:-13}
    rm -rf out
    LD_LIBRARY_PATH=$folder gpuwrap -d out "${@:2}" -- "$folder/player" "$1"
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

@test "summary mode times a busy process's kernels in turns, and estimates their totals" {
    play busy --mode summary >launches
    gpuwrap report --json out >report.json
    py <<'EOF'
import json
found, launches = json.load(open("report.json")), int(open("launches").read())
rows = {row["name"]: row for row in found["regions"]}
assert found["complete"] and "estimates" in found["summary"], found["summary"]
assert rows["cudaLaunchKernel"]["calls"] == launches
assert abs(rows["long"]["calls"] / launches - 0.25) < 0.01, rows
assert abs(rows["short"]["calls"] / launches - 0.75) < 0.01, rows
assert abs(rows["long"]["seconds"] / rows["short"]["seconds"] - 3) < 0.1, rows
EOF
}

@test "a kernel that has ended is kept when one that hangs shares its buffer" {
    run -137 play killed
    valid out
    py <<<'from cudatrace import *; assert ended_and_not() == ([32], [64])'
}

@test "at _exit, abort or a kill, the kernels that a poll saw end are there, and the running one is named" {
    for way in _exit quick_exit abort kill; do
        run play $way
        grep 'unfinished.*: kernel stuck()' out/summary.txt
        valid out
        py <<'EOF'
from cudatrace import *
assert ended_and_not() == ([32] * 100, [64, 96]), ended_and_not()
stuck = own_kernels()[100]
assert (stuck["name"], stuck["stream"], stuck["grid_y"], issuers()[stuck["correlation"]].name) == ("stuck()", 1, 8, "cudaLaunchKernel")
assert (stuck["lds_bytes"], stuck["arch_vgpr"]) == (120, 40), stuck
EOF
    done
}

@test "a kernel that overtook the running one has its times at _exit, and is not named after a kill" {
    WAY=_exit play overtaken
    py <<<'from cudatrace import *; assert ended_and_not() == ([32] * 100 + [96], [64])'
    WAY='kill' run -137 play overtaken
    py <<<'from cudatrace import *; assert ended_and_not() == ([32] * 100, [64, 96])'
    [[ $(grep ': kernel' out/summary.txt) == *"first on its GPU: kernel stuck()" && $output != *"kernel void step"* ]]
}

@test "a launch of which CUPTI gives no record is reported" {
    run -0 play unreported
    has "$output" "CUPTI gave no record of some kernels"
    has "$output" INCOMPLETE
}

@test "copies that CUDA merges are counted, if its release counts them" {
    run -0 play batch
    has "$output" "7 copies"
    valid out
    py <<'EOF'
assert [(c["bytes"], c["count"]) for c in table("out", "copies")] == [(7000, 7)]
assert [e.attributes["copies"] for e in events("out") if e.kind == "RmaGet"] == [7]
EOF
    MAJOR=12 STAND_IN=12.4 play batch
    py <<<'assert [(c["bytes"], c["count"]) for c in table("out", "copies")] == [(7000, 1)]'
}

@test "the CUPTI that the program has loaded is used, and one whose flush can crash is not flushed" {
    MAJOR=12 play one
    py <<<'from cudatrace import *; assert len(sound_kernels()) == 1'
    STAND_IN=13.0.0 run -0 play _exit
    has "$output" "use that of 13.0 Update 1 or later"
    py <<<'from cudatrace import *; assert ended_and_not() == ([32] * 100, [64, 96])'
}

@test "a kernel that an exit handler launches after the last collection is declared" {
    LATE=1 run -0 play one
    has "$output" INCOMPLETE
    has "$output" "while the process was exiting"
}

# profiled WAY: see same_profile.
profiled() {
    local folder=$BUILD/tests/cuda/stand-in/13
    WAY=$1 LD_LIBRARY_PATH=$folder same_profile "$1" "$folder/player" profiled
}

@test "a CUPTI client of the program's sees what it does untraced, and all kernels are traced" {
    for way in "" "first clock" "alone domain finalize" many; do
        profiled "$way"
        has "$(<out/summary.txt)" "nothing lost"
        py "$way" <<<'from cudatrace import *; check_profiled(sys.argv[1])'
    done
    WAY=clock play profiled --kernel-trace >seen
    has "$(<seen)" "size 4: 3 kernels, 3 copies; 3 launches, 3 and 3 callbacks; 0 untimed, 0 wrong"
    py <<<'assert len(table("out", "kernels")) == 10 and not table("out", "copies")'
}

@test "a second copy of CUPTI leads to the one in use, and all kernels are traced" {
    COPY=$BUILD/tests/cuda/stand-in/12/libcupti.so.12 WAY=copy run -0 play profiled
    [[ ${lines[0]} == "subscribed to CUPTI 13" && $output == *"nothing lost"* ]]
    valid out
    py <<<'from cudatrace import *; assert ended_and_not() == ([32, 64, 288], [])'
}

@test "what the program's CUPTI client costs the trace is declared" {
    profiled unended
    has "$(<out/summary.txt)" "had CUPTI give them up before they ended (1)"
    export LD_LIBRARY_PATH=$BUILD/tests/cuda/stand-in/13
    same_profile exclusive "$LD_LIBRARY_PATH/player" exclusive
    has "$(<out/summary.txt)" "it uses a part of CUPTI that can't be shared"
    py <<<'from cudatrace import *; check_profiled("")'
    WAY='' same_profile static "$BUILD/tests/cuda/static_player" profiled
    has "$(<out/summary.txt)" "the program has a CUPTI of its own linked in"
}

@test "a script that gives CUDA's or NVTX's variable to another tool leaves a declared gap" {
    folder=$BUILD/tests/cuda/stand-in/13
    export LD_LIBRARY_PATH=$folder WAY=
    run -0 gpuwrap -d cuda env CUDA_INJECTION64_PATH=/their/tool.so "$folder/player" profiled
    [[ $output == "$("$folder/player" profiled)"*INCOMPLETE*"another tool has CUDA_INJECTION64_PATH"* ]]
    run -0 gpuwrap -d nvtx env NVTX_INJECTION64_PATH=/their/tool.so "$folder/player" one
    [[ $output == *INCOMPLETE*"another tool has NVTX_INJECTION64_PATH"* ]]
    py <<<'assert len(table("nvtx", "kernels")) == 1'
}

@test "an NVTX tool that is linked into the program keeps its ranges, and the gap is declared" {
    run -0 gpuwrap -d out "$BUILD/tests/cuda/own_ranges"
    [[ $output == "the program's tool saw mark"*INCOMPLETE*"its own NVTX tool linked in"* ]]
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
