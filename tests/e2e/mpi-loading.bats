#!/usr/bin/env bats
# How calls reach gpuwrap: whichever MPI it is, however it was loaded, and whoever else wraps it.
source "$BATS_TEST_DIRNAME/mpi.bash"

# The two ranks of `corners exchange` are in the archive.
exchanged() {
    valid out
    inspect <<'EOF'
for rank in 0, 1:
    calls = {call.name: call.records for call in archive.calls[rank]}
    assert calls["Sendrecv"] == [f"send WORLD {1 - rank} 7 4", f"recv WORLD {1 - rank} 7 4"], calls
    assert archive.names(rank).count("Barrier") == 1
EOF
}

symbols() {
    build_mixed
    ldd mixed | awk '$1 ~ /mpi/ { print $3 }' >libraries
    xargs nm -D --defined-only <libraries >theirs
    xargs gpuwrap -d out with-stubs <libraries >ours
    py <<'EOF'
import re
ours, theirs = set(open("ours").read().split()), set(re.findall(r" [TW] (\w+)", open("theirs").read()))
entries = {name for name in theirs if re.fullmatch("(MPI|mpi)_.*", name)}
left_out = re.compile(
    # The table's own exceptions.
    r"mpi_(wtime|wtick|aint_add|aint_diff|.*_(c2f|f2c|c2f08|f082c|f2f08|f082f|toint|fromint))(_f90|_f08)?_*"
    # Predefined callbacks, and what Fortran does without the library.
    r"|mpi_(.*_fn(_null)?(_f)?|sizeof.*|f_sync_reg.*)_*"
    # MPICH 4.0 drops the X from these extensions in mpi_f08.
    r"|mpi_delete_error_.*_f08_"
    # Open MPI 6 has this misspelt beside the right name.
    r"|mpi_request_status_get_any",
    re.IGNORECASE)
# Open MPI's internal names for its Fortran layer, which no compiler generates.
internal = re.compile(r"MPI_[A-Z][a-z].*_(f|f08|)")
missing = sorted(name for name in entries - ours if not left_out.fullmatch(name) and not internal.fullmatch(name))
assert not missing, missing
# MPICH 5 has one spelling of each function of mpif.h, and the others four.
assert len(entries & ours) > (2000 if "MPI_SEND" in theirs else 1400) and {"mpi_send_", "mpi_barrier_f08_"} <= entries
print(len(entries & ours), "entry points")
EOF
}

@test "Open MPI: every function that its libraries export has a stub" {
    use openmpi
    symbols
}

@test "MPICH: every function that its libraries export has a stub" {
    use mpich
    symbols
}

opened_locally() {
    "$MPICC" -shared -fPIC -pthread -o corners.so "$TESTS/mpi/corners.c"
    cc -o loader "$TESTS/mpi/loader.c" -ldl
    trace 2 ./loader ./corners.so
    exchanged
}

@test "Open MPI: it is traced when dlopen brings it after the program has looked for one" {
    use openmpi
    opened_locally
}

@test "MPICH: it is traced when dlopen brings it after the program has looked for one" {
    use mpich
    opened_locally
}

weak_references() {
    "$MPICC" -shared -fPIC -Wl,-z,relro,-z,now -o first.so "$TESTS/mpi/weak.c"
    cp first.so second.so
    cc -o loader "$TESTS/mpi/loader.c" -ldl
    gpuwrap -d out ./loader ./first.so ./second.so >traced
    ./loader ./first.so ./second.so | diff - traced
    [[ $(grep -c '^has: 1 .*0' traced) == 2 ]]
}

@test "Open MPI: weak references to functions that it lacks stay null" {
    use openmpi
    weak_references
}

@test "MPICH: weak references to functions that it lacks stay null" {
    use mpich
    weak_references
}

another_tool() {
    build corners
    "$MPICC" -shared -fPIC -o tool.so "$TESTS/mpi/tool.c"
    launch 2 env LD_PRELOAD="$PWD/tool.so" gpuwrap -d out ./corners exchange >printed
    # MPICH's ranks write unbuffered, so two lines may become one.
    [[ $(grep -o 'the tool saw a barrier' printed | wc -l) == 2 ]]
    exchanged

    build_mixed
    rm -r out
    launch 1 env LD_PRELOAD="$PWD/tool.so" gpuwrap -d out ./mixed >printed
    grep -q 'the tool saw a barrier' printed
    inspect <<<'assert archive.names(0).count("Barrier") == 1'
}

@test "Open MPI: a preloaded PMPI tool still sees its calls, and each is recorded once" {
    use openmpi
    another_tool
}

@test "MPICH: a preloaded PMPI tool still sees its calls, and each is recorded once" {
    use mpich
    another_tool
}

@test "EZTrace, started before or after gpuwrap, writes its trace, and its own calls are not recorded" {
    use openmpi
    need eztrace
    build corners
    export EZTRACE_MPI_MODE=1 # later releases ask for it
    trace 2 ./corners exchange
    mv out alone
    launch 2 gpuwrap -d inside eztrace -t openmpi -o first ./corners exchange
    run -0 launch 2 eztrace -t openmpi -o second gpuwrap -d around ./corners exchange
    [[ $output != *error* && $output != *died* ]]
    py <<<'assert calls("inside") == calls("around") == calls("alone")'
    for folder in first second; do
        [[ $(otf2-print "$(find $folder -name '*.otf2')" | grep -c 'ENTER.*MPI_Sendrecv') == 2 ]]
    done
}

linked_in_tool() {
    "$MPICC" -pthread -o linked "$TESTS/mpi/corners.c" "$TESTS/mpi/tool.c"
    trace 2 ./linked exchange >printed
    [[ $(grep -o 'the tool saw a barrier' printed | wc -l) == 2 ]]
    exchanged

    build_mixed
    "$MPIFORT" -o mixed "$TESTS/mpi/mixed.f90" part.o "$TESTS/mpi/tool.c"
    trace 1 ./mixed >printed
    grep -q 'the tool saw a barrier' printed
    inspect <<<'assert archive.names(0).count("Barrier") == 1'
}

@test "Open MPI: a PMPI tool that is linked into the program sees its calls, and each is recorded once" {
    use openmpi
    linked_in_tool
}

@test "MPICH: a PMPI tool that is linked into the program sees its calls, and each is recorded once" {
    use mpich
    linked_in_tool
}

@test "a program that calls only PMPI is reported" {
    use openmpi
    printf '#include <mpi.h>\nint main(void) { PMPI_Init(0, 0); return PMPI_Finalize(); }\n' >direct.c
    "$MPICC" -o direct direct.c
    run -0 trace 1 ./direct
    [[ $output == *"calls PMPI directly"* ]]
}

@test "a program that is not position-independent, and so has copies of MPI's objects, is traced" {
    use openmpi
    "$MPICC" -fno-pie -no-pie -pthread -o corners "$TESTS/mpi/corners.c"
    readelf -rW corners | grep -q 'COPY.*ompi_mpi_comm_world'
    trace 2 ./corners exchange
    exchanged
}

@test "an MPI is known by its symbols, whatever its file is called" {
    use mpich
    build corners
    cp "$(ldd corners | awk '$1 ~ /libmpi/ { print $3; exit }')" libvendor.so
    LD_PRELOAD=$PWD/libvendor.so ldd corners | run ! grep libmpi
    launch 2 env LD_PRELOAD="$PWD/libvendor.so" gpuwrap -d out ./corners exchange
    exchanged
}

@test "an unknown MPI runs untouched, with one line" {
    use openmpi
    cc -shared -fPIC -o libstranger.so "$TESTS/mpi/stranger.c"
    cc -DPROGRAM -o program "$TESTS/mpi/stranger.c" "$PWD/libstranger.so"
    [[ $(gpuwrap -d out ./program 2>said) == "36 21" ]]
    [[ $(grep -c "libstranger.so has neither Open MPI's nor MPICH's ABI" said) == 1 ]]
}

@test "a Fortran binding that is a layer over the standard ABI has its C calls recorded, once each" {
    use_standard mpich
    "$MPICC" -shared -fPIC -o liblayer.so "$TESTS/mpi/layer.c"
    "$MPICC" -DPROGRAM -o program "$TESTS/mpi/layer.c" "$PWD/liblayer.so"
    trace 2 ./program
    valid out
    inspect <<'EOF'
assert archive.names(1) == ["Init", "Barrier", "Finalize"] and archive.calls[1][1].records == ["BARRIER WORLD - 0 0"]
EOF
    "$MPICC" -shared -fPIC -D{MPI_Init=PMPI_Init,MPI_Barrier=PMPI_Barrier,MPI_Finalize=PMPI_Finalize} \
        -o liblayer.so "$TESTS/mpi/layer.c"
    run -0 trace 1 ./program
    has "$output" "calls PMPI directly"
}

@test "a statically linked MPI runs untouched, with one line" {
    use mpich
    local shared others
    build corners
    shared=$(ldd corners | awk '$1 ~ /libmpi/ { print $3; exit }')
    [[ -f ${shared%.so*}.a ]] || skip "this MPICH has no static library"
    mapfile -t others < <(ldd "$shared" | awk '$3 ~ /^\// { print $3 }')
    "$MPICC" -c "$TESTS/mpi/corners.c"
    cc -s -pthread -o static corners.o "${shared%.so*}.a" "${others[@]}"
    run -0 trace 2 ./static exchange
    [[ $output == *"rank 0 heard from 1"* ]]
    [[ $(grep -c 'MPI is linked statically' <<<"$output") == 1 ]]
}

@test "a program that looks for MPI by a weak symbol or dlsym and finds none behaves as it does untraced" {
    use openmpi
    cc -o loader "$TESTS/mpi/loader.c" -ldl
    run -0 --separate-stderr gpuwrap -d out ./loader
    [[ $output == "linked: 0; found: 0 0" ]]
}

@test "with MPI tracing off, the program runs and no call is recorded" {
    use openmpi
    build corners
    trace 2 --mpi-trace false ./corners exchange >printed
    grep -q 'rank 0 heard from 1' printed
    py <<<'assert not calls("out")'
}

@test "a job in which only one rank is traced runs to its end" {
    use openmpi
    build random
    launch 1 gpuwrap -d out ./random 1 50 : -n 2 ./random 1 50
    inspect <<'EOF'
sends = [text.replace("isend", "send") for text in archive.records(0) if text.startswith(("send", "isend"))]
logged = [line for line in pathlib.Path("log.0").read_text().splitlines() if line.startswith("send")]
assert sends and sorted(sends) == sorted(logged)  # those made in pauses are listed last
EOF
}
