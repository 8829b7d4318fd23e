/* markers.c - usage: markers SCENE. Prints what ROCTx returns. */
#include <gpuwrap/roctx.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "require.h"

enum { STEP_US = 20000 };

static void on_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    OK(pthread_create(&thread, NULL, body, argument));
    OK(pthread_join(thread, NULL));
}

static void *stop_range(void *id)
{
    OK(roctxNameOsThread("helper"));
    printf("%d ", roctxRangePush("on another thread"));
    roctxRangeStop(*(roctx_range_id_t *)id);
    printf("%d\n", roctxRangePop());
    return NULL;
}

/* The same text serves all three kinds. "first" lasts two steps, and "second" three. */
static void kinds(void)
{
    printf("%d ", roctxRangePush("same"));
    printf("%d ", roctxRangePush("inner"));
    roctxMark("same");
    roctx_range_id_t same = roctxRangeStart("same"), first = roctxRangeStart("first");
    printf("%d ", roctxRangePop());
    usleep(STEP_US);
    roctx_range_id_t second = roctxRangeStart("second");
    usleep(STEP_US);
    roctxRangeStop(first);
    printf("%d ", roctxRangePop());
    roctxRangeStop(same);
    usleep(2 * STEP_US);
    printf("%d %d %d ", (int)same, (int)first, (int)second);
    on_thread(stop_range, &second);
}

static void misuse(void)
{
    static char long_name[10001];
    REQUIRE(roctxRangePop() < 0 && roctxRangePop() < 0);
    roctxRangeStop(12345);
    roctxMark(NULL);
    roctxMark(memset(long_name, 'x', sizeof long_name - 1));
    for (int level = 0; level < 600; level++)
        REQUIRE(roctxRangePush("deep") == level);
    for (int level = 599; level >= 0; level--)
        REQUIRE(roctxRangePop() == level);
    roctxRangePush("never popped");
    roctxRangeStart("never stopped");
}

static void *pause_self(void *unused)
{
    roctx_thread_id_t self;
    OK(roctxGetThreadId(&self));
    OK(roctxProfilerPause(self));
    roctxMark("hidden");
    OK(roctxProfilerResume(self));
    roctxMark("thread resumed");
    OK(roctxProfilerPause(self));
    return unused;
}

static void pauses(void)
{
    roctxRangePush("outer");
    roctxRangePush("ends in the pause");
    roctx_range_id_t kept = roctxRangeStart("stops in the pause");
    OK(roctxProfilerPause(0));
    roctxRangePop();
    roctxRangeStop(kept);
    roctxMark("hidden");
    roctxRangePush("hidden");
    roctx_range_id_t hidden = roctxRangeStart("hidden");
    OK(roctxProfilerResume(0));
    roctxRangePop();
    roctxRangeStop(hidden);
    on_thread(pause_self, NULL);
    roctxMark("still in outer");
    roctxRangePop();
}

static void forks(void)
{
    roctxRangePush("parent");
    if (!fork()) {
        roctxMark("child");
        roctxRangePop();
        exit(0);
    }
    wait(NULL);
    roctxRangePop();
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    if (!strcmp(argv[1], "kinds"))
        kinds();
    else if (!strcmp(argv[1], "misuse"))
        misuse();
    else if (!strcmp(argv[1], "pauses"))
        pauses();
    else
        forks();
    return 0;
}
