/* files.h - what a rank does with its files, and the shared memory in which that is counted
 *
 * All processes of a rank add to one table, with no lock, so a kill at any instruction leaves it
 * usable. A process needs no ring for that, and does not become part of the trace. */
#ifndef GW_RECORD_FILES_H
#define GW_RECORD_FILES_H

#include <stdint.h>

/* X(name, the word for its calls, the stem of its other figures, whether it moves bytes) */
#define GW_FILE_USES(X)                                                                            \
    X(OPEN, "opens", "open", 0)                                                                    \
    X(READ, "reads", "read", 1)                                                                    \
    X(WRITE, "writes", "write", 1)                                                                 \
    X(SYNC, "syncs", "sync", 0)                                                                    \
    X(METADATA, "metadata_calls", "metadata", 0)

#define X(name, ...) GW_FILE_##name,
enum gw_file_use_kind { GW_FILE_USES(X) GW_FILE_USE_COUNT };
#undef X

struct gw_file_use {
    uint64_t calls, bytes, time;
};

static inline void gw_file_use_add(struct gw_file_use *sum, struct gw_file_use more)
{
    sum->calls += more.calls;
    sum->bytes += more.bytes;
    sum->time += more.time;
}

#define GW_OTHER_FILES "(other files)"
#define GW_FAILED_LOOKUPS "(failed look-ups)"

enum {
    GW_FILE_ROWS_MOST = 8192,
    GW_FILE_SITES = 6,
    GW_FILE_MODULES = 255,
    GW_FILE_TEXT_BYTES = 1 << 20,
    GW_FILE_PATH_BYTES = 1024,
    GW_FILE_ADDRESS_BITS = 48,
};

/* Times are ticks. The row is whole once it has a `last`. */
struct gw_file_row {
    _Alignas(64) uint64_t last;
    uint64_t first;
    struct gw_file_use owners[2]; /* the reads and writes of one thread, which `uses` lacks */
    uint32_t owner, unused;
    struct gw_file_site {
        uint64_t place; /* a module, from 1, above GW_FILE_ADDRESS_BITS of an address in its file */
        uint64_t time;  /* good only for comparing */
    } sites[GW_FILE_SITES];
    struct gw_file_use uses[GW_FILE_USE_COUNT];
    uint64_t hash;
    uint32_t path;      /* an offset in `texts` */
    uint32_t is_shared; /* by several files */
};

struct gw_file_module {
    uint64_t hash; /* set last */
    uint64_t size, modified;
    uint32_t path, unused;
};

/* Each count may pass its limit. The first row is GW_OTHER_FILES, and has no `path`. */
struct gw_file_table {
    uint32_t rows_taken, modules_taken, text_taken, threads;
    uint32_t incomplete; /* a process could not tell which file it had opened */
    struct gw_file_module modules[GW_FILE_MODULES];
    uint16_t by_hash[2 * GW_FILE_ROWS_MOST];
    struct gw_file_row rows[GW_FILE_ROWS_MOST];
    char texts[GW_FILE_TEXT_BYTES];
};

#endif
