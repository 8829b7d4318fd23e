/* stack.h - room to work in under a small `ulimit -s`, which is meant for the user's program */
#ifndef GW_STACK_H
#define GW_STACK_H

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

enum { GW_LEAST_STACK_BYTES = 2 << 20 };

static struct {
    int (*run)(int argc, char **argv);
    int argc;
    char **argv;
} gw_stack_main;

static void gw_stack_enter(void)
{
    exit(gw_stack_main.run(gw_stack_main.argc, gw_stack_main.argv));
}

/* For main(): calls `run`, on a stack of its own if need be. The limit stays as it is. */
static inline int gw_run_with_stack(int (*run)(int, char **), int argc, char **argv)
{
    static ucontext_t context;
    struct rlimit limit;
    getrlimit(RLIMIT_STACK, &limit);
    if (limit.rlim_cur >= GW_LEAST_STACK_BYTES)
        return run(argc, argv);
    pthread_attr_t threads;
    pthread_attr_init(&threads);
    pthread_attr_setstacksize(&threads, GW_LEAST_STACK_BYTES);
    pthread_setattr_default_np(&threads);
    gw_stack_main = (__typeof__(gw_stack_main)){run, argc, argv};
    getcontext(&context);
    context.uc_stack.ss_size = GW_LEAST_STACK_BYTES;
    context.uc_stack.ss_sp = mmap(NULL, GW_LEAST_STACK_BYTES, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (context.uc_stack.ss_sp != MAP_FAILED) {
        mprotect(context.uc_stack.ss_sp, 1, PROT_NONE);
        makecontext(&context, gw_stack_enter, 0);
        setcontext(&context);
    }
    return gw_stack_main.run(gw_stack_main.argc, gw_stack_main.argv);
}

#endif
