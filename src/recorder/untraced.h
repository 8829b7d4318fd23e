/* untraced.h - the job's processes that had no way to record, and whether that is a loss */
#ifndef GW_UNTRACED_H
#define GW_UNTRACED_H

#include "journal/blocks.h"

enum { GW_MOST_UNTRACED = 64 };

/* The distinct programs that were started without the probe. Start with it zeroed. */
struct gw_untraced {
    struct gw_untraced_program {
        char *path;
        int fd; /* opened with O_PATH */
    } programs[GW_MOST_UNTRACED];
    size_t count;
    bool too_many;
};

/* Keeps a copy of the descriptor. Does not touch the disk. */
void gw_untraced_add(struct gw_untraced *untraced, int program);

/* Writes a note for each program that may have done something that is traced, and for the process
 * that made the link `unreached`, if one did. */
void gw_untraced_note(const struct gw_untraced *untraced, const char *unreached,
                      struct gw_block_writer *journal);

#endif
