#!/usr/bin/env bats
# Kokkos, alone and beside the program's own tool or callbacks.
# shellcheck disable=SC2016
load common

export PYTHONPATH=$PYTHONPATH:$TESTS/rocm
SHARED=$BUILD/tests/kokkos/user
LINKED=$BUILD/tests/kokkos/linked
TOOL=$BUILD/tests/kokkos/libtool.so

# same COMMAND...: it prints the same on both streams when it is traced.
same() {
    echo "$*"
    rm -rf out
    "$@" >expected 2>&1
    gpuwrap -d out sh -c 'exec "$@" >seen 2>&1' sh "$@"
    diff expected seen
}

visits() {
    otf2-print out/trace.otf2 | grep -c "^ENTER .*Region: \"$1\""
}

# both_see WHO COMMAND...: the trace is whole, and the program's "tool" or "callback" ran too.
both_see() {
    same "${@:2}"
    grep -q "$1 saw" seen
    has "$(<out/summary.txt)" "nothing lost"
    [[ $(visits solve) == 1 && $(visits count) == 3 ]]
}

# beside_every_tool PROGRAM
beside_every_tool() {
    both_see tool "$1" --kokkos-tools-library="$TOOL"
    both_see tool env SETTINGS_TOOL="$TOOL" "$1"
    both_see tool env KOKKOS_PROFILE_LIBRARY="$TOOL" "$1"
    KOKKOS_PROFILE_LIBRARY=$TOOL KOKKOS_TOOLS_LIBS=$TOOL both_see tool "$1"
    both_see callback env OWN_CALLBACK=before "$1"
}

@test "Kokkos's regions and labels are traced, with no fence or warning added" {
    need_built tests/kokkos/user Kokkos
    same "$SHARED"
    has "$(<seen)" "499500 after"
    valid out
    py <<'EOF'
from gputrace import *
visits = [(enter.region, enter.attributes["marker kind"], within) for enter, _, within in regions()]
assert [v for v in visits if v[2] == ["solve"] and v[0] in ("count", "add")] == 3 * [
    ("count", "push", ["solve"]), ("add", "push", ["solve"])]
assert visits.count(("section", "range", [])) == 3 and ("done", "mark", []) in visits
assert ("Kokkos::deep_copy from a to b", "push", []) in visits
assert not any("Tool" in name or name == "paused" for name, _, _ in visits), visits
EOF
}

@test "a shared Kokkos serves the program's own tool or callbacks, however they are set, and the trace" {
    need_built tests/kokkos/user Kokkos
    beside_every_tool "$SHARED"
    both_see callback env OWN_CALLBACK=after "$SHARED"
    both_see tool env KOKKOS_PROFILE_LIBRARY="$TOOL" "$SHARED"
    [[ $(visits section) == 3 ]]
}

@test "so does a Kokkos that is linked in and stripped" {
    same "$LINKED"
    [[ $(visits solve) == 1 && $(visits count) == 3 ]]
    beside_every_tool "$LINKED"
    both_see tool env KOKKOS_TOOLS_LIBS="$TOOL" "$LINKED"
    valid out
}

@test "a linked-in Kokkos whose callbacks change, or whose tool is missing, leaves a declared gap" {
    same env OWN_CALLBACK=after "$LINKED"
    has "$(<out/summary.txt)" "missing from when the program changed its callbacks"
    same env KOKKOS_TOOLS_LIBS=/no/such.so "$LINKED"
    has "$(<out/summary.txt)" "it is linked statically, and loaded no tool"
}
