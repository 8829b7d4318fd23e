#!/usr/bin/env bats
# Packed journals, their windows, and the files of the journal and summary modes.
# shellcheck disable=SC2154
source "$BATS_TEST_DIRNAME/mpi.bash"
export PYTHONPATH=$PYTHONPATH:$TESTS/journal
STORED=$TESTS/fixtures/formats

build_steady() {
    use openmpi
    [[ -x $PROGRAMS/steady ]] || "$MPICC" -g -O1 -o "$PROGRAMS/steady" "$TESTS/journal/steady.c" "${WITH_ROCTX[@]}"
    ln -s "$PROGRAMS/steady" .
}

# Makes `job`, which lasts over two seconds and so has key frames. It is recorded once.
steady_job() {
    build_steady
    [[ -d $PROGRAMS/job ]] || {
        launch 3 gpuwrap --mode journal -d recorded ./steady 200 12000
        mv recorded "$PROGRAMS/job"
    }
    cp -a "$PROGRAMS/job" .
}

@test "journal mode holds the calls, messages, collectives, one-sided transfers, I/O and markers of trace mode" {
    build_steady
    trace 3 ./steady 20 0
    launch 3 gpuwrap --mode journal -d job ./steady 20 0
    [[ ! -e job/trace.otf2 ]]
    gpuwrap export --format otf2 -d exported job
    gpuwrap merge job
    valid job
    py <<'EOF'
from packed import contents
traced = contents("out")
kinds = {record.split()[0] for call in traced[0] for record in call[2]}
assert kinds >= {"isend", "irecv", "recv", "BCAST", "ALLREDUCE", "put", "lock", "WRITE"}, kinds
for folder in "exported", "job":
    assert contents(folder) == traced
    assert calls(folder) == calls("out") and calls(folder)["done"] == 3 * 20
    assert table(folder, "messages") == table("out", "messages")
EOF
}

@test "a random program's journals hold what it logged, and its windows are valid" {
    use openmpi
    build random
    launch 3 gpuwrap --mode journal -d job ./random "${MPI_SEED:-1}" 300
    gpuwrap export --format otf2 -d out job
    equals_logs
    py <<'EOF'
from packed import send_times, validate, window
times = send_times("out")
for start, end in (1, 2), (3, 6):
    validate(window("job", times[len(times) * start // 8], times[len(times) * end // 8]))
EOF
}

@test "journal mode holds the kernels and copies of trace mode, and a window has its share" {
    need_example
    for mode in trace journal; do
        "$MPIRUN" -n 2 env LD_PRELOAD="$SIMULATOR" gpuwrap --mode $mode -d $mode "$STENCIL" 20 1
    done
    gpuwrap export --format otf2 -d whole journal
    py <<'EOF'
from packed import validate, window
for path, columns in ("kernels", "rank name grid_x workgroup_x"), ("copies", "rank bytes direction"):
    traced, packed = (sorted([row[c] for c in columns.split()] for row in table(f, path)) for f in ("trace", "whole"))
    assert len(traced) >= 2 * 20 and packed == traced
kernels = sorted(table("whole", "kernels"), key=lambda row: row["start_ns"])
start, end = kernels[len(kernels) // 4]["start_ns"], kernels[-len(kernels) // 4]["end_ns"]
validate(part := window("journal", start / 1e9, end / 1e9))
def within(margin):
    return {(k["rank"], k["dispatch"]) for k in kernels if start - margin <= k["end_ns"] and k["start_ns"] <= end + margin}
found = {(k["rank"], k["dispatch"]) for k in table(part, "kernels")}
assert found and within(-1e6) <= found <= within(1e6)
EOF
}

@test "a window has a kernel that ends long after it" {
    need_example
    SIMGPU_KERNEL_NS=2800000000 "$MPIRUN" -n 1 env LD_PRELOAD="$SIMULATOR" gpuwrap --mode journal -d job "$STENCIL" 1 1
    gpuwrap export --format otf2 -d whole job
    py <<'EOF'
from packed import validate, window
(kernel,) = table("whole", "kernels")
start = kernel["start_ns"] / 1e9 + 0.1
validate(part := window("job", start, start + 0.1))
(share,) = table(part, "kernels")
assert share["name"] == kernel["name"] and abs(share["end_ns"] - share["start_ns"] - 1e8) < 1e6, share
EOF
}

# Each of steady's messages has a length of its own, so the validator sees any wrong pair.
@test "any window is a valid archive, with its messages paired as in the whole and none left out needlessly" {
    steady_job
    gpuwrap export --format otf2 -d whole job
    py <<'EOF'
import random
from packed import contents, validate, window
def sends(folder):
    return [e for e in events(folder) if e.kind == "MpiIsend" and e.record.communicator.name != "slow"]
def named(found):
    return {(e.process, e.record.msg_length) for e in found}
whole = sends("whole")
random.seed(1)
for steps in 0.3, 1, 2.5, 10, 30, 90:
    first = random.randrange(9 * 100)
    last = first + int(9 * steps)
    validate(part := window("job", whole[first].time / 1e9, whole[last].time / 1e9 + 0.002))
    # A step has nine of these, and nothing on this communicator outlasts its step.
    assert named(whole[first + 18 : max(last - 18, 0)]) <= named(sends(part)) <= named(whole[max(first - 18, 0) : last + 18])
    for rank, found in contents(part).items():
        assert not [text for call in found for text in call[2] if "?" in text], found
    assert {"all steps", "loop"} <= calls(part).keys()
EOF
}

@test "a window may have some ranks, reach the job's end, and not start after it" {
    steady_job
    gpuwrap export --format otf2 --ranks 1-2 --from 1 --to 1.3 job
    valid job/window* --allow-truncated
    gpuwrap export --format otf2 --from 2.3 -d end job
    valid end
    py job/window* <<'EOF'
assert {row["rank"] for row in table(sys.argv[1], "profile")} == {1, 2}
assert calls("end")["MPI_Finalize"] == 3
EOF
    run -1 gpuwrap export --format otf2 --from 1000 -d late job
    has "$output" "after the job's end"
    [[ ! -e job/trace.otf2 && -z $(find . -type d -name '.gpuwrap-*') ]]
}

@test "reading from any key frame equals reading from the start" {
    steady_job
    cp -a job plain
    py <<'EOF'
import json
from packed import drop_key_frames, key_frames, output, window
for path in pathlib.Path("plain/journals").glob("*.journal"):
    drop_key_frames(path)
frames = key_frames("job/journals/0.journal")
last = json.loads(output("gpuwrap", "report", "--json", "job"))["seconds"]
starts = [frame + 0.4 for frame in frames if frame + 0.4 < last]
assert starts
for start in starts:
    sought, whole = (output("otf2-print", window(job, start, start + 0.3) + "/trace.otf2") for job in ("job", "plain"))
    assert "ENTER" in sought and sought.splitlines() == whole.splitlines(), start
EOF
}

@test "a cut or damaged journal gives what precedes that" {
    steady_job
    gpuwrap export --format otf2 -d whole job
    py <<'EOF'
import shutil
from packed import blocks, contents, output, validate, window
whole, path = contents("whole")[1], pathlib.Path("job/journals/1.journal")
content = path.read_bytes()
at = next(block.end for block in blocks(path) if block.end > len(content) * 0.6) - 1
found = []
for name, changed in ("cut", content[:at]), ("damaged", content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]):
    shutil.copytree("job", name)
    pathlib.Path(name, "journals/1.journal").write_bytes(changed)
    output("gpuwrap", "export", "--format", "otf2", "-d", f"{name}.out", name)
    said = summary(f"{name}.out").replace(f"{name}.out", "")
    assert "INCOMPLETE" in said and ("damaged" in said) == (name == "damaged"), said
    found.append(contents(f"{name}.out")[1])
    part = window(name, 0.1, 1000)
    validate(part, "--allow-truncated")
    assert "INCOMPLETE" in summary(part)
assert found[0] == found[1]
# After these come the call that was cut, the range, and the receives that were open.
kept = found[0][: found[0].index(("all steps", 0, [])) - 1]
assert 100 < len(kept) < len(whole) - 100 and kept == whole[: len(kept)], len(kept)
EOF
}

@test "a cut or damaged job file gives what precedes that" {
    py "$STORED/summary-1/trace.summary" <<'EOF'
import json
from packed import blocks, output
def report(content):
    pathlib.Path("a.summary").write_bytes(content)
    return json.loads(output("gpuwrap", "report", "--json", "a.summary"))
content = pathlib.Path(sys.argv[1]).read_bytes()
whole, before = report(content), -1
assert whole["complete"]
for block in list(blocks(sys.argv[1]))[1:]:
    at = block.end - 1
    cut, damaged = report(content[:at]), report(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
    assert cut == damaged and not cut["complete"] and "cut off or damaged" in cut["notes"][-1]
    same = [key for key in whole if cut[key] == whole[key]]
    assert len(same) > before and all(cut[key] == [] for key in whole.keys() - {*same, "complete", "notes"})
    before = len(same)
assert before == len(whole) - 2
EOF
    head -c 60 "$STORED/summary-1/trace.summary" >a.summary
    run -1 gpuwrap report a.summary
    has "$output" "cut off or damaged at its very start"
}

@test "a file of a later version is refused as that" {
    cp -r "$STORED"/* .
    for file in journal-2/journals/*.journal summary-1/trace.summary; do
        printf '\x09' | dd of="$file" bs=1 seek=16 conv=notrunc status=none
    done
    for command in "report summary-1" "report journal-2" "merge journal-2" "export --format otf2 --from 1 journal-2"; do
        # shellcheck disable=SC2086
        run -1 gpuwrap $command
        has "$output" "only a later gpuwrap can read"
    done
}

@test "stored files of journal 2, summary 1 and node 1 still open, and journals of 0.1.0 merge" {
    cp -r "$STORED"/* "$TESTS/fixtures/0.1.0/job" .
    gpuwrap merge job
    valid job
    gpuwrap export --format otf2 -d whole journal-2
    valid whole
    py <<'EOF'
import json
from packed import key_frames, output, validate, window
assert calls("job")["MPI_Isend"] == 2 * 2 * 3
for folder in "journal-2", "summary-1", "node-1":
    report = json.loads(output("gpuwrap", "report", "--json", folder))
    counts = {row["name"]: row["calls"] for row in report["regions"]}
    assert report["ranks"] == 2 and report["complete"] and counts["MPI_Isend"] == 2 * 4 * 40 and counts["MPI_Put"] == 2 * 40
start = key_frames("journal-2/journals/0.journal")[0] + 0.3
validate(part := window("journal-2", start, start + 0.5))
assert 0 < calls(part)["MPI_Put"] < 2 * 40
assert json.loads(output("gpuwrap", "top", "--once", "--json", "node-1"))["ranks"] == 2
EOF
}

@test "mangled journals, job files and nodes' files are read with no finding" {
    for trials in "journal journal-2 20" "summary summary-1 40" "nodes node-1 20"; do
        read -r kind seed count <<<"$trials"
        run -0 "$BUILD/tests/fuzz/stored" "$kind" "$STORED/$seed" 0 "$count"
        [[ $output =~ ^[1-9][0-9]*\ of\ $count ]]
    done
}
