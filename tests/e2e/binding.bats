#!/usr/bin/env bats
# The loader binds a program's calls as it would untraced, and those that reach MPI are recorded.
source "$BATS_TEST_DIRNAME/mpi.bash"
PARTS=$TESTS/linking

# library_of ABI: the file that has its C functions.
library_of() {
    use "$1"
    echo 'int main(void) {}' | "$MPICC" -x c -o empty - -Wl,--no-as-needed
    LIBRARY=$(ldd empty | awk '$1 ~ /^libmpi(ch)?\.so/ { print $3 }')
}

# make_part FILE NAME [ARGUMENT...]
make_part() {
    cc -D_GNU_SOURCE -shared -fPIC -o "$1" -DPART="$2" "$PARTS/part.c" "${@:3}"
}

# alike COMMAND...: it prints the same traced, into `out`, as untraced.
alike() {
    "$@" >untraced
    gpuwrap -d out "$@" >traced
    diff untraced traced
}

# LINK_SEEDS="$(seq 100)" tries more.
@test "MPICH: programs that link and load in random ways behave as untraced, with exact counts" {
    library_of mpich
    # shellcheck disable=SC2086 # one word for each seed
    /usr/bin/python3 "$PARTS/random_links.py" "$LIBRARY" ${LINK_SEEDS:-$(seq 12)}
}

@test "Open MPI: programs that link and load in random ways behave as untraced, with exact counts" {
    library_of openmpi
    # shellcheck disable=SC2086 # one word for each seed
    /usr/bin/python3 "$PARTS/random_links.py" "$LIBRARY" ${LINK_SEEDS:-$(seq 13 16)}
}

@test "of two MPIs in one process, the one that is used is traced, whichever came first" {
    library_of openmpi
    make_part other.so opened_part "$LIBRARY"
    library_of mpich
    make_part used.so opened_part "$LIBRARY"
    cat >program.py <<EOF
import ctypes
ctypes.CDLL("./other.so")
used = ctypes.CDLL("./used.so")
used.MPI_Init(None, None), used.opened_part(ctypes.c_size_t(0x44000000)), used.MPI_Finalize()
EOF
    alike /usr/bin/python3 program.py
    has "$(cat out/summary.txt)" "nothing lost"
    inspect <<'EOF'
assert archive.names(0).count("Initialized") == 2
barriers = [call.records for call in archive.calls[0] if call.name == "Barrier"]
assert barriers == 5 * [["BARRIER WORLD - 0 0"]], barriers
EOF
}

@test "an MPI that is unloaded after use and loaded again runs, and its later calls are recorded without messages" {
    library_of mpich
    cat >program.py <<EOF
import _ctypes, ctypes
for life in range(2):
    mpi = ctypes.CDLL("$LIBRARY")
    print(mpi.MPI_Init(None, None), mpi.MPI_Barrier(0x44000000), mpi.MPI_Finalize())
    _ctypes.dlclose(mpi._handle)
EOF
    /usr/bin/python3 program.py >/dev/null 2>&1 || skip "this MPICH can't be unloaded"
    alike /usr/bin/python3 program.py
    valid out
    has "$(cat out/summary.txt)" "loaded a second time"
    inspect <<<'assert archive.names(0) == 2 * ["Init", "Barrier", "Finalize"]'
}

@test "a function that only has the name of one of MPI's is left alone" {
    library_of mpich
    cat >numbers.c <<'EOF'
double PMPI_Wtime(void);
double mpi_init(double number) { return number + 1; }
double mpi_start_(double number) { return number < 0 ? PMPI_Wtime() : number * 2; }
EOF
    cc -shared -fPIC -o numbers.so numbers.c "$LIBRARY"
    [[ -z $(gpuwrap -d out with-stubs ./numbers.so) ]]
}

@test "a library whose loading can't be noticed is named" {
    use openmpi
    cc -shared -fPIC -nostartfiles -o bare.so "$TESTS/mpi/stranger.c"
    gpuwrap -d out /usr/bin/python3 -c 'import ctypes; ctypes.CDLL("./bare.so").MPI_Init(None, None)'
    has "$(cat out/summary.txt)" "bare.so may be missing: it was linked without the usual start-up files"
}

@test "where a library's symbols can't be changed, the program runs and one line says so" {
    use openmpi
    # Its symbols share a segment with its code, and the program forbids writable code.
    cc -shared -fPIC -Wl,-z,noseparate-code -o old.so "$TESTS/mpi/stranger.c"
    cat >program.py <<'EOF'
import ctypes, sys
PR_SET_MDWE = 65
if ctypes.CDLL(None).prctl(PR_SET_MDWE, *map(ctypes.c_ulong, (1, 0, 0, 0))):
    sys.exit(77)
print(ctypes.CDLL("./old.so").mpi_init(20))
EOF
    run /usr/bin/python3 program.py
    ((status != 77)) || skip "this kernel can't forbid writable code"
    alike /usr/bin/python3 program.py
    has "$(cat out/summary.txt)" "old.so may be missing: the system does not let its symbol table be changed"
}

# A program that forks, loads a library, uses a marker if there is one, and ends without its exit handlers.
foreign_source() {
    cat <<'EOF'
#include <dlfcn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
int roctxRangePushA(const char *) __attribute__((weak));
int main(void)
{
    int status;
    if (!fork())
        _exit(roctxRangePushA ? 3 + roctxRangePushA("range") : 3);
    wait(&status);
    printf("%d %d\n", WEXITSTATUS(status), dlopen("libm.so.6", RTLD_NOW) != NULL);
    return 0;
}
EOF
}

@test "a child that was built with musl runs" {
    need musl-gcc
    foreign_source | musl-gcc -x c -o child -
    run -0 --separate-stderr gpuwrap -d out sh -c './child 2>&1'
    [[ $output == "3 1" ]]
}

@test "a child that runs on glibc 2.17 runs" {
    [[ ${GPUWRAP_TEST_OLD_GLIBC:-} ]] || skip "GPUWRAP_TEST_OLD_GLIBC names no system root with an old glibc"
    local root=$GPUWRAP_TEST_OLD_GLIBC
    foreign_source | cc --sysroot="$root" -B"$root/usr/lib64" -L"$root/lib64" -x c -o child - -ldl \
        "-Wl,-rpath,$root/lib64,--disable-new-dtags,-dynamic-linker,$root/lib64/ld-linux-x86-64.so.2"
    run -0 --separate-stderr gpuwrap -d out sh -c './child 2>&1'
    [[ $output == "3 1" ]]
}

# The library has only HIP's marks, since real ones may crash in a namespace of their own, traced or not.
@test "a library that dlmopen loads apart is named as untraced" {
    echo 'void hipMalloc(void) {} void __hipRegisterFatBinary(void) {}' | cc -shared -fPIC -x c -o hip.so -
    cat >apart.c <<'EOF'
#include <dlfcn.h>
int main(int argc, char **argv) { return argc != 2 || !dlmopen(LM_ID_NEWLM, argv[1], RTLD_LAZY); }
EOF
    cc -D_GNU_SOURCE -o apart apart.c -ldl
    run -0 gpuwrap -d out ./apart ./hip.so
    has "$output" INCOMPLETE
    has "$output" "dlmopen has loaded it"
}
