/* long_run.c - writes the journal that a recorder would for a run of any length
 *
 *     long-run JOURNAL HOURS
 *
 * The rank uses half a core, reads 1,000 bytes a second, and has a byte of memory for each second
 * that it has run. The node receives 10 bytes a second. */
#include "journal/counters.h"

#define ADD(kind, id, ...)                                                                         \
    gw_blocks_add(&journal, GW_BLOCK_##kind, id, &(__VA_ARGS__), sizeof(__VA_ARGS__))
#define OF_RANK(id) values[GW_COUNTER_##id - GW_COUNTER_CPU_USE]

static struct gw_moment moment(int64_t ns)
{
    int64_t now = GW_NS_PER_S + ns;
    return (struct gw_moment){now, now, now, 1600000000 * GW_NS_PER_S + ns};
}

int main(int argc, char **argv)
{
    const int64_t interval = 100 * GW_NS_PER_MS;
    struct gw_block_writer journal;
    if (argc != 3 || !gw_blocks_create(&journal, argv[1], GW_JOURNAL_MAGIC, GW_JOURNAL_VERSION))
        return 1;
    int64_t length = strtod(argv[2], NULL) * 3600 * GW_NS_PER_S;
    ADD(IDENTITY, 0,
        (struct gw_identity){
            .clock_domain = 1, .size = 1, .expected = 1, .host = "node", .name = "trace"});
    ADD(INTERVALS, 0, (struct gw_intervals){interval, 0});
    ADD(MOMENT, 0, (struct gw_moment[]){moment(0)});
    ADD(PROCESS, 1, (struct gw_process_start){moment(0).ticks, 100, -1});
    for (int64_t now = 0, step; now < length;) {
        step = gw_counter_step(interval, now);
        now += step;
        struct gw_sample rank = gw_sample_empty(GW_SCOPE_RANK, moment(now).ticks + 100000);
        struct gw_sample node = gw_sample_empty(GW_SCOPE_NODE, rank.ticks);
        for (int i = 0; i < GW_SAMPLE_VALUES; i++)
            rank.values[i] = 1;
        rank.OF_RANK(CPU_USE) = 0.5;
        rank.OF_RANK(MEMORY) = now / 1e9;
        rank.OF_RANK(READ) = step / 1e6;
        node.values[0] = step / 1e8;
        ADD(SAMPLE, 1, rank);
        ADD(SAMPLE, 0, node);
        ADD(MOMENT, 0, (struct gw_moment[]){moment(now + 200000)});
    }
    ADD(PROCESS_END, 1, (struct gw_process_end){moment(length + 300000).ticks, 0, 0});
    ADD(MOMENT, 0, (struct gw_moment[]){moment(length + 400000)});
    gw_blocks_add(&journal, GW_BLOCK_END, 0, NULL, 0);
    return !gw_blocks_close(&journal);
}
