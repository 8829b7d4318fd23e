#!/usr/bin/env bats
# AMD's own RCCL and rocBLAS on the simulated GPU, and the names that such libraries give kernels.
# shellcheck disable=SC2119 # py needs no arguments
source "$BATS_TEST_DIRNAME/common.bash"
source "$BATS_TEST_DIRNAME/rocm.bash"
export PYTHONPATH=$PYTHONPATH:$TESTS/analysis

@test "rocBLAS's kernels and copies equal the simulator's log" {
    on system
    need_built tests/rocm/linear_algebra rocBLAS
    traced "$PROGRAMS/linear_algebra"
    valid out
    grep 'nothing lost' out/summary.txt
    py <<'EOF'
from gputrace import *
print(agrees_with_simulator())
for part in "axpy", "gemv", "Cijk":  # the last is a matrix product's, from one of Tensile's files
    assert sum(part in kernel["name"] for kernel in own_kernels()) == 20, {k["name"] for k in own_kernels()}
launches = issuers()
assert all("Launch" in launches[kernel["correlation"]].name for kernel in own_kernels())
EOF
}

@test "with -fgpu-rdc, static and anonymous kernels are demangled, and filters see that name" {
    on system
    traced "$PROGRAMS/kernel_names"
    valid out
    py <<'EOF'
from gputrace import *
assert [k["name"] for k in own_kernels()] == ["of_this_file(int)", "(anonymous namespace)::anonymous(float*)"]
assert all(".intern." in kernel["mangled_name"] for kernel in own_kernels())
EOF
    traced --kernel-include-regex '^of_this_file[(]int[)]$' "$PROGRAMS/kernel_names"
    py <<<'assert [kernel["name"] for kernel in table("out", "kernels")] == ["of_this_file(int)"]'
}

@test "a kernel of RCCL's MSCCL counts as communication" {
    on system
    SIMGPU_KERNEL_NS=50000000 scene kernel_names msccl
    py <<'EOF'
from reports import *
shares = by(report("out")["breakdown"])
assert shares.get("gpu", 0) == 0 and close(shares["transfer"], 0.05, 0.01), shares
EOF
}
