/* Runs one round of a loop on symbols: what the locals held as the round began. */
#include "probes/heap/counted_loop.h"

enum { MAX_HEIGHT = 64, MAX_CHANGED = 64, MAX_TO_TRAP = 32 };

/* A number, or with an `order` the comparison of two. */
typedef struct value {
    ws_linear a, b;
    ws_op order;
} value;

typedef struct changed_local {
    uint32_t local, position;
    ws_linear value;
} changed_local;

typedef struct walk {
    const ws_body *body;
    const ws_insn *insns;
    uint32_t start, back; /* the positions of the loop, and of the branch that repeats it */
    uint32_t skipped_to;  /* no jump so far lands later than this, and before `back` */
    uint32_t exit;        /* position, or 0 */
    value goes_on;
    value stack[MAX_HEIGHT];
    changed_local changed[MAX_CHANGED];
    uint32_t changed_count;
} walk;

_Static_assert(WS_OP_UNREACHABLE == 0, "a zeroed value is no comparison");

static const struct comparison {
    ws_op order, opposite, mirrored;
} comparisons[] = {
    {WS_OP_I32_EQ, WS_OP_I32_NE, WS_OP_I32_EQ},
    {WS_OP_I32_NE, WS_OP_I32_EQ, WS_OP_I32_NE},
    {WS_OP_I32_LT_S, WS_OP_I32_GE_S, WS_OP_I32_GT_S},
    {WS_OP_I32_LT_U, WS_OP_I32_GE_U, WS_OP_I32_GT_U},
    {WS_OP_I32_GT_S, WS_OP_I32_LE_S, WS_OP_I32_LT_S},
    {WS_OP_I32_GT_U, WS_OP_I32_LE_U, WS_OP_I32_LT_U},
    {WS_OP_I32_LE_S, WS_OP_I32_GT_S, WS_OP_I32_GE_S},
    {WS_OP_I32_LE_U, WS_OP_I32_GT_U, WS_OP_I32_GE_U},
    {WS_OP_I32_GE_S, WS_OP_I32_LT_S, WS_OP_I32_LE_S},
    {WS_OP_I32_GE_U, WS_OP_I32_LT_U, WS_OP_I32_LE_U},
};

static const struct comparison *comparison_of(unsigned op)
{
    for (size_t i = 0; i < WS_COUNT_OF(comparisons); i++)
        if (comparisons[i].order == op)
            return &comparisons[i];
    return NULL;
}

static ws_linear constant(uint32_t number)
{
    return (ws_linear){.known = true, .constant = number};
}

static bool is_constant(const ws_linear *a)
{
    return a->known && !a->count;
}

/* a + b * factor. */
static ws_linear sum(ws_linear a, const ws_linear *b, uint32_t factor)
{
    a.known &= b->known;
    a.constant += b->constant * factor;
    for (const struct ws_term *term = b->terms; term < b->terms + b->count; term++) {
        uint32_t i = 0;
        while (i < a.count && a.terms[i].local != term->local)
            i++;
        if (i == WS_MAX_TERMS)
            return (ws_linear){0};
        if (i == a.count)
            a.terms[a.count++] = (struct ws_term){term->local, 0};
        a.terms[i].factor += term->factor * factor;
    }
    return a;
}

bool ws_linear_is_parallel(const ws_linear *a, const ws_linear *b)
{
    ws_linear difference = sum(*a, b, UINT32_MAX);
    for (uint32_t i = 0; i < difference.count; i++)
        if (difference.terms[i].factor)
            return false;
    return difference.known;
}

static ws_linear number_of(const value *v)
{
    return v->order ? (ws_linear){0} : v->a;
}

static value condition_of(const value *v, bool holds)
{
    value condition = v->order ? *v : (value){v->a, constant(0), WS_OP_I32_NE};
    if (!holds)
        condition.order = comparison_of(condition.order)->opposite;
    return condition;
}

static changed_local *find_changed(walk *r, uint32_t local)
{
    for (changed_local *c = r->changed; c < r->changed + r->changed_count; c++)
        if (c->local == local)
            return c;
    return NULL;
}

static ws_linear at_start(const walk *r, uint32_t local)
{
    return (ws_linear){r->body->locals.items[local] == WS_I32, .count = 1, .terms = {{local, 1}}};
}

static bool set_local(walk *r, uint32_t position, const value *v)
{
    uint32_t local = r->insns[position].index;
    if (r->body->locals.items[local] != WS_I32)
        return true;
    changed_local *c = find_changed(r, local);
    if (!c && r->changed_count == MAX_CHANGED)
        return false;
    *(c ? c : &r->changed[r->changed_count++]) = (changed_local){local, position, number_of(v)};
    return true;
}

static value result_of(walk *r, const ws_insn *insn, const value *in)
{
    const ws_linear unknown = {0};
    ws_linear a = insn->pops > 0 ? number_of(&in[0]) : unknown;
    ws_linear b = insn->pops > 1 ? number_of(&in[1]) : unknown;
    switch (insn->op) {
    case WS_OP_I32_CONST:
        return (value){constant((uint32_t)insn->value)};
    case WS_OP_LOCAL_GET: {
        const changed_local *c = find_changed(r, insn->index);
        return (value){c ? c->value : at_start(r, insn->index)};
    }
    case WS_OP_LOCAL_TEE:
        return in[0];
    case WS_OP_I32_ADD:
        return (value){sum(a, &b, 1)};
    case WS_OP_I32_SUB:
        return (value){sum(a, &b, UINT32_MAX)};
    case WS_OP_I32_MUL:
        return (value){is_constant(&b) ? sum(constant(0), &a, b.constant) : unknown};
    case WS_OP_I32_SHL:
        return (value){is_constant(&b) ? sum(constant(0), &a, 1u << b.constant % 32) : unknown};
    case WS_OP_I32_EQZ:
        return condition_of(&in[0], false);
    default:
        return comparison_of(insn->op) ? (value){a, b, insn->op} : (value){unknown};
    }
}

/* Where a branch lands; past the end for the function's own label. */
static uint32_t landing_of(const walk *r, uint32_t opener)
{
    if (opener == WS_NONE)
        return WS_NONE;
    return r->insns[opener].op == WS_OP_LOOP ? opener : r->insns[opener].target;
}

/* As the way to a panic does. */
static bool leads_to_trap(const walk *r, uint32_t landing)
{
    if (landing < r->start || landing == WS_NONE)
        return false;
    for (uint32_t at = landing; at < r->body->insns.len && at - landing < MAX_TO_TRAP; at++)
        if (ws_op_has(r->insns[at].op, WS_FLAG_OPENS | WS_FLAG_BRANCHES | WS_FLAG_STOPS) ||
            r->insns[at].op == WS_OP_ELSE)
            return r->insns[at].op == WS_OP_UNREACHABLE;
    return false;
}

/* A loop that may stop early could take far longer to test than to run. */
static bool note_exit(walk *r, uint32_t position, const value *goes_on)
{
    if (r->exit || !goes_on || position < r->skipped_to)
        return false;
    r->exit = position;
    r->goes_on = *goes_on;
    return true;
}

/* `goes_on` says when it is not taken, if that is known. */
static bool note_jump(walk *r, uint32_t position, uint32_t landing, const value *goes_on)
{
    if (landing > r->start && landing < r->back) {
        r->skipped_to = WS_MAX(r->skipped_to, landing);
        return true;
    }
    return leads_to_trap(r, landing) || note_exit(r, position, goes_on);
}

static bool follow_branch(walk *r, uint32_t position, const value *in)
{
    const ws_insn *insn = &r->insns[position];
    if (insn->op == WS_OP_IF) {
        value enters = condition_of(&in[insn->pops - 1], true);
        bool repeats_in_else = insn->index2 && insn->index2 < r->back && insn->target > r->back;
        return !repeats_in_else && note_jump(r, position, insn->target, &enters);
    }
    if (insn->op == WS_OP_BR_IF) {
        value goes_on = condition_of(&in[insn->pops - 1], position == r->back);
        return position == r->back ? note_exit(r, position, &goes_on)
                                   : note_jump(r, position, landing_of(r, insn->target), &goes_on);
    }
    if (insn->op == WS_OP_BR && position != r->back)
        return note_jump(r, position, landing_of(r, insn->target), NULL);
    for (uint32_t i = 0; insn->op == WS_OP_BR_TABLE && i < insn->index; i++)
        if (!note_jump(r, position, landing_of(r, r->body->branches.items[insn->list + i].target),
                       NULL))
            return false;
    return true;
}

static uint32_t opener_of(const walk *r, const ws_insn *end_or_else)
{
    return end_or_else->op == WS_OP_ELSE ? r->insns[end_or_else->target].target
                                         : end_or_else->target;
}

/* Paths meet here, so what the block has changed is not known. */
static void end_arm(walk *r, const ws_insn *insn)
{
    uint32_t opener = opener_of(r, insn);
    for (changed_local *c = r->changed; c < r->changed + r->changed_count; c++)
        c->value.known &= c->position < opener;
    uint32_t base = r->insns[r->start].height;
    for (uint32_t at = r->insns[opener].height - r->insns[opener].pops; at < insn[1].height; at++)
        r->stack[at - base] = (value){0};
}

static bool step(walk *r, uint32_t position, ws_linear *address)
{
    const ws_insn *insn = &r->insns[position];
    bool ends = insn->op == WS_OP_END || insn->op == WS_OP_ELSE;
    if (ends && !r->insns[opener_of(r, insn)].dead)
        end_arm(r, insn);
    if (ends || insn->dead)
        return true;
    value *in = &r->stack[insn->height - insn->pops - r->insns[r->start].height];
    if (ws_insn_info(insn)->access)
        *address = number_of(in);
    if ((insn->op == WS_OP_LOCAL_SET || insn->op == WS_OP_LOCAL_TEE) && !set_local(r, position, in))
        return false;
    if (!follow_branch(r, position, in))
        return false;
    for (uint32_t i = 0; i < insn->pushes; i++)
        in[i] = insn->pushes == 1 ? result_of(r, insn, in) : (value){0};
    return true;
}

static bool is_allowed(const ws_insn *insn)
{
    const ws_op_info *info = ws_insn_info(insn);
    bool control = info->flags & (WS_FLAG_OPENS | WS_FLAG_BRANCHES | WS_FLAG_STOPS);
    return !(info->flags & WS_FLAG_CALLS) && info->feature != WS_FEATURE_THREADS &&
           insn->op != WS_OP_MEMORY_GROW && insn->op != WS_OP_LOOP && insn->op != WS_OP_RETURN &&
           (!control || info->feature == WS_FEATURE_CORE);
}

/* The position of the only branch that repeats the loop, or 0 if the loop will not do. */
static uint32_t find_back(const ws_body *body, uint32_t start)
{
    const ws_insn *insns = body->insns.items, *loop = &insns[start];
    uint32_t back = 0;
    if (loop->pops || loop->target - start >= WS_MAX_LOOP_INSNS)
        return 0;
    for (uint32_t at = start + 1; at <= loop->target; at++) {
        const ws_insn *insn = &insns[at];
        bool repeats = (insn->op == WS_OP_BR || insn->op == WS_OP_BR_IF) && insn->target == start;
        if (!is_allowed(insn) || (repeats && (back || insn->dead)) ||
            insn->height + insn->pushes >= loop->height + MAX_HEIGHT)
            return 0;
        for (uint32_t i = 0; insn->op == WS_OP_BR_TABLE && i < insn->index; i++)
            if (body->branches.items[insn->list + i].target == start)
                return 0;
        back = repeats ? at : back;
    }
    return back;
}

/* Once the round is over. */
static void find_step(walk *r, ws_linear *a)
{
    for (const struct ws_term *term = a->terms; term < a->terms + a->count; term++) {
        const changed_local *c = find_changed(r, term->local);
        ws_linear before = at_start(r, term->local);
        if (!c)
            continue;
        a->known &= ws_linear_is_parallel(&c->value, &before);
        a->step += c->value.constant * term->factor;
    }
}

static bool find_limit(walk *r, ws_counted_loop *loop)
{
    value test = r->goes_on;
    find_step(r, &test.a);
    find_step(r, &test.b);
    if ((int32_t)(test.a.step - test.b.step) < 0)
        test = (value){test.b, test.a, comparison_of(test.order)->mirrored};
    *loop = (ws_counted_loop){test.order, test.a, test.b, r->exit};
    return test.a.known && test.b.known && (int32_t)(test.a.step - test.b.step) > 0 &&
           (test.order == WS_OP_I32_NE || test.order == WS_OP_I32_LT_S ||
            test.order == WS_OP_I32_LT_U || test.order == WS_OP_I32_LE_S ||
            test.order == WS_OP_I32_LE_U);
}

bool ws_count_loop(const ws_body *body, uint32_t position, ws_counted_loop *loop,
                   ws_linear addresses[WS_MAX_LOOP_INSNS])
{
    uint32_t back = find_back(body, position);
    if (!back)
        return false;
    walk r = {body, body->insns.items, position, back};
    for (uint32_t at = position + 1; at < r.insns[position].target; at++) {
        addresses[at - position] = (ws_linear){0};
        if (at <= back && !step(&r, at, &addresses[at - position]))
            return false;
    }
    for (uint32_t at = position + 1; at < back; at++)
        find_step(&r, &addresses[at - position]);
    return r.exit && find_limit(&r, loop);
}
