# GW_ROCM: the HSA plugin, and what its tests and the example need. All of it is optional.
AC_DEFUN([GW_ROCM], [
AC_ARG_WITH([rocm],
    [AS_HELP_STRING([--with-rocm=DIR],
        [where ROCm is installed @<:@$ROCM_PATH, /opt/rocm or the system's@:>@])],
    [], [with_rocm=check])
AC_ARG_VAR([HIPCC], [the HIP compiler, for the example, the self-test and the tests])
AC_ARG_VAR([GPU_ARCHS], [the GPUs to compile those for, such as "gfx90a gfx942"])
AS_CASE([$with_rocm],
    [yes | check], [gw_rocm_root=${ROCM_PATH:-/opt/rocm}],
    [gw_rocm_root=$with_rocm])

gw_hsa=no
AS_IF([test "$with_rocm" != no], [GW_ROCM_HEADERS])
AS_IF([test "$gw_hsa" = yes],
    [AC_DEFINE([HAVE_ROCM], [1], [Define if the ROCm plugin is built.])
     GW_SUMMARY([ROCm], [calls, kernels and copies])],
    [test "$with_rocm" = no], [GW_SUMMARY([ROCm], [calls only: --without-rocm])],
    [test "$with_rocm" = check], [GW_SUMMARY([ROCm], [calls only: hsa/hsa.h is missing])],
    [AC_MSG_ERROR([--with-rocm was given, but hsa/hsa.h is not in $gw_rocm_root/include])])
AM_CONDITIONAL([HAVE_ROCM], [test "$gw_hsa" = yes])

GW_ROCM_COMPILER
GW_ROCM_SIMULATOR
GW_ROCM_TEST_SUBJECTS
])

AC_DEFUN([GW_ROCM_HEADERS], [
AS_IF([test -f "$gw_rocm_root/include/hsa/hsa.h" && test "$gw_rocm_root" != /usr],
    [HSA_CFLAGS="-isystem $gw_rocm_root/include"
     ROCM_LDFLAGS="-L$gw_rocm_root/lib -Wl,--enable-new-dtags,-rpath,$gw_rocm_root/lib"])
AC_SUBST([HSA_CFLAGS])
AC_SUBST([ROCM_LDFLAGS])
gw_saved_cppflags=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $HSA_CFLAGS"
AC_CHECK_HEADER([hsa/hsa_ext_amd.h], [gw_hsa=yes])
CPPFLAGS=$gw_saved_cppflags
])

# HIP programs are compiled for the GPUs of this machine, and for the simulated one.
AC_DEFUN([GW_ROCM_COMPILER], [
AS_IF([test "$gw_hsa" = yes],
    [AC_PATH_PROG([HIPCC], [hipcc], [], [$gw_rocm_root/bin:$PATH])], [HIPCC=])
AS_IF([test -n "$HIPCC" && test -z "$GPU_ARCHS"],
    [gw_found=$(PATH=$gw_rocm_root/bin:$PATH rocm_agent_enumerator 2>/dev/null)
     GPU_ARCHS=$(printf '%s\n' gfx90a $gw_found | grep '^gfx' | grep -v gfx000 | sort -u | xargs)])
AS_IF([test -n "$HIPCC"], [
    AC_MSG_CHECKING([whether $HIPCC compiles for $GPU_ARCHS])
    printf '#include <hip/hip_runtime.h>\n__global__ void kernel() {}\n' >conftest.hip
    AS_IF([$HIPCC $(printf ' --offload-arch=%s' $GPU_ARCHS) -c conftest.hip >&AS_MESSAGE_LOG_FD 2>&1],
        [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no]); HIPCC=])])
AC_PATH_PROGS([EXAMPLE_MPICC], [mpicc.openmpi mpicc])
AS_IF([test -z "$HIPCC"], [GW_SUMMARY([example], [no, nor the GPU self-test: hipcc is missing or fails])],
    [test -z "$EXAMPLE_MPICC"], [GW_SUMMARY([example], [no: mpicc is missing])],
    [GW_SUMMARY([example], [for $GPU_ARCHS])])
AM_CONDITIONAL([HAVE_HIPCC], [test -n "$HIPCC"])
AM_CONDITIONAL([HAVE_EXAMPLE], [test -n "$HIPCC" && test -n "$EXAMPLE_MPICC"])
])

AC_DEFUN([GW_ROCM_SIMULATOR], [
gw_simgpu=no
AS_IF([test "$gw_hsa" = yes], [PKG_CHECK_MODULES([LIBDRM], [libdrm_amdgpu], [
    gw_saved_cppflags=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS $LIBDRM_CFLAGS -I$srcdir/tests/simgpu/include"
    AC_CHECK_DECL([AMDKFD_IOC_AVAILABLE_MEMORY], [gw_simgpu=yes], [], [#include <linux/kfd_ioctl.h>])
    CPPFLAGS=$gw_saved_cppflags], [:])])
AC_SUBST([SIMGPU_CFLAGS], ['$(LIBDRM_CFLAGS) -I$(srcdir)/tests/simgpu/include'])
AS_IF([test "$gw_simgpu" = yes], [GW_SUMMARY([simulated GPU], [yes])],
    [GW_SUMMARY([simulated GPU], [no: it needs the headers of HSA, libdrm and Linux 6.1])])
AM_CONDITIONAL([HAVE_SIMGPU], [test "$gw_simgpu" = yes])
])

# Libraries that the tests trace. A test whose library is missing says so and is skipped.
AC_DEFUN([GW_ROCM_TEST_SUBJECTS], [
AC_ARG_VAR([KOKKOS_CFLAGS], [compiler flags for a Kokkos to test with])
AC_ARG_VAR([KOKKOS_LIBS], [linker flags for it])
AC_PATH_PROGS([TEST_CXX], [c++ g++ clang++])
AM_CONDITIONAL([HAVE_TEST_CXX], [test -n "$TEST_CXX"])

AS_IF([test -z "$KOKKOS_LIBS" && test -f /usr/include/trilinos/Kokkos_Core.hpp],
    [KOKKOS_CFLAGS="-isystem /usr/include/trilinos" KOKKOS_LIBS=-ltrilinos_kokkoscore],
    [test -z "$KOKKOS_LIBS" && test -f /usr/include/kokkos/Kokkos_Core.hpp],
    [KOKKOS_CFLAGS="-isystem /usr/include/kokkos -std=c++20 -fopenmp" KOKKOS_LIBS=-lkokkoscore])
AM_CONDITIONAL([HAVE_KOKKOS], [test -n "$TEST_CXX" && test -n "$KOKKOS_LIBS"])

gw_rocrand=no gw_rccl=no gw_rocblas=no gw_saved_ldflags=$LDFLAGS
LDFLAGS="$LDFLAGS $ROCM_LDFLAGS"
AS_IF([test -n "$HIPCC"], [
    AC_CHECK_LIB([rocrand], [rocrand_create_generator], [gw_rocrand=yes])
    AC_CHECK_LIB([rccl], [ncclCommSplit], [gw_rccl=yes])
    AC_CHECK_LIB([rocblas], [rocblas_create_handle], [gw_rocblas=yes])])
LDFLAGS=$gw_saved_ldflags
AM_CONDITIONAL([HAVE_ROCRAND], [test "$gw_rocrand" = yes])
AM_CONDITIONAL([HAVE_RCCL], [test "$gw_rccl" = yes])
AM_CONDITIONAL([HAVE_ROCBLAS], [test "$gw_rocblas" = yes])
])
