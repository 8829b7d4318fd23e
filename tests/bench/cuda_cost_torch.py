"""Prints the nanoseconds of one PyTorch operation and of one training step; `profiled` uses torch.profiler.

`steady` gives the mean over several seconds of each kind of step, once the process has been busy for a while.
"""

import contextlib
import statistics
import sys
import time

import torch

OPERATIONS = 1500
profiled = sys.argv[1:] == ["profiled"]


def median_ns(name, work, repeats, count):
    times = []
    activities = [torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities) if profiled else contextlib.nullcontext():
        for _ in range(repeats):
            start = time.perf_counter_ns()
            for _ in range(count):
                work()
            torch.cuda.synchronize()
            times.append((time.perf_counter_ns() - start) / count)
    print("cost", name, statistics.median(times[repeats // 4 :]))


# A transformer of GPT-2's smallest size, on sequences of 1,024 tokens. With 32 of them the GPU sets the pace, and
# with 2 the host.
layer = torch.nn.TransformerEncoderLayer(768, 12, 3072, batch_first=True, device="cuda")
model = torch.nn.TransformerEncoder(layer, 12)
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
tokens, number = torch.randn(32, 1024, 768, device="cuda"), torch.zeros(1, device="cuda")


def step(sequences):
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.bfloat16):
        loss = model(tokens[:sequences]).square().mean()
    loss.backward()
    optimizer.step()


def mean_ns(sequences, seconds):
    start, count = time.perf_counter_ns(), 0
    while time.perf_counter_ns() - start < seconds * 1e9:
        step(sequences)
        count += 1
    torch.cuda.synchronize()
    return (time.perf_counter_ns() - start) / count


if sys.argv[1:] == ["steady"]:
    mean_ns(32, 0.1)
    mean_ns(2, 4.5)
    print("cost steady_host_bound_step", mean_ns(2, 5))
    print("cost steady_step", mean_ns(32, 5))
else:
    median_ns("operation", lambda: number.add_(1), 32, OPERATIONS)
    median_ns("step", lambda: step(32), 8, 2)
    median_ns("host_bound_step", lambda: step(2), 12, 2)
