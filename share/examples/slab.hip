// slab.hip - the GPU side of the stencil example, for hipcc or for nvcc -x cu
#include "slab.h"

#include "gpu.h"

#include <cstdio>
#include <cstdlib>
#include <utility>

#ifdef WITH_RCCL
#include <rccl/rccl.h>
#endif

#define CHECK(call) check(call, #call)

constexpr size_t ROW_BYTES = COLUMNS * sizeof(double);
constexpr int BLOCK = 256;

// Both buffers have a halo row above and below the slab's own rows.
struct device_part {
    double *now, *next;
    hipStream_t stream;
#ifdef WITH_RCCL
    ncclComm_t comm;
#endif
};

static void check(hipError_t error, const char *call)
{
    if (error == hipSuccess)
        return;
    fprintf(stderr, "stencil: %s: %s\n", call, hipGetErrorString(error));
    exit(1);
}

#ifdef WITH_RCCL
static void check(ncclResult_t error, const char *call)
{
    if (error == ncclSuccess)
        return;
    fprintf(stderr, "stencil: %s: %s\n", call, ncclGetErrorString(error));
    exit(1);
}
#endif

__global__ void diffuse(const double *now, double *next)
{
    size_t column = blockIdx.x * blockDim.x + threadIdx.x, row = (blockIdx.y + 1) * size_t{COLUMNS};
    size_t left = (column + COLUMNS - 1) % COLUMNS, right = (column + 1) % COLUMNS;
    size_t cell = row + column;
    next[cell] = 0.2 * (now[cell] + now[row + left] + now[row + right] + now[cell - COLUMNS] +
                        now[cell + COLUMNS]);
}

static double *row(const slab *slab, size_t index)
{
    return slab->device->now + index * COLUMNS;
}

static void copy(const slab *slab, double *to, const double *from, size_t rows)
{
    CHECK(hipMemcpyAsync(to, from, rows * ROW_BYTES, hipMemcpyDefault, slab->device->stream));
}

void slab_create(slab *slab, int local_rank, int rows)
{
    int gpus;
    CHECK(hipGetDeviceCount(&gpus));
    CHECK(hipSetDevice(local_rank % gpus));
    slab->rows = rows;
    slab->device = new device_part;
    CHECK(hipStreamCreateWithFlags(&slab->device->stream, hipStreamNonBlocking));
    CHECK(hipMalloc(&slab->device->now, (rows + 2) * ROW_BYTES));
    CHECK(hipMalloc(&slab->device->next, (rows + 2) * ROW_BYTES));
    // Pinned memory lets the GPU's copy engines work on their own.
    CHECK(hipHostMalloc(&slab->cells, rows * ROW_BYTES));
    for (side side : {TOP, BOTTOM}) {
        CHECK(hipHostMalloc(&slab->edges[side], ROW_BYTES));
        CHECK(hipHostMalloc(&slab->halos[side], ROW_BYTES));
    }
}

void slab_destroy(slab *slab)
{
#ifdef WITH_RCCL
    CHECK(ncclCommDestroy(slab->device->comm));
#endif
    for (side side : {TOP, BOTTOM}) {
        CHECK(hipHostFree(slab->edges[side]));
        CHECK(hipHostFree(slab->halos[side]));
    }
    CHECK(hipHostFree(slab->cells));
    CHECK(hipFree(slab->device->now));
    CHECK(hipFree(slab->device->next));
    CHECK(hipStreamDestroy(slab->device->stream));
    delete slab->device;
}

void slab_upload(slab *slab)
{
    copy(slab, row(slab, 1), slab->cells, slab->rows);
    CHECK(hipStreamSynchronize(slab->device->stream));
}

void slab_download(slab *slab)
{
    copy(slab, slab->cells, row(slab, 1), slab->rows);
    CHECK(hipStreamSynchronize(slab->device->stream));
}

void slab_fetch_edges(slab *slab)
{
    copy(slab, slab->edges[TOP], row(slab, 1), 1);
    copy(slab, slab->edges[BOTTOM], row(slab, slab->rows), 1);
    CHECK(hipStreamSynchronize(slab->device->stream));
}

void slab_step(slab *slab)
{
    device_part *device = slab->device;
#ifndef WITH_RCCL
    copy(slab, row(slab, 0), slab->halos[TOP], 1);
    copy(slab, row(slab, slab->rows + 1), slab->halos[BOTTOM], 1);
#endif
    dim3 blocks(COLUMNS / BLOCK, slab->rows);
    diffuse<<<blocks, BLOCK, 0, device->stream>>>(device->now, device->next);
    CHECK(hipGetLastError());
    std::swap(device->now, device->next);
}

#ifdef WITH_RCCL
void slab_connect(slab *slab, int rank, int ranks, void (*broadcast)(void *, int))
{
    ncclUniqueId id;
    if (rank == 0)
        CHECK(ncclGetUniqueId(&id));
    broadcast(&id, sizeof id);
    CHECK(ncclCommInitRank(&slab->device->comm, ranks, id, rank));
}

// Messages have no tags, so where both neighbours are one rank, the order pairs them.
void slab_swap_halos(slab *slab, int above, int below)
{
    ncclComm_t comm = slab->device->comm;
    hipStream_t stream = slab->device->stream;
    CHECK(ncclGroupStart());
    CHECK(ncclSend(row(slab, 1), COLUMNS, ncclDouble, above, comm, stream));
    CHECK(ncclSend(row(slab, slab->rows), COLUMNS, ncclDouble, below, comm, stream));
    CHECK(ncclRecv(row(slab, slab->rows + 1), COLUMNS, ncclDouble, below, comm, stream));
    CHECK(ncclRecv(row(slab, 0), COLUMNS, ncclDouble, above, comm, stream));
    CHECK(ncclGroupEnd());
}
#endif
