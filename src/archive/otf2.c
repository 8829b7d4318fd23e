/* otf2.c - an OTF2 archive that writes in bounded memory, and its locations' definitions */
#include "archive/otf2.h"

#include "archive/pack.h"
#include "util/file.h"

static OTF2_FlushType always_flush(void *data, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool final)
{
    (void)data, (void)type, (void)location, (void)caller, (void) final;
    return OTF2_FLUSH;
}

/* Each writer has one chunk. Refusing it a second makes it flush, and ask for the first again. */
struct chunk {
    bool in_use;
    _Alignas(16) char bytes[];
};

static void *take_chunk(void *data, OTF2_FileType type, OTF2_LocationRef location, void **own,
                        uint64_t size)
{
    (void)data, (void)type, (void)location;
    struct chunk *chunk = *own;
    if (chunk && chunk->in_use)
        return NULL;
    if (!chunk)
        *own = chunk = gw_realloc(NULL, sizeof *chunk + size, 1);
    chunk->in_use = true;
    return chunk->bytes;
}

static void return_chunk(void *data, OTF2_FileType type, OTF2_LocationRef location, void **own,
                         bool final)
{
    (void)data, (void)type, (void)location;
    struct chunk *chunk = *own;
    if (chunk)
        chunk->in_use = false;
    if (final) {
        free(chunk);
        *own = NULL;
    }
}

OTF2_Archive *gw_otf2_create(const char *folder, const char *name, uint64_t largest_definition)
{
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    static const OTF2_MemoryCallbacks memory = {take_chunk, return_chunk};
    uint64_t chunk = OTF2_CHUNK_SIZE_MIN;
    while (chunk < largest_definition + 4096 && chunk < OTF2_CHUNK_SIZE_MAX)
        chunk *= 2;
    /* Readers hold a chunk per location, so events use the smallest. */
    OTF2_Archive *archive =
        OTF2_Archive_Open(folder, name, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN, chunk,
                          OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
    OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL);
    if (OTF2_Archive_SetSerialCollectiveCallbacks(archive) == OTF2_SUCCESS)
        OTF2_Archive_OpenEvtFiles(archive);
    return archive;
}

/* Returns where up to `size` more bytes go. If the chunk has no room, it is padded for the next. */
static uint8_t *make_room(struct gw_local_file *file, size_t size)
{
    size_t used = file->bytes.count % file->chunk;
    size_t padding = used && used + size >= file->chunk ? file->chunk - used : 0;
    file->overfull |= GW_CHUNK_HEADER_BYTES + size >= file->chunk;
    GW_RESERVE(file->bytes,
               file->bytes.count + padding + GW_CHUNK_HEADER_BYTES + size + GW_PACK_SLACK);
    uint8_t *at = (uint8_t *)memset(file->bytes.at + file->bytes.count, 0, padding) + padding;
    return used && !padding ? at : gw_pack_chunk_head(at, 1, 0);
}

static void add_record(struct gw_local_file *file, uint8_t type, const uint8_t *body,
                       const uint8_t *end)
{
    size_t size = end - body;
    uint8_t *at = make_room(file, gw_pack_record_head_size(size) + size);
    at = mempcpy(gw_pack_record_head(at, type, size, size), body, size);
    file->bytes.count = at - file->bytes.at;
}

void gw_local_file_map(struct gw_local_file *file, OTF2_MappingType type, const uint32_t *ids,
                       size_t count)
{
    size_t same = 0;
    while (same < count && ids[same] == same)
        same++;
    if (same == count)
        return;
    uint8_t *body = gw_realloc(NULL, count + 3, gw_pack_longest(GW_AS_UINT64));
    uint8_t *at = gw_pack(gw_pack(body, GW_AS_BYTE, type), GW_AS_UINT64, count);
    *at++ = OTF2_ID_MAP_DENSE;
    for (size_t i = 0; i < count; i++)
        at = gw_pack(at, GW_AS_UINT64, ids[i]);
    add_record(file, GW_OTF2_MappingTable, body, at);
    free(body);
}

void gw_local_file_offset(struct gw_local_file *file, uint64_t time, int64_t offset,
                          double deviation)
{
    uint8_t body[8 + 9 + 8], *at = gw_pack(gw_pack(body, GW_AS_TIME, time), GW_AS_INT64, offset);
    at = gw_pack(at, GW_AS_TIME, gw_bits_of(deviation));
    add_record(file, GW_OTF2_ClockOffset, body, at);
}

bool gw_local_file_write(struct gw_local_file *file, const char *path, struct gw_error *error)
{
    uint8_t *at = make_room(file, 1);
    *at++ = GW_OTF2_EndOfFile;
    *at++ = GW_OTF2_EndOfBuffer;
    if (file->overfull)
        gw_fail(error, GW_OTF2_TROUBLE ": a location has too many definitions (%s)", path);
    else if (!gw_write_file(path, file->bytes.at, at - file->bytes.at))
        gw_fail(error, GW_OTF2_TROUBLE ": %m (%s)", path);
    free(file->bytes.at);
    *file = (struct gw_local_file){.chunk = file->chunk};
    return !gw_failed(error);
}
