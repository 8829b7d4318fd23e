/* jump.c - ending the calls that an exception or a longjmp leaves for good
 *
 * An error handler or a signal handler may jump out of a traced call, or out of the probe itself.
 * How far it jumps is not known here, so all of the thread's calls end. */
#include "config.h"

#include "probe/gpu.h"
#include "probe/internal.h"

void gw_mpi_forget_calls(void); /* pmpi/probe/plain.c */

void gw_jump(void)
{
#ifdef HAVE_MPI
    gw_mpi_forget_calls();
#endif
    gw_gpu_current = NULL;
    gw_process_abandon_lock();
    struct gw_thread *thread = gw_self;
    if (!thread)
        return;
    gw_thread_abandon_record(thread);
    if (thread->open)
        GW_EMIT(thread, JUMP, 0, gw_now(), 0);
    thread->open = 0;
}

/* The names are given to the assembler, since <setjmp.h> may make macros of them. */
#define WRAP(name)                                                                                 \
    GW_FIND_NEXT(name)                                                                             \
    GW_EXPORT void gw_##name(void *target, int value) __asm__(#name);                              \
    void gw_##name(void *target, int value)                                                        \
    {                                                                                              \
        gw_jump();                                                                                 \
        ((void (*)(void *, int))GW_NEXT(name))(target, value);                                     \
    }
WRAP(longjmp)
WRAP(_longjmp)
WRAP(siglongjmp)
WRAP(__longjmp_chk)
