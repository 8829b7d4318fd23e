"""Runs jobs whose ranks have clocks of their own, and measures what error the archive is left with."""

import bisect
import math
import os
import re
import subprocess
import time

PROGRAMS = os.environ["BUILD"] + "/tests/programs"


def ahead_ns(skew, seconds):
    """What skew.c adds to the raw clock."""
    turn = 2 * math.pi / 3
    swung = skew.get("SWING", 0) * (1 - math.cos(turn * seconds)) / turn
    return skew["OFFSET_S"] * 1e9 + 1e3 * (skew.get("PPM", 0) * seconds + skew.get("RAMP", 0) * seconds**2 / 2 + swung)


def command(directory, skews, program, epoch):
    """An mpirun command with a rank for each skew. A time namespace each makes them clock domains of their own."""
    ranks = []
    for rank, skew in enumerate(skews):
        settings = [f"SKEW_{key}={value}" for key, value in {**skew, "EPOCH_NS": epoch}.items()]
        ranks += [":", "-n", "1", "unshare", "--time", "--boottime", str(rank + 1), "env", *settings]
        ranks += [f"LD_PRELOAD={PROGRAMS}/libskew.so", "gpuwrap", "--clock-source", "raw", "-d", directory, *program]
    return [os.environ["MPIRUN"], *ranks[1:]]


def now():
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)


def errors_ns(directory, skews, epoch):
    """At a thousand true moments: how far each rank's corrected clock is from the reference rank's."""
    listing = subprocess.run(
        ["otf2-print", "--silent", "-C", f"{directory}/trace.otf2"], capture_output=True, text=True
    )
    knots = [[] for _ in skews]
    for location, local, offset in re.findall(r"CLOCK_OFFSET +(\d+) +Time: (\d+), Offset: ([-+]?\d+)", listing.stdout):
        if int(location) < len(skews):
            knots[int(location)].append((int(local), int(offset)))
    reference = next(rank for rank, own in enumerate(knots) if len(own) == 2 and own[0][1] == own[1][1])

    def corrected(rank, true):
        local, own = true + ahead_ns(skews[rank], (true - epoch) / 1e9), knots[rank]
        after = bisect.bisect(own, (local, 0))
        if not 0 < after < len(own):
            return None
        (t0, o0), (t1, o1) = own[after - 1], own[after]
        return local + o0 + (o1 - o0) * (local - t0) / (t1 - t0)

    end, errors = now(), []
    for true in range(epoch, end, (end - epoch) // 1000):
        times = [corrected(rank, true) for rank in range(len(skews))]
        if times[reference] is not None:
            errors += [abs(t - times[reference]) for rank, t in enumerate(times) if t is not None and rank != reference]
    return sorted(errors)


def run(directory, skews, program):
    """Returns the errors."""
    epoch = now()
    subprocess.run(command(directory, skews, program, epoch), check=True, timeout=600)
    return errors_ns(directory, skews, epoch)
