/* unwind.h - from a thread's registers and a copy of its stack to the calls that it was in */
#ifndef GW_UNWIND_H
#define GW_UNWIND_H

#include <sys/types.h>

#include "journal/journal.h"
#include "util/map.h"

enum { GW_MOST_FRAMES = 256, GW_REGISTERS = 4 };

/* The perf_event registers that a snapshot needs; 0 where stacks can't be unwound. */
extern const uint64_t gw_unwind_registers;

struct gw_snapshot {
    uint64_t pc;               /* used only if there are no registers */
    const uint64_t *registers; /* in the kernel's order, or NULL */
    const char *stack;         /* from the stack pointer up */
    size_t stack_bytes;
};

/* The files that any process has mapped. Zeroed, it is empty. Ids count from 1. */
struct gw_modules {
    struct gw_intern paths;
    GW_VEC(struct gw_module *) list;
    struct gw_rule *rules; /* a cache */
};

/* A name that is no path, such as "[vdso]", stands for itself. */
uint32_t gw_module_id(struct gw_modules *modules, const char *path);

/* The module that stands for one function of a script: see GW_SCRIPT_FUNCTION. */
uint32_t gw_script_function_id(struct gw_modules *modules, const char *file, const char *function);

/* Opens the file if that has not been done. */
struct gw_stack_module gw_module_identity(struct gw_modules *modules, uint32_t id);

struct gw_mapping {
    uint64_t start, end, offset;
    uint32_t module;
};

/* A process's executable memory, by rising address. Zeroed, it is empty; the owner frees `at`. */
typedef GW_VEC(struct gw_mapping) gw_space;

void gw_space_add(gw_space *space, struct gw_mapping mapping);
void gw_space_read(gw_space *space, struct gw_modules *modules, pid_t pid);

/* What a module of the process exports under that name. Its module is 0 if none does. */
struct gw_symbol {
    uint32_t module;
    uint64_t in_file, in_process, size; /* the first is numbered as frames are */
};
struct gw_symbol gw_space_symbol(struct gw_modules *modules, const gw_space *space,
                                 const char *name);

/* A thread's calls, the innermost first. */
struct gw_frames {
    size_t count;
    bool whole; /* the last has no caller */
    struct gw_frame {
        uint32_t module;
        uint64_t address; /* as in struct gw_stack_frame */
        uint64_t sp;      /* its variables lie from here up to its caller's */
        uint64_t pc;      /* in the process */
        uint64_t slot;    /* from where `pc` was loaded; 0 if it was in a register */
    } at[GW_MOST_FRAMES];
};

/* Fills in the module and address of each frame, the innermost first, and returns how many there
 * are: at least one. `whole` says that the last has no caller. */
size_t gw_unwind(struct gw_modules *modules, const gw_space *space,
                 const struct gw_snapshot *snapshot, struct gw_stack_frame frames[GW_MOST_FRAMES],
                 bool *whole);

#endif
