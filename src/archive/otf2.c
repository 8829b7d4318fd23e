/* otf2.c - opening an OTF2 archive that writes as it goes, in bounded memory */
#include "archive/otf2.h"

#include "trace/otf2_errors.h"
#include "util/vec.h"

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

static OTF2_Archive *open_archive(const char *folder, const char *name, uint64_t largest_definition)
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
    return archive;
}

OTF2_Archive *gw_otf2_create(const char *folder, const char *name, uint64_t largest_definition)
{
    gw_otf2_die_on_error("can't write the OTF2 archive");
    OTF2_Archive *archive = open_archive(folder, name, largest_definition);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    return archive;
}

/* A writer that takes itself for the second of two creates no folder and no anchor. All that it
 * asks is its rank, and whether the first has succeeded. */
static OTF2_CallbackCode be_second(void *data, OTF2_CollectiveContext *context, uint32_t *rank)
{
    (void)data, (void)context;
    *rank = 1;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode hear_of_success(void *data, OTF2_CollectiveContext *context, void *status,
                                         uint32_t count, OTF2_Type type, uint32_t root)
{
    (void)data, (void)context, (void)count, (void)root;
    *(int64_t *)status = OTF2_SUCCESS;
    return type == OTF2_TYPE_INT64 ? OTF2_CALLBACK_SUCCESS : OTF2_CALLBACK_ERROR;
}

static void never_called(void)
{
    gw_die("can't write the OTF2 archive: this release of OTF2 wants its writers to talk");
}

OTF2_Archive *gw_otf2_join(const char *folder, const char *name, uint64_t largest_definition)
{
    static const OTF2_CollectiveCallbacks alone = {
        .otf2_get_size = (OTF2_Collectives_GetSize)never_called,
        .otf2_get_rank = be_second,
        .otf2_barrier = (OTF2_Collectives_Barrier)never_called,
        .otf2_bcast = hear_of_success,
        .otf2_gather = (OTF2_Collectives_Gather)never_called,
        .otf2_gatherv = (OTF2_Collectives_Gatherv)never_called,
        .otf2_scatter = (OTF2_Collectives_Scatter)never_called,
        .otf2_scatterv = (OTF2_Collectives_Scatterv)never_called,
    };
    OTF2_Archive *archive = open_archive(folder, name, largest_definition);
    OTF2_Archive_SetCollectiveCallbacks(archive, &alone, NULL, NULL, NULL);
    OTF2_Archive_OpenEvtFiles(archive);
    return archive;
}
