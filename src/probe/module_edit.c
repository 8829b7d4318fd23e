/* module_edit.c - changing a loaded module's symbols and references in memory */
#include <linux/futex.h>
#include <sys/mman.h>
#include <unistd.h>

#include "probe/module.h"

/* The program or another tool may have changed what the loader set, so the kernel is asked: this
 * operation adds no bits to a word, and fails if it can't write there. */
static bool is_writable(uintptr_t page)
{
    uint32_t nobody_waits = 0;
    return syscall(SYS_futex, &nobody_waits, FUTEX_WAKE_OP_PRIVATE, 0, 0L, page,
                   FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, -1)) >= 0;
}

/* Older linkers put symbol tables in one segment with code. */
static int read_only_protection(const struct gw_module *module, uintptr_t address)
{
    for (const ElfW(Phdr) *p = module->segments; p < module->segments + module->segment_count; p++)
        if (p->p_type == PT_LOAD && address - module->base - p->p_vaddr < p->p_memsz &&
            p->p_flags & PF_X)
            return PROT_READ | PROT_EXEC;
    return PROT_READ;
}

void gw_editor_close(struct gw_editor *editor)
{
    if (editor->protection)
        mprotect((void *)editor->page, getpagesize(), editor->protection);
    *editor = (struct gw_editor){0};
}

bool gw_editor_store(struct gw_editor *editor, const struct gw_module *module, void *place,
                     uintptr_t word)
{
    uintptr_t page = (uintptr_t)place & -(uintptr_t)getpagesize();
    if (page != editor->page) {
        gw_editor_close(editor);
        int protection = is_writable(page) ? 0 : read_only_protection(module, (uintptr_t)place);
        if (protection && mprotect((void *)page, getpagesize(), protection | PROT_WRITE))
            return false;
        *editor = (struct gw_editor){page, protection};
    }
    __atomic_store_n((uintptr_t *)place, word, __ATOMIC_RELEASE);
    return true;
}

bool gw_module_rebind(const struct gw_module *module,
                      void *(*choose)(const char *name, void *held, void *data), void *data)
{
    const struct gw_relocations tables[] = {module->data_references, module->call_references};
    struct gw_editor editor = {0};
    bool done = true;
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        for (const gw_relocation *at = tables[i].first; at < tables[i].end; at++) {
            const gw_symbol *symbol = &module->symbols[ELF64_R_SYM(at->r_info)];
            void **reference = (void **)(module->base + at->r_offset);
            if (symbol == module->symbols || (uintptr_t)reference % sizeof *reference)
                continue;
            void *held = *reference, *chosen = choose(gw_symbol_name(module, symbol), held, data);
            if (chosen != held)
                done &= gw_editor_store(&editor, module, reference, (uintptr_t)chosen);
        }
    gw_editor_close(&editor);
    return done;
}

struct swap {
    const char *symbol;
    void *function;
    bool found;
};

static void *choose_by_name(const char *name, void *held, void *data)
{
    struct swap *swap = data;
    if (strcmp(name, swap->symbol))
        return held;
    swap->found = true;
    return swap->function;
}

enum gw_redirected gw_module_redirect(const struct gw_module *module, const char *symbol,
                                      void *function)
{
    struct swap swap = {symbol, function, false};
    if (!gw_module_rebind(module, choose_by_name, &swap))
        return GW_REDIRECT_FAILED;
    return swap.found ? GW_REDIRECTED : GW_NOT_REFERRED_TO;
}

struct redirection {
    const char *library, *symbol;
    void *function;
    unsigned outcomes; /* enum gw_redirected bits */
};

static bool redirect_in(const struct gw_module *module, void *data)
{
    struct redirection *wanted = data;
    const char *slash = strrchr(module->path, '/'), *file = slash ? slash + 1 : module->path;
    if (!strncmp(file, wanted->library, strlen(wanted->library)))
        wanted->outcomes |= gw_module_redirect(module, wanted->symbol, wanted->function);
    return false;
}

bool gw_redirect(const char *library, const char *symbol, void *function)
{
    struct redirection wanted = {library, symbol, function, 0};
    gw_modules_visit(redirect_in, &wanted);
    return wanted.outcomes == GW_REDIRECTED;
}
