/* accounts.c - the columns of the regular series, and which processes count as one rank */
#include "archive/convert/converter.h"

/* Columns end where REALTIME passes a multiple of the step. */
static void lay_out_columns(struct gw_converter *c)
{
    struct gw_part_head *head = &c->part.head;
    int64_t step = gw_counter_step(c->journal.intervals.counters, head->end - head->begin);
    head->counter_step = step;
    if (!step)
        return;
    gw_fit to_local = gw_fit_inverse(&c->part.real);
    int64_t real = gw_fit_at(&c->part.real, head->begin) / step * step;
    GW_PUSH(c->counters.edges, gw_fit_at(&to_local, real));
    while (c->counters.edges.count <= GW_MOST_SAMPLES + 1 && real < GW_TIME_LIMIT) {
        int64_t edge = gw_fit_at(&to_local, real += step);
        if (edge > head->end || edge <= GW_LAST(c->counters.edges))
            break;
        GW_PUSH(c->counters.edges, edge);
    }
    free(to_local.at);
}

size_t gw_column_at(struct gw_counter_state *state, int64_t time)
{
    const int64_t *edges = state->edges.at;
    size_t low = state->recent, high = state->edges.count;
    if ((low == high || time <= edges[low]) && (!low || time > edges[low - 1]))
        return low;
    for (low = 0; low < high;) {
        size_t middle = (low + high) / 2;
        if (edges[middle] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return state->recent = low;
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

static uint32_t open_account(struct gw_counter_state *state, size_t source)
{
    return state->account_of[source] =
               GW_PUSH(state->accounts, {state->part_process_of[source], .first = SIZE_MAX});
}

/* As the merge will give out ranks: MPI's, else an inner launcher's, else that of the first MPI
 * process or, with none, of the first other one. */
static void assign_accounts(struct gw_converter *c, const bool *is_kept)
{
    struct gw_counter_state *state = &c->counters;
    size_t count = c->journal.processes.count;
    struct gw_map by_rank = {0};
    uint32_t leader = GW_NONE;
    for (size_t i = 0; i < count; i++) {
        const struct gw_journal_process *process = &c->journal.processes.at[i];
        state->account_of[i] = GW_NONE;
        if (!is_kept[i] || !has_world(&c->journal, process))
            continue;
        gw_map_set(&by_rank, process->start.rank, open_account(state, i));
        leader = 0;
    }
    for (size_t i = 0; i < count; i++) {
        int32_t rank = c->journal.processes.at[i].start.rank;
        if (!is_kept[i] || state->account_of[i] != GW_NONE)
            continue;
        state->account_of[i] = rank >= 0 ? gw_map_get(&by_rank, rank) : leader;
        if (state->account_of[i] == GW_NONE)
            gw_map_set(&by_rank, rank, open_account(state, i));
        if (rank < 0)
            leader = state->account_of[i];
    }
    for (size_t i = 0; i < count; i++)
        if (!is_kept[i]) {
            state->account_of[i] = leader == GW_NONE ? 0 : leader;
            state->part_process_of[i] = state->accounts.at[state->account_of[i]].process;
        }
    gw_map_free(&by_rank);
}

void gw_accounts_open(struct gw_converter *c, const bool *is_kept)
{
    struct gw_counter_state *state = &c->counters;
    size_t count = c->journal.processes.count;
    state->account_of = gw_zalloc(count, sizeof(uint32_t));
    state->part_process_of = gw_zalloc(count, sizeof(uint32_t));
    for (size_t i = 0, kept = 0; i < count; kept += is_kept[i++])
        state->part_process_of[i] = kept;
    lay_out_columns(c);
    assign_accounts(c, is_kept);
    GW_EACH (process, c->journal.processes) {
        struct gw_account *account =
            &state->accounts.at[state->account_of[process - c->journal.processes.at]];
        int64_t end = process->end.ticks ? gw_local_time(c, process->end.ticks) : c->part.head.end;
        size_t first = gw_column_at(state, gw_local_time(c, process->start.ticks) + 1);
        size_t last = gw_column_at(state, end + 1);
        /* Column 0 ends before the journal begins. */
        account->first = GW_MIN(account->first, GW_MAX(first, 1));
        account->last = GW_MAX(account->last, GW_MAX(last, account->first));
    }
}

void gw_accounts_free(struct gw_counter_state *state)
{
    GW_EACH (account, state->accounts) {
        for (int i = 0; i < GW_DERIVED_COUNT; i++)
            free(account->derived[i]);
        free(account->blind);
    }
    free(state->accounts.at);
    free(state->edges.at);
    free(state->account_of);
    free(state->part_process_of);
    free(state->gpu_runs.at);
    gw_intern_free(&state->known);
    gw_intern_free(&state->instructions);
}
