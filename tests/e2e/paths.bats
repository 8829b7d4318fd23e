#!/usr/bin/env bats
# The callers of long calls, and the names of frames.
load mpi

export PYTHONPATH=$PYTHONPATH:$TESTS/paths

@test "each long call has its own path, through any kind of frame and on any stack" {
    use mpich
    for flags in -O0 -O2; do
        "$MPICC" -g $flags -pthread -o callers "$TESTS/paths/callers.c"
        gpuwrap -d "out$flags" ./callers >truth
        valid "out$flags"
        py "out$flags" "$TESTS/paths/callers.c" <<'EOF'
from paths import *
truth, found = [line.split() for line in open("truth")], paths("MPI_Reduce_local", sys.argv[1])
assert len(truth) == len(found) == 407
for expected, path in zip(truth, found):
    own = [frame.name for frame in path if frame.file == "callers.c" or frame.name == "misleading"]
    own = [name for name in own if name != "misled"]
    if len(expected) > 128:
        assert own == expected[-129:] and path[0].name == "(unknown callers)", names(path)
        continue
    assert own == expected, (expected, names(path))
    if expected[0] in ("misleading", "on_signal"):
        assert path[0].name == "(unknown callers)", names(path)
    elif expected[0] == "main":
        assert path[0].name == "_start" and "RUNTIME_FUNCTION" in path[0].description, path
    assert {path[-1].line} == lines_with(sys.argv[2], "the long call"), path
    assert {path[-2].line} == lines_with(sys.argv[2], "where it is inlined"), path

# Of short calls, only a site's first has one.
short = [e for e in events(sys.argv[1]) if e.region == "MPI_Comm_rank" and e.kind in ("Enter", "Leave")]
assert "call path" in short[1].attributes
for enter, leave in zip(short[2::2], short[3::2]):
    assert "call path" not in leave.attributes or leave.time - enter.time > 30_000
EOF
    done
}

# Builds the library in a folder that looks installed, and a program that uses it.
build_layered() {
    use mpich
    mkdir -p prefix/{lib,conda-meta}
    "$MPICC" -g -O0 -shared -fPIC "$@" -o prefix/lib/liblayer.so "$TESTS/paths/layer.c"
    printf '%s\n' '#include <mpi.h>' 'void layer_solve(void), layer_smooth(void);' 'int main(void) { MPI_Init(0, 0);' \
        'layer_solve();' 'layer_smooth();' 'return MPI_Finalize(); }' >user.c
    "$MPICC" -g -o user user.c -Lprefix/lib -llayer "-Wl,-rpath,$PWD/prefix/lib"
}

@test "a call in a stripped library goes by its exported caller, and is charged to the program's line" {
    build_layered -s
    gpuwrap -d out ./user
    valid out
    py <<'EOF'
from paths import *
ends = [[(frame.name, frame.line) for frame in path[-2:]] for path in paths("MPI_Reduce_local")]
assert ends == [[("main", 4), ("layer_solve", 0)], [("main", 5), ("layer_smooth", 0)]], ends
assert names(site("MPI_Barrier")) == ["layer_solve"] and "LIBRARY_FUNCTION" in site("MPI_Barrier")[0].description
assert sorted(site("MPI_Reduce_local")[0].name.split(" or ")) == ["layer_smooth", "layer_solve"]
EOF
    [[ $(gpuwrap report --json out) != *liblayer.so+0x* ]]
}

@test "a separate debug file is used if it belongs to the library" {
    for id in sha1 none; do
        build_layered -Wl,--build-id=$id
        (cd prefix/lib && objcopy --only-keep-debug liblayer.so layer.debug &&
            objcopy --strip-all --add-gnu-debuglink=layer.debug liblayer.so)
        gpuwrap -d "own-$id" ./user
        objcopy --only-keep-debug user prefix/lib/layer.debug
        gpuwrap -d "other-$id" ./user
    done
    py <<'EOF'
from paths import *
for kind in "sha1", "none":
    (path,) = paths("MPI_Barrier", f"own-{kind}")
    assert names(path[-3:]) == ["main", "layer_solve", "hidden_step"] and path[-1].file == "layer.c", path
    assert names(paths("MPI_Barrier", f"other-{kind}")[0][-2:]) == ["main", "layer_solve"]
EOF
}

@test "Fortran's procedures and OpenMP's bodies have the names that were written" {
    use mpich
    for flags in '-g -O0' '-g -Ofast -march=native' -O0; do
        # shellcheck disable=SC2086 # they are several
        "$MPIFORT" $flags -fopenmp -o model "$TESTS/paths/names.f90"
        gpuwrap -d "out$flags" ./model
        py "out$flags" <<'EOF'
from paths import *
(path,) = paths("MPI_Barrier", sys.argv[1])
own = [frame.name for frame in path if "RUNTIME" not in frame.description]
program = "model" if "-g" in sys.argv[1] else "MAIN"
assert own == ["main", program, "advance", "chemistry::react", "chemistry::react", "contained"], path
EOF
    done
}

@test "a CUDA call's path ends in the program, without CUDA's frames or ours" {
    need_built tests/cuda/ranges "the CUDA toolkit"
    local folder=$BUILD/tests/cuda/stand-in/13
    LD_LIBRARY_PATH=$folder gpuwrap -d out -- "$folder/player" everything
    py <<'EOF'
from paths import *
for call in "cudaDeviceSynchronize", "cudaLaunchKernel":
    path = paths(call)[0]
    assert "main" in names(path) and path[-1].file in ("player.c", "player"), path
EOF
}
