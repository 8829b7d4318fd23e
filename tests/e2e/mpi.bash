# What the MPI tests share. A test starts with `use` or `use_standard`, and openmpi or mpich.
# shellcheck shell=bash
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=/dev/null
source "$BUILD/tests/mpi/found.bash"
export PYTHONPATH=$PYTHONPATH:$TESTS/mpi

# use ABI: sets MPICC, MPIFORT, MPIEXEC and MPI_VERSION, or skips the test.
use() {
    local variable=${1^^}_WRAPPER
    ABI=$1 MPICC=${!variable}
    [[ $MPICC ]] || skip "configure did not find $ABI"
    # Debian's plain names are links that may lead to different MPIs.
    [[ -x $MPICC.$ABI ]] && MPICC=$MPICC.$ABI
    MPIFORT=${MPICC/mpicc/mpifort} MPIEXEC=${MPICC/mpicc/mpiexec}
    [[ $MPIEXEC != "$MPICC" && -x $MPIEXEC ]] || skip "there is no mpiexec beside $MPICC"
    MPI_VERSION=$(printf '#include <mpi.h>\nMPI_VERSION\n' | "$MPICC" -E -P -x c - | tail -n 1)
    export MPI_VERSION
    PROGRAMS=$BATS_FILE_TMPDIR/$ABI
    mkdir -p "$PROGRAMS"
}

# use_standard MPI: as `use`, but programs are compiled for the standard ABI and run on that MPI.
use_standard() {
    use "$1"
    local folder library
    echo 'int main(void) {}' | "$MPICC" -x c -o empty - -Wl,--no-as-needed
    folder=$(ldd empty | awk '$1 ~ /^libmpi(ch)?\.so/ { sub("/[^/]*$", "", $3); print $3 }')
    # Debian has both MPIs' in one folder.
    for library in "$folder/libmpi_abi_$ABI".so.* "$folder"/libmpi_abi.so.*; do
        [[ ! -e $library ]] || break
    done
    compile_for_standard "$library"
}

# Intel MPI 2021.17 follows a draft of the standard ABI, in which four constants differ. Traced or not,
# it hangs in the random programs' step that starts persistent and partitioned requests out of order.
use_intel() {
    [[ ${GPUWRAP_TEST_INTEL_MPI:-} ]] || skip "GPUWRAP_TEST_INTEL_MPI names no Intel MPI 2021.17"
    export I_MPI_ROOT=$GPUWRAP_TEST_INTEL_MPI I_MPI_FABRICS=shm I_MPI_HYDRA_IFACE=lo I_MPI_HYDRA_BOOTSTRAP=fork
    export I_MPI_PIN=0 I_MPI_THREAD_YIELD=2 I_MPI_SPIN_COUNT=10 FI_PROVIDER=tcp FI_TCP_IFACE=lo
    export LD_LIBRARY_PATH=$I_MPI_ROOT/lib/libfabric MPI_VERSION=5
    ABI=intel MPIEXEC=$I_MPI_ROOT/bin/mpiexec.hydra
    echo -e '#include <mpi.h>\n#define MPI_SEEK_SET 401\n#define MPI_SEEK_CUR 402\n#define MPI_SEEK_END 403' >draft.h
    echo -e '#undef MPI_ERRORS_RETURN\n#define MPI_ERRORS_RETURN ((MPI_Errhandler)0x142)' >>draft.h
    compile_for_standard "$I_MPI_ROOT/lib/libmpi_abi.so.1" -include "$PWD/draft.h" -DSTARTS_IN_ORDER
}

# compile_for_standard LIBRARY [FLAG...]: sets MPICC.
compile_for_standard() {
    [[ $STANDARD_INCLUDE ]] || skip "no MPI here has the header of the standard ABI, which came with MPI 5"
    [[ -e $1 ]] || skip "$ABI was built without the standard ABI"
    PROGRAMS=$BATS_FILE_TMPDIR/standard-$ABI MPICC=$BATS_FILE_TMPDIR/standard-$ABI/mpicc
    mkdir -p "$PROGRAMS"
    ln -sf "$1" "$PROGRAMS/libmpi_abi.so.1"
    cat >"$MPICC" <<EOF
#!/bin/sh
exec cc -DMPI_ABI -I"$STANDARD_INCLUDE" ${*:2} "\$@" -L"$PROGRAMS" -l:libmpi_abi.so.1 -Wl,-rpath,"$PROGRAMS"
EOF
    chmod +x "$MPICC"
}

need_fortran() {
    "$MPIFORT" --version &>/dev/null || skip "$MPIFORT does not work"
}

# build NAME: compiles tests/mpi/NAME.c, once for each file of tests, and links it here.
build() {
    [[ -x $PROGRAMS/$1 ]] || "$MPICC" -g -O1 -pthread -o "$PROGRAMS/$1" "$TESTS/mpi/$1.c"
    ln -sf "$PROGRAMS/$1" .
}

# Makes `mixed`, a program in Fortran and C. It leaves the second as part.o.
build_mixed() {
    need_fortran
    "$MPICC" -c -o part.o "$TESTS/mpi/mixed.c"
    "$MPIFORT" -o mixed "$TESTS/mpi/mixed.f90" part.o
}

# launch RANKS COMMAND...
launch() {
    timeout -k 5 "${MPI_TIMEOUT:-120}" "$MPIEXEC" -n "$@"
}

# trace RANKS COMMAND...: runs it under gpuwrap, into a fresh folder `out`.
trace() {
    rm -rf out
    launch "$1" gpuwrap -d out "${@:2}"
}

# inspect <<EOF: as py, with the archive in `out` as `archive`.
inspect() {
    { echo 'from records import Archive; archive = Archive("out")' && cat; } | py -
}

# equals_logs: the archive has just what the ranks of `random` have logged, but for the rank SPARED.
equals_logs() {
    SPARED=${SPARED:--1} inspect <<'EOF'
import os
assert len(archive.calls) == len(list(pathlib.Path().glob("log.*")))
for rank in archive.calls.keys() - {int(os.environ["SPARED"])}:
    logged = collections.Counter(pathlib.Path(f"log.{rank}").read_text().splitlines())
    traced = collections.Counter(archive.ends(rank))
    assert logged.total() > 50 and traced == logged, (rank, logged - traced, traced - logged)
EOF
}
