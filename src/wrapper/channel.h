/* channel.h - what the wrapper and the recorder say to each other */
#ifndef GW_CHANNEL_H
#define GW_CHANNEL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "counters/io.h"

/* The recorder starts with its end of the channel, and the socket for probes, on these. */
enum { GW_CHANNEL_FD = 3, GW_LISTENER_FD = 4 };

enum gw_message_kind {
    /* To the recorder. */
    GW_MESSAGE_STARTED,   /* value: the program's pid */
    GW_MESSAGE_STOPPING,  /* a signal has asked the job to end */
    GW_MESSAGE_ENDED,     /* value: the program's wait status; with `io` */
    GW_MESSAGE_DISMISSED, /* the wrapper waits no longer */
    /* To the wrapper. */
    GW_MESSAGE_READY,   /* registered, or moved; the output folder's path follows */
    GW_MESSAGE_REFUSED, /* nothing will be recorded, and the user has been told */
    GW_MESSAGE_HOLD,    /* comes with a descriptor, which is to stay open until the wrapper ends */
    GW_MESSAGE_WORKING, /* finishing is making progress */
    GW_MESSAGE_WAITING, /* it is not, though the recorder runs */
    GW_MESSAGE_STAYING, /* dismissed, it stays to write the rest of its journal */
    GW_MESSAGE_LATE,    /* value: the seconds since another rank of the launch left */
};

struct gw_message {
    enum gw_message_kind kind;
    int32_t value;
    struct gw_io io; /* the program's totals; zero if unknown */
    char text[4096];
};

/* Never blocks: a side that is stuck must not hold up the other. */
void gw_channel_send(int channel, enum gw_message_kind kind, int32_t value, const char *text);

void gw_channel_send_hold(int channel, int fd);
void gw_channel_send_end(int channel, int status, struct gw_io io);

/* Whether a message, or the other side's end, comes in time. Time in which this process is stopped
 * does not count. */
bool gw_channel_await(int channel, int milliseconds);

/* Returns false once the other side is gone. A descriptor that comes along stays open. */
bool gw_channel_receive(int channel, struct gw_message *message);

#endif
