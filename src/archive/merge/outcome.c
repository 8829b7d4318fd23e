/* outcome.c - how a job ended, and whether its trace is whole */
#include "archive/merge/outcome.h"

#include <sys/wait.h>

#include "journal/notes.h"
#include "util/figure.h"

enum { SAMPLES_PER_TOLERATED_LOSS = 100 };

static void note_pauses(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                        struct gw_notes *notes)
{
    double paused = 0;
    GW_EACH (rank, ranks->recorded)
        paused += (double)ranks->processes.at[rank->leader].is->paused_ns / ranks->recorded.count;
    bool has_calls = false;
    GW_EACH (profile, inputs->profiles)
        has_calls |= profile->count > 0;
    if (paused && has_calls)
        GW_NOTES_ADD(notes, -1, RECORDING_PAUSED, .subject = GW_TIME(paused));
    else if (paused)
        GW_NOTES_ADD(notes, -1, ALL_CALLS_PAUSED);
}

/* Samples are a statistic, which a few more would not change. */
static void tolerate_lost_samples(const struct gw_inputs *inputs, struct gw_notes *notes)
{
    uint64_t kept = 0;
    GW_EACH (input, inputs->all)
        GW_EACH (location, input->part.locations)
            kept += location->kind == GW_LOCATION_STACKS ? location->events : 0;
    GW_EACH (note, notes->all)
        if (note->is.code == GW_NOTE_SAMPLES_DROPPED &&
            note->is.count < kept / SAMPLES_PER_TOLERATED_LOSS)
            note->is.code = GW_NOTE_FEW_SAMPLES_DROPPED;
}

static bool ends_recording(enum gw_note_code code)
{
    return code == GW_NOTE_RECORDING_STOPPED || code == GW_NOTE_JOURNAL_REST_LOST ||
           code == GW_NOTE_JOURNAL_ENDS_EARLY || code == GW_NOTE_JOURNAL_UNREADABLE ||
           code == GW_NOTE_PROCESSES_OUTLIVED;
}

struct gw_job_outcome gw_outcome_judge(const struct gw_inputs *inputs, const struct gw_ranks *ranks,
                                       struct gw_notes *notes)
{
    struct gw_job_outcome is = {0};
    GW_EACH (input, inputs->all) {
        int status = input->part.head.status;
        is.failed |= status > 0;
        is.cut_off |= status < 0 || WIFSIGNALED(status);
        GW_EACH (call, input->part.open_calls)
            is.cut_off |= call->on_master && !gw_process_of(ranks, input, call->process)->replaced;
    }
    note_pauses(inputs, ranks, notes);
    tolerate_lost_samples(inputs, notes);
    bool lost = ranks->missing.count && !ranks->chosen;
    is.ends_early = is.cut_off;
    GW_EACH (note, notes->all) {
        lost |= gw_note_is_loss(note->is.code);
        bool died = note->is.code == GW_NOTE_CHILD_DIED_IN_MPI;
        is.failed |= died;
        is.cut_off |= died;
        is.ends_early |= died || ends_recording(note->is.code);
    }
    is.complete = !lost && !is.ends_early;
    return is;
}
