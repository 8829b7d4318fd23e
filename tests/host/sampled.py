"""The samples of a trace, for tests and benchmarks."""

import collections

from tracefile import events, table

Sample = collections.namedtuple("Sample", "time duration pid tid state call object stack")
ON_CORE = ("running", "in the kernel", "collecting garbage")


def samples(directory="out"):
    """Each has its stack's names, the innermost first."""
    found = []
    for event in events(directory, samples=True):
        if event.kind != "CallingContextSample":
            continue
        stack, context, about = [], event.record.calling_context, event.attributes
        while context:
            stack.append(context.region.name)
            context = context.parent
        found.append(Sample(event.time, about["duration"], about["ProcessId"], about["ThreadId"],
                            about.get("state", "running"), about.get("system call"), about.get("object"), stack))
    return found


def seconds(some):
    return sum(sample.duration for sample in some) / 1e9


def thread_named(name, directory="out"):
    (thread,) = (row for row in table(directory, "threads") if row["name"] == name)
    return thread


def of_thread(name, directory="out"):
    tid = thread_named(name, directory)["tid"]
    return [sample for sample in samples(directory) if sample.tid == tid]


def measured(path="measured"):
    with open(path) as file:
        return {name: float(value) for name, value in map(str.split, file)}


def assert_tiled(directory="out"):
    """Each thread's samples cover its life exactly once, and add up to the table of states."""
    reached = {row["tid"]: row["begin_ns"] for row in table(directory, "threads") if not row["is_ours"]}
    totals = collections.Counter()
    for sample in samples(directory):
        assert sample.time - sample.duration == reached[sample.tid], (sample, reached[sample.tid])
        reached[sample.tid] = sample.time
        totals[sample.tid, sample.state, sample.call, sample.object] += sample.duration
    assert reached == {row["tid"]: row["end_ns"] for row in table(directory, "threads") if not row["is_ours"]}
    assert totals == {(row["tid"], row["state"], row["system_call"], row["object"]): row["total_ns"]
                      for row in table(directory, "states")}
