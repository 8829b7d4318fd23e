/* memory.c - buffers and GPU address translation.
 *
 * /dev/kfd and the render nodes are all one sparse memfd. An allocation is a range of that file,
 * so the thunk's own mmap calls work unchanged and only touched pages use memory. The simulated
 * GPU reaches a buffer through a second mapping, or directly for pinned user memory. */
#include "sim.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct buffer {
    uint64_t address, size; /* as the GPU sees it; the address is also the handle */
    char *host;
    uint64_t offset; /* in the device file; 0 for pinned user memory */
    uint64_t vram;   /* bytes charged to `gpu` */
    unsigned gpu;
    unsigned mapped_gpus; /* bit mask */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *buffers; /* sorted by address */
static size_t count;
static uint64_t vram_used[SIM_MAX_GPUS];

static int device = -1;
static struct stat device_stat;
static uint64_t device_size = 1;

static void create_device(void)
{
    int fd = memfd_create("simgpu", MFD_CLOEXEC);
    if (fd < 0 || fstat(fd, &device_stat))
        sim_die("memfd_create: %s", strerror(errno));
    SIM_STORE(&device, fd);
}

int memory_open_device(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_device);
    return fcntl(device, F_DUPFD_CLOEXEC, 3);
}

bool memory_is_device(int fd)
{
    struct stat st;
    return SIM_LOAD(&device) >= 0 && !fstat(fd, &st) && st.st_dev == device_stat.st_dev &&
           st.st_ino == device_stat.st_ino;
}

/* Appends a range to the device file and maps it. */
void *memory_reserve(uint64_t size, uint64_t alignment, uint64_t *offset)
{
    pthread_mutex_lock(&lock);
    *offset = (device_size + alignment - 1) / alignment * alignment;
    device_size = *offset + size;
    int failed = ftruncate(device, device_size);
    pthread_mutex_unlock(&lock);
    if (failed)
        return NULL;
    void *host =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, device, *offset);
    return host == MAP_FAILED ? NULL : host;
}

/* The index of the first buffer that starts above the address. */
static size_t upper_bound(uint64_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (buffers[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct buffer *find(uint64_t address)
{
    size_t i = upper_bound(address);
    return i && address - buffers[i - 1].address < buffers[i - 1].size ? &buffers[i - 1] : NULL;
}

static void insert(const struct buffer *b)
{
    pthread_mutex_lock(&lock);
    buffers = realloc(buffers, (count + 1) * sizeof *buffers);
    if (!buffers)
        sim_die("out of memory");
    size_t i = upper_bound(b->address);
    memmove(&buffers[i + 1], &buffers[i], (count++ - i) * sizeof *buffers);
    buffers[i] = *b;
    vram_used[b->gpu] += b->vram;
    pthread_mutex_unlock(&lock);
}

uint64_t memory_available(unsigned gpu)
{
    pthread_mutex_lock(&lock);
    uint64_t used = vram_used[gpu], total = sim_config()->vram_bytes;
    pthread_mutex_unlock(&lock);
    return used < total ? total - used : 0;
}

int memory_alloc(struct kfd_ioctl_alloc_memory_of_gpu_args *args)
{
    int gpu = sim_gpu_index(args->gpu_id);
    if (gpu < 0 || !args->va_addr || !args->size)
        return -EINVAL;

    struct buffer b = {.address = args->va_addr, .gpu = gpu};
    b.size = (args->size + SIM_PAGE - 1) / SIM_PAGE * SIM_PAGE;
    b.vram = args->flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM ? b.size : 0;
    if (b.vram > memory_available(gpu))
        return -ENOMEM;

    if (args->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) {
        b.host = (char *)args->mmap_offset;
    } else {
        b.host = memory_reserve(b.size, SIM_PAGE, &b.offset);
        if (!b.host)
            return -ENOMEM;
        args->mmap_offset = b.offset;
    }
    insert(&b);
    args->handle = b.address;
    return 0;
}

int memory_free(uint64_t handle)
{
    pthread_mutex_lock(&lock);
    struct buffer *b = find(handle);
    if (b) {
        if (b->offset) {
            munmap(b->host, b->size);
            fallocate(device, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, b->offset, b->size);
        }
        vram_used[b->gpu] -= b->vram;
        memmove(b, b + 1, (&buffers[--count] - b) * sizeof *b);
    }
    pthread_mutex_unlock(&lock);
    return b ? 0 : -EINVAL;
}

int memory_set_mapped(uint64_t handle, const uint32_t *gpu_ids, unsigned n, bool mapped)
{
    unsigned mask = 0;
    for (unsigned i = 0; i < n; i++) {
        int gpu = sim_gpu_index(gpu_ids[i]);
        if (gpu < 0)
            return -EINVAL;
        mask |= 1u << gpu;
    }
    pthread_mutex_lock(&lock);
    struct buffer *b = find(handle);
    if (b)
        b->mapped_gpus = mapped ? b->mapped_gpus | mask : b->mapped_gpus & ~mask;
    pthread_mutex_unlock(&lock);
    return b ? 0 : -EINVAL;
}

uint64_t memory_buffer_start(uint64_t address)
{
    pthread_mutex_lock(&lock);
    const struct buffer *b = find(address);
    uint64_t start = b ? b->address : address;
    pthread_mutex_unlock(&lock);
    return start;
}

void *memory_at(unsigned gpu, uint64_t address, uint64_t size)
{
    pthread_mutex_lock(&lock);
    const struct buffer *b = find(address);
    if (!b || !(b->mapped_gpus & 1u << gpu) || size > b->address + b->size - address)
        sim_die("page fault: GPU %u cannot reach %lu bytes at %#lx", gpu, size, address);
    void *host = b->host + (address - b->address);
    pthread_mutex_unlock(&lock);
    return host;
}
