/* peers.c - RCCL's kernels wait for those of other processes, as they would for their data */
#include "sim.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* How many kernels have come to wait, in all processes. Only the queues' thread calls this. */
static uint64_t *arrivals(void)
{
    static uint64_t *count;
    if (count)
        return count;
    int fd = open("simgpu-peers", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || ftruncate(fd, sizeof *count) ||
        (count = mmap(NULL, sizeof *count, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) ==
            MAP_FAILED)
        sim_die("simgpu-peers: %s", strerror(errno));
    close(fd);
    return count;
}

bool peers_are_ready(struct queue *q, uint64_t kernel_object)
{
    unsigned peers = sim_config()->peers;
    if (!q->awaited_arrivals) {
        if (peers == 1 || !symbol_name(q->gpu, kernel_object, q->name, sizeof q->name) ||
            !strstr(q->name, "ncclDevKernel"))
            return true;
        uint64_t round = __atomic_fetch_add(arrivals(), 1, __ATOMIC_SEQ_CST) / peers;
        q->awaited_arrivals = (round + 1) * peers;
    }
    if (SIM_LOAD(arrivals()) >= q->awaited_arrivals)
        q->awaited_arrivals = 0;
    return !q->awaited_arrivals;
}
