#!/usr/bin/env bats
# The structure that docs/architecture.md promises.
# shellcheck disable=SC2154 # bats sets $stderr
load common

@test "folders include one way, and only commands end the process" {
    check-structure folders "$TESTS/.."
}

@test "readers, conversion and merge have no cycle of files" {
    check-structure stages "$BUILD"
}

@test "a made-up vendor, with only a plugin and its rows, reaches OTF2, HDF5, the report, the exports and the viewer" {
    mkdir -p site/{bin,lib/gpuwrap} sys/bus/pci/drivers/acme/0000:0{3,7}:00.0
    cp "$BUILD/tests/acme/gpuwrap" site/bin
    cp "$BUILD/tests/acme/gpuwrap-acme.so" "$BUILD/lib/gpuwrap/libgpuwrap.so" "$SANITIZED" site/lib/gpuwrap
    PATH=$PWD/site/bin:$PATH
    run -0 gpuwrap -d out --sysfs-root sys "$BUILD/tests/acme/program"
    has "$output" "nothing lost"
    has "$output" "15 calls, 5 kernels, 5 copies (20.0 KiB)"
    valid out
    otf2-print -G out/trace.otf2 >definitions
    for name in 'GPU 1' 'Acme Device' 'Anvil 9' 'Acme Context 0' 'Acme[0:0]' Acme_KERNEL Acme_SYNC; do
        has "$(<definitions)" "\"$name\""
    done
    run -1 grep -E 'HIP|ROCm|CUDA' definitions
    gpuwrap export --format csv,json --stats out
    gpuwrap view out
    PYTHONPATH=$PYTHONPATH:$TESTS/analysis py <<'EOF'
import csv
from reports import *
assert [row["name"] for row in table("out", "kernels")] == ["relax(double*)"] * 5
assert [(row["direction"], row["bytes"]) for row in table("out", "copies")] == [("host_to_device", 4096)] * 5
found = report("out")
assert by(found["regions"], value="kind") == {
    "acmeGo": "gpu_launch", "acmeBring": "gpu_copy", "acmeRest": "gpu_sync", "relax(double*)": "kernel"}
assert by(found["breakdown"])["gpu"] >= 0.1 and by(found["waits"])["host_waits_for_gpu"] >= 0.1
rows = list(csv.DictReader(open("out/trace_acme_api_trace.csv")))
assert [row["Function"] for row in rows] == ["acmeBring", "acmeGo", "acmeRest"] * 5
assert {row["Domain"] for row in rows} == {"ACME_RUNTIME_API"}
assert os.path.exists("out/trace_acme_api_stats.csv")
assert "acmeGo" in open("out/trace_results.json").read()
EOF
    need node "${CHROMIUM:-chromium}"
    [[ -d $TESTS/../node_modules/playwright-core ]] || skip "'npm ci' has not been run"
    node "$TESTS/export/scenes.js" numbers out
}

@test "a plugin of another release is refused, and the program runs" {
    need_open_mpi
    mkdir site
    cp -r "$BUILD/bin" "$BUILD/lib" site
    local release
    release=$(gpuwrap --version | cut -d ' ' -f 2)
    LC_ALL=C sed -i "s/gpuwrap_${release}_/gpuwrap_${release//[0-9]/9}_/g" site/lib/gpuwrap/gpuwrap-openmpi.so
    run -0 "$MPIRUN" -n 2 site/bin/gpuwrap -d out "$TALKER" 2 chatter 10
    has "$output" INCOMPLETE
    has "$output" "a plugin did not load"
    valid out
}

@test "the log names each stage of a rank, with the facts that a site's problem needs" {
    need_open_mpi
    run -0 --separate-stderr "$MPIRUN" -n 2 gpuwrap -d out --log-level trace "$TALKER" 2 chatter 10
    for fact in "$(gpuwrap --version)" "rank 1 of 2 under Open MPI" "clock" "MPI: /" \
        gpuwrap-openmpi.so "ended with status 0" "is the last" convert merge; do
        has "$(grep '^gpuwrap: \[' <<<"$stderr")" "$fact"
    done
}
