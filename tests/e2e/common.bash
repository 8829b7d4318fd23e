# What every end-to-end test shares. Each test runs in its own empty folder.
# shellcheck shell=bash
bats_require_minimum_version 1.5.0

: "${BUILD:?must name the build folder}"
TESTS=$(cd "$BATS_TEST_DIRNAME/.." && pwd)
export BUILD TESTS
export PATH=$BUILD/bin:$TESTS/tools:$PATH
export PYTHONPATH=$TESTS/tools PYTHONDONTWRITEBYTECODE=1
export BATS_TEST_TIMEOUT=180

# All traffic stays on loopback, and ranks yield, since they may outnumber the cores.
export GPUWRAP_CLOCK_INTERFACE=lo
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp OMPI_MCA_mtl=^ofi,psm,psm2
export OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
export HYDRA_IFACE=lo UCX_TLS=self,sm
# Probing for displays and OpenCL devices would connect to X servers and cost a second per rank.
export HWLOC_COMPONENTS=-gl,-opencl

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    ulimit -c 0
}

# valid DIR [CHECK-ARCHIVE OPTION...]: both OTF2's own reader and the validator accept the archive.
valid() {
    otf2-print --silent -Werror "$1/trace.otf2" >/dev/null
    check-archive "$1/trace.otf2" "${@:2}"
}

# py [ARG...] <<EOF: runs Python that has tracefile.py's names in scope. Debian's own interpreter
# is the one that has the OTF2 and HDF5 modules.
py() {
    /usr/bin/python3 -c "import sys; from tracefile import *; exec(compile(sys.stdin.read(), 'test', 'exec'))" "$@"
}
