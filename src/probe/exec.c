/* exec.c - noticing that a program is started without the probe
 *
 * The environment that a program gives its child is left as it is, so a child with one of its own
 * can't be traced. The recorder is told, and judges by the file whether anything may be missing.
 * All this may run in a child of vfork. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "probe/internal.h"
#include "probe/library.h"
#include "probe/sandbox.h"

static const char *value_in(char *const *environment, const char *prefix)
{
    for (; environment && *environment; environment++)
        if (!strncmp(*environment, prefix, strlen(prefix)))
            return *environment + strlen(prefix);
    return NULL;
}

static bool loses_probe(char *const *environment)
{
    if (!gw_domains() || gw_probe.off & GW_OFF_DETACHED)
        return false;
    const char *settings = value_in(environment, GW_PROBE_VARIABLE "=");
    const char *preloads = value_in(environment, "LD_PRELOAD=");
    return !settings || *settings == GW_SANDBOX_MARK || !preloads ||
           !strstr(preloads, GW_PROBE_FILE);
}

static int open_program(const char *name, bool searches)
{
    if (!searches || strchr(name, '/'))
        return open(name, O_PATH | O_CLOEXEC);
    const char *folder = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";
    for (char path[PATH_MAX];; folder++) {
        int length = strcspn(folder, ":");
        snprintf(path, sizeof path, "%.*s/%s", length ? length : 1, length ? folder : ".", name);
        int fd = open(path, O_PATH | O_CLOEXEC);
        if (fd >= 0 || !*(folder += length))
            return fd;
    }
}

/* Not inlined, so that a start on a small stack seldom needs room for a path. */
static __attribute__((noinline)) void report(const char *name, bool searches)
{
    int saved = errno;
    bool confined = !gw_sandbox_allows(GW_NEED_PATHS | GW_NEED_RECORDER);
    int fd = confined ? -1 : open_program(name, searches);
    if (confined || fd >= 0)
        gw_process_report_untraced(fd);
    if (fd >= 0)
        close(fd);
    errno = saved;
}

/* `searches` says whether the program is looked for in PATH. */
#define WRAP(result, name, parameters, arguments, program, searches, environment)                  \
    GW_FIND_NEXT(name)                                                                             \
    GW_EXPORT result name parameters                                                               \
    {                                                                                              \
        if (loses_probe(environment))                                                              \
            report(program, searches);                                                             \
        return ((__typeof__(&name))GW_NEXT(name))arguments;                                        \
    }
typedef char *const *words;
#define SPAWN_PARAMETERS                                                                           \
    (pid_t * pid, const char *path, const posix_spawn_file_actions_t *actions,                     \
     const posix_spawnattr_t *attributes, words argv, words envp)
#define SPAWN_ARGUMENTS (pid, path, actions, attributes, argv, envp)

WRAP(int, execve, (const char *path, words argv, words envp), (path, argv, envp), path, false, envp)
WRAP(int, execvpe, (const char *path, words argv, words envp), (path, argv, envp), path, true, envp)
WRAP(int, execv, (const char *path, words argv), (path, argv), path, false, environ)
WRAP(int, execvp, (const char *path, words argv), (path, argv), path, true, environ)
WRAP(int, posix_spawn, SPAWN_PARAMETERS, SPAWN_ARGUMENTS, path, false, envp)
WRAP(int, posix_spawnp, SPAWN_PARAMETERS, SPAWN_ARGUMENTS, path, true, envp)
WRAP(int, system, (const char *line), (line), "/bin/sh", false, environ)
WRAP(FILE *, popen, (const char *line, const char *mode), (line, mode), "/bin/sh", false, environ)

GW_FIND_NEXT(fexecve)
GW_EXPORT int fexecve(int fd, words argv, words envp)
{
    int saved = errno;
    if (loses_probe(envp))
        gw_process_report_untraced(fd);
    errno = saved;
    return ((__typeof__(&fexecve))GW_NEXT(fexecve))(fd, argv, envp);
}

/* Arguments can't be passed on as a list, so these become the functions above. */
#define WRAP_LISTED(name, call)                                                                    \
    GW_EXPORT int name(const char *path, const char *first, ...)                                   \
    {                                                                                              \
        va_list list;                                                                              \
        size_t count = 1;                                                                          \
        va_start(list, first);                                                                     \
        while (va_arg(list, char *))                                                               \
            count++;                                                                               \
        va_end(list);                                                                              \
        char *argv[count + 1];                                                                     \
        *argv = (char *)first;                                                                     \
        va_start(list, first);                                                                     \
        for (size_t i = 1; i <= count; i++)                                                        \
            argv[i] = va_arg(list, char *);                                                        \
        int result = call;                                                                         \
        va_end(list);                                                                              \
        return result;                                                                             \
    }
WRAP_LISTED(execl, execv(path, argv))
WRAP_LISTED(execlp, execvp(path, argv))
WRAP_LISTED(execle, execve(path, argv, va_arg(list, words)))
