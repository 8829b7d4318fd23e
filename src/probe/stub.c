/* stub.c - the stock of stubs, and the machine code that they run */
#include "probe/stub.h"

#include <errno.h>
#include <stddef.h>

#include "probe/library.h"

#define TEXT(value) TEXT_OF(value)
#define TEXT_OF(value) #value
#define STUB_BYTES 48
_Static_assert(sizeof(struct gw_stub) == STUB_BYTES && offsetof(struct gw_stub, data) == 8,
               "the machine code knows these");

__attribute__((used)) struct gw_stub gw_stubs[GW_STUB_COUNT];
__attribute__((used)) GW_TLS const struct gw_stub *gw_stub_called;
size_t gw_stubs_used;
static size_t first_free;

extern char gw_stub_codes[] __attribute__((visibility("hidden")));
void gw_stub_unbound(void) __attribute__((visibility("hidden")));

/* It is returned in two registers. */
struct bound {
    void *target;
    struct gw_stub *stub;
};

__attribute__((used)) struct bound gw_stub_bind(struct gw_stub *stub)
{
    int saved = errno;
    void *target = stub->library->family->bind(stub);
    errno = saved;
    return (struct bound){target, stub};
}

/* A stub's code leaves its address in a register that holds no argument: r11 or x16.
 * gw_stub_unbound saves every argument register around gw_stub_bind(), then jumps to what that
 * returned. */
/* clang-format off */
#define FUNCTION(name, body)                                                                       \
    __asm__(".pushsection .text\n.p2align 4\n"                                                     \
            ".globl " name "\n.hidden " name "\n.type " name ", %function\n"                       \
            name ":\n.cfi_startproc\n" body ".cfi_endproc\n"                                       \
            ".size " name ", . - " name "\n.popsection\n");
#define STOCK(code)                                                                                \
    FUNCTION("gw_stub_codes",                                                                      \
             ".set .Loffset, 0\n.rept " TEXT(GW_STUB_COUNT) "\n" code                              \
             ".set .Loffset, .Loffset + " TEXT(STUB_BYTES) "\n.endr\n")

#if defined(__x86_64__)
enum { CODE_BYTES = 16 };
STOCK("endbr64\nlea gw_stubs + .Loffset(%rip), %r11\njmp *(%r11)\nint3\nint3\n")

FUNCTION("gw_stub_unbound",
         "endbr64\n"
         "sub $184, %rsp\n.cfi_adjust_cfa_offset 184\n"
         ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\nmovups %xmm\\n, 16 * \\n(%rsp)\n.endr\n"
         "mov %rdi, 128(%rsp)\nmov %rsi, 136(%rsp)\nmov %rdx, 144(%rsp)\nmov %rcx, 152(%rsp)\n"
         "mov %r8, 160(%rsp)\nmov %r9, 168(%rsp)\nmov %rax, 176(%rsp)\n"
         "mov %r11, %rdi\n"
         "call gw_stub_bind\n"
         "mov %rax, %r10\nmov %rdx, %r11\n"
         ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\nmovups 16 * \\n(%rsp), %xmm\\n\n.endr\n"
         "mov 128(%rsp), %rdi\nmov 136(%rsp), %rsi\nmov 144(%rsp), %rdx\nmov 152(%rsp), %rcx\n"
         "mov 160(%rsp), %r8\nmov 168(%rsp), %r9\nmov 176(%rsp), %rax\n"
         "add $184, %rsp\n.cfi_adjust_cfa_offset -184\n"
         "jmp *%r10\n")

FUNCTION("gw_stub_announce",
         "endbr64\n"
         "mov gw_stub_called@gottpoff(%rip), %r10\nmov %r11, %fs:(%r10)\n"
         "jmp *8(%r11)\n")

#define GATHER(words)                                                                              \
    FUNCTION("gw_stub_gather_" #words,                                                             \
             "endbr64\n"                                                                           \
             "sub $120, %rsp\n.cfi_adjust_cfa_offset 120\n"                                        \
             "mov %rdi, (%rsp)\nmov %rsi, 8(%rsp)\nmov %rdx, 16(%rsp)\nmov %rcx, 24(%rsp)\n"       \
             "mov %r8, 32(%rsp)\nmov %r9, 40(%rsp)\n"                                              \
             ".irp n, 6, 7, 8, 9, 10, 11, 12, 13\n.if \\n < " #words "\n"                          \
             "mov 128 + 8 * (\\n - 6)(%rsp), %rax\nmov %rax, 8 * \\n(%rsp)\n.endif\n.endr\n"       \
             "mov 8(%r11), %rdi\nmov %rsp, %rsi\nmov 120(%rsp), %rdx\n"                            \
             "call *(%rdi)\n"                                                                      \
             "add $120, %rsp\n.cfi_adjust_cfa_offset -120\n"                                       \
             "ret\n")

#elif defined(__aarch64__)
enum { CODE_BYTES = 20 };
STOCK("hint 34\nadrp x16, gw_stubs + .Loffset\nadd x16, x16, :lo12:gw_stubs + .Loffset\n"
      "ldar x17, [x16]\nbr x17\n")

#define OPEN_FRAME(bytes)                                                                          \
    "hint 34\nstp x29, x30, [sp, -" #bytes "]!\n.cfi_def_cfa_offset " #bytes "\n"                  \
    ".cfi_offset 29, -" #bytes "\n.cfi_offset 30, 8 - " #bytes "\nmov x29, sp\n"                   \
    "stp x0, x1, [sp, 16]\nstp x2, x3, [sp, 32]\nstp x4, x5, [sp, 48]\nstp x6, x7, [sp, 64]\n"
#define CLOSE_FRAME(bytes)                                                                         \
    "ldp x29, x30, [sp], " #bytes "\n.cfi_def_cfa_offset 0\n.cfi_restore 29\n.cfi_restore 30\n"

FUNCTION("gw_stub_unbound",
         OPEN_FRAME(224)
         "str x8, [sp, 80]\n"
         "stp q0, q1, [sp, 96]\nstp q2, q3, [sp, 128]\n"
         "stp q4, q5, [sp, 160]\nstp q6, q7, [sp, 192]\n"
         "mov x0, x16\n"
         "bl gw_stub_bind\n"
         "mov x17, x0\nmov x16, x1\n"
         "ldp x0, x1, [sp, 16]\nldp x2, x3, [sp, 32]\nldp x4, x5, [sp, 48]\nldp x6, x7, [sp, 64]\n"
         "ldr x8, [sp, 80]\n"
         "ldp q0, q1, [sp, 96]\nldp q2, q3, [sp, 128]\n"
         "ldp q4, q5, [sp, 160]\nldp q6, q7, [sp, 192]\n"
         CLOSE_FRAME(224)
         "br x17\n")

FUNCTION("gw_stub_announce",
         "hint 34\n"
         "mrs x9, tpidr_el0\nadrp x17, :gottprel:gw_stub_called\n"
         "ldr x17, [x17, :gottprel_lo12:gw_stub_called]\nstr x16, [x9, x17]\n"
         "ldr x17, [x16, 8]\nbr x17\n")

#define GATHER(words)                                                                              \
    FUNCTION("gw_stub_gather_" #words,                                                             \
             OPEN_FRAME(128)                                                                       \
             ".irp n, 8, 10, 12\n.if \\n < " #words "\n"                                           \
             "ldp x0, x1, [sp, 128 + 8 * (\\n - 8)]\nstp x0, x1, [sp, 16 + 8 * \\n]\n"             \
             ".endif\n.endr\n"                                                                     \
             "ldr x0, [x16, 8]\nadd x1, sp, 16\nmov x2, x30\n"                                     \
             "ldr x17, [x0]\nblr x17\n"                                                            \
             CLOSE_FRAME(128)                                                                      \
             "ret\n")

#else
#error "entry stubs exist for x86-64 and AArch64 only"
#endif

GATHER(6)
GATHER(8)
GATHER(14)
/* clang-format on */

struct gw_stub *gw_stub_new(struct gw_library *library)
{
    while (first_free < gw_stubs_used && gw_stubs[first_free].library)
        first_free++;
    if (first_free == GW_STUB_COUNT)
        return NULL;
    gw_stubs_used += first_free == gw_stubs_used;
    struct gw_stub *stub = &gw_stubs[first_free];
    stub->library = library;
    gw_stub_set(stub, (void *)gw_stub_unbound);
    return stub;
}

void gw_stubs_free(const struct gw_library *library)
{
    for (size_t i = 0; i < gw_stubs_used; i++)
        if (gw_stubs[i].library == library)
            gw_stubs[i].library = NULL;
    first_free = 0;
}

void *gw_stub_code(const struct gw_stub *stub)
{
    return gw_stub_codes + (stub - gw_stubs) * CODE_BYTES;
}

struct gw_stub *gw_stub_at(const void *address)
{
    uintptr_t offset = (uintptr_t)address - (uintptr_t)gw_stub_codes;
    bool is_stub = offset < gw_stubs_used * CODE_BYTES && offset % CODE_BYTES == 0;
    return is_stub && gw_stubs[offset / CODE_BYTES].library ? &gw_stubs[offset / CODE_BYTES] : NULL;
}
