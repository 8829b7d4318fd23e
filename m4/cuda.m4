# GW_CUDA: the CUPTI plugin, and the compiler for its example and tests. Both are optional.
AC_DEFUN([GW_CUDA], [
AC_ARG_WITH([cuda],
    [AS_HELP_STRING([--with-cuda=DIR],
        [where the CUDA toolkit is @<:@$CUDA_HOME, nvcc's or /usr/local/cuda@:>@])],
    [], [with_cuda=check])
AC_ARG_VAR([NVCC], [the CUDA compiler, for the example and the tests])
AC_ARG_VAR([NVCCFLAGS], [its flags, such as -arch=sm_90])
AS_CASE([$with_cuda],
    [yes | check],
    [gw_cuda_root=$(command -v nvcc) && gw_cuda_root=$(dirname "$(realpath "$gw_cuda_root")")/..
     gw_cuda_root=$(realpath -m "${CUDA_HOME:-${gw_cuda_root:-/usr/local/cuda}}")],
    [gw_cuda_root=$with_cuda])

gw_cupti=no
AS_IF([test "$with_cuda" != no], [
    CUDA_CFLAGS="-isystem $srcdir/src/cuda/include"
    for gw_dir in "$gw_cuda_root" "$gw_cuda_root"/extras/CUPTI "$gw_cuda_root/targets/$(uname -m)-linux"; do
        AS_IF([test -d "$gw_dir/include" && test "$gw_dir" != /usr],
            [CUDA_CFLAGS="$CUDA_CFLAGS -isystem $gw_dir/include"])
        for gw_lib in "$gw_dir"/lib64 "$gw_dir"/lib; do
            AS_IF([test -e "$gw_lib/libcupti.so"], [gw_cupti_dir=$gw_lib])
            AS_IF([test -e "$gw_lib/libcudart_static.a"], [AC_SUBST([CUDA_LDFLAGS], [-L$gw_lib])])
        done
    done
    gw_saved_cppflags=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS $CUDA_CFLAGS"
    AC_CHECK_HEADERS([cupti_range_profiler.h nvtx3/nvToolsExt.h], [gw_cupti=yes], [gw_cupti=no; break], [#include <cupti.h>])
    AS_IF([test "$gw_cupti" = yes],
        [AC_COMPUTE_INT([gw_cuda_major], [CUDA_VERSION / 1000], [#include <cuda.h>])])
    CPPFLAGS=$gw_saved_cppflags])
AC_SUBST([CUDA_CFLAGS])
AC_SUBST([CUPTI_DIR], [$gw_cupti_dir])

AS_IF([test "$gw_cupti" = yes],
    [AC_DEFINE_UNQUOTED([GW_CUPTI_DIR], ["$gw_cupti_dir"], [Where CUPTI is, if the loader does not find it.])
     AC_DEFINE([HAVE_CUDA], [1], [Whether the CUDA plugin is built.])
     AC_PATH_PROG([NVCC], [nvcc], [], [$gw_cuda_root/bin:$PATH])
     GW_SUMMARY([CUDA], [calls, kernels, copies and counters, built with CUDA $gw_cuda_major's CUPTI])],
    [test "$with_cuda" = no], [GW_SUMMARY([CUDA], [no: --without-cuda])],
    [test "$with_cuda" = check], [GW_SUMMARY([CUDA], [no: CUPTI and NVTX of CUDA 12.6 or later are missing])],
    [AC_MSG_ERROR([--with-cuda was given, but $gw_cuda_root lacks CUPTI and NVTX of CUDA 12.6 or later])])
AM_CONDITIONAL([HAVE_CUDA], [test "$gw_cupti" = yes])
AM_CONDITIONAL([HAVE_NVCC], [test "$gw_cupti" = yes && test -n "$NVCC"])
])
