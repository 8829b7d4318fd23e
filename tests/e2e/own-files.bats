#!/usr/bin/env bats
# No command replaces or removes a file that gpuwrap did not write.
# shellcheck disable=SC2154,SC2016 # bats sets $stderr; the quoted $ are meant for other shells
load subjects

PLANT='for file; do mkdir -p "$(dirname "$file")" && echo mine >"$file"; done'

plant() {
    sh -c "$PLANT" - "$@"
}

kept() {
    for file; do
        [[ $(cat "$file") == mine ]] || {
            echo "lost: $file" >&2
            return 1
        }
    done
}

@test "files that appear during the run stay, and the results say where they went" {
    mine=(out/{trace/shot.dat,trace.h5,summary.txt,trace-2.def,.merging/x,.merging-abcdef/x,.removed/x,.team/x}
        out/{trace_results.json,journals/{notes,0.journal.old,closed,merged,0.part/rows,active/x,clock/1}})
    run -0 gpuwrap -d out --output-format json sh -c "$PLANT"'; "$0" regions 3' "$SUBJECT" "${mine[@]}"
    kept "${mine[@]}"
    has "$output" "nothing lost"
    has "$output" "results: out/trace-3.otf2 and trace-2.h5"
    has "$output" "wrote out/summary-2.txt, since out/summary.txt is taken"
    check-archive out/trace-3.otf2
    [[ -s out/trace-3_results.json && ! -e out/journals/0.journal ]]
    has "$(<out/summary-2.txt)" "3 markers"
    plant out/trace.otf2
    has "$(gpuwrap report out)" "3 markers"
    run -0 gpuwrap merge out
    has "$output" "merged already"
    kept "${mine[@]}" out/trace.otf2
}

@test "files with the names of journals do not hide the results, and a private page stays private" {
    gpuwrap -d out "$SUBJECT" regions 3
    plant out/journals/{0,notes}.journal
    has "$(gpuwrap report out)" "3 markers"
    chmod 600 "$(gpuwrap view out)"
    [[ $(stat -c %a "$(gpuwrap view out)") == 600 ]]
    kept out/journals/{0,notes}.journal
}

@test "links with the results' names are neither followed nor removed" {
    plant target folder/0.evt
    gpuwrap -d out sh -c 'cd out; ln -sf ../target summary.txt; ln -s ../nothing trace.h5; ln -s ../folder trace
                          ln -s ../../folder journals/0.part; mkfifo trace-2.html'
    [[ $(gpuwrap view out) == out/trace-2-2.html ]]
    kept target folder/0.evt out/summary.txt out/trace/0.evt out/journals/0.part/0.evt
    [[ -L out/trace.h5 && ! -e nothing && -p out/trace-2.html && $(ls folder) == 0.evt ]]
    check-archive out/trace-2.otf2
}

@test "exports replace their own earlier files, even in a copy, and no others" {
    mine=(out/run_{kernel_trace.csv,kernel_stats.csv,results.json} out/.gpuwrap-results page/{run,x}.html)
    plant "${mine[@]}"
    run -0 gpuwrap -d out -o run --stats --output-format csv json -- "$SUBJECT" regions 3
    has "$output" "wrote out/run-2_results.json"
    [[ $(gpuwrap view -d page out) == page/run-2.html && $(gpuwrap view -d page -o x out) == page/x-2.html ]]
    kept "${mine[@]}"
    cp -r out copy
    gpuwrap export --stats --format csv,json copy
    diff <(ls -A out) <(ls -A copy)
    # A file that the user has changed is theirs, though its size is the same.
    sed -i s/work/mine/ copy/run_marker_api_stats.csv
    has "$(gpuwrap export --stats copy)" copy/run-2_marker_api_stats.csv
    grep -q mine copy/run_marker_api_stats.csv
    # A table that no longer has rows goes.
    gpuwrap -d empty true
    gpuwrap export --format csv -d out -o run empty
    [[ ! -e out/run_marker_api_trace.csv ]]
    kept "${mine[@]}"
}

@test "merging again replaces only its own results, wherever they go" {
    gpuwrap -d out --keep-journals "$SUBJECT" regions 3
    cp -r out copy
    gpuwrap merge --keep-journals copy
    diff <(ls -A out) <(ls -A copy)
    echo "my remark" >>out/summary.txt
    mine=(out/trace/{notes,9.evt} out/journals/0.part/{notes,events/x} there/{summary.txt,trace.otf2} out/x/y)
    plant "${mine[@]}"
    for _ in 1 2; do gpuwrap merge --keep-journals out; done
    [[ $(cd out && echo ./*.*) == "./summary-2.txt ./summary.txt ./trace-2.def ./trace-2.otf2 ./trace.h5" ]]
    run -0 gpuwrap merge --keep-journals -o x out
    has "$output" "results: out/x-2.otf2 and x.h5"
    gpuwrap merge -d there out
    check-archive there/trace-2.otf2
    has "$(<out/summary-2.txt)" "results are in there"
    kept "${mine[@]}"
    [[ $(tail -n 1 out/summary.txt) == "my remark" && ! -e out/journals/0.journal ]]
}

@test "results of 0.1.0, which kept no ledger, are known by their content" {
    cp -r "$TESTS/fixtures/0.1.0/results" out
    cp -r "$TESTS/fixtures/0.1.0/job/journals" out
    gpuwrap merge out
    [[ $(cd out && echo *) == "summary.txt trace trace.def trace.h5 trace.otf2" ]]
    valid out
}

@test "a part of a trace has a name of its own" {
    gpuwrap merge -d out --keep-journals "$(cp -r "$TESTS/fixtures/0.1.0/job" . && echo job)"
    gpuwrap export --stats out
    gpuwrap export --stats -d apart out
    cp out/trace_kernel_stats.csv whole
    has "$(gpuwrap export --stats --ranks 1 out)" out/trace_ranks-1_kernel_stats.csv
    for _ in 1 2; do
        has "$(gpuwrap export --stats --ranks 1 -d apart out)" apart/trace-2_kernel_stats.csv
    done
    cmp whole out/trace_kernel_stats.csv
    cmp whole apart/trace_kernel_stats.csv
    run -1 cmp -s whole out/trace_ranks-1_kernel_stats.csv
    [[ $(gpuwrap view --from 1ms --to 0.02 out) == out/trace_from-0.001s_to-0.02s.html ]]
}
