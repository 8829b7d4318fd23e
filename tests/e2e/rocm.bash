# What the tests on the simulated GPU share.
# shellcheck shell=bash

PROGRAMS=$BUILD/tests/rocm
export PYTHONPATH=$PYTHONPATH:$TESTS/rocm

# on system|second: chooses the ROCm for the rest of the test, and sets ROCM_MAJOR to HIP's release.
on() {
    need_built tests/simgpu/libsimgpu.so "what the simulated GPU needs"
    need_built tests/rocm/kernels hipcc
    ROOT=
    if [[ $1 == second ]]; then
        [[ ${GPUWRAP_TEST_ROCM:-} ]] || skip "GPUWRAP_TEST_ROCM names no second ROCm"
        ROOT=$BATS_FILE_TMPDIR/rocm
        [[ -d $ROOT ]] || "$TESTS/rocm/link-runtime" "$GPUWRAP_TEST_ROCM" "$PROGRAMS/kernels" "$ROOT"
    fi
    HIP=$(LD_LIBRARY_PATH=${ROOT:+$ROOT/lib} ldd "$PROGRAMS/kernels" | awk '/libamdhip64/ { print $3 }')
    ROCM_MAJOR=$(realpath "$HIP" | sed 's/.*\.so\.\([0-9]*\).*/\1/')
    export ROCM_MAJOR SIMGPU_LOG=truth.%p.tsv
}

# untraced PROGRAM [ARG...]
untraced() {
    LD_PRELOAD=$SIMULATOR LD_LIBRARY_PATH=${ROOT:+$ROOT/lib} SIMGPU_LOG='' "$@"
}

# traced [OPTION...] PROGRAM [ARG...]: leaves the results in `out`. On RANKS ranks, if that is set.
traced() {
    rm -rf out
    ${RANKS:+"$MPIRUN" -n "$RANKS"} env LD_PRELOAD="$SIMULATOR" \
        gpuwrap -d out ${ROOT:+--rocm-root "$ROOT"} "$@"
}

# scene PROGRAM SCENE [OPTION...]: traces a scene, and checks that its archive is valid.
scene() {
    traced "${@:3}" "$PROGRAMS/$1" "$2" >stdout
    valid out
}
