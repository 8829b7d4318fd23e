/* wrapper.h - the process that the launcher starts: parent of the program and of its recorder */
#ifndef GW_WRAPPER_H
#define GW_WRAPPER_H

#include <signal.h>

#include "cli/options.h"
#include "launchers/launchers.h"

/* Ends as the program ended. */
_Noreturn void gw_wrapper_run(int argc, char **argv);

/* What start.c, forward.c and wrapper.c share. */
struct gw_wrapper {
    struct gw_options options;
    struct gw_launch launch;
    const char *rocm; /* for the program's libraries only: ours must not be replaced */
    sigset_t user_mask;
    struct sigaction user_sigchld;
    pid_t program, recorder; /* `recorder` is 0 once it has died */
    int channel;             /* to the witness; -1 if there is none */
    int signals;
    char *directory;       /* quoted for a shell */
    char *output;          /* the same, as it is */
    const char *rocprofv3; /* its path, if this rank is to run under it */
};

/* start.c: returns with both children running, or becomes the program if it can't be recorded. */
void gw_wrapper_start(struct gw_wrapper *wrapper, int argc, char **argv);

/* forward.c: passes signals on until the program ends, and returns its wait status. */
int gw_wrapper_forward(struct gw_wrapper *wrapper);

#endif
