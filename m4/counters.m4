# GW_COUNTERS: the libraries for counters and samples.
AC_DEFUN([GW_COUNTERS], [
AC_CHECK_LIB([hdf5_hl], [H5DSattach_scale],
    [AC_SUBST([HDF5_SCALES_LIBS], ["-lhdf5_hl $HDF5_LIBS"])],
    [AC_MSG_ERROR([HDF5's high-level library, libhdf5_hl, is needed])], [$HDF5_LIBS])
])
