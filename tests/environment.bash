# The environment in which tests and benchmarks run jobs.
# shellcheck shell=bash
: "${BUILD:?must name the build folder}"
TESTS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export BUILD TESTS
export PATH=$BUILD/bin:$TESTS/tools:$PATH
export PYTHONPATH=$TESTS/tools PYTHONDONTWRITEBYTECODE=1

# All traffic stays on loopback, and ranks yield, since they may outnumber the cores.
export GPUWRAP_CLOCK_INTERFACE=lo
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_mapby=:oversubscribe
export OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp OMPI_MCA_mtl=^ofi,psm,psm2
export OMPI_MCA_btl_tcp_if_include=lo PRTE_MCA_prte_if_include=lo NCCL_SOCKET_IFNAME=lo
# Open MPI 4's name for the second, about which later releases complain.
if command -v orted >/dev/null; then export OMPI_MCA_oob_tcp_if_include=lo; fi
export HYDRA_IFACE=lo UCX_TLS=self,sm
# Probing for displays and OpenCL devices would connect to X servers and cost a second per rank.
export HWLOC_COMPONENTS=-gl,-opencl

# Debian has both MPIs at once, under longer names.
MPIRUN=$(command -v mpirun.openmpi || echo mpirun)
export MPIRUN
