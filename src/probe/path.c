/* path.c - finding the callers of a call, and knowing them again
 *
 * Unwinding notes each word of the stack that it has used. A later call at the same depth has the
 * same path if those words are the same. They are compared in the order in which they were found,
 * so each is known to be on the stack before it is read. */
#include "probe/path.h"

#include <errno.h>

#include "probe/internal.h"
#include "probe/library.h"

enum { LONG_CALL_NS = 100000, MOST_CANDIDATES = 16, PAGE = 4096, MOST_TOOL_FRAMES = 32 };

struct known_path {
    const void *depth;
    uint32_t site, id;
    uint32_t next, count; /* the first is numbered as the lists are */
    struct gw_path_check checks[];
};
enum {
    MOST_STEPS = GW_LONGEST_PATH + MOST_TOOL_FRAMES,
    LARGEST_WORDS = (sizeof(struct known_path) + 3 * MOST_STEPS * sizeof(struct gw_path_check)) / 8
};

static uint64_t long_call_ticks(void)
{
    if (gw_probe.clock != GW_CLOCK_CYCLES)
        return LONG_CALL_NS;
#ifdef __aarch64__
    uint64_t hertz;
    __asm__("mrs %0, cntfrq_el0" : "=r"(hertz));
    return hertz / (GW_NS_PER_S / LONG_CALL_NS);
#else
    return 2 * LONG_CALL_NS; /* few cycle counters are slower than 2 GHz */
#endif
}

/* CUDA's calls reach us through its own libraries. */
static bool is_tool(const struct gw_place *place)
{
    static const char *const prefixes[] = {"libcupti.", "libcuda.", "libcudart"};
    if (!place->path)
        return false;
    const char *name = basename(place->path);
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
            return true;
    return gw_is_in_probe((void *)place->address) ||
           (!strncmp(name, "gpuwrap-", strlen("gpuwrap-")) && strstr(name, ".so"));
}

/* NULL if the address is in no module. */
static const struct gw_known_rule *rule_for(struct gw_paths *paths, uintptr_t address)
{
    struct gw_known_rule *known = &paths->rules[(gw_scatter(address) >> 32) % GW_PATH_RULES];
    if (address && known->address == address)
        return known;
    struct gw_place place = gw_place_of(address - 1);
    if (!place.path)
        return NULL;
    *known = (struct gw_known_rule){address, gw_frame_rule_at(place.frame_index, address - 1),
                                    is_tool(&place)};
    return known;
}

struct walk {
    struct known_path *path;
    uintptr_t pc, sp;
    uintptr_t fp_slot; /* where the frame pointer is */
    uintptr_t page;    /* the latest that could be read */
};

/* Hand-written code may have false rules, and the bounds of a user-level thread's stack are not
 * known. So the kernel reads each page first, in a wait that ends at once. */
static bool load(struct walk *w, uintptr_t slot, uintptr_t *value)
{
    enum { UNLIKELY_VALUE = 0x5bd1e995 };
    if (slot % sizeof slot)
        return false;
    if (slot / PAGE != w->page &&
        syscall(SYS_futex, slot, FUTEX_WAIT, UNLIKELY_VALUE, &(struct timespec){0}) &&
        errno != EAGAIN && errno != ETIMEDOUT && errno != EINTR)
        return false;
    w->page = slot / PAGE;
    *value = *(const uintptr_t *)slot;
    w->path->checks[w->path->count++] = (struct gw_path_check){(const uintptr_t *)slot, *value};
    return true;
}

static uintptr_t without_signature(uintptr_t address)
{
#ifdef __aarch64__
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint 7" : "+r"(link)); /* xpaclri */
    return link;
#else
    return address;
#endif
}

static bool step_out(struct walk *w, const struct gw_frame_rule *rule)
{
    uintptr_t from = w->sp;
    if (rule->base < GW_BASE_SP || (rule->base != GW_BASE_SP && !load(w, w->fp_slot, &from)))
        return false;
    uintptr_t base = from + rule->offset;
    if ((rule->base == GW_BASE_REALIGNED && !load(w, base, &base)) || base <= w->sp ||
        !load(w, base + rule->return_address, &w->pc))
        return false;
    if (rule->fp)
        w->fp_slot = rule->base == GW_BASE_REALIGNED ? from : base + rule->fp;
    w->pc = without_signature(w->pc);
    w->sp = base;
    return true;
}

static uint32_t unwind(struct gw_paths *paths, struct walk w)
{
    const struct gw_known_rule *known = NULL;
    size_t count = 0;
    for (int step = 0; step < MOST_STEPS && count < GW_LONGEST_PATH; step++) {
        if (!(known = rule_for(paths, w.pc)))
            break;
        if (count || !known->is_tool)
            paths->addresses[count++] = w.pc;
        if (!step_out(&w, &known->rule))
            break;
    }
    if (!count)
        return 0;
    bool whole = known ? known->rule.base == GW_BASE_NONE : !w.pc;
    uint32_t id = whole ? 0 : gw_frame_id(0, 0);
    if (whole || id)
        while (count-- && (id = gw_frame_id(id, paths->addresses[count])))
            continue;
    return id;
}

static struct known_path *stored_at(struct gw_paths *paths, uint32_t place)
{
    return (struct known_path *)&paths->store[place - 1];
}

static bool holds(const struct known_path *path)
{
    for (const struct gw_path_check *check = path->checks; check < path->checks + path->count;
         check++)
        if (*check->slot != check->value)
            return false;
    return true;
}

static uint32_t find(struct gw_paths *paths, uint32_t site, struct walk w)
{
    uint32_t generation = gw_code_generation;
    if (paths->generation != generation)
        memset(paths->rules, 0, sizeof paths->rules);
    if (paths->generation != generation || paths->stored + LARGEST_WORDS > GW_PATH_STORE_WORDS) {
        memset(paths->lists, 0, sizeof paths->lists);
        paths->generation = generation;
        paths->stored = 0;
    }
    uint32_t *list = &paths->lists[(gw_scatter(w.sp + site) >> 32) % GW_PATH_LISTS];
    uint32_t place = *list;
    for (int tried = 0; place && tried < MOST_CANDIDATES; tried++) {
        const struct known_path *path = stored_at(paths, place);
        if (path->site == site && path->depth == (void *)w.sp && holds(path))
            return path->id;
        place = path->next;
    }

    int saved = errno;
    uint64_t start = gw_now();
    w.path = stored_at(paths, paths->stored + 1);
    *w.path = (struct known_path){(void *)w.sp, site, .next = *list};
    w.path->id = unwind(paths, w);
    *list = paths->stored + 1;
    paths->stored += (sizeof *w.path + w.path->count * sizeof *w.path->checks) / 8;
    gw_spend(gw_now() - start);
    errno = saved;
    return w.path->id;
}

static __attribute__((noinline)) uint32_t path_from_here(struct gw_paths *paths, uint32_t site)
{
    uintptr_t pc, sp, fp;
#ifdef __aarch64__
    __asm__ volatile("mov %0, x29\nmov %1, sp\nadr %2, 1f\n1:" : "=&r"(fp), "=&r"(sp), "=r"(pc));
#else
    __asm__ volatile("mov %%rbp, %0\nmov %%rsp, %1\nlea 0(%%rip), %2"
                     : "=a"(fp), "=c"(sp), "=d"(pc));
#endif
    volatile uintptr_t fp_slot = fp;
    uint32_t id = find(paths, site, (struct walk){NULL, pc, sp, (uintptr_t)&fp_slot, sp / PAGE});
    (void)fp_slot; /* this frame must last until here */
    return id;
}

void gw_leave_slowly(struct gw_thread *thread, uint32_t site, uint64_t start, uint64_t end)
{
    if (end >= thread->next_reading)
        gw_cpu_counters_read(thread, end);
    struct gw_paths *paths = (struct gw_paths *)(thread + 1);
    uint32_t path = 0;
    /* A writer with no mask has no ring, and no paths behind it. */
    if (thread->mask && end - start >= thread->long_call && !paths->busy &&
        !(gw_probe.off & GW_OFF_DETACHED)) {
        paths->busy = true;
        atomic_signal_fence(memory_order_seq_cst);
        thread->long_call = long_call_ticks();
        path = path_from_here(paths, site);
        atomic_signal_fence(memory_order_seq_cst);
        paths->busy = false;
    }
    if (path)
        GW_EMIT(thread, LEAVE_BY_PATH, site, end, path);
    else
        GW_EMIT(thread, LEAVE, site, end, 0);
}
