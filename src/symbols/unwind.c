/* unwind.c - walking a copied stack by the files' call frame information
 *
 * libdw decodes each address's rules. Its own unwinder would do so again for every frame of every
 * sample, so the rules are kept here, and applied to the few registers that find frames. */
#include "symbols/unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/file.h"
#include "util/hash.h"

enum { BX, BP, SP, PC };
static const int dwarf_numbers[GW_REGISTERS] = {[BX] = 3, [BP] = 6, [SP] = 7, [PC] = 16};

#ifdef __x86_64__
#include <asm/perf_regs.h>
const uint64_t gw_unwind_registers =
    1 << PERF_REG_X86_BX | 1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP;
#else
const uint64_t gw_unwind_registers = 0;
#endif

enum { CACHED_RULES = 8192, MOST_OPERANDS = 8 };

struct gw_module {
    bool is_open;
    struct gw_stack_module identity;
    GW_VEC(GElf_Phdr) segments;
    Elf *elf;
    Dwarf_CFI *cfi;
};

struct gw_rule {
    uint64_t address;
    uint32_t module;
    Dwarf_Frame *frame; /* NULL if the file has none for the address */
};

uint32_t gw_module_id(struct gw_modules *modules, const char *path)
{
    uint32_t index = gw_intern_text(&modules->paths,
                                    *path && strcmp(path, "//anon") ? path : "(generated code)");
    if (index == modules->list.count)
        GW_PUSH(modules->list, gw_zalloc(1, sizeof(struct gw_module)));
    return index + 1;
}

uint32_t gw_script_function_id(struct gw_modules *modules, const char *file, const char *function)
{
    char *both = gw_format("%s %s", file, function);
    size_t size = strlen(both);
    both[strlen(file)] = 0;
    uint32_t index = gw_intern(&modules->paths, both, size);
    free(both);
    if (index == modules->list.count)
        GW_PUSH(modules->list, GW_NEW(struct gw_module, true, .identity.size = GW_SCRIPT_FUNCTION));
    return index + 1;
}

static Elf *open_elf(const char *path, struct gw_stack_module *identity)
{
    elf_version(EV_CURRENT);
    Elf64_Ehdr *own = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (own && !strcmp(path, "[vdso]")) { /* every process has the same */
        size_t size = own->e_shoff + (size_t)own->e_shnum * own->e_shentsize;
        return elf_memory(memcpy(gw_zalloc(size, 1), own, size), size);
    }
    struct stat file;
    if (*path != '/' || stat(path, &file) || !S_ISREG(file.st_mode))
        return NULL;
    *identity = (struct gw_stack_module){file.st_size, file.st_mtime};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    elf_cntl(elf, ELF_C_FDDONE);
    close(fd);
    return elf;
}

static const struct gw_module *opened(struct gw_modules *modules, uint32_t id)
{
    struct gw_module *module = modules->list.at[id - 1];
    if (module->is_open)
        return module;
    module->is_open = true;
    Elf *elf = module->elf = open_elf(gw_interned(&modules->paths, id - 1), &module->identity);
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            GW_PUSH(module->segments, segment);
    module->cfi = elf ? dwarf_getcfi_elf(elf) : NULL;
    return module;
}

struct gw_stack_module gw_module_identity(struct gw_modules *modules, uint32_t id)
{
    return opened(modules, id)->identity;
}

static int compare_mappings(const void *first, const void *second)
{
    const struct gw_mapping *a = first, *b = second;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

void gw_space_add(gw_space *space, struct gw_mapping mapping)
{
    gw_space kept = {0};
    GW_EACH (old, *space)
        if (old->start < mapping.start)
            GW_PUSH(kept, {old->start, GW_MIN(old->end, mapping.start), old->offset, old->module});
    GW_PUSH(kept, mapping);
    GW_EACH (old, *space) {
        uint64_t start = GW_MAX(old->start, mapping.end);
        if (old->end > start)
            GW_PUSH(kept, {start, old->end, old->offset + start - old->start, old->module});
    }
    free(space->at);
    *space = kept;
}

void gw_space_read(gw_space *space, struct gw_modules *modules, pid_t pid)
{
    FILE *file = fopen(GW_PATH("/proc/%d/maps", pid), "re");
    if (!file)
        return;
    for (char line[PATH_MAX + 128]; fgets(line, sizeof line, file);) {
        char *at = line;
        struct gw_mapping mapping = {.start = strtoull(at, &at, 16)};
        mapping.end = strtoull(at + 1, &at, 16);
        if (strlen(at) < sizeof " rwxp" || at[3] != 'x')
            continue;
        mapping.offset = strtoull(at + sizeof " rwxp", &at, 16);
        at[strcspn(at, "\n")] = 0;
        mapping.module = gw_module_id(modules, at + strcspn(at, "/["));
        gw_space_add(space, mapping);
    }
    fclose(file);
}

static bool find_export(Elf *elf, const char *name, GElf_Sym *symbol)
{
    GElf_Shdr head;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        Elf_Data *table = gelf_getshdr(section, &head) && head.sh_type == SHT_DYNSYM
                              ? elf_getdata(section, NULL)
                              : NULL;
        for (int i = 1; table && gelf_getsym(table, i, symbol); i++) {
            const char *own = symbol->st_shndx ? elf_strptr(elf, head.sh_link, symbol->st_name) : 0;
            if (own && !strcmp(own, name))
                return true;
        }
    }
    return false;
}

struct gw_symbol gw_space_symbol(struct gw_modules *modules, const gw_space *space,
                                 const char *name)
{
    GElf_Sym symbol;
    GW_EACH (mapping, *space) {
        const struct gw_module *module = opened(modules, mapping->module);
        if (find_export(module->elf, name, &symbol))
            GW_EACH (segment, module->segments)
                if (segment->p_flags & PF_X)
                    return (struct gw_symbol){mapping->module, symbol.st_value,
                                              mapping->start - mapping->offset + segment->p_offset -
                                                  segment->p_vaddr + symbol.st_value,
                                              symbol.st_size};
    }
    return (struct gw_symbol){0};
}

/* `after` is just past an instruction. */
static struct gw_stack_frame locate(struct gw_modules *modules, const gw_space *space,
                                    uint64_t after)
{
    struct gw_mapping wanted = {after - 1, after, 0, 0};
    const struct gw_mapping *mapping =
        space->count ? bsearch(&wanted, space->at, space->count, sizeof wanted, compare_mappings)
                     : NULL;
    if (!mapping)
        return (struct gw_stack_frame){0};
    uint64_t offset = after - 1 - mapping->start + mapping->offset;
    GW_EACH (segment, opened(modules, mapping->module)->segments)
        if (offset - segment->p_offset < segment->p_filesz)
            return (struct gw_stack_frame){0, mapping->module,
                                           offset - segment->p_offset + segment->p_vaddr + 1};
    return (struct gw_stack_frame){0, mapping->module, 0};
}

static Dwarf_Frame *rules_at(struct gw_modules *modules, struct gw_stack_frame frame)
{
    if (!frame.address)
        return NULL;
    if (!modules->rules)
        modules->rules = gw_zalloc(CACHED_RULES, sizeof *modules->rules);
    struct gw_rule *rule =
        &modules->rules[(gw_hash_word(frame.module, frame.address) >> 32) % CACHED_RULES];
    if (rule->module != frame.module || rule->address != frame.address) {
        free(rule->frame);
        *rule = (struct gw_rule){frame.address, frame.module, NULL};
        dwarf_cfi_addrframe(opened(modules, frame.module)->cfi, frame.address - 1, &rule->frame);
    }
    return rule->frame;
}

/* Registers that are unknown are 0, which leads to no frame. */
struct machine {
    const struct gw_snapshot *snapshot;
    uint64_t registers[GW_REGISTERS], cfa;
};

static uint64_t load(const struct machine *m, uint64_t address)
{
    uint64_t offset = address - m->snapshot->registers[SP], word = 0;
    if (offset < m->snapshot->stack_bytes && m->snapshot->stack_bytes - offset >= sizeof word)
        memcpy(&word, m->snapshot->stack + offset, sizeof word);
    return word;
}

static uint64_t register_value(const struct machine *m, uint64_t number)
{
    for (int i = 0; i < GW_REGISTERS; i++)
        if ((uint64_t)dwarf_numbers[i] == number)
            return m->registers[i];
    return 0;
}

/* The expressions that compilers and linkers write for frames; 0 for any other. `in_memory`: the
 * result is the value's address, unless the expression says otherwise. */
static uint64_t evaluate(const struct machine *m, const Dwarf_Op *op, size_t count, bool in_memory)
{
    uint64_t stack[MOST_OPERANDS] = {0}, *top = stack;
    for (; count--; op++) {
        bool binary = top > stack + 1;
        if (top == stack + MOST_OPERANDS - 1)
            return 0;
        if (op->atom == DW_OP_call_frame_cfa)
            *++top = m->cfa;
        else if (op->atom == DW_OP_plus_uconst)
            *top += op->number;
        else if (op->atom == DW_OP_bregx)
            *++top = register_value(m, op->number) + op->number2;
        else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
            *++top = register_value(m, op->atom - DW_OP_breg0) + op->number;
        else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
            *++top = op->atom - DW_OP_lit0;
        else if (op->atom == DW_OP_deref)
            *top = load(m, *top);
        else if (op->atom == DW_OP_regx)
            return register_value(m, op->number);
        else if (op->atom == DW_OP_stack_value)
            return *top;
        else if (binary && (op->atom == DW_OP_plus || op->atom == DW_OP_and ||
                            op->atom == DW_OP_ge || op->atom == DW_OP_shl)) {
            uint64_t b = *top--, a = *top;
            *top = op->atom == DW_OP_plus  ? a + b
                   : op->atom == DW_OP_and ? a & b
                   : op->atom == DW_OP_ge  ? a >= b
                                           : a << (b & 63);
        } else
            return 0;
    }
    return in_memory ? load(m, *top) : *top;
}

enum step { STEPPED, LOST, OUTERMOST };

static enum step step_out(struct machine *m, Dwarf_Frame *rules)
{
    Dwarf_Op few[3], *ops;
    size_t count;
    if (!rules || dwarf_frame_cfa(rules, &ops, &count))
        return LOST;
    m->cfa = evaluate(m, ops, count, false);
    uint64_t outer[GW_REGISTERS] = {[SP] = m->cfa};
    for (int i = 0; i < GW_REGISTERS; i++) {
        if (i == SP || dwarf_frame_register(rules, dwarf_numbers[i], few, &ops, &count))
            continue;
        if (!count && i == PC)
            return OUTERMOST;
        outer[i] = count ? evaluate(m, ops, count, true) : m->registers[i];
    }
    if (!outer[PC] || outer[SP] < m->registers[SP])
        return LOST;
    memcpy(m->registers, outer, sizeof outer);
    return STEPPED;
}

size_t gw_unwind(struct gw_modules *modules, const gw_space *space,
                 const struct gw_snapshot *snapshot, struct gw_stack_frame frames[GW_MOST_FRAMES],
                 bool *whole)
{
    struct machine m = {snapshot, .registers[PC] = snapshot->pc};
    if (snapshot->registers)
        memcpy(m.registers, snapshot->registers, sizeof m.registers);
    enum step step = snapshot->registers ? STEPPED : LOST;
    size_t count = 1;
    frames[0] = locate(modules, space, m.registers[PC] + 1);
    while (step == STEPPED && count < GW_MOST_FRAMES) {
        Dwarf_Frame *rules = rules_at(modules, frames[count - 1]);
        bool interrupted = false; /* by a signal, so its address is no return address */
        if ((step = step_out(&m, rules)) != STEPPED)
            break;
        dwarf_frame_info(rules, NULL, NULL, &interrupted);
        frames[count] = locate(modules, space, m.registers[PC] + interrupted);
        if (!frames[count].module)
            break;
        count++;
    }
    *whole = step == OUTERMOST;
    return count;
}
