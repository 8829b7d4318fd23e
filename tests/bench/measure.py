"""Times commands for the benchmarks."""

import collections
import contextlib
import os
import resource
import subprocess
import tempfile
import time

Cost = collections.namedtuple("Cost", "wall cpu mib")
PROGRAMS = os.environ["BUILD"] + "/tests/analysis"


@contextlib.contextmanager
def in_scratch():
    """Below the build folder, since /tmp may be small or in memory."""
    with tempfile.TemporaryDirectory(dir=os.environ["BUILD"]) as folder, contextlib.chdir(folder):
        yield folder


def measure(*command, limits=()):
    """Runs a command that must succeed. The memory is that of its largest process."""

    def set_limits():
        for kind, limit in limits:
            resource.setrlimit(kind, (limit, limit))

    start = time.monotonic()
    with open("output", "w") as output:
        # A child of our own would start with this interpreter's peak memory.
        status = subprocess.run(
            ["time", "-o", "cost", "-f", "%U %S %M", *map(str, command)],
            stdout=output,
            stderr=output,
            preexec_fn=set_limits,
            check=False,
        ).returncode
    wall = time.monotonic() - start
    with open("output") as output, open("cost") as cost:
        assert status == 0, output.read()
        user, system, kib = map(float, cost.read().split())
    return Cost(wall, user + system, kib / 1024)


def events_in(directory):
    definitions = subprocess.run(
        ["otf2-print", "-G", directory + "/trace.otf2"], capture_output=True, text=True, check=True
    )
    return sum(
        int(line.split("# Events: ")[1].split(",")[0])
        for line in definitions.stdout.splitlines()
        if "# Events: " in line
    )


def bytes_in(directory):
    return sum(os.path.getsize(os.path.join(folder, name)) for folder, _, names in os.walk(directory) for name in names)
