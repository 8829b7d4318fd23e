"""What the CUDA tests ask of the trace in `out`."""

from gputrace import issuers, own_kernels, regions  # noqa: F401


def sound_kernels():
    """All kernels in the order of their launches. Each has an issuer, and times that needed no repair."""
    kernels = sorted(own_kernels(), key=lambda row: (row["launch_ns"], row["start_ns"]))
    for k in kernels:
        assert k["correlation"] > 0 and not k["repaired"] and k["launch_ns"] < k["start_ns"] < k["end_ns"], k
    return kernels


def during(marker, kernels):
    ((enter, leave, _),) = [visit for visit in regions() if visit[0].region == marker]
    return [k for k in kernels if enter.time <= k["launch_ns"] <= leave.time]
