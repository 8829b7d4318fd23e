/* blit.c - the argument layouts of HIP's copy and fill kernels */
#include "rocm/blit.h"

#define PREFIX "__amd_rocclr_"

enum { MOST_WORDS = 16, LARGEST_WORKGROUP = 1024, LARGEST_UNIT = 16 };
#define LARGEST_BUFFER (UINT64_C(1) << 42)

enum gw_blit gw_blit_named(const char *name)
{
    static const struct {
        const char *name;
        enum gw_blit blit;
    } kernels[] = {
        {PREFIX "copyBuffer", GW_BLIT_COPY},
        {PREFIX "copyBufferAligned", GW_BLIT_COPY_ALIGNED},
        {PREFIX "copyBufferRect", GW_BLIT_COPY_RECT},
        {PREFIX "copyBufferRectAligned", GW_BLIT_COPY_RECT},
        {PREFIX "fillBufferAligned", GW_BLIT_FILL},
        {PREFIX "fillBufferAligned2D", GW_BLIT_FILL_2D},
        {PREFIX "fillBufferUnAligned", GW_BLIT_FILL_UNALIGNED},
    };
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        if (!strcmp(name, kernels[i].name))
            return kernels[i].blit;
    if (!strncmp(name, PREFIX "copy", strlen(PREFIX "copy")))
        return GW_BLIT_COPY_OTHER;
    return strncmp(name, PREFIX "fill", strlen(PREFIX "fill")) ? GW_BLIT_NONE : GW_BLIT_FILL_OTHER;
}

/* Whether a grid is `items`, rounded up to whole workgroups. */
static bool covers(uint32_t grid, uint64_t items)
{
    return items && grid >= items && grid - items < LARGEST_WORKGROUP;
}

static bool is_unit(uint64_t bytes)
{
    return bytes && bytes <= LARGEST_UNIT && !(bytes & (bytes - 1));
}

static struct gw_transfer read_copy(const uint64_t *a, const uint32_t *grid)
{
    /* From 6.1: source, destination, bytes, odd bytes and unit, the end of the whole units. */
    if (a[4] == a[1] + a[2] - (uint32_t)a[3] && is_unit(a[3] >> 32))
        return (struct gw_transfer){a[1], a[0], a[2]};
    /* Before: source, destination, an offset into each, whole words + 1, odd bytes. The last is 8
     * if the kernel goes byte by byte. */
    uint32_t odd = a[5];
    if (!covers(grid[0], a[4]) || (odd > 3 && odd != 8))
        return (struct gw_transfer){0};
    return (struct gw_transfer){a[1] + a[3], a[0] + a[2], odd == 8 ? a[4] : 4 * (a[4] - 1) + odd};
}

/* Source, destination, an offset into each and the size, all in units of the last argument. */
static struct gw_transfer read_aligned_copy(const uint64_t *a, const uint32_t *grid)
{
    uint32_t unit = a[5];
    if (!covers(grid[0], a[4]) || !is_unit(unit))
        return (struct gw_transfer){0};
    return (struct gw_transfer){a[1] + a[3] * unit, a[0] + a[2] * unit, a[4] * unit};
}

/* Source, destination, padding, four words on the place in each, then the extent and its unit. */
static struct gw_transfer read_rect_copy(const uint64_t *a, const uint32_t *grid)
{
    if (!covers(grid[0], a[12]) || !covers(grid[1], a[13]) || !covers(grid[2], a[14]) ||
        !is_unit(a[15]))
        return (struct gw_transfer){0};
    return (struct gw_transfer){a[1], a[0], a[12] * a[13] * a[14] * a[15]};
}

/* The older fills take their buffer in one of four arguments, by the size of an element. Returns
 * the logarithm of that size, or -1. */
static int element_log2(const uint64_t *a)
{
    int found = -1;
    for (int i = 0; i < 4; i++)
        if (a[i])
            found = found == -1 ? i : -2;
    return found < 0 ? -1 : found;
}

static struct gw_transfer read_fill(const uint64_t *a, const uint32_t *grid)
{
    /* Before 6.1: the buffer, a pattern, its elements, an offset, and how often it repeats. */
    int log2 = element_log2(a);
    if (log2 >= 0 && covers(grid[0], a[7]))
        return (struct gw_transfer){a[log2], 0, (uint32_t)a[5] * a[7] << log2};
    /* Since: the buffer, a pattern, its elements and their size, and the buffer's end. */
    uint64_t period = (uint32_t)a[2] * (a[2] >> 32), bytes = a[3] - a[0];
    if (log2 >= 0 || !is_unit(a[2] >> 32) || !period || bytes > LARGEST_BUFFER || bytes % period)
        return (struct gw_transfer){0};
    return (struct gw_transfer){a[0], 0, bytes};
}

/* The buffer, a pattern, its elements, an offset, then width, height and pitch in elements. */
static struct gw_transfer read_2d_fill(const uint64_t *a)
{
    int log2 = element_log2(a);
    if (log2 < 0 || a[7] > a[9] || a[9] > LARGEST_BUFFER || a[8] > UINT32_MAX)
        return (struct gw_transfer){0};
    return (struct gw_transfer){a[log2], 0, a[7] * a[8] << log2};
}

/* The buffer is first. Word 4 counts 16-byte tiles, which start at word 12. Word 13 counts what
 * lies around them: bytes and words before, words and bytes after. */
static struct gw_transfer read_unaligned_fill(const uint64_t *a)
{
    uint16_t counts[4];
    memcpy(counts, &a[13], sizeof counts);
    uint64_t before = counts[0] + 8 * counts[1], after = 8 * counts[2] + counts[3];
    if (counts[1] > 1 || counts[2] > 1 || a[4] > LARGEST_BUFFER || (a[4] && a[12] != a[0] + before))
        return (struct gw_transfer){0};
    return (struct gw_transfer){a[0], 0, before + 16 * a[4] + after};
}

bool gw_blit_read(enum gw_blit blit, const uint64_t *arguments, size_t argument_bytes,
                  const uint32_t grid[3], struct gw_transfer *transfer)
{
    /* The arguments may be in device memory, where each read is slow. */
    uint64_t a[MOST_WORDS] = {0};
    bool is_short = blit == GW_BLIT_COPY || blit == GW_BLIT_COPY_ALIGNED || blit == GW_BLIT_FILL;
    size_t wanted = is_short ? sizeof a / 2 : sizeof a;
    memcpy(a, arguments, argument_bytes < wanted ? argument_bytes : wanted);

    switch (blit) {
    case GW_BLIT_COPY:
        *transfer = read_copy(a, grid);
        break;
    case GW_BLIT_COPY_ALIGNED:
        *transfer = read_aligned_copy(a, grid);
        break;
    case GW_BLIT_COPY_RECT:
        *transfer = read_rect_copy(a, grid);
        break;
    case GW_BLIT_FILL:
        *transfer = read_fill(a, grid);
        break;
    case GW_BLIT_FILL_2D:
        *transfer = read_2d_fill(a);
        break;
    case GW_BLIT_FILL_UNALIGNED:
        *transfer = read_unaligned_fill(a);
        break;
    default:
        *transfer = (struct gw_transfer){0};
    }
    return transfer->to && transfer->bytes;
}
