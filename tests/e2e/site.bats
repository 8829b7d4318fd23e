#!/usr/bin/env bats
# A site's default, `top` and `jobs`, with no resource manager. See also slurm.bats and launchers.bats.
# shellcheck disable=SC2154,SC2016 # bats sets $stderr; the quoted $ are meant for other shells
load subjects

# A site's default heeds no variable, and so not the one that keeps the tests on loopback.
SITE=(gpuwrap --site site --clock-interface lo)

setup() {
    need_open_mpi
    cd "$BATS_TEST_TMPDIR" || return
    ulimit -c 0
    mkdir -m 1777 site
    OWN=site/$(id -un)
}

# unharmed COMMAND...: an MPI job under that has its own output and status, and no word of ours.
unharmed() {
    run -3 --separate-stderr "$@" sh -c '"$0" 5 && echo own words >&2 && exit 3' "$TALKER"
    [[ $output == "highest rank 0" && $stderr == "own words" ]]
}

# as_user NAME COMMAND...: the tests' own folders may be closed to other users, so they get one.
as_user() {
    HOME=$PWD TMPDIR=$PWD setpriv --reuid "$1" --regid "$(id -g "$1")" --clear-groups "${@:2}"
}

need_users() {
    { setpriv --reuid nobody true && id daemon; } || skip "acting as other users needs root"
    SHARED=$(mktemp -d /tmp/gpuwrap-site.XXXXXX)
    chmod 1777 "$SHARED"
    cd "$SHARED" || return
    mkdir -m 1777 site
    as_user nobody sh -c 'test -x "$0"' "$TALKER" || skip "other users can't reach the build folder"
}

teardown() {
    [[ -z ${job:-} ]] || kill_job
    [[ -z ${SHARED:-} ]] || rm -rf "$SHARED"
}

start_hung_job() { # PROGRAM
    start "$MPIRUN" -n 2 "${SITE[@]}" --hang-after 1 "$1" 5 hang
    await grep -q "To watch it" err
    hung=$(sed -n 's/.*gpuwrap top //p' err)
}

@test "a healthy job is silent, and leaves one file that only its user can read" {
    GPUWRAP_MODE=trace GPUWRAP_OUTPUT_DIRECTORY=mine GPUWRAP_RANKS=nonsense \
        run -0 --separate-stderr "$MPIRUN" -n 2 "${SITE[@]}" sh -c 'umask; exec "$0" 5' "$TALKER"
    [[ $(sort <<<"$output") == "$(umask; umask; echo highest rank 1)" && -z $stderr && ! -e mine ]]
    [[ $(find site -mindepth 1 -printf '%m %y,') == "700 d,700 d,600 f," ]]
    has "$(gpuwrap report "$OWN"/*)" "2 of 2 ranks"
}

@test "a step with no MPI or GPU leaves nothing, in either mode, also if its ranks fail one by one" {
    for mode in summary journal; do
        run -0 "${SITE[@]}" --mode $mode "$SUBJECT" regions 3
        [[ $output == "result 42" ]]
        for rank in 0 1; do
            run -1 as_rank $rank 2 "${SITE[@]}" --mode $mode false
            [[ -z $output ]]
        done
        [[ $(find site -mindepth 1) == "$OWN" ]]
    done
}

@test "a user's own gpuwrap below the site's gets the whole job" {
    run -0 "${SITE[@]}" env gpuwrap -d mine "$TALKER" 5
    [[ $output != *"another gpuwrap"* && $(count_of mine MPI_Sendrecv) == 5 ]]
    [[ $(find site -mindepth 1) == "$OWN" ]]
}

@test "a program that can't be run is named, though the site's default is silent" {
    run -127 "${SITE[@]}" ./absent
    has "$output" "./absent: No such file"
}

@test "a site's folder that is missing, a file, or deleted meanwhile does no harm" {
    unharmed "${SITE[@]}" sh -c 'rm -r site && exec "$@"' sh
    unharmed "${SITE[@]}"
    [[ ! -e site ]]
    touch site
    unharmed "${SITE[@]}"
}

@test "a site's disk that is read-only, full, or fills meanwhile does no harm" {
    unshare -rm true || skip "this needs a user namespace"
    local fill='cat /dev/zero >site/filler 2>/dev/null; test -s site/filler && exec "$@"'
    local on_disk=(unshare -rm sh -c 'mount -t tmpfs -o "$0" none site && exec "$@"')
    unharmed "${on_disk[@]}" ro "${SITE[@]}"
    unharmed "${on_disk[@]}" size=256k sh -c "$fill" sh "${SITE[@]}"
    unharmed "${on_disk[@]}" size=256k "${SITE[@]}" sh -c "$fill" sh
    unharmed "${on_disk[@]}" size=256k "${SITE[@]}" --mode journal sh -c "$fill" sh
}

@test "users can't read or replace each other's files, and 'jobs' shows each their own" {
    need_users
    umask 0
    unharmed as_user nobody "${SITE[@]}"
    unharmed as_user daemon "${SITE[@]}"
    files=(site/nobody/*/trace.summary)
    [[ -f ${files[0]} ]]
    run ! as_user daemon cat "${files[0]}"
    run ! as_user daemon mv site/nobody site/taken
    run ! as_user daemon touch site/nobody/planted
    run -0 --separate-stderr as_user daemon gpuwrap jobs site
    [[ $output == *site/daemon/* && $output != *nobody* ]]
    has "$stderr" "1 folder can't be read"
    gpuwrap jobs --json site >list
    py <<<'import json; assert sorted(job["user"] for job in json.load(open("list"))) == ["daemon", "nobody"]'
}

@test "a folder or link that another user has put under a user's name is refused" {
    need_users
    as_user daemon mkdir -m 777 site/nobody
    unharmed as_user nobody "${SITE[@]}"
    rmdir site/nobody
    as_user nobody mkdir -m 700 private
    as_user daemon ln -s "$PWD/private" site/nobody
    unharmed as_user nobody "${SITE[@]}"
    rmdir private
}

@test "a site's folder must be closed or sticky, and a setgid one lets its group read" {
    need_users
    for mode in 0755 0777 0770; do
        chgrp "$(id -g nobody)" site && chmod "0$mode" site
        run -0 as_user nobody "${SITE[@]}" true
        [[ -z $output && -z $(ls site) ]]
    done
    chgrp daemon site && chmod 3777 site
    unharmed as_user nobody "${SITE[@]}"
    has "$(as_user daemon gpuwrap jobs site)" site/nobody/
    run ! as_user daemon rm site/nobody/*/trace.summary
}

@test "jobs orders by wasted node-hours, leaves out what runs or is damaged, and keeps text as text" {
    local name=$'a\e[2J\n"$(touch ran)%n\xff'
    cp "$TALKER" "$name"
    STEP=0 as_rank 0 1 "${SITE[@]}" env -u SLURM_STEP_NUM_TASKS -u SLURM_JOB_ID "$TALKER" 5
    start_hung_job "./$name"
    [[ $(gpuwrap jobs site | grep -c " site/") == 1 ]]
    run -0 gpuwrap top --once "$hung"
    [[ $output == *"seems to hang"* && $output != *$'\e'* ]]
    kill -TERM "$job"
    finish
    await job_is_gone
    mv "$hung" "$OWN/~$name"
    mkdir "$OWN"/{cut,pipe}
    head -c 40 "$OWN/7.0/trace.summary" >"$OWN/cut/trace.summary"
    mkfifo "$OWN/pipe/trace.summary"

    run -0 --separate-stderr gpuwrap jobs site
    [[ ${#lines[@]} == 4 && ${lines[2]} == *" hang "* && ${lines[3]} == *"$OWN/7.0"* ]]
    [[ $output != *[$'\e\xff']* && ! -e ran ]]
    has "$stderr" "leaving out $OWN/cut"
    gpuwrap jobs --json site >list
    py <<'EOF'
import json, math
hung, healthy = json.load(open("list"))
assert (hung["kind"], hung["state"], hung["ranks"], hung["nodes"]) == ("hang", "cut off", 2, 1), hung
assert "$(touch ran)%n" in hung["command"] and hung["directory"].endswith('~a\x1b[2J\n"$(touch ran)%n\\xff'), hung
assert math.isclose(hung["node_hours"], hung["seconds"] / 3600)
assert 1 / 3600 <= hung["wasted_node_hours"] <= hung["node_hours"], hung
assert (healthy["wasted_node_hours"], healthy["state"], healthy["kind"]) == (0, "ended", None), healthy
EOF
}

# drawn FILE COUNT: top has drawn that many views.
drawn() {
    [[ -e $1 ]] && (($(grep -ac $'\e\\[H\e\\[J' "$1") >= $2))
}

@test "top on a terminal refreshes, and gives the terminal back at a Ctrl-C and at the job's end" {
    need script
    start_hung_job "$TALKER"
    export TERM=xterm SHELL=/bin/sh
    local watch=(env --default-signal=INT script -qefc "exec gpuwrap top $hung" /dev/null)
    local given_back=$'\e[?7h\e[?25h\e[?1049l' interrupted=0
    { await test -e over; } 3>&- | "${watch[@]}" >to-the-end 3>&- &
    local watcher=$!
    # shellcheck disable=SC2094 # the keys follow what is on the screen
    { await drawn stopped 2 && printf '\3' && await grep -qF "$given_back" stopped; } |
        "${watch[@]}" >stopped || interrupted=$?
    [[ $interrupted == 130 && $(<stopped) == $'\e[?1049h'*"rank 1 in MPI_Recv"*"$given_back" ]]
    await drawn to-the-end 1
    kill -TERM "$job"
    await grep -q "has ended" to-the-end
    touch over
    wait "$watcher"
    [[ $(<to-the-end) == *"$given_back"*"has ended"* ]]
}

@test "top and jobs say what is wrong with their folder" {
    run -1 gpuwrap top absent
    has "$output" "can't read absent"
    run -1 gpuwrap top site
    has "$output" "site is not a job's output directory"
    gpuwrap -d finished true
    run -1 gpuwrap top finished
    has "$output" "has ended"
    run -1 gpuwrap jobs absent
    has "$output" "can't look in absent"
    [[ $(gpuwrap jobs site) == "no finished job was found" && $(gpuwrap jobs --json site) == "[]" ]]
    has "$(gpuwrap jobs finished)" " ended "
}
