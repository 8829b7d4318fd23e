#!/usr/bin/env bats
# What other users can see of a trace, or add to it.
# shellcheck disable=SC2154
load subjects

@test "output is as private as the umask, and holds only the listed variables" {
    umask 077
    MY_TOKEN=hunter2 OMP_NUM_THREADS=37 gpuwrap -d out --keep-journals "$SUBJECT" regions 1
    [[ -z $(find out -perm /077) ]]
    run -1 grep -r hunter2 out
    has "$(otf2-print -G out/trace.otf2 | grep OMP_NUM_THREADS)" '"37"'
}

@test "another user gets no ring" {
    ((EUID == 0)) || skip "only root can become another user"
    start_rank gpuwrap -d out.d "$SUBJECT" signals
    py "$(tr '\0' '\n' <"/proc/$(program_of "$wrapper")/environ" | sed -n 's/^GPUWRAP_PROBE=\([^,]*\).*/\1/p')" <<'END'
import os, socket, struct

def descriptors_granted():
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as probe:
        probe.connect("\0" + sys.argv[1])
        try:
            probe.send(struct.pack("III", 1, 0, 0))
            return len(socket.recv_fds(probe, 100, 2)[1])
        except ConnectionError:
            return 0

assert descriptors_granted() == 2
os.seteuid(65534)
assert descriptors_granted() == 0
END
}
