/* exit.c - ending a process without its exit handlers, as forked Python workers do
 *
 * These functions may be called by a signal handler, or by a child of vfork. */
#include <stdlib.h>

#include "probe/gpu.h"

static void (*next_exit)(int status);

__attribute__((constructor)) static void find_next(void)
{
    next_exit = gw_symbol_next("_exit");
}

GW_EXPORT void _exit(int status)
{
    void (*before_exit)(void) = gw_gpu.before_exit;
    if (before_exit)
        before_exit();
    if (next_exit)
        next_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

GW_EXPORT void _Exit(int status)
{
    _exit(status);
}
