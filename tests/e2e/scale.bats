#!/usr/bin/env bats
# Merging jobs of many ranks, alone and under a launcher. `make bench-scale` goes further.
load subjects
export PYTHONPATH=$PYTHONPATH:$TESTS/analysis

# generate [--gpu] DIR RANKS ROUNDS [RANKS_PER_NODE]
generate() {
    "$BUILD/tests/analysis/make-journals" "$@"
}

# same DIR DIR: the archives are equal byte for byte, but for the anchor's random id, and so is all
# in the HDF5 files.
same() {
    diff -r "$1/trace" "$2/trace"
    cmp "$1/trace.def" "$2/trace.def"
    diff <(otf2-print -I "$1/trace.otf2" | grep -v '^Trace identifier') \
        <(otf2-print -I "$2/trace.otf2" | grep -v '^Trace identifier')
    py "$@" <<'EOF'
import h5py
def contents(directory):
    found = {}
    with h5py.File(directory + "/trace.h5") as file:
        file.visititems(lambda name, item: found.update({name: repr(item[()].tolist())} if isinstance(item, h5py.Dataset) else {}))
    return found
assert contents(sys.argv[1]) == contents(sys.argv[2])
EOF
}

@test "a launcher's tasks split the merge, and give the same archive as one process" {
    need "$MPIRUN"
    generate one 24 20 4
    cp -r one team
    gpuwrap merge one
    valid one
    command -v strace >/dev/null && spy=(strace -ff -qq -e trace=mkdir -o calls)
    run -0 "${spy[@]}" "$MPIRUN" -n 3 gpuwrap merge team
    [[ $(grep -c '^gpuwrap: ' <<<"$output") == 1 ]]
    has "$output" "24 of 24 ranks on 6 nodes"
    same one team
    [[ $(echo team/*) == "team/summary.txt team/trace team/trace.def team/trace.h5 team/trace.otf2" && ! -e team/.team ]]
    # Each journal was converted once, and none by the merge that follows the tasks' work.
    [[ ! ${spy[*]} || $(cat calls.* | grep -c '\.team/.*[0-9]\.part", 0777) *= 0') == 24 ]]
    [[ ! ${spy[*]} || $(cat calls.* | grep -c '\.merging-.*/[0-9]*\.part"') == 0 ]]
    run -0 "$MPIRUN" -n 3 gpuwrap merge team
    [[ $output == "gpuwrap: team is merged already" ]]
}

@test "a task that is alone does all shares, a late one nothing, and a killed team does no harm" {
    generate one 5 20
    cp -r one team
    gpuwrap merge one
    mkdir -p team/.team/0123456789abcdef/{active,3.part}
    run -0 as_rank 6 8 gpuwrap merge --keep-journals team
    has "$output" "5 of 5 ranks"
    same one team
    [[ ! -e team/.team ]]
    run -0 as_rank 2 8 gpuwrap merge --keep-journals team
    [[ ! $output ]]
    STEP=1 as_rank 0 2 gpuwrap merge -d elsewhere team
    same one elsewhere
}

@test "300 ranks are merged and reported with 32 descriptors, and their clocks are mended" {
    generate out 300 20
    (ulimit -n 32 && gpuwrap merge out && gpuwrap report out >/dev/null)
    py <<'EOF'
import h5py
from reports import *
found = report("out")
first_finding(found, "straggler", 100, 20 * 0.002, 0.03)
assert found["causes"][0]["rank"] == 100 and found["causes"][0]["through_chains"] > found["causes"][0]["seconds"] / 10
assert found["ranks"] == 300 and not found["notes"] and len(found["pairs"]) == 100
assert h5py.File("out/trace.h5").attrs["clock_method"] == "UDP exchange and messages"
EOF
    check-archive out/trace.otf2
}

@test "with a real program's names, a rank adds under 50 KiB to the merge, before its findings" {
    for ranks in 64 192; do
        generate --gpu "$ranks" "$ranks" 2
        gpuwrap merge --log-level info "$ranks" 2>&1 | grep -oP 'merge: done, with at most \K\d+' >"$ranks.kib"
    done
    has "$(<192/summary.txt)" "57,792 kernels"
    (($(<192.kib) - $(<64.kib) < 50 * (192 - 64)))
}

@test "the messages mend the clocks even if only a few of them fit into memory" {
    generate out 12 200 2
    "$BUILD/tests/analysis/merge-cramped" out 2000
    otf2-print -I out/trace.otf2 | grep -q "UDP exchange and messages"
    # Unmended, hundreds would be reversed.
    valid out
}

@test "a job beyond the limit of ranks keeps its calls, and says what it lacks" {
    generate out 1048577 3 8 1
    run -0 gpuwrap merge out
    has "$output" "beyond the limit of 1,048,576 ranks"
    has "$(gpuwrap report out)" MPI_Allreduce
}

@test "under Flux, which ends a job whose last task lingers, all tasks stay until the merge is done" {
    need flux
    generate one 8 20 4
    cp -r one team
    gpuwrap merge one
    in_flux flux run -N2 -n4 sh -c 'gpuwrap merge team && test -e team/trace.h5'
    same one team
}

@test "3,000 ranks in summary mode: top and the merge name the straggler, and the totals are exact" {
    "$BUILD/tests/bench/make-totals" --running live 3000
    gpuwrap top live --once --json >top.json
    "$BUILD/tests/bench/make-totals" out 3000
    run -0 gpuwrap merge out
    has "$output" "3000 of 3000 ranks on 375 nodes, 1000 s, nothing lost"
    has "$output" "453,000,000 calls, 60,000,000 markers, 3,000,000 messages (183 GiB), 300,000,000 kernels"
    [[ $(find out -type f -size +0) == out/trace.summary ]]
    (($(stat -c %s out/trace.summary) <= 16 << 20))
    gpuwrap report --json out >report.json
    py <<'EOF'
import json
top = json.load(open("top.json"))
assert top["suspect"] == 1000 and [len(group["ranks"]) for group in top["groups"]][-1] == 1
(finding,) = json.load(open("report.json"))["findings"]
assert (finding["kind"], finding["ranks"]) == ("straggler", [1000]) and abs(finding["seconds"] - 400) < 12
EOF
}
