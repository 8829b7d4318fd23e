/* definitions.c - from the ids of one process to a follower's texts, contexts and rows */
#include "totals/state.h"
#include "trace/classify.h"

enum { MOST_BLOB_BYTES = 2 << 20, MOST_MOVED_CALLS = 4096 };

static void define(struct gw_followed_process *p, enum gw_argument kind, uint32_t id, uint32_t as)
{
    if (id && as != GW_NONE)
        gw_id_table_set(&p->ids[kind], id, as);
}

static void keep_blob(struct gw_follower *f, struct gw_followed_process *p)
{
    if (p->blob_id)
        define(p, GW_REF_TEXT, p->blob_id, gw_follow_text(f, p->blob.at, p->blob.count));
    p->blob_id = 0;
}

static uint32_t text_of(struct gw_follower *f, struct gw_followed_process *p, uint32_t blob)
{
    if (blob == p->blob_id)
        keep_blob(f, p);
    uint32_t text = gw_id_table_get(&p->ids[GW_REF_TEXT], blob);
    return text == GW_NONE ? 0 : text;
}

static void take_blob(struct gw_follower *f, struct gw_followed_process *p, uint32_t id,
                      const struct gw_rec_blob *chunk)
{
    if (!p->blob_goes_on || id != p->blob_id) {
        keep_blob(f, p);
        p->blob_id = id;
        p->blob.count = 0;
        GW_RESERVE(p->blob, 1);
    }
    GW_APPEND(p->blob, chunk + 1, GW_MIN(chunk->size, MOST_BLOB_BYTES - p->blob.count));
}

/* GW_NONE if the module is unknown. */
static uint32_t context_in(struct gw_follower *f, const struct gw_followed_process *p, uint32_t id,
                           uint32_t caller, uint64_t address)
{
    uint32_t index = gw_id_table_get(&p->ids[GW_REF_MODULE], id);
    const struct gw_rec_module *module = index == GW_NONE ? NULL : &p->modules.at[index];
    return !module || module->size == GW_SCRIPT_FUNCTION
               ? GW_NONE
               : gw_follow_context(f, (struct gw_part_context){module->path, caller, module->size,
                                                               module->modified, address});
}

/* A program may make up names without end. Those beyond the limit leave nothing behind. */
static bool is_further_marker(struct gw_follower *f, struct gw_followed_process *p,
                              const struct gw_rec_site *site)
{
    if (!gw_class_has(site->cls, GW_MARKER) || gw_has_room_for_marker(f) ||
        site->name != p->blob_id || gw_intern_find(&f->texts, p->blob.at, p->blob.count) != GW_NONE)
        return false;
    p->blob_id = 0;
    GW_FOLLOW_NOTE(f, FURTHER_NAMES_SUMMED);
    return true;
}

static void take_site(struct gw_follower *f, struct gw_followed_process *p, uint32_t id,
                      const struct gw_rec_site *site)
{
    if (site->api >= GW_API_COUNT || site->cls >= GW_CLASS_COUNT || is_further_marker(f, p, site))
        return;
    uint32_t context = gw_class_has(site->cls, GW_MARKER)
                           ? GW_NONE
                           : context_in(f, p, site->module, GW_CALL_SITE, site->address);
    define(p, GW_REF_SITE, id,
           gw_follow_row(f, (struct gw_digest_call){p->rank, text_of(f, p, site->name), site->api,
                                                    site->cls, .site = context}));
}

uint32_t gw_row_of_unknown_site(struct gw_follower *f, const struct gw_followed_process *p)
{
    return gw_follow_row(f,
                         (struct gw_digest_call){p->rank, gw_intern_text(&f->texts, GW_OTHER_NAMES),
                                                 GW_API_PROGRAM, GW_CLASS_PUSH, .site = GW_NONE});
}

uint32_t gw_row_of_kernel(struct gw_follower *f, struct gw_followed_process *p,
                          const struct gw_rec_gpu *gpu)
{
    uint32_t label = gpu->direction || !gpu->label ? GW_NONE : gw_row_of_site(f, p, gpu->label);
    uint32_t row = gw_map_get(&p->kernel_rows, gw_pair(gpu->kernel, label));
    if (row != GW_NONE)
        return row;
    uint32_t name = label != GW_NONE ? f->calls.at[label].is.name
                                     : gw_id_table_get(&p->ids[GW_REF_KERNEL], gpu->kernel);
    name = name && name != GW_NONE ? name : gw_intern_text(&f->texts, "(unknown kernel)");
    row = gw_follow_row(f, (struct gw_digest_call){p->rank, name, p->gpu_api,
                                                   gw_class_of_kernel(gw_interned(&f->texts, name)),
                                                   .site = GW_NONE});
    gw_map_set(&p->kernel_rows, gw_pair(gpu->kernel, label), row);
    return row;
}

static void take_frame(struct gw_follower *f, struct gw_followed_process *p, uint32_t id,
                       const struct gw_rec_frame *frame)
{
    uint32_t caller =
        frame->caller ? gw_id_table_get(&p->ids[GW_REF_FRAME], frame->caller) : GW_OUTERMOST;
    uint32_t context =
        caller == GW_NONE ? GW_NONE : context_in(f, p, frame->module, caller, frame->address);
    if (caller != GW_NONE && context == GW_NONE) {
        uint32_t path = frame->address ? 0 : gw_intern_text(&f->texts, "(unknown callers)");
        context = gw_follow_context(f, (struct gw_part_context){path, .caller = caller});
    }
    define(p, GW_REF_FRAME, id, context);
}

/* MPI's own rank wins over the launcher's. */
static void take_world(struct gw_follower *f, struct gw_followed_process *p,
                       const struct gw_rec_world *world)
{
    if (p->has_world || world->rank >= world->size || world->size > GW_MOST_RANKS)
        return;
    p->has_world = true;
    p->world = *world;
    struct gw_followed_rank *rank = &f->ranks.at[p->rank];
    if (rank->is.world_size && rank->is.number != (int32_t)world->rank) {
        rank->living--;
        p->rank = gw_followed_rank(f, (int64_t)GW_MOST_RANKS + world->rank);
        gw_map_set(&f->rank_of, p->start.pid, p->rank);
        rank = &f->ranks.at[p->rank];
        rank->living++;
        rank->has_had_life = true;
        rank->begin = rank->begin ? rank->begin : p->start.ticks;
    }
    rank->is.number = world->rank;
    rank->is.world_size = world->size;
    rank->pid = p->start.pid;
}

static void add_comm(struct gw_followed_process *p, struct gw_followed_comm comm)
{
    if (!gw_followed_comm(p, comm.id, comm.is_window))
        gw_map_set(&p->comm_of, gw_pair(comm.is_window, comm.id), GW_PUSH(p->comms, comm));
}

static void take_comm(struct gw_follower *f, struct gw_followed_process *p, uint32_t id,
                      struct gw_rec_comm comm)
{
    comm.kind &= ~GW_COMM_MADE_UP;
    comm.members = text_of(f, p, comm.members);
    comm.remote = text_of(f, p, comm.remote);
    add_comm(p, (struct gw_followed_comm){id, .is = comm});
}

static void name_file(struct gw_followed_process *p, uint32_t id, uint32_t path)
{
    uint32_t index = GW_FIND_OR_PUSH(&p->file_of, id, p->files, {.id = id});
    p->files.at[index].path = path;
}

static void take_note(struct gw_follower *f, struct gw_followed_process *p,
                      const struct gw_rec_note *is)
{
    uint32_t code = text_of(f, p, is->code), subject = text_of(f, p, is->subject),
             cause = text_of(f, p, is->cause);
    struct gw_note note = {0, gw_interned(&f->texts, subject), gw_interned(&f->texts, cause),
                           is->number, is->count};
    gw_note_set_code(&note, gw_interned(&f->texts, code));
    gw_follow_note(f, &note);
}

/* The call goes on on a lane, which enters it anew. */
static void take_moved(struct gw_followed_process *p, uint32_t site, uint64_t start)
{
    GW_EACH (each, p->rings) {
        struct gw_followed_ring *ring = *each;
        for (size_t i = 0; !ring->is_lane && i < ring->open.count; i++) {
            struct gw_open_region *at = &ring->open.at[i];
            if (at->site != site || at->start != start || at->is_marker)
                continue;
            memmove(at, at + 1, (--ring->open.count - i) * sizeof *at);
            ring->call_depth = ring->wait_depth = 0;
            return;
        }
    }
    if (p->moved_calls.count >= MOST_MOVED_CALLS)
        gw_map_free(&p->moved_calls);
    gw_map_set(&p->moved_calls, gw_hash_word(site, start), true);
}

static void take(struct gw_follower *f, struct gw_followed_process *p, enum gw_record_type type,
                 uint32_t id, const void *payload)
{
#define IS(name) ((const gw_payload_##name *)payload)
    switch (type) {
    case GW_REC_BLOB:
        take_blob(f, p, id, payload);
        break;
    case GW_REC_MODULE: {
        struct gw_rec_module module = *IS(MODULE);
        module.path = text_of(f, p, module.path);
        define(p, GW_REF_MODULE, id, GW_PUSH(p->modules, module));
        break;
    }
    case GW_REC_SITE:
        take_site(f, p, id, payload);
        break;
    case GW_REC_FRAME:
        take_frame(f, p, id, payload);
        break;
    case GW_REC_KERNEL:
        define(p, GW_REF_KERNEL, id, text_of(f, p, IS(KERNEL)->name));
        break;
    case GW_REC_DEVICE:
        p->gpu_api = gw_vendor_of(IS(DEVICE)->api) ? IS(DEVICE)->api : p->gpu_api;
        break;
    case GW_REC_WORLD:
        take_world(f, p, payload);
        break;
    case GW_REC_IN_MPI:
        p->is_in_mpi = id;
        break;
    case GW_REC_COMM:
        take_comm(f, p, id, *IS(COMM));
        break;
    case GW_REC_GPU_COMM:
        add_comm(p, (struct gw_followed_comm){id,
                                              false,
                                              true,
                                              {.key = IS(GPU_COMM)->key},
                                              IS(GPU_COMM)->rank,
                                              .ccl_size = IS(GPU_COMM)->size});
        break;
    case GW_REC_WINDOW:
        add_comm(p, (struct gw_followed_comm){id, true, .is.key = IS(WINDOW)->key});
        break;
    case GW_REC_FILE:
        name_file(p, id, text_of(f, p, IS(FILE)->path));
        break;
    case GW_REC_NAME:
        if (IS(NAME)->what == GW_NAMED_FILE)
            name_file(p, id, text_of(f, p, IS(NAME)->text));
        break;
    case GW_REC_NOTE:
        take_note(f, p, payload);
        break;
    case GW_REC_CALL_MOVED:
        take_moved(p, id, IS(CALL_MOVED)->value);
        break;
    case GW_REC_GAP:
        GW_FOLLOW_NOTE(f, DEFINITIONS_DROPPED);
        break;
    default:
        break;
    }
#undef IS
}

void gw_follow_definitions(struct gw_follower *f, struct gw_followed_ring *ring, const uint64_t *at,
                           const uint64_t *end)
{
    for (size_t length; at < end; at += length) {
        if (!(length = gw_record_length(at, end))) {
            GW_FOLLOW_NOTE(f, RING_OVERWRITTEN);
            return;
        }
        uint8_t type = *at;
        take(f, ring->process, type, *at >> 8 & GW_ID_MAX, at + 1);
        if (type != GW_REC_STALL && type != GW_REC_PAD && type != GW_REC_EPOCH)
            ring->process->blob_goes_on = type == GW_REC_BLOB;
    }
}
