/* advice.c - with no driver nothing loads the plugin, so the recorder has to tell */
#include "cuda/advice.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include "util/vec.h"

const char *gw_cuda_advice(const char *program_path)
{
    /* The names of an executable's sections are among its last bytes. */
    static const char section[] = ".nv_fatbin";
    char tail[16384];
    int fd = open(program_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    off_t start = lseek(fd, 0, SEEK_END) - (off_t)sizeof tail;
    ssize_t size = pread(fd, tail, sizeof tail, GW_MAX(start, 0));
    close(fd);
    if (size <= 0 || !memmem(tail, size, section, sizeof section) ||
        dlopen("libcuda.so.1", RTLD_LAZY))
        return NULL;
    return "the program has CUDA code, but this node has no NVIDIA driver (libcuda.so.1)";
}
