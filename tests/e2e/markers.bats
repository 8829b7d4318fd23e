#!/usr/bin/env bats
# ROCTx, which needs no GPU.
load common
load rocm

# markers SCENE [OPTION...]
markers() {
    gpuwrap -d out "${@:2}" "$PROGRAMS/markers" "$1" >stdout
    valid out
}

@test "pushes, ranges and marks each have their kind, id, text and length" {
    markers kinds
    diff stdout <("$PROGRAMS/markers" kinds)
    [[ $(<stdout) == "0 1 1 0 1 2 3 0 0" ]]
    py <<'EOF'
from gputrace import *
visits = {(e.region, e.attributes["marker kind"]): (e.attributes["marker id"], e.location, e.time, leave.time)
          for e, leave, _ in regions()}
assert {key: visit[0] for key, visit in visits.items()} == {
    ("same", "push"): 0, ("inner", "push"): 1, ("same", "mark"): 1, ("on another thread", "push"): 0,
    ("same", "range"): 1, ("first", "range"): 2, ("second", "range"): 3}, visits
first, second, helper = visits["first", "range"], visits["second", "range"], visits["on another thread", "push"]
assert first[1] != second[1] and first[2] + 20e6 <= second[2] <= first[3] - 20e6 and first[3] + 40e6 <= second[3]
assert "helper" in helper[1] and helper[2] <= second[3] <= helper[3]
assert visits["same", "mark"][2] == visits["same", "mark"][3]
assert {row["kind"] for row in table("out", "profile") if row["name"] == "same"} == {"push", "range", "mark"}
EOF
}

@test "stray, unclosed, unnamed and very deep markers leave a valid trace, and are counted" {
    markers misuse
    py <<'EOF'
from gputrace import *
counts = calls("out")
assert counts["deep"] == 512 and counts["x" * 10000] == 1 and counts[""] == 1
assert {e.region for e, leave, _ in regions() if "unfinished" in leave.attributes} == {"never popped", "never stopped"}
EOF
    grep 'nested more than 512 deep' out/summary.txt
    grep -F 'pops that had no push (2)' out/summary.txt
    grep -F 'stops that had no start (1)' out/summary.txt
    grep -F 'never closed (2)' out/summary.txt
}

@test "a range is whole or absent, wherever a pause falls" {
    markers pauses
    py <<'EOF'
from gputrace import *
assert {enter.region: within for enter, _, within in regions()} == {
    "outer": [], "ends in the pause": ["outer"], "stops in the pause": [], "thread resumed": [],
    "still in outer": ["outer"]}
assert not any("unfinished" in leave.attributes for _, leave, _ in regions())
assert sum(e.kind == "MeasurementOnOff" for e in events("out")) >= 4
EOF
    run ! grep ': marker' out/summary.txt
}

@test "a forked child does not close its parent's range" {
    markers forks
    py <<<'assert calls("out") == {"parent": 1, "child": 1}'
    run ! grep ': marker' out/summary.txt
}

@test "markers can be switched off, and still answer" {
    markers kinds --marker-trace=off
    [[ $(<stdout) == "0 1 1 0 1 2 3 0 0" ]]
    py <<<'assert not calls("out")'
}
