/* Decides which accesses need a check, and which can share one. */
#include "probes/heap/job.h"
#include "recognize/assemblyscript.h"
#include "recognize/libc.h"

enum { MAX_MEMBERS = 8, MAX_FACTS = 16 };
enum { FRAME_MOST = 1 << 24, LAST_CHUNK_FIELD = 28 };

/* An access that has been checked on every path here, in a block that is still open, with no call
 * since. */
typedef struct fact {
    uint32_t id, position, region, bytes;
    uint64_t at;
    bool writes;
} fact;

typedef struct selector {
    const ws_heap_func *f;
    const ws_recognition *found;
    uint32_t family_flags; /* of both families */
    ws_operands *v;
    uint32_t members, last_member; /* of the latest group, while more may join it; or else 0 */
    fact facts[MAX_FACTS];
    uint32_t fact_count;
    uint32_t changed;     /* as a group's */
    uint32_t next_change; /* no instruction from the last loop's start to here changes the shadow */
    bool shifts_words;
} selector;

static ws_inlined_site inlined_here(const selector *s)
{
    const ws_inlined_sites *sites = &s->f->worker->inlined;
    return sites->len ? sites->items[s->v->position] : (ws_inlined_site){0};
}

static uint32_t site_flags(const selector *s, ws_operand base, const ws_insn *insn)
{
    const ws_op_info *info = ws_insn_info(insn);
    bool inlined =
        inlined_here(s).exempt && insn->value <= LAST_CHUNK_FIELD &&
        (info->bytes == 4 ||
         (info->bytes == 8 && !s->f->pass->found.families[s->f->worker->inlined_family].headers));
    uint32_t flags = info->bytes | (inlined ? WS_SITE_ALLOCATOR : 0u) |
                     (base.kind == WS_OPERAND_CONSTANT ? WS_SITE_FIXED : 0u);
    if (info->access != WS_ACCESS_READ)
        return flags | WS_SITE_WRITES;
    if ((s->shifts_words && insn->op == WS_OP_I32_LOAD) ||
        ws_scans_string(s->found, s->f->body, s->v->position))
        flags |= WS_SITE_SCANS;
    return flags | ws_header_read(s->family_flags, s->v, inlined);
}

static bool is_safe(const selector *s, ws_operand base, const ws_insn *insn, uint32_t flags)
{
    const ws_heap_config *config = &s->f->pass->config;
    uint64_t at = base.addend + insn->value;
    if (base.kind == WS_OPERAND_STACK)
        return at + FRAME_MOST < 2 * (uint64_t)FRAME_MOST;
    if (base.kind == WS_OPERAND_CONSTANT && flags & WS_SITE_WRITES &&
        at - config->constants_start < config->constants_end - config->constants_start)
        return false;
    if (base.kind == WS_OPERAND_CONSTANT || base.kind == WS_OPERAND_RELOCATED)
        /* No compiler knows the address of a block, unless the heap is a static array. */
        return !config->families[1].flags &&
               (base.kind == WS_OPERAND_RELOCATED || at >= config->null_end);
    if (flags & WS_SITE_SIZE && s->family_flags & WS_FAMILY_VALIDATES && ws_accesses_header(s->v))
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

/* A group's faults are reported before its first access. So nothing that may be a finding or a trap
 * can come between its members, and only the latest group can be joined. */
static bool join_group(selector *s, const fact *access, ws_check *check)
{
    if (!s->members || s->members == MAX_MEMBERS)
        return false;
    ws_group *g = &WS_LAST(&s->f->worker->groups);
    int64_t distance = (int64_t)(access->at - g->first);
    if (g->id != access->id || distance < -WS_MAX_SPAN || distance > WS_MAX_SPAN)
        return false;
    int64_t low = WS_MIN(g->low, distance), high = WS_MAX(g->high, distance + access->bytes);
    if (high - low > WS_MAX_SPAN)
        return false;
    s->f->worker->checks.items[s->last_member].next = s->v->position;
    s->last_member = s->v->position;
    s->members++;
    g->low = (int32_t)low;
    g->high = (int32_t)high;
    g->writes |= access->writes;
    check->distance = (int32_t)distance;
    return true;
}

static void select_access(selector *s, const ws_insn *insn, ws_check *check)
{
    ws_operand base = ws_operands_at(s->v, 0);
    check->flags = site_flags(s, base, insn);
    fact access = {base.id,
                   s->v->position,
                   s->v->region,
                   check->flags & WS_SITE_BYTES,
                   base.addend + insn->value,
                   (check->flags & WS_SITE_WRITES) != 0};
    if (is_safe(s, base, insn, check->flags) || is_covered(s, &access))
        return;
    if (!(check->flags & (WS_SITE_SCANS | WS_SITE_HEADER)))
        s->facts[s->fact_count++ % MAX_FACTS] = access;
    if (join_group(s, &access, check))
        return;
    check->kind = WS_CHECK_GROUP;
    check->local = ws_operands_local(s->v, base);
    check->index = (uint32_t)s->f->worker->groups.len;
    WS_PUSH(&s->f->worker->groups, (ws_group){.position = s->v->position,
                                              .id = base.id,
                                              .base = base.addend,
                                              .first = access.at,
                                              .high = (int32_t)access.bytes,
                                              .writes = access.writes,
                                              .region = s->v->region,
                                              .changed = s->changed});
    s->last_member = s->v->position;
    s->members = 1;
}

/* Other threads may change it at any time, which a function can notice by waiting in a loop. */
static bool may_change_shadow(const selector *s, uint32_t position)
{
    const ws_heap_job *pass = s->f->pass;
    const ws_inlined_sites *sites = &s->f->worker->inlined;
    const ws_insn *insn = &s->f->body->insns.items[position];
    bool threads = pass->config.mode & WS_MODE_THREADS;
    if (ws_op_has(insn->op, WS_FLAG_CALLS))
        return threads || insn->op != WS_OP_CALL || pass->needs[insn->index] & WS_MAY_POISON;
    return (sites->len && sites->items[position].step) || s->f->parts & WS_PART_RUNTIME ||
           (threads &&
            (insn->op == WS_OP_LOOP || ws_insn_info(insn)->feature == WS_FEATURE_THREADS));
}

static bool loop_may_change_shadow(selector *s, const ws_insn *loop)
{
    s->next_change = WS_MAX(s->next_change, s->v->position);
    while (s->next_change < loop->target && !may_change_shadow(s, s->next_change))
        s->next_change++;
    return s->next_change < loop->target;
}

static void arrive(const selector *s, uint32_t opener, uint32_t changed)
{
    uint32_t *arrivals = s->f->worker->arrivals.items;
    if (opener != WS_NONE)
        arrivals[opener] = WS_MAX(arrivals[opener], changed);
}

/* Keeps `changed` up to date, so that a call on a path that has left does not count. */
static void follow_changes(selector *s, const ws_insn *insn)
{
    const ws_body *body = s->f->body;
    uint32_t position = s->v->position, *arrivals = s->f->worker->arrivals.items;
    if (insn->op == WS_OP_CATCH || insn->op == WS_OP_CATCH_ALL) {
        s->changed = position + 1;
        arrive(s, body->insns.items[insn->target].target, insn->target);
    } else if (insn->op == WS_OP_ELSE) {
        uint32_t opener = body->insns.items[insn->target].target;
        arrive(s, opener, insn->dead ? 0 : s->changed);
        s->changed = arrivals[position];
    } else if (insn->op == WS_OP_END || insn->op == WS_OP_DELEGATE) {
        if (insn->target != WS_NONE)
            s->changed = WS_MAX(arrivals[insn->target], insn->dead ? 0 : s->changed);
    } else if (insn->op == WS_OP_IF) {
        arrive(s, insn->index2 ? insn->index2 : position, s->changed);
    } else if (insn->op == WS_OP_BR_TABLE || insn->op == WS_OP_TRY_TABLE) {
        for (uint32_t i = 0; i < insn->index; i++)
            arrive(s, body->branches.items[insn->list + i].target,
                   insn->op == WS_OP_BR_TABLE ? s->changed : insn->target);
    } else if (insn->op == WS_OP_BR || ws_op_has(insn->op, WS_FLAG_BRANCHES)) {
        arrive(s, insn->target, s->changed);
    } else if (insn->op == WS_OP_LOOP ? loop_may_change_shadow(s, insn)
                                      : may_change_shadow(s, position)) {
        s->changed = position + 1;
    }
}

static void pass_over(selector *s, const ws_insn *insn)
{
    const ws_op_info *info = ws_insn_info(insn);
    bool may_free = info->flags & WS_FLAG_CALLS || info->feature == WS_FEATURE_THREADS;
    if (may_free || insn->op == WS_OP_LOOP || inlined_here(s).step)
        s->fact_count = s->members = 0;
    if (info->flags & (WS_FLAG_FREE | WS_FLAG_OPENS | WS_FLAG_BRANCHES | WS_FLAG_STOPS) ||
        (info->flags & WS_FLAG_TRAPS && !info->access) ||
        s->f->worker->checks.items[s->v->position].kind == WS_CHECK_STACK)
        s->members = 0;
    for (uint32_t i = 0; insn->op == WS_OP_END && i < WS_MIN(s->fact_count, MAX_FACTS); i++)
        if (s->facts[i].position > insn->target)
            s->facts[i].bytes = 0;
    follow_changes(s, insn);
    ws_operands_step(s->v);
}

static void select_check(selector *s, const ws_insn *insn, ws_check *check)
{
    /* A notify only names an address: a futex may be woken after its waiter freed it. */
    if (ws_insn_info(insn)->access) {
        if (insn->index == 0 && insn->op != WS_OP_MEMORY_ATOMIC_NOTIFY)
            select_access(s, insn, check);
    } else if (s->f->pass->stack_low == WS_NONE) {
        return;
    } else if (ws_lowers_stack(s->v)) {
        check->kind = WS_CHECK_STACK;
    } else if (insn->op == WS_OP_GLOBAL_SET && insn->index == s->v->stack_pointer &&
               ws_operands_at(s->v, 0).kind != WS_OPERAND_STACK) {
        check->kind = WS_CHECK_STACK_SWITCH;
    }
}

static void find_inlined(const ws_heap_func *f)
{
    const ws_recognition *found = &f->pass->found;
    ws_heap_worker *w = f->worker;
    w->inlined.len = w->inlined_family = 0;
    if (!(f->parts & WS_PART_INLINES))
        return;
    WS_RESIZE(&w->inlined, f->body->insns.len);
    w->inlined_family = !ws_set_has(&found->families[0].inliners, f->body->func) &&
                        !ws_set_has(&found->families[0].chores, f->body->func);
    const ws_family *family = &found->families[w->inlined_family];
    ws_find_inlined(&found->facts, family, f->body, &w->values, &w->inlined);
    /* Steps that are only some of what the code does would mislead the run-time. */
    if (!(family->treatment.flags & (WS_FAMILY_HEADERS | WS_FAMILY_FREES_SEEN)))
        WS_EACH (site, &w->inlined)
            site->step = WS_STEP_NONE;
}

void ws_select_checks(const ws_heap_func *f)
{
    const ws_heap_config *config = &f->pass->config;
    const ws_recognition *found = &f->pass->found;
    ws_heap_worker *w = f->worker;
    w->checks.len = w->groups.len = w->loops.len = w->arrivals.len = 0;
    WS_RESIZE(&w->checks, f->body->insns.len);
    find_inlined(f);
    if (!f->pass->check || f->parts & (WS_PART_COPIES | WS_PART_FILLS))
        return;
    selector s = {.f = f,
                  .found = found,
                  .family_flags = config->families[0].flags | config->families[1].flags,
                  .v = &w->values,
                  .shifts_words = ws_shifts_words(found, f->body)};
    ws_operands_start(s.v, f->body, found->facts.stack_pointer, found->facts.adders);
    s.v->follows_branches = true;
    WS_RESIZE(&w->arrivals, f->body->insns.len);
    WS_EACH (insn, &f->body->insns) {
        if (!insn->dead && !inlined_here(&s).step && !ws_as_exempts(found, f->body, s.v->position))
            select_check(&s, insn, &w->checks.items[s.v->position]);
        pass_over(&s, insn);
    }
    ws_select_sweeps(f);
    ws_select_windows(f);
}
