"""A tree like /sys, with the files that the kernel documents for amdgpu and the networks."""

import os
import pathlib

GPU_FILES = {"gpu_busy_percent": 0, "mem_info_vram_used": 10 << 20, "hwmon/hwmon3/power1_average": 90_000_000,
             "hwmon/hwmon3/freq1_input": 800_000_000, "hwmon/hwmon3/freq2_input": 1_600_000_000,
             "hwmon/hwmon3/temp1_input": 30_000, "hwmon/hwmon3/temp2_input": 41_500}
ROOT = pathlib.Path("sys [*]")


def put(path, value):
    path = ROOT / path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_name("new").write_text(f"{value}\n")
    os.replace(path.with_name("new"), path)


def gpu(bus, file=""):
    return f"bus/pci/devices/0000:{bus}:00.0/{file}"


def make(*buses):
    for bus in buses:
        (ROOT / f"bus/pci/drivers/amdgpu/0000:{bus}:00.0").mkdir(parents=True)
        for file, value in GPU_FILES.items():
            put(gpu(bus, file), value)
    for interface in ("eth0", "eth1", "bond0"):
        for file in ("rx_bytes", "tx_bytes"):
            put(f"class/net/{interface}/statistics/{file}", 10**15)
    for interface in ("eth0", "eth1"):
        (ROOT / f"class/net/{interface}/device").mkdir()
    for file in ("port_rcv_data", "port_xmit_data"):
        put(f"class/infiniband/mlx5_0/ports/1/counters/{file}", 5000)
    for card in ("cxi0", "cxi1"):
        for way in ("rx", "tx"):
            put(f"class/cxi/{card}/device/telemetry/hni_sts_{way}_ok_octets", "7000@1700000000.123456789")
