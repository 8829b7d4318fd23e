/* blocks.c - files of checksummed blocks */
#include "journal/blocks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/file.h"
#include "util/hash.h"

enum { SMALL_BLOCK_BYTES = 4096, HELD_BYTES = 65536 };

static uint64_t checksum(const struct gw_block_head *head, const void *data)
{
    return gw_hash((uint64_t)head->kind << 32 | head->id, data, head->size);
}

static void put(struct gw_block_writer *writer, const void *data, size_t size)
{
    if (size && !writer->error && !gw_write_all(writer->fd, data, size))
        writer->error = errno;
}

bool gw_blocks_create(struct gw_block_writer *writer, const char *path, const char *magic,
                      uint32_t version)
{
    struct gw_file_head head = {.version = version};
    snprintf(head.magic, sizeof head.magic, "%s", magic);
    *writer = (struct gw_block_writer){
        .fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666), .bytes = sizeof head};
    if (writer->fd >= 0)
        GW_APPEND(writer->held, &head, sizeof head);
    return writer->fd >= 0;
}

static void append(struct gw_block_writer *writer, const void *data, size_t size)
{
    bool holds = size <= SMALL_BLOCK_BYTES || writer->fd < 0;
    writer->bytes += size;
    if (holds)
        GW_APPEND(writer->held, data, size);
    if (writer->fd >= 0 && (!holds || writer->held.count >= HELD_BYTES))
        gw_blocks_flush(writer);
    if (!holds)
        put(writer, data, size);
}

void gw_blocks_add(struct gw_block_writer *writer, uint32_t kind, uint32_t id, const void *data,
                   size_t size)
{
    struct gw_block_head head = {kind, id, size, 0};
    head.checksum = writer->fd == GW_UNCHECKED ? 0 : checksum(&head, data);
    append(writer, &head, sizeof head);
    append(writer, data, size);
}

void gw_blocks_add_all(struct gw_block_writer *writer, const struct gw_block_writer *from)
{
    append(writer, from->held.at, from->held.count);
}

void gw_blocks_flush(struct gw_block_writer *writer)
{
    put(writer, writer->held.at, writer->held.count);
    writer->held.count = 0;
}

bool gw_blocks_rewind(struct gw_block_writer *writer, uint64_t bytes)
{
    gw_blocks_flush(writer);
    if (lseek(writer->fd, 0, SEEK_CUR) < (off_t)bytes || ftruncate(writer->fd, bytes))
        return false;
    writer->error = lseek(writer->fd, bytes, SEEK_SET) < 0 ? errno : 0;
    writer->bytes = bytes;
    return true;
}

bool gw_blocks_close(struct gw_block_writer *writer)
{
    gw_blocks_flush(writer);
    if (close(writer->fd) && !writer->error)
        writer->error = errno;
    free(writer->held.at);
    writer->held.at = NULL;
    errno = writer->error;
    return !writer->error;
}

static bool read_at(const struct gw_block_reader *reader, uint64_t offset, void *data, size_t size)
{
    return pread(reader->fd, data, size, offset) == (ssize_t)size;
}

bool gw_blocks_open(struct gw_block_reader *reader, const char *path, const char *magic,
                    uint32_t version, struct gw_error *error)
{
    struct gw_file_head head;
    struct stat file;
    *reader =
        (struct gw_block_reader){.fd = open(path, O_RDONLY | O_CLOEXEC), .offset = sizeof head};
    if (reader->fd < 0 || fstat(reader->fd, &file))
        return gw_fail(error, "%m");
    reader->size = file.st_size;
    if (reader->size < sizeof head || !read_at(reader, 0, &head, sizeof head))
        return gw_fail(error, "it ends before its header does");
    if (strncmp(head.magic, magic, sizeof head.magic))
        return gw_fail(error, "its header is damaged, or it is another kind of file");
    reader->version = head.version;
    return (head.version && head.version <= version) ||
           gw_fail(error, "it has a format that only a later gpuwrap can read");
}

static bool read_block(struct gw_block_reader *reader, bool verifies)
{
    struct gw_block_head *head = &reader->head;
    uint64_t left = reader->size - reader->offset;
    reader->damaged =
        left >= sizeof *head &&
        (!read_at(reader, reader->offset, head, sizeof *head) || head->size > GW_BLOCK_MAX_BYTES);
    if (reader->damaged || left < sizeof *head || head->size > left - sizeof *head)
        return false;
    reader->data = (char *)GW_RESERVE(reader->buffer, head->size / 8 + 1);
    reader->damaged = !read_at(reader, reader->offset + sizeof *head, reader->data, head->size) ||
                      (verifies && checksum(head, reader->data) != head->checksum);
    if (reader->damaged)
        return false;
    reader->data[head->size] = 0;
    reader->offset += sizeof *head + head->size;
    return true;
}

bool gw_blocks_next(struct gw_block_reader *reader)
{
    return read_block(reader, true);
}

bool gw_blocks_again(struct gw_block_reader *reader, uint64_t offset)
{
    reader->offset = offset;
    return read_block(reader, false);
}

void gw_blocks_release(struct gw_block_reader *reader)
{
    if (reader->fd >= 0)
        close(reader->fd);
    free(reader->buffer.at);
    *reader = (struct gw_block_reader){.fd = -1};
}
