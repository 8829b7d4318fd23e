/* posix.c - the C library's functions on files, exported in its stead
 *
 * Each passes its call on to the next library that has the name, so other preloaded tools see what
 * they would have. All arguments are integers or pointers, and all results too. The names are
 * given to the assembler, since headers make macros and aliases of them. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "io/internal.h"
#include "probe/library.h"

/* X(name, handler, what that needs), where `a` to `f` are the arguments. */
/* clang-format off */
#define BOTH(X, name, ...) X(name, __VA_ARGS__) X(name##64, __VA_ARGS__)
#define READS GW_FILE_READ
#define WRITES GW_FILE_WRITE
#define HERE AT_FDCWD
#define FUNCTIONS(X)                                                                               \
    BOTH(X, open, on_open, HERE, a, b) X(__open_2, on_open, HERE, a, b)                            \
    X(__open64_2, on_open, HERE, a, b) BOTH(X, openat, on_open, a, b, c)                           \
    X(__openat_2, on_open, a, b, c) X(__openat64_2, on_open, a, b, c)                              \
    BOTH(X, creat, on_open, HERE, a, O_WRONLY) BOTH(X, mkstemp, on_open, HERE, a, O_RDWR)          \
    BOTH(X, mkostemp, on_open, HERE, a, O_RDWR) BOTH(X, mkstemps, on_open, HERE, a, O_RDWR)        \
    BOTH(X, mkostemps, on_open, HERE, a, O_RDWR)                                                   \
    BOTH(X, fopen, on_stream, 0) BOTH(X, freopen, on_stream, c)                                    \
    X(read, on_data, READS) X(__read_chk, on_data, READS) BOTH(X, pread, on_data, READS)           \
    X(__pread_chk, on_data, READS) X(__pread64_chk, on_data, READS) X(readv, on_data, READS)       \
    BOTH(X, preadv, on_data, READS) X(preadv2, on_data, READS) X(preadv64v2, on_data, READS)       \
    X(write, on_data, WRITES) BOTH(X, pwrite, on_data, WRITES) X(writev, on_data, WRITES)          \
    BOTH(X, pwritev, on_data, WRITES) X(pwritev2, on_data, WRITES) X(pwritev64v2, on_data, WRITES) \
    X(copy_file_range, on_copy, a, c) X(splice, on_copy, a, c) BOTH(X, sendfile, on_copy, b, a)    \
    X(fsync, on_other, a, GW_FILE_SYNC) X(fdatasync, on_other, a, GW_FILE_SYNC)                    \
    X(sync_file_range, on_other, a, GW_FILE_SYNC)                                                  \
    BOTH(X, lseek, on_other, a, GW_FILE_METADATA) BOTH(X, fstat, on_other, a, GW_FILE_METADATA)    \
    BOTH(X, __fxstat, on_other, b, GW_FILE_METADATA) X(flock, on_other, a, GW_FILE_METADATA)       \
    BOTH(X, ftruncate, on_other, a, GW_FILE_METADATA)                                              \
    BOTH(X, fallocate, on_other, a, GW_FILE_METADATA)                                              \
    BOTH(X, posix_fallocate, on_other, a, GW_FILE_METADATA)                                        \
    BOTH(X, stat, on_name, HERE, a) BOTH(X, lstat, on_name, HERE, a)                               \
    BOTH(X, __xstat, on_name, HERE, b) BOTH(X, __lxstat, on_name, HERE, b)                         \
    BOTH(X, fstatat, on_name, a, b) BOTH(X, __fxstatat, on_name, b, c) X(statx, on_name, a, b)     \
    X(access, on_name, HERE, a) X(faccessat, on_name, a, b) BOTH(X, truncate, on_name, HERE, a)    \
    X(unlink, on_name, HERE, a) X(unlinkat, on_name, a, b) X(remove, on_name, HERE, a)             \
    X(rename, on_name, HERE, a) X(renameat, on_name, a, b) X(mkdir, on_name, HERE, a)              \
    X(mkdirat, on_name, a, b) X(rmdir, on_name, HERE, a)                                           \
    X(close, on_close, a) X(closedir, on_close, a ? dirfd((DIR *)a) : -1)                          \
    X(pclose, on_close, fileno((FILE *)a)) X(dup2, on_replace, b) X(dup3, on_replace, b)           \
    X(close_range, on_range, a, b) X(closefrom, on_range, a, UINT_MAX)
/* clang-format on */

typedef long function(long a, long b, long c, long d, long e, long f);

/* ---- The functions behind ours ---- */

#define X(name, ...) INDEX_##name,
enum { FUNCTIONS(X) COUNT };
#undef X
static function *_Atomic next[COUNT];

#define X(name, ...) #name "\0"
static const char names[] = FUNCTIONS(X);
#undef X

/* Some names are left only as old versions, for old programs. */
static bool find_in(const struct gw_module *module, void *after_probe)
{
    const char *name = names;
    for (size_t i = 0; *(bool *)after_probe && i < COUNT; i++, name += strlen(name) + 1) {
        const gw_symbol *any = next[i] ? NULL : gw_module_next_version(module, name, NULL);
        const gw_symbol *usual = any ? gw_module_find(module, name) : NULL;
        if (any)
            next[i] = gw_symbol_address(module, usual ? usual : any);
    }
    *(bool *)after_probe |= gw_is_in_probe(module->segments);
    return false;
}

static long missing(void)
{
    errno = ENOSYS;
    return -1;
}

/* Looking is not safe in a signal handler, so it is done at the start, or by an earlier call. */
__attribute__((constructor)) static void find_all(void)
{
    gw_modules_visit(find_in, &(bool){false});
    const char *name = names;
    /* musl has dropped the twins with 64 in their names, and would choose the plain ones. */
    for (size_t i = 0; i < COUNT; i++, name += strlen(name) + 1)
        if (!next[i])
            next[i] = strstr(name, "64") ? next[i - 1] : (function *)(void (*)(void))missing;
}

/* ---- Handlers ---- */

struct call {
    function *real;
    const void *caller;
    long a, b, c, d, e, f;
};

GW_INLINE long pass_on(const struct call *call)
{
    return call->real(call->a, call->b, call->c, call->d, call->e, call->f);
}

GW_INLINE long timed(const struct call *call, gw_io_file file, enum gw_file_use_kind kind)
{
    if (!file)
        return pass_on(call);
    uint64_t start = gw_now();
    long result = pass_on(call);
    uint64_t end = gw_now();
    bool has_bytes = (kind == GW_FILE_READ || kind == GW_FILE_WRITE) && result > 0;
    uint64_t place = gw_io_place(call->caller);
    if (GW_LIKELY(place) || !gw_is_in_probe(call->caller))
        gw_io_count(file, kind, has_bytes ? result : 0, start, end, place);
    return result;
}

/* Inlined, since a return that follows a system call is mispredicted. */
GW_INLINE long on_other(const struct call *call, int fd, enum gw_file_use_kind kind)
{
    return timed(call, gw_io_file_for(fd, kind, call->caller), kind);
}

GW_INLINE long on_data(const struct call *call, enum gw_file_use_kind kind)
{
    return on_other(call, call->a, kind);
}

/* The time is the writing's, unless that is to no file. */
static long on_copy(const struct call *call, int from, int to)
{
    gw_io_file source = gw_io_file_for(from, GW_FILE_READ, call->caller);
    gw_io_file target = gw_io_file_for(to, GW_FILE_WRITE, call->caller);
    if (!source || !target)
        return timed(call, source | target, source ? GW_FILE_READ : GW_FILE_WRITE);
    long result = timed(call, target, GW_FILE_WRITE);
    uint64_t now = gw_now();
    gw_io_count(source, GW_FILE_READ, result > 0 ? result : 0, now, now, gw_io_place(call->caller));
    return result;
}

GW_INLINE long on_close(const struct call *call, int fd)
{
    return timed(call, gw_io_forget(fd), GW_FILE_METADATA);
}

static long on_replace(const struct call *call, int fd)
{
    long result = pass_on(call);
    gw_io_forget(fd);
    return result;
}

static long on_range(const struct call *call, unsigned first, unsigned last)
{
    gw_io_forget_range(first, last);
    return pass_on(call);
}

GW_INLINE long on_name(const struct call *call, int folder, long name)
{
    struct gw_io_naming naming = {folder, (char *)name, GW_FILE_METADATA, call->caller,
                                  gw_io_start()};
    long result = pass_on(call);
    gw_io_named(&naming, result);
    return result;
}

GW_INLINE long on_open(const struct call *call, int folder, long name, int flags)
{
    struct gw_io_naming naming = {folder, (char *)name, flags & O_ACCMODE ? WRITES : READS,
                                  call->caller, gw_io_start()};
    long result = pass_on(call);
    gw_io_named(&naming, result);
    return result;
}

/* `old` is the stream that freopen() closes. */
static long on_stream(const struct call *call, long old)
{
    int saved = errno, old_fd = old && gw_io_is_on ? fileno((FILE *)old) : -1;
    errno = saved;
    struct gw_io_naming naming = {HERE, (char *)call->a, READS, call->caller, gw_io_start()};
    FILE *stream = (FILE *)pass_on(call);
    gw_io_forget(old_fd);
    if (stream && strpbrk((char *)call->b, "wa+"))
        naming.purpose = WRITES;
    if (naming.start)
        gw_io_named(&naming, stream ? fileno(stream) : -1);
    return (long)stream;
}

#define X(name, handler, ...)                                                                      \
    GW_EXPORT function gw_io_##name __asm__(#name);                                                \
    long gw_io_##name(long a, long b, long c, long d, long e, long f)                              \
    {                                                                                              \
        if (GW_UNLIKELY(!next[INDEX_##name]))                                                      \
            find_all();                                                                            \
        return handler(&(struct call){next[INDEX_##name], GW_CALLER, a, b, c, d, e, f},            \
                       __VA_ARGS__);                                                               \
    }
FUNCTIONS(X)
#undef X
