/* nodes.c - the files in which a node's recorders keep their latest digests */
#include "live/nodes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "journal/admission.h"
#include "journal/folder.h"

enum { LEAST_CAPACITY = 2048 };
#define MOST_FILE_BYTES (INT64_C(1) << 30)

static const char *const suffixes[] = {[GW_STATUS_FILE] = "status", [GW_TOTALS_FILE] = "totals"};

struct extent {
    char magic[sizeof GW_NODE_MAGIC];
    uint32_t capacity; /* of what follows */
    int32_t rank;
    uint64_t sequence;
    uint32_t size, is_last;
    uint64_t checksum; /* of all the above, and of the digest */
};

static uint64_t checksum_of(const struct extent *extent, const void *digest)
{
    return gw_hash(gw_hash(0, extent, offsetof(struct extent, checksum)), digest, extent->size);
}

/* Containers on two nodes may have one host name. */
static uint64_t node_of(const struct gw_identity *identity)
{
    return gw_hash_text(identity->clock_domain, identity->host) >> 1;
}

static const char *path_of(struct gw_path *path, const char *directory,
                           const struct gw_identity *identity, enum gw_node_file file)
{
    return gw_path_format(path, GW_NODES_FOLDER "/%" PRIu64 ".%s", directory, node_of(identity),
                          suffixes[file]);
}

/* ---- Writing ---- */

bool gw_node_slot_open(struct gw_node_slot *slot, const char *directory,
                       const struct gw_identity *identity, enum gw_node_file file)
{
    struct gw_path path;
    mkdir(GW_PATH(GW_NODES_FOLDER, directory), 0777);
    *slot = (struct gw_node_slot){open(path_of(&path, directory, identity, file),
                                       O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666),
                                  .rank = identity->rank};
    return slot->fd >= 0;
}

/* In one call, so that no other recorder's extent gets in between. Returns its offset, or -1. */
static off_t append(int fd, const void *data, size_t size)
{
    fcntl(fd, F_SETFL, O_APPEND);
    ssize_t written = write(fd, data, size);
    int cause = written < 0 ? errno : ENOSPC;
    off_t end = lseek(fd, 0, SEEK_CUR);
    fcntl(fd, F_SETFL, 0);
    errno = cause;
    return written == (ssize_t)size ? end - (off_t)size : -1;
}

bool gw_node_slot_write(struct gw_node_slot *slot, const gw_byte_list *digest, bool is_last)
{
    __typeof__(*slot->extents) *place = &slot->extents[slot->sequence % 2];
    bool fits = place->capacity && digest->count <= place->capacity;
    size_t capacity =
        fits ? place->capacity : GW_MAX(digest->count * (is_last ? 1 : 2), LEAST_CAPACITY);
    struct extent head = {GW_NODE_MAGIC,  capacity,      slot->rank,
                          slot->sequence, digest->count, .is_last = is_last};
    head.checksum = checksum_of(&head, digest->count ? digest->at : "");
    size_t size = sizeof head + (fits ? digest->count : capacity);
    char *bytes = memcpy(gw_zalloc(size, 1), &head, sizeof head);
    if (digest->count)
        memcpy(bytes + sizeof head, digest->at, digest->count);
    off_t offset = !fits ? append(slot->fd, bytes, size)
                   : pwrite(slot->fd, bytes, size, place->offset) == (ssize_t)size
                       ? (off_t)place->offset
                       : -1;
    free(bytes);
    if (offset < 0)
        return false;
    *place = (__typeof__(*place)){offset, capacity};
    slot->sequence++;
    /* NFS sends what was written when any descriptor of the file is closed. */
    int twin = fcntl(slot->fd, F_DUPFD_CLOEXEC, 0);
    return twin < 0 || !close(twin);
}

void gw_node_slot_close(struct gw_node_slot *slot)
{
    if (slot->fd >= 0)
        close(slot->fd);
    slot->fd = -1;
}

/* ---- Reading ---- */

struct latest {
    struct extent head;
    const char *digest; /* NULL if none of the recorder's extents is whole */
};
typedef GW_VEC(struct latest) latest_list;

/* Returns the file's content, into which `found` points. */
static char *find_latest(const char *path, latest_list *found)
{
    int64_t known = GW_MIN(GW_MAX(gw_own_size(path), 0), MOST_FILE_BYTES);
    char *content = gw_realloc(NULL, known + 1, 1);
    ssize_t size = known ? gw_read_file(path, content, known) : 0;
    const char *end = content + GW_MAX(size, 0);
    struct gw_map by_rank = {0};
    struct extent head;
    for (const char *at = content; (at = memmem(at, end - at, GW_NODE_MAGIC, sizeof head.magic)) &&
                                   (size_t)(end - at) >= sizeof head;) {
        memcpy(&head, at, sizeof head);
        at += sizeof head;
        bool is_whole = head.size <= head.capacity && head.size <= end - at &&
                        checksum_of(&head, at) == head.checksum;
        uint32_t index =
            GW_FIND_OR_PUSH(&by_rank, (uint32_t)head.rank, *found, {.head.rank = head.rank});
        struct latest *own = &found->at[index];
        if (is_whole && (!own->digest || head.sequence > own->head.sequence))
            *own = (struct latest){head, at};
        at += is_whole ? head.size : 0;
    }
    gw_map_free(&by_rank);
    return content;
}

void gw_node_read(const char *path, struct gw_node_census *census, gw_digest_sink *sink,
                  void *context)
{
    latest_list found = {0};
    struct gw_digest digest = {0};
    char *content = find_latest(path, &found);
    GW_EACH (own, found) {
        census->all++;
        census->ended += own->digest && own->head.is_last;
        if (!sink || (own->digest && !own->head.size))
            continue;
        if (own->digest && gw_digest_load(&digest, own->digest, own->head.size))
            sink(context, &digest, path);
        else
            census->unreadable++;
    }
    gw_digest_free(&digest);
    GW_FREE_ALL(content, found.at);
}

struct gw_node_census gw_nodes_read(const char *directory, enum gw_node_file file,
                                    gw_digest_sink *sink, void *context)
{
    struct gw_node_census census = {0};
    glob_t paths = gw_glob(GW_PATH(GW_NODES_FOLDER, directory), GW_PATH("*.%s", suffixes[file]));
    for (size_t i = 0; i < paths.gl_pathc; i++)
        gw_node_read(paths.gl_pathv[i], &census, sink, context);
    globfree(&paths);
    return census;
}

/* ---- The list of active nodes ---- */

static const char *entry_of(struct gw_path *path, const char *directory,
                            const struct gw_identity *identity)
{
    return gw_path_format(path, GW_ACTIVE_FOLDER "/%" PRIu64, directory, node_of(identity));
}

static bool enter_node(const char *directory, const struct gw_identity *identity)
{
    struct gw_path entry;
    /* A node that is leaving may remove the folder between our two steps. */
    for (int tries = 0; tries < 100 && gw_make_folders(GW_PATH(GW_ACTIVE_FOLDER, directory));
         tries++) {
        if (gw_write_file(entry_of(&entry, directory, identity), "", 0) || errno == EEXIST)
            return true;
        if (errno != ENOENT && errno != ESTALE)
            break;
    }
    return false;
}

/* Whether the node has that rank; with -1, whether any of its recorders has yet to end. */
static bool node_has(const char *directory, const struct gw_identity *identity, int32_t rank)
{
    struct gw_path path;
    latest_list found = {0};
    free(find_latest(path_of(&path, directory, identity, GW_STATUS_FILE), &found));
    bool has = false;
    GW_EACH (own, found)
        has |= rank < 0 ? !own->head.is_last : own->head.rank == rank;
    free(found.at);
    return has;
}

enum gw_claim gw_nodes_register(const char *directory, const struct gw_identity *identity,
                                struct gw_node_slot *status)
{
    enum gw_claim claim = gw_folder_enter(directory, identity, GW_SUMMARY_MODE);
    if (claim != GW_CLAIM_WON)
        return claim;
    if (node_has(directory, identity, identity->rank)) {
        if (!gw_folder_has_active(directory))
            gw_admission_close(directory);
        return GW_CLAIM_LOST;
    }
    if (gw_node_slot_open(status, directory, identity, GW_STATUS_FILE) &&
        gw_node_slot_write(status, &(gw_byte_list){0}, false) && enter_node(directory, identity))
        return claim;
    int cause = errno;
    gw_node_slot_close(status);
    errno = cause;
    return GW_CLAIM_FAILED;
}

bool gw_nodes_leave(const char *directory, const struct gw_identity *identity)
{
    struct gw_path entry;
    if (node_has(directory, identity, -1))
        return false;
    gw_own_unlink(entry_of(&entry, directory, identity), gw_own_is_empty);
    /* A rank that has just come may have found the entry still there. */
    if (node_has(directory, identity, -1) && enter_node(directory, identity))
        return gw_nodes_leave(directory, identity);
    return !rmdir(GW_PATH(GW_ACTIVE_FOLDER, directory));
}
