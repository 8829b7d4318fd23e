/* internal.h - what the files of the Python reader share */
#ifndef GW_HOST_PYTHON_INTERNAL_H
#define GW_HOST_PYTHON_INTERNAL_H

#include <sys/uio.h>

#include "host/python/python.h"

/* Offsets in CPython's structures; 0 for what a version lacks. In the table, a negative one is the
 * place in _Py_DebugOffsets where the process itself tells it. */
struct gw_python_layout {
    int minor;
    int interpreters, gil;                /* in the runtime */
    int threads, gc, gil_pointer;         /* in an interpreter */
    int collecting, holder, locked;       /* in the collector, and the GIL */
    int next, pthread, tid, cframe;       /* in a thread */
    int frame;                            /* in that too, or else in its `cframe` */
    int caller, code, instruction, owner; /* in a frame */
    int generator, is_entry, stack_top;
    int name, file, first_line, lines; /* in a code object */
    int instructions, prologue, serial;
    int ascii, unicode; /* the sizes of strings' heads */
};

/* How much is read of each structure, and what all objects have. */
enum { GW_PY_THREAD_BYTES = 192, GW_PY_FRAME_BYTES = 112, GW_PY_CODE_BYTES = 208 };
enum { GW_PY_TYPE = 8, GW_PY_SIZE = 16 };

/* With its pointers, a chain's frames fit in one system call. */
enum { GW_PY_LONGEST_CHAIN = 1020 };

struct gw_python_thread {
    uint64_t state, pthread;
    pid_t tids[2]; /* as the C library and Python have it */
};

struct gw_python {
    pid_t pid;
    struct gw_modules *modules;
    uint64_t runtime, code_type, version; /* the addresses of its symbols */
    struct gw_symbol evaluator;
    int old_minor; /* for releases that do not tell their version */
    bool may_trace_references, is_unreadable;
    struct gw_python_layout layout; /* zeroed until it is known */
    uint64_t interpreter, gil;

    GW_VEC(struct gw_python_thread) threads;
    uint64_t newest_thread, misses; /* at the last search for threads, and since it changed */

    struct gw_map code_by_address;
    GW_VEC(struct gw_python_code) codes;
    size_t code_bytes;
};

/* A frame as it lay in memory. */
struct gw_python_link {
    uint64_t address, code, instruction, anchor;
    bool is_entry;
};
struct gw_python_chain {
    size_t count;
    bool whole, is_trimmed;
    struct gw_python_link at[GW_PY_LONGEST_CHAIN]; /* the innermost first */
};

/* chain.c: NULL if the thread has no frames, or they make no sense. It lasts until the next call.
 */
const struct gw_python_chain *gw_python_chain(const struct gw_python *python, uint64_t thread);

/* code.c: gives the frames their functions and lines. */
void gw_python_name_frames(struct gw_python *python, const struct gw_python_chain *chain,
                           struct gw_python_stack *stack);
void gw_python_forget_code(struct gw_python *python);

/* The line of the instruction at a byte offset, by a code object's table; 0 if it has none. */
uint32_t gw_python_line(int minor, struct gw_bytes table, uint32_t first_line, int64_t offset);

static inline struct iovec gw_python_range(uint64_t address, size_t size)
{
    return (struct iovec){(void *)address, size};
}

static inline bool gw_python_fetch(const struct gw_python *python, uint64_t address, void *to,
                                   size_t size)
{
    struct iovec from = gw_python_range(address, size);
    return process_vm_readv(python->pid, &(struct iovec){to, size}, 1, &from, 1, 0) ==
           (ssize_t)size;
}

/* 0 if it can't be read. */
static inline uint64_t gw_python_fetch_word(const struct gw_python *python, uint64_t address)
{
    uint64_t word;
    return gw_python_fetch(python, address, &word, sizeof word) ? word : 0;
}

static inline uint64_t gw_python_word(const char *bytes, int offset)
{
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

static inline int32_t gw_python_int(const char *bytes, int offset)
{
    int32_t number;
    memcpy(&number, bytes + offset, sizeof number);
    return number;
}

#endif
