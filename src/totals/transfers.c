/* transfers.c - adding up messages, collectives, MPI's files, GPU operations and markers' ranges */

#include "totals/state.h"

enum { MOST_OPEN = 1 << 16 }; /* ranges, receives, or operations on files */

/* ---- Messages and collectives ---- */

static struct gw_end_count *count_of(struct gw_followed_comm *comm, enum gw_count_role role,
                                     uint32_t peer)
{
    uint32_t index = GW_FIND_OR_PUSH(&comm->by_peer, gw_pair(role, peer), comm->counts,
                                     {comm->id, peer, .role = role});
    return &comm->counts.at[index];
}

static void count_message(const struct gw_follower *f, const struct gw_followed_process *p,
                          const struct gw_record *record, enum gw_count_role role)
{
    const struct gw_rec_message *message = record->payload;
    struct gw_followed_comm *comm =
        f->how & GW_COUNTS_ENDS ? gw_followed_comm(p, record->argument, false) : NULL;
    if (comm) {
        struct gw_end_count *count = count_of(comm, role, message->peer);
        count->count++;
        count->tags += gw_tag_hash(message->tag);
    }
}

/* A request may end in another ring, and that may come first. */
static void take_receive(const struct gw_follower *f, struct gw_followed_process *p,
                         struct gw_half_receive half)
{
    if (!(f->how & GW_COUNTS_ENDS))
        return;
    uint32_t index = gw_map_get(&p->receive_of, half.is.request);
    if (index == GW_NONE) {
        if (p->receives.count < MOST_OPEN)
            gw_map_set(&p->receive_of, half.is.request, GW_PUSH(p->receives, half));
        return;
    }
    p->receives.at[index] = p->receives.at[--p->receives.count];
    gw_map_set(&p->receive_of, p->receives.at[index].is.request, index);
    gw_map_remove(&p->receive_of, half.is.request);
}

/* Nothing says which count is one too high, so none may agree with its receiver's again. */
static void spoil_sends(const struct gw_followed_process *p, uint32_t id)
{
    struct gw_followed_comm *comm = gw_followed_comm(p, id, false);
    for (size_t i = 0; comm && i < comm->counts.count; i++)
        comm->counts.at[i].tags += comm->counts.at[i].role == GW_COUNT_SENDS;
}

static void send(struct gw_followed_rank *rank, const struct gw_rec_message *message)
{
    uint64_t bytes = message->bytes == GW_UNSIZED ? 0 : message->bytes;
    struct gw_digest_size *size = &rank->sizes[bytes ? 64 - __builtin_clzll(bytes) : 0];
    size->count++;
    size->bytes += bytes;
}

static void count_collective(const struct gw_followed_ring *ring, const struct gw_record *record)
{
    struct gw_followed_comm *comm = gw_followed_comm(ring->process, record->argument,
                                                     record->type == GW_REC_RMA_COLLECTIVE_END);
    if (!comm)
        return;
    comm->collectives += record->type != GW_REC_ICOLLECTIVE_COMPLETE;
    comm->completed += record->type != GW_REC_ICOLLECTIVE_POSTED;
    comm->used = ring->now;
}

void gw_follow_counts(struct gw_followed_process *p, const struct gw_end_count *counts,
                      size_t count)
{
    for (const struct gw_end_count *is = counts; is < counts + count; is++) {
        struct gw_followed_comm *comm = gw_followed_comm(p, is->comm, is->role == GW_COUNT_FENCES);
        if (comm && is->role >= GW_COUNT_COLLECTIVES)
            comm->collectives = comm->completed = is->count;
        else if (comm)
            *count_of(comm, is->role, is->peer) = *is;
    }
}

void gw_followed_comm_free(struct gw_followed_comm *comm)
{
    gw_map_free(&comm->by_peer);
    free(comm->counts.at);
}

static void forget_comm(const struct gw_follower *f, struct gw_followed_process *p, uint32_t id,
                        bool is_window)
{
    struct gw_followed_comm *comm = gw_followed_comm(p, id, is_window);
    if (!comm || f->how & GW_KEEPS_COMMS)
        return;
    gw_followed_comm_free(comm);
    *comm = p->comms.at[--p->comms.count];
    gw_map_set(&p->comm_of, gw_pair(comm->is_window, comm->id), comm - p->comms.at);
    gw_map_remove(&p->comm_of, gw_pair(is_window, id));
}

/* ---- MPI's files ---- */

/* The time is that of the call on the file, up to this record. A wait for a request is none. */
static void use_file(struct gw_follower *f, const struct gw_followed_ring *ring, uint32_t path,
                     enum gw_file_use_kind kind, struct gw_file_use use)
{
    uint32_t rank = ring->process->rank;
    uint32_t index = GW_FIND_OR_PUSH(&f->file_of, gw_pair(rank + 1, path), f->files,
                                     {rank, path, GW_NONE, .by_mpi = true});
    const struct gw_open_region *call = ring->open.count ? &GW_LAST(ring->open) : NULL;
    if (call && f->calls.at[call->row].spending == GW_AS_FILES) {
        use.time = gw_ticks_between(call->start, ring->now);
        /* The site is that of the last call that took a good part of the time so far. */
        if (use.time * f->files.at[index].uses[kind].calls >= f->files.at[index].uses[kind].time)
            f->files.at[index].site = f->calls.at[call->row].is.site;
    }
    gw_file_use_add(&f->files.at[index].uses[kind], use);
}

static void take_io(struct gw_follower *f, const struct gw_followed_ring *ring,
                    const struct gw_record *record)
{
    struct gw_followed_process *p = ring->process;
    uint32_t index = gw_map_get(&p->file_of, record->argument);
    if (index == GW_NONE)
        return;
    struct gw_followed_file *file = &p->files.at[index];
    const struct gw_rec_io_begin *begin = record->payload;
    const struct gw_rec_io_complete *complete = record->payload;
    uint32_t kind;
    switch (record->type) {
    case GW_REC_IO_OPEN:
        file->mode = *(const struct gw_rec_io_open *)record->payload;
        file->is_open = true;
        use_file(f, ring, file->path, GW_FILE_OPEN, (struct gw_file_use){.calls = 1});
        break;
    case GW_REC_IO_SEEK:
    case GW_REC_IO_CLOSE:
        use_file(f, ring, file->path, GW_FILE_METADATA, (struct gw_file_use){.calls = 1});
        if (record->type == GW_REC_IO_SEEK)
            break;
        *file = p->files.at[--p->files.count];
        gw_map_set(&p->file_of, file->id, index);
        gw_map_remove(&p->file_of, record->argument);
        break;
    case GW_REC_IO_BEGIN:
        if (p->file_operations.count < MOST_OPEN)
            gw_map_set(&p->file_operations, begin->matching,
                       begin->mode == GW_IO_READ    ? GW_FILE_READ
                       : begin->mode == GW_IO_WRITE ? GW_FILE_WRITE
                                                    : GW_FILE_SYNC);
        break;
    case GW_REC_IO_ISSUED:
        if ((kind = gw_map_get(&p->file_operations, *(const uint64_t *)record->payload)) != GW_NONE)
            use_file(f, ring, file->path, kind, (struct gw_file_use){0});
        break;
    case GW_REC_IO_COMPLETE:
        if ((kind = gw_map_get(&p->file_operations, complete->matching)) != GW_NONE)
            use_file(f, ring, file->path, kind,
                     (struct gw_file_use){
                         1, .bytes = complete->bytes == GW_UNSIZED ? 0 : complete->bytes});
        gw_map_remove(&p->file_operations, complete->matching);
        break;
    default:
        gw_map_remove(&p->file_operations, *(const uint64_t *)record->payload);
    }
}

/* ---- GPUs ---- */

void gw_follow_operation(struct gw_follower *f, struct gw_followed_process *p,
                         const struct gw_rec_gpu *gpu)
{
    if (gpu->direction >= GW_DIRECTION_COUNT)
        return;
    struct gw_followed_rank *rank = &f->ranks.at[p->rank];
    struct gw_digest_copies *copies = &rank->is.copies[gpu->direction];
    bool in_ticks = gpu->flags & (GW_GPU_BY_CPU | GW_GPU_IN_TICKS);
    int64_t length = gpu->start ? gw_ticks_between(gpu->start, gpu->end) : 0;
    copies->count += gw_gpu_copies(gpu);
    copies->bytes += gw_copied_bytes(gpu);
    if (gpu->flags & (GW_GPU_UNFINISHED | GW_GPU_UNTIMED)) {
        gw_follow_note(f, &(struct gw_note){gpu->flags & GW_GPU_UNTIMED
                                                ? GW_NOTE_KERNELS_UNTIMED
                                                : GW_NOTE_OPERATIONS_NOT_SUMMED,
                                            .count = 1});
        return;
    }
    rank->has_progressed = true;
    if (gpu->direction)
        gw_add_time(in_ticks ? &rank->copy_ticks[gpu->direction] : &copies->total, length);
    if (!(gpu->flags & GW_GPU_KERNEL))
        return;
    uint32_t index = gw_row_of_kernel(f, p, gpu);
    struct gw_call_row *row = &f->calls.at[index];
    row->is.calls++;
    if (in_ticks && gpu->flags & GW_GPU_IN_TURN) {
        row->turn_calls++;
        gw_add_time(&row->turn_ticks, length);
    }
    if (in_ticks) {
        gw_add_time(&row->is.total, length);
        gw_add_time(&row->is.self, length);
        row->is.longest = GW_MAX(row->is.longest, length);
    } else {
        gw_add_time(&row->device_ns, length);
        row->longest_device_ns = GW_MAX(row->longest_device_ns, length);
    }
    rank->first_launch = rank->first_launch ? rank->first_launch : gpu->launch;
    rank->last_launch = GW_MAX(rank->last_launch, gpu->launch);
}

/* A GPU's queue is short, so a rank that goes on launching has kernels that end. */
static void take_launches(struct gw_follower *f, struct gw_followed_rank *rank,
                          const struct gw_record *record)
{
    const struct gw_rec_launches *more = record->payload;
    rank->launches.timed += more->timed;
    rank->launches.untimed += more->untimed;
    rank->last_launch = GW_MAX(rank->last_launch, record->ticks);
    if (more->untimed)
        GW_FOLLOW_NOTE(f, KERNELS_TIMED_IN_TURNS, .count = more->untimed);
}

static void take_memory(struct gw_followed_process *p, const struct gw_rec_memory *is)
{
    enum { MOST_KINDS = 1024 };
    GW_EACH (held, p->memory)
        if (held->device == is->device && held->kind == is->kind) {
            held->bytes = (int64_t)((uint64_t)held->bytes + is->bytes);
            return;
        }
    if (p->memory.count < MOST_KINDS)
        GW_PUSH(p->memory, {UINT64_MAX, is->bytes, is->device, is->kind});
}

/* ---- Ranges, whose stop may be in another ring and come first ---- */

static void add_range(struct gw_follower *f, const struct gw_followed_process *p,
                      const struct gw_half_range *start, uint64_t end)
{
    uint32_t index = gw_row_of_site(f, p, start->site);
    struct gw_digest_call *row = &f->calls.at[index].is;
    int64_t length = gw_ticks_between(start->time, end);
    row->calls++;
    gw_add_time(&row->total, length);
    gw_add_time(&row->self, length);
    row->longest = GW_MAX(row->longest, length);
}

static void take_half(struct gw_follower *f, struct gw_followed_process *p,
                      struct gw_half_range half)
{
    uint32_t index = gw_map_get(&p->range_of, half.id);
    if (index == GW_NONE && p->ranges.count >= MOST_OPEN)
        gw_follow_end_ranges(f, p, half.time);
    if (index == GW_NONE) {
        gw_map_set(&p->range_of, half.id, GW_PUSH(p->ranges, half));
        return;
    }
    struct gw_half_range *other = &p->ranges.at[index];
    if (!half.site == !other->site) {
        GW_FOLLOW_NOTE(f, STOPS_UNMATCHED, .count = 1);
        return;
    }
    add_range(f, p, half.site ? &half : other, half.site ? other->time : half.time);
    *other = p->ranges.at[--p->ranges.count];
    gw_map_set(&p->range_of, other->id, index);
    gw_map_remove(&p->range_of, half.id);
}

void gw_follow_end_ranges(struct gw_follower *f, struct gw_followed_process *p, uint64_t time)
{
    GW_EACH (half, p->ranges) {
        if (half->site)
            add_range(f, p, half, time);
        gw_follow_note(
            f, &(struct gw_note){half->site ? GW_NOTE_RANGES_UNCLOSED : GW_NOTE_STOPS_UNMATCHED,
                                 .count = 1});
    }
    p->ranges.count = 0;
    gw_map_free(&p->range_of);
}

void gw_follow_transfer(struct gw_follower *f, struct gw_followed_ring *ring,
                        const struct gw_record *record)
{
    struct gw_followed_process *p = ring->process;
    struct gw_followed_rank *rank = &f->ranks.at[p->rank];
    switch (record->type) {
    case GW_REC_SEND:
    case GW_REC_ISEND:
        count_message(f, p, record, GW_COUNT_SENDS);
        if (ring->call_depth) /* in a pause it has no call */
            send(rank, record->payload);
        rank->has_progressed |= record->type == GW_REC_SEND;
        return;
    case GW_REC_IRECV:
        take_receive(f, p,
                     (struct gw_half_receive){
                         .is.request = ((const gw_payload_IRECV *)record->payload)->request});
        __attribute__((fallthrough));
    case GW_REC_RECV:
        count_message(f, p, record, GW_COUNT_RECEIVES);
        break;
    case GW_REC_IRECV_POSTED:
        take_receive(f, p,
                     (struct gw_half_receive){record->argument,
                                              *(const gw_payload_IRECV_POSTED *)record->payload});
        return;
    case GW_REC_REQUEST_CANCELLED:
        take_receive(f, p,
                     (struct gw_half_receive){.is.request = *(const uint64_t *)record->payload});
        return;
    case GW_REC_SEND_CANCELLED:
        spoil_sends(p, record->argument);
        return;
    case GW_REC_ICOLLECTIVE_POSTED:
        count_collective(ring, record);
        return;
    case GW_REC_COLLECTIVE_END:
    case GW_REC_ICOLLECTIVE_COMPLETE:
    case GW_REC_RMA_COLLECTIVE_END:
        count_collective(ring, record);
        break;
    case GW_REC_ISEND_COMPLETE:
    case GW_REC_RMA_COMPLETE:
    case GW_REC_RMA_COMPLETE_REMOTE:
    case GW_REC_RMA_GROUP_SYNC:
    case GW_REC_RMA_UNLOCK:
        break;
    case GW_REC_COMM_DESTROY:
    case GW_REC_WINDOW_DESTROY:
        forget_comm(f, p, record->argument, record->type == GW_REC_WINDOW_DESTROY);
        break;
    case GW_REC_IO_OPEN:
    case GW_REC_IO_CLOSE:
    case GW_REC_IO_SEEK:
    case GW_REC_IO_BEGIN:
    case GW_REC_IO_ISSUED:
    case GW_REC_IO_CANCELLED:
    case GW_REC_IO_COMPLETE:
        take_io(f, ring, record);
        break;
    case GW_REC_GPU:
        gw_follow_operation(f, p, record->payload);
        return;
    case GW_REC_LAUNCHES:
        take_launches(f, rank, record);
        break;
    case GW_REC_MEMORY:
        take_memory(p, record->payload);
        return;
    case GW_REC_RANGE_START:
    case GW_REC_RANGE_STOP:
        take_half(
            f, p,
            (struct gw_half_range){*(const uint64_t *)record->payload, ring->now,
                                   record->type == GW_REC_RANGE_START ? record->argument : 0});
        return;
    default:
        return;
    }
    rank->has_progressed = true;
}
