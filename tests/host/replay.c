/* replay.c - unwinds the dumps of dumper.c on any machine, and holds the frames against the truth
 */
#include <stdio.h>

#include "symbols/unwind.h"
#include "tests/host/dump.h"

static struct dump dump;

static size_t read_dump(pid_t pid, uint64_t address, void *data, size_t size)
{
    (void)pid;
    for (const struct dump_range *at = dump.ranges; at < dump.ranges + dump.range_count; at++)
        if (address - at->start < at->size) {
            size = GW_MIN(size, at->start + at->size - address);
            memcpy(data, at->bytes + (address - at->start), size);
            return size;
        }
    return 0;
}

/* Of a blocked thread's first caller, only the function may be known, and its stack may be cut. */
static bool is_true(const struct gw_code *code, const struct gw_frames *frames, bool is_blind)
{
    bool same = frames->whole ? frames->count == dump.caller_count + 1 : is_blind;
    for (size_t i = 1; same && i < frames->count; i++)
        same = is_blind && i == 1 ? gw_code_function(code, frames->at[i].pc - 1).start ==
                                        gw_code_function(code, *dump.callers - 1).start
                                  : frames->at[i].pc == dump.callers[i - 1];
    for (size_t i = 1; !same && i <= GW_MAX(frames->count - 1, dump.caller_count); i++)
        printf("%d %zu: %lx, truly %lx\n", is_blind, i, i < frames->count ? frames->at[i].pc : 0,
               dump.callers[i - 1]);
    return same;
}

int main(void)
{
    struct gw_modules modules = {0};
    struct gw_unwinder *unwinder = gw_unwinder_create();
    int tried[2] = {0}, wrong = 0, cut = 0;
    while (fread(&dump, sizeof dump, 1, stdin) == 1) {
        gw_space space = {0};
        for (const struct dump_module *at = dump.modules; at < dump.modules + dump.module_count;
             at++)
            gw_space_add(&space, (struct gw_mapping){at->start, at->start + at->size, at->offset,
                                                     gw_module_id(&modules, at->path)});
        struct gw_code code = {&modules, &space, EM_AARCH64, 0, read_dump};
        struct gw_snapshot snapshot = {.stack = dump.ranges->bytes, dump.ranges->size};
        memcpy(snapshot.registers, dump.registers, sizeof dump.registers);
        for (uint64_t is_blind = 0; is_blind <= dump.is_blocked; is_blind++) {
            struct gw_frames frames;
            gw_unwind(unwinder, &code, &snapshot, &frames);
            tried[is_blind]++;
            cut += !frames.whole;
            wrong += !is_true(&code, &frames, is_blind);
            snapshot.registers[0] = snapshot.registers[1] = 0;
        }
        free(space.at);
    }
    printf("%d stacks with all registers and %d with two: %d wrong, %d cut\n", tried[0], tried[1],
           wrong, cut);
    return wrong || cut > tried[1] / 3 || tried[0] < 30 || tried[1] < 10;
}
