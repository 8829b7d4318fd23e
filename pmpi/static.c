/* static.c - looking for an MPI's own code in an executable */
#include "pmpi/static.h"

#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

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

const char *gw_mpi_static_advice(const char *program_path)
{
    int fd = open(program_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    bool found = has_mark(fd);
    close(fd);
    return found ? "MPI calls are not recorded: MPI is linked statically into the program; link "
                   "it with the shared MPI library"
                 : NULL;
}
