#!/usr/bin/env bats
# --sample and --papi.
# shellcheck disable=SC2154,SC2016 # bats sets $stderr; the quoted $ are meant for other shells
load counters

# can sample|papi: skips the test if the machine, asked without gpuwrap, can't do that.
can() {
    local libraries=()
    [[ $1 != papi ]] || { need_built lib/gpuwrap/gpuwrap-papi.so PAPI && libraries=(-DWITH_PAPI -lpapi); }
    cc -o ask "$TESTS/counters/ask.c" "${libraries[@]}"
    ./ask || skip "this machine does not let a process count its own CPU time (for $1)"
}

@test "a 70/30 split is found within 3 points, with whole stacks, in both files" {
    can sample
    gpuwrap -d out --sample "$LOAD" split 1.5
    valid out
    check <<'END'
rows = {row["name"]: row for row in table("out", "samples")}
total = sum(row["self_samples"] for row in rows.values())
shares = [100 * rows[name]["self_samples"] / total for name in ("heavy", "light")]
print(total, shares)
assert abs(shares[0] - 70) < 3 and abs(shares[1] - 30) < 3
assert abs(rows["split"]["total_ns"] - 1.5e9) < 0.15e9 and rows["split"]["self_samples"] < 10

def names(context):
    return [context.region.name, *names(context.parent)] if context else []
samples = [e for e in everything() if e.kind == "CallingContextSample"]
assert collections.Counter(names(e.record.calling_context)[0] for e in samples) == {
    name: row["self_samples"] for name, row in rows.items() if row["self_samples"]}
begin, end = span("split")
for sample in samples:
    stack = names(sample.record.calling_context)
    if stack[0] in ("heavy", "light"):
        assert stack[1:3] == ["split_once", "split"] and "main" in stack and stack[-1] == "_start", stack
        assert begin <= sample.time <= end
        assert sample.record.calling_context.source_code_location.file.endswith("load.c")
assert f"sampled CPU time: {shares[0]:.1f}% heavy, {shares[1]:.1f}% light" in summary("out")
END
}

@test "threads and child processes that make no traced call are sampled, at the rate asked for" {
    can sample
    gpuwrap -d out --sample=400 --clock-source raw sh -c '"$0" split-in-thread 0.6; true' "$LOAD"
    valid out
    check <<'END'
rows = {row["name"]: row for row in table("out", "samples")}
assert 190 < rows["split"]["total_samples"] < 270 and rows["split"]["total_ns"] == 2_500_000 * rows["split"]["total_samples"], rows
END
}

@test "sampling fails no system call, and hangs neither the allocator nor the loader" {
    can sample
    gpuwrap -d out --sample=10000 "$LOAD" fragile 0.5
    valid out
    check <<<'assert sum(row["total_samples"] for row in table("out", "samples") if row["name"] == "fragile") > 200'
    refused "from 1 to 10000 a second" --sample=10001
}

@test "PAPI counts each thread's own events" {
    can papi
    gpuwrap -d out --papi perf::TASK-CLOCK,perf::PAGE-FAULTS "$LOAD" two-threads 0.2
    valid out
    check <<'END'
readings = table("out", "readings/perf::TASK-CLOCK")
assert sorted((r["time_ns"], r["value"]) for r in readings) == sorted(m[:2] for m in metrics("perf::TASK-CLOCK"))
assert len({r["thread"] for r in readings}) == 2 and len(metrics("perf::PAGE-FAULTS")) == len(readings)
for location, spins in ("Master thread", 2), ("Thread 1", 1):
    value, used = None, []
    for e in everything():
        if e.location == location and e.kind == "Metric" and e.record.metric.members[0].name == "perf::TASK-CLOCK":
            value = e.record.values[0]
        elif e.location == location and e.region == "spinning" and e.kind in ("Enter", "Leave"):
            used.append(value)
    assert len(used) == 2 * spins and all(0.19e9 < n < 0.26e9 for n in np.diff(used)[::2]), used
# The series ends at the last tick, before which a thread may have read its counter only once.
last = counter("time_ns")[-1]
latest = {r["thread"]: r["value"] for r in sorted(readings, key=lambda r: r["time_ns"]) if r["time_ns"] <= last}
assert np.nanmax(counter("perf::TASK-CLOCK")) == sum(latest.values()) > 0.19e9, readings
END
}

@test "PAPI counts a program that makes no traced call" {
    can papi
    gpuwrap -d out --papi perf::TASK-CLOCK "$LOAD" fragile 0.1
    check <<<'first, last = table("out", "readings/perf::TASK-CLOCK"); assert last["value"] > first["value"] + 1e6'
}

@test "an event that the machine lacks is named, with near ones, before the program starts" {
    can papi
    refused "no event perf::PAGE-FALTS; near names are perf::PAGE-FAULTS" --papi perf::TASK-CLOCK,perf::PAGE-FALTS
}
