#!/usr/bin/env bats
# The disk is the program's: the trace takes a small share, and gives way.
# shellcheck disable=SC2154,SC2016 # bats sets $stderr; the quoted $ are meant for other shells
load subjects

# on_disk SIZE SCRIPT: with a file system of that size at "disk". Sets $used to the percentage of it
# that is then in use, and copies disk/out* here.
on_disk() {
    unshare -rm true || skip "can't make a mount namespace here"
    mkdir disk
    export SUBJECT
    export -f as_rank await
    run -0 unshare -rm bash -ec "mount -t tmpfs -o size=$1 none disk; $2"'
        stat -f -c "%b %f" disk >blocks; cp -a disk/out* .'
    used=$(awk '{ print int(100 * ($1 - $2) / $1) }' blocks)
}

is_cut() {
    valid "$1" --allow-truncated
    has "$(<"$1/summary.txt")" INCOMPLETE
    has "$(<"$1/summary.txt")" "$2"
}

@test "a checkpoint that fits the disk untraced fits it traced" {
    on_disk 16m 'gpuwrap -d disk/out sh -c "$SUBJECT regions 1000000 && head -c 14M /dev/zero >disk/checkpoint"'
    is_cut out "10% of the room that was free; raise that with --max-size"
    (($(count_of out work) > 10000))
}

@test "all ranks together keep to the share, journals and results included" {
    on_disk 32m 'for rank in 0 1 2 3; do
                     as_rank $rank 4 gpuwrap -d disk/out --keep-journals "$SUBJECT" regions 300000 &
                 done; wait'
    is_cut out "4 of 4 ranks"
    ((used >= 6 && used <= 10))
}

@test "so do ranks with a directory each" {
    on_disk 32m 'for rank in 0 1 2 3; do
                     as_rank $rank 4 gpuwrap -d disk/out%rank% "$SUBJECT" regions 300000
                 done; gpuwrap merge --keep-journals disk/out?'
    is_cut out0 "4 of 4 ranks"
    ((used >= 6 && used <= 10))
}

@test "a busy rank may have what idle ones leave" {
    on_disk 64m 'for rank in 1 2 3 4 5 6 7; do as_rank $rank 8 gpuwrap -d disk/out true & done
                 as_rank 0 8 gpuwrap -d disk/out "$SUBJECT" regions 30000; wait'
    has "$(<out/summary.txt)" "nothing lost"
    [[ $(count_of out work) == 30000 && ! -e out/journals ]]
}

@test "--max-size raises the share, but leaves room for the results" {
    on_disk 8m 'gpuwrap -d disk/out --buffer-size 64K --max-size 1G --keep-journals "$SUBJECT" regions 1000000'
    is_cut out "the disk was nearly full"
    ((used > 50))
}

@test "a program that fills the disk later gets the journal's room back" {
    cat >job <<'END'
"$SUBJECT" regions 1000000
journal=disk/out/journals/0.journal
await grep -q "its share" $journal
size=$(stat -c %s $journal)
head -c $(($(stat -f -c '%f * %S' disk) - size / 2)) /dev/zero >disk/checkpoint
has_shrunk() { (($(stat -c %s $journal) < size / 2)); }
await has_shrunk
head -c $((size * 3 / 4)) /dev/zero >>disk/checkpoint
exit 3
END
    on_disk 64m 'gpuwrap -d disk/out bash -e job || [[ $? == 3 ]]'
    is_cut out "gave way to the program"
    py <<<'assert calls("out")["work"] > 1000 and table("out", "ranks")[0]["exit_code"] == 3'
}

@test "a quota counts as the disk's end" {
    [[ $(grep ^Seccomp: /proc/self/status) == *0 ]] || skip "gpuwrap asks for no quota under seccomp"
    touch small-quota
    LD_PRELOAD=$FAULT gpuwrap -d out --keep-journals "$SUBJECT" regions 1000000
    is_cut out "its share of the disk"
    (($(du -sk out | cut -f 1) <= 1700))
}

@test "on a disk with no room to share, the program runs untraced" {
    on_disk 512k 'gpuwrap -d disk/out "$SUBJECT" regions 1000000'
    has "$output" "result 42"
    has "$output" "untraced: the disk of disk/out is nearly full"
    ((used <= 10))
}
