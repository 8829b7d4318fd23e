"""Training with PyTorch: `ddp` under torchrun, `alone`, or `profiled` by torch.profiler, which prints its count.

`skips` is like `ddp`, but rank 1 leaves out the last step, so rank 0 waits in that step's collective for ever.
"""

import os
import sys
import time

import torch

STEPS = 10
mode, rank = sys.argv[1], int(os.environ.get("RANK", 0))
torch.manual_seed(rank)
torch.cuda.set_device(rank % torch.cuda.device_count())
model = torch.nn.Sequential(torch.nn.Linear(512, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 8)).cuda()
if mode in ("ddp", "skips"):
    # NCCL lets ranks share a GPU only if it takes them for different hosts.
    os.environ |= {"NCCL_HOSTID": f"host{rank}", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
    torch.distributed.init_process_group("nccl")
    model = torch.nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
data = torch.randn(256, 512, device="cuda")


def train(steps):
    for _ in range(steps):
        optimizer.zero_grad()
        if mode == "ddp" and rank == 1:
            time.sleep(0.2)
        model(data).square().mean().backward()
        optimizer.step()
        torch.cuda.synchronize()


def await_evaluation():
    time.sleep(600)


train(2)
if mode == "skips":
    train(STEPS - rank)
    await_evaluation()
if mode == "profiled":
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        with torch.cuda.nvtx.range("steps"):
            train(STEPS)
    on_gpu = [e.name for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    print(sum(not name.startswith(("Memcpy", "Memset")) for name in on_gpu))
else:
    with torch.cuda.nvtx.range("steps"):
        train(STEPS)
if mode == "ddp":
    torch.distributed.destroy_process_group()
