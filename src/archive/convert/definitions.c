/* definitions.c - a process's definitions, from the probe's ids to the part's tables */
#include "archive/convert/converter.h"

/* OTF2 holds a string in one chunk of at most 16 MiB, and escaping may quadruple it. */
enum { MAX_BLOB_BYTES = 2 << 20 };

struct blob {
    uint32_t id;
    GW_VEC(char) bytes;
};

static void define(struct gw_converter *c, enum gw_record_type type, uint32_t id, uint32_t index)
{
    if (id)
        gw_map_set(&c->process.ids, gw_pair(type, id), index);
}

uint32_t gw_convert_string(const struct gw_converter *c, uint32_t blob)
{
    uint32_t string = gw_defined(c, GW_REC_BLOB, blob);
    return string == GW_NONE ? 0 : string;
}

uint32_t gw_convert_region(struct gw_converter *c, uint32_t name, enum gw_api api,
                           enum gw_class cls)
{
    struct gw_part_region region = {name, api, cls};
    uint32_t id = gw_intern(&c->regions, &region, sizeof region);
    return id < c->part.regions.count ? id : GW_PUSH(c->part.regions, region);
}

void gw_convert_unnamed(struct gw_converter *c)
{
    GW_CONVERT_NOTE(c, REGIONS_UNNAMED);
}

struct gw_site gw_convert_site(struct gw_converter *c, uint32_t id)
{
    uint32_t index = gw_defined(c, GW_REC_SITE, id);
    if (index != GW_NONE)
        return c->process.sites.at[index];
    gw_convert_unnamed(c);
    uint32_t name = gw_intern_text(&c->part.strings, "(unknown)");
    return (struct gw_site){gw_convert_region(c, name, GW_API_PROGRAM, GW_CLASS_FUNCTION), GW_NONE};
}

OTF2_StringRef gw_convert_word(struct gw_converter *c, const char *text)
{
    uint32_t string = gw_intern_text(&c->part.strings, text);
    return GW_FIND_OR_PUSH(&c->words, string, c->part.words, string);
}

static void end_blob(struct gw_converter *c, struct blob *blob)
{
    if (blob->id)
        define(c, GW_REC_BLOB, blob->id,
               gw_intern(&c->part.strings, blob->bytes.at, blob->bytes.count));
    blob->id = blob->bytes.count = 0;
}

static void add_to_blob(struct gw_converter *c, struct blob *blob, const struct gw_record *record)
{
    const struct gw_rec_blob *chunk = record->payload;
    size_t size = GW_MIN(chunk->size, MAX_BLOB_BYTES - blob->bytes.count);
    if (size < chunk->size)
        GW_CONVERT_NOTE(c, NAME_CUT);
    blob->id = record->argument;
    GW_APPEND(blob->bytes, chunk + 1, size);
}

static void define_site(struct gw_converter *c, const struct gw_record *record)
{
    const struct gw_rec_site *site = record->payload;
    uint32_t id = record->argument, name = gw_convert_string(c, site->name);
    struct gw_meaning meaning = {site->api, site->cls};
    if (record->type == GW_REC_SITE_WITH_ROLE
            ? !gw_meaning_of_old_site(site->api, site->cls, gw_part_text(&c->part, name), &meaning)
            : site->api >= GW_API_COUNT || site->cls >= GW_CLASS_COUNT)
        return;
    uint32_t module = gw_defined(c, GW_REC_MODULE, site->module), context = GW_NONE;
    if (module != GW_NONE) {
        struct gw_part_context place = c->process.modules.at[module];
        place.address = site->address;
        context = gw_intern(&c->contexts, &place, sizeof place);
        if (context == c->part.contexts.count)
            GW_PUSH(c->part.contexts, place);
    }
    uint32_t region = gw_convert_region(c, name, meaning.api, meaning.cls);
    define(c, GW_REC_SITE, id, GW_PUSH(c->process.sites, {region, context}));
}

static void define_world(struct gw_converter *c, const struct gw_rec_world *world)
{
    struct gw_part_process *process = &c->part.processes.at[c->process.index];
    if (world->size > GW_MOST_RANKS)
        GW_CONVERT_NOTE(c, TOO_MANY_RANKS);
    if (process->has_world || world->rank >= world->size || world->size > GW_MOST_RANKS)
        return;
    process->has_world = true;
    process->world = *world;
    process->world.library = gw_convert_string(c, world->library);
}

static void define_comm(struct gw_converter *c, uint32_t id, const struct gw_rec_comm *comm)
{
    if (comm->kind > GW_COMM_SELF || !c->part.processes.at[c->process.index].has_world)
        return;
    define(c, GW_REC_COMM, id,
           GW_PUSH(c->part.comms, {.key = comm->key,
                                   .process = c->process.index,
                                   .kind = comm->kind,
                                   .parent = gw_defined(c, GW_REC_COMM, comm->parent),
                                   .members = gw_convert_string(c, comm->members),
                                   .remote = gw_convert_string(c, comm->remote)}));
}

static void define_gpu_comm(struct gw_converter *c, uint32_t id, const struct gw_rec_gpu_comm *comm)
{
    if (comm->rank >= comm->size || comm->size > GW_MOST_RANKS)
        return;
    uint32_t index = gw_map_get(&c->process.gpu_comms, comm->key);
    if (index == GW_NONE) {
        index = GW_PUSH(c->part.comms, {.key = comm->key,
                                        .process = c->process.index,
                                        .kind = GW_PART_COMM_RCCL,
                                        .parent = GW_NONE,
                                        .rank = comm->rank,
                                        .size = comm->size});
        gw_map_set(&c->process.gpu_comms, comm->key, index);
    } else {
        c->part.comms.at[index].kind = GW_PART_COMM_LEFT_OUT;
        GW_CONVERT_NOTE(c, CCL_RANKS_SHARE_PROCESS);
    }
    define(c, GW_REC_COMM, id, index);
}

static void define_handle(struct gw_converter *c, const struct gw_record *record)
{
    const struct gw_rec_handle *from = record->payload;
    struct gw_part_handle handle = {from->key, gw_defined(c, GW_REC_COMM, from->comm),
                                    gw_convert_string(c, from->path)};
    if (handle.comm != GW_NONE && c->part.comms.at[handle.comm].kind <= GW_COMM_SELF)
        define(c, record->type, record->argument,
               record->type == GW_REC_WINDOW ? GW_PUSH(c->part.windows, handle)
                                             : GW_PUSH(c->part.files, handle));
}

static void define_name(struct gw_converter *c, uint32_t id, const struct gw_rec_name *name)
{
    uint32_t text = gw_convert_string(c, name->text), index;
    if (name->what == GW_NAMED_COMM && (index = gw_defined(c, GW_REC_COMM, id)) != GW_NONE)
        c->part.comms.at[index].name = text;
    else if (name->what == GW_NAMED_WINDOW && (index = gw_defined(c, GW_REC_WINDOW, id)) != GW_NONE)
        c->part.windows.at[index].name = text;
    else if (name->what == GW_NAMED_DEVICE && (index = gw_defined(c, GW_REC_DEVICE, id)) != GW_NONE)
        c->part.devices.at[index].name = text;
    else if (text)
        gw_map_set(&c->process.names, gw_pair(name->what, id), text);
}

/* Finds the device, or the card that it is a partition of, among all that the node has. */
static void place_device(const struct gw_journal *journal, struct gw_part_device *device)
{
    enum { FUNCTION_BITS = 7 };
    uint64_t address = gw_pci_key(&device->is);
    bool is_cuda = device->is.api == GW_API_CUDA, any_partitions = false;
    uint32_t count = 0, on_node = 0;
    GW_EACH (gpu, journal->node_gpus) {
        if ((gpu->api == GW_API_CUDA) != is_cuda)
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

static void define_device(struct gw_converter *c, uint32_t id, struct gw_rec_device device)
{
    if (!gw_vendor_of(device.api))
        device.api = gw_vendors()->api;
    device.model = gw_convert_string(c, device.model);
    device.uuid = gw_convert_string(c, device.uuid);
    define(c, GW_REC_DEVICE, id, GW_PUSH(c->part.devices, {c->process.index, .is = device}));
    place_device(&c->journal, &GW_LAST(c->part.devices));
}

static void define_kernel(struct gw_converter *c, uint32_t id, const struct gw_rec_kernel *kernel)
{
    /* Its region is made when it first runs: libraries load thousands that never do. */
    struct gw_part_kernel defined = {GW_NONE, *kernel};
    defined.is.name = gw_convert_string(c, kernel->name);
    define(c, GW_REC_KERNEL, id, GW_PUSH(c->part.kernels, defined));
}

static void define_counter(struct gw_converter *c, uint32_t id, struct gw_rec_counter counter)
{
    counter.name = gw_convert_string(c, counter.name);
    counter.units = gw_convert_string(c, counter.units);
    counter.description = gw_convert_string(c, counter.description);
    if (counter.scope < GW_SCOPE_DEVICE || counter.scope > GW_SCOPE_KERNEL ||
        counter.kind > GW_CUMULATIVE)
        return;
    uint32_t index = gw_convert_counter(c, counter);
    if (index != GW_NONE && index >= GW_COUNTER_COUNT)
        define(c, GW_REC_COUNTER, id, index);
    c->process.joins |= counter.scope == GW_SCOPE_KERNEL;
}

static void take_pc_samples(struct gw_converter *c, struct gw_rec_pc_samples samples)
{
    samples.kernel = gw_convert_kernel(c, samples.kernel, 0);
    samples.instruction = gw_convert_string(c, samples.instruction);
    samples.source = gw_convert_string(c, samples.source);
    samples.stall_reason = gw_convert_string(c, samples.stall_reason);
    gw_convert_pc_samples(c, samples);
}

static const char *text_of(const struct gw_converter *c, uint32_t blob)
{
    return gw_part_text(&c->part, gw_convert_string(c, blob));
}

static void take_note(struct gw_converter *c, const struct gw_rec_note *record)
{
    struct gw_note note = {0, text_of(c, record->subject), text_of(c, record->cause),
                           record->number, record->count};
    gw_note_set_code(&note, text_of(c, record->code));
    gw_convert_note(c, GW_NO_TIME, note);
}

static void take_definition(struct gw_converter *c, const struct gw_record *record)
{
    const struct gw_rec_module *module = record->payload;
    const struct gw_rec_sentence *old = record->payload;
    uint32_t id = record->argument;
    switch (record->type) {
    case GW_REC_MODULE:
        define(c, GW_REC_MODULE, id,
               GW_PUSH(c->process.modules, {gw_convert_string(c, module->path), GW_CALL_SITE,
                                            module->size, module->modified, 0}));
        break;
    case GW_REC_SITE:
    case GW_REC_SITE_WITH_ROLE:
        define_site(c, record);
        break;
    case GW_REC_WORLD:
        define_world(c, record->payload);
        break;
    case GW_REC_COMM:
        define_comm(c, id, record->payload);
        break;
    case GW_REC_GPU_COMM:
        define_gpu_comm(c, id, record->payload);
        break;
    case GW_REC_WINDOW:
    case GW_REC_FILE:
        define_handle(c, record);
        break;
    case GW_REC_NAME:
        define_name(c, id, record->payload);
        break;
    case GW_REC_DEVICE:
        define_device(c, id, *(const struct gw_rec_device *)record->payload);
        break;
    case GW_REC_KERNEL:
        define_kernel(c, id, record->payload);
        break;
    case GW_REC_COUNTER:
        define_counter(c, id, *(const struct gw_rec_counter *)record->payload);
        break;
    case GW_REC_PC_SAMPLES:
        take_pc_samples(c, *(const struct gw_rec_pc_samples *)record->payload);
        break;
    case GW_REC_NOTE:
        take_note(c, record->payload);
        break;
    case GW_REC_SENTENCE:
        gw_convert_note(c, GW_NO_TIME,
                        (struct gw_note){old->lost ? GW_NOTE_OLD_LOSS : GW_NOTE_OLD_REMARK,
                                         text_of(c, old->text), .count = old->count});
        break;
    case GW_REC_GAP:
        GW_CONVERT_NOTE(c, DEFINITIONS_DROPPED);
        break;
    default:
        break;
    }
}

void gw_convert_definitions(struct gw_converter *c, const struct gw_journal_ring *ring)
{
    struct gw_cursor cursor = {&c->journal, .ring = ring};
    struct blob blob = {0};
    for (struct gw_record record; gw_cursor_next(&cursor, &record);) {
        if (record.type == GW_REC_STALL)
            continue;
        if (record.type != GW_REC_BLOB || record.argument != blob.id)
            end_blob(c, &blob);
        if (record.type == GW_REC_BLOB)
            add_to_blob(c, &blob, &record);
        else
            take_definition(c, &record);
    }
    end_blob(c, &blob);
    free(blob.bytes.at);
}
