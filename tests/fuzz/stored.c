/* stored.c - stored journal|summary|nodes DIR FIRST COUNT: reading mangled copies of a job's files
 *
 * Each trial, which its number seeds, changes the files below their checksums and compression. A
 * child then reads the copy, which is ./mangled. It may refuse, but not crash or hang. */
#include <fcntl.h>
#include <jansson.h>
#include <sys/wait.h>
#include <unistd.h>

#include "journal.h"
#include "journal/folder.h"
#include "journal/stream.h"
#include "live/nodes.h"
#include "options/options.h"
#include "tests/unit/random.h"
#include "util/squeeze.h"
#include "window/cut.h"
#include "window/edges.h"

#define COPY "mangled"
enum { MOST_BYTES = 4 << 20, PATIENCE_S = 60, NOT_READ = 3 };

/* Or a finding would look like a refusal. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "abort_on_error=1:detect_leaks=0";
}
const char *__ubsan_default_options(void);
const char *__ubsan_default_options(void)
{
    return "abort_on_error=1:print_stacktrace=1";
}

static void change(char *bytes, size_t size)
{
    static const uint64_t extremes[] = {0,        1,         2,          UINT32_MAX, INT32_MAX,
                                        1u << 31, INT64_MAX, UINT64_MAX, 1ull << 52, 1ull << 63};
    size_t at = size ? random_below(size) : 0, width = 4 << random_below(2), word = at / 4 * 4;
    if (size && (word + width > size || !random_below(3)))
        bytes[at] = (char)random_below(256);
    else if (size && random_below(2))
        memcpy(bytes + word, &extremes[random_below(GW_LENGTH(extremes))], width);
    else if (size)
        memmove(bytes + word, bytes + random_below(size - width + 1) / 4 * 4, width);
}

static gw_byte_list content_of(const char *path)
{
    gw_byte_list content = {0};
    ssize_t size = gw_read_file(path, GW_RESERVE(content, MOST_BYTES), MOST_BYTES);
    if (size < 0)
        gw_die("can't read %s: %m", path);
    content.count = size;
    return content;
}

/* Now and then, as a bad disk would. */
static void damage(const char *path)
{
    if (random_below(8))
        return;
    gw_byte_list content = content_of(path);
    change(content.at, content.count);
    unlink(path);
    gw_write_file(path, content.at, random_below(2) ? content.count : random_below(content.count));
    free(content.at);
}

/* ---- Journals ---- */

static void change_blocks(gw_byte_list *pack, const void *data, size_t size, uint64_t odds)
{
    struct gw_block_writer blocks = {.fd = GW_UNCHECKED}, changed = {.fd = GW_UNCHECKED};
    struct gw_block_walk walk = {.blocks = &blocks};
    if (!gw_blocks_unpack(data, size, &blocks))
        gw_die("the seed has a bad pack");
    for (struct gw_block block; gw_blocks_walk(&walk, &block);) {
        for (size_t tries = 1 + block.size / 512; tries--;)
            if (!random_below(odds))
                change((char *)block.data, block.size);
        block.id ^= random_below(16 * odds) ? 0 : 1 + random_below(3);
        block.kind = random_below(16 * odds) ? block.kind : random_below(GW_BLOCK_END_COUNTS + 2);
        gw_blocks_add(&changed, block.kind, block.id, block.data, block.size);
    }
    gw_blocks_pack(&changed, pack);
    GW_FREE_ALL(blocks.held.at, changed.held.at, walk.copy.at);
}

static void change_frames(gw_byte_list *pack, const char *data, size_t size)
{
    gw_byte_list plain = {0};
    for (size_t used; (used = gw_unsqueeze(data, size, MOST_BYTES, &plain)); plain.count = 0) {
        if (random_below(2))
            change(plain.at, plain.count);
        gw_squeeze(plain.at, plain.count, pack);
        data += used;
        size -= used;
    }
    free(plain.at);
}

static void mangle_journal(struct gw_block_reader *from, struct gw_block_writer *to)
{
    uint64_t standing = 0, odds = 4 << random_below(7);
    for (gw_byte_list block = {0}; gw_blocks_next(from); free(block.at)) {
        uint32_t kind = from->head.kind;
        block = (gw_byte_list){0};
        if (kind == GW_BLOCK_KEY_FRAME) {
            struct gw_key_frame head = *(const struct gw_key_frame *)(void *)from->data;
            head.offset = to->bytes;
            head.standing = standing;
            GW_APPEND(block, &head, sizeof head);
        } else if (kind == GW_BLOCK_STANDING_PACK) {
            GW_APPEND(block, &standing, sizeof standing);
            standing = to->bytes;
        } else if (kind != GW_BLOCK_PACK) {
            GW_APPEND(block, from->data, from->head.size);
        }
        size_t head = block.count, rest = from->head.size - head;
        if (!random_below(4 * odds))
            change(block.at, head);
        if (rest && !random_below(4 * odds))
            change_frames(&block, from->data + head, rest);
        else if (rest)
            change_blocks(&block, from->data + head, rest, odds);
        gw_blocks_add(to, kind, from->head.id, block.at, block.count);
    }
}

/* ---- Job files ---- */

static json_t *odd_value(void)
{
    static const char values[] = "[null, true, 0, -1, 0.5, 4294967296, 9223372036854775807, 1e300, "
                                 "-1e300, \"\", \"%s\\n\", [], [null], [[]], {}, [{}]]";
    json_t *all = json_loads(values, 0, NULL);
    json_t *one = json_incref(json_array_get(all, random_below(json_array_size(all))));
    json_decref(all);
    return one;
}

static void change_members(json_t *json, uint64_t odds)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(json, next, key, value)
    {
        if (random_below(odds))
            change_members(value, odds);
        else if (random_below(4))
            json_object_set_new(json, key, odd_value());
        else
            json_object_del(json, key);
    }
    for (size_t index = 0; index < json_array_size(json); index++)
        if (random_below(odds))
            change_members(json_array_get(json, index), odds);
        else
            json_array_set_new(json, index, odd_value());
}

static void mangle_summary(struct gw_block_reader *from, struct gw_block_writer *to)
{
    for (uint64_t odds = 2 << random_below(6); gw_blocks_next(from);) {
        gw_byte_list text = {0}, lines = {0}, block = {0};
        gw_unsqueeze(from->data, from->head.size, MOST_BYTES, &text);
        GW_PUSH(text, 0);
        for (char *rest = text.at, *line; (line = strsep(&rest, "\n"));) {
            json_t *json = json_loads(line, 0, NULL);
            change_members(json, odds);
            char *changed = json ? json_dumps(json, JSON_COMPACT) : gw_format("%s", line);
            GW_APPEND(lines, changed, strlen(changed));
            if (rest)
                GW_PUSH(lines, '\n');
            json_decref(json);
            free(changed);
        }
        if (!random_below(8 * odds))
            change(lines.at, lines.count);
        gw_squeeze(lines.at, lines.count, &block);
        for (int copies = random_below(8 * odds) ? 1 : (int)random_below(3); copies--;)
            gw_blocks_add(to, from->head.kind, from->head.id, block.at, block.count);
        GW_FREE_ALL(text.at, lines.at, block.at);
    }
}

static void mangle_files(const char *seed, const char *pattern, const char *magic,
                         void (*mangle)(struct gw_block_reader *, struct gw_block_writer *))
{
    glob_t paths = gw_glob(seed, pattern);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        const char *copy = GW_PATH(COPY "%s", paths.gl_pathv[i] + strlen(seed));
        struct gw_block_reader from;
        struct gw_block_writer to;
        if (!gw_blocks_open(&from, paths.gl_pathv[i], magic, UINT32_MAX, &(struct gw_error){0}) ||
            !gw_blocks_create(&to, copy, magic, from.version))
            gw_die("can't copy %s", paths.gl_pathv[i]);
        mangle(&from, &to);
        gw_blocks_release(&from);
        gw_blocks_close(&to);
        damage(copy);
    }
    globfree(&paths);
}

/* ---- Nodes' files ---- */

static void mangle_digest(void *file, const struct gw_digest *seed, const char *path)
{
    (void)path;
    struct gw_digest d = *seed;
    struct gw_node_slot slot;
    gw_byte_list saved = {0}, changed = {0};
    uint64_t odds = 1 << random_below(4);
#define X(type, name)                                                                              \
    while (!random_below(1 + odds))                                                                \
        change((char *)d.name.at, d.name.count * sizeof(type));
    GW_DIGEST_TABLES(X)
#undef X
    size_t figures = offsetof(struct gw_digest_head, begin);
    if (!random_below(odds))
        change((char *)&d.head + figures, sizeof d.head - figures);
    if (!random_below(odds))
        change((char *)&d.head, offsetof(struct gw_digest_head, identity.launcher));
    d.head.written = random_below(4) ? gw_clock_ns(CLOCK_REALTIME) : d.head.written;
    gw_digest_save(&d, &saved);
    if (!random_below(2 * odds))
        change_frames(&changed, saved.at, saved.count);
    if (!gw_node_slot_open(&slot, COPY, &seed->head.identity, *(enum gw_node_file *)file) ||
        !gw_node_slot_write(&slot, changed.count ? &changed : &saved, seed->head.has_ended))
        gw_die("can't write a node's file: %m");
    gw_node_slot_close(&slot);
    GW_FREE_ALL(saved.at, changed.at);
}

static void mangle_nodes(const char *seed)
{
    for (enum gw_node_file file = GW_STATUS_FILE; file <= GW_TOTALS_FILE; file++)
        gw_nodes_read(seed, file, mangle_digest, &file);
    glob_t paths = gw_glob(COPY, "journals/nodes/*");
    for (size_t i = 0; i < paths.gl_pathc; i++)
        damage(paths.gl_pathv[i]);
    globfree(&paths);
}

/* ---- Reading. Each returns an exit status. ---- */

static void convert_one(const char *directory)
{
    glob_t paths = gw_glob(directory, "journals/*.journal");
    if (paths.gl_pathc) {
        gw_byte_list content = content_of(paths.gl_pathv[random_below(paths.gl_pathc)]);
        LLVMFuzzerTestOneInput((uint8_t *)content.at, content.count);
    }
}

static double seconds_of(const char *seed)
{
    struct gw_moment first;
    struct gw_stream stream;
    int64_t last = 0;
    const char *path = GW_RANK_PATH(seed, 0, GW_JOURNAL_SUFFIX);
    if (!gw_first_moment(path, &first, &(struct gw_error){0}) ||
        !gw_stream_open(&stream, path, &(struct gw_error){0}))
        gw_die("can't read %s", path);
    for (struct gw_block block; gw_stream_next(&stream, &block);)
        last = block.kind == GW_BLOCK_MOMENT ? ((const struct gw_moment *)block.data)->raw : last;
    gw_stream_close(&stream);
    return (double)(last - first.raw) / GW_NS_PER_S;
}

static int read_journals(const char *seed)
{
    double length = seconds_of(seed), from = random_between(0, length);
    struct gw_cut cut = {COPY, from, random_below(4) ? random_between(from, length) : -1,
                         random_below(4) ? NULL : "0", random_below(2)};
    if (!random_below(4))
        convert_one(COPY);
    if (!gw_make_folders(COPY "/window") ||
        !gw_cut_window(&cut, COPY "/window", &(struct gw_error){0}))
        return NOT_READ;
    convert_one(COPY "/window");
    return fuzz_merged ? 0 : NOT_READ;
}

static int read_totals(char *seed)
{
    switch (random_below(6)) {
    case 0:
        return gw_diff_command((char *[]){seed, COPY, NULL});
    case 1:
        return gw_export_command((char *[]){"--format", "csv,json,folded", COPY, NULL});
    case 2:
        return gw_jobs_command((char *[]){COPY, NULL});
    case 3:
        return gw_view_command((char *[]){COPY, NULL});
    default:
        return gw_report_command((char *[]){COPY, NULL});
    }
}

static int try(const char *kind, char *seed)
{
    bool is_journal = !strcmp(kind, "journal"), is_summary = !strcmp(kind, "summary");
    gw_make_folders(is_summary ? COPY : COPY "/journals");
    if (!is_summary)
        gw_write_file(GW_PATH(COPY "/journals/mode-%s", is_journal ? kind : "summary"), "", 0);
    if (is_journal) {
        mangle_files(seed, "journals/*.journal", GW_JOURNAL_MAGIC, mangle_journal);
        return read_journals(seed);
    }
    if (is_summary)
        mangle_files(seed, "*.summary", GW_JOB_FILE_MAGIC, mangle_summary);
    else
        mangle_nodes(seed);
    return is_summary || random_below(2) ? read_totals(seed)
                                         : gw_top_command((char *[]){"--once", COPY, NULL});
}

int main(int argc, char **argv)
{
    if (argc != 5)
        gw_usage_error("usage: stored journal|summary|nodes DIR FIRST COUNT");
    long first = strtol(argv[3], NULL, 10), count = strtol(argv[4], NULL, 10), read = 0;
    setenv("TMPDIR", COPY, true);
    for (long trial = first; trial < first + count; trial++) {
        int status;
        gw_remove_tree(COPY);
        if (!fork()) {
            dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
            dup2(open("stderr", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), STDERR_FILENO);
            alarm(PATIENCE_S);
            random_state = gw_hash_word(0, trial);
            _exit(try(argv[1], argv[2]));
        }
        /* A conversion or a merge that gives up is a finding too. */
        if (wait(&status) < 0 || !WIFEXITED(status) ||
            (!strcmp(argv[1], "journal") && WEXITSTATUS(status) == GW_EXIT_FAILURE)) {
            gw_byte_list said = content_of("stderr");
            gw_die("trial %ld has failed:\n%.*s", trial, (int)said.count, said.at);
        }
        read += !WEXITSTATUS(status);
    }
    printf("%ld of %ld mangled copies were read\n", read, count);
    return 0;
}
