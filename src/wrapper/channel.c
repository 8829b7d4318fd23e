/* channel.c - what the wrapper and the recorder say to each other */
#include "wrapper/channel.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

void gw_channel_send(int channel, enum gw_word word, int32_t value, pid_t sender, const char *text)
{
    struct gw_message message = {word, value, sender, ""};
    snprintf(message.text, sizeof message.text, "%s", text ? text : "");
    send(channel, &message, offsetof(struct gw_message, text) + strlen(message.text) + 1,
         MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool gw_channel_receive(int channel, struct gw_message *message)
{
    /* A side that left with messages unread is reported once, ahead of what it had sent. */
    ssize_t size;
    do
        size = recv(channel, message, sizeof *message, 0);
    while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    return size > 0;
}
