/* hash.h - a 64-bit hash for table keys, identities and the journal's checksums
 *
 * The probe needs it too and may link nothing but libc. Its values are stored on disk. */
#ifndef GW_HASH_H
#define GW_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t gw_hash_word(uint64_t hash, uint64_t word)
{
    /* The rotation and the constant keep small arguments from cancelling each other. */
    hash = ((hash << 29 | hash >> 35) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 32) + UINT64_C(0x6a09e667f3bcc909);
}

static inline uint64_t gw_hash(uint64_t seed, const void *data, size_t size)
{
    const unsigned char *at = data;
    uint64_t hash = gw_hash_word(gw_hash_word(0, seed), size), words[4];
    if (size >= sizeof words) {
        /* Four independent lanes keep the multiplier busy. */
        uint64_t a = 1, b = 2, c = 3, d = 4;
        for (; size >= sizeof words; size -= sizeof words, at += sizeof words) {
            memcpy(words, at, sizeof words);
            a = gw_hash_word(a, words[0]);
            b = gw_hash_word(b, words[1]);
            c = gw_hash_word(c, words[2]);
            d = gw_hash_word(d, words[3]);
        }
        hash = gw_hash_word(gw_hash_word(gw_hash_word(gw_hash_word(hash, a), b), c), d);
    }
    for (; size >= 8; size -= 8, at += 8) {
        memcpy(words, at, 8);
        hash = gw_hash_word(hash, words[0]);
    }
    for (words[0] = 0; size; size--)
        words[0] = words[0] << 8 | at[size - 1];
    return gw_hash_word(hash, words[0]);
}

static inline uint64_t gw_hash_text(uint64_t seed, const char *text)
{
    return gw_hash(seed, text, strlen(text));
}

#endif
