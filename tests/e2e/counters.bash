# What the tests of counters and samples share.
# shellcheck shell=bash
load common
load rocm

export PYTHONPATH=$PYTHONPATH:$TESTS/counters
LOAD=$BUILD/tests/counters/load REPORTER=$BUILD/tests/counters/reporter WAVES=$BUILD/tests/counters/waves
SYSFS='sys [*]'
export LOAD REPORTER WAVES SYSFS

# check [ARG...] <<EOF: as py, with series.py's names too.
check() {
    { echo 'from series import *'; cat; } | py "$@"
}
