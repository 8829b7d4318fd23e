"""Reads the simulated GPU driver's log, and compares a trace with it."""

import collections
import csv
import glob

from tracefile import table

TOLERANCE_NS = 2000


def log(path):
    """The rows of one process's log, with numbers as integers and sizes as tuples."""
    with open(path, newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for row in rows:
        row.update({key: int(row[key]) for key in ("gpu", "queue", "start", "end", "bytes")})
        row.update({key: tuple(map(int, row[key].split(","))) for key in ("grid", "workgroup")})
    return rows


def size(kernel, what):
    """The "grid" or "workgroup" of a row of /kernels."""
    return tuple(kernel[f"{what}_{axis}"] for axis in "xyz")


def logged_durations(directory, log_pattern):
    durations = collections.defaultdict(list)
    for process in table(directory, "ranks"):
        rank = process["rank"]
        paths = glob.glob(log_pattern.replace("%p", str(process["pid"])))
        assert paths, f"rank {rank} has no log"
        for row in (row for path in paths for row in log(path)):
            duration = row["end"] - row["start"]
            if row["kind"] == "kernel":
                durations[rank, "kernel", row["gpu"], row["name"], row["grid"], row["workgroup"]].append(duration)
            if row["kind"] in ("kernel", "copy") and row["bytes"]:
                durations[rank, "copy", "dma" if row["kind"] == "copy" else "kernel", row["bytes"]].append(duration)
    return durations


def traced_durations(directory):
    # The simulated GPUs are on consecutive PCI buses.
    gpus = [int(device["pci_address"].split(":")[1], 16) - 0xC1 for device in table(directory, "devices")]
    durations = collections.defaultdict(list)
    for row in table(directory, "kernels"):
        if row["end_ns"] < 0:  # unfinished, so not in the log
            continue
        key = row["rank"], "kernel", gpus[row["device"]], row["mangled_name"], size(row, "grid"), size(row, "workgroup")
        durations[key].append(row["end_ns"] - row["start_ns"])
    for row in table(directory, "copies"):
        if row["engine"] != "cpu":
            durations[row["rank"], "copy", row["engine"], row["bytes"]].append(row["end_ns"] - row["start_ns"])
    return durations


def compare(directory, log_pattern):
    """Asserts that /kernels and /copies hold what the simulator ran, in number and in duration.

    In `log_pattern`, "%p" stands for each process id of /ranks, and "*" takes all processes of a lone rank.
    Returns the numbers of kernels and of copies.
    """
    logged, traced = logged_durations(directory, log_pattern), traced_durations(directory)
    assert logged, "the simulator ran nothing"
    counts = collections.Counter()
    for key in sorted(logged.keys() | traced.keys()):
        assert len(logged[key]) == len(traced[key]), f"{key}: ran {len(logged[key])} times, traced {len(traced[key])}"
        for ran, seen in zip(sorted(logged[key]), sorted(traced[key]), strict=True):
            assert abs(ran - seen) <= TOLERANCE_NS, f"{key}: took {ran} ns, traced as {seen} ns"
        counts[key[1]] += len(logged[key])
    return counts["kernel"], counts["copy"]
