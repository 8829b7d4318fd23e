# GW_MPI: finds the MPIs to build plugins for, one per ABI.
#
# Plugins link no MPI library, so all that is taken from a compiler wrapper is the folder of its
# mpi.h. That works with wrappers that have no -show option, such as Cray's cc.
AC_DEFUN([GW_MPI], [
AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi=MPICC],
    [trace the MPI of this compiler wrapper; can be repeated (default: those found in PATH)])])

OPENMPI_WRAPPER= MPICH_WRAPPER= STANDARD_WRAPPER= MPI_INCLUDES= MPI_LTO= gw_mpi_named=
AS_CASE([$with_mpi],
    [no], [gw_mpi_wrappers=],
    [''|yes], [gw_mpi_wrappers="$MPICC mpicc mpicc.openmpi mpicc.mpich mpicc_abi mpiicx mpiicc cc"],
    [dnl $with_mpi holds only the last of several.
     gw_mpi_named=yes
     gw_mpi_wrappers=$(eval "printf '%s\n' $ac_configure_args" | sed -n 's/^--*with-mpi=//p')])

cat >conftest.c <<'EOF'
#include <mpi.h>
#if MPI_VERSION < 3
#elif MPI_ABI_VERSION > 0
gw_abi standard
#elif defined(OPEN_MPI)
gw_abi openmpi
#elif defined(MPICH_NAME) || defined(MPICH_VERSION)
gw_abi mpich
#endif
EOF
for gw_mpicc in $gw_mpi_wrappers; do
    AC_MSG_CHECKING([which MPI $gw_mpicc compiles for])
    GW_MPI_IDENTIFY
    AC_MSG_RESULT([${gw_abi:-none}])
    AS_CASE([$gw_abi],
        [openmpi], [GW_MPI_ADD([OPENMPI])],
        [mpich], [GW_MPI_ADD([MPICH])],
        [standard], [],
        [AS_IF([test -n "$gw_mpi_named"], [AC_MSG_ERROR([$gw_mpicc does not compile for MPI 3 or later
with Open MPI's, MPICH's or the standard ABI])])
         continue])
    # Beside their own header, MPICH has the standard one under a macro, and Open MPI in a folder.
    GW_MPI_IDENTIFY([-DMPI_ABI -I"$gw_folder/standard_abi"])
    AS_IF([test "$gw_abi" = standard], [GW_MPI_ADD([STANDARD])])
done
rm -f conftest.c conftest.i

# The hot functions are cheapest with their handlers inlined across files.
AC_MSG_CHECKING([whether $CC optimises at link time])
gw_saved_cflags=$CFLAGS
CFLAGS="$CFLAGS -flto=auto"
AC_LINK_IFELSE([AC_LANG_PROGRAM], [AC_SUBST([MPI_LTO], [-flto=auto])])
CFLAGS=$gw_saved_cflags
AC_MSG_RESULT([${MPI_LTO:-no}])

GW_MPI_CONCLUDE([OPENMPI], [Open MPI], [C and Fortran])
GW_MPI_CONCLUDE([MPICH], [MPICH family], [C and Fortran])
GW_MPI_CONCLUDE([STANDARD], [MPI 5's standard ABI], [C])
AM_CONDITIONAL([HAVE_MPI], [test -n "$OPENMPI_WRAPPER$MPICH_WRAPPER$STANDARD_WRAPPER"])
AM_COND_IF([HAVE_MPI], [AC_DEFINE([HAVE_MPI], [1], [Define if a plugin for MPI is built.])])
AC_CONFIG_FILES([tests/mpi/found.bash])
])

# GW_MPI_IDENTIFY(FLAGS): sets gw_abi and gw_folder for the mpi.h that $gw_mpicc then includes.
AC_DEFUN([GW_MPI_IDENTIFY], [
$gw_mpicc $1 -E conftest.c >conftest.i 2>&AS_MESSAGE_LOG_FD
gw_abi=$(sed -n 's/^gw_abi //p' conftest.i)
gw_folder=$(sed -n 's|^#.* "\(.*\)/mpi\.h".*|\1|p' conftest.i | sed 1q)
])

# GW_MPI_ADD(ABI): the first wrapper of an ABI builds its plugin; all add to the functions wrapped.
AC_DEFUN([GW_MPI_ADD], [
AS_IF([test -z "$$1_WRAPPER"], [$1_WRAPPER=$(command -v "$gw_mpicc") $1_INCLUDE=$gw_folder])
AS_CASE([" $MPI_INCLUDES "], [*" $gw_folder "*], [], [MPI_INCLUDES="$MPI_INCLUDES $gw_folder"])
AC_SUBST([MPI_INCLUDES])
])

# GW_MPI_CONCLUDE(ABI, LABEL, LANGUAGES)
AC_DEFUN([GW_MPI_CONCLUDE], [
AC_SUBST([$1_WRAPPER])
AC_SUBST([$1_INCLUDE])
AM_CONDITIONAL([HAVE_$1], [test -n "$$1_WRAPPER"])
AS_IF([test -n "$$1_WRAPPER"],
    [GW_SUMMARY([$2], [$3, from $$1_WRAPPER])],
    [GW_SUMMARY([$2], [no: name its compiler wrapper with --with-mpi=MPICC])])
])
