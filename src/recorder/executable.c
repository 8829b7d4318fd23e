/* executable.c - looking for an MPI's own code, and for CUDA's, in an executable */
#include "recorder/executable.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "util/vec.h"

enum { BLOCK_BYTES = 65536, OVERLAP = 32 };

/* Each MPI names its start-up function in its error messages, so stripping leaves these. */
static const char *const marks[] = {"ompi_mpi_init", "MPIR_Init_thread", "MPII_Init_thread"};

static bool has_mark(int fd)
{
    char block[BLOCK_BYTES];
    ssize_t size;
    for (off_t at = 0; (size = pread(fd, block, sizeof block, at)) > OVERLAP;
         at += size - OVERLAP) {
        if (!at && memcmp(block, ELFMAG, SELFMAG))
            return false;
        for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
            if (memmem(block, size, marks[i], strlen(marks[i])))
                return true;
    }
    return false;
}

bool gw_executable_has_mpi(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool found = has_mark(fd);
    close(fd);
    return found;
}

bool gw_executable_lacks_cuda_driver(const char *path)
{
    /* The names of an executable's sections are among its last bytes. */
    static const char section[] = ".nv_fatbin";
    char tail[16384];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    off_t start = lseek(fd, 0, SEEK_END) - (off_t)sizeof tail;
    ssize_t size = pread(fd, tail, sizeof tail, GW_MAX(start, 0));
    close(fd);
    return size > 0 && memmem(tail, size, section, sizeof section) &&
           !dlopen("libcuda.so.1", RTLD_LAZY);
}
