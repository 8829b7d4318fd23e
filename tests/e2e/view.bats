#!/usr/bin/env bats
# The viewer, in headless Chromium: tests/export/scenes.js has what is done there.
load common
load ../export/fixtures

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    foreign 1 foreign
}

# browse SCENE TRACE...
browse() {
    need node "${CHROMIUM:-chromium}"
    [[ -d $TESTS/../node_modules/playwright-core ]] || skip "'npm ci' has not been run"
    node "$TESTS/export/scenes.js" "$@"
}

@test "a GPU job's page has the report's numbers, and hover shows a kernel's fields" {
    need_example
    stencil job
    py <<<'import json; json.dump(table("job", "kernels"), open("kernels.json", "w"))'
    [[ $(gpuwrap view job) == job/trace.html ]]
    browse numbers,fields job
}

@test "a page of an archive in Score-P's manner has the report's numbers, in full and in bins" {
    browse numbers,binned "$BATS_FILE_TMPDIR/foreign"
}

@test "pages of other tools' archives have the report's numbers" {
    [[ ${GPUWRAP_TEST_ARCHIVES:-} ]] || skip "GPUWRAP_TEST_ARCHIVES names no folder of archives"
    browse numbers "$GPUWRAP_TEST_ARCHIVES"/*/*.otf2
}

@test "keys, dragging, the matrix, arrows, themes, and a link that keeps the view" {
    browse controls "$BATS_FILE_TMPDIR/foreign"
}

@test "one slow rank in 1,024 stands out of a reduced page, and a window has full detail" {
    "$BUILD/tests/export/large-job" large 1024 300000 777
    ulimit -n 1024
    browse reduced large
}

@test "names stay text, and stay distinct, in the page" {
    marked --keep-commands
    py <<<'import exported, json; json.dump(list(exported.HOSTILE.values()), open("names.json", "w"))'
    browse names out
}

@test "a burst of events does not outgrow --detail" {
    py <<'EOF'
import random
with otf2.writer.open("burst", timer_resolution=10**9) as archive:
    define = archive.definitions
    group = define.location_group("Rank 0", system_tree_parent=define.system_tree_node("node"))
    writer, region, now = archive.event_writer("thread", group=group), define.region("work"), 0
    for call in range(20002):
        now += 10**12 if call in (1, 20001) else 0
        writer.enter(now, region)
        now += random.randrange(2**16)
        writer.leave(now, region)
EOF
    gpuwrap view -o whole burst
    gpuwrap view -o reduced --detail 1000 burst
    # Each call's length takes two bytes, however well it is packed.
    (($(stat -c %s burst/whole.html) - $(stat -c %s burst/reduced.html) > 18000 * 2))
}

@test "full, reduced and narrow pages are made with no sanitizer finding" {
    for options in '' '--detail 1' '--detail 300' '--from 31ms --to 31.00001ms' '--ranks 1 --to 50ms --detail 40'; do
        # shellcheck disable=SC2086
        "$SANITIZED" view -d . $options "$BATS_FILE_TMPDIR/foreign"
        [[ $(tail -n 1 traces.html) == '</html>' ]]
        rm traces.html
    done
}
