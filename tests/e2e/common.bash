# What every end-to-end test shares. Each test runs in its own empty folder.
# shellcheck shell=bash
bats_require_minimum_version 1.5.0

# shellcheck source=../environment.bash
source "$BATS_TEST_DIRNAME/../environment.bash"
export BATS_TEST_TIMEOUT=${BATS_TEST_TIMEOUT:-180}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    ulimit -c 0
}

# valid DIR [CHECK-ARCHIVE OPTION...]: both OTF2's own reader and the validator accept the archive.
valid() {
    otf2-print --silent -Werror "$1/trace.otf2" >/dev/null
    check-archive "$1/trace.otf2" "${@:2}"
}

# py [ARG...] <<EOF: runs Python that has tracefile.py's names in scope. Debian's own interpreter
# is the one that has the OTF2 and HDF5 modules.
py() {
    /usr/bin/python3 -c "import sys; from tracefile import *; exec(compile(sys.stdin.read(), 'test', 'exec'))" "$@"
}

# has TEXT PART: fails, showing both, unless TEXT contains PART.
has() {
    [[ $1 == *"$2"* ]] || {
        printf 'expected to find: %s\nin: %s\n' "$2" "$1" >&2
        return 1
    }
}

# await COMMAND...: retries for a minute.
await() {
    local end=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < end)) || {
            echo "gave up waiting for: $*" >&2
            return 1
        }
        sleep 0.02
    done
}
