#!/usr/bin/env bats
# Calls end where they ended, and keep the place that they were made from.
load mpi

@test "a call that an exception or a jump leaves ends there, and one that goes on after a jump is whole" {
    for abi in openmpi mpich; do
        use $abi
        "${MPICC/mpicc/mpicxx}" -g -O1 -o leaving "$TESTS/mpi/leaving.cpp" -ldl
        for how in throw jump jump-within; do
            # Debian builds MPICH so that no exception passes it.
            [[ $how != throw ]] || launch 1 ./leaving throw &>/dev/null || continue
            run -0 trace 1 ./leaving $how
            has "$output" "nothing lost"
            valid out
            py $how <<'EOF'
found = events("out")
assert not any("unfinished" in e.attributes for e in found)
for name in "MPI_Send", "MPI_Pack_size":
    enter, leave = (e for e in found if e.region == name)
    later = next(e for e in found if e.kind == "Enter" and e.time > leave.time)
    assert later.time - leave.time >= 0.3e9, name
    assert sys.argv[1] != "jump-within" or leave.time - enter.time >= 0.1e9, name
EOF
        done
    done
}

@test "calls of user-level threads keep their lengths and messages, when they overlap or change thread" {
    use openmpi
    "$MPICC" -g -O1 -pthread -rdynamic -o fibers "$TESTS/mpi/fibers.c" "${WITH_ROCTX[@]}"
    export OMPI_MCA_mpi_yield_when_idle=1
    trace 2 ./fibers overlapping >made
    valid out
    py <<'EOF'
assert "nothing lost" in summary("out")
made = {int(tag): float(seconds) for tag, seconds in map(str.split, open("made"))}
own = [e for e in events("out") if e.region == "MPI_Wait"]
for location in {e.location for e in own}:
    enter, message, leave = (e for e in own if e.location == location)
    assert 0 <= made.pop(message.record.msg_tag) - (leave.time - enter.time) / 1e9 < 0.1, location
assert not made
EOF
    trace 2 ./fibers moving >made
    valid out
    py <<'EOF'
assert "nothing lost" in summary("out")
counts, found = calls("out", 0), events("out")
assert (counts["MPI_Wait"], counts["MPI_Send"], counts["other work"]) == (300, 300, int(open("made").read()))
assert [e.region for e in found if e.kind == "MpiIrecv"] == ["MPI_Wait"] * 600
assert any(e.location.startswith("Overlapping calls") for e in found), "no call changed its thread"
EOF
}

@test "calls from a library that is loaded where another was are that library's" {
    use openmpi
    "${MPICC/mpicc/mpicxx}" -g -O1 -o leaving "$TESTS/mpi/leaving.cpp" -ldl
    for name in alpha omega; do
        echo -e "#include <mpi.h>\nvoid $name(void) { MPI_Barrier(MPI_COMM_WORLD); }" >$name.c
        "$MPICC" -g -O0 -shared -fPIC -o $name.so $name.c
    done
    run -0 trace 1 ./leaving reload
    has "$output" "same address"
    py <<'EOF'
sites = [e.attributes["call site"].region.name for e in events("out") if e.kind == "Enter" and e.region == "MPI_Barrier"]
assert sites == ["alpha"] * 3 + ["omega"] * 5, sites
EOF
}

@test "a wait in a probe is a wait for the sender, though the size is asked before the receive" {
    use openmpi
    cat >probe.c <<'EOF'
#include <mpi.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    int rank, count;
    MPI_Status status;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 5; i++)
        if (rank) {
            MPI_Probe(0, 0, MPI_COMM_WORLD, &status);
            MPI_Get_count(&status, MPI_INT, &count);
            MPI_Recv(&count, count, MPI_INT, 0, 0, MPI_COMM_WORLD, &status);
        } else {
            usleep(100000);
            MPI_Send(&i, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        }
    MPI_Finalize();
}
EOF
    "$MPICC" -o probe probe.c
    run -0 trace 2 ./probe
    has "$output" "Rank 0"
    PYTHONPATH=$PYTHONPATH:$TESTS/analysis py <<<'from reports import *; assert by(report("out")["waits"])["late_sender"] > 0.25'
}

@test "an MPI process that dies within a script fails the run, and notes name their own program's rank" {
    use mpich
    cat >dying.c <<'EOF'
#include <mpi.h>
#include <signal.h>
int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (argc > 1)
        raise(SIGKILL);
    MPI_Finalize();
}
EOF
    "$MPICC" -o dying dying.c
    run -0 gpuwrap -d well sh -c './dying; ./dying; true'
    has "$output" "nothing lost"
    # The second is never reaped.
    run -0 gpuwrap -d out sh -c './dying; exec python3 -c "import os, sys; os.waitid(os.P_PID, os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), os.WEXITED | os.WNOWAIT)" ./dying now'
    has "$output" INCOMPLETE
    has "$output" "rank 0 of program 2: an MPI process ended without MPI_Finalize"
    [[ $output != *outlived* ]]
    run -1 gpuwrap diff --fail-above 500 well out
}
