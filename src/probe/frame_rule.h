/* frame_rule.h - how to get from a frame to its caller's, by a module's call frame information
 *
 * The C library's backtrace() would load libgcc and allocate, and that trusts every address. */
#ifndef GW_PROBE_FRAME_RULE_H
#define GW_PROBE_FRAME_RULE_H

#include <stdint.h>

/* Where the frame's base is: the stack pointer of its caller. */
enum gw_frame_base {
    GW_BASE_UNKNOWN,
    GW_BASE_NONE,     /* the frame has no caller */
    GW_BASE_SP,       /* `offset` from the stack pointer */
    GW_BASE_FP,       /* or from the frame pointer */
    GW_BASE_REALIGNED /* stored at `offset` from the frame pointer, which points to the caller's */
};

struct gw_frame_rule {
    enum gw_frame_base base;
    int32_t offset;
    int32_t return_address, fp; /* stored at these offsets from the base; `fp` is 0 if unchanged */
};

/* `index` is the module's .eh_frame_hdr, or NULL. `address` is within an instruction. */
struct gw_frame_rule gw_frame_rule_at(const uint8_t *index, uintptr_t address);

#endif
