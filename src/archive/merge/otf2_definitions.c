/* otf2_definitions.c - the archive's global definitions, in the order that Score-P writes them */
#include <stdio.h>

#include "archive/merge/job.h"
#include "archive/otf2.h"
#include "util/file.h"

struct output {
    struct gw_job *job;
    OTF2_GlobalDefWriter *writer;
};

/* Strings come first in the file, so a first pass with no writer only collects them. */
static OTF2_ErrorCode only_evaluate(int unused, ...)
{
    (void)unused;
    return OTF2_SUCCESS;
}
#define DEFINE(Kind, ...)                                                                          \
    (out->writer ? OTF2_GlobalDefWriter_Write##Kind(out->writer, __VA_ARGS__)                      \
                 : only_evaluate(0, __VA_ARGS__))
#define TEXT(text) gw_job_name(out->job, text)
#define TEXT_VALUE(text)                                                                           \
    OTF2_TYPE_STRING, (OTF2_AttributeValue)                                                        \
    {                                                                                              \
        .stringRef = TEXT(text)                                                                    \
    }
#define INDEX(item, table) (uint32_t)((item)-out->job->table.at)

enum { MACHINE_NODE, FIRST_NODE };

static void define_paradigms(const struct output *out)
{
    DEFINE(Paradigm, OTF2_PARADIGM_MPI, TEXT("MPI"), OTF2_PARADIGM_CLASS_PROCESS);
    DEFINE(ParadigmProperty, OTF2_PARADIGM_MPI, OTF2_PARADIGM_PROPERTY_COMM_NAME_TEMPLATE,
           TEXT_VALUE("Comm ${id}"));
    DEFINE(ParadigmProperty, OTF2_PARADIGM_MPI, OTF2_PARADIGM_PROPERTY_RMA_WIN_NAME_TEMPLATE,
           TEXT_VALUE("Win ${id}"));
    DEFINE(Paradigm, OTF2_PARADIGM_PTHREAD, TEXT("Pthread"),
           OTF2_PARADIGM_CLASS_THREAD_CREATE_WAIT);
    OTF2_Paradigm gpu = gw_api_paradigm(out->job->gpu_api);
    DEFINE(Paradigm, gpu, TEXT(gw_api_info(out->job->gpu_api)->label),
           OTF2_PARADIGM_CLASS_ACCELERATOR);
    DEFINE(ParadigmProperty, gpu, OTF2_PARADIGM_PROPERTY_RMA_ONLY, OTF2_TYPE_UINT8,
           (OTF2_AttributeValue){.uint8 = OTF2_TRUE});
    DEFINE(IoParadigm, GW_IO_PARADIGM_MPI, TEXT("MPI-IO"), TEXT("MPI I/O"),
           OTF2_IO_PARADIGM_CLASS_PARALLEL, OTF2_IO_PARADIGM_FLAG_NONE, 0, NULL, NULL, NULL);
}

static uint32_t device_node(const struct gw_job *job, uint32_t device)
{
    return FIRST_NODE + job->nodes.count + device;
}

static uint32_t process_node(const struct gw_process *process)
{
    return process->input ? FIRST_NODE + process->input->node : MACHINE_NODE;
}

static void define_node_count(const struct output *out, uint32_t node, const char *name,
                              uint32_t count)
{
    if (count)
        DEFINE(SystemTreeNodeProperty, node, TEXT(name), OTF2_TYPE_UINT32,
               (OTF2_AttributeValue){.uint32 = count});
}

static void define_device_text(const struct output *out, uint32_t node, const char *name,
                               uint32_t text)
{
    if (text)
        DEFINE(SystemTreeNodeProperty, node, TEXT(name), TEXT_VALUE(gw_job_text(out->job, text)));
}

static void define_system_tree(const struct output *out)
{
    const struct gw_job *job = out->job;
    DEFINE(SystemTreeNode, MACHINE_NODE, TEXT("Linux"), TEXT("machine"),
           OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    DEFINE(SystemTreeNodeDomain, MACHINE_NODE, OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
    GW_EACH (node, job->nodes) {
        DEFINE(SystemTreeNode, FIRST_NODE + INDEX(node, nodes), node->name, TEXT("node"),
               MACHINE_NODE);
        DEFINE(SystemTreeNodeDomain, FIRST_NODE + INDEX(node, nodes),
               OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
        define_node_count(out, FIRST_NODE + INDEX(node, nodes), "CPUs", node->cpus);
        define_node_count(out, FIRST_NODE + INDEX(node, nodes), "GPUs", node->gpus);
    }
    GW_EACH (device, job->devices) {
        uint32_t id = device_node(job, INDEX(device, devices));
        const char *address = gw_job_text(job, device->pci_address);
        /* Score-P's bare index would abort ViTE, for which "0" names the root. */
        DEFINE(SystemTreeNode, id,
               TEXT(device->index < 0 ? GW_PATH("GPU at %s", address)
                                      : GW_PATH("GPU %u", (unsigned)device->index)),
               TEXT(job->gpu_api == GW_API_CUDA ? "CUDA Device" : "ROCm Device"),
               FIRST_NODE + device->node);
        DEFINE(SystemTreeNodeDomain, id, OTF2_SYSTEM_TREE_DOMAIN_ACCELERATOR_DEVICE);
        DEFINE(SystemTreeNodeProperty, id, TEXT("model"),
               TEXT_VALUE(gw_job_text(job, device->model)));
        define_device_text(out, id, "PCI address", device->pci_address);
        define_device_text(out, id, "UUID", device->uuid);
        define_device_text(out, id, "partition of", device->card);
        define_device_text(out, id, "counters of the whole package", device->package_counters);
    }
}

static void define_environment(const struct output *out, const struct gw_process *process)
{
    const struct gw_part *part = &process->input->part;
    struct gw_bytes all = part->strings.items.at[part->head.environment];
    for (const char *entry = all.data; entry < all.data + all.size; entry += strlen(entry) + 1) {
        const char *value = strchrnul(entry, '=');
        DEFINE(LocationGroupProperty, INDEX(process, processes),
               TEXT(GW_PATH("%.*s", (int)(value - entry), entry)), TEXT_VALUE(value + !!*value));
    }
    if (process->is->affinity)
        DEFINE(LocationGroupProperty, INDEX(process, processes), TEXT("CPU affinity"),
               TEXT_VALUE(gw_part_text(part, process->is->affinity)));
}

static void define_locations(const struct output *out)
{
    static const OTF2_LocationType types[] = {
        [GW_LOCATION_THREAD] = OTF2_LOCATION_TYPE_CPU_THREAD,
        [GW_LOCATION_LANE] = OTF2_LOCATION_TYPE_CPU_THREAD,
        [GW_LOCATION_STACKS] = OTF2_LOCATION_TYPE_CPU_THREAD,
        [GW_LOCATION_COUNTERS] = OTF2_LOCATION_TYPE_METRIC,
        [GW_LOCATION_METRIC] = OTF2_LOCATION_TYPE_METRIC,
        [GW_LOCATION_STREAM] = OTF2_LOCATION_TYPE_ACCELERATOR_STREAM,
    };
    const struct gw_job *job = out->job;
    GW_EACH (process, job->processes) {
        DEFINE(LocationGroup, INDEX(process, processes), process->name,
               OTF2_LOCATION_GROUP_TYPE_PROCESS, process_node(process),
               OTF2_UNDEFINED_LOCATION_GROUP);
        if (process->input)
            define_environment(out, process);
    }
    GW_EACH (group, job->context_groups)
        DEFINE(LocationGroup, job->processes.count + INDEX(group, context_groups), group->name,
               OTF2_LOCATION_GROUP_TYPE_ACCELERATOR,
               group->device == GW_NONE ? process_node(&job->processes.at[group->process])
                                        : device_node(job, group->device),
               group->process);
    GW_EACH (location, job->locations)
        DEFINE(Location, location->id, location->name,
               types[location->is ? location->is->kind : GW_LOCATION_THREAD],
               location->is ? location->is->events : 0, location->group);
}

static void define_regions(const struct output *out)
{
    const struct gw_job *job = out->job;
    for (uint32_t id = 0; id < job->regions.items.count; id++) {
        const struct gw_region_def *region = gw_interned(&job->regions, id);
        char *meaning = gw_meaning_describe((struct gw_meaning){region->api, region->cls});
        DEFINE(Region, id, region->name, region->mangled, TEXT(meaning), gw_class_role(region->cls),
               gw_api_paradigm(region->api), OTF2_REGION_FLAG_NONE,
               TEXT(gw_api_info(region->api)->label), 0, 0);
        free(meaning);
    }
    for (uint32_t id = 0; id < job->contexts.items.count; id++) {
        const struct gw_context_def *context = gw_interned(&job->contexts, id);
        DEFINE(SourceCodeLocation, id, context->file, context->line);
        DEFINE(CallingContext, id, context->region, id, context->caller);
    }
    int64_t interval = 0;
    GW_EACH (input, job->inputs)
        interval = GW_MAX(interval, input->part.head.stack_interval);
    if (interval)
        DEFINE(InterruptGenerator, GW_INTERRUPT_TIMER, TEXT("CPU time"),
               OTF2_INTERRUPT_GENERATOR_MODE_TIME, OTF2_BASE_DECIMAL, -9, interval);
}

/* A GPU's samples have no times, so each instruction is a context with its count as a property. */
static void define_pc_samples(const struct output *out)
{
    const struct gw_job *job = out->job;
    uint32_t id = job->contexts.items.count;
#define NUMBER(name, value)                                                                        \
    DEFINE(CallingContextProperty, id, TEXT(name), OTF2_TYPE_UINT64,                               \
           (OTF2_AttributeValue){.uint64 = (value)})
#define WORDS(name, string)                                                                        \
    DEFINE(CallingContextProperty, id, TEXT(name), TEXT_VALUE(gw_part_text(&input->part, string)))
    GW_EACH (input, job->inputs)
        GW_EACH (row, input->part.pc_samples) {
            DEFINE(CallingContext, id,
                   input->map.regions[input->part.kernels.at[row->is.kernel].region],
                   OTF2_UNDEFINED_SOURCE_CODE_LOCATION, OTF2_UNDEFINED_CALLING_CONTEXT);
            NUMBER("PC samples", row->is.count);
            NUMBER("rank", gw_job_process(job, input, row->process)->rank);
            if (row->is.offset != UINT64_MAX)
                NUMBER("offset", row->is.offset);
            WORDS("instruction", row->is.instruction);
            WORDS("source", row->is.source);
            WORDS("stall reason", row->is.stall_reason);
            id++;
        }
#undef NUMBER
#undef WORDS
}

/* Vampir's function group of a region; NULL leaves it to the paradigm. */
static const char *function_group(const struct gw_region_def *region)
{
    static char group[64];
    const struct gw_api_info *api = gw_api_info(region->api);
    bool is_runtime = gw_vendor_of(region->api) || region->api == GW_API_HIP_COMPILER;
    snprintf(group, sizeof group, "%s%s", api->label,
             is_runtime ? gw_class_info(region->cls)->group : "");
    return region->api == GW_API_MPI || region->api == GW_API_PROGRAM ? NULL : group;
}

typedef GW_VEC(uint64_t) member_list;

static void define_function_groups(const struct output *out, member_list *members)
{
    const struct gw_job *job = out->job;
    struct gw_intern labels = {0};
    for (uint32_t id = 0; id < job->regions.items.count; id++) {
        const char *label = function_group(gw_interned(&job->regions, id));
        if (label)
            gw_intern_text(&labels, label);
    }
    GW_EACH (label, labels.items) {
        members->count = 0;
        for (uint32_t id = 0; id < job->regions.items.count; id++) {
            const char *own = function_group(gw_interned(&job->regions, id));
            if (own && !strcmp(own, label->data))
                GW_PUSH(*members, id);
        }
        DEFINE(Group, job->groups.items.count + (label - labels.items.at), TEXT(label->data),
               OTF2_GROUP_TYPE_REGIONS, OTF2_PARADIGM_UNKNOWN, OTF2_GROUP_FLAG_NONE, members->count,
               members->at);
    }
    gw_intern_free(&labels);
}

static void list_seats(const struct gw_job *job, OTF2_Paradigm paradigm, member_list *members)
{
    members->count = 0;
    if (paradigm == OTF2_PARADIGM_MPI)
        GW_EACH (process, job->seats)
            GW_PUSH(*members, job->locations.at[job->processes.at[*process].first_location].id);
    else
        GW_EACH (location,
                 *(paradigm == OTF2_PARADIGM_PTHREAD ? &job->thread_seats : &job->gpu_seats))
            GW_PUSH(*members, job->locations.at[*location].id);
}

static void define_groups(const struct output *out)
{
    const struct gw_job *job = out->job;
    member_list members = {0};
    GW_EACH (group, job->groups.items) {
        const struct gw_group_head *head = (const void *)group->data;
        bool lists_seats = head->type == OTF2_GROUP_TYPE_COMM_LOCATIONS;
        if (lists_seats)
            list_seats(job, head->paradigm, &members);
        DEFINE(Group, INDEX(group, groups.items), 0, head->type, head->paradigm,
               OTF2_GROUP_FLAG_NONE,
               lists_seats ? members.count : group->size / sizeof(uint64_t) - 1,
               lists_seats ? members.at : (const uint64_t *)(head + 1));
    }
    define_function_groups(out, &members);
    free(members.at);
}

static void define_comms(const struct output *out)
{
    const struct gw_job *job = out->job;
    GW_EACH (comm, job->comms) {
        OTF2_CommFlag flags =
            comm->kind <= GW_COMM_SELF ? OTF2_COMM_FLAG_CREATE_DESTROY_EVENTS : OTF2_COMM_FLAG_NONE;
        if (comm->kind == GW_COMM_INTER)
            DEFINE(InterComm, INDEX(comm, comms), comm->name, comm->groups[0], comm->groups[1],
                   OTF2_UNDEFINED_COMM, flags);
        else
            DEFINE(Comm, INDEX(comm, comms), comm->name, comm->groups[0], comm->parent, flags);
    }
    GW_EACH (window, job->windows)
        DEFINE(RmaWin, INDEX(window, windows), window->name, window->comm,
               job->comms.at[window->comm].kind == GW_PART_COMM_GPU
                   ? OTF2_RMA_WIN_FLAG_NONE
                   : OTF2_RMA_WIN_FLAG_CREATE_DESTROY_EVENTS);
}

/* A counter is a member and a class of one id. Its scope shows in the location that records it, not
 * in a MetricInstance, on which ViTE crashes. */
static void define_metrics(const struct output *out)
{
    static const OTF2_MetricMode modes[] = {[GW_GAUGE] = OTF2_METRIC_ABSOLUTE_POINT,
                                            [GW_MEAN] = OTF2_METRIC_ABSOLUTE_LAST,
                                            [GW_CUMULATIVE] = OTF2_METRIC_ACCUMULATED_START};
    const struct gw_job *job = out->job;
    for (uint32_t id = 0; id < job->counters.items.count; id++) {
        const struct gw_rec_counter *is = gw_interned(&job->counters, id);
        bool of_thread = is->scope == GW_SCOPE_THREAD, of_kernel = is->scope == GW_SCOPE_KERNEL;
        DEFINE(MetricMember, id, is->name, is->description,
               of_thread ? OTF2_METRIC_TYPE_PAPI : OTF2_METRIC_TYPE_OTHER,
               is->scope == GW_SCOPE_ALLOCATIONS ? OTF2_METRIC_ABSOLUTE_NEXT : modes[is->kind],
               OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0, is->units);
        DEFINE(MetricClass, id, 1, &id,
               of_thread || of_kernel ? OTF2_METRIC_SYNCHRONOUS : OTF2_METRIC_ASYNCHRONOUS,
               of_thread   ? OTF2_RECORDER_KIND_CPU
               : of_kernel ? OTF2_RECORDER_KIND_GPU
                           : OTF2_RECORDER_KIND_ABSTRACT);
    }
    GW_EACH (input, job->inputs)
        GW_EACH (recorder, input->part.recorders)
            DEFINE(MetricClassRecorder, input->map.counters[recorder->counter],
                   job->locations.at[input->map.locations[recorder->location]].id);
}

static void define_attributes(const struct output *out)
{
    static const struct {
        const char *name, *description;
        OTF2_Type type;
    } attributes[] = {
#define X(id, name, type, description) {name, description, OTF2_TYPE_##type},
        GW_ATTRIBUTES(X)
#undef X
    };
    DEFINE(Parameter, GW_PARAMETER_CALLSITE, TEXT("callsite id"), OTF2_PARAMETER_TYPE_UINT64);
    for (uint32_t id = 0; id < GW_ATTRIBUTE_COUNT; id++)
        DEFINE(Attribute, id, TEXT(attributes[id].name), TEXT(attributes[id].description),
               attributes[id].type);
}

static void define_files(const struct output *out)
{
    const struct gw_job *job = out->job;
    for (uint32_t id = 0; id < job->paths.items.count; id++)
        DEFINE(IoRegularFile, id, *(const uint32_t *)gw_interned(&job->paths, id), MACHINE_NODE);
    GW_EACH (file, job->files)
        DEFINE(IoHandle, INDEX(file, files),
               *(const uint32_t *)gw_interned(&job->paths, file->name), file->name,
               GW_IO_PARADIGM_MPI, OTF2_IO_HANDLE_FLAG_NONE, file->comm, OTF2_UNDEFINED_IO_HANDLE);
}

void gw_job_write_definitions(struct gw_job *job, OTF2_GlobalDefWriter *writer)
{
    const struct output *out = &(struct output){job, writer};
    DEFINE(ClockProperties, GW_NS_PER_S, job->begin, job->end - job->begin, job->realtime);
    GW_EACH (name, job->names.items)
        DEFINE(String, INDEX(name, names.items), name->data);
    define_paradigms(out);
    define_system_tree(out);
    define_locations(out);
    define_regions(out);
    define_pc_samples(out);
    define_groups(out);
    define_comms(out);
    define_metrics(out);
    define_attributes(out);
    define_files(out);
}
