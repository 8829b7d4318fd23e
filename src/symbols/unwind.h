/* unwind.h - from a thread's registers and its stack to the calls that it was in */
#ifndef GW_UNWIND_H
#define GW_UNWIND_H

#include "symbols/code.h"

enum { GW_MOST_FRAMES = 256 };

/* As perf orders them. The first two are rbx and rbp on x86-64, and x29 and x30 on AArch64. */
enum { GW_SP = 2, GW_PC, GW_REGISTERS };

#if defined(__x86_64__)
#define GW_OWN_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define GW_OWN_MACHINE EM_AARCH64
#else
#define GW_OWN_MACHINE EM_NONE /* only the innermost frame is found */
#endif

struct gw_snapshot {
    uint64_t registers[GW_REGISTERS]; /* 0 for those that are unknown */
    const char *stack;                /* a copy, from the stack pointer up */
    size_t stack_bytes;
    /* What lies beyond the copy: nothing to go by; the stack a moment later; or the same stack. */
    enum { GW_REST_UNKNOWN, GW_REST_LATER, GW_REST_SAME } rest;
};

/* A thread's calls, the innermost first. */
struct gw_frames {
    size_t count;
    bool whole;   /* the last has no caller */
    bool strayed; /* the last, or its caller, is in no mapping that is known */
    struct gw_frame {
        uint32_t module;
        uint64_t address; /* as in struct gw_stack_frame */
        uint64_t sp;      /* its variables lie from here up to its caller's */
        uint64_t pc;      /* in the process */
        uint64_t slot;    /* from where `pc` was loaded; 0 if it was in a register */
    } at[GW_MOST_FRAMES];
};

/* It keeps what it has learnt of one set of modules. */
struct gw_unwinder *gw_unwinder_create(void);
void gw_unwinder_destroy(struct gw_unwinder *unwinder);

/* Finds at least one frame. */
void gw_unwind(struct gw_unwinder *unwinder, const struct gw_code *code,
               const struct gw_snapshot *snapshot, struct gw_frames *frames);

/* The kernel shows no register of a thread that is at work in it. This looks near an earlier stack
 * pointer for an unbroken chain of calls that ends in a system call: the one that the thread is in,
 * or else the last that its innermost function has made. */
bool gw_unwind_system_call(struct gw_unwinder *unwinder, const struct gw_code *code, uint64_t sp,
                           struct gw_frames *frames);

#endif
