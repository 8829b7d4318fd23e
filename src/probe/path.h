/* path.h - the callers of calls that take long */
#ifndef GW_PROBE_PATH_H
#define GW_PROBE_PATH_H

#include "probe/frame_rule.h"
#include "probe/probe.h"

enum {
    GW_LONGEST_PATH = 128,
    GW_PATH_RULES = 1024,
    GW_PATH_LISTS = 512,
    GW_PATH_STORE_WORDS = 1 << 14,
};

/* A word of the stack that a path depends on. */
struct gw_path_check {
    const uintptr_t *slot;
    uintptr_t value;
};

/* What a thread knows of its paths. It follows the thread's writer in memory, and starts as zeros.
 */
struct gw_paths {
    bool busy; /* so a signal handler's call gets no path */
    uint32_t generation, stored;
    uint32_t lists[GW_PATH_LISTS]; /* 1 + the place in `store` of the first, by site and depth */
    struct gw_known_rule {
        uintptr_t address;
        struct gw_frame_rule rule;
        bool is_tool; /* it is code between the program's call and ours */
    } rules[GW_PATH_RULES];
    uintptr_t addresses[GW_LONGEST_PATH]; /* of the path that is being found, the innermost first */
    uint64_t store[GW_PATH_STORE_WORDS];
};

/* site.c: a module's place in memory. `path` is NULL if the address is in none. */
struct gw_place {
    uintptr_t address, base;
    const char *path;
    const uint8_t *frame_index;
};
struct gw_place gw_place_of(uintptr_t address);

/* site.c: the id of the frame at a return address, whose caller is the frame `caller`, or 0. The
 * address 0 stands for callers that are unknown. Returns 0 if it can't be defined. */
uint32_t gw_frame_id(uint32_t caller, uintptr_t address);

/* site.c: it changes whenever addresses may have come to mean other code. */
extern _Atomic uint32_t gw_code_generation;

#endif
