# GW_SUMMARY(PART, STATE): adds a line to configure's closing summary.
AC_DEFUN([GW_SUMMARY], [gw_summary="$gw_summary
$(printf '  %-22s %s' "$1" "$2")"])
