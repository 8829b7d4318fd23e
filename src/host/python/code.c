/* code.c - code objects: their names, files and lines */
#include <stdio.h>

#include "host/python/internal.h"
#include "symbols/script.h"

enum { MOST_CHARACTERS = 1024, MOST_TABLE_BYTES = 1 << 18, MOST_KEPT_BYTES = 1 << 19 };
enum { BYTES_DATA = 32, STRING_STATE = 32, STRING_HEAD_BYTES = 40, INSTRUCTION_BYTES = 2 };

struct gw_python_code {
    uint64_t identity; /* tells it from another that takes its address */
    uint32_t module;
    struct gw_bytes lines;
};

/* ---- The three formats of the table of lines ---- */

/* 3.9: pairs of steps, in bytes and lines, each to where a line begins. */
static int64_t line_by_starts(const uint8_t *at, const uint8_t *end, int64_t line, int64_t offset)
{
    for (; end - at >= 2 && (offset -= at[0]) >= 0; at += 2)
        line += (int8_t)at[1];
    return line;
}

/* 3.10: pairs of a range's length and the step to its line. */
static int64_t line_by_ranges(const uint8_t *at, const uint8_t *end, int64_t line, int64_t offset)
{
    for (; end - at >= 2 && offset >= 0; at += 2) {
        line += (int8_t)at[1] == INT8_MIN ? 0 : (int8_t)at[1];
        offset -= at[0];
    }
    return line;
}

static int64_t signed_number(const uint8_t *at, const uint8_t *end)
{
    uint64_t number = 0;
    for (int shift = 0; at < end && shift < 36; shift += 6) {
        number |= (uint64_t)(*at & 63) << shift;
        if (!(*at++ & 64))
            break;
    }
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

/* From 3.11: entries of any length, whose first byte alone has its top bit set. */
static int64_t line_by_entries(const uint8_t *at, const uint8_t *end, int64_t line, int64_t offset)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG = 14 };
    for (; at < end && offset >= 0; at++) {
        if (!(*at & 128))
            continue;
        int form = *at >> 3 & 15;
        if (form == NO_COLUMNS || form == LONG)
            line += signed_number(at + 1, end);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            line += form - SAME_LINE;
        offset -= (int64_t)((*at & 7) + 1) * INSTRUCTION_BYTES;
    }
    return line;
}

/* An instruction that the compiler has added goes by the line before it. */
uint32_t gw_python_line(int minor, struct gw_bytes table, uint32_t first_line, int64_t offset)
{
    if (!table.data)
        return 0;
    const uint8_t *at = (const uint8_t *)table.data;
    int64_t line = (minor == 9    ? line_by_starts
                    : minor == 10 ? line_by_ranges
                                  : line_by_entries)(at, at + table.size, first_line, offset);
    return line > 0 && line < INT32_MAX ? line : 0;
}

/* ---- Objects ---- */

static char *put_character(char *at, uint32_t c)
{
    if (c < 0x80 || (c >= 0xdc80 && c <= 0xdcff)) { /* these stand for a file name's raw bytes */
        *at++ = c;
        return at;
    }
    int more = c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
    *at++ = 0xff80 >> more | c >> 6 * more;
    while (more--)
        *at++ = 0x80 | (c >> 6 * more & 63);
    return at;
}

typedef char text[4 * MOST_CHARACTERS + sizeof "@4294967295"];

static bool fetch_text(const struct gw_python *python, uint64_t address, text to)
{
    enum { COMPACT = 1 << 5, ASCII = 1 << 6 };
    char head[STRING_HEAD_BYTES];
    uint8_t data[4 * MOST_CHARACTERS];
    if (!gw_python_fetch(python, address, head, sizeof head))
        return false;
    int state = (uint8_t)head[STRING_STATE], width = state >> 2 & 7;
    size_t length = GW_MIN(gw_python_word(head, GW_PY_SIZE), MOST_CHARACTERS);
    address += state & ASCII ? python->layout.ascii : python->layout.unicode;
    if (!(state & COMPACT) || (width != 1 && width != 2 && width != 4) ||
        !gw_python_fetch(python, address, data, length * width))
        return false;
    for (size_t i = 0; i < length; i++) {
        uint32_t character = 0;
        memcpy(&character, data + i * width, width);
        to = put_character(to, character);
    }
    *to = 0;
    return true;
}

static struct gw_bytes fetch_table(const struct gw_python *python, uint64_t address)
{
    struct gw_bytes table = {NULL, gw_python_fetch_word(python, address + GW_PY_SIZE)};
    if (table.size > MOST_TABLE_BYTES)
        return (struct gw_bytes){0};
    table.data = gw_zalloc(table.size + 1, 1);
    if (gw_python_fetch(python, address + BYTES_DATA, table.data, table.size))
        return table;
    free(table.data);
    return (struct gw_bytes){0};
}

/* 0 unless it is a code object that is in use. */
static uint64_t identity_of(const struct gw_python *python, const char *object)
{
    const struct gw_python_layout *l = &python->layout;
    if (!gw_python_word(object, 0) || gw_python_word(object, GW_PY_TYPE) != python->code_type)
        return 0;
    uint64_t marks[] = {gw_python_word(object, GW_PY_SIZE),   gw_python_word(object, l->name),
                        gw_python_word(object, l->file),      gw_python_word(object, l->lines),
                        gw_python_int(object, l->first_line), 0};
    if (l->serial)
        marks[GW_LENGTH(marks) - 1] = gw_python_int(object, l->serial);
    return gw_hash(0, marks, sizeof marks) | 1;
}

void gw_python_forget_code(struct gw_python *python)
{
    GW_EACH (code, python->codes)
        free(code->lines.data);
    free(python->codes.at);
    gw_map_free(&python->code_by_address);
    python->code_by_address = (struct gw_map){0};
    memset(&python->codes, 0, sizeof python->codes);
    python->code_bytes = 0;
}

/* NULL if the object is none, or has gone while it was read. */
static const struct gw_python_code *code_at(struct gw_python *python, uint64_t address,
                                            const char *object)
{
    const struct gw_python_layout *l = &python->layout;
    uint64_t identity = identity_of(python, object);
    uint32_t index = gw_map_get(&python->code_by_address, address);
    if (index != GW_NONE && python->codes.at[index].identity == identity)
        return &python->codes.at[index];
    text name, file;
    char again[GW_PY_CODE_BYTES];
    if (!identity || !fetch_text(python, gw_python_word(object, l->name), name) ||
        !fetch_text(python, gw_python_word(object, l->file), file))
        return NULL;
    struct gw_bytes lines = fetch_table(python, gw_python_word(object, l->lines));
    if (!gw_python_fetch(python, address, again, l->lines + sizeof address) ||
        identity_of(python, again) != identity) {
        free(lines.data);
        return NULL;
    }
    if (l->minor < 11)
        sprintf(name + strlen(name), "%c%u", GW_FIRST_LINE_MARK,
                (unsigned)gw_python_int(object, l->first_line));
    if (python->code_bytes > MOST_KEPT_BYTES)
        gw_python_forget_code(python);
    index = GW_PUSH(python->codes,
                    {identity, gw_script_function_id(python->modules, file, name), lines});
    gw_map_set(&python->code_by_address, address, index);
    python->code_bytes +=
        lines.size + 2 * (sizeof(struct gw_python_code) + sizeof(struct gw_map_slot));
    return &python->codes.at[index];
}

/* The instruction's offset in bytes, which is negative before the first. INT64_MIN if it is not of
 * this code. */
static int64_t offset_of(const struct gw_python_layout *l, const struct gw_python_link *link,
                         const char *object)
{
    if (!l->instructions)
        return link->instruction;
    uint64_t from_before = link->instruction + INSTRUCTION_BYTES - link->code - l->instructions;
    return from_before / INSTRUCTION_BYTES <= gw_python_word(object, GW_PY_SIZE) &&
                   from_before < INT32_MAX
               ? (int64_t)from_before - INSTRUCTION_BYTES
               : INT64_MIN;
}

void gw_python_name_frames(struct gw_python *python, const struct gw_python_chain *chain,
                           struct gw_python_stack *stack)
{
    /* Addresses are used again, so each object is looked at each time. */
    static char objects[GW_MOST_FRAMES][GW_PY_CODE_BYTES];
    const struct gw_python_layout *l = &python->layout;
    size_t count = GW_MIN(chain->count, GW_MOST_FRAMES);
    size_t size = GW_MAX(l->lines, l->prologue) + sizeof(uint64_t);
    struct iovec from[GW_MOST_FRAMES], to[GW_MOST_FRAMES];
    for (size_t i = 0; i < count; i++) { /* outermost first: a bad address ends the reading */
        from[i] = gw_python_range(chain->at[count - 1 - i].code, size);
        to[i] = (struct iovec){objects[count - 1 - i], size};
    }
    ssize_t got = process_vm_readv(python->pid, to, count, from, count, 0);
    size_t first = count - (got > 0 ? got / size : 0);

    stack->count = 0;
    stack->whole = chain->whole && count == chain->count;
    stack->is_trimmed = chain->is_trimmed || first;
    for (size_t i = first; i < count; i++) {
        const struct gw_python_link *link = &chain->at[i];
        const struct gw_python_code *code = code_at(python, link->code, objects[i]);
        int64_t offset = offset_of(l, link, objects[i]);
        if (!code || offset == INT64_MIN) {
            stack->count = 0;
            stack->is_trimmed = true;
            continue;
        }
        /* Python's own tracebacks leave out callers that have not begun, which are its devices. */
        if (stack->count && l->prologue && !link->is_entry &&
            offset < (int64_t)gw_python_int(objects[i], l->prologue) * INSTRUCTION_BYTES)
            continue;
        uint32_t line =
            gw_python_line(l->minor, code->lines, gw_python_int(objects[i], l->first_line), offset);
        stack->at[stack->count++] =
            (struct gw_python_frame){code->module, line, link->is_entry, link->anchor};
    }
}
