/* journal.c - a fuzz target: any bytes as a journal, through conversion and merge */
#include "journal.h"

#include <unistd.h>

#include "archive/convert.h"
#include "archive/merge/writers.h"
#include "util/file.h"
#include "util/hash.h"

/* Larger jobs are legal, and only slow. */
enum { MOST_RANKS = 64, MOST_SECONDS = 1000 };

size_t fuzz_merged;

/* Otherwise nearly every change would end at its block's checksum. */
static void mend_checksums(uint8_t *bytes, size_t size)
{
    struct gw_block_head head;
    for (size_t at = sizeof(struct gw_file_head); at + sizeof head <= size;
         at += sizeof head + head.size) {
        memcpy(&head, bytes + at, sizeof head);
        if (head.size > size - at - sizeof head)
            return;
        head.checksum = gw_hash(gw_pair(head.kind, head.id), bytes + at + sizeof head, head.size);
        memcpy(bytes + at, &head, sizeof head);
    }
}

static bool small(const struct gw_part *part)
{
    bool fits = part->head.identity.size <= MOST_RANKS &&
                part->head.end - part->head.begin < MOST_SECONDS * GW_NS_PER_S;
    GW_EACH (process, part->processes)
        fits &= process->world.size <= MOST_RANKS;
    GW_EACH (comm, part->comms)
        fits &= comm->size <= MOST_RANKS;
    return fits;
}

/* The part goes in twice, the second time as a peer on another clock, so that matching runs. */
static void merge(const char *folder, bool write_files)
{
    struct gw_error error = {0};
    struct gw_job *job = gw_job_create(folder, &error);
    for (int copy = 0; copy < 2; copy++) {
        struct gw_part part;
        if (!gw_part_load(&part, GW_PATH("%s/part", folder)) || !small(&part)) {
            gw_part_free(&part);
            break;
        }
        part.head.identity.rank ^= copy;
        part.head.identity.clock_domain ^= copy;
        GW_EACH (process, part.processes)
            process->world.rank =
                process->world.size ? (process->world.rank + copy) % process->world.size : 0;
        gw_job_add(job, &part, GW_PATH("%s/part", folder));
    }
    if (job->inputs.all.count && gw_job_build(job, 1000, &error)) {
        free(gw_summarise(job, &error));
        if (write_files && gw_write_otf2(job, folder, "trace", "", &error))
            gw_write_hdf5(job, GW_PATH("%s/trace.h5", folder), &error);
        fuzz_merged++;
    }
    if (gw_failed(&error))
        gw_die("%s", error.text);
    gw_job_destroy(job);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *temporary = getenv("TMPDIR");
    const char *folder = GW_PATH("%s/gpuwrap-fuzz-%d", temporary ? temporary : "/tmp", getpid());
    const char *path = GW_PATH("%s/journal", folder);
    uint8_t *bytes = memcpy(gw_zalloc(size, 1), data, size);
    mend_checksums(bytes, size);
    gw_remove_tree(folder); /* a killed run's, that had this pid */
    if (!gw_make_folders(folder) || !gw_write_file(path, bytes, size))
        abort();
    if (!gw_convert(path, GW_PATH("%s/part", folder), true, &(struct gw_error){0}))
        abort();
    /* The two libraries take most of the time, and are not what is being tested. */
    merge(folder, gw_hash(0, data, size) % 16 == 0);
    gw_remove_tree(folder);
    free(bytes);
    return 0;
}

/* Giving up is a finding too, which libFuzzer would take for a clean exit. */
_Noreturn void __wrap__exit(int status)
{
    (void)status;
    abort();
}
