#!/usr/bin/env bats
# Queues that are full, batches that wrap around a ring, and the queues and packets of later releases.
load common
load rocm

# under_pressure SCENE THREADS ROUNDS KERNELS: each thread ran kernels 1 to KERNELS, ROUNDS times.
under_pressure() {
    traced "$PROGRAMS/pressure" "$1"
    otf2-print --silent -Werror out/trace.otf2
    py "${@:2}" <<'EOF'
from gputrace import *
threads, rounds, count = map(int, sys.argv[1:])
agrees_with_simulator()
assert "nothing lost" in summary("out")
by_thread = collections.defaultdict(list)
for kernel in sorted(own_kernels(), key=lambda k: k["start_ns"]):
    by_thread[kernel["thread"], kernel["stream"], kernel["grid_y"]].append(kernel)
assert sorted(y for _, _, y in by_thread) == list(range(1, threads + 1)), by_thread.keys()
for kernels in by_thread.values():
    assert [k["grid_x"] for k in kernels] == rounds * list(range(1, count + 1))
    links = [k["correlation"] for k in kernels]
    assert links == sorted(links) and links[0] > 0 and len(set(links)) == (rounds if rounds > 1 else count)
EOF
}

far_ahead() {
    under_pressure launches 1 1 40000
    under_pressure small_graph 1 80 500
    under_pressure large_graph 1 2 20000
}
@test "a host that is more than a queue ahead runs, and all its kernels are linked" { on system; far_ahead; }
@test "a host that is more than a queue ahead runs, and all its kernels are linked, on the second ROCm" { on second; far_ahead; }
@test "a host that is more than a queue ahead runs, beside an idle SDK" { on idle_sdk; under_pressure small_graph 1 80 500; }

graph_threads() {
    GPU_MAX_HW_QUEUES=2 under_pressure graph_threads 6 20 500
}
@test "threads that replay graphs on shared queues keep their own kernels" { on system; graph_threads; }
@test "threads that replay graphs on shared queues keep their own kernels, on the second ROCm" { on second; graph_threads; }
@test "threads that replay graphs on shared queues keep their own kernels, through the SDK" { on sdk; graph_threads; }

# in_order SCENE COUNT [OPTION...]: a scene of hsa_queues, whose kernels' grids count from 1.
in_order() {
    traced "${@:3}" -- "$PROGRAMS/hsa_queues" "$PROGRAMS/sim_sleep.co" "$1" >stdout
    valid out
    py "$2" <<'EOF'
from gputrace import *
count = int(sys.argv[1])
assert agrees_with_simulator() == (count, 0) and "nothing lost" in summary("out")
assert [k["grid_x"] for k in sorted(own_kernels(), key=lambda k: k["start_ns"])] == list(range(1, count + 1))
EOF
}
@test "a batch of 700 packets may wrap around the ring's end" { on system; in_order wrapped_batches 5601; }
@test "a batch of 700 packets may wrap around the ring's end, on the second ROCm" { on second; in_order wrapped_batches 5601; }
@test "a batch of 700 packets may wrap around the ring's end, through the SDK" { on sdk; in_order wrapped_batches 5601; }

@test "a program can fill its queue before it lets the queue run" { on later; in_order gated 1050; }
@test "a program can fill its queue before it lets the queue run, through the SDK" { on sdk; in_order gated 1050; }

@test "a device's cooperative queue outlives each of its users" { on system; in_order cooperative 3; }
@test "a device's cooperative queue outlives each of its users, on the second ROCm" { on second; in_order cooperative 3; }

@test "AMD's extended dispatch packet is a kernel" {
    on later
    traced "$PROGRAMS/hsa_queues" "$PROGRAMS/sim_sleep.co" extended_dispatch
    py <<'EOF'
from gputrace import *
assert agrees_with_simulator() == (1, 0)
assert [(k["name"], simlog.size(k, "grid"), simlog.size(k, "workgroup")) for k in own_kernels()] == [
    ("sim_sleep", (5 * 2 * 8, 6 * 3 * 4, 7 * 1 * 2), (8, 4, 2))]
EOF
}

@test "queues from hsa_amd_queue_create are traced, and keep their priority and CU mask" {
    on later
    in_order later_queues 2 --preload "$PROGRAMS/liblater_runtime.so"
    [[ $(<stdout) == $'priority 2\nmask 32 f0' ]]
}

@test "each operation of a batch copy is traced, with one signal or many" {
    on later
    traced --preload "$PROGRAMS/liblater_runtime.so" -- "$PROGRAMS/hsa_queues" "$PROGRAMS/sim_sleep.co" later_batches
    valid out
    py <<'EOF'
from gputrace import *
copies, up = table("out", "copies"), "host_to_device"
assert sorted((c["bytes"], c["direction"]) for c in copies) == sorted(
    2 * [(400000, up), (1000 + 2000, up), (2 * 700, up), (640, up), (64, "device_to_host"), (900, up)] + [(500000, up)]), copies
ran = [row for row in simlog.log(next(pathlib.Path().glob("truth.*.tsv"))) if row["kind"] == "copy"]
assert sum(c["bytes"] for c in copies) == sum(row["bytes"] for row in ran) and "nothing lost" in summary("out")
(copy,), (row,) = ([row for row in rows if row["bytes"] == 500000] for rows in (copies, ran))
assert abs(copy["end_ns"] - copy["start_ns"] - row["end"] + row["start"]) <= simlog.TOLERANCE_NS
EOF
}
