/* rivals.c - tools of the program's own with which we can't share, and to which we give way
 *
 * NVTX serves one tool. One that the environment names takes our place by itself, but one that is
 * linked into the program is used only if the environment names none. The driver serves one copy of
 * CUPTI, and the calls of one that is linked in can't be seen. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "cuda/plugin.h"
#include "record/cuda_tool.h"

#define VARIABLE "NVTX_INJECTION64_PATH"

void gw_nvtx_note_rival(void)
{
    const char *tool = getenv(VARIABLE);
    if (gw_domains() & GW_DOMAIN_MARKER && tool && strcmp(basename(tool), GW_CUDA_PLUGIN_FILE))
        GW_NOTE_ONCE(NVTX_TAKEN);
}

static bool fits(size_t file_size, uint64_t offset, uint64_t bytes)
{
    return offset <= file_size && bytes <= file_size - offset;
}

/* The address in the file of what its full symbol table defines by that name and type, or 0. */
static uintptr_t find_symbol(const char *file, size_t size, const char *name, int type)
{
    const ElfW(Ehdr) *head = (const void *)file;
    if (size < sizeof *head || !fits(size, head->e_shoff, head->e_shnum * sizeof(ElfW(Shdr))))
        return 0;
    const ElfW(Shdr) *sections = (const void *)(file + head->e_shoff);
    for (const ElfW(Shdr) *table = sections; table < sections + head->e_shnum; table++) {
        if (table->sh_type != SHT_SYMTAB || table->sh_link >= head->e_shnum)
            continue;
        const ElfW(Shdr) *names = &sections[table->sh_link];
        if (!fits(size, table->sh_offset, table->sh_size) ||
            !fits(size, names->sh_offset, names->sh_size))
            continue;
        const ElfW(Sym) *symbols = (const void *)(file + table->sh_offset);
        for (const ElfW(Sym) *at = symbols; at < symbols + table->sh_size / sizeof *at; at++)
            if (ELF64_ST_TYPE(at->st_info) == type && at->st_shndx != SHN_UNDEF &&
                fits(names->sh_size, at->st_name, strlen(name) + 1) &&
                !strcmp(file + names->sh_offset + at->st_name, name))
                return at->st_value;
    }
    return 0;
}

/* If the loader was run as the program, the file is the loader's, and has none of these names. */
static uintptr_t find_in_program(const char *name, int type)
{
    struct stat status;
    int descriptor = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    char *file = fstat(descriptor, &status)
                     ? MAP_FAILED
                     : mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (file == MAP_FAILED)
        return 0;
    uintptr_t address = find_symbol(file, status.st_size, name, type);
    munmap(file, status.st_size);
    return address;
}

bool gw_cupti_is_linked_in(void)
{
    return find_in_program("cuptiSubscribe", STT_FUNC) ||
           find_in_program("cuptiActivityEnable", STT_FUNC);
}

void *gw_nvtx_linked_tool(const void *nvtx_function)
{
    Dl_info info;
    struct link_map *module;
    if (!dladdr1(nvtx_function, &info, (void **)&module, RTLD_DL_LINKMAP) || *module->l_name)
        return NULL;
    uintptr_t address = find_in_program("InitializeInjectionNvtx2_fnptr", STT_OBJECT);
    void *tool = address ? *(void **)(module->l_addr + address) : NULL;
    if (tool)
        GW_NOTE_ONCE(NVTX_TOOL_LINKED_IN);
    return tool;
}
