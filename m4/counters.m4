# GW_COUNTERS: the optional sources of counters.
AC_DEFUN([GW_COUNTERS], [
])
