# GW_LAUNCHERS: the optional plugins. gpuwrap itself needs nothing of any launcher's.
AC_DEFUN([GW_LAUNCHERS], [
AC_CHECK_HEADER([slurm/spank.h],
    [gw_slurm=yes
     GW_SUMMARY([Slurm plugin], [yes])],
    [GW_SUMMARY([Slurm plugin], [no: slurm/spank.h is missing])])
AM_CONDITIONAL([HAVE_SLURM], [test "$gw_slurm" = yes])

PKG_CHECK_MODULES([FLUX], [flux-core],
    [gw_flux=yes
     GW_SUMMARY([Flux plugin], [yes])],
    [GW_SUMMARY([Flux plugin], [no: flux-core is not in PKG_CONFIG_PATH])])
AM_CONDITIONAL([HAVE_FLUX], [test "$gw_flux" = yes])
])
