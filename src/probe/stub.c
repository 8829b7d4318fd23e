/* stub.c - binding entry stubs to plugins and to the libraries behind them */
#include "probe/stub.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

__attribute__((used)) void *gw_stub_bind(struct gw_stub *stub)
{
    int saved = errno;
    void *target = stub->bind(stub);
    errno = saved;
    return target;
}

/* Saves every argument register around gw_stub_bind(), then jumps to what it returned. */
/* clang-format off */
#if defined(__x86_64__)
__asm__(".pushsection .text\n"
        ".globl gw_stub_unbound\n.hidden gw_stub_unbound\n.type gw_stub_unbound, %function\n"
        "gw_stub_unbound:\n.cfi_startproc\n"
        "endbr64\n"
        "sub $184, %rsp\n.cfi_adjust_cfa_offset 184\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\nmovups %xmm\\n, 16 * \\n(%rsp)\n.endr\n"
        "mov %rdi, 128(%rsp)\nmov %rsi, 136(%rsp)\nmov %rdx, 144(%rsp)\nmov %rcx, 152(%rsp)\n"
        "mov %r8, 160(%rsp)\nmov %r9, 168(%rsp)\nmov %rax, 176(%rsp)\n"
        "mov %r11, %rdi\n"
        "call gw_stub_bind\n"
        "mov %rax, %r11\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\nmovups 16 * \\n(%rsp), %xmm\\n\n.endr\n"
        "mov 128(%rsp), %rdi\nmov 136(%rsp), %rsi\nmov 144(%rsp), %rdx\nmov 152(%rsp), %rcx\n"
        "mov 160(%rsp), %r8\nmov 168(%rsp), %r9\nmov 176(%rsp), %rax\n"
        "add $184, %rsp\n.cfi_adjust_cfa_offset -184\n"
        "jmp *%r11\n"
        ".cfi_endproc\n.size gw_stub_unbound, . - gw_stub_unbound\n.popsection\n");
#else
__asm__(".pushsection .text\n.p2align 2\n"
        ".globl gw_stub_unbound\n.hidden gw_stub_unbound\n.type gw_stub_unbound, %function\n"
        "gw_stub_unbound:\n.cfi_startproc\n"
        "hint 34\n"
        "stp x29, x30, [sp, -224]!\n"
        ".cfi_def_cfa_offset 224\n.cfi_offset 29, -224\n.cfi_offset 30, -216\n"
        "mov x29, sp\n"
        "stp x0, x1, [sp, 16]\nstp x2, x3, [sp, 32]\nstp x4, x5, [sp, 48]\nstp x6, x7, [sp, 64]\n"
        "str x8, [sp, 80]\n"
        "stp q0, q1, [sp, 96]\nstp q2, q3, [sp, 128]\n"
        "stp q4, q5, [sp, 160]\nstp q6, q7, [sp, 192]\n"
        "mov x0, x16\n"
        "bl gw_stub_bind\n"
        "mov x17, x0\n"
        "ldp x0, x1, [sp, 16]\nldp x2, x3, [sp, 32]\nldp x4, x5, [sp, 48]\nldp x6, x7, [sp, 64]\n"
        "ldr x8, [sp, 80]\n"
        "ldp q0, q1, [sp, 96]\nldp q2, q3, [sp, 128]\n"
        "ldp q4, q5, [sp, 160]\nldp q6, q7, [sp, 192]\n"
        "ldp x29, x30, [sp], 224\n.cfi_def_cfa_offset 0\n.cfi_restore 29\n.cfi_restore 30\n"
        "br x17\n"
        ".cfi_endproc\n.size gw_stub_unbound, . - gw_stub_unbound\n.popsection\n");
#endif
/* clang-format on */

bool gw_is_in_probe(const void *address)
{
    /* The linker defines the start, and puts writable data after the code. */
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    static char after_code;
    return (uintptr_t)address - (uintptr_t)__ehdr_start <
           (uintptr_t)&after_code - (uintptr_t)__ehdr_start;
}

/* Libraries can't be opened while the loader's list is being walked, so each walk fetches one. */
struct walk {
    size_t skip;
    char path[PATH_MAX];
};

static int copy_path(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    struct walk *walk = data;
    if (walk->skip--)
        return 0;
    snprintf(walk->path, sizeof walk->path, "%s", module->dlpi_name);
    return 1;
}

static void *search_local_libraries(const char *name)
{
    struct walk walk;
    /* The first entry is the program, whose handle stands for the global order. */
    for (size_t i = 1; walk.skip = i, dl_iterate_phdr(copy_path, &walk); i++) {
        void *library = *walk.path ? dlopen(walk.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (!library)
            continue;
        void *symbol = dlsym(library, name);
        if (symbol && !gw_is_in_probe(symbol))
            return symbol;
        dlclose(library);
    }
    return NULL;
}

void *gw_symbol_next(const char *name)
{
    int saved = errno;
    void *symbol = dlsym(RTLD_NEXT, name);
    if (!symbol)
        symbol = search_local_libraries(name);
    dlerror();
    errno = saved;
    return symbol;
}

void *gw_plugin_open(const char *file)
{
    int saved = errno;
    char path[PATH_MAX];
    Dl_info own;
    const char *slash = dladdr((void *)gw_is_in_probe, &own) ? strrchr(own.dli_fname, '/') : NULL;
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - own.dli_fname) : 0,
             slash ? own.dli_fname : "", file);
    void *plugin = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!plugin)
        gw_note(true, 0, "a plugin did not load (%s); see 'gpuwrap doctor'", dlerror());
    errno = saved;
    return plugin;
}
