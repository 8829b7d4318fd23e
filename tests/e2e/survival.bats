#!/usr/bin/env bats
# Nothing recorded is lost when the job, the recorder or the disk fails.
# shellcheck disable=SC2154,SC2030,SC2031,SC2016 # bats sets $stderr and $status; the quoted $ are meant for other shells
load subjects

# states_loss DIR: the summary, the HDF5 file and the archive all say that rank 0 lost something.
states_loss() {
    valid "$1" --allow-truncated
    has "$(<"$1/summary.txt")" INCOMPLETE
    grep -q '^  rank 0, from .* on: ' "$1/summary.txt"
    has "$(otf2-print -I "$1/trace.otf2")" "rank 0 from"
    py "$1" <<'END'
assert h5py.File(f"{sys.argv[1]}/trace.h5").attrs["complete"] == 0
row = table(sys.argv[1], "ranks")[0]
assert row["lost_from_ns"] > 0 and row["lost_records"] != 0, row
END
}

# failing_job MPIRUN-ARGUMENT...: sets $status. Open MPI 4's mpirun now and then deadlocks in tearing a
# failed job down, traced or not. That is its own fault if none of its children is still running.
failing_job() {
    "$MPIRUN" "$@" </dev/null &
    local launcher=$! end=$((SECONDS + 15))
    while [[ $(ps -o stat= -p $launcher) == [^Z]* ]] && ((SECONDS < end)); do sleep 0.05; done
    if ((SECONDS >= end)); then
        local children
        # shellcheck disable=SC2009 # pgrep can't leave zombies out
        children=$(ps -o stat= --ppid $launcher | grep -vc ^Z) || true
        kill -KILL $launcher
        ((children == 0))
        skip "mpirun deadlocked after all ranks had ended"
    fi
    status=0
    wait $launcher || status=$?
}

@test "a crash keeps every call, and open ones are closed and marked" {
    for signal in 11 6 9; do
        run rank gpuwrap -d "out$signal" "$SUBJECT" die $signal
        has "$output" "rank 0 ended by signal $signal"
        valid "out$signal"
        py "out$signal" <<'END'
leaves = [(e.region, "unfinished" in e.attributes) for e in events(sys.argv[1]) if e.kind == "Leave"]
assert leaves == [("before", False), ("fatal", True)], leaves
END
    done
}

@test "a rank that segfaults, aborts or fails ends the job as it does untraced, with all messages kept" {
    need_open_mpi
    for ending in segv abort exit; do
        failing_job -n 2 "$TALKER" 50 $ending
        plain=$status
        failing_job -n 2 gpuwrap -d $ending "$TALKER" 50 $ending
        [[ $status == "$plain" && $status != 0 ]]
        gpuwrap merge $ending
        valid $ending --allow-truncated
        py $ending <<<'assert calls(sys.argv[1], 1)["MPI_Sendrecv"] == 50'
    done
}

@test "after everything is killed at once, merge tells where each rank was" {
    need_open_mpi
    start_hang "$MPIRUN" -n 3 gpuwrap
    kill_job
    await job_is_gone
    has "$(<out.d/summary.txt)" "run 'gpuwrap merge' on this directory"
    run -0 gpuwrap merge out.d
    line=$(grep -n 'the lone wait' "$TESTS/programs/talker.c" | cut -d: -f1)
    has "$output" "at the end: ranks 0-1 in MPI_Allreduce at talker.c:"
    has "$output" "at the end: rank 2 in MPI_Recv from 0 at talker.c:$line for "
    has "$output" "ranks 0-2, from "
    valid out.d --allow-truncated
    [[ $(count_of out.d MPI_Sendrecv) == 30 ]]
}

@test "merging a running job gives a snapshot, and does the job no harm" {
    start_rank gpuwrap -d out.d "$SUBJECT" regions 100 go
    await-flush out.d/journals/0.journal
    run -0 gpuwrap merge out.d
    has "$output" "is still running"
    valid out.d
    [[ $(count_of out.d first) == 1 && $(count_of out.d work) == 0 ]]
    touch go stop
    finish
    valid out.d
    [[ $(count_of out.d work) == 100 && ! -e out.d/journals ]]
    run -0 gpuwrap merge out.d
    [[ $output == "gpuwrap: out.d is merged already" ]]
}

@test "merges that run at once give the one archive" {
    gpuwrap -d out --keep-journals "$SUBJECT" regions 200000
    rm -r out/trace* out/journals/0.part
    for _ in 1 2 3; do
        gpuwrap merge out 2>>err &
        merges+=($!)
    done
    for merge in "${merges[@]}"; do wait "$merge"; done
    otf2-print --silent -Werror out/trace.otf2
    [[ $(count_of out work) == 200000 && $(grep -c 'merged already' err) == 2 ]]
}

@test "a short campaign of kills at random moments keeps the promise" {
    need_open_mpi
    run -0 "$TESTS/tools/kill-campaign" 16
    has "$output" "16 of 16 archives"
}

@test "a damaged journal is read up to the damage, which is reported" {
    gpuwrap -d out --keep-journals --buffer-size 32K "$SUBJECT" regions 20000
    rm -r out/journals/0.part
    printf 'damage' | dd of=out/journals/0.journal bs=1 seek=300000 conv=notrunc status=none
    run -0 gpuwrap merge out
    has "$output" "the journal is damaged at byte"
    states_loss out
    kept=$(count_of out work)
    ((kept > 8000 && kept <= 300000 / 24))
    [[ -f out/journals/0.journal ]]
}

@test "merge names what is wrong with what it is given" {
    mkdir plain
    run -1 gpuwrap merge nowhere
    has "$output" "can't read nowhere: No such file"
    run -1 gpuwrap merge plain
    has "$output" "not a job's output directory"
    run -2 gpuwrap merge
    for step in 1 2; do
        STEP=$step as_rank $((step - 1)) 2 gpuwrap -d "%rank%" true
    done
    run -1 gpuwrap merge 0 1
    has "$output" "of another launch"
    rm -r 0/journals/0.part
    printf '\x09' | dd of=0/journals/0.journal bs=1 seek=16 conv=notrunc status=none
    run -1 gpuwrap merge 0
    has "$output" "only a later gpuwrap can read"
}

@test "one unreadable journal costs only its rank" {
    for rank in 0 1; do
        as_rank $rank 2 gpuwrap -d 'r%rank%' "$SUBJECT" regions 3
    done
    : >r0/journals/0.journal
    run -0 gpuwrap merge r1 r0
    has "$output" "rank 0: the journal can't be read"
    [[ $(count_of r1 work) == 3 ]]
}

@test "at --max-size the program goes on, and the outputs state the loss" {
    run -0 rank gpuwrap -d out --max-size 200K "$SUBJECT" regions 1000000
    has "$output" "result 42"
    has "$output" "--max-size was reached"
    states_loss out
    (($(count_of out work) > 5000))
}

@test "under ulimit -f the program goes on, and what was recorded opens" {
    run -0 rank bash -c 'ulimit -f 500; exec "$@"' - gpuwrap -d out "$SUBJECT" regions 1000000
    has "$output" "result 42"
    has "$output" "raise ulimit -f"
    states_loss out
    run -0 rank bash -c 'ulimit -f 1; exec "$@"' - gpuwrap "$SUBJECT" regions 1000
    has "$output" "result 42"
    has "$output" "untraced"
}

@test "under any ulimit -v or -n that the program can live with, it gives its result" {
    for limit in "-v 12000" "-v 30000" "-v 45000" "-v 60000" "-v 200000" "-n 4" "-n 6" "-n 8" "-n 10" "-n 12" "-n 14" "-n 20"; do
        run -0 --separate-stderr rank bash -c "exec 3>&- 4>&-; ulimit $limit"'; exec "$@"' - gpuwrap -d "out${limit// /}" "$SUBJECT" regions 1000
        [[ $output == "result 42" ]]
        has "$stderr" "gpuwrap: "
    done
    [[ $(count_of out-v200000 work) == 1000 && $(count_of out-n20 work) == 1000 ]]
}

# on_small_disk COMMAND: with a 4 MiB file system at "disk", whose content is then copied to "kept".
on_small_disk() {
    unshare -rm true || skip "can't make a mount namespace here"
    mkdir disk
    run -0 rank unshare -rm bash -c "mount -t tmpfs -o size=4m none disk && { $1; } && cp -a disk kept" "$SUBJECT"
}

@test "on a disk that its journal would fill, recording stops in time to write the results" {
    on_small_disk 'gpuwrap -d disk/out --buffer-size 64K "$0" regions 2000000'
    has "$output" "result 42"
    has "$output" "its share of the disk"
    states_loss kept/out
}

@test "on a disk that something else fills, the journal is kept for a merge elsewhere" {
    on_small_disk '{ until [ -e ready ]; do sleep 0.02; done; await-flush disk/out/journals/0.journal
                     cat /dev/zero >disk/other; touch go stop; } &
                   gpuwrap -d disk/out "$0" regions 1000000 go'
    has "$output" "result 42"
    has "$output" "gpuwrap merge -d ELSEWHERE"
    gpuwrap merge -d elsewhere kept/out
    states_loss elsewhere
    [[ $(count_of elsewhere first) == 1 ]]
}

@test "a drain that is only slow loses nothing, and the trace shows the wait" {
    start_rank gpuwrap -d out.d --buffer-size 32K "$SUBJECT" regions 5000 go
    kill -STOP "$(recorder_of "$wrapper")"
    touch go stop
    sleep 0.7
    kill -CONT "$(recorder_of "$wrapper")"
    finish
    valid out.d
    py <<'END'
waits = [e.record.stop_time - e.record.time for e in events("out.d") if e.kind == "BufferFlush"]
assert calls("out.d")["work"] == 5000 and max(waits) > 1e8, waits
END
}

@test "a stalled drain holds the program only briefly, and the gap is shown and counted" {
    start_rank gpuwrap -d out.d --buffer-size 32K "$SUBJECT" regions 50000 go
    kill -STOP "$(recorder_of "$wrapper")"
    touch go
    await test -e "done"
    kill -CONT "$(recorder_of "$wrapper")"
    await-flush out.d/journals/0.journal
    touch stop
    finish
    [[ $status == 0 && $(<out) == "result 42" ]]
    states_loss out.d
    py <<'END'
modes = [str(e.record.measurement_mode) for e in events("out.d") if e.kind == "MeasurementOnOff"]
assert modes == ["MeasurementMode.OFF", "MeasurementMode.ON"], modes
counts, lost = calls("out.d"), table("out.d", "ranks")[0]["lost_records"]
assert counts["last"] == 1 and 50000 - counts["work"] in (lost, lost - 1), (counts, lost)
END
}

@test "a file system that hangs delays neither signals nor the end of the job for long" {
    start_rank env "LD_PRELOAD=$FAULT" gpuwrap -d out.d "$SUBJECT" signals
    await-flush out.d/journals/0.journal
    touch stall
    sleep 0.3
    kill -s RTMIN+1 -- "-$wrapper"
    finish_after_signals 1
    [[ $status == 0 && $(<out) == "signal 35: 1" ]]
    has "$(<err)" "makes no progress; to get the results, run: gpuwrap merge out.d"
    await job_is_gone
    gpuwrap merge out.d
    states_loss out.d
}

@test "over a quota the program goes on, and the outputs state the loss" {
    start_rank env "LD_PRELOAD=$FAULT" gpuwrap -d out.d "$SUBJECT" regions 1000000 go
    await-flush out.d/journals/0.journal
    touch quota go stop
    finish
    [[ $status == 0 && $(<out) == "result 42" ]]
    has "$(<err)" "journal is cut short (Disk quota exceeded)"
    states_loss out.d
    [[ $(count_of out.d first) == 1 ]]
}

@test "a failed rank is not held for its results" {
    start env SLURM_JOB_ID=1 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 gpuwrap "$SUBJECT" signals
    await test -e ready0
    kill -STOP "$(recorder_of "$job")"
    kill -KILL "$(program_of "$job")"
    finish
    [[ $status == 137 ]]
    has "$(<err)" "ran out of time"
}

@test "with its recorder dead, the program finishes, and merge gives what came before" {
    start_rank gpuwrap -d out.d "$SUBJECT" regions 1000000 go
    await-flush out.d/journals/0.journal
    kill -KILL "$(recorder_of "$wrapper")"
    touch go stop
    finish
    [[ $status == 0 && $(<out) == "result 42" ]]
    has "$(<err)" "recorder has died"
    await job_is_gone
    gpuwrap merge out.d
    states_loss out.d
    [[ $(count_of out.d first) == 1 ]]
}
