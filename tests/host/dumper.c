/* dumper.c - for AArch64: interrupts itself at work and in system calls, and writes a dump of each
 * moment. GCC's own unwinder gives the truth. */
#define _GNU_SOURCE
#include <execinfo.h>
#include <link.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "dump.h"

#define FRAME __attribute__((noinline, noipa)) static
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static struct dump dump;
static char *top;
static volatile int size = 400, dumps;

static void add_range(uint64_t start, uint64_t bytes)
{
    struct dump_range *range = &dump.ranges[dump.range_count++];
    range->start = start;
    range->size = bytes < sizeof range->bytes ? bytes : sizeof range->bytes;
    memcpy(range->bytes, (void *)start, range->size);
}

static int add_module(struct dl_phdr_info *info, size_t unused, void *name)
{
    (void)unused;
    if (*info->dlpi_name && !strstr(info->dlpi_name, "libc.so"))
        return 0;
    struct dump_module *module = &dump.modules[dump.module_count++];
    if (*info->dlpi_name)
        strcpy(module->path, "/usr/aarch64-linux-gnu/lib/libc.so.6");
    else if (!realpath(name, module->path))
        abort();
    for (const Elf64_Phdr *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++)
        if (at->p_type == PT_LOAD && at->p_flags & PF_X) {
            module->start = info->dlpi_addr + at->p_vaddr;
            module->size = at->p_memsz;
            module->offset = at->p_offset;
        } else if (at->p_type == PT_LOAD) {
            add_range(info->dlpi_addr + at->p_vaddr, at->p_filesz);
        }
    return 0;
}

static void interrupted(int number, siginfo_t *info, void *context)
{
    const mcontext_t *m = &((ucontext_t *)context)->uc_mcontext;
    void *frames[64];
    int count = backtrace(frames, 64), first = 0;
    (void)number, (void)info;
    while (first < count && (uint64_t)frames[first++] != m->pc)
        continue;
    dump = (struct dump){{m->regs[29], m->regs[30], m->sp, m->pc},
                         ((uint32_t *)m->pc)[-1] == 0xd4000001};
    while (first < count)
        dump.callers[dump.caller_count++] = (uint64_t)frames[first++];
    add_range(m->sp, top - (char *)m->sp);
    dl_iterate_phdr(add_module, "dumper");
    /* The linker writes no rules for the PLT, so nobody can unwind from there. */
    if (dump.caller_count && write(STDOUT_FILENO, &dump, sizeof dump) != sizeof dump)
        abort();
    dumps++;
}

FRAME int compare(const void *a, const void *b)
{
    for (int i = 0; i < 300; i++)
        KEEP(i);
    return *(const int *)a - *(const int *)b;
}

FRAME void working(void)
{
    for (int before = dumps, numbers[50] = {0}; dumps == before;)
        qsort(numbers, 50, sizeof *numbers, compare);
}

FRAME void blocking(int way)
{
    char array[size];
    static sem_t never;
    static int word;
    KEEP(array);
    if (way == 0)
        nanosleep(&(struct timespec){1, 0}, NULL);
    else if (way == 1)
        poll(NULL, 0, 1000);
    else if (way == 2)
        sem_wait(&never);
    else if (way == 3)
        syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL);
    else
        working();
    KEEP(array);
}

FRAME void descend(int depth, int way)
{
    char array[depth * 40 + 1];
    KEEP(array);
    depth ? descend(depth - 1, way) : blocking(way);
    KEEP(array);
}

int main(int argc, char **argv)
{
    (void)argc;
    top = (char *)argv;
    backtrace((void *[1]){0}, 1);
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = interrupted, .sa_flags = SA_SIGINFO},
              NULL);
    for (int i = 0; i < 42; i++) {
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 2000}}, NULL);
        descend(i * 5 % 7, i % 6);
    }
    return 0;
}
