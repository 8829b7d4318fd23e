/* launcher.c - keeping the wrapper from coming between the program and its launcher */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>

#include "probe/internal.h"
#include "probe/library.h"
#include "probe/sandbox.h"

enum { SEARCHED_DESCRIPTORS = 1024 };

static pid_t program, wrapper, launcher;
static char wrapper_status[32] = "/proc/";

/* Of the number after any blanks. getppid() must work with any C library, and strtol() has names
 * that some lack. */
static pid_t take_number(const char **text)
{
    unsigned value = 0;
    while (**text == ' ')
        ++*text;
    for (; **text >= '0' && **text <= '9'; ++*text)
        value = 10 * value + (**text - '0');
    return value;
}

/* Before the program can clear its environment. */
__attribute__((constructor)) static void read_family(void)
{
    enum { MOST_DIGITS = 10 };
    const char *text = getenv(GW_PARENT_VARIABLE);
    if (!text)
        return;
    pid_t own = take_number(&text);
    const char *digit = text + 1;
    wrapper = take_number(&text);
    char *end = wrapper_status + strlen("/proc/");
    for (int i = 0; digit < text && i < MOST_DIGITS; i++)
        *end++ = *digit++;
    for (const char *file = "/stat"; *file;)
        *end++ = *file++;
    launcher = take_number(&text);
    program = own;
}

/* It changes when the launcher dies, which is how some programs learn of that. */
static pid_t wrappers_parent(void)
{
    char status[128] = "";
    int fd = syscall(SYS_openat, AT_FDCWD, wrapper_status, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return launcher;
    syscall(SYS_read, fd, status, sizeof status - 1);
    syscall(SYS_close, fd);
    const char *field = strstr(status, " (gpuwrap) ");
    if (!field)
        return launcher;
    field += strlen(" (gpuwrap) S");
    return take_number(&field);
}

/* The ranks of a node have their launcher's daemon in common, and name things after it. */
GW_EXPORT pid_t getppid(void)
{
    int saved = errno;
    pid_t parent = syscall(SYS_getppid);
    if (!program)
        read_family();
    if (program && parent == wrapper &&
        (!gw_sandbox_allows(GW_NEED_RECORDING) || getpid() == program))
        parent = gw_sandbox_allows(GW_NEED_READING) ? wrappers_parent() : launcher;
    errno = saved;
    return parent;
}

static int (*next_kill)(pid_t target, int number);

__attribute__((constructor)) static void find_next(void)
{
    next_kill = gw_symbol_next("kill");
}

static int send_signal(pid_t target, int number)
{
    return next_kill ? next_kill(target, number) : (int)syscall(SYS_kill, target, number);
}

/* A launcher makes each rank the leader of a process group, and a script ends its helpers by
 * signalling the group that has its own id. Here that group has the wrapper's. */
GW_EXPORT int kill(pid_t target, int number)
{
    int saved = errno, result = send_signal(target, number);
    if (!result || errno != ESRCH || !program || target != -program)
        return result;
    errno = saved;
    return send_signal(-wrapper, number);
}

GW_EXPORT int killpg(pid_t group, int number)
{
    if (group >= 0)
        return kill(-group, number);
    errno = EINVAL;
    return -1;
}

/* Each ends in the port of a launcher that takes a closed connection for a rank's death. */
static const char *const address_variables[] = {"PMI_PORT", "PMIX_SERVER_URI2"};

static bool leads_to_launcher(int fd)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } peer = {0};
    socklen_t size = sizeof peer;
    if (getpeername(fd, &peer.any, &size) ||
        (peer.any.sa_family != AF_INET && peer.any.sa_family != AF_INET6))
        return false;
    for (size_t i = 0; i < sizeof address_variables / sizeof *address_variables; i++) {
        const char *address = getenv(address_variables[i]);
        const char *port = address ? strrchr(address, ':') : NULL;
        if (port && strtoul(port + 1, NULL, 10) == ntohs(peer.v4.sin_port))
            return true;
    }
    return false;
}

void gw_launcher_keep_connection(void)
{
    if (!gw_sandbox_allows(GW_NEED_RECORDER) || getpid() != program)
        return;
    for (int fd = 0; fd < SEARCHED_DESCRIPTORS; fd++)
        if (leads_to_launcher(fd)) {
            gw_process_have_held(fd);
            return;
        }
}
