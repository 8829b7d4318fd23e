#!/usr/bin/env bats
# Debian's own MPI programs, unmodified, give the same results traced and leave valid archives.
source "$BATS_TEST_DIRNAME/mpi.bash"

export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

# matched LEAST: the archive is valid, which includes that every message is matched, has at least
# that many messages, and lacks nothing that gpuwrap knows of.
matched() {
    valid out --json >verdict.json
    py "$1" <<'EOF'
import json
totals = json.load(open("verdict.json"))["summary"]
print(totals["messages"], "messages,", totals["collectives"], "collectives")
assert totals["messages"] >= int(sys.argv[1])
assert totals["messages"] == sum(row["count"] for row in table("out", "messages"))
assert "not recorded" not in summary("out")
EOF
}

# same FILTER RANKS COMMAND...: what passes FILTER is the same traced and untraced. If there is a
# file `input`, it is the standard input.
same() {
    touch input
    launch "${@:2}" <input | "$1" >untraced
    trace "${@:2}" <input | "$1" >traced
    [[ -s untraced ]]
    diff untraced traced
}

@test "hpcc passes its own checks" {
    use openmpi
    need hpcc
    [[ -f /usr/share/doc/hpcc/examples/_hpccinf.txt ]] || skip "hpcc's example input is not installed"
    # RandomAccess polls for each of its updates, which go by the square of the size: on busy cores that is slow.
    sed 's/^1000 /40 /; s/^80 /10 /; s/^2 *Ps/1 Ps/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
    trace 2 hpcc
    grep -qx 'Success=1' hpccoutf.txt
    grep -qx 'MPIRandomAccess_Errors=0' hpccoutf.txt
    run ! grep FAILED hpccoutf.txt
    matched 1000
}

@test "LAMMPS's melt example has the same energies" {
    use openmpi
    need lmp
    [[ -f /usr/share/lammps/examples/melt/in.melt ]] || skip "lammps-examples is not installed"
    energies() { sed -n '/^ *Step/,/^ *250 /p'; }
    same energies 4 lmp -log none -in /usr/share/lammps/examples/melt/in.melt
    matched 1000
}

# scalapack RANKS: LU factorisation, with the test's grids cut down to fit. Its cases are cut down too:
# on busy cores, each message can cost a turn of the scheduler.
scalapack() {
    local program
    program=$(echo /usr/lib/*/scalapack/"$ABI"-tests/xdlu)
    [[ -x $program ]] || skip "scalapack-mpi-test is not installed"
    sed -E "s/.*(number of process grids)/1 \1/; s/.*(values of P)/$1 \1/; s/.*(values of Q)/1 \1/
            s/.*(number of (problems sizes|NB's|NRHS's))/2 \1/; s/.*(Number of NBRHS's)/1 \1/" \
        /usr/share/scalapack/LU.dat >LU.dat
    verdicts() { awk '/^WALL/ { print $2, $3, $4, $5, $6, $NF } /tests/'; }
    same verdicts "$1" "$program"
    grep -q ' 0 tests completed and failed' traced
    matched 100
}

@test "Open MPI: ScaLAPACK's LU test passes alike" {
    use openmpi
    scalapack 4
}

@test "MPICH: ScaLAPACK's LU test passes alike" {
    use mpich
    scalapack 2
}

@test "MUMPS finds the same solution" {
    use openmpi
    [[ -x /usr/lib/mumps/dsimpletest ]] || skip "mumps-test is not installed"
    cp /usr/lib/mumps/input_simpletest_real input
    solution() { grep -A 1 'Solution is'; }
    same solution 3 /usr/lib/mumps/dsimpletest
    matched 10
}

netpipe() {
    need "$1"
    trace 2 "$1" -i -a -n 5 -u 65536 2>log
    grep -q 'Integrity check passed' log
    run ! grep -i 'integrity check failed' log
    matched 100
}

@test "Open MPI: NetPIPE's integrity check passes" {
    use openmpi
    netpipe NPopenmpi
}

@test "MPICH: NetPIPE's integrity check passes" {
    use mpich
    netpipe NPmpich2
}

@test "mpi4py and parallel h5py write the same file, and the trace has their objects and bytes" {
    use openmpi
    /usr/bin/python3 -c 'import mpi4py, h5py._debian_h5py_mpi' 2>/dev/null || skip "python3-h5py-mpi is not installed"
    cat >program.py <<'EOF'
from mpi4py import MPI
import h5py
world = MPI.COMM_WORLD
got = world.sendrecv({"from": world.rank}, dest=1 - world.rank, sendtag=5)
with h5py.File("parallel.h5", "w", driver="mpio", comm=world) as file:
    data = file.create_dataset("data", (2, 1000), dtype="i8")
    with data.collective:
        data[world.rank] = got["from"] + 1
if world.rank == 0:
    print(h5py.File("parallel.h5")["data"][:].sum(axis=1))
EOF
    same cat 2 /usr/bin/python3 program.py
    matched 2
    inspect <<'EOF'
for rank in 0, 1:
    records = archive.records(rank)
    assert any(text.startswith(f"irecv WORLD {1 - rank} 5 ") for text in records), records
    assert any(text.startswith("open parallel.h5 READ_WRITE") for text in records), records
    assert "did WRITE 8000" in records, records
EOF
}
