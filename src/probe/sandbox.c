/* sandbox.c - seeing the program install a filter of system calls, which may kill it for one of
 * ours
 *
 * Nothing tells of a filter afterwards without a system call, so prctl() and syscall() are wrapped.
 * They run before any constructor and within allocators, so they can't look anything up. */
#include "probe/sandbox.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "probe/internal.h"
#include "probe/library.h"
#include "probe/ptracer.h"

enum { ARGUMENTS = 6 };

void gw_io_see_system_call(long number, const long *arguments); /* io/descriptors.c */

static _Atomic unsigned denied;
static long (*next_syscall)(long number, ...);
static int (*next_prctl)(int option, ...);

__attribute__((constructor)) static void find_next(void)
{
    next_syscall = gw_symbol_next("syscall");
    next_prctl = gw_symbol_next("prctl");
}

bool gw_sandbox_allows(enum gw_need need)
{
    return !(denied & (need | GW_NEED_RECORDING));
}

void gw_sandbox_inherit(void)
{
    denied = GW_NEED_ALL;
}

static long pass_on(long number, const long *a)
{
    if (number == SYS_prctl && next_prctl)
        return next_prctl(a[0], a[1], a[2], a[3], a[4]);
    if (next_syscall)
        return next_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
#if defined(__x86_64__)
    register long r10 __asm__("r10") = a[3], r8 __asm__("r8") = a[4], r9 __asm__("r9") = a[5];
    long result = number;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(a[0]), "S"(a[1]), "d"(a[2]), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a[0], x1 __asm__("x1") = a[1],
                     x2 __asm__("x2") = a[2], x3 __asm__("x3") = a[3], x4 __asm__("x4") = a[4],
                     x5 __asm__("x5") = a[5];
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    long result = x0;
#else
    find_next();
    long result = next_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    result = result == -1 ? -errno : result;
#endif
    if (result >= 0 || result < -4095)
        return result;
    errno = -result;
    return -1;
}

/* The needs that the call is about to deny us. Libraries try those without a filter, to learn what
 * the kernel can do. */
static unsigned denial(long number, const long *a)
{
    bool by_prctl = number == SYS_prctl && (int)a[0] == PR_SET_SECCOMP;
    if (!by_prctl && number != SYS_seccomp)
        return 0;
    int mode = a[by_prctl];
    if (mode == (by_prctl ? SECCOMP_MODE_STRICT : SECCOMP_SET_MODE_STRICT))
        return by_prctl || !((int)a[1] || a[2]) ? GW_NEED_ALL : 0;
    const struct sock_fprog *filter = (const void *)a[2];
    bool installs = mode == (by_prctl ? SECCOMP_MODE_FILTER : SECCOMP_SET_MODE_FILTER);
    return installs && filter && filter->filter ? gw_filter_denies(filter) : 0;
}

/* Takes what will be needed while that is still allowed. */
static void prepare(unsigned needs)
{
    if (needs & (GW_NEED_PTRACER | GW_NEED_RECORDING))
        gw_ptracer_forgo();
    if (needs & GW_NEED_RECORDING) {
        GW_NOTE(SANDBOX_ENDS_RECORDING);
        gw_process_detach();
        return;
    }
    gw_taking_precautions = true;
    if (needs & GW_NEED_RECORDER)
        gw_threads_reserve();
    if (needs & GW_NEED_PATHS)
        gw_sites_reserve();
}

static __attribute__((noinline)) long confine(long number, const long *arguments, unsigned needs)
{
    int saved = errno;
    needs &= gw_domains() ? ~denied : 0;
    prepare(needs);
    /* Another thread may be amid such calls, and a filter can be for all threads. */
    bool locked = needs && gw_hub && gw_process_lock();
    denied |= needs;
    if (locked)
        gw_process_unlock();
    gw_taking_precautions = false;
    char *settings = getenv(GW_PROBE_VARIABLE);
    errno = saved;
    long result = pass_on(number, arguments);
    if (result < 0)
        denied &= ~needs;
    else if (needs & (GW_NEED_RECORDING | GW_NEED_RECORDER) && settings && *settings)
        *settings = GW_SANDBOX_MARK;
    return result;
}

static long make(long number, const long *arguments)
{
    unsigned needs = denial(number, arguments);
    if (GW_UNLIKELY(number == SYS_prctl && (int)*arguments == PR_SET_PTRACER))
        gw_ptracer_is_chosen();
    return GW_UNLIKELY(needs) ? confine(number, arguments, needs) : pass_on(number, arguments);
}

GW_EXPORT long syscall(long number, ...)
{
    long arguments[ARGUMENTS];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < ARGUMENTS; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    gw_io_see_system_call(number, arguments);
    return make(number, arguments);
}

GW_EXPORT int prctl(int option, ...)
{
    long arguments[ARGUMENTS] = {option};
    va_list list;
    va_start(list, option);
    for (int i = 1; i < ARGUMENTS - 1; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    return make(SYS_prctl, arguments);
}
