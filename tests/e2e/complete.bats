#!/usr/bin/env bats
# "Nothing lost" is said only of a trace that has all that the job did.
load common

setup_file() {
    export PATH=$BATS_FILE_TMPDIR:$PATH
    cc -O1 -pthread -o "$BATS_FILE_TMPDIR/interrupted" "$TESTS/programs/interrupted.c" "${WITH_ROCTX[@]}"
}

# incomplete CAUSE SCRIPT
incomplete() {
    rm -rf out
    run -0 gpuwrap -d out sh -c "$2"
    has "$output" INCOMPLETE
    has "$output" "$1"
    valid out --allow-truncated
    [[ ! -e out/journals ]]
}

@test "marks that a signal handler makes amid others are in the trace, or counted" {
    gpuwrap -d out interrupted handler >made
    otf2-print --silent -Werror out/trace.otf2
    py <<'EOF'
import re
ticks, spins = map(int, open("made").read().split())
counts, refused = calls("out"), re.search(r"a signal handler made them.*\(([\d,]+)\)", " ".join(summary("out").split()))
assert counts["spin"] == spins
assert ticks - counts["tick"] == (int(refused[1].replace(",", "")) if refused else 0)
assert ("nothing lost" in summary("out")) == (not refused)
EOF
}

@test "recording goes on, on all threads, after jumps out of the probe" {
    timeout 60 gpuwrap -d out interrupted jumps
    otf2-print --silent -Werror out/trace.otf2
    py <<<'assert calls("out")["afterwards"] == calls("out")["on another thread"] == 1000'
}

@test "a child that can't be traced makes the run incomplete, and is named" {
    local program
    program=$(command -v interrupted)
    incomplete "interrupted is not recorded, nor" "interrupted ranges 10 0; env -i $program ranges 100 0"
    incomplete "interrupted is not recorded, nor" "unset LD_PRELOAD; interrupted ranges 100 0; true"
    incomplete "sh is not recorded, nor" "python3 -c 'import os; del os.environ[\"GPUWRAP_PROBE\"]; os.system(\"true\")'"
    incomplete "interrupted is not recorded, nor" \
        "python3 -c 'import subprocess; subprocess.run([\"$program\"], env={})'"
    incomplete "is not recorded, nor" "env -u LD_PRELOAD $(ldd "$program" | grep -o '/.*/ld-linux[^ ]*') $program ranges 1 0"
    incomplete "interrupted is not recorded, nor" \
        "python3 -c 'import os; os.execve(os.open(\"$program\", 0), [\"x\"], {})'"
    incomplete "outlived the program" "interrupted ranges 1000 1000 >/dev/null 2>&1 & until [ \$(grep -c memfd:gpuwrap /proc/\$!/maps) -ge 3 ]; do sleep 0.02; done"
    unshare -rn true || skip "there are no network namespaces to be had"
    incomplete "interrupted, and perhaps more, is not recorded" "unshare -n interrupted ranges 100 0 || unshare -rn interrupted ranges 100 0"
}

@test "ldconfig, which Python's ctypes runs with an environment of its own, is no loss" {
    printf '#!/bin/sh\n' >ldconfig
    chmod +x ldconfig
    run -0 gpuwrap -d out python3 -c 'import subprocess; subprocess.run(["./ldconfig"], env={})'
    has "$output" "nothing lost"
}

@test "a child that does nothing traceable may have its own environment, which stays as it was given" {
    cat >starter.c <<'EOF'
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void)
{
    if (!fork())
        execle("/bin/cat", "cat", "/proc/self/environ", (char *)0, (char *[]){"A=1", 0});
    wait(0);
    if (!fork())
        execlp("echo", "echo", "two", "words", (char *)0);
    wait(0);
    execve("/no/such/program", (char *[]){"x", 0}, (char *[]){0});
    execl("/bin/echo", "echo", (char *)0);
}
EOF
    cc -o starter starter.c
    gpuwrap -d out sh -c 'interrupted ranges 10 0; ./starter' >traced
    cmp traced <(./starter)
    has "$(<out/summary.txt)" "nothing lost"
}

@test "whole results are not replaced when the journals that were kept get damaged" {
    gpuwrap -d kept --keep-journals interrupted ranges 1000 0
    for damage in "truncate -s 5000" "dd if=/dev/zero bs=1 seek=5000 count=9 conv=notrunc status=none of="; do
        rm -rf out rest && cp -r kept out && rm -r out/journals/0.part
        eval "${damage/%000/000 }out/journals/0.journal"
        gpuwrap report out >/dev/null
        run -1 gpuwrap merge out
        has "$output" "have been damaged or removed since"
        diff -r -x journals kept out
        run -0 gpuwrap merge -d rest out
        has "$output" INCOMPLETE
    done
}
