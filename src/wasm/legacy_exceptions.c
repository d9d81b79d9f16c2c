/* `try BODY catch A ... catch_all ... end` becomes:
 *
 *     block $done                  ;; the label of the try
 *       block $all
 *         block $a
 *           try_table (catch_ref A $a) (catch_all_ref $all)
 *             block $pad           ;; only in a function that has a `delegate`
 *               BODY  br $done
 *             end  throw_ref
 *           end  unreachable
 *         end  local.set $caught  ...  br $done
 *       end  local.set $caught  ...
 *     end
 *
 * A `delegate` is a catch_all_ref that leads to the pad of the try which is to look next. */
#include "wasm/legacy_exceptions.h"

#include "wasm/emit.h"
#include "wasm/skim.h"

/* Scratch slots below this are by the depth of the try that caught the exception. */
enum { FIRST_PARAMETER = 1 << 30 };

#define EXNREF ws_ref_type(WS_HEAP_EXN, true)

typedef struct open_block {
    ws_label pad; /* where an exception is thrown as if in this block; WS_NONE without pads */
    bool owns_pad;
    bool is_trying; /* a try, before its first handler */
} open_block;

typedef struct translation {
    ws_emitter *e;
    const ws_body *body;
    const ws_u32_vec *caught_types; /* by tag: that of a block which gives its values and itself */
    WS_VEC(open_block) blocks;      /* the function's own is first */
    ws_branch_vec clauses;
    bool delegates;
} translation;

static bool uses(const ws_body *body, ws_feature feature)
{
    return body->features >> feature & 1;
}

static bool has_op(const ws_body *body, ws_op op)
{
    WS_EACH (insn, &body->insns) {
        if (insn->op == op)
            return true;
    }
    return false;
}

bool ws_has_legacy_exceptions(const ws_module *module)
{
    ws_body body = {0};
    ws_error ignored;
    bool found = false;
    for (uint32_t func = module->imported[WS_FUNC]; module->tags.len && func < module->funcs.len;
         func++) {
        if (!ws_body_skim(&body, module, func, &ignored))
            break;
        found = uses(&body, WS_FEATURE_LEGACY_EH);
        if (found || has_op(&body, WS_OP_TRY_TABLE))
            break;
    }
    ws_body_free(&body);
    return found;
}

static void emit_as(ws_emitter *e, const ws_insn *insn, ws_op op)
{
    ws_insn edited = *insn;
    edited.op = (uint16_t)op;
    ws_emit_original(e, &edited);
}

/* Lists the try's clauses, and opens a block for each. For now a clause's depth is its label. */
static void open_handlers(translation *t, const ws_insn *try)
{
    const ws_insn *insns = t->body->insns.items, *end = &insns[try->target];
    t->clauses.len = 0;
    for (const ws_insn *at = try + 1; at < end; at++) {
        if (ws_op_has(at->op, WS_FLAG_OPENS))
            at = &insns[at->target];
        else if (at->op == WS_OP_CATCH)
            WS_PUSH(&t->clauses, (ws_branch){.kind = WS_CATCH_REF, .tag = at->index});
        else if (at->op == WS_OP_CATCH_ALL)
            WS_PUSH(&t->clauses, (ws_branch){.kind = WS_CATCH_ALL_REF});
    }
    for (size_t i = t->clauses.len; i-- > 0;) {
        ws_branch *clause = &t->clauses.items[i];
        clause->depth = ws_emit_block(t->e, WS_OP_BLOCK,
                                      clause->kind == WS_CATCH_REF
                                          ? ws_block_of_type(t->caught_types->items[clause->tag])
                                          : EXNREF);
    }
    if (end->op == WS_OP_DELEGATE)
        WS_PUSH(&t->clauses,
                (ws_branch){.kind = WS_CATCH_ALL_REF,
                            .depth = t->blocks.items[t->blocks.len - 1 - end->index].pad});
}

static ws_types params_of(const translation *t, const ws_insn *opener)
{
    ws_type single;
    ws_types params, results;
    ws_block_signature(t->body->module, opener->value, &single, &params, &results);
    return params;
}

/* The blocks that we add have no parameters, so those of the original wait in locals. */
static void park(const translation *t, ws_types params)
{
    for (uint32_t i = (uint32_t)params.len; i-- > 0;)
        ws_emit_set(t->e, ws_emit_scratch(t->e, params.items[i], FIRST_PARAMETER + i));
}

/* For the code that a try_table guards, or that of the whole function. */
static void open_pad(translation *t, ws_types parked, bool is_trying)
{
    ws_label pad = t->delegates ? ws_emit_block(t->e, WS_OP_BLOCK, EXNREF) : WS_NONE;
    WS_PUSH(&t->blocks, (open_block){pad, t->delegates, is_trying});
    for (uint32_t i = 0; i < parked.len; i++)
        ws_emit_get(t->e, ws_emit_scratch(t->e, parked.items[i], FIRST_PARAMETER + i));
}

static void open_try(translation *t, const ws_insn *try)
{
    emit_as(t->e, try, WS_OP_BLOCK);
    park(t, params_of(t, try));
    open_handlers(t, try);
    WS_EACH (clause, &t->clauses)
        clause->depth = ws_label_depth(t->e, clause->depth);
    ws_insn table = {
        .op = WS_OP_TRY_TABLE, .value = WS_BLOCK_VOID, .index = (uint32_t)t->clauses.len};
    ws_emit_insn(t->e, &table, t->clauses.items);
    open_pad(t, params_of(t, try), true);
}

/* Closes what was added around the innermost block's code, which leaves with its results. */
static void close_added(translation *t)
{
    open_block *block = &WS_LAST(&t->blocks);
    ws_emit_br(t->e, WS_OP_BR, ws_original_label(t->e, 0));
    if (block->owns_pad) {
        ws_emit(t->e, WS_OP_END);
        ws_emit(t->e, WS_OP_THROW_REF);
    }
    if (!block->is_trying)
        return;
    ws_emit(t->e, WS_OP_END);
    ws_emit(t->e, WS_OP_UNREACHABLE);
    *block = (open_block){block[-1].pad};
}

static uint32_t caught_local(const translation *t, uint32_t depth)
{
    return ws_emit_scratch(t->e, EXNREF, (uint32_t)t->blocks.len - 1 - depth);
}

static void open_handler(translation *t)
{
    close_added(t);
    ws_emit(t->e, WS_OP_END);
    ws_emit_set(t->e, caught_local(t, 0));
}

static void close_block(translation *t, const ws_insn *end)
{
    if (WS_LAST(&t->blocks).is_trying || WS_LAST(&t->blocks).owns_pad)
        close_added(t);
    emit_as(t->e, end, WS_OP_END);
    t->blocks.len--;
}

static void translate_insn(translation *t, const ws_insn *insn)
{
    switch (insn->op) {
    case WS_OP_TRY:
        open_try(t, insn);
        break;
    case WS_OP_TRY_TABLE:
        ws_emit_original(t->e, insn);
        park(t, params_of(t, insn));
        open_pad(t, params_of(t, insn), false);
        break;
    case WS_OP_CATCH:
    case WS_OP_CATCH_ALL:
        open_handler(t);
        break;
    case WS_OP_RETHROW:
        ws_emit_at(t->e, insn->offset);
        ws_emit_get(t->e, caught_local(t, insn->index));
        ws_emit(t->e, WS_OP_THROW_REF);
        break;
    case WS_OP_DELEGATE:
    case WS_OP_END:
        close_block(t, insn);
        break;
    default:
        if (ws_op_has(insn->op, WS_FLAG_OPENS)) {
            ws_label pad = WS_LAST(&t->blocks).pad;
            WS_PUSH(&t->blocks, (open_block){pad});
        }
        ws_emit_original(t->e, insn);
    }
}

static bool translate_body(void *caught_types, ws_emitter *e, const ws_body *body, size_t worker,
                           ws_error *err)
{
    (void)worker, (void)err;
    if (!uses(body, WS_FEATURE_LEGACY_EH)) {
        ws_emit_originals(e, body->insns.items, body->insns.len);
        return true;
    }
    translation t = {e, body, caught_types, .delegates = has_op(body, WS_OP_DELEGATE)};
    open_pad(&t, WS_NO_TYPES, false);
    WS_EACH (insn, &body->insns)
        translate_insn(&t, insn);
    WS_FREE(&t.blocks);
    WS_FREE(&t.clauses);
    return true;
}

bool ws_translate_exceptions(const ws_module *module, ws_buf *out, ws_buf *map, ws_error *err)
{
    ws_rewriter *rw = ws_rewriter_new(module);
    ws_u32_vec caught_types = {0}, results = {0};
    WS_EACH (type, &module->tags) {
        ws_types values = module->types.items[*type].params;
        results.len = 0;
        for (size_t i = 0; i < values.len; i++)
            WS_PUSH(&results, values.items[i]);
        WS_PUSH(&results, EXNREF);
        WS_PUSH(&caught_types,
                ws_add_type(rw, WS_NO_TYPES, (ws_types){results.items, results.len}));
    }
    bool ok = ws_rewriter_bodies(rw, translate_body, &caught_types, err) &&
              ws_rewriter_encode(rw, out, map, err);
    WS_FREE(&results);
    WS_FREE(&caught_types);
    ws_rewriter_free(rw);
    return ok;
}
