/* stdio.c - the system calls beneath glibc's streams, which pass through no exported function
 *
 * A stream makes them through a table of functions, in which four entries become ours. So a call
 * that stays in the buffer, such as most of putc() and fprintf(), costs nothing. */
#include <stdio.h>

#include "io/internal.h"
#include "probe/library.h"

enum { TABLE_WORDS = 21 };
enum { READ, WRITE, SEEK, CLOSE, HOOKS };

typedef long operation(FILE *stream, long a, long b);
static operation *reals[HOOKS];

/* The caller is the C library, so the site is where the stream was opened. */
GW_INLINE long run(int hook, enum gw_file_use_kind kind, FILE *stream, long a, long b)
{
    int fd = stream->_fileno;
    gw_io_file file = hook == CLOSE ? gw_io_forget(fd) : gw_io_file_for(fd, kind, NULL);
    if (!file)
        return reals[hook](stream, a, b);
    uint64_t place = gw_io_openers[fd], start = gw_now();
    long result = reals[hook](stream, a, b);
    gw_io_count(file, kind, kind != GW_FILE_METADATA && result > 0 ? result : 0, start, gw_now(),
                place);
    return result;
}

#define HOOK(name, hook, kind)                                                                     \
    static long name(FILE *stream, long a, long b)                                                 \
    {                                                                                              \
        return run(hook, GW_FILE_##kind, stream, a, b);                                            \
    }
HOOK(on_read, READ, READ)
HOOK(on_write, WRITE, WRITE)
HOOK(on_seek, SEEK, METADATA)
HOOK(on_close, CLOSE, METADATA)

static bool enter(const struct gw_module *libc, void *changed)
{
    static const char *const names[] = {"_IO_file_read", "_IO_file_write", "_IO_file_seek",
                                        "_IO_file_close"};
    static operation *const hooks[] = {on_read, on_write, on_seek, on_close};
    if (gw_module_is_program(libc) || !gw_module_find(libc, "_IO_file_jumps"))
        return false;
    operation **tables[] = {gw_symbol_in(libc, "_IO_file_jumps"),
                            gw_symbol_in(libc, "_IO_wfile_jumps")};
    struct gw_editor editor = {0};
    for (int hook = 0; hook < HOOKS; hook++)
        reals[hook] = gw_symbol_in(libc, names[hook]);
    for (size_t i = 0; i < 2 && tables[i]; i++)
        for (operation **entry = tables[i]; entry < tables[i] + TABLE_WORDS; entry++)
            for (int hook = 0; hook < HOOKS; hook++)
                if (*entry && *entry == reals[hook])
                    *(int *)changed +=
                        gw_editor_store(&editor, libc, entry, (uintptr_t)hooks[hook]);
    gw_editor_close(&editor);
    return true;
}

bool gw_io_enter_stdio(void)
{
    int changed = 0;
    gw_modules_visit(enter, &changed);
    return changed == 2 * HOOKS;
}
