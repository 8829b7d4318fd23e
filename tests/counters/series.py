"""What the tests of counters ask of the trace in `out`."""

import collections
import functools
import math

import h5py
import numpy as np
import otf2
from tracefile import events, table

Metric = collections.namedtuple("Metric", "time value location group process member")


@functools.cache
def everything():
    return events("out", counters=True)


def metrics(name):
    return [Metric(e.time, e.record.values[0], e.location, e.group, e.process, e.record.metric.members[0])
            for e in everything() if e.kind == "Metric" and e.record.metric.members[0].name == name]


def counter(name):
    with h5py.File("out/trace.h5") as file:
        return file["counters"][name][:]


def span(region, process=None):
    times = [e.time for e in everything()
             if e.region == region and e.kind in ("Enter", "Leave") and process in (None, e.process)]
    return times[0], times[-1]


def within(begin, end):
    """The columns whose whole interval, and the moment that it takes to read them, lie between the two."""
    time = counter("time_ns")
    step = time[1] - time[0]
    columns = (time > begin + step * 1.5) & (time < end - step / 2)
    assert columns.sum() >= 2, (begin, end)
    return columns


def level(name, region):
    """The median of the first row during a region."""
    return np.nanmedian(counter(name)[0][within(*span(region))])


def same_in_both(dataset, time):
    """Returns how many values it compared."""
    about, found = dataset.attrs, metrics(dataset.attrs["name"])
    stored = sorted((time[at], value) for (_, at), value in np.ndenumerate(dataset[:]) if not np.isnan(value))
    assert len(found) == len(stored), (dataset.name, found, stored)
    for _, _, location, _, _, member in found[:1]:
        assert location == {"/ranks": "Rank", "/nodes": "Node", "/devices": "GPU"}[about["rows"]] + " counters"
        assert (member.unit, member.description) == (about["units"], about["description"])
        assert (member.metric_mode == otf2.MetricMode.ACCUMULATED_START) == (about["kind"] == "cumulative")
    nearest = sorted((time[np.abs(time - m.time).argmin()], m.value, m.time) for m in found)
    for (at, value), (near, written, exact) in zip(stored, nearest, strict=True):
        assert at == near and abs(at - exact) < 1e6, (dataset.name, at, exact)
        assert math.isclose(value, written, abs_tol=1e-9), (dataset.name, at, value, written)
    return len(stored)


def same_in_both_files():
    """Asserts that each regular series has its attributes, and the same times and values as metrics."""
    compared = 0
    with h5py.File("out/trace.h5") as file:
        time = file["counters/time_ns"]
        for name, dataset in file["counters"].items():
            if name != "time_ns" and name not in file["readings"]:
                assert dataset.dims[1][0] == time and dataset.compression == "gzip" and dataset.chunks
                assert dataset.shape == (len(next(iter(file[dataset.attrs["rows"]].values()))), len(time))
                compared += same_in_both(dataset, time[:])
    assert compared


def waves(kernel):
    groups = math.prod(-(-kernel[f"grid_{axis}"] // kernel[f"workgroup_{axis}"]) for axis in "xyz")
    return groups * -(-math.prod(kernel[f"workgroup_{axis}"] for axis in "xyz") // 64)


def kernel_values_are_metrics(name):
    """Asserts that each value of a column of /kernels is a metric at the end of that kernel."""
    stored = [(k["end_ns"], k["name"], k[name]) for k in table("out", "kernels") if not math.isnan(k[name])]
    found = [(e.time, e.region, e.record.values[0]) for e in everything()
             if e.kind == "Metric" and e.record.metric.members[0].name == name]
    assert stored and sorted(stored) == sorted(found)
