/* filter.c - running a seccomp filter on the system calls that the probe makes */
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "probe/probe.h"
#include "probe/sandbox.h"

#if defined(__x86_64__)
#define ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#elif defined(__powerpc64__)
#define ARCHITECTURE AUDIT_ARCH_PPC64LE
#else
#define ARCHITECTURE 0 /* which filters refuse */
#endif

/* These stand for any descriptor, address and length. */
enum { FD = 100, AT = 1 << 30, BYTES = 4096 };

static const struct {
    enum gw_need need;
    int number;
    int64_t arguments[4];
} calls[] = {
    {GW_NEED_RECORDING, SYS_futex, {AT, FUTEX_WAIT}},
    {GW_NEED_RECORDING, SYS_futex, {AT, FUTEX_WAKE, 1}},
    {GW_NEED_RECORDING, SYS_getpid, {0}},
    {GW_NEED_RECORDING, SYS_gettid, {0}},
    {GW_NEED_RECORDING, SYS_mmap, {0, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS}},
    {GW_NEED_PTRACER, SYS_prctl, {PR_SET_PTRACER, FD}},
    {GW_NEED_RECORDER, SYS_socket, {AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC}},
    {GW_NEED_RECORDER, SYS_setsockopt, {FD, SOL_SOCKET, SO_RCVTIMEO, AT}},
    {GW_NEED_RECORDER, SYS_setsockopt, {FD, SOL_SOCKET, SO_SNDTIMEO, AT}},
    {GW_NEED_RECORDER, SYS_getsockopt, {FD, SOL_SOCKET, SO_PEERCRED, AT}},
    {GW_NEED_RECORDER, SYS_getpeername, {FD, AT, AT}},
    {GW_NEED_RECORDER, SYS_geteuid, {0}},
    {GW_NEED_RECORDER, SYS_connect, {FD, AT, BYTES}},
    {GW_NEED_RECORDER, SYS_sendmsg, {FD, AT, MSG_NOSIGNAL | MSG_DONTWAIT}},
    {GW_NEED_RECORDER, SYS_recvmsg, {FD, AT, MSG_CMSG_CLOEXEC}},
    {GW_NEED_RECORDER, SYS_mmap, {0, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED}},
    {GW_NEED_RECORDER, SYS_madvise, {AT, BYTES, MADV_WIPEONFORK}},
    {GW_NEED_RECORDER | GW_NEED_READING, SYS_close, {FD}},
#ifdef SYS_readlink
    {GW_NEED_PATHS, SYS_readlink, {AT, AT, BYTES}},
    {GW_NEED_PATHS, SYS_stat, {AT, AT}},
    {GW_NEED_PATHS, SYS_lstat, {AT, AT}},
#else
    {GW_NEED_PATHS, SYS_readlinkat, {AT_FDCWD, AT, AT, BYTES}},
#endif
    {GW_NEED_PATHS, SYS_newfstatat, {AT_FDCWD, AT, AT}},
    {GW_NEED_PATHS, SYS_openat, {AT_FDCWD, AT, O_PATH | O_CLOEXEC}},
    {GW_NEED_PATHS, SYS_getcwd, {AT, BYTES}},
    {GW_NEED_READING, SYS_openat, {AT_FDCWD, AT, O_RDONLY | O_CLOEXEC}},
    {GW_NEED_READING, SYS_read, {FD, AT, BYTES}},
};

static bool holds(const struct sock_filter *jump, uint32_t value)
{
    switch (BPF_OP(jump->code)) {
    case BPF_JEQ:
        return value == jump->k;
    case BPF_JGT:
        return value > jump->k;
    case BPF_JGE:
        return value >= jump->k;
    default:
        return value & jump->k;
    }
}

/* Knows the instructions that libseccomp and people write. Any other counts as a refusal. */
static bool allows(const struct sock_fprog *filter, const struct seccomp_data *call)
{
    uint32_t value = 0;
    for (size_t next = 0; next < filter->len;) {
        const struct sock_filter *step = &filter->filter[next++];
        if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k <= sizeof *call - sizeof value)
            memcpy(&value, (const char *)call + step->k, sizeof value);
        else if (step->code == (BPF_ALU | BPF_AND))
            value &= step->k;
        else if (step->code == (BPF_JMP | BPF_JA))
            next += step->k;
        else if (BPF_CLASS(step->code) == BPF_JMP && BPF_SRC(step->code) == BPF_K)
            next += holds(step, value) ? step->jt : step->jf;
        else
            return step->code == BPF_RET &&
                   (step->k == SECCOMP_RET_ALLOW || step->k == SECCOMP_RET_LOG);
    }
    return false;
}

unsigned gw_filter_denies(const struct sock_fprog *filter)
{
    unsigned denied = 0;
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        struct seccomp_data call = {.nr = calls[i].number, .arch = ARCHITECTURE};
        memcpy(call.args, calls[i].arguments, sizeof calls[i].arguments);
        if (!allows(filter, &call))
            denied |= calls[i].need;
    }
    return denied;
}
