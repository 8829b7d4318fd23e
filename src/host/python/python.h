/* python.h - the Python frames of a thread, read from outside its process
 *
 * All of it runs on the sampler's thread. The sampler reads a thread's Python frames, takes its
 * native ones, and reads again. The two kinds are of one moment only if the reads are equal. */
#ifndef GW_HOST_PYTHON_H
#define GW_HOST_PYTHON_H

#include "record/states.h"
#include "symbols/unwind.h"

struct gw_python;

/* NULL if the process has no interpreter that can be read. The sampler asks again when the process
 * has mapped more, and closes at exec. `modules` outlasts the result. */
struct gw_python *gw_python_open(pid_t pid, struct gw_modules *modules, const gw_space *space);
void gw_python_close(struct gw_python *python); /* accepts NULL */

struct gw_python_stack {
    uint64_t mark; /* equal for two reads at one instruction, in the same calls */
    bool collects; /* the thread is in the garbage collector */
    size_t count;
    struct gw_python_frame {
        uint32_t module, line; /* the first is from gw_script_function_id() */
    } at[GW_MOST_FRAMES];      /* the innermost first */
};

/* Returns false if the thread runs no Python, or no sound reading was to be had. */
bool gw_python_read(struct gw_python *python, pid_t tid, struct gw_python_stack *stack);

/* Puts the Python frames among the native ones, of which there may be none. Unless `together`, the
 * two are of different moments, and no native frame may stay that a Python frame would call. */
void gw_python_join(const struct gw_python *python, const struct gw_python_stack *stack,
                    bool together, struct gw_frames *frames);

/* Whether a thread that sleeps on this futex waits for the GIL. */
bool gw_python_is_gil(struct gw_python *python, uint64_t futex);

#endif
