/* Finds what each instruction of a function is to the checks. */
#include "deep/checker.h"
#include "recognize/inlined.h"
#include "recognize/libc.h"

/* In instructions: where a prologue has ended, and how soon after its subtraction it aligns. */
enum { PROLOGUE = 24, ALIGNS_WITHIN = 12 };
enum { FRAME_MOST = 1 << 28, LAST_CHUNK_FIELD = 28 };

typedef struct survey {
    ws_checker *c;
    const ws_body *body;
    ws_deep_func *func;
    ws_deep_note *notes;
    ws_operands v;
    ws_u32_vec producers; /* for each operand, the position of what pushed it */
    ws_map roundings;     /* from the id of a rounded size to where it is rounded up, or WS_NONE */
    ws_map aliases;       /* the locals that hold the frame's base by way of WS_IS_ALIAS */
    uint32_t parts, frame_at;
    bool reads_words, has_statics;
} survey;

static const ws_insn *current(const survey *s)
{
    return &s->body->insns.items[s->v.position];
}

static uint32_t producer_of(const survey *s, uint32_t operand)
{
    return s->producers.items[current(s)->height - current(s)->pops + operand];
}

static void restart(survey *s)
{
    ws_operands_start(&s->v, s->body, s->c->found->facts.stack_pointer, s->c->found->facts.adders);
}

/* ---- The frame. ---- */

static bool sets_pointer(const survey *s, const ws_insn *insn)
{
    return insn->op == WS_OP_GLOBAL_SET && insn->index == s->v.stack_pointer;
}

static bool is_optimised(const survey *s)
{
    bool has_frame = false;
    WS_EACH (insn, &s->body->insns) {
        if (insn->op == WS_OP_LOCAL_TEE)
            return true;
        has_frame |= sets_pointer(s, insn);
    }
    const ws_insn *first = s->body->insns.items;
    /* A leaf leaves the stack pointer alone. Only an optimiser drops the last `return`. */
    has_frame |= s->body->insns.len > 2 && first->op == WS_OP_GLOBAL_GET &&
                 first->index == s->v.stack_pointer &&
                 first[s->body->insns.len - 2].op == WS_OP_RETURN;
    return !has_frame && !(s->body->insns.len > 2 && first[1].op == WS_OP_LOCAL_SET &&
                           (first->op == WS_OP_GLOBAL_GET || first->op == WS_OP_I32_CONST));
}

static bool is_subtraction(const ws_insn *insn)
{
    return insn->op == WS_OP_I32_SUB || insn->op == WS_OP_I64_SUB;
}

/* The compiler's own rounding has the place of the alloca itself. */
static void mark_rounding(survey *s, ws_operand size)
{
    const uint64_t *at = ws_map_find(&s->roundings, size.id);
    if (!at || *at == WS_NONE)
        return;
    ws_source_line a = ws_symbols_line(s->c->symbols, s->body->insns.items[*at].offset);
    ws_source_line b = ws_symbols_line(s->c->symbols, current(s)->offset);
    s->notes[*at].role = WS_IS_ROUNDING;
    s->notes[*at].value = a.line && a.line == b.line && a.column == b.column;
}

/* The next instruction that does more than move a value. */
static const ws_insn *next_use(const ws_insn *insn)
{
    do
        insn++;
    while ((insn->op >= WS_OP_LOCAL_GET && insn->op <= WS_OP_LOCAL_TEE) ||
           insn->op == WS_OP_I32_CONST);
    return insn;
}

static void find_lowering(survey *s, const ws_insn *insn, ws_deep_note *note)
{
    ws_operand from = ws_operands_at(&s->v, 0), by = ws_operands_at(&s->v, 1);
    bool lowers = ws_lowers_stack(&s->v);
    if (lowers && by.kind == WS_OPERAND_CONSTANT) {
        uint64_t bytes = is_subtraction(insn) ? by.addend : -by.addend;
        bool is_own = s->frame_at == WS_NONE && !from.addend && s->v.position < PROLOGUE &&
                      s->v.region == s->body->insns.len && bytes < FRAME_MOST;
        *note = (ws_deep_note){is_own ? WS_IS_FRAME : WS_IS_LOWERING, WS_LOWERS_BY_CONSTANT};
        if (is_own) {
            s->frame_at = s->v.position;
            s->func->frame_size = (uint32_t)bytes;
        } else if (!s->func->optimised && sets_pointer(s, next_use(insn))) {
            note->value = WS_LOWERS_FOR_ALLOCA;
            s->func->has_allocas = true;
        } else if (insn[1].op == WS_OP_LOCAL_TEE || is_subtraction(insn)) {
            s->func->has_allocas = true;
        }
    } else if (lowers || (is_subtraction(insn) && !by.addend &&
                          s->c->found->facts.funcs[s->body->func].has_frame &&
                          ws_map_find(&s->roundings, by.id))) {
        *note = (ws_deep_note){WS_IS_LOWERING, lowers ? WS_LOWERS_FOR_ALLOCA : WS_MAY_LOWER};
        s->func->has_allocas = true;
        mark_rounding(s, by);
    }
}

static void find_frames(survey *s)
{
    restart(s);
    const ws_insn *lowering = NULL;
    WS_EACH (insn, &s->body->insns) {
        uint32_t at = s->v.position;
        bool ands = !insn->dead && insn->op == WS_OP_I32_AND;
        uint32_t which = ands && ws_operands_at(&s->v, 1).kind == WS_OPERAND_CONSTANT;
        bool masks = ands && ws_operands_at(&s->v, which).kind == WS_OPERAND_CONSTANT;
        ws_operand value = masks ? ws_operands_at(&s->v, !which) : (ws_operand){0};
        int64_t mask = masks ? (int64_t)ws_operands_at(&s->v, which).addend : 0;
        if (!insn->dead && (is_subtraction(insn) || insn->op == WS_OP_I32_ADD))
            find_lowering(s, insn, &s->notes[at]);
        if (lowering && mask < -WS_STACK_ALIGN && mask >= -WS_PAGE && next_use(lowering) == insn)
            s->notes[lowering - s->body->insns.items].operand = (uint32_t)~mask;
        lowering = s->notes[at].role == WS_IS_LOWERING ? insn : lowering;
        if (value.kind == WS_OPERAND_STACK && mask < -WS_STACK_ALIGN && s->frame_at != WS_NONE &&
            at - s->frame_at < ALIGNS_WITHIN && value.addend == -(uint64_t)s->func->frame_size) {
            s->notes[s->frame_at].role = WS_IS_PLAIN;
            s->notes[s->frame_at = at].role = WS_IS_FRAME;
        }
        ws_operands_step(&s->v);
        if (mask == -WS_STACK_ALIGN && value.kind != WS_OPERAND_STACK)
            *ws_map_at(&s->roundings, s->v.stack.items[insn->height - insn->pops].id, NULL) =
                which && (int64_t)value.addend >= WS_STACK_ALIGN - 1 ? at : WS_NONE;
    }
}

static bool sets_local(const ws_insn *insn)
{
    return insn->op == WS_OP_LOCAL_SET || insn->op == WS_OP_LOCAL_TEE;
}

/* Binaryen renumbers locals and leaves DWARF's as they were, so the code comes first. But a
 * function that may move the stack pointer again keeps the base in a copy. */
static void find_base_local(const survey *s)
{
    if (s->frame_at == WS_NONE)
        return;
    const ws_insn *first = &s->body->insns.items[s->frame_at + 1];
    uint32_t *local = &s->func->storage.base_local;
    for (const ws_insn *copy = first + 1;
         s->func->has_allocas && copy < first + ALIGNS_WITHIN && copy < &WS_LAST(&s->body->insns);
         copy++)
        if (sets_local(copy) && copy->index == *local)
            return;
    const ws_insn *copy = first + 1 + (first->op == WS_OP_LOCAL_SET);
    bool is_copied =
        sets_local(first) && copy < &WS_LAST(&s->body->insns) && sets_local(copy) &&
        copy->index == *local &&
        (copy == first + 1 || (first[1].op == WS_OP_LOCAL_GET && first[1].index == first->index));
    if (sets_local(first) && !is_copied)
        *local = first->index;
}

/* ---- Accesses. ---- */

/* It joins the words of a copy, or looks for a zero byte in each. Unoptimised, that test may be far
 * from its load. */
static bool reads_whole_words(const ws_checker *c, const ws_body *body)
{
    return ws_shifts_words(c->found, body) ||
           ws_constant_follows(body, 0, (uint32_t)body->insns.len, (int32_t)0x80808080,
                               WS_OP_COUNT);
}

static bool is_base(const survey *s, uint32_t operand)
{
    uint32_t at = producer_of(s, operand);
    const ws_insn *insn = &s->body->insns.items[at];
    bool reads_it =
        (insn->op == WS_OP_LOCAL_GET || insn->op == WS_OP_LOCAL_TEE) &&
        (insn->index == s->func->storage.base_local || ws_map_find(&s->aliases, insn->index));
    return s->func->storage.described && s->frame_at != WS_NONE &&
           (at == s->frame_at || s->notes[at].role == WS_IS_ALIAS ||
            (at > s->frame_at && reads_it));
}

static uint32_t site_flags(const survey *s, const ws_insn *insn, ws_operand base)
{
    const ws_checker *c = s->c;
    const ws_op_info *info = ws_insn_info(insn);
    ws_inlined_site site = s->notes[s->v.position].inlined;
    uint32_t families = ws_family_flags(c, 0) | ws_family_flags(c, 1);
    bool inlined =
        site.step || (site.exempt && insn->value <= LAST_CHUNK_FIELD &&
                      (info->bytes == 4 || (info->bytes == 8 && !(families & WS_FAMILY_HEADERS))));
    uint32_t flags = (inlined && base.kind != WS_OPERAND_STACK ? WS_SITE_ALLOCATOR : 0u) |
                     (base.kind == WS_OPERAND_CONSTANT ? WS_SITE_FIXED : 0u) |
                     (site.step == WS_STEP_HEADER ? WS_SITE_WRITES_HEADER : 0u) |
                     (site.step == WS_STEP_SIZE ? WS_SITE_HEADER | WS_SITE_SIZE : 0u);
    if (info->access != WS_ACCESS_READ)
        return flags | WS_SITE_WRITES;
    if ((s->reads_words && insn->op == WS_OP_I32_LOAD) ||
        ws_scans_string(c->found, s->body, s->v.position))
        flags |= WS_SITE_SCANS;
    flags |= ws_header_read(families, &s->v, inlined);
    /* Rust reads the size only to compare it with the one that it is told. */
    if (families & WS_FAMILY_VALIDATES && !site.step)
        return flags & ~(uint32_t)WS_SITE_SIZE;
    return flags |
           (flags & WS_SITE_SIZE && (inlined || ws_accesses_header(&s->v)) ? WS_SITE_READS_SIZE
                                                                           : 0u);
}

static bool is_safe(const survey *s, const ws_insn *insn, ws_operand base, uint32_t flags)
{
    const ws_checker *c = s->c;
    uint64_t at = base.addend + insn->value;
    if (s->parts & (WS_PART_INTERNAL | WS_PART_COPIES | WS_PART_FILLS) ||
        insn->op == WS_OP_MEMORY_ATOMIC_NOTIFY)
        return true;
    if (base.kind == WS_OPERAND_STACK)
        return !s->func->storage.described || is_base(s, 0);
    if (base.kind == WS_OPERAND_CONSTANT)
        return at >= c->null_end &&
               !(flags & WS_SITE_WRITES && ws_bounds_hold(c->constants, at, 1));
    return base.kind == WS_OPERAND_RELOCATED;
}

/* A negative index is not folded into the offset, but added to the base. */
static bool misses_array(const survey *s, const ws_insn *insn, ws_operand base, uint32_t flags)
{
    ws_deep_access access = {insn->value, ws_insn_info(insn)->bytes, .flags = flags};
    bool in_frame = base.kind == WS_OPERAND_STACK && s->frame_at != WS_NONE;
    if (base.kind == WS_OPERAND_CONSTANT && s->has_statics)
        access.address += (uint32_t)base.addend;
    else if (in_frame && !is_base(s, 0) && !s->func->optimised && !s->func->has_allocas)
        access.address += (uint32_t)(base.addend + s->func->frame_size);
    else if (!in_frame || !is_base(s, 0))
        return false;
    return ws_missed_array(s->c, s->func, insn->offset, &access) != NULL;
}

static void note_access(survey *s, const ws_insn *insn, ws_deep_note *note)
{
    ws_operand base = ws_operands_at(&s->v, 0);
    note->flags = site_flags(s, insn, base);
    if (misses_array(s, insn, base, note->flags))
        note->flags |= WS_SITE_MISSES;
    else if (is_safe(s, insn, base, note->flags))
        note->flags = WS_SITE_UNCHECKED | (note->flags & WS_SITE_WRITES);
    else if (s->has_statics && base.kind == WS_OPERAND_OTHER)
        note->object = ws_anchor_static(s->c, s->func, insn->offset, insn->value, false);
}

/* ---- Pointers to variables. ---- */

/* Whether the instruction may take that operand as a pointer, which outlives it or is indexed. */
static bool keeps_pointer(const survey *s, const ws_insn *insn, uint32_t operand)
{
    if (ws_insn_info(insn)->access)
        return operand > 0;
    if (insn->op == WS_OP_GLOBAL_SET)
        return insn->index != s->v.stack_pointer;
    if (insn->op == WS_OP_I32_SUB)
        return s->notes[s->v.position].role == WS_IS_PLAIN;
    return insn->op == WS_OP_I32_ADD || insn->op == WS_OP_LOCAL_SET ||
           insn->op == WS_OP_LOCAL_TEE || insn->op == WS_OP_SELECT || insn->op == WS_OP_RETURN ||
           insn->op == WS_OP_END || insn->op == WS_OP_I64_EXTEND_I32_U ||
           ws_op_has(insn->op, WS_FLAG_CALLS | WS_FLAG_BULK);
}

static bool passes_on(const ws_insn *insn)
{
    return ws_op_has(insn->op, WS_FLAG_CALLS | WS_FLAG_BULK) ||
           ws_insn_info(insn)->access == WS_ACCESS_WRITE;
}

/* Follows a result to the instruction that takes it, past those that only copy it. */
static bool is_passed(const survey *s, uint32_t at)
{
    enum { MOST_BETWEEN = 64 };
    const ws_insn *insn = &s->body->insns.items[at];
    uint32_t height = insn->height - insn->pops;
    for (size_t i = at + 1; i < WS_MIN(s->body->insns.len, (size_t)at + MOST_BETWEEN); i++) {
        const ws_insn *next = &s->body->insns.items[i];
        if (next->op != WS_OP_LOCAL_TEE && next->pops && next->height - next->pops <= height)
            return passes_on(next) && (!ws_insn_info(next)->access || next->height - 1 == height);
    }
    return false;
}

static bool note_derivation(survey *s, const ws_insn *insn, ws_deep_note *note)
{
    if (insn->op != WS_OP_I32_ADD && insn->op != WS_OP_I32_OR)
        return false;
    uint32_t operand = is_base(s, 1);
    ws_operand by = ws_operands_at(&s->v, !operand);
    if (!is_base(s, operand) || by.kind != WS_OPERAND_CONSTANT)
        return false;
    if (by.addend < (insn->op == WS_OP_I32_OR ? WS_MIN(WS_STACK_ALIGN, s->func->frame_size)
                                              : s->func->frame_size))
        *note = (ws_deep_note){WS_IS_DERIVED, (uint32_t)by.addend, operand,
                               .anchor = ws_anchor_in_frame(s->c, s->func, insn->offset,
                                                            (uint32_t)by.addend,
                                                            is_passed(s, s->v.position))};
    return true;
}

static void note_pointers(survey *s, const ws_insn *insn, ws_deep_note *note)
{
    if (note_derivation(s, insn, note))
        return;
    for (uint32_t i = 0; i < insn->pops; i++) {
        uint32_t at = producer_of(s, i);
        const ws_insn *source = &s->body->insns.items[at];
        ws_deep_note *made = &s->notes[at];
        if (!keeps_pointer(s, insn, i) || made->is_base || made->object)
            continue;
        bool stores_base = (at == s->frame_at || made->role == WS_IS_ALIAS) && sets_local(insn);
        if (is_base(s, i) && !stores_base) {
            made->is_base = true;
            /* A local.get has the line of whatever came before it. */
            made->anchor = ws_anchor_in_frame(s->c, s->func, insn->offset, 0, is_passed(s, at));
        } else if (source->op == WS_OP_I32_CONST && s->has_statics) {
            made->object =
                ws_anchor_static(s->c, s->func, source->offset, source->value, is_passed(s, at));
        }
    }
}

/* memset and memcpy return their first argument, and an optimiser uses that in its place. For the
 * lowest variable of a frame, that is the base of all the others too. */
static void note_alias(survey *s, const ws_insn *insn, ws_deep_note *note)
{
    if (insn->op == WS_OP_CALL && insn->pops == 3 && insn->pushes == 1 && s->func->optimised &&
        insn[1].op != WS_OP_DROP && ws_insn_outputs(s->body, insn).items[0] == WS_I32 &&
        is_base(s, 0))
        note->role = WS_IS_ALIAS;
    else if (sets_local(insn) && s->notes[producer_of(s, 0)].role == WS_IS_ALIAS)
        ws_map_at(&s->aliases, insn->index, NULL);
    else if (sets_local(insn))
        ws_map_remove(&s->aliases, insn->index);
}

static bool calls_destructor(const survey *s, const ws_insn *insn)
{
    if (insn->op != WS_OP_CALL || insn->pops != 1)
        return false;
    ws_str name = ws_str_of(ws_symbols_name(s->c->symbols, insn->index));
    const char *last = memrchr(name.data, ':', name.len);
    return last && last[1] == '~' && ws_str_ends(name, "()");
}

/* A call that the program wrote itself loads its pointer, or is for a variable. */
static bool destroys_in_frame(const survey *s, const ws_insn *insn)
{
    return insn->pops == 1 && insn->pushes == 1 && !s->func->optimised &&
           s->func->storage.described && ws_operands_at(&s->v, 0).kind == WS_OPERAND_STACK &&
           calls_destructor(s, insn);
}

static void note_instructions(survey *s)
{
    restart(s);
    WS_RESIZE(&s->producers, (size_t)s->body->max_height + 1);
    WS_EACH (insn, &s->body->insns) {
        uint32_t at = s->v.position;
        ws_deep_note *note = &s->notes[at];
        if (!insn->dead) {
            if (ws_insn_info(insn)->access && !insn->index)
                note_access(s, insn, note);
            if (s->func->storage.described)
                note_pointers(s, insn, note);
            if (insn->op == WS_OP_CALL && ws_allocates_exit_handlers(s->body, insn))
                note->role = WS_IS_ROOT;
            note_alias(s, insn, note);
            if (destroys_in_frame(s, insn))
                note->role = WS_IS_DESTRUCTION;
        }
        uint32_t height = at + 1 < s->body->insns.len && !insn[1].dead ? insn[1].height : 0;
        for (uint32_t i = 0; i < insn->pushes && i < height; i++)
            s->producers.items[height - 1 - i] = at;
        ws_operands_step(&s->v);
    }
}

/* A destructor runs just outside its variable's block, and may use the block's other variables. The
 * sign of that is a pointer made there, or a destructor for what is no variable at all. */
static void note_scopes(survey *s)
{
    bool cleans_up = false, has_variable = false;
    for (size_t at = 0; at < s->body->insns.len; at++) {
        const ws_insn *insn = &s->body->insns.items[at];
        ws_deep_note *note = &s->notes[at];
        if (note->is_base || note->role == WS_IS_DERIVED) {
            const ws_anchor *anchor = &s->c->anchors.items[note->anchor];
            has_variable |= anchor->place != NULL;
            cleans_up |=
                anchor->place && !ws_is_in_scope_at(s->c, s->func, anchor->place, anchor->site);
        }
        bool calls = ws_op_has(insn->op, WS_FLAG_CALLS);
        bool accesses = (ws_insn_info(insn)->access && !(note->flags & WS_SITE_UNCHECKED)) ||
                        ws_op_has(insn->op, WS_FLAG_BULK);
        cleans_up |= !has_variable && calls_destructor(s, insn);
        if (!insn->dead && !cleans_up && (calls || accesses))
            note->out_of_scope = ws_out_of_scope(s->c, s->func, insn->offset);
        cleans_up &= !calls;
        has_variable &= !calls;
    }
}

static void find_inlined(survey *s)
{
    const ws_recognition *found = s->c->found;
    uint32_t index = !ws_set_has(&found->families[0].inliners, s->body->func) &&
                     !ws_set_has(&found->families[0].chores, s->body->func);
    const ws_family *family = &found->families[index];
    ws_inlined_sites sites = {0};
    WS_RESIZE(&sites, s->body->insns.len);
    ws_find_inlined(&found->facts, family, s->body, &s->v, &sites);
    /* Steps that are only some of what the code does would mislead. */
    bool followed = family->treatment.flags & (WS_FAMILY_HEADERS | WS_FAMILY_FREES_SEEN);
    for (size_t i = 0; i < sites.len; i++) {
        s->notes[i].inlined = sites.items[i];
        s->notes[i].inlined.step = followed ? sites.items[i].step : WS_STEP_NONE;
        if (sites.items[i].step == WS_STEP_FREE)
            s->notes[i].operand = index;
    }
    WS_FREE(&sites);
}

static bool is_main(const ws_checker *c, uint32_t func)
{
    ws_str name = ws_str_of(ws_symbols_raw_name(c->symbols, func));
    return ws_str_is(name, "main") || ws_str_is(name, "__main_argc_argv") ||
           ws_str_is(name, "__original_main");
}

void ws_deep_survey(ws_checker *c, const ws_body *body, ws_deep_func *func, ws_deep_notes *notes)
{
    WS_RESIZE(notes, body->insns.len);
    survey s = {c,
                body,
                func,
                notes->items,
                .parts = c->found->parts[body->func],
                .frame_at = WS_NONE,
                .reads_words = reads_whole_words(c, body)};
    if (ws_checks(c, WS_DEEP_FRAMES | WS_DEEP_STATICS) && !(s.parts & WS_PART_INTERNAL)) {
        ws_scope scope = ws_symbols_scope(c->symbols, body->insns.items[0].offset);
        ws_list_frame(&scope, &func->storage);
    }
    s.has_statics = func->storage.described && c->statics.len;
    restart(&s);
    func->is_main = is_main(c, body->func);
    func->optimised = is_optimised(&s);
    find_frames(&s);
    find_base_local(&s);
    ws_list_frame_places(func);
    if (s.parts & WS_PART_INLINES && !(s.parts & WS_PART_INTERNAL) &&
        c->results.plan.flags & WS_PLAN_WATCHED)
        find_inlined(&s);
    note_instructions(&s);
    if (func->scope_bits)
        note_scopes(&s);
    ws_operands_free(&s.v);
    WS_FREE(&s.producers);
    ws_map_free(&s.roundings);
    ws_map_free(&s.aliases);
}
