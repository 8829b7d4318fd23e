/* frame_rule.c - reading .eh_frame, for the three registers that find frames
 *
 * Whatever compilers do not write for a function that makes calls gives GW_BASE_UNKNOWN. */
#include "probe/frame_rule.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#ifdef __x86_64__
enum { FP = 6, SP = 7 };
#else
enum { FP = 29, SP = 31 };
#endif

/* The numbers are DWARF's. */
/* clang-format off */
enum { ABSOLUTE = 0, UDATA4 = 3, UDATA8 = 4, SDATA4 = 11, SDATA8 = 12, FROM_INDEX = 0x30 };
enum { OP_DEREF = 0x06, OP_BREG = 0x70 };
enum {
    NOP, SET_LOC, ADVANCE1, ADVANCE2, ADVANCE4, OFFSET_EXTENDED, RESTORE_EXTENDED, UNDEFINED,
    SAME_VALUE, REGISTER, REMEMBER, RECALL, DEF_CFA, DEF_CFA_REGISTER, DEF_CFA_OFFSET,
    DEF_CFA_EXPRESSION, EXPRESSION, OFFSET_EXTENDED_SF, DEF_CFA_SF, DEF_CFA_OFFSET_SF,
    SIGNS_RETURN = 0x2d, ARGS_SIZE, ADVANCE = 0x40, OFFSET = 0x80, RESTORE = 0xc0
};
/* clang-format on */

/* In the place of an offset. */
enum { UNCHANGED = 0, NOWHERE = 1, AT_FP = 2, ELSEWHERE = 3 };
enum { MOST_REMEMBERED = 4 };

/* Past its end it reads zeros. */
struct input {
    const uint8_t *at, *end;
};

static uint64_t fixed(struct input *in, size_t bytes)
{
    uint64_t number = 0;
    for (size_t i = 0; i < bytes && in->at < in->end; i++)
        number |= (uint64_t)*in->at++ << 8 * i;
    return number;
}

static int64_t varying(struct input *in, bool is_signed)
{
    uint64_t number = 0, byte;
    unsigned shift = 0;
    do {
        byte = fixed(in, 1);
        number |= (byte & 127) << shift;
        shift += 7;
    } while (byte & 128 && shift < 56);
    return is_signed && byte & 64 ? number | UINT64_MAX << shift : number;
}

/* What follows its own length. */
static struct input block(struct input *in)
{
    size_t size = varying(in, false), left = in->end - in->at;
    struct input inside = {in->at, in->at + (size < left ? size : left)};
    in->at = inside.end;
    return inside;
}

/* 0 for an encoding that is not of a fixed size. */
static size_t pointer_bytes(uint8_t encoding)
{
    encoding &= 15;
    return encoding == UDATA4 || encoding == SDATA4                           ? 4
           : encoding == ABSOLUTE || encoding == UDATA8 || encoding == SDATA8 ? 8
                                                                              : 0;
}

static int32_t int_at(const uint8_t *at)
{
    int32_t number;
    memcpy(&number, at, sizeof number);
    return number;
}

static struct input entry_at(const uint8_t *at)
{
    int32_t size = int_at(at);
    return (struct input){at + 4, at + 4 + (size > 0 ? size : 0)};
}

/* What functions have in common. */
struct common {
    int64_t code_step, data_step, return_column;
    size_t pointer_bytes;
    bool has_data;
    struct input instructions;
};

static bool read_common(struct common *c, struct input in)
{
    uint64_t id = fixed(&in, 4), version = fixed(&in, 1);
    struct input letters = in;
    while (fixed(&in, 1))
        continue;
    c->code_step = varying(&in, false);
    c->data_step = varying(&in, true);
    c->return_column = version == 1 ? (int64_t)fixed(&in, 1) : varying(&in, false);
    c->pointer_bytes = sizeof(void *);
    c->has_data = letters.at < letters.end && *letters.at == 'z';
    struct input data = {in.at, in.at};
    for (int letter; (letter = fixed(&letters, 1));)
        if (letter == 'z')
            data = block(&in);
        else if (letter == 'R')
            c->pointer_bytes = pointer_bytes(fixed(&data, 1));
        else if (letter == 'P')
            fixed(&data, pointer_bytes(fixed(&data, 1)));
        else if (letter == 'L')
            fixed(&data, 1);
        else if (letter != 'B' && letter != 'G') /* such as S, for a signal's frame */
            return false;
    c->instructions = in;
    return !id && (version == 1 || version == 3) && c->pointer_bytes;
}

static void set(struct gw_frame_rule *rule, const struct common *c, int64_t column, int64_t place)
{
    if (column == FP)
        rule->fp = place;
    else if (column == c->return_column)
        rule->return_address = place;
}

static enum gw_frame_base base_of(int64_t column)
{
    return column == SP ? GW_BASE_SP : column == FP ? GW_BASE_FP : GW_BASE_UNKNOWN;
}

/* GCC's two expressions for a realigned stack are the frame pointer plus an offset, loaded or not.
 */
static bool is_from_fp(struct input expression, int32_t *offset, bool loads)
{
    bool from_fp = fixed(&expression, 1) == OP_BREG + FP;
    *offset = varying(&expression, true);
    return from_fp && (!loads || fixed(&expression, 1) == OP_DEREF) &&
           expression.at == expression.end;
}

/* Follows instructions until they have passed `distance` bytes of code. */
static bool run(struct gw_frame_rule *rule, const struct common *c, struct input in,
                uint64_t distance)
{
    struct gw_frame_rule initial = *rule, remembered[MOST_REMEMBERED];
    size_t depth = 0;
    for (uint64_t passed = 0; in.at < in.end && passed <= distance;) {
        int op = fixed(&in, 1);
        int64_t operand = op & 63;
        int32_t offset;
        if (op >= ADVANCE)
            op -= operand;
        else if ((op >= OFFSET_EXTENDED && op <= REGISTER) || op == DEF_CFA || op == ARGS_SIZE ||
                 op == DEF_CFA_REGISTER || (op >= EXPRESSION && op <= DEF_CFA_SF))
            operand = varying(&in, false);
        else if (op >= ADVANCE1 && op <= ADVANCE4)
            operand = fixed(&in, 1 << (op - ADVANCE1));

        switch (op) {
        case NOP:
        case SIGNS_RETURN:
        case ARGS_SIZE:
            break;
        case ADVANCE:
        case ADVANCE1:
        case ADVANCE2:
        case ADVANCE4:
            passed += (uint64_t)operand * c->code_step;
            break;
        case OFFSET:
        case OFFSET_EXTENDED:
        case OFFSET_EXTENDED_SF:
            set(rule, c, operand, (uint64_t)varying(&in, op == OFFSET_EXTENDED_SF) * c->data_step);
            break;
        case RESTORE:
        case RESTORE_EXTENDED:
            set(rule, c, operand, operand == FP ? initial.fp : initial.return_address);
            break;
        case UNDEFINED:
        case SAME_VALUE:
            set(rule, c, operand, op == UNDEFINED ? NOWHERE : UNCHANGED);
            break;
        case REGISTER:
            varying(&in, false);
            set(rule, c, operand, ELSEWHERE);
            break;
        case EXPRESSION:
            set(rule, c, operand,
                is_from_fp(block(&in), &offset, false) && !offset ? AT_FP : ELSEWHERE);
            break;
        case REMEMBER:
            if (depth == MOST_REMEMBERED)
                return false;
            remembered[depth++] = *rule;
            break;
        case RECALL:
            if (!depth)
                return false;
            *rule = remembered[--depth];
            break;
        case DEF_CFA:
        case DEF_CFA_OFFSET:
            rule->base = op == DEF_CFA ? base_of(operand) : rule->base;
            rule->offset = varying(&in, false);
            break;
        case DEF_CFA_SF:
        case DEF_CFA_OFFSET_SF:
            rule->base = op == DEF_CFA_SF ? base_of(operand) : rule->base;
            rule->offset = (uint64_t)varying(&in, true) * c->data_step;
            break;
        case DEF_CFA_REGISTER:
            rule->base = base_of(operand);
            break;
        case DEF_CFA_EXPRESSION:
            rule->base =
                is_from_fp(block(&in), &rule->offset, true) ? GW_BASE_REALIGNED : GW_BASE_UNKNOWN;
            break;
        default:
            return false;
        }
    }
    return true;
}

/* The entry of the last function to start at or before the address, or NULL. */
static const uint8_t *search(const uint8_t *index, uintptr_t address, uintptr_t *start)
{
    if (!index || index[0] != 1 || pointer_bytes(index[1]) != 4 || index[2] != UDATA4 ||
        index[3] != (FROM_INDEX | SDATA4))
        return NULL;
    const uint8_t *pairs = index + 12;
    size_t low = 0;
    for (size_t high = (uint32_t)int_at(index + 8); low < high;) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)index + int_at(pairs + 8 * middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low--)
        return NULL;
    *start = (uintptr_t)index + int_at(pairs + 8 * low);
    return index + int_at(pairs + 8 * low + 4);
}

struct gw_frame_rule gw_frame_rule_at(const uint8_t *index, uintptr_t address)
{
    struct gw_frame_rule rule = {0}, unknown = {0};
    struct common c = {0};
    uintptr_t start;
    const uint8_t *entry = search(index, address, &start);
    if (!entry)
        return unknown;
    struct input in = entry_at(entry);
    uint32_t to_common = fixed(&in, 4);
    if (!to_common || !read_common(&c, entry_at(entry + 4 - to_common)))
        return unknown;
    fixed(&in, c.pointer_bytes);
    uint64_t size = fixed(&in, c.pointer_bytes);
    if (c.has_data)
        block(&in);
    if (address - start >= size || !run(&rule, &c, c.instructions, 0) ||
        !run(&rule, &c, in, address - start))
        return unknown;
    if (rule.return_address == NOWHERE)
        return (struct gw_frame_rule){.base = GW_BASE_NONE};
    bool is_sound = rule.return_address < 0 &&
                    (rule.base == GW_BASE_REALIGNED ? rule.fp == AT_FP : rule.fp <= 0);
    return is_sound ? rule : unknown;
}
