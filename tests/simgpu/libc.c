/* libc.c - the C library calls through which the thunk reaches the driver. All others pass through.
 */
#undef _FORTIFY_SOURCE
#include "sim.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define TOPOLOGY "/sys/devices/virtual/kfd/kfd/topology/"
#define TOPOLOGY_BY_CLASS "/sys/class/kfd/kfd/topology/"

/* The definition that this library hides, looked up once per call site. */
#define NEXT(function)                                                                             \
    ({                                                                                             \
        static __typeof__(function) *next;                                                         \
        if (!SIM_LOAD(&next))                                                                      \
            SIM_STORE(&next, dlsym(RTLD_NEXT, #function));                                         \
        SIM_LOAD(&next);                                                                           \
    })

static bool is_device_path(const char *path)
{
    unsigned minor;
    return !strcmp(path, "/dev/kfd") || (sscanf(path, "/dev/dri/renderD%u", &minor) == 1 &&
                                         minor - SIM_FIRST_RENDER_MINOR < sim_config()->gpus);
}

SIM_EXPORT int open(const char *path, int flags, ...)
{
    if (is_device_path(path))
        return memory_open_device();
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return NEXT(open)(path, flags, mode);
}

SIM_EXPORT int ioctl(int fd, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    void *args = va_arg(rest, void *);
    va_end(rest);
    if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE || !memory_is_device(fd))
        return NEXT(ioctl)(fd, request, args);

    int result = kfd_ioctl(request, args);
    if (result)
        errno = -result;
    return result ? -1 : 0;
}

/* The part of a path below the topology folder, or NULL. */
static const char *in_topology(const char *path)
{
    return !strncmp(path, TOPOLOGY, strlen(TOPOLOGY)) ? path + strlen(TOPOLOGY)
           : !strncmp(path, TOPOLOGY_BY_CLASS, strlen(TOPOLOGY_BY_CLASS))
               ? path + strlen(TOPOLOGY_BY_CLASS)
               : NULL;
}

/* C++'s streams read a file's descriptor, so it needs one. */
SIM_EXPORT FILE *fopen(const char *path, const char *mode)
{
    if (!in_topology(path))
        return NEXT(fopen)(path, mode);
    FILE *file = fdopen(memfd_create("topology", MFD_CLOEXEC), "w+");
    if (file && !topology_print(file, in_topology(path))) {
        fclose(file);
        errno = ENOENT;
        return NULL;
    }
    if (file) {
        fflush(file);
        lseek(fileno(file), 0, SEEK_SET);
    }
    return file;
}

/* rocprofv3 asks whether each node and file exists. */
SIM_EXPORT int stat(const char *path, struct stat *status)
{
    const char *below = in_topology(path);
    if (!below)
        return fstatat(AT_FDCWD, path, status, 0);
    unsigned node = 0;
    int end = 0;
    if (sscanf(below, "nodes/%u%n", &node, &end) == 1 && node > sim_config()->gpus) {
        errno = ENOENT;
        return -1;
    }
    *status = (struct stat){.st_mode = end && below[end] ? S_IFREG | 0444 : S_IFDIR | 0555};
    return 0;
}

/* The same, for libraries that were built against a C library from before 2021. */
SIM_EXPORT int old_stat(int version, const char *path, struct stat *status) __asm__("__xstat");
int old_stat(int version, const char *path, struct stat *status)
{
    (void)version;
    return stat(path, status);
}

/* The thunk and RCCL list the nodes folder. A handle on "/" stands in for the folder. */
static __thread DIR *nodes;
static __thread unsigned next_node;

SIM_EXPORT DIR *opendir(const char *path)
{
    if (!in_topology(path) || strcmp(in_topology(path), "nodes"))
        return NEXT(opendir)(path);
    next_node = 0;
    return nodes = NEXT(opendir)("/");
}

SIM_EXPORT struct dirent *readdir(DIR *dir)
{
    static __thread struct dirent entry = {.d_type = DT_DIR};
    if (dir != nodes)
        return NEXT(readdir)(dir);
    if (next_node > sim_config()->gpus)
        return NULL;
    snprintf(entry.d_name, sizeof entry.d_name, "%u", next_node++);
    return &entry;
}

SIM_EXPORT int closedir(DIR *dir)
{
    if (dir == nodes)
        nodes = NULL;
    return NEXT(closedir)(dir);
}

/* The 5.x thunk keeps a machine-wide semaphore for hardware counters, and does without if
 * refused. Refusing keeps simulated processes independent and /dev/shm clean. */
SIM_EXPORT sem_t *sem_open(const char *name, int flags, ...)
{
    if (!strcmp(name, "hsakmt_semaphore")) {
        errno = EACCES;
        return SEM_FAILED;
    }
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    unsigned value = flags & O_CREAT ? va_arg(rest, unsigned) : 0;
    va_end(rest);
    return NEXT(sem_open)(name, flags, mode, value);
}

/* The same functions on a 64-bit system. */
SIM_EXPORT int open64(const char *, int, ...) __attribute__((alias("open")));
SIM_EXPORT FILE *fopen64(const char *, const char *) __attribute__((alias("fopen")));
