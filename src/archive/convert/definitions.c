/* definitions.c - one process's definitions */
#include "archive/convert/definitions.h"

#include "trace/classify.h"
#include "util/id_table.h"

/* OTF2 holds a string in one chunk of at most 16 MiB, and escaping may quadruple it. */
enum { MAX_BLOB_BYTES = 2 << 20 };

/* In `ids`, marks a text's index in the part's strings, or a marker's in its regions. Without it,
 * the index is one of `texts` or `sites`. */
#define IN_PART (UINT32_C(1) << 31)

struct call_site {
    struct gw_rec_site defined;
    struct gw_site used; /* its region is GW_NONE until then */
};

struct gw_definitions {
    struct gw_builder *builder;
    struct gw_part *part;
    uint32_t process;
    uint64_t correlation_base, *last_correlation;
    const struct gw_journal *journal;
    gw_id_table ids[GW_REF_COUNT];

    /* The latest blob is held apart, so that one which is used at once is copied only once. */
    uint32_t blob_id;
    GW_VEC(char) blob;
    bool blob_goes_on;

    struct gw_intern texts;
    GW_VEC(struct gw_rec_module) modules;
    GW_VEC(struct call_site) sites;
    GW_VEC(struct gw_rec_kernel) kernels;
    struct gw_map used_kernels; /* by id and new name */
    struct gw_map ccl_comms;    /* by key */
    struct gw_map names;        /* by enum gw_named and id */
    struct gw_map moved_calls;  /* by site and start */
    bool counts_kernels, is_in_mpi, has_teams;
};

struct gw_definitions *gw_definitions_create(struct gw_builder *builder, uint32_t process,
                                             uint64_t *last_correlation)
{
    return GW_NEW(struct gw_definitions, builder, gw_builder_part(builder), process,
                  *last_correlation, .last_correlation = last_correlation);
}

void gw_definitions_destroy(struct gw_definitions *d)
{
    for (int kind = 0; kind < GW_REF_COUNT; kind++)
        gw_id_table_free(&d->ids[kind]);
    gw_intern_free(&d->texts);
    gw_map_free(&d->used_kernels);
    gw_map_free(&d->ccl_comms);
    gw_map_free(&d->names);
    gw_map_free(&d->moved_calls);
    free(d->blob.at);
    free(d->modules.at);
    free(d->sites.at);
    free(d->kernels.at);
    free(d);
}

uint32_t gw_definitions_find(const struct gw_definitions *d, enum gw_argument kind, uint32_t id)
{
    return gw_id_table_get(&d->ids[kind], id);
}

static void define(struct gw_definitions *d, enum gw_argument kind, uint32_t id, uint32_t index)
{
    if (id)
        gw_id_table_set(&d->ids[kind], id, index);
}

/* A NUL follows them. */
static struct gw_bytes bytes_of(const struct gw_definitions *d, uint32_t blob)
{
    uint32_t index = gw_definitions_find(d, GW_REF_TEXT, blob);
    if (index != GW_NONE)
        return (index & IN_PART ? &d->part->strings : &d->texts)->items.at[index & ~IN_PART];
    return blob && blob == d->blob_id ? (struct gw_bytes){d->blob.at, d->blob.count}
                                      : *d->part->strings.items.at;
}

uint32_t gw_definitions_text(struct gw_definitions *d, uint32_t blob)
{
    struct gw_bytes bytes = bytes_of(d, blob);
    uint32_t string = gw_intern(&d->part->strings, bytes.data, bytes.size);
    if (string)
        define(d, GW_REF_TEXT, blob, IN_PART | string);
    return string;
}

uint32_t gw_definitions_name(const struct gw_definitions *d, enum gw_named what, uint32_t id)
{
    uint32_t text = gw_map_get(&d->names, gw_pair(what, id));
    return text == GW_NONE ? 0 : text;
}

/* Returns false if the module is unknown. */
static bool place_in_module(struct gw_definitions *d, struct gw_part_context *context, uint32_t id,
                            uint64_t address)
{
    uint32_t index = gw_definitions_find(d, GW_REF_MODULE, id);
    if (index == GW_NONE)
        return false;
    const struct gw_rec_module *module = &d->modules.at[index];
    *context = (struct gw_part_context){gw_definitions_text(d, module->path), context->caller,
                                        module->size, module->modified, address};
    return true;
}

static __attribute__((noinline)) struct gw_site use_site(struct gw_definitions *d,
                                                         struct gw_rec_site site)
{
    struct gw_site used = {
        gw_builder_region(d->builder, gw_definitions_text(d, site.name), site.api, site.cls),
        GW_NONE};
    struct gw_part_context context = {.caller = GW_CALL_SITE};
    if (place_in_module(d, &context, site.module, site.address))
        used.context = gw_builder_call_site(d->builder, context);
    return used;
}

static __attribute__((noinline)) uint32_t unknown_region(struct gw_definitions *d)
{
    GW_PART_NOTE(d->builder, REGIONS_UNNAMED);
    return gw_builder_region(d->builder, gw_intern_text(&d->part->strings, "(unknown)"),
                             GW_API_PROGRAM, GW_CLASS_FUNCTION);
}

struct gw_site gw_definitions_site(struct gw_definitions *d, uint32_t id)
{
    uint32_t index = gw_definitions_find(d, GW_REF_SITE, id);
    if (index & IN_PART)
        return (struct gw_site){index == GW_NONE ? unknown_region(d) : index & ~IN_PART, GW_NONE};
    struct call_site *site = &d->sites.at[index];
    if (site->used.region == GW_NONE)
        site->used = use_site(d, site->defined);
    return site->used;
}

static struct gw_part_kernel use_kernel(struct gw_definitions *d, uint32_t id, uint32_t new_name)
{
    uint32_t index = gw_definitions_find(d, GW_REF_KERNEL, id);
    struct gw_rec_kernel kernel = {0, -1, -1, -1, -1, 0};
    if (index != GW_NONE)
        kernel = d->kernels.at[index];
    else if (id != GW_NONE)
        GW_PART_NOTE(d->builder, REGIONS_UNNAMED);
    kernel.name = new_name != GW_NONE ? new_name : gw_definitions_text(d, kernel.name);
    return (struct gw_part_kernel){GW_NONE, kernel};
}

uint32_t gw_definitions_kernel(struct gw_definitions *d, uint32_t id, uint32_t label)
{
    uint32_t marker = label ? gw_definitions_site(d, label).region : GW_NONE;
    uint32_t name = label ? d->part->regions.at[marker].name : GW_NONE;
    return GW_FIND_OR_PUSH(&d->used_kernels, gw_pair(id, name), d->part->kernels,
                           use_kernel(d, id, name));
}

bool gw_definitions_count_kernels(const struct gw_definitions *d)
{
    return d->counts_kernels;
}

bool gw_definitions_have_teams(const struct gw_definitions *d)
{
    return d->has_teams;
}

uint64_t gw_definitions_correlation(struct gw_definitions *d, uint64_t id)
{
    *d->last_correlation = GW_MAX(*d->last_correlation, d->correlation_base + id);
    return id ? d->correlation_base + id : 0;
}

/* ---- The actions of GW_RECORDS. Each returns the index for its record's id, or GW_NONE. ---- */

static uint32_t take_blob(struct gw_definitions *d, const struct gw_record *record)
{
    const struct gw_rec_blob *chunk = record->payload;
    if (!d->blob_goes_on || record->argument != d->blob_id) {
        if (d->blob_id && gw_definitions_find(d, GW_REF_TEXT, d->blob_id) == GW_NONE)
            define(d, GW_REF_TEXT, d->blob_id, gw_intern(&d->texts, d->blob.at, d->blob.count));
        d->blob_id = record->argument;
        d->blob.count = 0;
    }
    size_t size = GW_MIN(chunk->size, MAX_BLOB_BYTES - d->blob.count);
    if (size < chunk->size)
        GW_PART_NOTE(d->builder, NAME_CUT);
    GW_APPEND(d->blob, chunk + 1, size);
    GW_RESERVE(d->blob, d->blob.count + 1)[d->blob.count] = 0;
    return GW_NONE;
}

static uint32_t take_module(struct gw_definitions *d, const struct gw_record *record)
{
    return GW_PUSH(d->modules, *(const struct gw_rec_module *)record->payload);
}

static uint32_t take_site(struct gw_definitions *d, const struct gw_record *record)
{
    struct gw_rec_site site = *(const struct gw_rec_site *)record->payload;
    struct gw_meaning meaning = {site.api, site.cls};
    struct gw_bytes name = bytes_of(d, site.name);
    if (record->type == GW_REC_SITE_WITH_ROLE
            ? !gw_meaning_of_old_site(site.api, site.cls, name.data, &meaning)
            : site.api >= GW_API_COUNT || site.cls >= GW_CLASS_COUNT)
        return GW_NONE;
    site.api = meaning.api;
    site.cls = meaning.cls;
    d->has_teams |= site.cls == GW_CLASS_OMP_PARALLEL;
    if (!gw_class_has(site.cls, GW_MARKER))
        return GW_PUSH(d->sites, {site, .used.region = GW_NONE});
    /* A program may make up names without end, so none is kept that the part has no room for. */
    uint32_t region = gw_builder_marker(d->builder, name, site.api, site.cls);
    if (name.size && name.data == d->blob.at)
        define(d, GW_REF_TEXT, site.name, IN_PART | d->part->regions.at[region].name);
    return IN_PART | region;
}

static uint32_t take_frame(struct gw_definitions *d, const struct gw_record *record)
{
    const struct gw_rec_frame *frame = record->payload;
    uint32_t caller = gw_definitions_find(d, GW_REF_FRAME, frame->caller);
    if (frame->caller && caller == GW_NONE)
        return GW_NONE;
    struct gw_part_context context = {.caller = frame->caller ? caller : GW_OUTERMOST};
    if (!place_in_module(d, &context, frame->module, frame->address) && !frame->address)
        context.path = gw_intern_text(&d->part->strings, "(unknown callers)");
    return gw_builder_call_site(d->builder, context);
}

static uint32_t take_world(struct gw_definitions *d, const struct gw_record *record)
{
    const struct gw_rec_world *world = record->payload;
    struct gw_part_process *process = &d->part->processes.at[d->process];
    if (world->size > GW_MOST_RANKS) {
        GW_PART_NOTE(d->builder, TOO_MANY_RANKS);
    } else if (!process->has_world && world->rank < world->size) {
        process->has_world = true;
        process->world = *world;
        process->world.library = gw_definitions_text(d, world->library);
    }
    return GW_NONE;
}

static bool is_mpi(uint32_t comm_kind)
{
    return comm_kind == GW_COMM_INTRA || comm_kind == GW_COMM_INTER || comm_kind == GW_COMM_SELF;
}

static uint32_t take_comm(struct gw_definitions *d, const struct gw_record *record)
{
    const struct gw_rec_comm *comm = record->payload;
    uint32_t kind = comm->kind & ~GW_COMM_MADE_UP;
    if (!is_mpi(kind) || !d->part->processes.at[d->process].has_world)
        return GW_NONE;
    return GW_PUSH(d->part->comms, {comm->key, d->process, kind, .made_up = kind != comm->kind,
                                    .parent = gw_definitions_find(d, GW_REF_COMM, comm->parent),
                                    .members = gw_definitions_text(d, comm->members),
                                    .remote = gw_definitions_text(d, comm->remote)});
}

static uint32_t take_ccl_comm(struct gw_definitions *d, const struct gw_record *record)
{
    const struct gw_rec_gpu_comm *comm = record->payload;
    if (comm->rank >= comm->size || comm->size > GW_MOST_RANKS)
        return GW_NONE;
    size_t before = d->part->comms.count;
    uint32_t index = GW_FIND_OR_PUSH(&d->ccl_comms, comm->key, d->part->comms,
                                     {comm->key, d->process, GW_PART_COMM_RCCL, .parent = GW_NONE,
                                      .rank = comm->rank, .size = comm->size});
    if (index < before) {
        d->part->comms.at[index].kind = GW_PART_COMM_LEFT_OUT;
        GW_PART_NOTE(d->builder, CCL_RANKS_SHARE_PROCESS);
    }
    return index;
}

static uint32_t take_handle(struct gw_definitions *d, const struct gw_record *record)
{
    const struct gw_rec_handle *from = record->payload;
    struct gw_part_handle handle = {from->key, gw_definitions_find(d, GW_REF_COMM, from->comm),
                                    gw_definitions_text(d, from->path)};
    if (handle.comm == GW_NONE || !is_mpi(d->part->comms.at[handle.comm].kind))
        return GW_NONE;
    return record->type == GW_REC_WINDOW ? GW_PUSH(d->part->windows, handle)
                                         : GW_PUSH(d->part->files, handle);
}

static uint32_t take_name(struct gw_definitions *d, const struct gw_record *record)
{
    const struct gw_rec_name *name = record->payload;
    uint32_t id = record->argument, text = gw_definitions_text(d, name->text), index;
    if (name->what == GW_NAMED_COMM && (index = gw_definitions_find(d, GW_REF_COMM, id)) != GW_NONE)
        d->part->comms.at[index].name = text;
    else if (name->what == GW_NAMED_WINDOW &&
             (index = gw_definitions_find(d, GW_REF_WINDOW, id)) != GW_NONE)
        d->part->windows.at[index].name = text;
    else if (name->what == GW_NAMED_DEVICE &&
             (index = gw_definitions_find(d, GW_REF_DEVICE, id)) != GW_NONE)
        d->part->devices.at[index].name = text;
    else if (text)
        gw_map_set(&d->names, gw_pair(name->what, id), text);
    return GW_NONE;
}

/* Finds the device, or the card that it is a partition of, among its vendor's on the node. */
static void place_device(const struct gw_journal *journal, struct gw_part_device *device)
{
    enum { FUNCTION_BITS = 7 };
    uint64_t address = gw_pci_key(&device->is);
    bool any_partitions = false;
    uint32_t count = 0, on_node = 0;
    GW_EACH (gpu, journal->node_gpus) {
        if (gpu->api != device->is.api)
            continue;
        count++;
        any_partitions |= gpu->package == GW_PACKAGE_ALL;
        if (gpu->address != address && gpu->address != (address & ~(uint64_t)FUNCTION_BITS))
            continue;
        on_node = gpu->address == address ? count : 0;
        device->package = on_node ? GW_MIN(gpu->package, GW_PACKAGE_ALL) : GW_PACKAGE_ALL;
        device->card = device->package == GW_PACKAGE_ALL ? gpu->address : 0;
    }
    if (device->is.on_node)
        device->is.driver_node = 0; /* it depends on what a control group hides */
    else if (!any_partitions)
        device->is.on_node = on_node;
}

static uint32_t take_device(struct gw_definitions *d, const struct gw_record *record)
{
    struct gw_part_device device = {d->process, .is = *(const gw_payload_DEVICE *)record->payload};
    if (!gw_vendor_of(device.is.api)) /* a damaged record */
        device.is.api = gw_builder_vendor(d->builder, GW_NONE);
    device.is.model = gw_definitions_text(d, device.is.model);
    device.is.uuid = gw_definitions_text(d, device.is.uuid);
    place_device(d->journal, &device);
    return GW_PUSH(d->part->devices, device);
}

static uint32_t take_kernel(struct gw_definitions *d, const struct gw_record *record)
{
    return GW_PUSH(d->kernels, *(const struct gw_rec_kernel *)record->payload);
}

static uint32_t take_counter(struct gw_definitions *d, const struct gw_record *record)
{
    struct gw_rec_counter counter = *(const struct gw_rec_counter *)record->payload;
    if ((counter.scope != GW_SCOPE_DEVICE && counter.scope != GW_SCOPE_THREAD &&
         counter.scope != GW_SCOPE_KERNEL) ||
        counter.kind > GW_CUMULATIVE)
        return GW_NONE;
    counter.name = gw_definitions_text(d, counter.name);
    counter.units = gw_definitions_text(d, counter.units);
    counter.description = gw_definitions_text(d, counter.description);
    d->counts_kernels |= counter.scope == GW_SCOPE_KERNEL;
    uint32_t index = gw_builder_counter(d->builder, counter);
    return index < GW_COUNTER_COUNT ? GW_NONE
                                    : index; /* the recorder's are not the probe's to write */
}

static uint32_t take_pc_samples(struct gw_definitions *d, const struct gw_record *record)
{
    struct gw_rec_pc_samples samples = *(const struct gw_rec_pc_samples *)record->payload;
    samples.kernel = gw_definitions_kernel(d, samples.kernel, 0);
    samples.instruction = gw_definitions_text(d, samples.instruction);
    samples.source = gw_definitions_text(d, samples.source);
    samples.stall_reason = gw_definitions_text(d, samples.stall_reason);
    gw_builder_pc_samples(d->builder, d->process, samples);
    return GW_NONE;
}

static uint32_t take_note(struct gw_definitions *d, const struct gw_record *record)
{
    const struct gw_rec_note *is = record->payload;
    struct gw_note note = {0, bytes_of(d, is->subject).data, bytes_of(d, is->cause).data,
                           is->number, is->count};
    gw_note_set_code(&note, bytes_of(d, is->code).data);
    gw_builder_note(d->builder, GW_NO_TIME, note);
    return GW_NONE;
}

static uint32_t take_in_mpi(struct gw_definitions *d, const struct gw_record *record)
{
    d->is_in_mpi = record->argument;
    return GW_NONE;
}

bool gw_definitions_end_in_mpi(const struct gw_definitions *d)
{
    return d->is_in_mpi;
}

static uint32_t take_moved(struct gw_definitions *d, const struct gw_record *record)
{
    uint64_t start = ((const gw_payload_CALL_MOVED *)record->payload)->value;
    gw_map_set(&d->moved_calls, gw_hash_word(record->argument, start), true);
    return GW_NONE;
}

bool gw_definitions_has_moved(const struct gw_definitions *d, const struct gw_record *enter)
{
    return d->moved_calls.count &&
           gw_map_get(&d->moved_calls, gw_hash_word(enter->argument, enter->ticks)) != GW_NONE;
}

static uint32_t take_sentence(struct gw_definitions *d, const struct gw_record *record)
{
    const struct gw_rec_sentence *old = record->payload;
    gw_builder_note(d->builder, GW_NO_TIME,
                    (struct gw_note){old->lost ? GW_NOTE_OLD_LOSS : GW_NOTE_OLD_REMARK,
                                     bytes_of(d, old->text).data, .count = old->count});
    return GW_NONE;
}

void gw_definitions_read(struct gw_definitions *d, struct gw_journal *journal,
                         const struct gw_journal_ring *ring)
{
#define ACTION_DEFINE(action) take_##action
#define ACTION_START(action) NULL /* these two are in threads' rings: see threads.c */
#define ACTION_EVENT(action) NULL
#define X(type, payload, class, argument, stage, action, ...)                                      \
    {ACTION_##class(action), GW_REF_##argument},
    static const struct {
        uint32_t (*take)(struct gw_definitions *, const struct gw_record *);
        enum gw_argument defines;
    } rows[] = {GW_RECORDS(X)};
#undef X
    struct gw_cursor cursor = {journal, .ring = ring};
    d->journal = journal;
    for (struct gw_record record; gw_cursor_next(&cursor, &record);) {
        uint32_t index = rows[record.type].take ? rows[record.type].take(d, &record) : GW_NONE;
        if (index != GW_NONE)
            define(d, rows[record.type].defines, record.argument, index);
        if (record.type == GW_REC_GAP)
            GW_PART_NOTE(d->builder, DEFINITIONS_DROPPED);
        if (record.type != GW_REC_STALL)
            d->blob_goes_on = record.type == GW_REC_BLOB;
    }
    if (ring->loss.records)
        GW_PART_NOTE(d->builder, DEFINITIONS_DROPPED);
    gw_builder_check_count(d->builder, d->process, &cursor);
}
