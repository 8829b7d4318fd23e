/* events.c - the chunks of an event file, and its records of varying length */
#include "archive/convert/events.h"

#include <fcntl.h>
#include <unistd.h>

#include "util/file.h"

void gw_event_file_open(struct gw_event_file *file, char *path)
{
    *file = (struct gw_event_file){gw_realloc(NULL, GW_EVENT_CHUNK, 1), .path = path};
    file->at = file->chunk + GW_CHUNK_HEADER_BYTES;
    if ((file->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) < 0)
        gw_die("can't write the OTF2 archive: %m (%s)", path);
}

static void write_chunk(struct gw_event_file *file, size_t size)
{
    file->chunk[0] = GW_OTF2_ChunkHeader;
    file->chunk[1] = GW_LITTLE_ENDIAN;
    gw_pack_field(gw_pack_field(file->chunk + 2, 'T', file->events_before + 1), 'T', file->events);
    if (!gw_write_all(file->fd, file->chunk, size))
        gw_die("can't write the OTF2 archive: %m (%s)", file->path);
}

void gw_event_file_turn(struct gw_event_file *file)
{
    memset(file->at, 0, file->chunk + GW_EVENT_CHUNK - file->at);
    write_chunk(file, GW_EVENT_CHUNK);
    file->events_before = file->events;
    file->at = file->chunk + GW_CHUNK_HEADER_BYTES;
}

void gw_event_file_close(struct gw_event_file *file)
{
    *file->at++ = GW_OTF2_EndOfFile;
    *file->at++ = GW_OTF2_EndOfBuffer;
    write_chunk(file, file->at - file->chunk);
    if (close(file->fd))
        gw_die("can't write the OTF2 archive: %m (%s)", file->path);
    free(file->chunk);
    free(file->path);
}

static uint8_t *pack_record(uint8_t *at, uint8_t type, size_t length)
{
    *at++ = type;
    *at++ = GW_MIN(length, UINT8_MAX);
    return length < UINT8_MAX ? at : gw_pack_field(at, 'T', length);
}

uint8_t *gw_pack_attributes(uint8_t *at, struct gw_attributes *list)
{
    /* No attribute is shorter than 3 bytes, so the count takes 2 or 3. */
    at = pack_record(at, GW_OTF2_AttributeList, list->size + (list->count > UINT8_MAX ? 3 : 2));
    at = gw_pack_field(at, 'u', list->count);
    if (list->size <= sizeof(uint64_t)) /* most calls have only their site */
        memcpy(at, list->bytes, sizeof(uint64_t));
    else
        memcpy(at, list->bytes, list->size);
    at += list->size;
    list->count = list->size = 0;
    return at;
}

void gw_event_metric(struct gw_event_file *file, struct gw_attributes *list, uint64_t time,
                     OTF2_MetricRef metric, double value)
{
    gw_event_write(file, list, time, GW_OTF2_Metric, "ubbU",
                   (uint64_t[]){metric, 1, OTF2_TYPE_DOUBLE, gw_bits_of(value)});
}

void gw_event_program_begin(struct gw_event_file *file, struct gw_attributes *list, uint64_t time,
                            const OTF2_StringRef *words, uint32_t count)
{
    uint8_t *body = gw_zalloc(count + 3, 1 + sizeof *words);
    uint8_t *end = gw_pack_field(gw_pack_field(body, 'u', *words), 'u', count - 1);
    for (uint32_t i = 1; i < count; i++)
        end = gw_pack_field(end, 'u', words[i]);
    size_t length = end - body;
    uint8_t *at =
        pack_record(gw_event_begin(file, list, time, length), GW_OTF2_ProgramBegin, length);
    file->at = mempcpy(at, body, length);
    free(body);
}
