/* job.c - building the job from its parts: clocks, nodes, devices and notes */
#include "archive/merge/job.h"

#include <sys/wait.h>

#include "util/file.h"
#include "util/text.h"

uint32_t gw_job_name(struct gw_job *job, const char *text)
{
    char *valid = gw_text_distinct(text);
    uint32_t name = gw_intern_text(&job->names, valid);
    free(valid);
    return name;
}

int64_t gw_job_time(const struct gw_job *job, const struct gw_input *input, int64_t local)
{
    return local == GW_NO_TIME ? -1 : gw_fit_at(&input->clock->to_global, local) - job->begin;
}

char *gw_job_command(const struct gw_process *process)
{
    struct gw_bytes words = process->input->part.strings.items.at[process->is->command];
    return gw_text_command(words.data, words.size);
}

void gw_job_note(struct gw_job *job, int32_t rank, int64_t since, struct gw_note note)
{
    uint32_t subject = gw_job_name(job, note.subject ? note.subject : "");
    uint32_t cause = gw_job_name(job, note.cause ? note.cause : "");
    uint64_t key[] = {note.code, gw_pair(subject, cause), note.number};
    uint32_t index = gw_intern(&job->note_index, key, sizeof key);
    if (index == job->notes.count)
        GW_PUSH(job->notes,
                {{note.code, gw_job_text(job, subject), gw_job_text(job, cause), note.number, 0},
                 .since = since});
    struct gw_job_note *total = &job->notes.at[index];
    total->is.count += note.count;
    total->since = GW_MIN(total->since, since);
    if (rank >= 0)
        GW_PUSH(total->ranks, rank);
    job->lost |= gw_note_is_loss(note.code);
}

const char *gw_job_clock_method(const struct gw_job *job)
{
    static const char *const names[][2] = {
        [GW_SYNC_SHARED] = {"one clock", "one clock"},
        [GW_SYNC_EXCHANGE] = {"UDP exchange", "UDP exchange and messages"},
        [GW_SYNC_REALTIME] = {"REALTIME", "REALTIME and messages"},
    };
    return names[job->clock_method][job->tightened];
}

static void synchronise(struct gw_job *job)
{
    job->clocks = gw_zalloc(job->inputs.count, sizeof *job->clocks);
    GW_EACH (input, job->inputs) {
        const struct gw_part *part = &input->part;
        input->clock = &job->clocks[input - job->inputs.at];
        *input->clock = (struct gw_clock_log){part->head.identity.clock_domain,
                                              part->head.scale,
                                              part->head.begin,
                                              part->head.end,
                                              &part->real,
                                              part->exchanges.at,
                                              .exchange_count = part->exchanges.count};
    }
    int64_t epoch = gw_sync(job->clocks, job->inputs.count);
    gw_job_tighten_clocks(job);
    job->begin = INT64_MAX;
    job->end = INT64_MIN;
    GW_EACH (input, job->inputs) {
        job->begin = GW_MIN(job->begin, input->clock->to_global.at->to);
        job->end = GW_MAX(job->end, GW_LAST(input->clock->to_global).to);
        job->clock_method = GW_MAX(job->clock_method, input->clock->method);
        job->clock_error = GW_MAX(job->clock_error, input->clock->error_ns);
    }
    job->realtime = epoch + job->begin;
    /* A node that was booted just now may be placed before the reference clock's zero. */
    int64_t shift = GW_MAX(-job->begin, 0);
    GW_EACH (input, job->inputs)
        GW_EACH (knot, input->clock->to_global)
            knot->to += shift;
    job->begin += shift;
    job->end += shift;
    if (job->clock_method == GW_SYNC_REALTIME) {
        job->clock_error = -1;
        GW_JOB_NOTE(job, -1, CLOCKS_NOT_COMPARED);
    }
}

static void list_nodes(struct gw_job *job)
{
    struct gw_map by_name = {0};
    GW_EACH (input, job->inputs) {
        const struct gw_identity *identity = &input->part.head.identity;
        uint32_t name = gw_job_name(job, identity->host);
        input->node = GW_FIND_OR_PUSH(&by_name, name, job->nodes,
                                      {name, 0, identity->node_cpus, identity->node_gpus});
        int64_t *error = &job->nodes.at[input->node].clock_error, own = input->clock->error_ns;
        *error = own < 0 || *error < 0 ? -1 : GW_MAX(*error, own);
    }
    gw_map_free(&by_name);
}

/* A GPU is known by where it is plugged in: its index depends on what a process may see. */
static void list_devices(struct gw_job *job)
{
    struct key {
        uint32_t node, domain, bdf, driver_node, on_node;
    };
    static const char *const package_counters[] = {
        [GW_PACKAGE_NONE] = "", [GW_PACKAGE_POWER] = "power and energy", [GW_PACKAGE_ALL] = "all"};
    struct gw_intern keys = {0};
    GW_EACH (input, job->inputs)
        GW_EACH (device, input->part.devices) {
            const struct gw_rec_device *is = &device->is;
            uint32_t id = GW_INTERN(&keys, struct key, input->node, is->pci_domain, is->pci_bdf,
                                    is->driver_node, is->on_node);
            input->map.devices[device - input->part.devices.at] = id;
            const char *address = GW_PATH(GW_PCI_FORMAT(gw_pci_key(is)));
            const char *card = device->card ? GW_PATH(GW_PCI_FORMAT(device->card)) : "";
            if (id == job->devices.count)
                GW_PUSH(job->devices,
                        {input->node, (int64_t)is->on_node - 1,
                         gw_job_string(job, input, is->model), gw_job_string(job, input, is->uuid),
                         gw_job_name(job, address), gw_job_name(job, card),
                         gw_job_name(job, package_counters[device->package])});
        }
    gw_intern_free(&keys);
}

/* The location group of a process's work on a device, which may be GW_NONE for the host. */
static uint32_t context_group(struct gw_job *job, struct gw_map *known, uint32_t process,
                              uint32_t device)
{
    const struct gw_input *input = job->processes.at[process].input;
    if (gw_map_get(known, gw_pair(process, device)) == GW_NONE) {
        const struct gw_part_device *used =
            device == GW_NONE ? NULL : &input->part.devices.at[device];
        const char *given = used ? gw_part_text(&input->part, used->name) : "";
        const char *api = gw_api_info(gw_part_gpu_api(&input->part))->label;
        const char *name =
            used ? GW_PATH("%s Context %u%s%.200s", api, used->is.index, *given ? " " : "", given)
                 : GW_PATH("%s Host Context", api);
        gw_map_set(
            known, gw_pair(process, device),
            GW_PUSH(job->context_groups, {process, used ? input->map.devices[device] : GW_NONE,
                                          gw_job_name(job, name)}));
    }
    return job->processes.count + gw_map_get(known, gw_pair(process, device));
}

/* Location groups are the processes, and then their contexts. */
static void list_context_groups(struct gw_job *job)
{
    struct gw_map known = {0};
    GW_EACH (location, job->locations)
        location->group = location->is && location->is->kind >= GW_LOCATION_METRIC
                              ? context_group(job, &known, location->process, location->is->device)
                              : location->process;
    gw_map_free(&known);
}

/* The counters that every part has keep their indices. */
static void list_counters(struct gw_job *job)
{
    GW_EACH (input, job->inputs)
        GW_EACH (is, input->part.counters)
            input->map.counters[is - input->part.counters.at] =
                GW_INTERN(&job->counters, struct gw_rec_counter,
                          gw_job_string(job, input, is->name), gw_job_string(job, input, is->units),
                          gw_job_string(job, input, is->description), is->scope, is->kind);
}

static void gather_notes(struct gw_job *job)
{
    GW_EACH (input, job->inputs) {
        const struct gw_part *part = &input->part;
        int32_t rank = gw_job_process(job, input, 0)->rank;
        GW_EACH (note, part->notes)
            gw_job_note(
                job, rank,
                note->since == GW_NO_TIME ? GW_NO_TIME : gw_job_time(job, input, note->since),
                (struct gw_note){note->code, gw_part_text(part, note->subject),
                                 gw_part_text(part, note->cause), note->number, note->count});
        job->cut_off |= part->head.status < 0 || WIFSIGNALED(part->head.status);
        GW_EACH (call, part->open_calls)
            job->cut_off |= call->on_master && !gw_job_process(job, input, call->process)->replaced;
    }
}

void gw_job_build(struct gw_job *job)
{
    job->identity = &job->inputs.at->part.head.identity;
    job->gpu_api = GW_API_HIP;
    for (size_t i = job->inputs.count; i--;)
        if (job->inputs.at[i].part.devices.count)
            job->gpu_api = gw_part_gpu_api(&job->inputs.at[i].part);
    GW_EACH (input, job->inputs) {
#define X(name) input->map.name = gw_zalloc(input->part.name.count, sizeof(uint32_t));
        GW_MAPPED_TABLES(X)
#undef X
        GW_EACH (word, input->part.words)
            input->map.words[word - input->part.words.at] = gw_job_string(job, input, *word);
    }
    gw_job_place_processes(job);
    gw_job_unify_comms(job);
    synchronise(job);
    list_nodes(job);
    list_devices(job);
    list_context_groups(job);
    gw_job_unify_symbols(job);
    list_counters(job);
    gather_notes(job);
    gw_job_remark_on_samples(job);
}

void gw_job_free(struct gw_job *job)
{
    GW_EACH (input, job->inputs) {
#define X(name) free(input->map.name);
        GW_MAPPED_TABLES(X)
#undef X
        free(input->clock->to_global.at);
        free(input->folder);
        gw_part_free(&input->part);
    }
    GW_EACH (note, job->notes)
        free(note->ranks.at);
    void *arrays[] = {job->inputs.at,         job->clocks,          job->nodes.at,
                      job->worlds.at,         job->processes.at,    job->locations.at,
                      job->ranks.at,          job->missing.at,      job->seats.at,
                      job->gpu_seats.at,      job->thread_seats.at, job->devices.at,
                      job->context_groups.at, job->comms.at,        job->windows.at,
                      job->files.at,          job->notes.at};
    for (size_t i = 0; i < GW_LENGTH(arrays); i++)
        free(arrays[i]);
    struct gw_intern *tables[] = {&job->names,  &job->regions, &job->contexts,
                                  &job->groups, &job->paths,   &job->counters};
    for (size_t i = 0; i < GW_LENGTH(tables); i++)
        gw_intern_free(tables[i]);
    gw_intern_free(&job->note_index);
}
