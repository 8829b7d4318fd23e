"""foreign.py SEED DIR [paused]: writes a random archive in Score-P's manner, and DIR/truth.json with what it holds.

Receives complete in another order than they were posted, all with one tag, and launches repeat their
`callsite id`, so arrows are right only if they are paired by MPI's and Score-P's rules. Rank 1 is late.
With `paused`, rank 0 misses its sends of one round.
"""

import contextlib
import functools
import json
import random
import sys

import otf2
from otf2.enums import CollectiveOp, GroupType, LocationType, MeasurementMode, MetricMode, Paradigm, RegionRole, Type

TICKS_PER_NS, FIRST_TICK, ROUNDS, ROUND_NS, LATE_RANK, PAUSED_ROUND = 2, 10**12, 12, 10**7, 1, 4
KERNELS = ['say "<b>hi</b>"', "=cmd|'/c calc'!A1", "two\nlines</script><!--"]


class Lane:
    def __init__(self, archive, rank, location):
        self.rank, self.location, self.now = rank, location, 0
        self.writer = archive.event_writer_from_location(location)

    def __getattr__(self, record):
        return functools.partial(getattr(self.writer, record), FIRST_TICK + TICKS_PER_NS * self.now)

    def work(self, most=20000):
        self.now += dice.choice([0, dice.randrange(most)])

    def note(self, name, start, calls=1, inside=None):
        inside = self.now - start if inside is None else inside
        truth["slices"].append([self.rank, self.location.name, name, start, self.now, calls, inside])

    @contextlib.contextmanager
    def call(self, name, paradigm=Paradigm.MPI, role=RegionRole.POINT2POINT, file="MPI", folded=0):
        region = define.region(name, paradigm=paradigm, region_role=role, source_file=file)
        self.work()
        start = self.now
        self.enter(region)
        yield
        self.now += 1 + dice.randrange(5000)
        inside = (self.now - start) // 3 if folded else None
        self.leave(region, attributes={folded_calls: folded, folded_time: inside} if folded else None)
        self.note(name, start, folded or 1, inside)

    def function(self, name):
        return self.call(name, Paradigm.COMPILER, RegionRole.FUNCTION, "solver.c")


def compute(thread, stream, window, depth=0):
    with thread.function(dice.choice(["solve", "assemble"])):
        if depth < 2 and dice.random() < 0.5:
            compute(thread, stream, window, depth + 1)
        for site in dice.choices(range(len(KERNELS)), k=3):
            with thread.call("cudaLaunchKernel", Paradigm.CUDA, RegionRole.WRAPPER, "CUDART"):
                thread.parameter_unsigned_int(callsite, 77 + site)
                launched = thread.now
            stream.now = max(stream.now, thread.now)
            with stream.call(KERNELS[site], Paradigm.CUDA, RegionRole.FUNCTION, "CUDA_KERNEL"):
                stream.parameter_unsigned_int(callsite, 77 + site)
                truth["launches"].append([thread.rank, launched, stream.now])
                stream.work(90000)
                stream.metric(waves, [site + 0.5])
    start = stream.now
    stream.rma_put(window, 0, 4096, start)
    stream.now += 3000
    stream.rma_op_complete_blocking(window, start)
    stream.note("copy device to host", start)


def exchange(threads, begin):
    sent = []
    for thread in threads:
        thread.now, right = begin, (thread.rank + 1) % len(threads)
        for request in range(3):
            with thread.call("MPI_Irecv"):
                thread.mpi_irecv_request(request)
        sizes = [1 + len(truth["messages"]) + len(sent) + i for i in range(3)]
        if "paused" in sys.argv and thread.rank == 0 and begin // ROUND_NS == PAUSED_ROUND:
            sent += [[0, right, size, thread.now] for size in sizes]
            thread.measurement_on_off(MeasurementMode.OFF)
            thread.now += 5000
            thread.measurement_on_off(MeasurementMode.ON)
            continue
        for size in sizes:
            with thread.call("MPI_Send"):
                thread.mpi_send(right, world, 5, size)
                sent.append([thread.rank, right, size, thread.now])
    for thread in threads:
        own = [message for message in sent if message[1] == thread.rank]
        with thread.call("MPI_Test", folded=dice.randrange(2, 1000)):
            thread.now = begin + ROUND_NS // 20
        for request in dice.sample(range(3), 3):
            with thread.call("MPI_Wait"):
                thread.work()
                thread.mpi_irecv(own[request][0], world, 5, own[request][2], request)
                truth["messages"].append([*own[request], thread.now])


def run(threads, streams, windows):
    for step in range(ROUNDS):
        for thread, stream, window in zip(threads, streams, windows, strict=True):
            thread.metric(flops, [(thread.rank + 1) * thread.now])
            compute(thread, stream, window)
        exchange(threads, step * ROUND_NS + ROUND_NS // 10)
        for thread in threads:
            with thread.function("relax"):
                thread.now += ROUND_NS * (7 if thread.rank == LATE_RANK else 2) // 10
            with thread.call("MPI_Barrier", role=RegionRole.BARRIER):
                thread.mpi_collective_begin()
                thread.now = (step + 1) * ROUND_NS - 30000
                thread.mpi_collective_end(CollectiveOp.BARRIER, world, 0xFFFFFFFF, 0, 0)


dice = random.Random(int(sys.argv[1]))
truth = {"slices": [], "messages": [], "launches": []}
with otf2.writer.open(sys.argv[2], timer_resolution=TICKS_PER_NS * 10**9) as archive:
    define = archive.definitions
    node = define.system_tree_node("node7", class_name="node")
    groups = [define.location_group(f"MPI Rank {rank}", system_tree_parent=node) for rank in range(dice.randint(3, 5))]
    threads = [Lane(archive, rank, define.location("Master thread", group=g)) for rank, g in enumerate(groups)]
    streams = [Lane(archive, rank, define.location("CUDA[0:7]", type=LocationType.ACCELERATOR_STREAM, group=g))
               for rank, g in enumerate(groups)]

    def communicator(name, paradigm, lanes):
        members = [lane.location for lane in lanes]
        return define.comm(name, define.group(name, GroupType.COMM_GROUP, paradigm, members=members))

    for paradigm, lanes in (Paradigm.MPI, threads), (Paradigm.CUDA, threads + streams):
        define.group("", GroupType.COMM_LOCATIONS, paradigm, members=[lane.location for lane in lanes])
    world = communicator("MPI_COMM_WORLD", Paradigm.MPI, threads)
    windows = [define.rma_win("CUDA_WINDOW", communicator(f"CUDA {thread.rank}", Paradigm.CUDA, [thread, stream]))
               for thread, stream in zip(threads, streams, strict=True)]
    callsite = define.parameter("callsite id", otf2.enums.ParameterType.UINT64)
    folded_calls, folded_time = (define.attribute(f"folded {what}", type=Type.UINT64) for what in ("calls", "time"))
    waves = define.metric("waves", unit="#", metric_mode=MetricMode.ABSOLUTE_LAST, value_type=Type.DOUBLE)
    flops = define.metric("PAPI_FP_OPS", unit="#", metric_mode=MetricMode.ACCUMULATED_START, value_type=Type.UINT64)
    run(threads, streams, windows)
with open(f"{sys.argv[2]}/truth.json", "w") as file:
    json.dump(truth, file)
