"""Plays a job on paper, and writes it as Score-P would. It knows each wait, since it makes them.

Steps must be given in an order in which they could happen: a send before its receive. Times are ns.
"""

import collections
import contextlib

import _otf2
import otf2
from otf2.enums import (
    CollectiveOp,
    GroupType,
    LocationGroupType,
    LocationType,
    MetricMode,
    Paradigm,
    RegionRole,
    SystemTreeDomain,
    Type,
)

US, MS = 1000, 1000000
LATENCY = 2 * US
NO_ROOT = 2**32 - 1
COLLECTIVES = {
    "MPI_Barrier": (CollectiveOp.BARRIER, RegionRole.BARRIER),
    "MPI_Allreduce": (CollectiveOp.ALLREDUCE, RegionRole.COLL_ALL2ALL),
    "MPI_Bcast": (CollectiveOp.BCAST, RegionRole.COLL_ONE2ALL),
    "MPI_Reduce": (CollectiveOp.REDUCE, RegionRole.COLL_ALL2ONE),
}


class Job:
    def __init__(self, writer, size, gpus):
        self.writer, self.size = writer, size
        self.now, self.skew = [0] * size, [0] * size
        self.events = collections.defaultdict(list)
        self.waits, self.time_in, self.calls = collections.Counter(), collections.Counter(), collections.Counter()
        # The longest chain of work that leads to each rank's present, as time by rank.
        self.path = [collections.Counter() for _ in range(size)]
        self.regions, self.comms, self.streams, self.gpu_free = {}, {}, {}, collections.Counter()
        self.posted = collections.defaultdict(collections.deque)
        self.requests = 0
        define = self.define = writer.definitions
        self.node = define.system_tree_node("node01", class_name="node")
        self.devices = [
            define.system_tree_node(str(gpu), class_name="ROCm Device", parent=self.node) for gpu in range(gpus)
        ]
        for device in self.devices:
            define.system_tree_node_domain(device, SystemTreeDomain.ACCELERATOR_DEVICE)
        self.processes = [
            define.location_group(f"MPI Rank {rank}", system_tree_parent=self.node) for rank in range(size)
        ]
        self.threads = [define.location("Master thread", group=process) for process in self.processes]
        define.group("", group_type=GroupType.COMM_LOCATIONS, paradigm=Paradigm.MPI, members=self.threads)
        self.everyone = tuple(range(size))
        self.window = define.rma_win("HIP_WINDOW", self.comm(self.everyone))
        for rank in self.everyone:
            self.work(rank, US, "start")

    def comm(self, members):
        if members not in self.comms:
            group = self.define.group(
                f"group {len(self.comms)}",
                group_type=GroupType.COMM_GROUP,
                paradigm=Paradigm.MPI,
                members=[self.threads[rank] for rank in members],
            )
            self.comms[members] = self.define.comm(f"comm {len(self.comms)}", group=group)
        return self.comms[members]

    def region(self, name, **how):
        if name not in self.regions:
            if name.startswith("MPI_"):
                how = {"paradigm": Paradigm.MPI, "region_role": COLLECTIVES.get(name, (0, RegionRole.POINT2POINT))[1]}
            elif name.startswith("hip"):
                how = {"paradigm": Paradigm.HIP, "region_role": RegionRole.WRAPPER}
            self.regions[name] = self.define.region(name, **how)
        return self.regions[name]

    def emit(self, rank, method, *arguments, time=None, location=None):
        time = self.now[rank] if time is None else time
        self.events[location or self.threads[rank]].append((method, time + self.skew[rank], arguments))

    def advance(self, rank, ns):
        self.now[rank] += ns
        self.path[rank] = self.path[rank] + collections.Counter({rank: ns})

    def wait(self, rank, kind, until, path):
        if until > self.now[rank]:
            self.waits[kind] += until - self.now[rank]
            self.now[rank], self.path[rank] = until, path

    @contextlib.contextmanager
    def call(self, rank, name):
        start = self.now[rank]
        self.emit(rank, "enter", self.region(name))
        yield
        self.emit(rank, "leave", self.region(name))
        self.time_in[name] += self.now[rank] - start
        self.calls[name] += 1

    def work(self, rank, ns, name="work"):
        with self.call(rank, name):
            self.advance(rank, ns)

    def send(self, rank, peer, tag=0, size=4096):
        """An eager send, which takes no time."""
        self.posted[rank, peer, tag].append((self.now[rank], self.path[rank], size))
        with self.call(rank, "MPI_Send"):
            self.emit(rank, "mpi_send", peer, self.comm(self.everyone), tag, size)

    def receive(self, rank, peer, tag=0):
        time, path, size = self.posted[peer, rank, tag].popleft()
        with self.call(rank, "MPI_Recv"):
            self.wait(rank, "late_sender", time, path)
            self.advance(rank, LATENCY)
            self.emit(rank, "mpi_recv", peer, self.comm(self.everyone), tag, size)

    def rendezvous(self, rank, peer, tag=99):
        arrivals = {side: (self.now[side], self.path[side]) for side in (rank, peer)}
        with self.call(rank, "MPI_Ssend"):
            self.emit(rank, "mpi_send", peer, self.comm(self.everyone), tag, 1 << 20)
            self.wait(rank, "late_receiver", *arrivals[peer])
            self.advance(rank, LATENCY)
        with self.call(peer, "MPI_Recv"):
            self.wait(peer, "late_sender", *arrivals[rank])
            self.advance(peer, LATENCY)
            self.emit(peer, "mpi_recv", rank, self.comm(self.everyone), tag, 1 << 20)

    def irecv(self, rank):
        self.requests += 1
        with self.call(rank, "MPI_Irecv"):
            self.emit(rank, "mpi_irecv_request", self.requests)
        return self.requests

    def waitall(self, rank, receives):
        """`receives` are (request, peer, tag), in the order of their posting."""
        sends = [self.posted[peer, rank, tag].popleft() for _, peer, tag in receives]
        with self.call(rank, "MPI_Waitall"):
            self.wait(rank, "late_sender", *max(sends, key=lambda send: send[0])[:2])
            self.advance(rank, LATENCY)
            for (request, peer, tag), send in reversed(list(zip(receives, sends, strict=False))):
                self.emit(rank, "mpi_irecv", peer, self.comm(self.everyone), tag, send[2], request)

    def collective(self, name="MPI_Allreduce", members=None):
        """The first member is the root."""
        members = members or self.everyone
        arrivals = [(self.now[rank], self.path[rank]) for rank in members]
        last = max(arrivals, key=lambda arrival: arrival[0])
        for rank in members:
            with self.call(rank, name):
                self.emit(rank, "mpi_collective_begin")
                if name != "MPI_Reduce" or rank == members[0]:
                    self.wait(
                        rank,
                        "barrier" if name == "MPI_Barrier" else "collective",
                        *(arrivals[0] if name == "MPI_Bcast" else last),
                    )
                    self.advance(rank, LATENCY * (name != "MPI_Bcast" or rank != members[0]))
                self.emit(
                    rank,
                    "mpi_collective_end",
                    COLLECTIVES[name][0],
                    self.comm(members),
                    0 if name in ("MPI_Bcast", "MPI_Reduce") else NO_ROOT,
                    8,
                    8,
                )

    def stream(self, rank, gpu, index):
        if (rank, gpu, index) not in self.streams:
            context = self.define.location_group(
                f"HIP Context {gpu} of {rank}",
                location_group_type=LocationGroupType.ACCELERATOR,
                system_tree_parent=self.devices[gpu],
                creating_location_group=self.processes[rank],
            )
            self.streams[rank, gpu, index] = self.define.location(
                f"HIP[{gpu}:{index}]", group=context, type=LocationType.ACCELERATOR_STREAM
            )
        return self.streams[rank, gpu, index]

    def launch(self, rank, ns, name="flux", gpu=None, stream=0, copy=False):
        """Starts a kernel or a copy as soon as its stream is free."""
        location = self.stream(rank, rank if gpu is None else gpu, stream)
        self.work(rank, LATENCY, "hipMemcpyAsync" if copy else "hipLaunchKernel")
        start = max(self.now[rank], self.gpu_free[rank, stream])
        self.gpu_free[rank, stream] = end = start + ns
        if copy:
            self.emit(rank, "rma_get", self.window, 0, 1 << 20, 1, time=start, location=location)
            self.emit(rank, "rma_op_complete_blocking", self.window, 1, time=end, location=location)
        else:
            region = self.region(name, paradigm=Paradigm.HIP, source_file="HIP_KERNEL")
            self.emit(rank, "enter", region, time=start, location=location)
            self.emit(rank, "leave", region, time=end, location=location)

    def synchronize(self, rank):
        end = max(time for (owner, _), time in self.gpu_free.items() if owner == rank)
        self.work(rank, max(end - self.now[rank], 0) + LATENCY, "hipDeviceSynchronize")

    def gpu_clock(self, rank, hz):
        if not hasattr(self, "clock"):
            self.clock = self.define.metric_class(
                [
                    self.define.metric_member(
                        "gpu_clock", unit="Hz", value_type=Type.DOUBLE, metric_mode=MetricMode.ABSOLUTE_POINT
                    )
                ]
            )
        self.emit(rank, "metric", self.clock, [hz], location=self.stream(rank, rank, 0))


@contextlib.contextmanager
def job(folder, size, gpus=0, clock_error=None):
    with otf2.writer.open(folder, timer_resolution=10**9, chunk_size_events=256 << 10) as writer:
        if clock_error is not None:
            _otf2.Archive_SetProperty(writer.handle, "GPUWRAP::CLOCK_ERROR_NS", str(clock_error), False)
        played = Job(writer, size, gpus)
        yield played
        for location, events in played.events.items():
            own = writer.event_writer_from_location(location)
            for method, time, arguments in events:
                getattr(own, method)(time + 10**12, *arguments)
