"""What the GPU tests ask of the trace in `out`."""

import collections
import os

import simlog
from tracefile import events, table

Call = collections.namedtuple("Call", "name location start end within")


def agrees_with_simulator(logs="truth.%p.tsv"):
    """Returns the numbers of kernels and copies."""
    # On busy cores a rare time lies just outside its launch or its neighbour. Its length must still be right.
    repaired = [row["repaired"] for row in table("out", "kernels") + table("out", "copies")]
    assert sum(repaired) <= 1 + len(repaired) // 100, sum(repaired)
    return simlog.compare("out", logs)


def rocm_major():
    return int(os.environ["ROCM_MAJOR"])


def own_kernels():
    """The rows of /kernels in the order of their launches, without those of HIP's own kernels."""
    rows = [row for row in table("out", "kernels") if not row["name"].startswith("__amd_rocclr")]
    return sorted(rows, key=lambda row: row["launch_ns"])


def regions():
    """Every visit of a region, in the order of entry: its Enter event, its Leave, and the enclosing names."""
    visits, stacks = [], collections.defaultdict(list)
    for event in events("out"):
        stack = stacks[event.process, event.location]
        if event.kind == "Enter":
            stack.append([event, None, [visit[0].region for visit in stack]])
            visits.append(stack[-1])
        elif event.kind == "Leave":
            stack.pop()[1] = event
    return visits


def issuers():
    """The host's calls by their correlation id."""
    calls = {}
    for enter, leave, within in regions():
        if "correlation id" in enter.attributes and not enter.location.startswith(("HIP[", "CUDA[")):
            assert enter.attributes["correlation id"] not in calls
            call = Call(enter.region, enter.location, enter.time, leave.time, within)
            calls[enter.attributes["correlation id"]] = call
    return calls
