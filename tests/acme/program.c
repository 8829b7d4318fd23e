/* program.c - Acme's made-up runtime, and a program that copies, launches and waits in each step */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/acme/acme.h"
#include "tests/rocm/require.h"
#include "util/ticks.h"

enum { STEPS = 5, KERNEL_US = 20000, COPY_US = 1000, COPY_BYTES = 4096 };

static const struct acme_tool *tool;
static struct acme_work queue[2];
static int queued;

static __attribute__((noinline)) void submit(enum acme_function function, struct acme_work work)
{
    tool->enter(function, __builtin_return_address(0));
    queue[queued] = work;
    tool->submitted(&queue[queued++]);
    tool->leave();
}

/* The GPU works while the host waits for it. */
static __attribute__((noinline)) void rest(void)
{
    tool->enter(ACME_REST, __builtin_return_address(0));
    for (struct acme_work *work = queue; work < queue + queued; work++) {
        work->start = gw_clock_ns(CLOCK_BOOTTIME);
        usleep(work->kernel ? KERNEL_US : COPY_US);
        work->end = gw_clock_ns(CLOCK_BOOTTIME);
        tool->ended(work);
    }
    queued = 0;
    tool->leave();
}

int main(void)
{
    REQUIRE(getenv("ACME_TOOL"));
    void *library = dlopen(getenv("ACME_TOOL"), RTLD_NOW);
    REQUIRE(library);
    tool = ((__typeof__(acme_tool) *)dlsym(library, "acme_tool"))();
    for (int step = 0; step < STEPS; step++) {
        submit(ACME_BRING, (struct acme_work){.bytes = COPY_BYTES});
        submit(ACME_GO, (struct acme_work){.kernel = "_Z5relaxPd"});
        rest();
    }
    return 0;
}
