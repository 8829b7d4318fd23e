/* callers.c - long MPI calls by known paths. It prints the functions of each, from main() inward.
 */
#include <alloca.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define NO_TAIL_CALL __asm__ volatile("" ::: "memory")

static MPI_Op slow;
static const char *path[1000];
static int depth;

static void take_long(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
    usleep(500);
}

static inline __attribute__((always_inline)) void inlined(void)
{
    int in = 0, out = 0;
    for (int i = 0; i < depth; i++)
        printf("%s ", path[i]);
    puts("inlined");
    MPI_Reduce_local(&in, &out, 1, MPI_INT, slow); /* the long call */
    NO_TAIL_CALL;
}

APART void leaf(void)
{
    path[depth++] = __func__;
    inlined(); /* where it is inlined */
    depth--;
}

static void (*const steps[5])(int);

/* Twins have frames of one size, so a site and a depth do not tell their paths apart. */
#define STEP(name, variable)                                                                       \
    APART static void name(int left)                                                               \
    {                                                                                              \
        variable;                                                                                  \
        kept[0] = 0;                                                                               \
        path[depth++] = #name;                                                                     \
        left ? steps[rand() % 5](left - 1) : leaf();                                               \
        depth -= 1 + kept[0];                                                                      \
    }
STEP(twin, volatile char kept[8])
STEP(other_twin, volatile char kept[8])
STEP(varying, volatile char *kept = alloca(16 + rand() % 3 * 16))
STEP(realigned, _Alignas(64) volatile char kept[64]; volatile char more[1 + rand() % 99];
     more[0] = 0; kept[1] = more[0])
STEP(large, volatile char kept[20000])
static void (*const steps[5])(int) = {twin, other_twin, varying, realigned, large};

APART static void *in_thread(void *unused)
{
    path[depth++] = __func__;
    twin(2);
    depth--;
    return unused;
}

APART static void elsewhere(void)
{
    path[depth++] = __func__;
    leaf();
    depth--;
}

APART static void on_signal(int number)
{
    (void)number;
    elsewhere();
    NO_TAIL_CALL;
}

/* Its rule puts its caller's frame far above its own, where there is no memory. */
void misleading(void (*function)(void));
#ifdef __x86_64__
__asm__(".pushsection .text\n.type misleading, %function\nmisleading:\n.cfi_startproc\n"
        "push %rax\n.cfi_def_cfa_offset 0x100000\ncall *%rdi\npop %rax\nret\n"
        ".cfi_endproc\n.size misleading, . - misleading\n.popsection");
#else
__asm__(".pushsection .text\n.type misleading, %function\nmisleading:\n.cfi_startproc\n"
        "str x30, [sp, -16]!\n.cfi_def_cfa_offset 0x100000\n.cfi_offset 30, -16\nblr x0\n"
        "ldr x30, [sp], 16\nret\n.cfi_endproc\n.size misleading, . - misleading\n.popsection");
#endif

APART static void misled(void)
{
    path[depth++] = "misleading";
    misleading(elsewhere);
    depth--;
}

/* Runs it on a stack of its own, above which nothing can be read. */
static void in_fiber(void (*function)(void))
{
    enum { STACK = 1 << 18, ALL = 8 * STACK };
    ucontext_t fiber, back;
    char *stack = mmap(NULL, ALL, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack, STACK, PROT_READ | PROT_WRITE);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
    fiber.uc_link = &back;
    makecontext(&fiber, function, 0);
    swapcontext(&back, &fiber);
    munmap(stack, ALL);
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Op_create(take_long, 1, &slow);
    path[depth++] = __func__;
    for (int i = 0; i < 400; i++)
        steps[i % 5](i % 4);
    twin(300);
    for (int i = 0; i < 10000; i++)
        MPI_Comm_rank(MPI_COMM_WORLD, &provided);

    depth = 0;
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    for (int i = 0; i < 2; i++) {
        in_fiber(elsewhere);
        in_fiber(misled);
    }
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    path[depth++] = "on_signal";
    raise(SIGUSR1);
    return MPI_Finalize();
}
