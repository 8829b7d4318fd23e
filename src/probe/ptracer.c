/* ptracer.c - giving the recorder leave to read this process's stacks */
#include "probe/ptracer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "probe/internal.h"

static char *setting;
static long recorder;
static bool is_chosen;

void gw_ptracer_is_chosen(void)
{
    is_chosen = true;
}

void gw_ptracer_forgo(void)
{
    recorder = 0;
    if (setting)
        *setting = 0;
}

static void give_leave(void)
{
    int saved = errno;
    if (recorder)
        prctl(PR_SET_PTRACER, recorder, 0, 0, 0);
    errno = saved;
}

/* The leave outlasts exec, but not fork. The program itself has it from the wrapper. */
__attribute__((constructor)) static void on_load(void)
{
    if (!gw_domains() || !(setting = getenv(GW_READER_VARIABLE)))
        return;
    char *rest;
    recorder = strtol(setting, &rest, 10);
    pthread_atfork(NULL, NULL, give_leave);
    if (recorder && !is_chosen && strtol(rest, NULL, 10) != getpid())
        give_leave();
}
