/* names.h - the strings of the results, each held once
 *
 * A name is an index into a table of valid UTF-8, which becomes OTF2's strings and HDF5's /names.
 */
#ifndef GW_MERGE_NAMES_H
#define GW_MERGE_NAMES_H

#include "util/map.h"
#include "util/text.h"

/* Takes any bytes. The first name must be the empty one, so that 0 stands for none. */
static inline uint32_t gw_name(struct gw_intern *names, const char *text)
{
    /* What the table has is valid, and needs no escapes unless it looks as if it had some. */
    uint32_t name = strchr(text, '\\') ? GW_NONE : gw_intern_find(names, text, strlen(text));
    if (name == GW_NONE) {
        char *valid = gw_text_distinct(text);
        name = gw_intern_text(names, valid);
        free(valid);
    }
    return name;
}

#endif
