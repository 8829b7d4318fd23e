/* executable.c - what an executable's file tells of the calls that it makes */
#include "recorder/executable.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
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

static bool reaches_out(Elf *elf, Elf_Scn *section)
{
    static const char c_library[] = "@(libc.|libm.|libdl.|libpthread.|librt.|ld-)*";
    static const char ways_out[] = "@(exec*|fexecve|posix_spawn*|system|popen|dl*open|roctx*)";
    static const char loaders_own[] = "_r_debug"; /* which can be run, to run any program */
    GElf_Shdr header;
    GElf_Dyn entry;
    GElf_Sym symbol;
    Elf_Data *data = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    const char *name;
    for (int i = 0; data && header.sh_type == SHT_DYNAMIC && gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_NEEDED &&
            (name = elf_strptr(elf, header.sh_link, entry.d_un.d_val)) &&
            fnmatch(c_library, name, FNM_EXTMATCH))
            return true;
    for (int i = 0; data && header.sh_type == SHT_DYNSYM && gelf_getsym(data, i, &symbol); i++)
        if ((name = elf_strptr(elf, header.sh_link, symbol.st_name)) &&
            !fnmatch(symbol.st_shndx == SHN_UNDEF ? ways_out : loaders_own, name, FNM_EXTMATCH))
            return true;
    return false;
}

bool gw_executable_is_self_contained(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    Elf_Scn *section = elf_nextscn(elf, NULL);
    bool contained = section != NULL; /* a script has none */
    for (; contained && section; section = elf_nextscn(elf, section))
        contained = !reaches_out(elf, section);
    elf_end(elf);
    contained = contained && !has_mark(fd);
    close(fd);
    return contained;
}
