/* descriptors.c - which file each descriptor has, and the names of files
 *
 * Forgetting is always safe, since the kernel can be asked. Remembering is not in a child of vfork,
 * which has its parent's memory and descriptors of its own. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "io/internal.h"
#include "probe/sandbox.h"
#include "record/rocprofv3.h"

#define DELETED " (deleted)"

bool gw_io_is_on;
GW_TLS bool gw_io_muted;
_Atomic gw_io_file gw_io_files[GW_IO_DESCRIPTORS];
uint64_t gw_io_openers[GW_IO_DESCRIPTORS];

static pid_t own_pid;
static _Atomic unsigned highest;         /* descriptor that was ever remembered */
static char results[GW_FILE_PATH_BYTES]; /* gpuwrap's output directory with its slash, or empty */

/* daemon() and forkpty() replace the first three unseen. */
static void after_fork_in_child(void)
{
    own_pid = getpid();
    gw_io_rows_reset();
    gw_io_forget_range(STDIN_FILENO, STDERR_FILENO);
}

static void find_results(void)
{
    const char *link = getenv(GW_UNREACHED_VARIABLE); /* two levels beneath it */
    const char *last = link ? strrchr(link, '/') : NULL;
    const char *slash = last ? memrchr(link, '/', last - link) : NULL;
    if (slash && (size_t)(slash + 1 - link) < sizeof results)
        memcpy(results, link, slash + 1 - link);
}

__attribute__((constructor)) static void on_load(void)
{
    if (!(gw_domains() & GW_DOMAIN_FILE) || !gw_sandbox_allows(GW_NEED_ALL))
        return;
    int saved = errno;
    own_pid = getpid();
    find_results();
    pthread_atfork(NULL, NULL, after_fork_in_child);
    if (!gw_io_enter_stdio())
        gw_io_miss();
    gw_io_is_on = true;
    errno = saved;
}

/* ---- Names ---- */

#define STARTS(text, prefix) (!strncmp(text, prefix, strlen(prefix)))

/* Whether the path is of something that holds data, and is the program's. */
static bool is_wanted(const char *path)
{
    if (*results && STARTS(path, results) &&
        (STARTS(path + strlen(results), "journals/") ||
         STARTS(path + strlen(results), GW_ROCPROFV3_RANKS "/")))
        return false;
    return *path == '/' && !STARTS(path, "/proc/") && !STARTS(path, "/sys/") &&
           !STARTS(path, "/memfd:") && (!STARTS(path, "/dev/") || STARTS(path, "/dev/shm/"));
}

/* What the kernel calls the descriptor's file. Returns its length, or 0. */
static size_t ask_kernel(char path[GW_FILE_PATH_BYTES], int fd)
{
    char link[32] = "/proc/self/fd/", *end = link + strlen(link);
    for (int rest = fd; rest >= 10; rest /= 10)
        end++;
    for (int rest = fd; *end-- = '0' + rest % 10, rest /= 10;)
        continue;
    ssize_t length = fd < 0 ? -1 : readlink(link, path, GW_FILE_PATH_BYTES - 1);
    path[length < 0 ? 0 : length] = 0;
    if (length < 0 || length == GW_FILE_PATH_BYTES - 1)
        return 0;
    if ((size_t)length > strlen(DELETED) && !strcmp(path + length - strlen(DELETED), DELETED))
        path[length -= strlen(DELETED)] = 0;
    return length;
}

static size_t folder_path(char path[GW_FILE_PATH_BYTES], int folder)
{
    if (folder == AT_FDCWD) {
        long bytes = syscall(SYS_getcwd, path, GW_FILE_PATH_BYTES);
        return bytes > 0 ? bytes - 1 : 0;
    }
    gw_io_file file = gw_io_known_file(folder);
    const char *known = file >= GW_IO_FIRST_ROW ? gw_io_path_of(file) : NULL;
    size_t length = known ? strnlen(known, GW_FILE_PATH_BYTES - 1) : 0;
    if (!length)
        return ask_kernel(path, folder);
    memcpy(path, known, length);
    return length;
}

/* `..` stays, since what it leads to depends on links. */
size_t gw_io_path(char path[GW_FILE_PATH_BYTES], int folder, const char *name, size_t length)
{
    size_t used = 0;
    *path = 0;
    if (!length || *name != '/') {
        used = gw_sandbox_allows(GW_NEED_PATHS) ? folder_path(path, folder) : 0;
        if (!used || *path != '/')
            return *path = 0;
        used -= used == 1;
    }
    for (const char *end = name + length, *next; name < end; name = next + 1) {
        next = memchr(name, '/', end - name);
        next = next ? next : end;
        size_t size = next - name;
        if (!size || (size == 1 && *name == '.'))
            continue;
        if (used + size + 2 >= GW_FILE_PATH_BYTES)
            return *path = 0;
        path[used++] = '/';
        memcpy(path + used, name, size);
        used += size;
    }
    if (!used)
        path[used++] = '/';
    path[used] = 0;
    return used;
}

/* ---- Descriptors ---- */

static bool may_ask(void)
{
    if (gw_sandbox_allows(GW_NEED_PATHS | (gw_io_table ? 0 : GW_NEED_RECORDER)))
        return true;
    gw_io_miss();
    return false;
}

static void remember(int fd, gw_io_file file, uint64_t opener)
{
    if (fd >= GW_IO_DESCRIPTORS) {
        if (file != GW_IO_IGNORED)
            gw_io_miss();
    } else if (getpid() == own_pid) {
        for (unsigned most = highest;
             most < (unsigned)fd && !atomic_compare_exchange_weak(&highest, &most, fd);)
            continue;
        gw_io_openers[fd] = opener;
        atomic_store_explicit(&gw_io_files[fd], file, memory_order_release);
    } else {
        gw_io_forget(fd);
    }
}

gw_io_file gw_io_identify(int fd, enum gw_file_use_kind purpose, const void *caller)
{
    if (!gw_io_is_on || gw_io_muted || gw_is_off() || gw_io_is_ours(caller) || !may_ask())
        return GW_IO_IGNORED;
    int saved = errno;
    char path[GW_FILE_PATH_BYTES];
    size_t length = ask_kernel(path, fd);
    /* The C library reads its own settings through streams, in nearly every process. */
    bool is_setting =
        !caller && fd > STDERR_FILENO && (STARTS(path, "/etc/") || STARTS(path, "/usr/share/"));
    gw_io_file file =
        is_wanted(path) && !is_setting ? gw_io_file_named(path, length, purpose) : GW_IO_IGNORED;
    if (*path) /* else it may not be open */
        remember(fd, file, 0);
    errno = saved;
    return file;
}

gw_io_file gw_io_forget(int fd)
{
    gw_io_file file = gw_io_known_file(fd);
    if ((unsigned)fd < GW_IO_DESCRIPTORS && file)
        atomic_store_explicit(&gw_io_files[fd], GW_IO_UNKNOWN, memory_order_relaxed);
    return gw_io_counts(file) ? file : 0;
}

void gw_io_forget_range(unsigned first, unsigned last)
{
    /* A child of vfork closes nearly all, and the parent would lose the names that it gave. */
    if (gw_io_is_on && gw_sandbox_allows(GW_NEED_RECORDING) && getpid() != own_pid)
        return;
    for (unsigned fd = first; fd <= last && fd <= highest; fd++)
        gw_io_forget(fd);
}

/* For the system calls that a program makes through syscall(). */
void gw_io_see_system_call(long number, const long *arguments)
{
    if (number == SYS_close)
        gw_io_forget(arguments[0]);
#ifdef SYS_dup2
    if (number == SYS_dup2)
        gw_io_forget(arguments[1]);
#endif
    if (number == SYS_dup3)
        gw_io_forget(arguments[1]);
#ifdef SYS_close_range
    if (number == SYS_close_range)
        gw_io_forget_range(arguments[0], arguments[1]);
#endif
}

/* What a failed call named may be no file at all, and may be secret. After other errors, it may not
 * even be readable. */
static gw_io_file file_of_failure(const struct gw_io_naming *call, int cause)
{
    char path[] = GW_FAILED_LOOKUPS;
    bool counts = (cause == ENOENT || cause == EEXIST || cause == EACCES || cause == ENOTDIR) &&
                  (*call->name != '/' || is_wanted(call->name));
    return counts ? gw_io_file_named(path, strlen(path), GW_FILE_WRITE) : GW_IO_IGNORED;
}

static gw_io_file file_of_success(const struct gw_io_naming *call, int opened)
{
    char path[GW_FILE_PATH_BYTES];
    size_t length = gw_io_path(path, call->folder, call->name, strlen(call->name));
    /* These may lead to a file, as /dev/stdout does. */
    if (opened >= 0 &&
        (STARTS(path, "/dev/std") || STARTS(path, "/dev/fd/") || STARTS(path, "/proc/self/fd/")))
        length = ask_kernel(path, opened);
    return !*path || is_wanted(path) ? gw_io_file_named(path, length, call->purpose)
                                     : GW_IO_IGNORED;
}

void gw_io_named(const struct gw_io_naming *call, int result)
{
    int opened = call->purpose == GW_FILE_METADATA ? -1 : result;
    if (!call->start || !call->name || gw_is_off() || !may_ask()) {
        gw_io_forget(opened);
        return;
    }
    uint64_t end = gw_now();
    int saved = errno;
    gw_io_file file = gw_io_muted || gw_io_is_ours(call->caller) ? GW_IO_IGNORED
                      : result < 0                               ? file_of_failure(call, saved)
                                                                 : file_of_success(call, opened);
    uint64_t place = file >= GW_IO_FIRST_ROW ? gw_io_place(call->caller) : 0;
    if (opened >= 0)
        remember(opened, file, place);
    if (file >= GW_IO_FIRST_ROW)
        gw_io_count(file, opened >= 0 ? GW_FILE_OPEN : GW_FILE_METADATA, 0, call->start, end,
                    place);
    errno = saved;
}
