/* How undefined bits pass through SIMD instructions. Most rules run the instruction itself on the
 * masks of undefined bits. */
#include "deep/checker.h"

enum { WORDS = 4 };

typedef union vector {
    uint8_t bytes[16];
    uint32_t words[WORDS];
    uint64_t halves[2];
    ws_slot slot;
} vector;

/* An operand: its value, its undefined bits, and the provenance of each word. */
typedef struct operand {
    vector bits, undefined, from;
    uint32_t origin;
} operand;

static operand operand_of(const ws_cell *cell)
{
    const ws_shadow shadows[WORDS] = {cell->first, cell->second, cell->third, cell->fourth};
    operand o = {.bits.slot = {cell->bits, cell->high}};
    for (size_t i = 0; i < WORDS; i++) {
        o.undefined.words[i] = ws_undefined(shadows[i]);
        if (!o.undefined.words[i])
            o.from.words[i] = (uint32_t)shadows[i];
        else if (!o.origin)
            o.origin = (uint32_t)shadows[i];
    }
    return o;
}

static void set_shadows(ws_cell *to, vector undefined, vector from, uint32_t origin)
{
    ws_shadow *const shadows[WORDS] = {&to->first, &to->second, &to->third, &to->fourth};
    for (size_t i = 0; i < WORDS; i++)
        *shadows[i] = undefined.words[i] ? ws_shadow_of(undefined.words[i], origin) : from.words[i];
}

static bool any(vector v)
{
    return (v.halves[0] | v.halves[1]) != 0;
}

static vector compute(const ws_insn *insn, vector a, vector b)
{
    ws_slot operands[] = {a.slot, b.slot, {0}};
    ws_vector_compute(insn, operands);
    return (vector){.slot = operands[0]};
}

/* An instruction's name is its shape, a dot, and its verb. */
static const char *verb_of(const ws_insn *insn)
{
    return strchr(ws_insn_info(insn)->text, '.') + 1;
}

static bool does(const ws_insn *insn, const char *start_of_verb)
{
    return strncmp(verb_of(insn), start_of_verb, strlen(start_of_verb)) == 0;
}

static size_t lane_bytes(const ws_insn *insn)
{
    return strtoul(ws_insn_info(insn)->text + 1, NULL, 10) / 8;
}

/* Makes each lane that has an undefined bit wholly undefined. */
static vector smear(vector v, size_t lane)
{
    for (size_t at = 0; at < sizeof v.bytes; at += lane) {
        uint8_t seen = 0;
        for (size_t i = 0; i < lane; i++)
            seen |= v.bytes[at + i];
        memset(v.bytes + at, seen ? 0xff : 0, lane);
    }
    return v;
}

static vector either(vector a, vector b)
{
    return (vector){.halves = {a.halves[0] | b.halves[0], a.halves[1] | b.halves[1]}};
}

static vector both(vector a, vector b)
{
    return (vector){.halves = {a.halves[0] & b.halves[0], a.halves[1] & b.halves[1]}};
}

static vector differing(vector a, vector b)
{
    return (vector){.halves = {a.halves[0] ^ b.halves[0], a.halves[1] ^ b.halves[1]}};
}

static vector inverse(vector v)
{
    return (vector){.halves = {~v.halves[0], ~v.halves[1]}};
}

static vector highest(const operand *o)
{
    return either(o->bits, o->undefined);
}

static vector lowest(const operand *o)
{
    return both(o->bits, inverse(o->undefined));
}

/* The bits of the result that change if the undefined ones are all cleared or all set. It may miss
 * some, and never adds any. */
static vector by_trial(const ws_insn *insn, const operand *a, const operand *b)
{
    vector low = compute(insn, lowest(a), lowest(b));
    return either(differing(low, compute(insn, highest(a), highest(b))),
                  differing(low, compute(insn, highest(a), lowest(b))));
}

static bool moves_lanes(const ws_insn *insn)
{
    return does(insn, "splat") || does(insn, "extract_lane") || does(insn, "replace_lane");
}

static vector undefined_in_lanes(const ws_insn *insn, const operand *in)
{
    const operand *a = in, *b = in + 1;
    vector all = either(either(a->undefined, b->undefined), in[2].undefined);
    size_t lane = lane_bytes(insn);
    if (ws_insn_info(insn)->feature == WS_FEATURE_RELAXED_SIMD)
        return (vector){0};
    if (moves_lanes(insn) || does(insn, "shuffle") || does(insn, "extend") || does(insn, "bitmask"))
        return compute(insn, a->undefined, b->undefined);
    if (does(insn, "swizzle"))
        return either(compute(insn, a->undefined, b->bits), smear(b->undefined, 1));
    if (does(insn, "sh"))
        return any(b->undefined) ? inverse((vector){0}) : compute(insn, a->undefined, b->bits);
    if (does(insn, "all_true"))
        return by_trial(insn, a, b);
    if (insn->op == WS_OP_I32X4_ADD || insn->op == WS_OP_I16X8_ADD || insn->op == WS_OP_I64X2_ADD ||
        insn->op == WS_OP_I8X16_ADD)
        return either(all, by_trial(insn, a, b));
    bool is_float = *ws_insn_info(insn)->text == 'f';
    if (!is_float && (does(insn, "eq") || strcmp(verb_of(insn), "ne") == 0)) {
        vector settled = smear(both(differing(a->bits, b->bits), inverse(all)), lane);
        return both(smear(all, lane), inverse(settled));
    }
    bool changes_shape = strpbrk(verb_of(insn), "0123456789") != NULL;
    return smear(changes_shape || !is_float ? by_trial(insn, a, b) : all, lane);
}

static vector undefined_result(const ws_insn *insn, const operand *in)
{
    const operand *a = in, *b = in + 1, *mask = in + 2;
    vector all = either(a->undefined, b->undefined);
    switch (insn->op) {
    case WS_OP_V128_NOT:
    case WS_OP_V128_XOR:
        return all;
    case WS_OP_V128_AND:
        return both(all, both(highest(a), highest(b)));
    case WS_OP_V128_ANDNOT:
        return both(all, both(highest(a), inverse(lowest(b))));
    case WS_OP_V128_OR:
        return both(all, inverse(either(lowest(a), lowest(b))));
    case WS_OP_V128_BITSELECT:
        return either(
            either(both(a->undefined, highest(mask)), both(b->undefined, inverse(lowest(mask)))),
            both(mask->undefined, differing(a->bits, b->bits)));
    case WS_OP_V128_ANY_TRUE:
        return (vector){.words = {!any(lowest(a))}};
    default:
        return undefined_in_lanes(insn, in);
    }
}

void ws_vector_propagate(const ws_deep_detail *detail, const ws_cell *operands, ws_cell *to)
{
    const ws_insn *insn = &detail->insn;
    operand in[3] = {0};
    uint32_t origin = 0;
    bool has_pointers = false;
    for (size_t i = 0; i < insn->pops; i++) {
        in[i] = operand_of(&operands[i]);
        origin = origin ? origin : in[i].origin;
        has_pointers |= any(in[i].from);
    }
    vector from = {0};
    if (has_pointers && moves_lanes(insn) && lane_bytes(insn) >= sizeof(uint32_t))
        from = compute(insn, in[0].from, in[1].from);
    else if (has_pointers)
        from =
            (vector){.words = {WS_UNSURE_VALUE, WS_UNSURE_VALUE, WS_UNSURE_VALUE, WS_UNSURE_VALUE}};
    set_shadows(to, origin ? undefined_result(insn, in) : (vector){0}, from, origin);
}

void ws_vector_shadow_access(const ws_insn *insn, ws_shadow *words, uint64_t address,
                             ws_cell *value)
{
    const ws_op_info *info = ws_insn_info(insn);
    ws_shadow *const shadows[WORDS] = {&value->first, &value->second, &value->third,
                                       &value->fourth};
    unsigned piece = WS_MIN(info->bytes, 4);
    unsigned first = info->imm == WS_IMM_MEMARG_LANE ? (unsigned)insn->lane * info->bytes : 0;
    if (info->access == WS_ACCESS_WRITE) {
        ws_shadow own[WORDS + 1] = {value->first, value->second, value->third, value->fourth};
        for (unsigned at = 0; at < info->bytes; at += piece)
            ws_shadow_store(words, address + at, piece, ws_shadow_load(own, first + at, piece));
        return;
    }
    ws_shadow loaded[WORDS + 1] = {value->first, value->second, value->third, value->fourth};
    for (unsigned at = 0; at < info->bytes; at += piece)
        ws_shadow_store(loaded, first + at, piece, ws_shadow_load(words, address + at, piece));
    for (size_t i = 0; i < WORDS; i++)
        *shadows[i] = loaded[i];
    if (info->imm == WS_IMM_MEMARG_LANE || info->bytes == sizeof(vector))
        return;
    /* It splats or extends. */
    operand o = operand_of(value);
    vector mask = o.undefined;
    ws_vector_access(insn, o.undefined.bytes, &mask.slot);
    set_shadows(value, mask, (vector){0}, o.origin);
}
