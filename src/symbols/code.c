/* code.c - what a process's instructions tell of its calls
 *
 * x86-64's instructions are not decoded, but looked for at every byte. So some that are found are
 * not there, and each is believed only if it leads somewhere. */
#include "symbols/code.h"

#include <sys/uio.h>

enum {
    MOST_TAIL_CALLS = 3,
    SMALL_FUNCTION_BYTES = 512,
    LARGEST_FUNCTION_BYTES = 1 << 20,
    PROLOGUE_BYTES = 96,
};

size_t gw_memory_read(pid_t pid, uint64_t address, void *data, size_t size)
{
    ssize_t got = process_vm_readv(pid, &(struct iovec){data, size}, 1,
                                   &(struct iovec){(void *)address, size}, 1, 0);
    return GW_MAX(got, 0);
}

static const uint8_t *bytes_at(const struct gw_code *code, uint64_t pc, size_t size)
{
    struct gw_spot spot = gw_space_locate(code->modules, code->space, pc);
    return spot.address
               ? gw_module_bytes(gw_module_open(code->modules, spot.module), spot.address, size)
               : NULL;
}

static int32_t int32_at(const uint8_t *at)
{
    int32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static uint64_t pointer_at(const struct gw_code *code, uint64_t address)
{
    uint64_t pointer = 0;
    if (code->read)
        code->read(code->pid, address, &pointer, sizeof pointer);
    return pointer;
}

struct gw_extent gw_code_function(const struct gw_code *code, uint64_t pc)
{
    struct gw_spot spot = gw_space_locate(code->modules, code->space, pc);
    struct gw_extent own = {0};
    if (spot.address)
        own = gw_module_function(gw_module_open(code->modules, spot.module), spot.address);
    uint64_t bias = own.start < own.end ? pc - spot.address : 0;
    return bias || own.start < own.end ? (struct gw_extent){own.start + bias, own.end + bias}
                                       : (struct gw_extent){0};
}

/* Where an AArch64 branch at `pc` leads, by its 26 bits. */
static uint64_t branch_target(uint64_t pc, uint32_t word)
{
    return pc + (int64_t)((int32_t)(word << 6) >> 6) * 4;
}

/* The address of the pointer that a PLT entry jumps through, or 0 if there is none at `pc`. */
static uint64_t plt_slot(const struct gw_code *code, uint64_t pc)
{
    const uint8_t *start = bytes_at(code, pc, 12), *at = start;
    if (!at)
        return 0;
    if (code->machine == EM_X86_64) {
        at += memcmp(at, "\xf3\x0f\x1e\xfa", 4) ? 0 : 4; /* endbr64 */
        at += *at == 0xf2;                               /* bnd */
        return at[0] == 0xff && at[1] == 0x25 ? pc + (at - start) + 6 + int32_at(at + 2) : 0;
    }
    at += (uint32_t)int32_at(at) == 0xd503245f ? 4 : 0; /* bti c */
    uint32_t adrp = int32_at(at), ldr = int32_at(at + 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;
    int64_t pages = ((int32_t)(adrp << 8) >> 13) * 4 + (int)(adrp >> 29 & 3);
    return ((pc + (at - start)) & ~UINT64_C(0xfff)) + pages * 4096 + (ldr >> 10 & 0xfff) * 8ULL;
}

/* 0 if the PLT can't be read. */
static uint64_t behind_plt(const struct gw_code *code, uint64_t pc)
{
    uint64_t slot;
    for (int i = 0; i < MOST_TAIL_CALLS && (slot = plt_slot(code, pc)); i++)
        pc = pointer_at(code, slot);
    return pc;
}

static uint64_t function_behind(const struct gw_code *code, uint64_t pc)
{
    pc = behind_plt(code, pc);
    return gw_code_function(code, pc).start == pc ? pc : 0;
}

bool gw_code_call(const struct gw_code *code, uint64_t after, uint64_t *callee)
{
    const uint8_t *end = bytes_at(code, after - 8, 8);
    *callee = 0;
    if (!end)
        return false;
    end += 8;
    if (code->machine == EM_AARCH64) {
        uint32_t word = int32_at(end - 4);
        if (word >> 26 == 0x25) /* bl */
            *callee = function_behind(code, branch_target(after - 4, word));
        return word >> 26 == 0x25 || (word & 0xfefff000) == 0xd63f0000; /* blr and its kin */
    }
    uint64_t relative = after + int32_at(end - 4);
    if (end[-5] == 0xe8 && bytes_at(code, relative, 1)) {
        *callee = function_behind(code, relative);
        return true;
    }
    if (end[-6] == 0xff && end[-5] == 0x15)
        *callee = function_behind(code, pointer_at(code, relative));
    for (int length = 2; length <= 7; length++)
        if (end[-length] == 0xff && (end[1 - length] & 0x38) == 0x10)
            return true;
    return false;
}

#define ANYWHERE UINT64_MAX

/* Where a jump at `pc` would lead, if there is one: else 0. 6 bytes follow `at`, and 4 precede it.
 */
static uint64_t jump_at(const struct gw_code *code, uint64_t pc, const uint8_t *at, bool is_small)
{
    if (code->machine == EM_AARCH64) {
        uint32_t word = pc % 4 ? 0 : int32_at(at);
        return word >> 26 == 5                     ? branch_target(pc, word)
               : (word & 0xfefff000) == 0xd61f0000 ? ANYWHERE
                                                   : 0;
    }
    if (at[0] == 0xe9)
        return pc + 5 + int32_at(at + 1);
    if (at[0] == 0x0f && at[1] >> 4 == 8)
        return pc + 6 + int32_at(at + 2);
    if (at[0] == 0xeb && is_small)
        return pc + 2 + (int8_t)at[1];
    /* Most bytes of 0xff end a negative number. */
    if (at[0] != 0xff || (at[1] & 0x38) != 0x20 ||
        (at[-1] == 0xff && at[1] != 0x25 && at[1] < 0xe0))
        return 0;
    if (at[1] == 0x25)
        return pc;
    bool follows_epilogue =
        at[-1] >> 3 == 0x0b || at[-1] == 0xc9 || !memcmp(at - 4, "\x48\x83\xc4", 3);
    return is_small || follows_epilogue || at[1] >= 0xe0 ? ANYWHERE : 0;
}

static enum gw_lead reaches(const struct gw_code *code, uint64_t start, struct gw_extent goal,
                            int jumps)
{
    if (start >= goal.start && start < goal.end)
        return GW_LEADS;
    uint64_t size = gw_code_function(code, start).end - start;
    const uint8_t *body = size < LARGEST_FUNCTION_BYTES ? bytes_at(code, start - 4, size + 10) : 0;
    enum gw_lead best = body ? GW_LEADS_NOT : GW_LEADS_PERHAPS;
    for (uint64_t i = 0; body && jumps && i < size && best != GW_LEADS; i++) {
        uint64_t target = jump_at(code, start + i, body + 4 + i, size < SMALL_FUNCTION_BYTES);
        if (!target || (target - start < size && target != start + i))
            continue;
        target = target == ANYWHERE ? 0 : behind_plt(code, target);
        enum gw_lead lead = !target                                     ? GW_LEADS_PERHAPS
                            : target >= goal.start && target < goal.end ? GW_LEADS
                            : target != start && gw_code_function(code, target).start == target
                                ? reaches(code, target, goal, jumps - 1)
                                : GW_LEADS_NOT;
        best = GW_MAX(best, lead);
    }
    return best;
}

/* The end of the first system call in a small function, or 0. */
static uint64_t first_system_call(const struct gw_code *code, struct gw_extent function)
{
    uint64_t size = function.end - function.start;
    const uint8_t *body = code->machine == EM_X86_64 && size <= SMALL_FUNCTION_BYTES
                              ? bytes_at(code, function.start, size)
                              : NULL;
    const uint8_t *call = body ? memmem(body, size, "\x0f\x05", 2) : NULL;
    return call ? function.start + (call - body) + 2 : 0;
}

/* It calls the vDSO, and the kernel hardly ever. Its return addresses lie all over most stacks. */
static bool reads_clock(const struct gw_code *code, uint64_t pc)
{
    enum { CLOCK_GETTIME = 228 };
    uint64_t call = first_system_call(code, gw_code_function(code, pc));
    return call && gw_code_system_call(code, call) == CLOCK_GETTIME;
}

enum gw_lead gw_code_leads_to(const struct gw_code *code, uint64_t after, uint64_t pc)
{
    uint64_t callee;
    struct gw_extent goal = gw_code_function(code, pc);
    if (!gw_code_call(code, after, &callee))
        return GW_LEADS_NOT;
    if (callee && goal.end)
        return reaches(code, callee, goal, MOST_TAIL_CALLS);
    uint32_t module = gw_space_locate(code->modules, code->space, pc).module;
    bool is_file = module && *gw_module_path(code->modules, module) == '/';
    return is_file && reads_clock(code, after - 1) ? GW_LEADS_NOT : GW_LEADS_PERHAPS;
}

uint64_t gw_code_next_call(const struct gw_code *code, struct gw_extent within, uint64_t pc)
{
    struct gw_extent goal = gw_code_function(code, pc);
    within.end = GW_MIN(within.end, within.start + LARGEST_FUNCTION_BYTES);
    for (uint64_t after = within.start + 4, callee; after <= within.end; after += 4)
        if (gw_code_call(code, after, &callee) && callee && callee == goal.start)
            return after;
    return 0;
}

uint64_t gw_code_variable_bytes(const struct gw_code *code, uint64_t pc)
{
    uint64_t start = gw_code_function(code, pc).start, size = GW_MIN(pc - start, PROLOGUE_BYTES);
    const uint8_t *at = start && code->machine == EM_X86_64 ? bytes_at(code, start, size) : NULL;
    const uint8_t *end = at ? at + size : NULL;
    at = at ? memmem(at, size, "\x48\x89\xe5", 3) : NULL; /* mov %rsp, %rbp */
    for (; at && at + 7 <= end; at++)
        if (!memcmp(at, "\x48\x83\xec", 3)) /* sub $N, %rsp */
            return at[3] & 0x7f;
        else if (!memcmp(at, "\x48\x81\xec", 3))
            return GW_MAX(int32_at(at + 3), 0);
    return 0;
}

bool gw_code_has_fixed_frame(const struct gw_code *code, uint64_t pc)
{
    struct gw_extent own = gw_code_function(code, pc);
    uint64_t size = own.end - own.start;
    const uint8_t *at = size && code->machine == EM_X86_64 ? bytes_at(code, own.start, size) : NULL;
    for (uint64_t i = 0; at && i + 3 <= size; i++) /* sub or mov from a register to %rsp, or and */
        if ((at[i] & 0xfb) == 0x48 &&
            (at[i + 1] == 0x83
                 ? at[i + 2] == 0xe4
                 : (at[i + 1] == 0x29 || at[i + 1] == 0x89) && (at[i + 2] & 0xc7) == 0xc4))
            return false;
    return at;
}

uint64_t gw_code_wrapped_call(const struct gw_code *code, uint64_t function)
{
    return reads_clock(code, function) ? 0
                                       : first_system_call(code, gw_code_function(code, function));
}

bool gw_code_is_system_call(const struct gw_code *code, uint64_t after)
{
    const uint8_t *at = bytes_at(code, after - 4, 4);
    return at && (code->machine == EM_AARCH64 ? (uint32_t)int32_at(at) == 0xd4000001
                                              : !memcmp(at + 2, "\x0f\x05", 2));
}

long gw_code_system_call(const struct gw_code *code, uint64_t after)
{
    const uint8_t *at = gw_code_is_system_call(code, after) ? bytes_at(code, after - 8, 8) : NULL;
    if (!at)
        return -1;
    if (code->machine == EM_AARCH64) /* mov x8, #N */
        return (int32_at(at) & 0x7fe0001f) == 0x52800008 ? int32_at(at) >> 5 & 0xffff : -1;
    if (at[4] == 0x31 && at[5] == 0xc0) /* xor %eax, %eax */
        return 0;
    return at[1] == 0xb8 && !at[4] && !at[5] ? int32_at(at + 2) : -1; /* mov $N, %eax */
}
