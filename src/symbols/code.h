/* code.h - what a process's instructions tell of its calls, on x86-64 and AArch64
 *
 * Addresses are the process's. The instructions are read from the modules' files. */
#ifndef GW_CODE_H
#define GW_CODE_H

#include "symbols/modules.h"

/* Reads a process's memory as process_vm_readv() does, and returns how many bytes. */
typedef size_t gw_memory_reader(pid_t pid, uint64_t address, void *data, size_t size);
gw_memory_reader gw_memory_read;

struct gw_code {
    struct gw_modules *modules;
    const gw_space *space;
    uint16_t machine; /* as ELF numbers them */
    pid_t pid;
    gw_memory_reader *read; /* NULL if that is not allowed */
};

struct gw_extent gw_code_function(const struct gw_code *code, uint64_t pc);

/* Whether a call ends at `after`. `*callee` is the function behind any PLT, or 0 if unknown. */
bool gw_code_call(const struct gw_code *code, uint64_t after, uint64_t *callee);

/* Whether a call ends at `after` that leads to the function of `pc`, by tail calls too. */
enum gw_lead { GW_LEADS_NOT, GW_LEADS_PERHAPS, GW_LEADS };
enum gw_lead gw_code_leads_to(const struct gw_code *code, uint64_t after, uint64_t pc);

/* On AArch64: the end of the next direct call of the function of `pc`, between two addresses; or 0.
 */
uint64_t gw_code_next_call(const struct gw_code *code, struct gw_extent within, uint64_t pc);

/* On x86-64: the bytes that the function's prologue has taken for variables by `pc`, or 0. */
uint64_t gw_code_variable_bytes(const struct gw_code *code, uint64_t pc);

/* On x86-64: whether the function takes no more than that, as it would for alloca(). */
bool gw_code_has_fixed_frame(const struct gw_code *code, uint64_t pc);

/* For a function that only wraps a system call: the end of that instruction. Else 0. */
uint64_t gw_code_wrapped_call(const struct gw_code *code, uint64_t function);

/* Whether the instruction of a system call ends at `after`; and its number, or -1. */
bool gw_code_is_system_call(const struct gw_code *code, uint64_t after);
long gw_code_system_call(const struct gw_code *code, uint64_t after);

#endif
