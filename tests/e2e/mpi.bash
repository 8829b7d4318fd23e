# What the MPI tests share. A test starts with `use openmpi` or `use mpich`.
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

need_fortran() {
    "$MPIFORT" --version &>/dev/null || skip "$MPIFORT does not work"
}

# build NAME: compiles tests/mpi/NAME.c, once for each file of tests, and links it here.
build() {
    [[ -x $PROGRAMS/$1 ]] || "$MPICC" -g -O1 -pthread -o "$PROGRAMS/$1" "$TESTS/mpi/$1.c"
    ln -sf "$PROGRAMS/$1" .
}

# Makes `mixed`, a program in Fortran and C.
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
