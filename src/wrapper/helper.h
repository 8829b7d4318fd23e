/* helper.h - asking an installed program for what the wrapper, with libc alone, can't find out */
#ifndef GW_HELPER_H
#define GW_HELPER_H

#include <stddef.h>

struct gw_answer {
    char *text; /* what it printed, followed by a NUL; the caller owns it */
    size_t size;
    int status; /* its exit status; GW_EXIT_FAILURE if it could not run or was killed */
};

/* Runs arguments[0], which is a file among gpuwrap's private ones. */
struct gw_answer gw_helper_ask(char *const arguments[]);

/* Runs another's program, whose path is arguments[0], with no input. Its errors join its output. */
struct gw_answer gw_helper_ask_other(char *const arguments[]);

#endif
