/* trace.h - the definitions of any OTF2 archive
 *
 * Tables are dense, and refer to each other by index, or GW_NONE. Times are nanoseconds from the
 * archive's start. Text is never NULL and is valid UTF-8, so json_string() takes it; strings that
 * differ in the archive differ here. It may hold control characters: see gw_text_valid(). */
#ifndef GW_TRACE_H
#define GW_TRACE_H

#include <otf2/otf2.h>

#include "trace/attributes.h"
#include "trace/classify.h"
#include "trace/window.h"
#include "util/map.h"

struct gw_trace_property {
    const char *name, *value; /* numbers are in decimal */
};
typedef GW_VEC(struct gw_trace_property) gw_trace_properties;

/* A node of the system tree. */
struct gw_trace_place {
    const char *name;
    uint32_t parent;
    bool is_device;
    gw_trace_properties properties;
};

/* A location group: a process, or its context on a device. */
struct gw_trace_group {
    const char *name;
    uint32_t process;      /* itself, or the group that created it */
    uint32_t node, device; /* places */
    int32_t rank;
    gw_trace_properties properties;
};

enum gw_trace_location_kind { GW_TRACE_THREAD, GW_TRACE_STREAM, GW_TRACE_METRICS };

struct gw_trace_location {
    uint64_t id, events;
    const char *name;
    enum gw_trace_location_kind kind;
    uint32_t group;
    int32_t rank;
};

/* Its locations are adjacent, and its master thread is the first. */
struct gw_trace_rank {
    int32_t rank;
    uint32_t first_location, location_count;
    bool recorded; /* false for a stand-in */
};

extern const char *const gw_region_kind_labels[GW_REGION_KIND_COUNT];

struct gw_trace_region {
    const char *name, *canonical, *description, *file;
    const char *group; /* Vampir's function group, or empty */
    char *label;       /* the name for people: one short line, and distinct if the name is */
    OTF2_Paradigm paradigm;
    OTF2_RegionRole role;
    enum gw_api api;
    enum gw_class cls;
    enum gw_region_kind kind; /* its class's */
};

/* A calling context: a call site, or a frame of a sample. */
struct gw_trace_context {
    uint32_t region, parent;
    const char *file;
    uint32_t line; /* or 0 */
};

/* The members of a communicator's group, as locations. */
struct gw_trace_members {
    uint32_t *at, count;
    bool self;
};

struct gw_trace_comm {
    const char *name;
    struct gw_trace_members groups[2]; /* the second only for an intercommunicator */
    bool inter;
};

struct gw_trace_member { /* of a metric */
    const char *name, *description, *unit;
    OTF2_MetricMode mode;
    double scale; /* times a value gives `unit`s */
};

struct gw_trace_metric { /* a class, or an instance of one */
    uint32_t *members, count;
    uint32_t place, group; /* an instance's scope */
};

/* X(name): the kinds of definition that have ids. The first are in OTF2_MappingType's order. */
/* clang-format off */
#define GW_TRACE_ID_KINDS(X)                                                                       \
    X(STRING) X(ATTRIBUTE) X(LOCATION) X(REGION) X(GROUP) X(METRIC) X(COMM) X(PARAMETER)           \
    X(RMA_WIN) X(SOURCE_CODE_LOCATION) X(CALLING_CONTEXT) X(INTERRUPT_GENERATOR) X(IO_FILE)        \
    X(IO_HANDLE) X(LOCATION_GROUP) X(PLACE) X(MEMBER)
/* clang-format on */
#define X(name) GW_IDS_##name,
enum gw_id_kind { GW_TRACE_ID_KINDS(X) GW_ID_KIND_COUNT, GW_IDS_NONE };
#undef X

struct gw_trace {
    char *anchor; /* FOLDER/NAME.otf2 */
    char *stem;   /* FOLDER/NAME */
    char *creator, *description;
    gw_trace_properties properties; /* the anchor's */
    bool ours, complete;
    bool raw_commands; /* nothing was hidden of them, though nobody asked to keep them */
    int64_t length;
    int64_t realtime;    /* of the start, in ns since 1970; -1 if unknown */
    int64_t clock_error; /* of each node; -1 if unknown */
    uint64_t events;     /* as the definitions count them */

    GW_VEC(const char *) strings;
    GW_VEC(struct gw_trace_place) places;
    GW_VEC(struct gw_trace_group) groups;
    GW_VEC(struct gw_trace_location) locations; /* by rank */
    GW_VEC(struct gw_trace_rank) ranks;         /* rising */
    GW_VEC(struct gw_trace_region) regions;
    GW_VEC(struct gw_trace_context) contexts;
    GW_VEC(struct gw_trace_comm) comms;
    GW_VEC(uint32_t) windows; /* their communicators */
    GW_VEC(struct gw_trace_member) members;
    GW_VEC(struct gw_trace_metric) metrics;
    GW_VEC(const char *) attributes, parameters, io_files, io_handles; /* their names */
    uint32_t attribute_of[GW_ATTRIBUTE_COUNT]; /* the first with the name of each of ours */

    /* For src/analysis/trace alone. */
    struct gw_trace_ids {
        uint64_t dense; /* ids below this are their own index */
        struct gw_map others;
    } ids[GW_ID_KIND_COUNT];
    struct gw_map first_sides; /* has each intercommunicator and rank of its first group */
    struct gw_intern texts;
    GW_VEC(void *) owned;
    uint64_t event_chunk, definition_chunk, ticks_per_second, first_tick;
};

/* `operand` is an anchor file, or a directory that holds one. Ends the process,
 * naming the cause, if there is no sound archive. */
struct gw_trace *gw_trace_open(const char *operand);
void gw_trace_close(struct gw_trace *trace);

/* NULL if there is none of that name. */
const char *gw_trace_property(const gw_trace_properties *properties, const char *name);

/* The index of a rank in `ranks`, or GW_NONE. */
uint32_t gw_trace_rank_index(const struct gw_trace *trace, int32_t rank);

/* The location that `own` means by rank `peer` of a communicator, or GW_NONE. */
uint32_t gw_trace_peer(const struct gw_trace *trace, uint32_t comm, uint32_t own, uint32_t peer);

/* "cg.c:212", or the function's name if there is no line. The caller owns the result. */
char *gw_trace_site(const struct gw_trace *trace, uint32_t context);

/* `to` is negative for the trace's end. Ends the process if nothing is left. */
struct gw_window gw_window_of(const struct gw_trace *trace, double from, double to,
                              const char *ranks);

#endif
