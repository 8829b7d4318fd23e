#!/usr/bin/env bats
# A private two-node Slurm on loopback. The nodes' clocks are 1000 s apart.
# shellcheck disable=SC2154,SC2016 # bats sets $stderr; the quoted $ are meant for other shells
load subjects

setup_file() {
    CLUSTER=$(mktemp -d /tmp/gpuwrap-slurm.XXXXXX)
    export CLUSTER
    local status=0
    CLUSTER_CONF=$'KillWait=2\nSchedulerParameters=batch_sched_delay=0' slurm-up "$CLUSTER" 2 2>"$BATS_FILE_TMPDIR/why" 3>&- || status=$?
    cat "$BATS_FILE_TMPDIR/why"
    ((status == 0 || status == 77))
}

teardown_file() {
    [[ ! -e $CLUSTER/env ]] || slurm-down "$CLUSTER"
    rm -rf "$CLUSTER"
}

setup() {
    [[ -e $CLUSTER/env ]] || skip "$(<"$BATS_FILE_TMPDIR/why")"
    need_open_mpi
    # shellcheck disable=SC1091
    . "$CLUSTER/env"
    cd "$BATS_TEST_TMPDIR" || return
    ulimit -c 0
}

need_plugin() {
    [[ -f $BUILD/lib/gpuwrap/gpuwrap-slurm.so ]] || skip "the plugin needs Slurm's headers"
    echo "optional $BUILD/lib/gpuwrap/gpuwrap-slurm.so" >"$CLUSTER/plugstack.conf"
}

# placed DIR NODE...: the ranks ran on these nodes, in order.
placed() {
    py "$@" <<'END'
nodes = [row["name"] for row in table(sys.argv[1], "nodes")]
found = [(row["rank"], nodes[row["node"]]) for row in table(sys.argv[1], "ranks")]
assert found == list(enumerate(sys.argv[2:])), found
END
}

trace_example() { # CLOCK SOURCE
    need_example
    run -0 --separate-stderr srun -N2 -n4 --ntasks-per-node=2 --mpi=pmix "--export=ALL,LD_PRELOAD=$SIMULATOR,SIMGPU_LOG=truth.%p.tsv" gpuwrap --clock-source "$1" "$STENCIL"
    [[ $(grep -c '^gpuwrap:' <<<"$stderr") == 1 ]]
    has "$stderr" "4 of 4 ranks on 2 nodes"
    has "$stderr" "nothing lost, clocks within"
    valid gpuwrap-stencil-*
    placed gpuwrap-stencil-* n1 n1 n2 n2
    py gpuwrap-stencil-* <<'END'
import simlog
assert min(simlog.compare(sys.argv[1], "truth.%p.tsv")) >= 400
everything = events(sys.argv[1])
calls_by_id = {e.attributes["correlation id"]: e for e in everything
               if e.kind == "Enter" and "correlation id" in e.attributes and not e.location.startswith("HIP[")}
operations = [e for e in everything if e.location.startswith("HIP[") and e.kind in ("Enter", "RmaGet", "RmaPut")]
assert len(operations) >= 2000
for operation in operations:
    call = calls_by_id[operation.attributes["correlation id"]]
    assert call.process == operation.process and call.time <= operation.time
    assert ("Launch" if operation.kind == "Enter" else "Memcpy") in call.region, (call, operation)
END
}

@test "srun: the example on two nodes, by the raw clock, equals the simulator's log" {
    trace_example raw
}

@test "srun: the example on two nodes, by the cycle counter, equals the simulator's log" {
    grep -qw tsc /sys/devices/system/clocksource/clocksource0/available_clocksource || skip "no steady cycle counter"
    trace_example cycles
}

@test "srun: ranks without MPI get one archive on one clock" {
    srun -N2 -n2 gpuwrap -d out --clock-source raw "$SUBJECT" nap
    valid out
    placed out n1 n2
    py <<'END'
attributes = h5py.File("out/trace.h5").attrs
assert attributes["clock_method"] == "UDP exchange" and attributes["launcher"] == "Slurm"
assert max(row["end_ns"] for row in table("out", "ranks")) < 100e9
END
}

@test "scancel --signal reaches each task once" {
    start srun -J signalled -N2 -n2 gpuwrap -d out.d "$SUBJECT" signals
    await test -e ready0 -a -e ready1
    scancel --signal=USR1 --name=signalled
    finish_after_signals 2
    diff out - <<<$'signal 10: 1\nsignal 10: 1'
}

hang() {
    start_hang srun -J hanging -N2 -n3 --mpi=pmix gpuwrap --clock-source raw
}

no_job_left() {
    [[ -z $(squeue -h) ]]
}

shows_hang() {
    await no_job_left
    gpuwrap merge out.d
    valid out.d --allow-truncated
    has "$(<out.d/summary.txt)" "rank 2 in MPI_Recv from 0"
    [[ $(count_of out.d MPI_Sendrecv) == 30 ]]
}

@test "a cancelled job, which gets SIGTERM as at its time limit, keeps its trace" {
    hang
    scancel --name=hanging
    finish
    shows_hang
}

@test "a step that is killed with no warning keeps its trace" {
    hang
    scancel "$(squeue -h --name=hanging -o %A).0"
    finish
    shows_hang
    has "$(<out.d/summary.txt)" "the job was killed"
}

@test "mpirun inside sbatch has mpirun's ranks, and array tasks are launches of their own" {
    sbatch -n2 --array=1-2 --wrap "$MPIRUN --mca plm isolated -H localhost:2 -n 2 gpuwrap -d nested '$SUBJECT' regions 1
                                   srun gpuwrap -d step '$SUBJECT' regions 1"
    await no_job_left
    py nested* step* <<'END'
assert len(sys.argv[1:]) == 4, sys.argv
for directory in sys.argv[1:]:
    assert h5py.File(f"{directory}/trace.h5").attrs["launcher"] == ("Slurm" if "step" in directory else "Open MPI")
    assert [calls(directory, row["rank"])["work"] for row in table(directory, "ranks")] == [1, 1]
END
}

@test "a heterogeneous step is one launch" {
    salloc -n1 : -n2 srun gpuwrap -d out "$SUBJECT" regions 1 : gpuwrap -d out "$SUBJECT" regions 2
    has "$(<out/summary.txt)" "3 of 3 ranks"
    [[ $(echo out*) == out ]]
    py <<<'assert [calls("out", rank)["work"] for rank in range(3)] == [1, 2, 2]'
}

@test "srun --gpuwrap traces the example, and takes options" {
    need_example
    need_plugin
    srun -N2 -n4 --ntasks-per-node=2 --mpi=pmix "--export=ALL,LD_PRELOAD=$SIMULATOR,SIMGPU_LOG=truth.%p.tsv" --gpuwrap="-d 'my results' -o run" "$STENCIL" 10
    check-archive "my results/run.otf2"
    py <<<'assert len(table("my results", "kernels", "run")) == 40'
    run -0 srun -n1 "$SUBJECT" regions 1
    [[ $output == "result 42" ]]
}

@test "sbatch --gpuwrap traces the steps and not the script" {
    need_plugin
    sbatch --gpuwrap -n2 --wrap "srun '$SUBJECT' named 'a b'"
    await no_job_left
    [[ $(echo gpuwrap-*) == gpuwrap-subject-*.0 && $(count_of gpuwrap-* "a b") == 2 ]]
}
