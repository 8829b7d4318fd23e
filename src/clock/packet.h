/* packet.h - the UDP packets by which two nodes compare clocks */
#ifndef GW_PACKET_H
#define GW_PACKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A question and its answer have one size, so the responder amplifies nothing. */
struct gw_packet {
    uint64_t key[2]; /* the responder's */
    uint32_t is_answer, sequence;
    uint64_t received, sent; /* in an answer: the responder's ticks */
    uint64_t held_ns;        /* the time between them */
};

/* Returns true, and fills `packet`, if the bytes are a packet of that direction with that key. */
static inline bool gw_packet_accept(const void *bytes, size_t size, const uint64_t key[2],
                                    bool is_answer, struct gw_packet *packet)
{
    if (size != sizeof *packet)
        return false;
    memcpy(packet, bytes, size);
    return !((packet->key[0] ^ key[0]) | (packet->key[1] ^ key[1])) &&
           packet->is_answer == is_answer;
}

#endif
