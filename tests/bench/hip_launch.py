"""Usage: hip_launch.py BUILD [PEER]

Prints what tracing adds to a HIP kernel launch on the simulated GPU. PEER is another tracer to compare with:
a library that works when it is in both LD_PRELOAD and HSA_TOOLS_LIB. ROUNDS sets the number of rounds, and
GPUWRAP_TEST_ROCM names a second ROCm to measure on. BASELINE names another gpuwrap command to compare with.
GPUWRAP_TEST_SDK names the folder of a rocprofiler-sdk, which is measured with an idle client in the program.
"""

import os
import pathlib
import statistics
import subprocess
import sys
import tempfile

import h5py


def run(build, tracer, peer, root):
    """One run's mean cost of a launch."""
    simulator = f"{build}/tests/simgpu/libsimgpu.so"
    environment = os.environ | {"LD_PRELOAD": simulator} | ({"LD_LIBRARY_PATH": f"{root}/lib"} if root else {})
    if tracer == "peer":
        environment |= {"LD_PRELOAD": f"{simulator}:{peer}", "HSA_TOOLS_LIB": peer}
    with tempfile.TemporaryDirectory() as folder:
        command = [f"{build}/tests/bench/hip_launch"]
        client = f"{build}/tests/rocm/libsdk_client.so"
        if tracer.endswith("SDK"):
            environment |= {"LD_LIBRARY_PATH": os.environ["GPUWRAP_TEST_SDK"], "SDK_CLIENT": "idle"}
        if tracer == "idle SDK":
            environment["LD_PRELOAD"] += f":{client}"
        gpuwrap = {"gpuwrap": [f"{build}/bin/gpuwrap"], "baseline": [os.environ.get("BASELINE")],
                   "gpuwrap through the SDK": [f"{build}/bin/gpuwrap", "--preload", client]}.get(tracer)
        if gpuwrap:
            command = [*gpuwrap, "-d", f"{folder}/out", *command]
        done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True, check=True)
        launches, ns = done.stdout.split()
        if gpuwrap:
            with h5py.File(f"{folder}/out/trace.h5") as file:
                linked = set(file["kernels/correlation"][:].tolist()) - {-1}
                assert len(linked) == int(launches), f"{len(linked)} of {launches} launches are in the trace"
    return float(ns)


def measure(build, peer, title, root):
    tracers = ["none", "gpuwrap", *(["peer"] if peer else []), *(["baseline"] if os.environ.get("BASELINE") else [])]
    if os.environ.get("GPUWRAP_TEST_SDK") and not root:
        tracers += ["idle SDK", "gpuwrap through the SDK"]
    means = {tracer: [] for tracer in tracers}
    for turn in range(int(os.environ.get("ROUNDS", 9))):
        for tracer in tracers[turn % len(tracers) :] + tracers[: turn % len(tracers)]:
            means[tracer].append(run(build, tracer, peer, root))

    # Other work on the machine only ever adds time, so the two lines agree when it is quiet.
    print(f"HIP launch on {title}: mean ns in each of {len(means['none'])} interleaved runs")
    for label, pick in ("median run", statistics.median), ("fastest run", min):
        plain = pick(means["none"])
        added = {tracer: pick(means[tracer]) - plain for tracer in tracers[1:]}
        line = f"  {label:12} untraced {plain:.0f}" + "".join(f", {tracer} {ns:+.0f}" for tracer, ns in added.items())
        if peer:
            line += f"; ratio {added['gpuwrap'] / added['peer']:.2f}" if added["peer"] > 0 else "; too noisy to compare"
        print(line)


def main(build, peer=""):
    measure(build, peer, "the ROCm of the build", None)
    if prefix := os.environ.get("GPUWRAP_TEST_ROCM"):
        with tempfile.TemporaryDirectory() as root:
            link = pathlib.Path(__file__).parent.parent / "rocm/link-runtime"
            subprocess.run([link, prefix, f"{build}/tests/bench/hip_launch", root], check=True)
            measure(build, peer, prefix, root)


if __name__ == "__main__":
    main(*sys.argv[1:])
