"""Uses torch.profiler in several ways, and prints what that saw of the GPU. Each step is in an NVTX range.

With the argument `second`, CUDA starts before PyTorch is loaded, which then has a second copy of CUPTI.
"""

import collections
import ctypes
import json
import pathlib
import sys
import sysconfig

if sys.argv[1:] == ["second"]:
    driver = ctypes.CDLL("libcuda.so.1")
    assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0) == 0
    own_copy = next(pathlib.Path(sysconfig.get_path("purelib")).glob("nvidia/*/lib/libcupti.so.*"))
    ctypes.CDLL(str(own_copy), ctypes.RTLD_GLOBAL)

import torch  # noqa: E402

CPU, CUDA = torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA
data = torch.ones(1024, device="cuda")


def step(name, additions):
    with torch.cuda.nvtx.range(name):
        for _ in range(additions):
            data.add_(1)
        data.cpu()


def report(profile):
    events = profile.events()
    on_gpu = [e for e in events if e.device_type == torch.autograd.DeviceType.CUDA and not e.is_user_annotation]
    launches = {e.id: e for e in events if "LaunchKernel" in e.name}
    delays_us = [e.time_range.start - launches[e.id].time_range.start for e in on_gpu if e.id in launches]
    seen = {
        "operations": collections.Counter(e.name for e in on_gpu),
        "launches": len(launches),
        "soon after their launch": sum(-1e3 < delay < 5e6 for delay in delays_us),
        "tied to an operator": sum(len(e.kernels) for e in events if e.name == "aten::add_"),
    }
    print(json.dumps(seen, sort_keys=True), flush=True)


step("before", 10)
for name, activities, additions in ("gpu", [CUDA], 100), ("both", [CPU, CUDA], 5000):
    with torch.profiler.profile(activities=activities) as profile:
        step(name, additions)
    report(profile)
    step(f"after {name}", 20)
schedule = torch.profiler.schedule(wait=1, warmup=1, active=1, repeat=2)
with torch.profiler.profile(activities=[CPU, CUDA], schedule=schedule, on_trace_ready=report) as profile:
    for number in range(1, 7):
        step(f"scheduled {number}", number)
        profile.step()
step("last", 30)
