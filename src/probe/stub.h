/* stub.h - entry points that suit any signature, and finding what lies behind them
 *
 * A stub is an exported function that jumps through a pointer, leaving arguments, stack and return
 * address as they are. Until that pointer is set, each call asks the stub's binder where to go. */
#ifndef GW_STUB_H
#define GW_STUB_H

#include "probe/probe.h"

struct gw_stub;

/* Returns the function that this call goes to, never NULL. To settle it for all later calls, it
 * also passes it to gw_stub_set(). errno is restored afterwards. */
typedef void *gw_binder(struct gw_stub *stub);

struct gw_stub {
    void *_Atomic target;
    const char *name;
    gw_binder *bind;
};

static inline void *gw_stub_set(struct gw_stub *stub, void *target)
{
    atomic_store_explicit(&stub->target, target, memory_order_release);
    return target;
}

void gw_stub_unbound(void);

#if defined(__x86_64__)
#define GW_STUB_CODE(data) "endbr64\nlea " data "(%rip), %r11\njmp *(%r11)\n"
#elif defined(__aarch64__)
#define GW_STUB_CODE(data)                                                                         \
    "hint 34\nadrp x16, " data "\nadd x16, x16, :lo12:" data "\nldar x17, [x16]\nbr x17\n"
#else
#error "entry stubs exist for x86-64 and AArch64 only"
#endif

/* Exports the function `name`, and defines the struct gw_stub gw_stub_<name>. For use in the
 * probe itself, not in plugins. */
#define GW_STUB(name, binder)                                                                      \
    __attribute__((used)) struct gw_stub gw_stub_##name = {(void *)gw_stub_unbound, #name,         \
                                                           binder};                                \
    __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", %function\n.p2align 4\n" #name \
            ":\n.cfi_startproc\n" GW_STUB_CODE("gw_stub_" #name) ".cfi_endproc\n.size " #name      \
                                                                 ", . - " #name                    \
                                                                 "\n.popsection\n");

/* The definition of `name` that the program would have reached without the probe: the next in the
 * global order, or else one in a library opened with RTLD_LOCAL. That library then stays loaded.
 * NULL if there is none. Leaves dlerror() with nothing to report. */
void *gw_symbol_next(const char *name) GW_PLUGIN_API(symbol_next);

/* Whether `address` is in the probe's code. */
bool gw_is_in_probe(const void *address);

/* weak.c: undoes the binding of weak references to stubs that have no function behind them. Cheap
 * unless a library has been loaded since the last time. */
void gw_restore_weak_references(void);

/* Opens a plugin that is installed beside the probe. On failure, notes why and returns NULL. */
void *gw_plugin_open(const char *file);

#endif
