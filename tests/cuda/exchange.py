"""Two ranks of mpi4py take turns to add to a CuPy array, and pass it to each other."""

import cupy
from mpi4py import MPI

STEPS = 20
world = MPI.COMM_WORLD
bump = cupy.ElementwiseKernel("float64 x", "float64 y", "y = x + 1", "bump")
data = cupy.zeros(1000)
for _ in range(STEPS):
    host = bump(data).get()
    world.Sendrecv_replace(host, 1 - world.rank, source=1 - world.rank)
    data.set(host)
total = world.allreduce(float(host.sum()))
if world.rank == 0:
    print(world.size, total)
