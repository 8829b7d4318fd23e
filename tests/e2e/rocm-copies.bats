#!/usr/bin/env bats
# Copies, fills and allocations, on AMD's runtime and the simulated GPU.
load common
load rocm

# Each call of the scene is in a marker range named "DIRECTION BYTES CALL".
check_kinds() {
    py <<'EOF'
from gputrace import *
agrees_with_simulator()
launches, found = issuers(), collections.defaultdict(list)
for copy in table("out", "copies"):
    found[copy["correlation"]].append(copy)
marked = {id: call for id, call in launches.items() if call.within}
assert len(marked) == 48 and found.keys() <= marked.keys(), len(marked)
for id, call in marked.items():
    direction, size, source = call.within[0].split(" ", 2)
    assert source.startswith(call.name + "(") and len(call.within) == 1, call
    assert sum(copy["bytes"] for copy in found[id]) == int(size), (call, found[id])
    for copy in found[id]:
        assert copy["direction"] == direction and copy["stream"] == ("stream" in source), (call, copy)
        assert copy["source"] == (0 if direction.startswith("device") else -1), (call, copy)
        assert copy["destination"] == (-1 if direction.endswith("host") or "Memset(host" in source else 0), (call, copy)
        assert call.start <= copy["start_ns"] <= copy["end_ns"]
        assert copy["engine"] != "cpu" or copy["end_ns"] <= call.end
assert "nothing lost" in summary("out")
assert {copy["engine"] for copy in table("out", "copies")} == {"dma", "kernel", "cpu"}
transfers = [e for e in events("out") if e.kind in ("RmaPut", "RmaGet")]
assert sorted((e.attributes["correlation id"], e.record.bytes) for e in transfers) == sorted(
    (copy["correlation"], copy["bytes"]) for copy in table("out", "copies"))
EOF
}

kinds() {
    scene copies kinds
    check_kinds
}
@test "each copy and fill has its direction, size and stream, by engine, kernel or CPU" { on system; kinds; }
@test "each copy and fill has its direction, size and stream, by engine, kernel or CPU, on the second ROCm" { on second; kinds; }
@test "each copy and fill has its direction, size and stream, by engine, kernel or CPU, through the SDK" { on sdk; kinds; }

slow_calls() {
    scene copies slow_calls
    py <<'EOF'
from gputrace import *
first, second = sorted(table("out", "copies"), key=lambda copy: copy["start_ns"])
(kernel,), launches = own_kernels(), issuers()
assert first["engine"] == second["engine"] == "cpu"
assert launches[second["correlation"]].start < kernel["end_ns"] <= second["start_ns"]
call = launches[first["correlation"]]
assert first["end_ns"] - first["start_ns"] < first["start_ns"] - call.start, (call, first)
EOF
}
@test "a copy by the CPU starts after its call's setting up and waiting" { on system; slow_calls; }
@test "a copy by the CPU starts after its call's setting up and waiting, on the second ROCm" { on second; slow_calls; }

without_engines() {
    HSA_ENABLE_SDMA=0 HSA_ENABLE_INTERRUPT=0 scene copies kinds
    check_kinds
}
@test "the same holds without copy engines and interrupts" { on system; without_engines; }
@test "the same holds without copy engines and interrupts, on the second ROCm" { on second; without_engines; }

four_streams() {
    scene copies four_streams
    py <<'EOF'
from gputrace import *
launches, copies = issuers(), sorted(table("out", "copies"), key=lambda c: c["correlation"])
assert agrees_with_simulator() == (sum(c["engine"] == "kernel" for c in copies), 400) and not own_kernels()
for stream in range(1, 5):
    own = [c for c in copies if c["stream"] == stream]
    assert [(c["bytes"], c["direction"]) for c in own] == [
        (100000 + 1000 * i + stream, "device_to_host" if i % 2 else "host_to_device") for i in range(100)]
    assert len({(c["thread"], launches[c["correlation"]].location) for c in own}) == 1
    assert all(launches[c["correlation"]].start == c["launch_ns"] for c in own)
assert len({c["correlation"] for c in copies}) == 400
EOF
}
@test "four streams that copy at once keep their own calls" { on system; four_streams; }
@test "four streams that copy at once keep their own calls, on the second ROCm" { on second; four_streams; }
@test "four streams that copy at once keep their own calls, through the SDK" { on sdk; four_streams; }

peers() {
    SIMGPU_GPUS=2 scene copies peers
    py <<'EOF'
from gputrace import *
agrees_with_simulator()
launches = issuers()
found = [(launches[c["correlation"]].name, c["direction"], c["source"], c["destination"], c["bytes"], c["stream"])
         for c in table("out", "copies")]
assert sorted(found) == [("hipMemcpyPeer", "device_to_device", 0, 1, 1 << 20, 0),
                         ("hipMemcpyPeerAsync", "device_to_device", 1, 0, 2 << 20, 1)], found
EOF
    SIMGPU_GPUS=2 scene copies allocations
    py <<'EOF'
from gputrace import *
rows = table("out", "allocations")
expected = [(3, "device", 0), (7, "host", -1), (11, "managed", -1), (5, "device", 1)]
for address, (mib, kind, device) in zip(open("stdout").read().split(), expected, strict=True):
    found = [(r["bytes"], r["kind"], r["device"]) for r in rows if r["address"] == int(address, 16)]
    assert found == [(mib << 20, kind, device), (-mib << 20, kind, device)], found
leaves = [(enter.region, leave.attributes.get("ALLOCATION_SIZE")) for enter, leave, _ in regions()]
assert ("hipHostMalloc", 7 << 20) in leaves and ("hipMallocManaged", 11 << 20) in leaves, leaves
levels = collections.defaultdict(list)
for event in events("out"):
    if event.kind == "Metric" and event.location.startswith("Device memory"):
        levels[event.group].append(event.record.values[0])
steps = [{after - before for before, after in zip([0, *series], series)} for series in levels.values()]
assert any({3 << 20, -3 << 20} <= s for s in steps) and any({5 << 20, -5 << 20} <= s for s in steps), levels
EOF
}
@test "peer copies and allocations have their devices" { on system; peers; }
@test "peer copies and allocations have their devices, on the second ROCm" { on second; peers; }
@test "peer copies and allocations have their devices, through the SDK" { on sdk; peers; }

# as_printed SCENE...: the trace has just the transfers that each scene prints, with and without HIP's workers.
as_printed() {
    for name; do
        for direct in 1 0; do
            echo "$name, AMD_DIRECT_DISPATCH=$direct"
            AMD_DIRECT_DISPATCH=$direct scene cpu_copies "$name"
            py "$direct" <<'EOF'
from gputrace import *
direct, launches, copies = int(sys.argv[1]), issuers(), table("out", "copies")
by_cpu = [copy for copy in copies if copy["engine"] == "cpu"]
assert len(by_cpu) == len(copies) or agrees_with_simulator()
wanted = collections.Counter((call * direct, direction, int(size)) for call, direction, size in map(str.split, open("stdout")))
def key(copy):
    return launches[copy["correlation"]].name if direct else "", copy["direction"], copy["bytes"]
whole = collections.Counter(map(key, by_cpu))
assert whole <= wanted, (whole - wanted, wanted - whole)
missing = collections.Counter()  # the GPU may do the rest in parts
for sign, transfers in (1, wanted.elements()), (-1, map(key, copies)):
    for call, direction, size in transfers:
        missing[call, direction] += sign * size
assert not any(missing.values()), (missing, wanted - whole)
for copy in by_cpu:
    call = launches.get(copy["correlation"])
    assert not call or call.start <= copy["start_ns"] <= copy["end_ns"] <= call.end, (call, copy)
    assert copy["end_ns"] - copy["start_ns"] >= copy["bytes"] // 1000, copy  # a terabyte a second
assert by_cpu and "nothing lost" in summary("out")
EOF
        done
    done
}

@test "what the CPU copies for a graph is there once for each launch" { on system; as_printed replayed mixed_in_graph threads; }
@test "what the CPU copies for a graph is there once for each launch, on the second ROCm" { on second; as_printed replayed mixed_in_graph threads; }
@test "what the CPU copies for a graph is there once for each launch, through the SDK" { on sdk; as_printed replayed mixed_in_graph; }
@test "what the CPU copies follows a graph that is built, updated, cloned or nested" { on system; as_printed built; }
@test "what the CPU copies follows a graph that is built, updated, cloned or nested, on the second ROCm" { on second; as_printed built; }
@test "what the CPU copies for a stream is there, however it is described" { on system; as_printed mixed_in_stream described; }
@test "what the CPU copies for a stream is there, however it is described, on the second ROCm" { on second; as_printed mixed_in_stream described; }

@test "each copy of a batch is there, whether the CPU or the GPU does it" {
    on system
    nm -D "$HIP" | grep -q hipMemcpyBatchAsync || skip "this HIP has no batches"
    as_printed batched
}

@test "kernels, copies and calls can be switched off one by one" {
    on system
    scene kernels graph --kernel-trace=off
    py <<<'from gputrace import *; assert not own_kernels() and len(table("out", "copies")) == 9'
    scene kernels graph --memory-copy-trace=off --memory-allocation-trace=off --hip-runtime-trace=off
    py <<'EOF'
from gputrace import *
assert not table("out", "copies") and not table("out", "allocations") and not issuers()
assert [(k["stream"], k["correlation"]) for k in own_kernels()] == 15 * [(1, -1)]
EOF
}

@test "a program that makes a stream for each operation gets few locations, and keeps each stream's number" {
    on system
    traced /usr/bin/python3 - "$HIP" <<'END'
import ctypes, sys
hip, memory, stream = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL), ctypes.c_void_p(), ctypes.c_void_p()
everything = ctypes.CDLL(None)
assert everything.hipMalloc(ctypes.byref(memory), 1 << 20) == 0
for _ in range(300):
    assert everything.hipStreamCreate(ctypes.byref(stream)) == 0
    assert everything.hipMemsetAsync(memory, 0, 1 << 20, stream) == 0
    assert everything.hipStreamSynchronize(stream) == everything.hipStreamDestroy(stream) == 0
END
    valid out
    py <<'END'
assert sorted(row["stream"] for row in table("out", "copies") if row["direction"] == "fill") == list(range(1, 301))
fills = [e for e in events("out") if e.attributes.get("direction") == "fill"]
assert len({e.location for e in fills}) == 256
assert [e.attributes["stream"] for e in fills if e.location == "HIP[0:other streams]"] == list(range(256, 301))
END
}
