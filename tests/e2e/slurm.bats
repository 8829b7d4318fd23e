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
    : >"$CLUSTER/plugstack.conf"
    cd "$BATS_TEST_TMPDIR" || return
    ulimit -c 0
}

# with_mpi talker|stencil|stencil-rccl: has srun start MPI, and links that program here. Open MPI
# needs Slurm's PMIx plugin; where Slurm lacks it, the program is linked with MPICH instead.
with_mpi() {
    local built=$BUILD/share/examples/$1
    local parts=("$TESTS/../share/examples/stencil.c" "$BUILD/share/examples/${1/stencil/slab}.o" -lamdhip64 -lstdc++)
    [[ $1 != *-rccl ]] || parts+=(-DWITH_RCCL -lrccl)
    [[ $1 != talker ]] || built=$TALKER parts=(-D_GNU_SOURCE "$TESTS/programs/talker.c")
    if [[ $(srun --mpi=list 2>&1) == *pmix* ]]; then
        export SLURM_MPI_TYPE=pmix
        ln -s "$built" .
    else
        command -v mpicc.mpich >/dev/null || skip "this Slurm has no PMIx plugin, and there is no MPICH"
        export SLURM_MPI_TYPE=pmi2 UCX_TLS=self,tcp UCX_NET_DEVICES=lo
        # MPICH 5 pads its address with uninitialised memory, which can overrun a line of Slurm's PMI
        # unless it is zeros. These make malloc leave zeros, also in chunks that it would cache.
        export MALLOC_PERTURB_=255 GLIBC_TUNABLES=glibc.malloc.tcache_count=0
        mpicc.mpich -w -g -rdynamic -o "$1" "$TESTS/mpi/one_host.c" "${parts[@]}"
    fi
}

need_plugin() {
    [[ -f $BUILD/lib/gpuwrap/gpuwrap-slurm.so ]] || skip "the plugin needs Slurm's headers"
    echo "optional $BUILD/lib/gpuwrap/gpuwrap-slurm.so" >"$CLUSTER/plugstack.conf"
}

need_pmix() {
    [[ $SLURM_MPI_TYPE == pmix ]] || skip "this Slurm has no PMIx plugin, and here MPICH overruns a line of its PMI"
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
    with_mpi stencil
    run -0 --separate-stderr srun -N2 -n4 --ntasks-per-node=2 "--export=ALL,LD_PRELOAD=$SIMULATOR,SIMGPU_LOG=truth.%p.tsv" gpuwrap --clock-source "$1" ./stencil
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
    # HIP makes some copies with kernels of its own.
    is_launched = operation.kind == "Enter" and not operation.region.startswith("__amd_rocclr_copy")
    assert ("Launch" if is_launched else "Memcpy") in call.region, (call, operation)
END
}

@test "srun: the example on two nodes, by the raw clock, equals the simulator's log" {
    trace_example raw
}

@test "srun: the example on two nodes, by the cycle counter, equals the simulator's log" {
    grep -qw tsc /sys/devices/system/clocksource/clocksource0/available_clocksource || skip "no steady cycle counter"
    trace_example cycles
}

@test "srun: the example with AMD's own RCCL on two ranks has its messages, and equals the simulator's log" {
    need_example
    need_built share/examples/stencil-rccl RCCL
    with_mpi stencil-rccl
    export NCCL_P2P_DISABLE=1 # simulated GPUs share no memory between processes
    export SIMGPU_GPUS=2 SIMGPU_PEERS=2 SIMGPU_VRAM_MB=8192 SIMGPU_LOG=truth.%p.tsv
    srun -N1 -n2 "--export=ALL,LD_PRELOAD=$SIMULATOR" \
        sh -c 'ROCR_VISIBLE_DEVICES=$SLURM_LOCALID exec gpuwrap -d out ./stencil-rccl 20'
    valid out
    has "$(<out/summary.txt)" "nothing lost"
    PYTHONPATH+=:$TESTS/rocm py <<'END'
from gputrace import *
print(agrees_with_simulator())
launches = issuers()
for rank in 0, 1:
    kernels = [k for k in own_kernels() if k["rank"] == rank]
    assert [launches[k["correlation"]].within for k in kernels] == 20 * [["ncclGroupEnd"], []]
    assert all(k["name"].startswith("ncclDevKernel") for k in kernels[::2])
    own = [e for e in events("out") if e.process == f"MPI Rank {rank}"]
    assert [(e.record.receiver, e.record.msg_length) for e in own if e.kind == "MpiIsend"] == 40 * [(1 - rank, 65536)]
    assert [(e.record.sender, e.record.msg_length) for e in own if e.kind == "MpiIrecv"] == 40 * [(1 - rank, 65536)]
END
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
    with_mpi talker
    TALKER=./talker start_hang srun -J hanging -N2 -n3 gpuwrap --clock-source raw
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
    has "$(<err)" "run: gpuwrap merge out.d"
    shows_hang
}

@test "a step that is killed with no warning keeps its trace" {
    hang
    scancel "$(squeue -h --name=hanging -o %A).0"
    finish
    shows_hang
    grep -Eq "the job was killed|killed, together with gpuwrap" out.d/summary.txt # if the recorders are spared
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

@test "the programs of srun --multi-prog share the default directory" {
    cp "$SUBJECT" other
    printf '%s\n' "0 gpuwrap $SUBJECT regions 1" "1 gpuwrap ./other regions 2" >programs
    srun -n2 --multi-prog programs
    [[ $(count_of gpuwrap-* work) == 3 && $(echo gpuwrap-* | wc -w) == 1 ]]
}

@test "srun: a rank that aborts the job says where the records are" {
    with_mpi talker
    run ! srun -n3 gpuwrap -d out ./talker 5 abort
    has "$output" "what was recorded is in out"
    await no_job_left
    gpuwrap merge out
    valid out --allow-truncated
}

@test "srun --gpuwrap traces the example, and takes options" {
    need_example
    need_plugin
    with_mpi stencil
    need_pmix
    srun -N2 -n4 --ntasks-per-node=2 "--export=ALL,LD_PRELOAD=$SIMULATOR,SIMGPU_LOG=truth.%p.tsv" --gpuwrap="-d 'my results' -o run" ./stencil 10
    check-archive "my results/run.otf2"
    py <<<'assert sum("diffuse" in row["name"] for row in table("my results", "kernels", "run")) == 40'
    run -0 srun -n1 "$SUBJECT" regions 1
    [[ $output == "result 42" ]]
}

@test "srun --gpuwrap traces the copy that --bcast makes, in a folder or under a name" {
    need_plugin
    mkdir copies
    srun -N2 -n2 --bcast="$PWD/copies/" --gpuwrap="-d folder" "$SUBJECT" regions 3
    srun -N1 -n2 --bcast="$PWD/copies/app" --gpuwrap="-d name" "$SUBJECT" regions 4
    [[ $(count_of folder work) == 6 && $(count_of name work) == 8 ]]
}

@test "sbatch --gpuwrap traces the steps and not the script" {
    need_plugin
    sbatch --gpuwrap -n2 --wrap "srun '$SUBJECT' named 'a b'"
    await no_job_left
    [[ $(echo gpuwrap-*) == gpuwrap-subject-*.0 && $(count_of gpuwrap-* "a b") == 2 ]]
}

# by_default [OPTION...]: the plugin is on for all jobs, with the folder "site".
by_default() {
    need_plugin
    mkdir -p site
    echo "optional $BUILD/lib/gpuwrap/gpuwrap-slurm.so site=$PWD/site --clock-interface lo $*" >"$CLUSTER/plugstack.conf"
}

nothing_at_site() {
    [[ -z $(find site -mindepth 2) ]]
}

is_listed() {
    [[ $(gpuwrap jobs --json site | tee list) != "[]" ]]
}

@test "by default: a hung job reports itself once, top shows it, and jobs lists it afterwards" {
    by_default --hang-after 1
    with_mpi talker
    need_pmix
    start srun -J hanging -N2 -n3 ./talker 10 hang
    await grep -q "To watch it" err
    folder=$PWD/site/root/$(squeue -h --name=hanging -o %A).0
    has "$(<err)" "gpuwrap top $folder"
    has "$(<err)" "The suspect is rank 2 (n2)"
    # Its next views come after each recorder has had further chances to speak.
    gpuwrap top --json "$folder" | head -n 3 >views
    gpuwrap top --once --json "$folder" >view
    run ! is_listed
    scancel --name=hanging
    finish
    [[ $(grep -c "seems to hang" err) == 1 ]]
    await is_listed
    py "$folder" <<'EOF'
import json
view, first = json.load(open("view")), json.loads(open("views").readline())
assert (view["ranks"], view["nodes"], view["hung"], view["suspect"]) == (3, 2, True, 2), view
assert [(g["ranks"], g["call"]) for g in view["groups"]] == [([0, 1], "MPI_Allreduce"), ([2], "MPI_Recv")], view
assert view["seconds"] > first["seconds"]
[job] = json.load(open("list"))
assert sys.argv[1].endswith(job["directory"]) and (job["kind"], job["nodes"], job["user"]) == ("hang", 2, "root"), job
assert job["wasted_node_hours"] >= 2 * 2 / 3600, job
EOF
}

@test "by default: a healthy job is silent and leaves one file, and other steps leave nothing" {
    by_default
    with_mpi talker
    need_pmix
    run -5 --separate-stderr srun -Q -N2 -n2 sh -c 'cat; exit 5' <<<input
    [[ $output == $'input\ninput' && $stderr != *gpuwrap* ]]
    nothing_at_site
    run -0 --separate-stderr srun -Q -N2 -n3 ./talker 5
    [[ $output == "highest rank 2" && -z $stderr ]]
    [[ $(find site -type f) == site/root/*.0/trace.summary ]]
    has "$(gpuwrap report site/root/*)" "3 of 3 ranks on 2 nodes"
}

@test "by default: a user can opt out, and a missing program gets Slurm's own answer" {
    by_default
    local says=(-Q sh -c 'echo "${GPUWRAP_PROBE:+on}${GPUWRAP_PLUGIN_OPTIONS:+left over}"')
    [[ $(srun "${says[@]}") == on ]]
    [[ -z $(srun --gpuwrap=off "${says[@]}") && -z $(GPUWRAP_OFF=1 srun "${says[@]}") ]]
    sbatch --gpuwrap=off -o said --wrap 'srun sh -c "echo \${GPUWRAP_PROBE:-off}"'
    await test -s said
    [[ $(<said) == off ]]
    run ! srun --gpuwrap=off absent
    run "-$status" srun absent
    has "$output" "absent: No such file"
}

@test "by default: a user's own gpuwrap or --gpuwrap does what they ask" {
    by_default
    srun -n2 gpuwrap -d command "$SUBJECT" regions 1
    srun -n2 --gpuwrap="-d option" "$SUBJECT" regions 2
    echo "0-1 gpuwrap -d several $SUBJECT regions 3" >programs
    chmod +x programs
    srun -n2 --multi-prog programs
    [[ $(count_of command work) == 2 && $(count_of option work) == 4 && $(count_of several work) == 6 ]]
    nothing_at_site
}

@test "by default: a mistake in plugstack.conf is told, and the job runs" {
    by_default --no-such-option
    run -0 --separate-stderr srun echo ran
    [[ $output == ran ]]
    has "$stderr" "which its administrator can mend"
    sed -i 's/site=/place=/' "$CLUSTER/plugstack.conf"
    run -0 --separate-stderr srun echo ran
    [[ $output == ran ]]
    has "$stderr" "must be site=/FOLDER"
}
