#!/usr/bin/env bats
# gpuwrap doctor and its self-test, with the simulated GPU and with none.
load common
load rocm

@test "the doctor's self-test passes on a sound GPU, and fails when the trace is wrong" {
    on system
    export TMPDIR=$PWD
    SIMGPU_ITEM_PS=0 run -0 untraced gpuwrap doctor --self-test
    [[ $output == *"self-test: passed"* && $output != *FAILED* ]]
    AMD_DIRECT_DISPATCH=0 run -1 untraced gpuwrap doctor --self-test
    [[ $output == *"FAILED each is tied"* && $output == *"ok     every kernel"* ]]
}

@test "the doctor names and tests the runtime that --rocm-root chooses" {
    on second
    TMPDIR=$PWD SIMGPU_LOG='' LD_PRELOAD=$SIMULATOR run -0 gpuwrap doctor --self-test --rocm-root "$ROOT"
    [[ $output == *"HSA runtime: $(realpath "$GPUWRAP_TEST_ROCM")/lib/"*"self-test: passed"* ]]
}

@test "without a GPU, the doctor says so and a self-test fails" {
    [[ ! -e /dev/kfd ]] || skip "this machine has an AMD GPU"
    run -0 gpuwrap doctor
    [[ $output == *"no /dev/kfd"* ]]
    run -1 gpuwrap doctor --self-test
    [[ $output == *"can't run"* ]]
}
