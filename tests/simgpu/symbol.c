/* symbol.c - kernel names, read from GPU memory. The loader copies a code object's ELF header and
 * dynamic symbols along with its code, so the names owe nothing to the API that a tracer asks. */
#include "sim.h"

#include <elf.h>
#include <string.h>

bool symbol_is_code_object(unsigned gpu, uint64_t address, uint64_t size)
{
    Elf64_Ehdr header;
    if (size < sizeof header)
        return false;
    memcpy(&header, memory_at(gpu, address, sizeof header), sizeof header);
    return !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_machine == EM_AMDGPU;
}

/* The nearest code object header at or below the address, within its buffer. */
static const Elf64_Ehdr *find_header(unsigned gpu, uint64_t address, uint64_t *base)
{
    uint64_t first = memory_buffer_start(address);
    for (*base = address / SIM_PAGE * SIM_PAGE; *base >= first; *base -= SIM_PAGE)
        if (symbol_is_code_object(gpu, *base, SIM_PAGE))
            return memory_at(gpu, *base, SIM_PAGE);
    return NULL;
}

static const void *dynamic_table(const Elf64_Ehdr *header, int64_t tag)
{
    const char *image = (const char *)header;
    const Elf64_Phdr *segments = (const void *)(image + header->e_phoff);
    for (unsigned i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_DYNAMIC)
            for (const Elf64_Dyn *d = (const void *)(image + segments[i].p_vaddr); d->d_tag; d++)
                if (d->d_tag == tag)
                    return image + d->d_un.d_ptr;
    return NULL;
}

bool symbol_name(unsigned gpu, uint64_t kernel_object, char *name, size_t size)
{
    uint64_t base;
    const Elf64_Ehdr *header = find_header(gpu, kernel_object, &base);
    if (!header)
        return false;
    const Elf64_Sym *symbols = dynamic_table(header, DT_SYMTAB);
    const char *strings = dynamic_table(header, DT_STRTAB);
    const uint32_t *hash = dynamic_table(header, DT_HASH); /* word 1 is the symbol count */
    if (!symbols || !strings || !hash)
        return false;

    for (uint32_t i = 1; i < hash[1]; i++) {
        if (base + symbols[i].st_value != kernel_object)
            continue;
        const char *text = strings + symbols[i].st_name;
        size_t length = strlen(text);
        if (length > 3 && !strcmp(text + length - 3, ".kd")) {
            snprintf(name, size, "%.*s", (int)length - 3, text);
            return true;
        }
    }
    return false;
}
