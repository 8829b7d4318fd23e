// mock_rccl.hip - a stand-in for RCCL that moves no data but keeps its timing: calls only enqueue,
// a group runs as one kernel, and that kernel does not end before the peers have made their calls.
#include "rccl.h"
#include "scene.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <atomic>
#include <functional>

constexpr int MAX_RANKS = 8;

// In a file that all members map.
struct board {
    std::atomic<int> collectives[MAX_RANKS], sends[MAX_RANKS][MAX_RANKS], colors[MAX_RANKS];
};

struct comm {
    std::string path;
    int rank, size;
    struct board *board;
    int received[MAX_RANKS];
};

using conditions = std::vector<std::function<bool()>>;

static int depth;
static conditions pending;
static std::vector<std::atomic<int> *> pending_sends; // a peer sees them only when the group ends
static hipStream_t pending_stream;

__global__ void rccl_kernel()
{
}

static void await(const std::function<bool()> &condition)
{
    while (!condition())
        usleep(100);
}

static int flush()
{
    if (depth || pending.empty())
        return 0;
    auto await_all = [](hipStream_t, hipError_t, void *all) {
        for (const auto &condition : *static_cast<conditions *>(all))
            await(condition);
        delete static_cast<conditions *>(all);
    };
    OK(hipStreamAddCallback(pending_stream, await_all, new conditions(std::move(pending)), 0));
    pending.clear();
    for (auto *sends : pending_sends)
        ++*sends;
    pending_sends.clear();
    rccl_kernel<<<1, 64, 0, pending_stream>>>();
    return 0;
}

static int enqueue(void *stream, std::function<bool()> condition)
{
    pending_stream = static_cast<hipStream_t>(stream);
    pending.push_back(std::move(condition));
    return flush();
}

static std::function<bool()> everyone_arrives(comm *comm)
{
    int turn = ++comm->board->collectives[comm->rank];
    return [=] {
        int rank = 0;
        while (rank < comm->size && comm->board->collectives[rank] >= turn)
            rank++;
        return rank == comm->size;
    };
}

static comm *join(const std::string &path, int rank, int size)
{
    int file = open(path.c_str(), O_RDWR | O_CREAT, 0600);
    OK(ftruncate(file, sizeof(board)));
    void *shared = mmap(nullptr, sizeof(board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    REQUIRE(shared != MAP_FAILED && size <= MAX_RANKS);
    close(file);
    return new comm{path, rank, size, static_cast<board *>(shared), {}};
}

int ncclGetUniqueId(ncclUniqueId *id)
{
    *id = {};
    snprintf(id->internal, sizeof id->internal, "board.%d", getpid());
    return 0;
}

int ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id, int rank)
{
    *comm = join(id.internal, rank, size);
    return 0;
}

int ncclCommInitAll(ncclComm_t *comms, int size, const int *)
{
    for (int rank = 0; rank < size; rank++)
        comms[rank] = join("own." + std::to_string(getpid()), rank, size);
    return 0;
}

// Keeps the order of the ranks, and works once per communicator.
int ncclCommSplit(ncclComm_t comm, int color, int, ncclComm_t *part, void *)
{
    comm->board->colors[comm->rank] = color;
    await(everyone_arrives(comm));
    int rank = 0, size = 0;
    for (int other = 0; other < comm->size; other++)
        if (comm->board->colors[other] == color) {
            rank += other < comm->rank;
            size++;
        }
    *part = join(comm->path + "." + std::to_string(color), rank, size);
    return 0;
}

int ncclCommDestroy(ncclComm_t comm)
{
    delete comm;
    return 0;
}

int ncclCommCount(ncclComm_t comm, int *size)
{
    *size = comm->size;
    return 0;
}

int ncclCommUserRank(ncclComm_t comm, int *rank)
{
    *rank = comm->rank;
    return 0;
}

int ncclGroupStart()
{
    depth++;
    return 0;
}

int ncclGroupEnd()
{
    depth--;
    return flush();
}

int ncclSend(const void *, size_t, int, int peer, ncclComm_t comm, void *stream)
{
    if (peer >= comm->size)
        return ncclInvalidArgument;
    pending_sends.push_back(&comm->board->sends[comm->rank][peer]);
    return enqueue(stream, [] { return true; });
}

int ncclRecv(void *, size_t, int, int peer, ncclComm_t comm, void *stream)
{
    int turn = ++comm->received[peer];
    return enqueue(stream, [=] { return comm->board->sends[peer][comm->rank] >= turn; });
}

int ncclAllReduce(const void *, void *, size_t, int, int, ncclComm_t comm, void *stream)
{
    return enqueue(stream, everyone_arrives(comm));
}

int ncclBroadcast(const void *, void *, size_t, int, int, ncclComm_t comm, void *stream)
{
    return enqueue(stream, everyone_arrives(comm));
}

int ncclReduce(const void *, void *, size_t, int, int, int, ncclComm_t comm, void *stream)
{
    return enqueue(stream, everyone_arrives(comm));
}

int ncclAllGather(const void *, void *, size_t, int, ncclComm_t comm, void *stream)
{
    return enqueue(stream, everyone_arrives(comm));
}

int ncclAllToAllv(const void *, const size_t *, const size_t *, void *, const size_t *,
                  const size_t *, int, ncclComm_t comm, void *stream)
{
    return enqueue(stream, everyone_arrives(comm));
}

// Goes through the library's own entry points, as RCCL's does.
int ncclAllToAll(const void *from, void *to, size_t count, int type, ncclComm_t comm, void *stream)
{
    ncclGroupStart();
    for (int peer = 0; peer < comm->size; peer++) {
        ncclSend(from, count, type, peer, comm, stream);
        ncclRecv(to, count, type, peer, comm, stream);
    }
    return ncclGroupEnd();
}
