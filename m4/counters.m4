# GW_COUNTERS: the libraries for counters and samples.
AC_DEFUN([GW_COUNTERS], [
# The high-level library is named after the main one, which Debian calls hdf5_serial.
gw_hdf5_hl=$(printf '%s\n' $HDF5_LIBS -lhdf5 | sed -n 's/^-l\(hdf5\(_serial\)*\)$/\1_hl/p' | sed 1q)
AC_CHECK_LIB([$gw_hdf5_hl], [H5DSattach_scale],
    [AC_SUBST([HDF5_SCALES_LIBS], ["-l$gw_hdf5_hl $HDF5_LIBS"])],
    [AC_MSG_ERROR([HDF5's high-level library, lib$gw_hdf5_hl, is needed])], [$HDF5_LIBS])

PKG_CHECK_MODULES([PAPI], [papi],
    [gw_papi=yes
     AC_DEFINE([HAVE_PAPI], [1], [Define if the PAPI plugin is built.])
     GW_SUMMARY([CPU counters], [through PAPI])],
    [GW_SUMMARY([CPU counters], [no: PAPI is missing])])
AM_CONDITIONAL([HAVE_PAPI], [test "$gw_papi" = yes])
])
