#!/usr/bin/env bats
# Calls on long arrays of requests.
load mpi

# completions THREADS: each call has received just what the program says, and all else is whole.
completions() {
    trace 1 ./requests "$1" >said
    has "$(<out/summary.txt)" "nothing lost"
    valid out
    inspect <<'EOF'
said = [(name, [f"irecv SELF 0 {tag} {4 * (int(tag) % 5 + 1)}" for tag in tags]) for name, *tags in map(str.split, open("said"))]
found = [(call.name, got) for call in archive.calls[0] if (got := [r for r in call.records if r.startswith("irecv")])]
assert sorted(found) == sorted(said) and len(said) > 200, [call for call in said if call not in found][:3]
kinds = collections.Counter(text.split()[0] for text in archive.records(0))
assert kinds["posted"] == kinds["irecv"] == kinds["isend"] == kinds["sent"] and not kinds["test"], kinds
EOF
}

every_way() {
    "$MPICC" -w -pthread -o requests "$TESTS/mpi/requests.c"
    completions 1
    completions 3
    trace 1 --no-fold ./requests 1 >said
    inspect <<<'assert next(c for c in archive.calls[0] if c.name == "Testall").records == ["test"] * 200'
    need_fortran
    "$MPICC" -w -DFORTRAN -c "$TESTS/mpi/requests.c"
    "$MPIFORT" -pthread -o requests requests.o
    completions 1
    completions 3
}

@test "Open MPI: each wait and test of many requests has its own completions, from C and Fortran, on threads" {
    use openmpi
    every_way
}

@test "MPICH: each wait and test of many requests has its own completions, from C and Fortran, on threads" {
    use mpich
    every_way
}
