#!/usr/bin/env bats
# The simulated GPU itself, and the comparison with its log, on which the other tests rely.
load common
load rocm

@test "a wrong setting stops the simulator" {
    on system
    SIMGPU_GPUS=many run ! untraced "$PROGRAMS/plain_hsa" "$PROGRAMS/sim_sleep.co" blocking
    [[ $output == *"SIMGPU_GPUS must be a number"* ]]
}

@test "the comparison notices a lost operation, and an error of 5 microseconds" {
    on system
    traced "$PROGRAMS/plain_hsa" "$PROGRAMS/sim_sleep.co" own_timing
    py <<'EOF'
import simlog
assert simlog.compare("out", "truth.%p.tsv") == (3, 5)
rows = [line.split("\t") for line in next(pathlib.Path().glob("truth.*.tsv")).open()]
for kind in "kernel", "copy":
    at, row = next((i, row) for i, row in enumerate(rows) if row[0] == kind)
    for damage in [], [row, row], [[*row[:4], str(int(row[4]) + 5000), *row[5:]]]:
        pathlib.Path("damaged").write_text("".join(map("\t".join, rows[:at] + damage + rows[at + 1 :])))
        try:
            simlog.compare("out", "damaged")
        except AssertionError:
            continue
        sys.exit(f"unnoticed: {damage}")
EOF
}
