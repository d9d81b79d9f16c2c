/* Decides which accesses need a check, and which can share one. */
#include "probes/heap/pass.h"

/* A test reads 8 bytes of shadow, of which up to 7 bits come before the group. */
enum { MAX_SPAN = 57, MAX_MEMBERS = 8, MAX_GROUPS = 8, MAX_FACTS = 16 };
enum { FRAME_MOST = 1 << 24, SCAN_WINDOW = 24, SIZE_WINDOW = 20 };
enum { INLINED_BEFORE = 48, INLINED_AFTER = 130 };

/* Accesses to one base with nothing in between that can branch or free. */
typedef struct group {
    uint32_t id, last, members;
    uint64_t first; /* the constant part of the first one's address */
    int64_t low, high;
} group;

/* An access that has been checked on every path here, with no call since. */
typedef struct fact {
    uint32_t id, region, bytes;
    uint64_t at;
    bool writes;
} fact;

typedef struct selector {
    const ws_heap_func *f;
    const ws_survey *survey;
    ws_operands *v;
    group groups[MAX_GROUPS];
    fact facts[MAX_FACTS];
    uint32_t group_count, fact_count;
    bool shifts_words;
} selector;

static bool op_near(const ws_body *body, uint32_t at, uint32_t window, ws_op op)
{
    for (size_t i = at; i < (size_t)at + window && i < body->insns.len; i++)
        if (body->insns.items[i].op == op)
            return true;
    return false;
}

/* A memcpy that joins aligned words, for a source and a destination that are not aligned alike. */
static bool shifts_words(const ws_heap_func *f)
{
    const ws_func_survey *about = &f->pass->survey.funcs[f->body->func];
    const ws_type_def *type = ws_func_type(f->body->module, f->body->func);
    return type->params.len == 3 && type->results.len == 1 && !about->callees.len &&
           about->insns < 1500 && op_near(f->body, 0, about->insns, WS_OP_I32_SHR_U) &&
           op_near(f->body, 0, about->insns, WS_OP_I32_SHL) &&
           ws_constant_follows(f->body, 0, about->insns, -4, WS_OP_I32_AND) &&
           ws_constant_follows(f->body, 0, about->insns, 24, WS_OP_I32_AND);
}

/* libc finds the end of a string a word at a time, with the constant 0x80808080, or 16 bytes at a
 * time, from an address that it has rounded down. */
static bool scans(const selector *s, const ws_insn *insn)
{
    const ws_body *body = s->f->body;
    uint32_t at = s->v->position;
    if (s->f->traits & WS_TRAIT_SCANS)
        return ws_insn_info(insn)->bytes >= 4;
    if (insn->op == WS_OP_I32_LOAD)
        return s->shifts_words ||
               ws_constant_follows(body, at, SCAN_WINDOW, (int32_t)0x80808080, WS_OP_COUNT);
    if (insn->op == WS_OP_I64_LOAD && s->survey->wide) {
        for (size_t i = at; i < (size_t)at + SCAN_WINDOW && i < body->insns.len; i++)
            if (body->insns.items[i].op == WS_OP_I64_CONST &&
                body->insns.items[i].value == UINT64_C(0x8080808080808080))
                return true;
    }
    return insn->op == WS_OP_V128_LOAD && body->insns.len < 400 &&
           op_near(body, at, 2 * SCAN_WINDOW, WS_OP_I8X16_BITMASK) &&
           ws_constant_follows(body, 0, at, 15, WS_OP_I32_AND);
}

static uint32_t site_flags(const selector *s, const ws_insn *insn)
{
    const ws_op_info *info = ws_insn_info(insn);
    bool inlined = s->f->traits & WS_TRAIT_INLINES && s->f->worker->exempt.items[s->v->position] &&
                   (insn->op == WS_OP_I32_LOAD || insn->op == WS_OP_I32_STORE) && insn->value <= 28;
    uint32_t flags = info->bytes | (inlined ? WS_SITE_ALLOCATOR : 0u);
    if (info->access != WS_ACCESS_READ)
        return flags | WS_SITE_WRITES;
    flags |= scans(s, insn) ? WS_SITE_SCANS : 0u;
    /* calloc, malloc_usable_size and Rust's dealloc are inlined freely, and read a header. */
    if (s->f->pass->config.families[0].flags & WS_FAMILY_DLMALLOC &&
        (insn->value == 0 || inlined || ws_accesses_header(s->v)) &&
        (insn->op == WS_OP_I32_LOAD || insn->op == WS_OP_I32_LOAD8_U)) {
        uint32_t at = s->v->position;
        if (ws_constant_follows(s->f->body, at, SIZE_WINDOW, -8, WS_OP_I32_AND))
            flags |= WS_SITE_HEADER | WS_SITE_SIZE;
        else if (ws_constant_follows(s->f->body, at, 4, 3, WS_OP_I32_AND))
            flags |= WS_SITE_HEADER;
    }
    return flags;
}

static bool is_safe(const selector *s, ws_operand base, const ws_insn *insn, uint32_t flags)
{
    const ws_heap_job *pass = s->f->pass;
    uint64_t at = base.addend + insn->value;
    if (base.kind == WS_OPERAND_STACK)
        return at + FRAME_MOST < 2 * (uint64_t)FRAME_MOST;
    if (base.kind == WS_OPERAND_CONSTANT || base.kind == WS_OPERAND_RELOCATED)
        /* No compiler knows the address of a block, unless the heap is a static array. */
        return !pass->config.families[1].flags &&
               (base.kind == WS_OPERAND_RELOCATED || at >= s->survey->null_end);
    if (flags & WS_SITE_SIZE && pass->allocators.validates && ws_accesses_header(s->v))
        return true;
    /* An inlined realloc reads the size of its block, and goes on to copy all of it. */
    return flags & WS_SITE_ALLOCATOR && !(flags & WS_SITE_SIZE);
}

static bool is_covered(const selector *s, const fact *wanted)
{
    for (const fact *known = s->facts; known < s->facts + WS_MIN(s->fact_count, MAX_FACTS); known++)
        if (known->id == wanted->id && known->bytes >= wanted->bytes &&
            wanted->at - known->at <= known->bytes - wanted->bytes &&
            (known->writes || !wanted->writes) && ws_operands_within(s->v, known->region))
            return true;
    return false;
}

static bool join_group(selector *s, const fact *access, ws_check *check)
{
    for (group *g = s->groups; g < s->groups + WS_MIN(s->group_count, MAX_GROUPS); g++) {
        int64_t distance = (int64_t)(access->at - g->first);
        if (g->id != access->id || g->members == MAX_MEMBERS || distance < -MAX_SPAN ||
            distance > MAX_SPAN)
            continue;
        int64_t low = WS_MIN(g->low, distance), high = WS_MAX(g->high, distance + access->bytes);
        if (high - low > MAX_SPAN)
            continue;
        s->f->worker->checks.items[g->last].next = s->v->position;
        *g = (group){g->id, s->v->position, g->members + 1, g->first, low, high};
        check->distance = (int32_t)distance;
        return true;
    }
    return false;
}

static void select_access(selector *s, const ws_insn *insn, ws_check *check)
{
    ws_operand base = ws_operands_at(s->v, 0);
    check->flags = site_flags(s, insn);
    fact access = {base.id, s->v->region, check->flags & WS_SITE_BYTES, base.addend + insn->value,
                   (check->flags & WS_SITE_WRITES) != 0};
    if (is_safe(s, base, insn, check->flags) || is_covered(s, &access))
        return;
    if (!(check->flags & (WS_SITE_SCANS | WS_SITE_HEADER)))
        s->facts[s->fact_count++ % MAX_FACTS] = access;
    if (join_group(s, &access, check))
        return;
    check->kind = WS_CHECK_GROUP;
    check->local = ws_operands_local(s->v, base);
    s->groups[s->group_count++ % MAX_GROUPS] =
        (group){base.id, s->v->position, 1, access.at, 0, access.bytes};
}

/* A new frame or an alloca. Checking the subtraction covers leaves, which never store the result.
 */
static bool lowers_stack(const selector *s, const ws_insn *insn)
{
    bool subtracts = insn->op == WS_OP_I32_SUB || insn->op == WS_OP_I64_SUB;
    if (!s->survey->stack_top || !(subtracts || insn->op == WS_OP_I32_ADD))
        return false;
    ws_operand from = ws_operands_at(s->v, 0), by = ws_operands_at(s->v, 1);
    if (from.kind != WS_OPERAND_STACK || (int64_t)from.addend > 0)
        return false;
    if (by.kind == WS_OPERAND_ROUNDED)
        return subtracts;
    int64_t lowered = subtracts ? (int64_t)by.addend : -(int64_t)by.addend;
    return by.kind == WS_OPERAND_CONSTANT && lowered > 0 && lowered % 16 == 0;
}

/* Inlined allocator code has no marked ends, so all that is near a sign of it counts. */
static void find_inlined(const ws_heap_func *f)
{
    ws_heap_worker *w = f->worker;
    w->exempt.len = 0;
    WS_RESIZE(&w->exempt, f->body->insns.len);
    ws_operands_start(&w->values, f->body, WS_NONE, f->pass->survey.adders);
    for (uint32_t at = 0; at < f->body->insns.len; at++, ws_operands_step(&w->values)) {
        const ws_insn *insn = &f->body->insns.items[at];
        bool sign =
            !insn->dead &&
            (ws_insn_info(insn)->access
                 ? ws_is_allocator_state(&f->pass->allocators, ws_fixed_address(&w->values))
             : insn->op == WS_OP_CALL ? ws_has_trait(&f->pass->survey, insn->index, WS_TRAIT_HELPER)
                                      : ws_rounds_request(f->body, at));
        size_t end = WS_MIN((size_t)at + INLINED_AFTER, w->exempt.len);
        for (size_t i = at - WS_MIN(at, INLINED_BEFORE); sign && i < end; i++)
            w->exempt.items[i] = true;
    }
}

/* dlmalloc marks a chunk as in use by storing `old & 1 | size | 2`. */
static void select_inlined(const selector *s, const ws_insn *insn, ws_check *check)
{
    const ws_body *body = s->f->body;
    uint32_t at = s->v->position, from = at - WS_MIN(at, 9);
    if (ws_insn_info(insn)->access && insn->index != 0)
        return;
    if (insn->op == WS_OP_I32_LOAD && ws_accesses_header(s->v) &&
        ws_constant_follows(body, at, SIZE_WINDOW, -8, WS_OP_I32_AND))
        check->kind = WS_CHECK_SIZE;
    if (!s->f->worker->exempt.items[at])
        return;
    if (ws_rounds_request(body, at))
        check->kind = WS_CHECK_REQUEST;
    else if (insn->op == WS_OP_I32_STORE && insn->value <= 4 &&
             ws_constant_follows(body, from, at - from, 1, WS_OP_I32_AND) &&
             ws_constant_follows(body, from, at - from, 2, WS_OP_I32_OR))
        check->kind = WS_CHECK_HEADER;
}

static void pass_over(selector *s, const ws_insn *insn)
{
    const ws_op_info *info = ws_insn_info(insn);
    bool may_free = info->flags & WS_FLAG_CALLS || info->feature == WS_FEATURE_THREADS;
    if (may_free || insn->op == WS_OP_LOOP ||
        s->f->worker->checks.items[s->v->position].kind >= WS_CHECK_REQUEST)
        s->fact_count = s->group_count = 0;
    if (info->flags & (WS_FLAG_FREE | WS_FLAG_OPENS | WS_FLAG_BRANCHES | WS_FLAG_STOPS))
        s->group_count = 0;
    ws_operands_step(s->v);
}

void ws_select_checks(const ws_heap_func *f)
{
    ws_heap_worker *w = f->worker;
    w->checks.len = 0;
    WS_RESIZE(&w->checks, f->body->insns.len);
    bool checked = f->pass->check && !(f->traits & (WS_TRAIT_COPIES | WS_TRAIT_FILLS));
    if (f->traits & WS_TRAIT_INLINES)
        find_inlined(f);
    else if (!checked)
        return;
    selector s = {
        .f = f, .survey = &f->pass->survey, .v = &w->values, .shifts_words = shifts_words(f)};
    ws_operands_start(s.v, f->body, s.survey->stack_pointer, s.survey->adders);
    WS_EACH (insn, &f->body->insns) {
        ws_check *check = &w->checks.items[s.v->position];
        if (!insn->dead && f->traits & WS_TRAIT_INLINES)
            select_inlined(&s, insn, check);
        bool exempt = ws_as_exempts(&f->pass->as, f->body, f->traits, s.v->position);
        if (!insn->dead && checked && !exempt && check->kind == WS_CHECK_NONE) {
            /* A notify only names an address: a futex may be woken after its waiter freed it. */
            bool touches = ws_insn_info(insn)->access && insn->op != WS_OP_MEMORY_ATOMIC_NOTIFY;
            if (touches && insn->index == 0)
                select_access(&s, insn, check);
            else if (lowers_stack(&s, insn))
                check->kind = WS_CHECK_STACK;
        }
        pass_over(&s, insn);
    }
}
