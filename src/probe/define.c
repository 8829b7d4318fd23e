/* define.c - ids, blobs, notes and other definitions */
#include "probe/internal.h"

#include "util/hash.h"

static _Atomic uint32_t last_ids[GW_REC_COUNT];

/* Recent blobs by their 64-bit hash, so that memory stays fixed however many there are. */
static struct recent {
    uint64_t hash;
    uint32_t id;
} recent_blobs[4096];

void gw_definitions_reset(void)
{
    /* Ids go on counting, so that one from before the fork can't name a new object. */
    memset(recent_blobs, 0, sizeof recent_blobs);
}

uint32_t gw_new_id(enum gw_record_type type)
{
    _Atomic uint32_t *last = &last_ids[type == GW_REC_GPU_COMM ? GW_REC_COMM : type];
    if (atomic_load(last) >= GW_ID_MAX)
        return 0;
    uint32_t id = atomic_fetch_add(last, 1) + 1;
    return id <= GW_ID_MAX ? id : 0;
}

/* Tells the recorder whose counters to read. */
static void announce_gpu(uint64_t key)
{
    for (size_t i = 0; i < GW_HUB_GPUS; i++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&gw_hub->gpus[i], &found, key) || found == key)
            return;
    }
}

void gw_define(enum gw_record_type type, uint32_t id, const void *payload, size_t size)
{
    struct gw_thread *writer = gw_process_lock_or_count();
    if (!writer)
        return;
    gw_emit(writer, type, id, gw_now(), payload, size);
    if (type == GW_REC_WORLD) {
        atomic_store(&gw_hub->saw_mpi, 1);
        gw_launcher_keep_connection();
    }
    if (type == GW_REC_DEVICE)
        announce_gpu(gw_pci_key(payload));
    gw_process_unlock();
}

uint32_t gw_blob_locked(struct gw_thread *writer, const void *data, size_t size)
{
    static struct {
        struct gw_rec_blob head;
        char bytes[GW_BLOB_CHUNK];
    } chunk;
    uint64_t hash = gw_hash(0, data, size);
    struct recent *recent = &recent_blobs[hash % (sizeof recent_blobs / sizeof *recent_blobs)];
    if (recent->id && recent->hash == hash)
        return recent->id;

    uint32_t id = gw_new_id(GW_REC_BLOB);
    size_t done = 0;
    do {
        size_t part = size - done < GW_BLOB_CHUNK ? size - done : GW_BLOB_CHUNK;
        size_t padded = (part + 7) / 8 * 8;
        chunk.head.size = part;
        if (part)
            memcpy(chunk.bytes, (const char *)data + done, part);
        memset(chunk.bytes + part, 0, padded - part);
        if (!id || !gw_emit(writer, GW_REC_BLOB, id, gw_now(), &chunk, GW_SIZE_BLOB + padded))
            return 0;
        done += part;
    } while (done < size);
    *recent = (struct recent){hash, id};
    return id;
}

uint32_t gw_blob(const void *data, size_t size)
{
    struct gw_thread *writer = gw_process_lock();
    if (!writer)
        return 0;
    uint32_t id = gw_blob_locked(writer, data, size);
    gw_process_unlock();
    return id;
}

uint32_t gw_text(const char *text)
{
    return text ? gw_blob(text, strlen(text)) : 0;
}

void gw_note(const char *name, const struct gw_note *note)
{
    GW_DEFINE(NOTE, 0, gw_text(name), gw_text(note->subject), gw_text(note->cause),
              .number = note->number, .count = note->count);
}
