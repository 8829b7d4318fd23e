"""Launches kernels and graphs for some seconds, and then 100 kernels under torch.profiler. Prints the counts."""

import json
import time

import torch

number = torch.zeros(1, device="cuda", dtype=torch.int64)
angle = torch.ones(1, device="cuda")
graph = torch.cuda.CUDAGraph()
angle.cos_()
with torch.cuda.graph(graph):
    angle.cos_()
rounds, start = 0, time.monotonic()
while time.monotonic() - start < 7:
    for _ in range(9):
        number.add_(1)
    graph.replay()
    rounds += 1
assert number.item() == 9 * rounds
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
    for _ in range(100):
        angle.sin_()
    torch.cuda.synchronize()
profiled = sum(event.device_type == torch.autograd.DeviceType.CUDA for event in profile.events())
print(json.dumps({"add": 9 * rounds, "cos": rounds + 1, "profiled": profiled}))
