/* channel.c - what the wrapper and the recorder say to each other */
#include "wrapper/channel.h"

#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "record/passing.h"

void gw_channel_send(int channel, enum gw_message_kind kind, int32_t value, const char *text)
{
    struct gw_message message = {kind, .value = value};
    snprintf(message.text, sizeof message.text, "%s", text ? text : "");
    send(channel, &message, offsetof(struct gw_message, text) + strlen(message.text) + 1,
         MSG_NOSIGNAL | MSG_DONTWAIT);
}

void gw_channel_send_hold(int channel, int fd)
{
    struct gw_message message = {.kind = GW_MESSAGE_HOLD};
    gw_send_with(channel, &message, offsetof(struct gw_message, text) + 1, &fd, 1);
}

void gw_channel_send_end(int channel, int status, struct gw_io io)
{
    struct gw_message message = {GW_MESSAGE_ENDED, status, .io = io};
    send(channel, &message, offsetof(struct gw_message, text) + 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool gw_channel_await(int channel, int milliseconds)
{
    enum { STEP_MS = 250 };
    for (; milliseconds > 0; milliseconds -= STEP_MS)
        if (poll(&(struct pollfd){channel, POLLIN, 0}, 1, STEP_MS) > 0)
            return true;
    return false;
}

bool gw_channel_receive(int channel, struct gw_message *message)
{
    /* A side that left with messages unread is reported once, ahead of what it had sent. */
    ssize_t size;
    int held[GW_MOST_PASSED];
    do
        size = gw_receive_with(channel, message, sizeof *message, held);
    while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    return size > 0;
}
