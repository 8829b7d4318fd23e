#!/usr/bin/env bats
# The kernels of processes that end without their exit handlers.
load common
load rocm

# ends WORK ENDING: the program ends as it would untraced, and leaves a valid archive.
ends() {
    local -A statuses=([abort]=134 [kill]=137)
    rm -f truth.*
    run "-${statuses[$2]:-0}" traced "$PROGRAMS/endings" "$@"
    valid out --allow-truncated
}

# finished WORK ENDING [PROCESSES]: every kernel and copy is there, with its times.
finished() {
    ends "$1" "$2"
    py "${3:-1}" "$2" <<'EOF'
from gputrace import *
assert sorted(k["grid_x"] for k in own_kernels()) == sorted(int(sys.argv[1]) * list(range(1, 101)))
assert all(row["end_ns"] > row["start_ns"] and row["correlation"] > 0 for row in own_kernels() + table("out", "copies"))
agrees_with_simulator("truth.*.tsv")
assert ("INCOMPLETE" if sys.argv[2] in ("kill", "abort") else "nothing lost") in summary("out")
assert "unfinished" not in summary("out")
EOF
}

without_a_signal() {
    finished event _exit
    finished callback quick_exit
    finished callback workers 2
}

every_ending() {
    without_a_signal
    finished event kill
    finished callback kill
    finished callback abort
    finished callback exec
}
@test "no finished kernel is lost, however the process ends" { on system; every_ending; }
@test "no finished kernel is lost, however the process ends, on the second ROCm" { on second; every_ending; }
@test "no finished kernel is lost at _exit or in a forked worker, through the SDK" { on sdk; without_a_signal; }
@test "no finished kernel is lost at a kill, beside an idle SDK" { on idle_sdk; finished callback kill; }

@test "with XNACK, kernels that the program has seen to end survive a kill" {
    on later
    HSA_XNACK=1 finished event kill
    HSA_XNACK=1 finished callback _exit
}

# names_stuck_kernel [WAITING]: the summary names it, and HDF5 has it and those that waited behind it.
names_stuck_kernel() {
    py "${1:-2}" <<'EOF'
from gputrace import *
unfinished = [k for k in own_kernels() if k["start_ns"] == k["end_ns"] == -1]
assert [k["name"] for k in unfinished] == ["sim_sleep_stuck(unsigned long)"] + int(sys.argv[1]) * ["sim_sleep(unsigned long)"]
assert {issuers()[k["correlation"]].name for k in unfinished} == {"hipLaunchKernel"}
assert agrees_with_simulator() == (100, 0)
assert [line.split("kernel ")[1] for line in summary("out").splitlines() if "unfinished" in line] == [unfinished[0]["name"]]
EOF
}

stuck() {
    for ending in _exit abort kill; do
        ends stuck $ending
        names_stuck_kernel
    done
}
@test "the kernel that was running is unfinished, and named in the summary" { on system; stuck; }
@test "the kernel that was running is unfinished, and named in the summary, on the second ROCm" { on second; stuck; }
@test "the kernel that was running is unfinished, and named in the summary, through the SDK" { on sdk; ends stuck _exit; names_stuck_kernel; }

@test "the kernel that a job hangs in is named while it runs, and so if its recorder is killed" {
    on system
    LD_PRELOAD=$SIMULATOR gpuwrap -d live "$PROGRAMS/endings" stuck hang >stdout 3>&- &
    local wrapper=$!
    await grep -q waiting stdout
    await-flush live/journals/0.journal
    cp -r live copy
    kill "$wrapper"
    wait "$wrapper" || true
    gpuwrap merge -d out copy
    names_stuck_kernel 0
}
