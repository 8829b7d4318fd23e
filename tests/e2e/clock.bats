#!/usr/bin/env bats
# One clock, on ranks whose own clocks are known to be wrong. The validator checks that no message
# or collective ends before it began.
# shellcheck disable=SC2154
load subjects

setup() {
    need_open_mpi
    unshare --time true 2>/dev/null || skip "time namespaces need root"
    cd "$BATS_TEST_TMPDIR" || return
}

# chatter SKEWS METHOD: a valid archive whose error bound, if it states one, is true.
chatter() {
    py "$TALKER" "$@" <<'END'
import skewed
errors = skewed.run("out", eval(sys.argv[2]), [sys.argv[1], "0", "chatter", "2000"])
attributes = h5py.File("out/trace.h5").attrs
assert attributes["clock_method"].startswith(sys.argv[3]), attributes["clock_method"]
bound = attributes["clock_error_ns"]
assert len(errors) > 500 and (bound == -1 if sys.argv[3] == "REALTIME" else errors[-1] <= bound), (errors[-1], bound)
END
    valid out
}

@test "offsets of seconds, drifts that change, and a stepped REALTIME" {
    chatter '[dict(OFFSET_S=3, PPM=100, RAMP=-1), dict(OFFSET_S=-7.5, PPM=-100, RAMP=1, REAL_S=40, STEP_S=-5),
              dict(OFFSET_S=0.001, PPM=30, STEP_S=3600)]' "UDP exchange"
}

@test "drifts that swing by hundreds of ppm within seconds" {
    chatter '[dict(OFFSET_S=1, SWING=300), dict(OFFSET_S=2, SWING=-300), dict(OFFSET_S=3, PPM=50)]' "UDP exchange"
}

@test "with UDP blocked and REALTIME wrong, the messages alone set the clocks, and the summary says so" {
    chatter '[dict(OFFSET_S=1, NO_UDP=1, PPM=80, REAL_S=2), dict(OFFSET_S=9, NO_UDP=1, SWING=200, REAL_S=-1.5, STEP_S=7),
              dict(OFFSET_S=4, NO_UDP=1, PPM=-100)]' "REALTIME"
    has "$(<out/summary.txt)" "allow UDP between nodes"
}

@test "a job that is killed before its end is on one clock, with UDP or without" {
    for blocked in 0 1; do
        mapfile -t launch < <(py "$TALKER" $blocked <<'END'
import skewed
skews = [dict(OFFSET_S=5 * rank, PPM=100 - 100 * rank, REAL_S=rank, NO_UDP=sys.argv[2]) for rank in range(3)]
print(*skewed.command(f"out{sys.argv[2]}", skews, [sys.argv[1], "0", "ledger", f"ledger{sys.argv[2]}-", "60000"], skewed.now()), sep="\n")
END
        )
        start "${launch[@]}"
        await test -e "ledger$blocked-0"
        sleep 1.5
        kill_job
        await job_is_gone
        gpuwrap merge "out$blocked"
        valid "out$blocked" --allow-truncated
        (($(count_of "out$blocked" MPI_Sendrecv) > 30))
    done
}

@test "a job on one clock opens no port, and its ranks agree exactly" {
    start "$MPIRUN" -n 2 gpuwrap -d out.d "$SUBJECT" signals
    await test -e ready0 -a -e ready1
    sleep 0.5
    for pid in $(job_processes); do
        [[ $(<"/proc/$pid/comm") != gpuwrap-recorde ]] || recorders+=("$pid")
    done
    [[ ${#recorders[@]} == 2 && $(ss -Huanp) != *"pid=${recorders[0]},"* && $(ss -Huanp) != *"pid=${recorders[1]},"* ]]
    [[ $(stat -c %a out.d/journals/clock out.d/journals/clock/1) == $'700\n600' ]]
    touch stop
    finish
    has "$(<out.d/summary.txt)" "one clock"
}

@test "hosts in network namespaces of their own find each other with no interface named" {
    command -v ip >/dev/null && unshare --net true || skip "network namespaces need root and iproute2"
    unset GPUWRAP_CLOCK_INTERFACE
    export SLURM_JOB_ID=1 SLURM_STEP_NUM_TASKS=2 SUBJECT
    unshare --net bash -e <<'END'
host='ip link set lo up; ip address add "10.77.0.$((SLURM_PROCID + 1))/24" dev "v$SLURM_PROCID"; ip link set "v$SLURM_PROCID" up
      exec unshare --time --monotonic "$((SLURM_PROCID * 500))" gpuwrap -d out --clock-source raw "$SUBJECT" nap'
SLURM_PROCID=1 unshare --net sh -ec "touch apart; until ip link show v1 >/dev/null 2>&1; do sleep 0.02; done; $host" &
until [ -e apart ]; do sleep 0.02; done
ip link add v0 type veth peer name v1 netns $!
SLURM_PROCID=0 sh -ec "$host"
wait $!
END
    py <<<'assert h5py.File("out/trace.h5").attrs["clock_method"] == "UDP exchange"'
}
