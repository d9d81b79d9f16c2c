#include "analysis/derived/listing.h"

#include "analysis/model/copies.h"
#include "wasm/disasm.h"

static ws_listed *row_at(ws_listing *listing, uint64_t address)
{
    uint32_t position =
        address < UINT32_MAX ? ws_body_find(&listing->body, (uint32_t)address) : WS_NONE;
    return position == WS_NONE ? NULL : &listing->rows.items[position];
}

static void add_weight(void *context, uint32_t function, uint64_t address, uint64_t weight)
{
    ws_listing *listing = context;
    uint64_t own = ws_primary_address(listing->profile, function, address);
    ws_listed *row = row_at(listing, own);
    if (row)
        row->weight += weight;
    else if (own != address)
        listing->unlisted += weight;
}

/* `arm_of` gains a key for each (offset, arm) that a ws_counted_branch may have. */
static void add_arms(ws_listing *listing, const ws_insn *insn, ws_map *arm_of)
{
    if (insn->op == WS_OP_BR_TABLE) {
        ws_map by_label = {0};
        for (uint32_t i = 0; i < insn->index; i++) {
            uint32_t label = listing->body.branches.items[insn->list + i].depth;
            uint32_t arm = ws_map_number(&by_label, label, listing->arms.len);
            if (arm == listing->arms.len)
                WS_PUSH(&listing->arms, (ws_arm){label});
            ws_map_number(arm_of, ws_pair(insn->offset, i), arm);
        }
        ws_map_free(&by_label);
    } else if (insn->op == WS_OP_IF ||
               (ws_op_has(insn->op, WS_FLAG_BRANCHES) && !ws_op_has(insn->op, WS_FLAG_STOPS))) {
        for (uint32_t i = 0; i < 2; i++) {
            ws_map_number(arm_of, ws_pair(insn->offset, i), listing->arms.len);
            WS_PUSH(&listing->arms, (ws_arm){WS_NONE});
        }
    }
}

static void add_rows(ws_listing *listing, ws_map *arm_of)
{
    uint32_t nesting = 0;
    WS_EACH (insn, &listing->body.insns) {
        bool closes = insn->op == WS_OP_END || insn->op == WS_OP_DELEGATE;
        bool divides =
            insn->op == WS_OP_ELSE || insn->op == WS_OP_CATCH || insn->op == WS_OP_CATCH_ALL;
        nesting -= closes && nesting;
        ws_listed row = {insn->offset, nesting - divides, (uint32_t)listing->arms.len,
                         .countable = !insn->dead && !ws_op_has(insn->op, WS_FLAG_FREE)};
        if (row.countable)
            add_arms(listing, insn, arm_of);
        row.arm_count = (uint32_t)listing->arms.len - row.first_arm;
        WS_PUSH(&listing->rows, row);
        nesting += ws_op_has(insn->op, WS_FLAG_OPENS);
    }
}

static uint64_t listed_address(ws_listing *listing, uint32_t listed, uint32_t copy, uint32_t offset)
{
    return copy == listed ? offset : ws_primary_address(listing->profile, copy, offset);
}

static void add_counts(ws_listing *listing, uint32_t listed, uint32_t copy, const ws_map *arm_of)
{
    const ws_function *function = &listing->profile->functions.items[copy];
    WS_EACH (insn, &function->insns) {
        ws_listed *row = row_at(listing, listed_address(listing, listed, copy, insn->offset));
        if (row)
            row->count += insn->count;
    }
    WS_EACH (branch, &function->branches) {
        uint32_t offset = (uint32_t)listed_address(listing, listed, copy, branch->offset);
        const uint64_t *arm = ws_map_find(arm_of, ws_pair(offset, branch->arm));
        if (arm)
            listing->arms.items[*arm].count += branch->count;
    }
}

static bool read_code(ws_listing *listing, const ws_selection *selection, uint32_t function,
                      bool with_copies)
{
    listing->rows.len = listing->arms.len = listing->unlisted = 0;
    listing->profile = selection->profile;
    const ws_loaded_module *loaded = ws_function_module(selection->profile, function);
    const ws_function *found = &selection->profile->functions.items[function];
    ws_error err;
    if (!loaded || found->kind != WS_FUNCTION_WASM || found->index >= loaded->module->funcs.len ||
        !ws_body_read(&listing->body, loaded->module, found->index, &err))
        return false;
    ws_map arm_of = {0};
    add_rows(listing, &arm_of);
    for (uint32_t copy = function; ws_selection_has_counts(selection) && copy != WS_NONE;
         copy = with_copies ? selection->profile->functions.items[copy].next_copy : WS_NONE)
        add_counts(listing, function, copy, &arm_of);
    ws_map_free(&arm_of);
    return true;
}

bool ws_listing_read_code(ws_listing *listing, const ws_selection *selection, uint32_t function)
{
    return read_code(listing, selection, function, false);
}

bool ws_listing_read(ws_listing *listing, const ws_selection *selection, uint32_t function)
{
    if (!read_code(listing, selection, function, true))
        return false;
    ws_each_address(selection, function, add_weight, listing);
    return true;
}

void ws_listing_free(ws_listing *listing)
{
    WS_FREE(&listing->rows);
    WS_FREE(&listing->arms);
    ws_body_free(&listing->body);
}

void ws_listing_text(const ws_listing *listing, size_t row, ws_symbols *symbols, ws_buf *out)
{
    const ws_insn *insn = &listing->body.insns.items[row];
    ws_insn_print(out, insn, listing->body.branches.items);
    if (ws_insn_info(insn)->imm == WS_IMM_FUNC)
        ws_buf_printf(out, " <%s>", ws_symbols_name(symbols, insn->index));
}
