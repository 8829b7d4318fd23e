#!/usr/bin/env bats
# The installed product.
# shellcheck disable=SC2154
load subjects

setup_file() {
    MAKEFLAGS='' make -s -C "$BUILD" install DESTDIR="$BATS_FILE_TMPDIR/stage" >/dev/null
    mv "$(dirname "$(find "$BATS_FILE_TMPDIR/stage" -type d -name bin)")" "$BATS_FILE_TMPDIR/moved"
    export PREFIX=$BATS_FILE_TMPDIR/moved
}

@test "an installation that has been moved traces a job" {
    need_open_mpi
    "$MPIRUN" -n 2 "$PREFIX/bin/gpuwrap" -d out "$TALKER" 5
    valid out
    [[ $(count_of out MPI_Sendrecv) == 10 ]]
    has "$("$PREFIX/bin/gpuwrap" printenv LD_PRELOAD)" "$PREFIX/"
}

@test "the module file finds the moved installation" {
    command -v modulecmd >/dev/null || skip "Environment Modules is not installed"
    eval "$(MODULEPATH=$PREFIX/share/modulefiles modulecmd bash load gpuwrap)"
    [[ $(command -v gpuwrap) == "$PREFIX/bin/gpuwrap" ]]
}

@test "with its recorder or its probe broken, an installation runs the program untraced" {
    for file in gpuwrap-recorder libgpuwrap.so; do
        cp -a "$PREFIX" "without-$file"
        truncate -s 100 "$(find "without-$file" -name gpuwrap-recorder)"
        [[ $file != libgpuwrap.so ]] || rm "$(find "without-$file" -name $file)"
        run -0 "without-$file/bin/gpuwrap" "$SUBJECT" regions 1
        has "$output" "untraced"
        has "$output" "result 42"
        run -1 "without-$file/bin/gpuwrap" doctor
    done
}

@test "the wrapper, the probe and its plugins link libc alone" {
    for file in "$BUILD"/bin/gpuwrap "$BUILD"/lib/gpuwrap/*.so; do
        needed=$(readelf -d "$file" | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p')
        run -1 grep -vE '^(libc|libdl|libpthread|ld-linux[-a-z0-9_]*)\.so' <<<"${needed:-libc.so}"
    done
}

@test "the probe exports only the functions that it stands in for, and its own prefix" {
    nm -D --defined-only "$BUILD/lib/gpuwrap/libgpuwrap.so" | awk '{ print $3 }' >exported
    grep -qx gpuwrap_probe exported
    run -1 grep -vE '^(gpuwrap_|MPIX?_|mpix?_|_*hip|_Z[0-9]+hip|roctx|nccl|rocDec)' exported
}
