#include "wasm/disasm.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/map.h"

static void print_float(ws_buf *out, double value, bool single, bool negative, uint64_t payload)
{
    if (!isfinite(value)) {
        uint64_t quiet = UINT64_C(1) << (single ? 22 : 51);
        ws_buf_printf(out, "%s%s", negative ? "-" : "", payload ? "nan" : "inf");
        if (payload && payload != quiet)
            ws_buf_printf(out, ":0x%" PRIx64, payload);
        return;
    }
    char text[32];
    /* %g drops trailing zeros, so starting at the digits that always survive loses nothing. */
    for (int digits = single ? 6 : 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if ((single ? strtof(text, NULL) : strtod(text, NULL)) == value)
            break;
    }
    ws_buf_put_text(out, text);
}

void ws_f32_print(ws_buf *out, uint32_t bits)
{
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    print_float(out, value, true, bits >> 31, bits & 0x7fffff);
}

void ws_f64_print(ws_buf *out, uint64_t bits)
{
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    print_float(out, value, false, bits >> 63, bits & ((UINT64_C(1) << 52) - 1));
}

static void print_type(ws_buf *out, const char *before, ws_type type, const char *after)
{
    ws_buf_put_text(out, before);
    ws_type_print(out, type);
    ws_buf_put_text(out, after);
}

static void print_block_type(ws_buf *out, ws_block_type type)
{
    if (ws_block_is_indexed(type))
        ws_buf_printf(out, " (type %u)", (uint32_t)type);
    else if (type != WS_BLOCK_VOID)
        print_type(out, " (result ", (ws_type)type, ")");
}

static void print_catch(ws_buf *out, const ws_branch *clause)
{
    static const char *const kinds[] = {"catch", "catch_ref", "catch_all", "catch_all_ref"};
    ws_buf_printf(out, " (%s", kinds[clause->kind]);
    if (clause->kind < WS_CATCH_ALL)
        ws_buf_printf(out, " %u", clause->tag);
    ws_buf_printf(out, " %u)", clause->depth);
}

static void print_memarg(ws_buf *out, const ws_insn *insn)
{
    if (insn->index)
        ws_buf_printf(out, " %u", insn->index);
    if (insn->value)
        ws_buf_printf(out, " offset=%" PRIu64, insn->value);
    if (UINT64_C(1) << insn->align != ws_insn_info(insn)->bytes)
        ws_buf_printf(out, " align=%" PRIu64, UINT64_C(1) << insn->align);
}

static void print_shuffle(ws_buf *out, const ws_insn *insn)
{
    const uint64_t halves[] = {insn->value, ws_pair(insn->index2, insn->index)};
    for (unsigned lane = 0; lane < 16; lane++)
        ws_buf_printf(out, " %u", (uint8_t)(halves[lane / 8] >> (lane % 8 * 8)));
}

static void print_heap(ws_buf *out, const ws_insn *insn)
{
    bool nullable = insn->op == WS_OP_REF_TEST_NULL || insn->op == WS_OP_REF_CAST_NULL;
    ws_buf_put_u8(out, ' ');
    if (insn->op == WS_OP_REF_NULL)
        ws_heap_print(out, insn->index);
    else
        ws_type_print(out, ws_ref_type(insn->index, nullable));
}

/* The text format leaves out memory 0, and puts a memory or a table before a segment or a type. */
static void print_indices(ws_buf *out, const ws_insn *insn, ws_imm imm)
{
    bool swapped =
        imm == WS_IMM_TYPE_TABLE || imm == WS_IMM_DATA_MEMORY || imm == WS_IMM_ELEM_TABLE;
    bool optional =
        imm == WS_IMM_MEMORY || imm == WS_IMM_MEMORY_MEMORY || imm == WS_IMM_TABLE_TABLE;
    if (optional && !insn->index && !insn->index2)
        return;
    if (swapped && insn->index2)
        ws_buf_printf(out, " %u", insn->index2);
    ws_buf_printf(out, imm == WS_IMM_TYPE_TABLE ? " (type %u)" : " %u", insn->index);
    if (!swapped && imm >= WS_IMM_TYPE_TABLE)
        ws_buf_printf(out, " %u", insn->index2);
}

void ws_insn_print(ws_buf *out, const ws_insn *insn, const ws_branch *branches)
{
    const ws_op_info *info = ws_insn_info(insn);
    ws_buf_put_text(out, info->text);
    switch ((ws_imm)info->imm) {
    case WS_IMM_NONE:
    case WS_IMM_FENCE:
        break;
    case WS_IMM_BLOCK:
        print_block_type(out, insn->value);
        break;
    case WS_IMM_TRY_TABLE:
        print_block_type(out, insn->value);
        for (uint32_t i = 0; i < insn->index; i++)
            print_catch(out, &branches[insn->list + i]);
        break;
    case WS_IMM_LABELS:
        for (uint32_t i = 0; i < insn->index; i++)
            ws_buf_printf(out, " %u", branches[insn->list + i].depth);
        break;
    case WS_IMM_CAST:
        ws_buf_printf(out, " %u", insn->index);
        print_type(out, " ", (ws_type)(insn->value >> 32), " ");
        ws_type_print(out, (ws_type)insn->value);
        break;
    case WS_IMM_MEMARG:
        print_memarg(out, insn);
        break;
    case WS_IMM_MEMARG_LANE:
        print_memarg(out, insn);
        __attribute__((fallthrough));
    case WS_IMM_LANE:
        ws_buf_printf(out, " %u", insn->lane);
        break;
    case WS_IMM_I32:
        ws_buf_printf(out, " %" PRId32, (int32_t)insn->value);
        break;
    case WS_IMM_I64:
        ws_buf_printf(out, " %" PRId64, (int64_t)insn->value);
        break;
    case WS_IMM_F32:
        ws_buf_put_u8(out, ' ');
        ws_f32_print(out, (uint32_t)insn->value);
        break;
    case WS_IMM_F64:
        ws_buf_put_u8(out, ' ');
        ws_f64_print(out, insn->value);
        break;
    case WS_IMM_V128:
        ws_buf_printf(out, " i32x4 0x%08x 0x%08x 0x%08x 0x%08x", (uint32_t)insn->value,
                      (uint32_t)(insn->value >> 32), insn->index, insn->index2);
        break;
    case WS_IMM_SHUFFLE:
        print_shuffle(out, insn);
        break;
    case WS_IMM_HEAP:
        print_heap(out, insn);
        break;
    case WS_IMM_SELECT:
        print_type(out, " (result ", insn->index, ")");
        break;
    default:
        print_indices(out, insn, info->imm);
    }
}
