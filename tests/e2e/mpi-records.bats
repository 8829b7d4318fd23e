#!/usr/bin/env bats
# What the trace holds for each kind of MPI call, on each MPI and from each language.
source "$BATS_TEST_DIRNAME/mpi.bash"

tour() {
    local tour=(/usr/bin/python3 "$TESTS/mpi/tour.py")
    if [[ $1 == c ]]; then
        "${tour[@]}" write c "$MPI_VERSION" >tour.c
        "$MPICC" -w -o tour tour.c
    else
        need_fortran
        "${tour[@]}" write "$1" "$MPI_VERSION" >tour.f90
        "$MPIFORT" -w -ffree-line-length-none -fallow-argument-mismatch -o tour tour.f90
    fi
    trace 3 ./tour
    "${tour[@]}" check "$1" "$MPI_VERSION" out
    valid out
}

@test "Open MPI: the tour leaves the expected records from C" {
    use openmpi
    tour c
}

@test "MPICH: the tour leaves the expected records from C" {
    use mpich
    tour c
}

@test "Open MPI: the tour leaves the expected records from mpif.h" {
    use openmpi
    tour mpif
}

@test "MPICH: the tour leaves the expected records from mpif.h" {
    use mpich
    tour mpif
}

@test "Open MPI: the tour leaves the expected records from use mpi" {
    use openmpi
    tour mpi
}

@test "MPICH: the tour leaves the expected records from use mpi" {
    use mpich
    tour mpi
}

@test "Open MPI: the tour leaves the expected records from use mpi_f08" {
    use openmpi
    tour f08
}

@test "MPICH: the tour leaves the expected records from use mpi_f08" {
    use mpich
    tour f08
}

# random_programs RANKS STEPS. MPI_SEEDS="$(seq 100)" makes it a campaign.
random_programs() {
    build random
    for seed in ${MPI_SEEDS:-1 2}; do
        echo "seed $seed"
        trace "$1" ./random "$seed" "$2"
        valid out
        equals_logs
    done
}

@test "Open MPI: random programs leave just the messages and collectives that they logged" {
    use openmpi
    random_programs 5 300
}

@test "MPICH: random programs leave just the messages and collectives that they logged" {
    use mpich
    random_programs 3 60
}

errors() {
    build corners
    launch 2 ./corners errors >untraced
    trace 2 ./corners errors >traced
    diff untraced traced
    # Each call prints a line, and all but the last raise an error.
    [[ $(tail -n 1 traced) == *", $(($(wc -l <traced) - 1)) raised" ]]
    valid out
    inspect <<'EOF'
assert archive.names(0).count("Send") == 3
records = [text for call in archive.calls[0][1:-1] for text in call.records]
assert records == ["BARRIER WORLD - 0 0"], records
EOF
    trace 2 ./corners truncated
    grep -q 'some receives failed' out/summary.txt
    valid out
    inspect <<'EOF'
assert [call.records for call in archive.calls[0] if call.name == "Waitall"] == [["irecv WORLD 1 1 4", "irecv WORLD 1 2 32"]]
EOF
}

@test "Open MPI: failed calls return what they do untraced, and record no message" {
    use openmpi
    errors
}

@test "MPICH: failed calls return what they do untraced, and record no message" {
    use mpich
    errors
}

callbacks() {
    build corners
    trace 2 ./corners callbacks
    valid out
    inspect <<'EOF'
found = [(call.depth, call.name, call.records[0]) for call in archive.calls[1][-6:]]
assert found == [
    (0, "Comm_free", "destroy outer"), (1, "Barrier", "BARRIER inner - 0 0"), (1, "Comm_free", "destroy inner"),
    (0, "Finalize", "destroy WORLD"), (1, "Barrier", "BARRIER last - 0 0"), (1, "Comm_free", "destroy last"),
], found
EOF
}

@test "Open MPI: calls from callbacks are recorded inside the call that ran them" {
    use openmpi
    callbacks
}

@test "MPICH: calls from callbacks are recorded inside the call that ran them" {
    use mpich
    callbacks
}

mixed_languages() {
    build_mixed
    trace 1 ./mixed
    valid out
    inspect <<'EOF'
assert archive.names(0) == [
    "Init", "Sendrecv", "Comm_dup", "Comm_dup", "Comm_create_keyval", "Comm_set_attr", "Comm_free", "Comm_free",
    "Barrier", "Finalize"], archive.names(0)
assert archive.calls[0][1].records == ["send SELF 0 0 16", "recv SELF 0 0 16"]
assert archive.calls[0][7].depth == 1
EOF
}

@test "Open MPI: a C callback's calls in a Fortran call count, and the binding's own do not" {
    use openmpi
    mixed_languages
}

@test "MPICH: a C callback's calls in a Fortran call count, and the binding's own do not" {
    use mpich
    mixed_languages
}

threads() {
    build corners
    trace 2 ./corners threads
    valid out
    inspect <<'EOF'
for rank in 0, 1:
    records = collections.Counter(archive.records(rank))
    for thread in range(4):
        assert records[f"recv thread{thread} {1 - rank} 0 {4 * thread}"] == 1
        for tag in range(200):
            assert records[f"isend thread{thread} {rank} {tag} 4"] == 1
            assert records[f"irecv thread{thread} {rank} {tag} 4"] == 1
    assert all(records[f"sent {tag}"] == 4 for tag in range(200))
EOF
    trace 1 ./corners short_threads
    valid out
    inspect <<'EOF'
waits = [call for call in archive.calls[0] if call.name == "Wait"]
assert [call.records for call in waits] == [[f"irecv WORLD 0 {tag} 4"] for tag in range(1000)]
assert {call.location for call in waits} == {waits[0].location} != {archive.calls[0][0].location}
EOF
}

@test "Open MPI: threads make communicators in any order, complete each other's requests and share locations" {
    use openmpi
    threads
}

@test "MPICH: threads make communicators in any order, complete each other's requests and share locations" {
    use mpich
    threads
}

sizes() {
    build corners
    trace 1 ./corners many
    valid out
    inspect <<'EOF'
(wait,) = (call for call in archive.calls[0] if call.name == "Waitall")
assert wait.records == [f"irecv WORLD 0 {tag} 4" for tag in range(3000)] + [f"sent {tag}" for tag in range(3000)]
EOF
    trace 1 ./corners huge
    inspect <<<'assert f"BCAST SELF 0 {2**35} {2**35}" in archive.records(0)'
}

@test "Open MPI: thousands of requests in one call, and 32 GiB in another" {
    use openmpi
    sizes
}

@test "MPICH: thousands of requests in one call, and 32 GiB in another" {
    use mpich
    sizes
}

reuse() {
    build corners
    trace 1 ./corners reuse
    inspect <<'EOF'
live, expected = list(range(100)), []
for i in range(100, 500):
    size = 4 * (i % 7 + 1)
    expected.append([f"BCAST c{live[i * 37 % 100]} 0 {size} {size}"])
    live[i * 37 % 100] = i
assert [call.records for call in archive.calls[0] if call.name == "Bcast"] == expected
EOF
}

@test "Open MPI: a handle that is used again stands for the new communicator or type" {
    use openmpi
    reuse
}

@test "MPICH: a handle that is used again stands for the new communicator or type" {
    use mpich
    reuse
}

@test "finished sends that the program never waits for do not pile up without bound" {
    use openmpi
    build corners
    trace 1 ./corners never_waited
    valid out --allow-truncated
    inspect <<'EOF'
records = collections.Counter(archive.records(0))
assert records["isend WORLD 0 0 4"] == records["irecv WORLD 0 0 4"] == 20000
assert 0 < records["isend WORLD 0 0 4"] - records["sent 0"] <= 16385
EOF
}

@test "Open MPI: ROMIO's own MPI calls are not recorded" {
    use openmpi
    "${MPICC%/*}/ompi_info" | grep -q 'io: romio' || skip "there is no ROMIO"
    OMPI_MCA_io=^ompio tour c
    grep -q 'nothing lost' out/summary.txt
    inspect <<<'assert "Status_set_elements_x" not in archive.names(0) and "File_write_at" in archive.names(0)'
}

session() {
    ((MPI_VERSION >= 4)) || skip "this MPI has no sessions"
    build corners
    trace 2 ./corners session
    valid out
    inspect <<'EOF'
assert "Init" not in archive.names(1)
assert archive.records(1) == [
    "create 0,1", "on session", "send session 0 0 4", "recv session 0 0 4", "destroy session", "on session"]
EOF
}

@test "Open MPI: a session without MPI_Init has its ranks and messages" {
    use openmpi
    session
}

@test "MPICH: a session without MPI_Init has its ranks and messages" {
    use mpich
    session
}

@test "standard ABI of Open MPI: the tour and random programs leave the same records" {
    use_standard openmpi
    tour c
    grep -q 'nothing lost' out/summary.txt
    random_programs 5 300
}

@test "standard ABI of Open MPI: errors, callbacks, threads, sizes, reused handles and sessions" {
    use_standard openmpi
    for scene in errors callbacks threads sizes reuse session; do
        "$scene"
    done
}

@test "standard ABI of MPICH: the tour and random programs leave the same records" {
    use_standard mpich
    tour c
    grep -q 'nothing lost' out/summary.txt
    random_programs 3 60
}

@test "standard ABI of MPICH: errors, callbacks, threads, sizes, reused handles and sessions" {
    use_standard mpich
    for scene in errors callbacks threads sizes reuse session; do
        "$scene"
    done
}

@test "standard ABI of Intel MPI: the tour and random programs leave the same records" {
    use_intel
    tour c
    random_programs 3 60
}

@test "a spawned process runs, and the summary says that it is untraced" {
    use openmpi
    build corners
    run -0 trace 1 ./corners spawn
    [[ $output == *"the child got 42"* ]]
    grep -q 'spawned processes are untraced' out/summary.txt
    valid out
    inspect <<<'assert [call.records for call in archive.calls[0] if call.name == "Send"] == [[]]'
}

@test "a communicator made through PMPI is reported, and those made from it are recorded" {
    use openmpi
    build corners
    trace 2 ./corners hidden_communicator
    grep -q 'made through PMPI' out/summary.txt
    valid out
    inspect <<'EOF'
assert [call.records for call in archive.calls[0] if call.name == "Barrier"] == [[], ["BARRIER child - 0 0"]]
EOF
}

@test "a call keeps the function, file and line that made it" {
    use openmpi
    build corners
    trace 1 ./corners exchange
    py "$(grep -n 'the call site' "$TESTS/mpi/corners.c" | cut -d: -f1)" <<'EOF'
(site,) = (e.attributes["call site"] for e in events("out") if e.kind == "Enter" and e.region == "MPI_Barrier")
place = site.source_code_location
assert (site.region.name, pathlib.Path(place.file).name, place.line_number) == ("exchange", "corners.c", int(sys.argv[1]))
EOF
}
