#!/usr/bin/env bats
# Other ways of reaching the runtime, other users of it, and what gpuwrap does when it can't trace.
load common
load rocm

plain_hsa() {
    local program=("$PROGRAMS/plain_hsa" "$PROGRAMS/sim_sleep.co")
    # ROCm 7.2 can't be started a second time, traced or not.
    export STARTS=$((ROCM_MAJOR == 7 ? 1 : 2))
    traced "${program[@]}" full_queue
    valid out
    otf2-print -G out/trace.otf2 | grep '^LOCATION_GROUP .*engine'
    py <<'EOF'
from gputrace import *
starts = int(os.environ["STARTS"])
assert agrees_with_simulator() == (starts * 301, 0) and len(table("out", "devices")) == 1
kernels, pid = sorted(own_kernels(), key=lambda k: k["start_ns"]), table("out", "ranks")[0]["pid"]
assert [k["grid_x"] for k in kernels] == starts * list(range(1, 302))
assert {(k["name"], k["thread"], k["stream"], k["correlation"]) for k in kernels} == {("sim_sleep", pid, -1, -1)}
EOF
    untraced "${program[@]}" own_timing >expected
    traced "${program[@]}" own_timing >stdout
    py <<'EOF'
from gputrace import *
starts = int(os.environ["STARTS"])
assert agrees_with_simulator() == (starts * 3, starts * 5)
for expected, seen in zip(open("expected"), open("stdout"), strict=True):
    assert abs(int(expected) - int(seen)) <= 1, (expected, seen)
EOF
    traced --memory-copy-trace --hsa-core-trace --hsa-amd-trace "${program[@]}" blocking
    valid out
    py <<'EOF'
from gputrace import *
starts = int(os.environ["STARTS"])
launches = issuers()
assert [(launches[c["correlation"]].name, c["direction"], c["bytes"])
        for c in sorted(table("out", "copies"), key=lambda c: c["start_ns"])] == starts * [
    ("hsa_amd_memory_fill", "fill", 4000), ("hsa_memory_copy", "device_to_host", 3000),
    ("hsa_memory_copy", "host_to_host", 2000)]
counts = calls("out")
assert counts["hsa_queue_create"] == starts and counts["hsa_amd_memory_pool_allocate"] == 3 * starts, counts
assert counts["hsa_agent_get_info"] == 2 * starts and "hsa_ext_image_destroy" not in counts, counts
EOF
}
@test "a plain HSA program is traced, and sees its own times" { on system; plain_hsa; }
@test "a plain HSA program is traced, and sees its own times, on the second ROCm" { on second; plain_hsa; }

every_api() {
    scene kernels barriers --sys-trace
    py <<'EOF'
from gputrace import *
assert agrees_with_simulator() == (2, 0)
counts = calls("out")
assert counts["__hipPushCallConfiguration"] == 2 and counts["__hipRegisterFatBinary"] == 1, counts
assert counts["hipEventRecord"] == 600 and not any("signal_load" in name for name in counts), counts
assert [issuers()[k["correlation"]].name for k in own_kernels()] == 2 * ["hipLaunchKernel"]
assert any(enter.region == "hsa_queue_create" and within == ["hipStreamCreateWithFlags"] for enter, _, within in regions())
EOF
    traced --hsa-image-trace "$PROGRAMS/plain_hsa" "$PROGRAMS/sim_sleep.co" blocking
    py <<<'assert calls("out") == {"hsa_ext_image_destroy": 1}, calls("out")'
    scene kernels observations --hip-runtime-trace
    py <<<'assert calls("out")["hipGetLastError"] == 4 and calls("out")["hipEventQuery"] == 1'
}
@test "the HSA, compiler and state-reading calls are traced on request" { on system; every_api; }
@test "the HSA, compiler and state-reading calls are traced on request, on the second ROCm" { on second; every_api; }

every_function() {
    traced with-stubs "$HIP" | sort >wrapped
    nm -D --defined-only --without-symbol-versions "$HIP" | awk '{ print $3 }' | grep -E '^(__|_Z[0-9]+)?hip[A-Z]' |
        grep -vE 'ActivityCallback|ApiCallback|TracerCallback|GetCmdName|GetPCH|CreateChannelDesc' | sort >exported
    (($(wc -l <exported) > 300))
    diff <(comm -12 wrapped exported) exported
}
@test "the table has every function that HIP exports" { on system; every_function; }
@test "the table has every function that HIP exports, on the second ROCm" { on second; every_function; }

from_python() {
    traced /usr/bin/python3 -c "
import ctypes
library = ctypes.CDLL('$PROGRAMS/libkernels.so', ctypes.RTLD_LOCAL)
for x in 1, 2, 3:
    library.launch_from_library(x)
assert library.hipDeviceSynchronize() == 0"
    valid out
    py <<'EOF'
from gputrace import *
assert agrees_with_simulator() == (3, 0)
assert [(k["grid_x"], issuers()[k["correlation"]].name) for k in own_kernels()] == [
    (x, "hipLaunchKernel") for x in (1, 2, 3)]
EOF
}
@test "HIP loaded with RTLD_LOCAL by Python is traced" { on system; from_python; }
@test "HIP loaded with RTLD_LOCAL by Python is traced, on the second ROCm" { on second; from_python; }

by_handle() {
    traced /usr/bin/python3 "$TESTS/rocm/by_handle.py" "$1" "$HIP" "$PROGRAMS/sim_sleep.co"
    valid out
    py <<'EOF'
from gputrace import *
assert [(k["grid_x"], issuers()[k["correlation"]].name) for k in own_kernels()] == [
    (x, "hipModuleLaunchKernel") for x in range(1, 6)]
assert calls("out")["hipStreamSynchronize"] == 1 and "nothing lost" in summary("out")
EOF
}
@test "calls through HIP's handle are traced, and linked to their kernels" { on system; by_handle handle; }
@test "calls through hipGetProcAddress are traced, and linked to their kernels" { on later; by_handle address; }

rocrand() {
    need_built tests/rocm/random_numbers rocRAND
    traced "$PROGRAMS/random_numbers"
    valid out
    py <<'EOF'
from gputrace import *
kernels, copies = agrees_with_simulator()
launches = issuers()
assert kernels >= 9 and copies >= 1 and all("rocrand" in k["name"] for k in own_kernels())
assert len({k["correlation"] for k in own_kernels()}) == calls("out")["hipLaunchKernel"] >= 9
assert all(launches[c["correlation"]].name.startswith("hipMem") for c in table("out", "copies"))
EOF
}
@test "rocRAND's kernels and copies equal the simulator's log" { on system; rocrand; }
@test "rocRAND's kernels and copies equal the simulator's log, on the second ROCm" { on second; rocrand; }

rccl() {
    need_built tests/rocm/rccl_user mpicc
    RANKS=4 traced "$PROGRAMS/rccl_user"
    valid out
    py <<'EOF'
from gputrace import *
assert agrees_with_simulator() == (4 * 3 * 7, 0)
counts = calls("out")
assert (counts["ncclSend"], counts["ncclRecv"], counts["ncclGroupEnd"], counts["ncclAllToAll"]) == (24, 12, 16, 12)
launches = issuers()
for rank in range(4):
    kernels = [k for k in own_kernels() if k["rank"] == rank]
    assert [launches[k["correlation"]].within for k in kernels] == 3 * [
        ["ncclAllReduce"], ["ncclGroupEnd"], ["ncclBroadcast"], ["ncclReduce"], ["ncclAllToAll"], ["ncclAllGather"],
        ["ncclAllToAllv"]]
    own = [e for e in events("out") if e.process == f"MPI Rank {rank}"]
    assert [(e.record.receiver, e.record.msg_length) for e in own if e.kind == "MpiIsend"] == 3 * [
        ((rank + 1) % 4, 4 * (10 + rank))]
    assert [e.record.sender for e in own if e.kind == "MpiIrecv"] == 3 * [(rank - 1) % 4]
    ends = [e for e in own if e.kind == "NonBlockingCollectiveComplete"]
    found = [(str(e.record.collective_op).split(".")[-1], len(e.record.communicator.group.members),
              e.record.size_sent, e.record.size_received) for e in ends]
    assert found == 3 * [("ALLREDUCE", 4, 3200, 3200), ("BCAST", 2, 200 * (rank >= 2), 100),
                         ("REDUCE", 4, 30, 120 * (rank == 2)), ("ALLTOALL", 4, 80, 80),
                         ("ALLGATHER", 4, 28, 28), ("ALLTOALLV", 4, 40, 16 * (rank + 1))], found
    collective_kernels = [k for i, k in enumerate(kernels) if i % 7 != 1]
    assert all(k["end_ns"] <= e.time for k, e in zip(collective_kernels, ends, strict=True))
EOF
}
@test "RCCL's operations complete when their kernels have ended" { on system; rccl; }
@test "RCCL's operations complete when their kernels have ended, on the second ROCm" { on second; rccl; }
@test "RCCL's operations complete when their kernels have ended, through the SDK" { on sdk; rccl; }

@test "RCCL's messages and collectives stay paired while one rank is paused" {
    need_built tests/rocm/rccl_user mpicc
    PAUSES=1 RANKS=4 traced "$PROGRAMS/rccl_user"
    valid out >checked
    has "$(<checked)" " messages=12 "
}

@test "RCCL calls whose messages can't be told keep their kernels, and the summary says so" {
    on system
    need_built tests/rocm/rccl_user mpicc
    RANKS=1 traced "$PROGRAMS/rccl_user" within_process
    valid out
    grep RCCL out/summary.txt
    py <<<'assert calls("out")["ncclAllReduce"] == 2 and len(table("out", "kernels")) == 1'
    AMD_DIRECT_DISPATCH=0 RANKS=4 traced "$PROGRAMS/rccl_user"
    valid out
    grep 'their kernels were not seen' out/summary.txt
    py <<'EOF'
from gputrace import *
assert agrees_with_simulator() == (4 * 3 * 7, 0)
assert not any(event.kind.startswith(("MpiI", "NonBlocking")) for event in events("out"))
EOF
}

@test "a runtime that does not load the plugin gets a warning" {
    on system
    ((ROCM_MAJOR == 5)) || skip "this ROCm finds the plugin anyway"
    traced env -u HSA_TOOLS_LIB "$PROGRAMS/kernels" paused
    py <<<'assert calls("out")["hipLaunchKernel"] == 2 and not table("out", "kernels")'
    grep 'kernels were launched, but none was seen to run' out/summary.txt
}

@test "a later runtime finds the plugin without HSA_TOOLS_LIB" {
    on second
    traced env -u HSA_TOOLS_LIB "$PROGRAMS/kernels" attributes
    py <<<'from gputrace import *; assert agrees_with_simulator() == (9, 0)'
}

@test "an unknown layout, or a tool that has the queues, leaves the host side and says so" {
    on system
    # shellcheck disable=SC2016
    local first=(sh -c 'HSA_TOOLS_LIB="$0 $HSA_TOOLS_LIB" exec "$@"' "$PROGRAMS/libother_tool.so")
    OTHER_TOOL=future traced "${first[@]}" "$PROGRAMS/kernels" graph
    valid out
    grep 'unknown layout' out/summary.txt
    py <<<'assert calls("out")["hipGraphLaunch"] == 3 and not table("out", "kernels") + table("out", "copies")'

    traced "${first[@]}" "$PROGRAMS/kernels" graph >stdout
    grep queue stdout
    grep 'libother_tool.so intercepts them' out/summary.txt
    py <<'EOF'
import os, simlog
by_engine = [row["bytes"] for row in simlog.log(f"truth.{table('out', 'ranks')[0]['pid']}.tsv") if row["kind"] == "copy"]
assert not table("out", "kernels") and [(c["engine"], c["bytes"]) for c in table("out", "copies")] == [("dma", n) for n in by_engine]
assert by_engine == 3 * [65536] or os.environ["ROCM_MAJOR"] == "7"  # which copies that with a kernel
EOF
}

@test "a program that looks for GPU libraries finds none, but for the markers" {
    gpuwrap -d out "$PROGRAMS/optional_libraries"
    py <<<'assert calls("out") == {"no library": 1}'
}

@test "rocDecode is traced on request, and an exception closes the calls that it passes" {
    need_built tests/rocm/decoder "a C++ compiler"
    run -0 --separate-stderr gpuwrap -d out --rocdecode-trace "$PROGRAMS/decoder"
    [[ $output == "caught at frame 2" ]]
    valid out
    py <<'EOF'
from gputrace import *
parse, decode = ("rocDecParseVideoData", []), ("rocDecDecodeFrame", ["rocDecParseVideoData"])
assert [(enter.region, within) for enter, _, within in regions()] == [parse, *3 * [decode], parse, decode]
assert not any("unfinished" in leave.attributes for _, leave, _ in regions())
EOF
    gpuwrap -d quiet "$PROGRAMS/decoder"
    py <<<'assert not calls("quiet")'
}
