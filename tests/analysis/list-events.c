/* list-events.c - list-events TRACE BUFFER: every event as our reader sees it, one to a line */
#include <inttypes.h>
#include <stdio.h>

#include "trace/events.h"

static void print_values(const struct gw_trace *trace, const struct gw_value *values, size_t count)
{
    for (const struct gw_value *value = values; count--; value++)
        if (value->type == OTF2_TYPE_STRING)
            printf("\t%s", trace->strings.at[value->number]);
        else if (value->type < OTF2_TYPE_STRING)
            printf("\t%.17g", gw_value_number(value));
}

static void print_event(const struct gw_trace *trace, const struct gw_event *event)
{
#define X(name, otf2, type, has_length, fields) [type] = fields,
    static const char *const layouts[UINT8_MAX + 1] = {[GW_EVENT_OTHER] = "",
                                                       [GW_EVENT_METRIC] = "M",
                                                       [GW_EVENT_PROGRAM_BEGIN] = "A",
                                                       GW_EVENTS(X)};
#undef X
    printf("\t%" PRId64, event->time);
    for (const char *field = layouts[event->kind]; *field; field++) {
        if (*field == 'R')
            printf("\t%s", trace->regions.at[event->subject].name);
        else if (*field == 'C')
            printf("\t%u", trace->comms.at[event->subject].groups->count);
        else if (*field == 'p' || *field == 't')
            printf("\t%u", *field == 'p' ? event->peer : event->tag);
        else if (*field == 'b' || *field == 'r')
            printf("\t%" PRIu64, *field == 'b' ? event->bytes : event->received);
        else if (*field == 'i')
            printf("\t%" PRIu64, event->id);
        else if (*field == 'M' || *field == 'A')
            print_values(trace, event->values, event->value_count);
    }
    print_values(trace, event->attributes, event->attribute_count);
    putchar('\n');
}

int main(int argc, char **argv)
{
    if (argc != 3)
        gw_usage_error("usage: list-events TRACE BUFFER");
    struct gw_error error = {0};
    struct gw_trace *trace = gw_trace_open(argv[1], &error);
    for (uint32_t location = 0; trace && location < trace->locations.count; location++) {
        struct gw_events *events =
            gw_events_open(trace, location, strtoul(argv[2], NULL, 10), &error);
        for (const struct gw_event *event; (event = gw_events_next(events));) {
            printf("%" PRIu64, trace->locations.at[location].id);
            print_event(trace, event);
        }
        gw_events_close(events);
    }
    gw_trace_close(trace);
    if (gw_failed(&error))
        gw_die("%s", error.text);
    return 0;
}
