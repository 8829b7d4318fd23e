/* callbacks.c - our callbacks in a Kokkos that is linked in, each of which calls the program's */
#include "kokkos/callbacks.h"

#include <dlfcn.h>

/* Kokkos_Tools_ToolProgrammingInterface */
struct actions {
    void (*fence)(uint32_t device);
    void *later[31];
};

static void *const ours[GW_REQUEST_SETTINGS + 1];
static void **table, *theirs[GW_REQUEST_SETTINGS + 1];
static _Atomic bool has_left;

/* Kokkos waits for the device before some callbacks, if the tool lets it. It must not for ours. */
static bool *kokkos_fences, they_need_fences;
static void (*fence)(uint32_t device);

static bool is_fenced(enum gw_callback which)
{
    return which >= GW_BEGIN_FOR && which <= GW_POP_REGION;
}

/* A callback that the program sets later may call the one that it found, so it can't be joined. */
static void leave(void)
{
    if (atomic_exchange(&has_left, true))
        return;
    for (size_t i = 0; i <= GW_REQUEST_SETTINGS; i++)
        if (ours[i] && table[i] == ours[i])
            table[i] = theirs[i];
    if (kokkos_fences)
        *kokkos_fences = they_need_fences;
    GW_NOTE(KOKKOS_CALLBACKS_CHANGED);
}

static bool is_displaced(void)
{
    for (size_t i = GW_BEGIN_FOR; i <= GW_END_FENCE; i++)
        if (ours[i] && table[i] != ours[i])
            return true;
    return false;
}

static bool records(void)
{
    if (GW_UNLIKELY(!has_left && is_displaced()))
        leave();
    return !has_left;
}

/* If all are displaced, none of ours runs again. Kokkos itself empties the table at its end. */
__attribute__((destructor)) static void check_at_exit(void)
{
    Dl_info module;
    if (!table || !dladdr(table, &module))
        return;
    for (size_t i = GW_BEGIN_FOR; i <= GW_END_FENCE; i++)
        if (ours[i] && table[i] && table[i] != ours[i])
            leave();
}

#define CALL_THEIRS(which, function, ...)                                                          \
    do {                                                                                           \
        if (theirs[which] && is_fenced(which) && they_need_fences && !*kokkos_fences && fence)     \
            fence(0);                                                                              \
        if (theirs[which])                                                                         \
            ((__typeof__(function) *)theirs[which])(__VA_ARGS__);                                  \
    } while (0)

static void push(const char *name)
{
    if (records())
        gw_marker_push(GW_API_KOKKOS, name);
}

static void pop(void)
{
    if (records())
        gw_marker_pop(GW_API_KOKKOS);
}

#define LABELLED(name, NAME)                                                                       \
    static void begin_##name(const char *label, uint32_t device, uint64_t *id)                     \
    {                                                                                              \
        CALL_THEIRS(GW_BEGIN_##NAME, begin_##name, label, device, id);                             \
        push(label);                                                                               \
    }                                                                                              \
    static void end_##name(uint64_t id)                                                            \
    {                                                                                              \
        pop();                                                                                     \
        CALL_THEIRS(GW_END_##NAME, end_##name, id);                                                \
    }
LABELLED(for, FOR)
LABELLED(reduce, REDUCE)
LABELLED(scan, SCAN)
LABELLED(fence, FENCE)

static void push_region(const char *name)
{
    CALL_THEIRS(GW_PUSH_REGION, push_region, name);
    push(name);
}

static void pop_region(void)
{
    pop();
    CALL_THEIRS(GW_POP_REGION, pop_region);
}

static void begin_copy(struct gw_kokkos_space to_space, const char *to_label, const void *to,
                       struct gw_kokkos_space from_space, const char *from_label, const void *from,
                       uint64_t bytes)
{
    CALL_THEIRS(GW_BEGIN_COPY, begin_copy, to_space, to_label, to, from_space, from_label, from,
                bytes);
    if (records())
        gw_kokkos_events.begin_copy(to_label, from_label);
}

static void end_copy(void)
{
    pop();
    CALL_THEIRS(GW_END_COPY, end_copy);
}

static void event(const char *name)
{
    if (records())
        gw_marker_mark(GW_API_KOKKOS, name);
    CALL_THEIRS(GW_EVENT, event, name);
}

static void create_section(const char *name, uint32_t *id)
{
    *id = GW_KOKKOS_NO_ID;
    CALL_THEIRS(GW_CREATE_SECTION, create_section, name, id);
    gw_kokkos_events.section_created(name, id);
}

#define SECTION(name, NAME, what)                                                                  \
    static void name##_section(uint32_t id)                                                        \
    {                                                                                              \
        if (records())                                                                             \
            gw_kokkos_events.section(id, what);                                                    \
        CALL_THEIRS(GW_##NAME##_SECTION, name##_section, id);                                      \
    }
SECTION(start, START, GW_SECTION_STARTS)
SECTION(stop, STOP, GW_SECTION_STOPS)
SECTION(destroy, DESTROY, GW_SECTION_GOES)

static void provide_actions(uint32_t count, struct actions actions)
{
    fence = actions.fence;
    CALL_THEIRS(GW_PROVIDE_ACTIONS, provide_actions, count, actions);
}

/* The argument is the start of Kokkos_Tools_ToolSettings, which Kokkos keeps. */
static void request_settings(uint32_t count, bool *needs_fences)
{
    kokkos_fences = needs_fences;
    CALL_THEIRS(GW_REQUEST_SETTINGS, request_settings, count, needs_fences);
    they_need_fences = *needs_fences;
    for (size_t i = GW_BEGIN_FOR; i <= GW_POP_REGION; i++)
        if (!theirs[i])
            *needs_fences = false;
}

static void *const ours[] = {
    [GW_BEGIN_FOR] = (void *)begin_for,
    [GW_END_FOR] = (void *)end_for,
    [GW_BEGIN_REDUCE] = (void *)begin_reduce,
    [GW_END_REDUCE] = (void *)end_reduce,
    [GW_BEGIN_SCAN] = (void *)begin_scan,
    [GW_END_SCAN] = (void *)end_scan,
    [GW_PUSH_REGION] = (void *)push_region,
    [GW_POP_REGION] = (void *)pop_region,
    [GW_CREATE_SECTION] = (void *)create_section,
    [GW_START_SECTION] = (void *)start_section,
    [GW_STOP_SECTION] = (void *)stop_section,
    [GW_DESTROY_SECTION] = (void *)destroy_section,
    [GW_EVENT] = (void *)event,
    [GW_BEGIN_COPY] = (void *)begin_copy,
    [GW_END_COPY] = (void *)end_copy,
    [GW_BEGIN_FENCE] = (void *)begin_fence,
    [GW_END_FENCE] = (void *)end_fence,
    [GW_PROVIDE_ACTIONS] = (void *)provide_actions,
    [GW_REQUEST_SETTINGS] = (void *)request_settings,
};

void gw_callbacks_join(void **kokkos_table)
{
    table = kokkos_table;
    for (size_t i = 0; i <= GW_REQUEST_SETTINGS; i++)
        if (ours[i]) {
            theirs[i] = table[i];
            table[i] = ours[i];
        }
}
