#!/usr/bin/env bats
# Conversion and merge of real and of mangled journals, under ASan and UBSan.
# shellcheck disable=SC2154
load common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    "$TESTS/fuzz/record-seeds" seeds
}

@test "real journals merge with no finding, into the same events" {
    for directory in "$BATS_FILE_TMPDIR"/seeds/*/; do
        cp -a "$directory" again
        rm -r again/trace* again/journals/*.part
        "$SANITIZED" merge again
        cmp <(otf2-print "$directory/trace.otf2") <(otf2-print again/trace.otf2)
        rm -r again
    done
}

@test "mangled journals are read with no finding" {
    for journal in "$BATS_FILE_TMPDIR"/seeds/*/journals/0.journal; do
        # Each merge of samples reads the C library's debug information.
        if [[ $journal == */samples/* ]]; then count=30; else count=150; fi
        run -0 "$BUILD/tests/fuzz/mangle" "$journal" $count
        [[ $output =~ ^[1-9][0-9]*\ of\ $count ]]
    done
}
