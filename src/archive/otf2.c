/* otf2.c - opening an OTF2 archive that writes as it goes, in bounded memory */
#include "archive/otf2.h"

#include <stdio.h>

#include "util/vec.h"

static OTF2_ErrorCode on_error(void *data, const char *file, uint64_t line, const char *function,
                               OTF2_ErrorCode code, const char *format, va_list arguments)
{
    (void)data, (void)file, (void)line, (void)function;
    char detail[1024] = "";
    if (code == OTF2_WARNING || code == OTF2_DEPRECATED)
        return code;
    if (format)
        vsnprintf(detail, sizeof detail, format, arguments);
    gw_die("can't write the OTF2 archive: %s (%s)", OTF2_Error_GetDescription(code), detail);
}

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
    OTF2_Error_RegisterCallback(on_error, NULL);
    /* Readers hold a chunk per location, so events use the smallest. */
    OTF2_Archive *archive =
        OTF2_Archive_Open(folder, name, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN, chunk,
                          OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
    OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    return archive;
}
