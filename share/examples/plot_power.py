#!/usr/bin/env python3
"""Plots each GPU's power against its kernels' activity: plot_power.py trace.h5 power.png"""

import sys

import h5py  # type: ignore[import]
import matplotlib.pyplot as plt  # type: ignore[import]
import numpy as np


def main(trace: str, picture: str) -> None:
    with h5py.File(trace) as file:
        names, kernels, power = file["names"].asstr()[:], file["kernels"], file["counters/gpu_power"]
        if not len(power):
            sys.exit(f"{trace} has no GPU")
        seconds = power.dims[1][0][:] / 1e9
        figure, axes = plt.subplots(len(power), sharex=True, squeeze=False, figsize=(9, 1 + 2 * len(power)))
        for device, (watts,) in enumerate(axes):
            node = names[file["nodes/name"][file["devices/node"][device]]]
            watts.set(title=f"{node} {names[file['devices/pci_address'][device]]}", ylabel=power.attrs["units"])
            watts.plot(seconds, power[device], color="C3")
            # The ranks that ran kernels on this GPU.
            ranks = np.isin(file["ranks/rank"], kernels["rank"][:][kernels["device"][:] == device])
            activity = watts.twinx()
            activity.set(ylabel="time in kernels")
            share = np.nansum(file["counters/kernel_share"][:][ranks], axis=0)
            activity.fill_between(seconds, share, step="pre", alpha=0.3)
        axes[-1][0].set(xlabel="seconds")
        figure.tight_layout()
        figure.savefig(picture)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
