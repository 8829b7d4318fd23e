/* chunks.c - reading an OTF2 file a piece at a time, with no descriptor kept */
#include "trace/reader/chunks.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/file.h"

/* Threads that read locations of one archive may share the error. */
static bool fail(struct gw_chunks *r, const char *cause)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    gw_fail(r->error, "%s", cause);
    pthread_mutex_unlock(&lock);
    r->failed = true;
    return false;
}

bool gw_chunks_fail(struct gw_chunks *r, const char *what)
{
    uint64_t position = r->offset - (r->end - r->at);
    return fail(r,
                position + GW_RECORD_SHORT > r->size
                    ? GW_PATH("%s is cut off after %" PRIu64 " bytes", r->path, r->size)
                    : GW_PATH("%s is damaged near byte %" PRIu64 ": %s", r->path, position, what));
}

/* Returns how much it has read: all or nothing. */
static size_t read_more(struct gw_chunks *r, uint8_t *to, size_t size)
{
    int fd = open(r->path, O_RDONLY | O_CLOEXEC);
    ssize_t done = fd < 0 ? -1 : TEMP_FAILURE_RETRY(pread(fd, to, size, r->offset));
    if (done < 0)
        fail(r, GW_PATH("can't read %s: %m", r->path));
    else if ((size_t)done < size)
        fail(r, GW_PATH("%s changed while it was read", r->path));
    if (fd >= 0)
        close(fd);
    return r->failed ? 0 : size;
}

void gw_chunks_fill(struct gw_chunks *r, size_t wanted)
{
    uint64_t rest = r->chunk_end - r->offset;
    if (r->at > r->end || (r->at == r->end && !rest))
        gw_chunks_fail(r, "a chunk has no end mark");
    if (r->failed)
        r->at = r->end;
    if (r->failed || !rest)
        return;
    size_t kept = r->end - r->at;
    memmove(r->buffer, r->at, kept);
    if (wanted > r->capacity) {
        r->capacity = wanted;
        r->buffer = gw_realloc(r->buffer, r->capacity + GW_RECORD_PADDING, 1);
    }
    size_t size = read_more(r, r->buffer + kept, GW_MIN(r->capacity - kept, rest));
    memset(r->buffer + kept + size, 0, GW_RECORD_PADDING);
    r->offset += size;
    r->at = r->buffer;
    r->end = r->buffer + kept + size;
}

static bool begin_chunk(struct gw_chunks *r)
{
    r->offset = r->chunk_end;
    r->chunk_end = GW_MIN(r->offset + r->chunk, r->size);
    r->at = r->end = r->buffer;
    gw_chunks_fill(r, GW_CHUNK_HEADER_BYTES);
    if (r->end - r->at <= GW_CHUNK_HEADER_BYTES || r->at[0] != GW_OTF2_ChunkHeader ||
        (r->at[1] != GW_LITTLE_ENDIAN && r->at[1] != GW_BIG_ENDIAN))
        return gw_chunks_fail(r, "a chunk has no header, or not the size that the anchor gives");
    r->big_endian = r->at[1] == GW_BIG_ENDIAN;
    r->at += GW_CHUNK_HEADER_BYTES;
    return true;
}

bool gw_chunks_open(struct gw_chunks *r, char *path, uint64_t chunk, size_t buffer, bool needed,
                    struct gw_error *error)
{
    struct stat file;
    *r = (struct gw_chunks){.chunk = chunk, .path = path, .error = error};
    if (stat(path, &file))
        return errno != ENOENT ? fail(r, GW_PATH("can't read %s: %m", path))
                               : needed && fail(r, GW_PATH("%s is missing", path));
    if (!S_ISREG(file.st_mode))
        return fail(r, GW_PATH("%s is not a plain file", path));
    r->size = file.st_size;
    r->capacity = GW_MAX(GW_MIN(GW_MIN(buffer, chunk), r->size), GW_RECORD_SHORT);
    r->buffer = gw_realloc(NULL, r->capacity + GW_RECORD_PADDING, 1);
    return begin_chunk(r);
}

void gw_chunks_close(struct gw_chunks *r)
{
    free(r->buffer);
    free(r->path);
}

bool gw_chunks_go_on(struct gw_chunks *r, uint8_t type)
{
    if (type == GW_OTF2_EndOfChunk)
        return !r->failed && begin_chunk(r);
    /* Only the end-of-buffer mark follows the end of the file. */
    if (type != GW_OTF2_EndOfFile || r->size - r->offset + (r->end - r->at) > 1)
        gw_chunks_fail(r, "a record has no valid type");
    return false;
}
