/* self_test_check.c - usage: self-test-check TRACE.h5 OUTPUT
 *
 * Compares the trace of the self-test's program with what that program does and what it printed. */
#include <hdf5.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "record/record.h"
#include "rocm/self_test.h"

enum { MAX_ROWS = 2 * GW_TEST_THREADS * GW_TEST_LAUNCHES };

/* The columns that are read. */
/* clang-format off */
#define KERNEL_COLUMNS(X)                                                                          \
    X(name) X(thread) X(stream) X(correlation) X(launch_ns) X(start_ns) X(end_ns) X(grid_x)        \
    X(grid_y) X(grid_z) X(workgroup_x) X(arch_vgpr) X(sgpr) X(repaired)
/* clang-format on */
#define COPY_COLUMNS(X) X(correlation) X(bytes) X(direction)

#define X(column) int64_t column[MAX_ROWS];
static struct {
    size_t rows;
    KERNEL_COLUMNS(X)
} kernels;
static struct {
    size_t rows;
    COPY_COLUMNS(X)
} copies;
#undef X

static bool failed;

static void report(bool holds, const char *claim)
{
    printf("  %-6s %s\n", holds ? "ok" : "FAILED", claim);
    failed |= !holds;
}

static size_t read_column(hid_t file, const char *path, int64_t *values)
{
    hid_t column = H5Dopen2(file, path, H5P_DEFAULT), space = H5Dget_space(column);
    hssize_t rows = H5Sget_simple_extent_npoints(space);
    if (rows < 0 || rows > MAX_ROWS ||
        H5Dread(column, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0) {
        printf("  FAILED %s can't be read\n", path);
        exit(1);
    }
    H5Sclose(space);
    H5Dclose(column);
    return rows;
}

/* The only row of the program's kernels with this grid; -1 if there is none, or several. HIP's own
 * kernels have larger workgroups. */
static long row_with(int64_t x, int64_t y)
{
    long found = -1, count = 0;
    for (size_t i = 0; i < kernels.rows; i++)
        if (kernels.workgroup_x[i] == 1 && kernels.grid_x[i] == x && kernels.grid_y[i] == y &&
            kernels.grid_z[i] == 1) {
            found = i;
            count++;
        }
    return count == 1 ? found : -1;
}

static void check_series(void)
{
    bool present = true, linked = true, described = true, ordered = true;
    for (int thread = 1; thread <= GW_TEST_THREADS; thread++)
        for (long x = 1, before = -1, row; x <= GW_TEST_LAUNCHES; x++, before = row) {
            present &= (row = row_with(x, thread)) >= 0;
            if (row < 0)
                continue;
            described &=
                kernels.name[row] >= 0 && kernels.arch_vgpr[row] > 0 && kernels.sgpr[row] > 0;
            linked &= kernels.correlation[row] > 0 && kernels.stream[row] > 0;
            ordered &= kernels.launch_ns[row] <= kernels.start_ns[row] &&
                       kernels.start_ns[row] < kernels.end_ns[row];
            if (before < 0)
                continue;
            linked &= kernels.correlation[row] > kernels.correlation[before] &&
                      kernels.thread[row] == kernels.thread[before] &&
                      kernels.stream[row] == kernels.stream[before];
            ordered &= kernels.start_ns[row] >= kernels.end_ns[before];
        }
    report(present, "every kernel of several threads is there, once");
    report(present && linked, "each is tied to its own launch, thread and stream");
    report(present && described, "each has its name and registers");
    report(present && ordered, "each runs after its launch and after the one before it");
}

/* Events also count the time between themselves and the kernel, so the closest pair is judged. */
static void check_durations(FILE *output)
{
    double closest = 0;
    int count = 0;
    for (size_t i = 0; i < kernels.rows; i++) {
        char line[64];
        if (kernels.grid_z[i] != GW_TEST_TIMED_Z || !fgets(line, sizeof line, output))
            continue;
        double ratio = (kernels.end_ns[i] - kernels.start_ns[i]) / strtod(line, NULL);
        closest = ratio > closest ? ratio : closest;
        count++;
    }
    report(count == GW_TEST_TIMED && closest > 0.95 && closest < 1.01,
           "durations agree with HIP's events");
}

static void check_copies(void)
{
    int64_t bytes[GW_DIRECTION_COUNT] = {0};
    for (size_t i = 0; i < copies.rows; i++)
        if (copies.correlation[i] > 0 && (uint64_t)copies.direction[i] < GW_DIRECTION_COUNT)
            bytes[copies.direction[i]] += copies.bytes[i];
    /* HIP adds small transfers of its own. */
    bool whole = true;
    for (int way = GW_DIRECTION_HOST_TO_DEVICE; way <= GW_DIRECTION_FILL; way++)
        whole &= bytes[way] >= GW_TEST_BYTES && bytes[way] < 2 * GW_TEST_BYTES;
    report(whole, "copies and fills have their direction, size and call");
}

int main(int argc, char **argv)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t file = argc == 3 ? H5Fopen(argv[1], H5F_ACC_RDONLY, H5P_DEFAULT) : -1;
    FILE *output = file >= 0 ? fopen(argv[2], "r") : NULL;
    report(output, "the trace opens");
    if (!output)
        return 1;
#define X(column) kernels.rows = read_column(file, "/kernels/" #column, kernels.column);
    KERNEL_COLUMNS(X)
#undef X
#define X(column) copies.rows = read_column(file, "/copies/" #column, copies.column);
    COPY_COLUMNS(X)
#undef X
    H5Fclose(file);

    check_series();
    check_durations(output);
    check_copies();
    fclose(output);

    size_t repaired = 0;
    for (size_t i = 0; i < kernels.rows; i++)
        repaired += kernels.repaired[i] != 0;
    printf("  %zu of %zu kernels had device times that needed repair\n", repaired, kernels.rows);
    return failed;
}
