# What the tests on the simulated GPU share.
# shellcheck shell=bash

PROGRAMS=$BUILD/tests/rocm
export PYTHONPATH=$PYTHONPATH:$TESTS/rocm

# on system|second|later|sdk|idle_sdk: chooses the ROCm for the rest of the test, and sets ROCM_MAJOR
# to HIP's release. `later` is whichever of the first two is ROCm 6 or later. With the last two,
# programs on that have a client of rocprofiler-sdk, which traces or is idle. The SDK is the one in
# the folder GPUWRAP_TEST_SDK, or else a stand-in.
on() {
    CLIENT=
    if [[ $1 == later || $1 == *sdk ]]; then
        on system
        ((ROCM_MAJOR >= 6)) || on second
        [[ $1 != later ]] || return 0
        CLIENT=$PROGRAMS/libsdk_client.so
        [[ -z ${GPUWRAP_TEST_SDK:-} ]] || export LD_LIBRARY_PATH=$GPUWRAP_TEST_SDK
        export SDK_CLIENT=first
        [[ $1 == sdk ]] || SDK_CLIENT=idle
        return
    fi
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
        gpuwrap ${CLIENT:+--preload "$CLIENT"} -d out ${ROOT:+--rocm-root "$ROOT"} "$@"
}

# scene PROGRAM SCENE [OPTION...]: traces a scene, and checks that its archive is valid.
scene() {
    traced "${@:3}" "$PROGRAMS/$1" "$2" >stdout
    valid out
}
