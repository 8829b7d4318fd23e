"""What the CUDA tests ask of the trace in `out`."""

from gputrace import issuers, own_kernels, regions  # noqa: F401
from tracefile import table


def sound_kernels():
    """All kernels in the order of their launches. Each has an issuer, and times that needed no repair."""
    kernels = sorted(own_kernels(), key=lambda row: (row["launch_ns"], row["start_ns"]))
    for k in kernels:
        assert k["correlation"] > 0 and not k["repaired"] and k["launch_ns"] < k["start_ns"] < k["end_ns"], k
    return kernels


def ended_and_not():
    """The `grid_x` of the kernels that have times, and of those that have none, in the order of their launches.

    Those of a graph share a launch, and come by size.
    """
    kernels = sorted(own_kernels(), key=lambda k: (k["launch_ns"], k["grid_x"]))
    assert not any(k["repaired"] for k in kernels)
    return [k["grid_x"] for k in kernels if k["end_ns"] > 0], [k["grid_x"] for k in kernels if k["end_ns"] == -1]


def during(marker, kernels):
    ((enter, leave, _),) = [visit for visit in regions() if visit[0].region == marker]
    return [k for k in kernels if enter.time <= k["launch_ns"] <= leave.time]


def check_profiled(way):
    """The trace has every step of profiler.c's program."""
    steps = 4000 if "many" in way else 3
    expected = ([] if "first" in way else [1]) + [2] * steps + [3] + [4] * steps + [5, 9]
    assert [k["grid_x"] // 32 for k in sound_kernels()] == expected
    assert sorted(c["bytes"] for c in table("out", "copies")) == expected
