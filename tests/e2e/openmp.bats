#!/usr/bin/env bats
# OpenMP, with GCC's runtime and LLVM's.
# shellcheck disable=SC2154,SC2317 # bats sets $output; `each` calls the checks
load common

SOURCES=$TESTS/openmp
export OMP_WAIT_POLICY=passive KMP_BLOCKTIME=0 PYTHONPATH=$PYTHONPATH:$TESTS/openmp:$TESTS/analysis

# `mixed` is GCC's code on LLVM's runtime.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    gcc -g -O1 -fopenmp -c "$SOURCES/scenes.c"
    gcc -fopenmp scenes.o -o gcc
    if clang -g -O1 -fopenmp "$SOURCES/scenes.c" -o clang 2>/dev/null; then
        clang -fopenmp scenes.o -o mixed
    fi
}

# each FUNCTION: runs it with each of the programs that could be built.
each() {
    for program in "$BATS_FILE_TMPDIR"/{gcc,clang,mixed}; do
        [[ -e $program ]] || continue
        echo "with $program"
        rm -rf out
        "$1" "$program"
    done
}

need_llvm() {
    [[ -e $BATS_FILE_TMPDIR/clang ]] || skip "Clang with OpenMP is not installed"
}

@test "a region has its fork, its team, each thread's work, and a closing wait that ends at the join" {
    check() {
        gpuwrap -d out "$1" uneven >measured
        valid out
        py <<'EOF'
from teams import *
late, whole = map(float, open("measured").read().split())
found = visits("out")
master = [e.kind for e in events("out") if e.location == "Master thread"][1:11]
assert master == ["Enter", "ThreadFork", "ThreadTeamBegin", "Enter", "Leave", "Enter", "Leave", "ThreadTeamEnd",
                  "ThreadJoin", "Leave"], master
assert {e.record.number_of_requested_threads for e in events("out") if e.kind == "ThreadFork"} == {3}
assert {v.line for v in found} == {line_of("scenes.c", "uneven")}
assert calls("out") == {"omp parallel": 4, "omp work": 12, "omp closing barrier": 12}
joins = [v.end for v in found if v.name == "omp parallel"]
assert sorted(v.end for v in found if v.name == "omp closing barrier") == sorted(joins * 3)
assert late <= seconds(found, "omp parallel") * 1.001 <= whole * 1.002
team = next(e for e in events("out") if e.kind == "ThreadTeamBegin").record.thread_team.group.members
assert len(team) == 3 and team[0].name == "Master thread"
assert seconds([v for v in found if v.location == team[1].name], "omp work") >= late * 0.999
assert by(report("out")["regions"], value="kind")["omp closing barrier"] == "thread_wait"
EOF
    }
    each check
}

@test "locks, critical sections and barriers have their lines, and each lock one holder at a time" {
    check() {
        gpuwrap -d out "$1" waits 20
        valid out
        py <<'EOF'
from teams import *
assert calls("out") == {"omp parallel": 1, "omp work": 2, "omp closing barrier": 2, "omp barrier": 10,
                        "omp lock": 40, "omp critical": 40}
for name in "lock", "barrier":
    assert {v.line for v in visits("out") if v.name == f"omp {name}"} <= {line_of("scenes.c", name), 0}
held = collections.defaultdict(list)
for event in events("out"):
    if event.kind.endswith("Lock"):
        held[event.record.lock_id].append((event.record.acquisition_order, event.kind, event.location))
assert [len(steps) for steps in held.values()] == [80, 80]
for steps in held.values():
    steps.sort()
    assert all(a[1] == "ThreadAcquireLock" and b == (a[0], "ThreadReleaseLock", a[2])
               for a, b in zip(steps[::2], steps[1::2]))
EOF
    }
    each check
}

@test "combined, reducing, serial and nested regions give the same result, and are each recorded once" {
    check() {
        [[ $(gpuwrap -d out "$1" kinds) == 14023 ]]
        valid out
        py <<<'assert (calls("out")["omp parallel"], calls("out")["omp work"]) == (8, 15), calls("out")'
    }
    each check
}

@test "tasks that run in a barrier are no waiting" {
    check() {
        gpuwrap -d out "$1" tasks >measured
        valid out
        py <<'EOF'
rows = {row["name"]: row for row in table("out", "profile")}
task, barrier = rows["omp task (while waiting)"], rows["omp closing barrier"]
assert task["calls"] == 9 and task["total_ns"] >= 0.999e9 * float(open("measured").read())
assert abs(barrier["total_ns"] - barrier["self_ns"] - task["total_ns"]) < 1000
EOF
    }
    each check
}

@test "a flood of regions is counted exactly in a small trace, even after a kill, and long ones stay" {
    run -137 gpuwrap -d out "$BATS_FILE_TMPDIR/gcc" killed 300000
    otf2-print -Werror out/trace.otf2 >printed
    (($(grep -c ^THREAD_FORK printed) < 51000))
    (($(grep -c '^THREAD_FORK.* 3$' printed) == 4))
    py <<'EOF'
from reports import *
wanted = {"omp parallel": 300204, "omp work": 300412, "omp closing barrier": 412}
assert calls("out") == wanted, calls("out")
rows = {row["name"]: row for row in table("out", "profile")}
for row in report("out")["regions"]:
    own = rows[row["name"]]
    assert row["calls"] == own["calls"] and abs(row["self_seconds"] * 1e9 - own["self_ns"]) <= own["self_ns"] / 100
EOF
}

@test "a flood of locks is counted exactly in a small trace" {
    check() {
        gpuwrap -d out "$1" waits 60000
        py <<<'assert calls("out")["omp lock"] == calls("out")["omp critical"] == 120000, calls("out")'
        (($(du -sb out/trace | cut -f 1) < 6000000))
    }
    each check
}

@test "a child that is forked within a region has only its own" {
    gpuwrap -d out "$BATS_FILE_TMPDIR/gcc" forked
    valid out
    py <<<'assert calls("out") == {"omp parallel": 4, "omp work": 4}, calls("out")'
}

@test "two copies of libgomp in scopes of their own, as wheels carry them, each get their own calls" {
    gcc -O1 -fopenmp -fPIC -shared "$SOURCES/part.c" -o first.so
    for pair in "$(gcc -print-file-name=libgomp.so.1) libwhel.so.1" "first.so second.so"; do
        read -r from to <<<"$pair"
        LC_ALL=C sed 's/libgomp\.so\.1/libwhel.so.1/g' "$from" >"$to"
    done
    LD_LIBRARY_PATH=$PWD run -0 --separate-stderr gpuwrap -d out /usr/bin/python3 -c '
import ctypes
parts = [ctypes.CDLL(f"./{name}.so") for name in ("first", "second")]
print([part.share() for part in parts * 2])'
    [[ $output == "[1000, 1000, 1000, 1000]" ]]
    valid out
    py <<<'assert (calls("out")["omp parallel"], calls("out")["omp work"]) == (4, 8)'
}

@test "the program's own OMPT tool keeps its place, however it is loaded" {
    need_llvm
    gcc -fPIC -shared "$SOURCES/tool.c" -o tool.so
    clang -fopenmp "$BATS_FILE_TMPDIR/scenes.o" "$SOURCES/tool.c" -o linked
    for way in "OMP_TOOL_LIBRARIES=$PWD/tool.so" "LD_PRELOAD=$PWD/tool.so" linked; do
        local words=("$way" gpuwrap -d "out$((++runs))" "$BATS_FILE_TMPDIR/clang")
        [[ $way != linked ]] || words=(gpuwrap -d out ./linked)
        run -0 env "${words[@]}" uneven
        has "$output" "the tool saw 4 regions"
        has "$output" "the program has its own"
    done
}

@test "offloaded kernels and copies are tied to their target region and its line" {
    need_built tests/simgpu/libsimgpu.so "what the simulated GPU needs"
    need clang-15
    local lib=${GPUWRAP_TEST_OFFLOAD:-}/usr/lib/llvm-15/lib
    [[ -e $lib/libomptarget.so ]] || skip "GPUWRAP_TEST_OFFLOAD names no offload runtime"
    clang-15 -g -O1 -fopenmp -fopenmp-targets=amdgcn-amd-amdhsa -Xopenmp-target=amdgcn-amd-amdhsa -march=gfx90a \
        -L"$lib" --libomptarget-amdgpu-bc-path="$lib" \
        --rocm-device-lib-path="$(echo /usr/lib/*/amdgcn/bitcode)" "$SOURCES/offload.c" -o offload
    LD_LIBRARY_PATH=$lib LD_PRELOAD=$SIMULATOR gpuwrap -d out ./offload
    valid out
    py <<'EOF'
from teams import *
assert [v.line for v in visits("out") if v.name == "omp target"] == [line_of("offload.c", "target")] * 3
ids = [e.attributes["correlation id"] for e in events("out") if e.kind == "Enter" and e.region == "omp target"]
assert sorted(row["correlation"] for row in table("out", "kernels")) == ids
assert sorted(row["correlation"] for row in table("out", "copies") if row["bytes"] == 4 << 16) == sorted(ids * 2)
EOF
}

@test "--openmp-trace=no leaves OpenMP alone" {
    check() {
        run -0 gpuwrap --openmp-trace=no -d out "$1" kinds
        [[ $output == 14023* && $output != *"omp "* ]]
    }
    each check
}
