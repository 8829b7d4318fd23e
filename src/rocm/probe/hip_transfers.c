/* hip_transfers.c - the copies and fills that a HIP call's arguments describe
 *
 * Arguments may be read before HIP has checked them, so null pointers are expected. */
#include "rocm/probe/hip.h"

enum { NODE_COPY = 1, NODE_FILL = 2, OPERAND_POINTER = 1 }; /* values of HIP's enumerations */

/* ---- HIP's structures ---- */

struct place_3d {
    gw_word array;
    size_t x, y, z;
    gw_pitched memory;
};

struct copy_3d {
    struct place_3d from, to;
    gw_extent extent;
};

struct peer_3d {
    struct {
        struct place_3d place;
        int device;
    } from, to;
    gw_extent extent;
};

struct driver_memory {
    uint32_t type;
    gw_word host, device, array;
};

struct driver_2d {
    struct {
        size_t x, y;
        struct driver_memory memory;
        size_t pitch;
    } from, to;
    size_t width, height;
};

/* HIP 6 widened its numbers. */
#define DRIVER_3D(number)                                                                          \
    struct {                                                                                       \
        struct {                                                                                   \
            number x, y, z, level;                                                                 \
            struct driver_memory memory;                                                           \
            number pitch, height;                                                                  \
        } from, to;                                                                                \
        number width, height, depth;                                                               \
    }

struct batch_3d {
    struct operand {
        uint32_t type;
        gw_word pointer;
        size_t row, rows; /* 0 if they are the extent's */
        uint64_t hint;
    } from, to;
    gw_extent extent;
    uint32_t order, flags;
};

struct fill_node {
    gw_word to;
    uint32_t element;
    size_t height, pitch;
    uint32_t value;
    size_t width;
};

struct driver_fill {
    gw_word to;
    size_t pitch;
    uint32_t value, element;
    size_t width, height;
};

struct any_node {
    uint32_t type, reserved[3];
    union {
        struct {
            int32_t flags[4];
            struct copy_3d details;
        } copy;
        struct fill_node fill;
    };
};

/* ---- What they all come to ---- */

struct side {
    gw_word base; /* 0 if it is unknown, as for an array */
    size_t pitch, rows, x, y, z;
};

struct box {
    struct side to, from;
    gw_extent extent;
    bool fills;
};

static int hip_major(void)
{
    static _Atomic int major;
    int version = 0;
    if (!major && gw_hip_ask("hipRuntimeGetVersion", (gw_word)&version, 0))
        major = version / 10000000;
    return major;
}

static struct side in_symbol(gw_word symbol, size_t offset)
{
    gw_word address = 0;
    bool found = gw_hip_ask("hipGetSymbolAddress", (gw_word)&address, symbol);
    return (struct side){found ? address : 0, .x = offset};
}

static struct side at_place(const struct place_3d *p)
{
    return (struct side){
        p->array ? 0 : p->memory.pointer, p->memory.pitch, p->memory.height, p->x, p->y, p->z};
}

static gw_word driver_base(const struct driver_memory *memory)
{
    bool old = hip_major() < 6; /* HIP 6 renumbered the types */
    uint32_t host = old ? 0 : 1, array = old ? 2 : 10;
    return memory->type == host ? memory->host : memory->type == array ? 0 : memory->device;
}

static struct side of_operand(const struct operand *operand, const gw_extent *extent)
{
    return (struct side){.base = operand->type == OPERAND_POINTER ? operand->pointer : 0,
                         operand->row ? operand->row : extent->width,
                         operand->rows ? operand->rows : extent->height};
}

static struct box box_3d(const struct copy_3d *copy)
{
    return (struct box){at_place(&copy->to), at_place(&copy->from), .extent = copy->extent};
}

#define DRIVER_SIDE(s)                                                                             \
    {                                                                                              \
        driver_base(&(s).memory), (s).pitch, (s).height, (s).x, (s).y, (s).z                       \
    }
#define DRIVER_BOX(number, details)                                                                \
    ({                                                                                             \
        const DRIVER_3D(number) *c = details;                                                      \
        (struct box){DRIVER_SIDE(c->to), DRIVER_SIDE(c->from),                                     \
                     .extent = {c->width, c->height, c->depth}};                                   \
    })
#define FILL_BOX(f)                                                                                \
    ((struct box){{.base = (f)->to, (f)->pitch},                                                   \
                  .extent = {(f)->width * (f)->element, (f)->height, 1},                           \
                  .fills = true})

static struct box read_details(enum gw_hip_form form, const void *details, size_t index)
{
    const struct peer_3d *peer = details;
    const struct driver_2d *flat = details;
    const struct batch_3d *batched = (const struct batch_3d *)details + index;
    const struct any_node *node = details;
    switch (form) {
    case GW_HIP_COPY_3D:
        return box_3d(details);
    case GW_HIP_PEER_3D:
        return box_3d(&(struct copy_3d){peer->from.place, peer->to.place, peer->extent});
    case GW_HIP_DRIVER_2D:
        return (struct box){
            {driver_base(&flat->to.memory), flat->to.pitch, 0, flat->to.x, flat->to.y, 0},
            {driver_base(&flat->from.memory), flat->from.pitch, 0, flat->from.x, flat->from.y, 0},
            .extent = {flat->width, flat->height, 1}};
    case GW_HIP_DRIVER_3D:
        return hip_major() < 6 ? DRIVER_BOX(uint32_t, details) : DRIVER_BOX(size_t, details);
    case GW_HIP_BATCH_3D:
        return (struct box){of_operand(&batched->to, &batched->extent),
                            of_operand(&batched->from, &batched->extent),
                            .extent = batched->extent};
    case GW_HIP_ANY_NODE:
        return node->type == NODE_COPY   ? box_3d(&node->copy.details)
               : node->type == NODE_FILL ? FILL_BOX(&node->fill)
                                         : (struct box){0};
    default:
        return form == GW_HIP_DRIVER_FILL && hip_major() < 7
                   ? FILL_BOX((const struct driver_fill *)details)
                   : FILL_BOX((const struct fill_node *)details);
    }
}

static struct box read_box(const struct gw_hip_arguments *a, size_t index)
{
    gw_extent row = {a->width << a->log2, 1, 1};
    switch (a->form) {
    case GW_HIP_LINEAR:
        return (struct box){{.base = a->to}, {.base = a->from}, row, !a->from};
    case GW_HIP_TO_SYMBOL:
        return (struct box){in_symbol(a->to, a->offset), {.base = a->from}, row, false};
    case GW_HIP_FROM_SYMBOL:
        return (struct box){{.base = a->to}, in_symbol(a->from, a->offset), row, false};
    case GW_HIP_2D:
        return (struct box){{.base = a->to, a->to_pitch},
                            {.base = a->from, a->from_pitch},
                            {row.width, a->height, 1},
                            !a->from};
    case GW_HIP_FILL_3D:
        return (struct box){{.base = a->pitched.pointer, a->pitched.pitch, a->pitched.height},
                            .extent = a->extent,
                            .fills = true};
    case GW_HIP_BATCH:
        return (struct box){{.base = ((const gw_word *)a->to)[index]},
                            {.base = ((const gw_word *)a->from)[index]},
                            .extent = {((const size_t *)a->width)[index], 1, 1}};
    default:
        return a->details ? read_details(a->form, (const void *)a->details, index)
                          : (struct box){0};
    }
}

static gw_word first_byte(const struct side *side)
{
    return side->base ? side->base + side->x + side->pitch * (side->y + side->rows * side->z) : 0;
}

static struct gw_transfer transfer_of(const struct box *box)
{
    struct gw_transfer transfer = {first_byte(&box->to), first_byte(&box->from), 0};
    if (transfer.to && (transfer.from || box->fills) && transfer.to != transfer.from)
        transfer.bytes = box->extent.width * box->extent.height * box->extent.depth;
    return transfer;
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* A copy goes row by row, and a fill element by element. */
static uint64_t span_of(const struct box *box)
{
    const gw_extent *extent = &box->extent;
    if (!box->fills && extent->height == 1 && extent->depth == 1)
        return 0;
    size_t pitch = larger(extent->width, larger(box->to.pitch, box->from.pitch));
    size_t rows = larger(extent->height, larger(box->to.rows, box->from.rows));
    return pitch * (rows * (extent->depth - 1) + extent->height - 1) + extent->width;
}

struct gw_transfer gw_hip_transfer(const struct gw_hip_arguments *arguments)
{
    struct box box = read_box(arguments, 0);
    return transfer_of(&box);
}

static size_t count_of(const struct gw_hip_arguments *a)
{
    if (a->form == GW_HIP_BATCH)
        return a->to && a->from && a->width ? a->count : 0;
    return a->form == GW_HIP_BATCH_3D && a->details ? a->count : 1;
}

void gw_hip_announce(const struct gw_hip_arguments *arguments, bool lasting)
{
    const struct gw_gpu_backend *backend = gw_gpu.backend;
    for (size_t i = 0; backend && i < count_of(arguments); i++) {
        struct box box = read_box(arguments, i);
        struct gw_announcement announcement = {transfer_of(&box), span_of(&box), lasting, !i};
        if (!announcement.transfer.bytes)
            continue;
        backend->announce(&announcement);
        if (!box.fills)
            continue;
        /* Some releases fill only the first row of each slice, and some take the width for bytes.
         */
        size_t divisors[] = {box.extent.height,
                             arguments->form == GW_HIP_2D ? 1 << arguments->log2 : 1};
        uint64_t bytes = announcement.transfer.bytes;
        for (size_t k = 0; k < sizeof divisors / sizeof *divisors; k++)
            if ((announcement.transfer.bytes = bytes / divisors[k]) < bytes)
                backend->announce(&announcement);
    }
}
