"""Usage: random_links.py MPI-LIBRARY SEED...

For each seed, builds a program from random ways to link and load, in the current folder. It must print the same
traced and untraced, and the trace must hold exactly the calls that it says it made to the real MPI.
"""

import difflib
import os
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

from tracefile import calls

SOURCES = Path(__file__).parent
built = {}


def build(*arguments, fresh=False):
    """Returns the file that cc makes of the arguments. A fresh one is a library apart from any equal one."""
    if fresh or arguments not in built:
        output = str(Path(f"built{len(os.listdir())}").absolute())
        subprocess.run(["cc", "-D_GNU_SOURCE", "-o", output, "-Wl,--no-as-needed", *map(str, arguments)], check=True)
        built[arguments] = output
    return built[arguments]


def some(rng, *flags):
    return [flag for flag in flags if rng.random() < 0.4]


def library_flags(rng):
    return ["-shared", "-fPIC", *some(rng, "-O2", "-fno-plt", "-Wl,-z,now", "-Wl,--hash-style=sysv", "-Wl,-Bsymbolic")]


def part(rng, name, mpi, *flags):
    serial = build("-shared", "-fPIC", SOURCES / "serial.c")
    needs = rng.choice([[mpi], [mpi], ["-DWEAK"], ["-DWEAK", mpi], *([[serial]] * (name == "opened_part"))])
    return build(*library_flags(rng), *flags, f"-DPART={name}", SOURCES / "part.c", *needs, fresh=True)


def tool(rng, mpi):
    kind = rng.choice([[], ["-DNEXT"], ["-DBY_NAME"], ["-DBY_NAME", "-DNEXT"], ["-DFORTRAN_TOO"]])
    return build(*library_flags(rng), *kind, SOURCES / "tool.c", mpi, fresh=True)


def program(rng, mpi):
    flags = some(rng, "-O2", "-fno-plt", "-Wl,-z,now", "-rdynamic", "-pg")
    flags += rng.choice([[], ["-fno-pie", "-no-pie"]])
    needs = rng.choice(["nothing", "nothing", "MPI", "a tool", "a tool's code"])
    if needs == "nothing":
        libraries = ["-DWEAK"]
    elif needs == "a tool's code":
        libraries = ["-DLINKED_IN", *some(rng, "-DNEXT"), SOURCES / "tool.c", mpi]
    else:
        libraries = [mpi] if needs == "MPI" else [tool(rng, mpi), mpi]
    # With -pg, the probe first runs after the constructors of the libraries that the program is linked with.
    linked = part(rng, "linked_part", mpi, *["-DNO_CONSTRUCTOR"] * ("-pg" in flags))
    return build(*flags, "-DPART=own_part", SOURCES / "host.c", SOURCES / "part.c", *libraries, linked)


def steps(rng, mpi):
    def mode():
        return "-" + "".join(some(rng, "g", "n", "d"))

    parts = [part(rng, "opened_part", mpi) for _ in range(2)]
    found = ["ask", *["peek", mpi] * rng.randrange(3), "ask", "init", mode().replace("d", ""), mpi]
    for _ in range(6):
        runs = [["run", mode(), each, *some(rng, "close")] for each in parts * 2]
        found += rng.choice([["own"], ["linked"], ["ask"], *runs])
    return found


def check(mpi, seed):
    rng = random.Random(seed)
    command = [program(rng, mpi), *steps(rng, mpi)]
    before, after = (":".join(tool(rng, mpi) for _ in range(rng.choice([0, 0, 0, 1]))) for _ in range(2))
    # A job script that gpuwrap starts puts its tool before the probe.
    command = ["sh", "-c", f'LD_PRELOAD="{before} $LD_PRELOAD" exec "$@"', "sh", *command]
    print("seed", seed, after, *command, flush=True)

    def output(*prefix):
        return subprocess.run([*prefix, *command], env={**os.environ, "LD_PRELOAD": after}, check=True, timeout=60,
                              stdout=subprocess.PIPE, text=True).stdout  # fmt: skip

    untraced, traced = output(), output("gpuwrap", "-d", f"out{seed}")
    assert traced == untraced, "\n".join(difflib.unified_diff(untraced.splitlines(), traced.splitlines()))
    made = Counter(f"MPI_{line.split()[1]}" for line in traced.splitlines() if line.startswith("real "))
    assert calls(f"out{seed}") == made, (calls(f"out{seed}"), made)
    assert "nothing lost" in Path(f"out{seed}/summary.txt").read_text()


for each in sys.argv[2:]:
    check(sys.argv[1], int(each))
