/* files.h - the tables in which ranks count their file I/O, and copying them to the journal
 *
 * There is one table, and one more for each rank of a launcher that runs inside gpuwrap. The
 * service gives them out, and the drain reads them. */
#ifndef GW_RECORDER_FILES_H
#define GW_RECORDER_FILES_H

#include <stdatomic.h>
#include <sys/types.h>

#include "journal/blocks.h"
#include "record/files.h"

enum { GW_MOST_FILE_TABLES = 1024 };

/* Starts out zeroed. */
struct gw_file_tables {
    struct gw_rank_files {
        int32_t rank;                              /* from a launcher inside gpuwrap, or -1 */
        pid_t pid;                                 /* of the next */
        _Atomic uint32_t process;                  /* the rank's first to record, from 1 */
        const struct gw_file_table *_Atomic table; /* NULL until it is asked for */
        int fd;
        uint32_t written_process;
        GW_VEC(uint64_t) written; /* by row: its `last` */
    } at[GW_MOST_FILE_TABLES];
    _Atomic size_t count;
    atomic_bool missed; /* a process has gone without */

    bool has_noted;
    int64_t first_ns, due_ns;
    uint64_t bytes;
};

/* For the service. A rank whose process has ended gets a new entry: it is another program's. */
struct gw_rank_files *gw_file_tables_find(struct gw_file_tables *tables, int32_t rank);

/* For the drain: adds the rows that have changed, if that is due or this is the `last` time. */
void gw_file_tables_write(struct gw_file_tables *tables, struct gw_block_writer *journal,
                          bool last);

#endif
