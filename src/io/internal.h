/* internal.h - what the files that count I/O share
 *
 * All of it may run in a signal handler, in an allocator, or in a child of vfork. So it takes no
 * lock, and calls nothing that does. Only gw_io_path() changes errno. */
#ifndef GW_IO_INTERNAL_H
#define GW_IO_INTERNAL_H

#include "io/io.h"
#include "probe/module.h"

#pragma GCC visibility push(hidden)

/* A file is known by its row in the rank's table, plus GW_IO_FIRST_ROW. */
typedef uint16_t gw_io_file;
enum { GW_IO_UNKNOWN, GW_IO_IGNORED, GW_IO_FIRST_ROW };

/* ---- rows.c: the rank's table ---- */

extern bool gw_io_is_on;
extern struct gw_file_table *_Atomic gw_io_table; /* NULL until a file has been named */

/* Asks the recorder for the table, unless the process has it. NULL if there is none. */
struct gw_file_table *gw_io_attach(void);

/* Says that some of the rank's I/O is not counted. */
void gw_io_miss(void);

/* The row of a whole path, which may be changed. As the table fills, it becomes one for the path's
 * folder, and then for all other files: soonest for METADATA, and last for WRITE. */
gw_io_file gw_io_file_named(char *path, size_t length, enum gw_file_use_kind purpose);

/* Copies text to the table, and returns its offset; 0 if there is no room. */
uint32_t gw_io_keep_text(struct gw_file_table *table, const char *text, size_t length);

/* NULL if the row stands for several files. */
const char *gw_io_path_of(gw_io_file file);

void gw_io_count(gw_io_file file, enum gw_file_use_kind kind, uint64_t bytes, uint64_t start,
                 uint64_t end, uint64_t place);

/* In a forked child. */
void gw_io_rows_reset(void);

/* ---- places.c: call sites, as struct gw_file_site has them ---- */

bool gw_io_is_ours(const void *caller);

/* 0 if it is unknown. The process must have the table. */
uint64_t gw_io_place(const void *caller);

/* ---- descriptors.c: which file each descriptor has ---- */

enum { GW_IO_DESCRIPTORS = 1 << 16 };
extern _Atomic gw_io_file gw_io_files[GW_IO_DESCRIPTORS];
extern uint64_t gw_io_openers[GW_IO_DESCRIPTORS]; /* places */

GW_INLINE gw_io_file gw_io_known_file(int fd)
{
    return (unsigned)fd < GW_IO_DESCRIPTORS
               ? atomic_load_explicit(&gw_io_files[fd], memory_order_relaxed)
               : GW_IO_IGNORED;
}

/* Asks the kernel about a descriptor that was inherited, duplicated or opened unseen. */
gw_io_file gw_io_identify(int fd, enum gw_file_use_kind purpose, const void *caller);

GW_INLINE bool gw_io_counts(gw_io_file file)
{
    return file >= GW_IO_FIRST_ROW && !gw_is_off();
}

/* The file to count a call on, or 0. Most descriptors that are only asked about are no files. */
GW_INLINE gw_io_file gw_io_file_for(int fd, enum gw_file_use_kind kind, const void *caller)
{
    gw_io_file file = gw_io_known_file(fd);
    if (GW_UNLIKELY(file == GW_IO_UNKNOWN) && kind != GW_FILE_METADATA)
        file = gw_io_identify(fd, kind, caller);
    return gw_io_counts(file) ? file : 0;
}

/* Comes before a descriptor is closed, since any thread may reuse it afterwards. Returns the file
 * to count the closing on, or 0. */
gw_io_file gw_io_forget(int fd);
void gw_io_forget_range(unsigned first, unsigned last);

/* A call that names a file. */
struct gw_io_naming {
    int folder;
    const char *name;
    enum gw_file_use_kind purpose; /* READ or WRITE if it opens the file, and else METADATA */
    const void *caller;
    uint64_t start; /* from gw_io_start() */
};

GW_INLINE uint64_t gw_io_start(void)
{
    return gw_io_is_on ? gw_now() : 0;
}

/* Follows the call, with its errno. `result` is negative if it failed, or else what it opened. */
void gw_io_named(const struct gw_io_naming *call, int result);

/* ---- stdio.c ---- */

/* Returns false if stdio's reading and writing will go unseen. */
bool gw_io_enter_stdio(void);

#pragma GCC visibility pop

#endif
