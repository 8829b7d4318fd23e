/* records.c - reading an OTF2 file a piece at a time, with no descriptor kept */
#include "trace/records.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

void gw_records_fail(const struct gw_records *r, const char *what)
{
    uint64_t position = r->offset - (r->end - r->at);
    if (position + GW_RECORD_SHORT > r->size)
        gw_die("%s is cut off after %" PRIu64 " bytes", r->path, r->size);
    gw_die("%s is damaged near byte %" PRIu64 ": %s", r->path, position, what);
}

static void read_more(struct gw_records *r, uint8_t *to, size_t size)
{
    int fd = open(r->path, O_RDONLY | O_CLOEXEC);
    ssize_t done = fd < 0 ? -1 : TEMP_FAILURE_RETRY(pread(fd, to, size, r->offset));
    if (done < 0)
        gw_die("can't read %s: %m", r->path);
    if ((size_t)done < size)
        gw_die("%s changed while it was read", r->path);
    close(fd);
    r->offset += size;
}

void gw_records_fill(struct gw_records *r, size_t wanted)
{
    uint64_t rest = r->chunk_end - r->offset;
    if (r->at > r->end || (r->at == r->end && !rest))
        gw_records_fail(r, "a chunk has no end mark");
    if (!rest)
        return;
    size_t kept = r->end - r->at;
    memmove(r->buffer, r->at, kept);
    if (wanted > r->capacity) {
        r->capacity = wanted;
        r->buffer = gw_realloc(r->buffer, r->capacity + GW_RECORD_PADDING, 1);
    }
    size_t size = GW_MIN(r->capacity - kept, rest);
    read_more(r, r->buffer + kept, size);
    memset(r->buffer + kept + size, 0, GW_RECORD_PADDING);
    r->at = r->buffer;
    r->end = r->buffer + kept + size;
}

static void begin_chunk(struct gw_records *r)
{
    r->offset = r->chunk_end;
    r->chunk_end = GW_MIN(r->offset + r->chunk, r->size);
    r->at = r->end = r->buffer;
    gw_records_fill(r, GW_CHUNK_HEADER_BYTES);
    if (r->end - r->at <= GW_CHUNK_HEADER_BYTES || r->at[0] != GW_OTF2_ChunkHeader ||
        (r->at[1] != GW_LITTLE_ENDIAN && r->at[1] != GW_BIG_ENDIAN))
        gw_records_fail(r, "a chunk has no header, or not the size that the anchor gives");
    r->big_endian = r->at[1] == GW_BIG_ENDIAN;
    r->at += GW_CHUNK_HEADER_BYTES;
}

bool gw_records_open(struct gw_records *r, char *path, uint64_t chunk, size_t buffer)
{
    struct stat file;
    *r = (struct gw_records){.chunk = chunk, .path = path};
    if (stat(path, &file)) {
        if (errno != ENOENT)
            gw_die("can't read %s: %m", path);
        return false;
    }
    if (!S_ISREG(file.st_mode))
        gw_die("%s is not a plain file", path);
    r->size = file.st_size;
    r->capacity = GW_MAX(GW_MIN(GW_MIN(buffer, chunk), r->size), GW_RECORD_SHORT);
    r->buffer = gw_realloc(NULL, r->capacity + GW_RECORD_PADDING, 1);
    begin_chunk(r);
    return true;
}

void gw_records_close(struct gw_records *r)
{
    free(r->buffer);
    free(r->path);
}

bool gw_records_go_on(struct gw_records *r, uint8_t type)
{
    if (type == GW_OTF2_EndOfChunk)
        begin_chunk(r);
    /* Only the end-of-buffer mark follows the end of the file. */
    else if (type != GW_OTF2_EndOfFile || r->size - r->offset + (r->end - r->at) > 1)
        gw_records_fail(r, "a record has no valid type");
    return type == GW_OTF2_EndOfChunk;
}
