/* processes.c - which of a journal's processes enter the part, and which count as one rank */
#include "archive/convert/processes.h"

static uint32_t add_to_part(struct gw_part *part, const struct gw_journal_process *source,
                            const struct gw_listed_process *listed)
{
    return GW_PUSH(
        part->processes,
        {.begin = listed->begin,
         .end = listed->end,
         .pid = source->start.pid,
         .status = source->end.status,
         .command = gw_intern(&part->strings, source->command.data, source->command.size),
         .lost_from = GW_NO_TIME,
         .unbroken_until = INT64_MAX,
         .own_rank = GW_MAX(source->start.rank, -1),
         .attempt = source->attempt,
         .command_id = source->command_id,
         .affinity =
             gw_intern_text(&part->strings, source->affinity.data ? source->affinity.data : "")});
}

static bool has_world(struct gw_journal *journal, const struct gw_journal_process *process)
{
    GW_EACH (index, process->rings) {
        struct gw_cursor cursor = {journal, .ring = &journal->rings.at[*index]};
        for (struct gw_record record;
             cursor.ring->use == GW_RING_DEFINITIONS && gw_cursor_next(&cursor, &record);)
            if (record.type == GW_REC_WORLD)
                return true;
    }
    return false;
}

/* As the merge will give out ranks: MPI's, else an inner launcher's, else that of the first MPI
 * process or, with none, of the first other one. */
static void choose_leaders(struct gw_journal *journal, struct gw_process_list *list)
{
    struct gw_listed_process *end = list->at + journal->processes.count;
    struct gw_map by_rank = {0};
    uint32_t unranked = GW_NONE; /* the leader of those with no rank of their own */
    for (struct gw_listed_process *p = list->at; p < end; p++) {
        const struct gw_journal_process *source = &journal->processes.at[p - list->at];
        if (p->is_kept && has_world(journal, source)) {
            gw_map_set(&by_rank, source->start.rank, p->leader = p->index);
            unranked = GW_MIN(unranked, p->index);
        }
    }
    list->node_leader = unranked == GW_NONE ? 0 : unranked;
    for (struct gw_listed_process *p = list->at; p < end; p++) {
        int32_t rank = journal->processes.at[p - list->at].start.rank;
        if (!p->is_kept || p->leader != GW_NONE)
            continue;
        p->leader = rank >= 0 ? gw_map_get(&by_rank, rank) : unranked;
        if (p->leader == GW_NONE)
            gw_map_set(&by_rank, rank, p->leader = p->index);
        if (rank < 0)
            unranked = p->leader;
    }
    for (struct gw_listed_process *p = list->at; p < end; p++)
        if (!p->is_kept)
            p->index = p->leader = unranked == GW_NONE ? 0 : unranked;
    gw_map_free(&by_rank);
}

struct gw_process_list gw_processes_list(struct gw_journal *journal,
                                         const struct gw_local_clock *clock, struct gw_part *part)
{
    if (!journal->processes.count)
        GW_PUSH(journal->processes,
                {.start = {journal->moments.at->ticks, -1, -1}, .end.status = -1});
    struct gw_process_list list = {.at = gw_zalloc(journal->processes.count, sizeof *list.at)};
    part->head.status = -1;
    for (size_t i = 0; i < journal->processes.count; i++) {
        const struct gw_journal_process *source = &journal->processes.at[i];
        struct gw_listed_process *p = &list.at[i];
        p->is_kept = source->rings.count || (p == list.at && !journal->rings.count);
        /* The news of its end may be in a journal that lacks its last records. */
        p->has_end = source->end.ticks && source->end.ticks <= GW_LAST(journal->moments).ticks;
        p->begin = gw_local_time(clock, source->start.ticks);
        p->end =
            p->has_end ? GW_MAX(p->begin, gw_local_time(clock, source->end.ticks)) : clock->end;
        p->index = p->is_kept ? add_to_part(part, source, p) : GW_NONE;
        p->leader = GW_NONE;
        part->head.status = GW_MAX(part->head.status, source->end.status);
    }
    choose_leaders(journal, &list);
    return list;
}
