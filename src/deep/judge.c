/* Decides whether an access outside a variable is a fault, or shows that the pointer was never that
 * variable's. Where the evidence leaves both open, it is no fault. */
#include "deep/checker.h"

/* How far from a static variable an access may be, and still be taken for its overflow: in any
 * case, and where what was added to its address could itself be a pointer. */
enum { NEAR_STATIC = 4096, NEXT_TO_STATIC = 16 };

typedef struct trial {
    ws_checker *c;
    const ws_deep_access *access;
    ws_anchor *anchor;
    const ws_deep_func *func;
    int64_t at;            /* the first byte outside the variable, counted as the anchor does */
    const ws_place *other; /* the variable there, or NULL */
    uint32_t owner_site;   /* of a variable in a frame: where its function is now */
} trial;

ws_deep_finding ws_finding_of_access(const ws_deep_access *access, ws_finding_kind kind,
                                     ws_bounds object)
{
    bool starts_within = access->address - object.start < object.size;
    bool overflows = kind == WS_HEAP_OVERFLOW || kind == WS_STACK_BUFFER_OVERFLOW ||
                     kind == WS_GLOBAL_BUFFER_OVERFLOW;
    return (ws_deep_finding){{.kind = kind,
                              .action = access->flags & WS_SITE_WRITES ? WS_WRITES : WS_READS,
                              .address = (uint32_t)access->address,
                              .bytes = (uint32_t)WS_MIN(access->size, UINT32_MAX),
                              .first_bad = overflows && starts_within ? object.start + object.size
                                                                      : (uint32_t)access->address}};
}

bool ws_scans_within(const ws_deep_access *access, ws_bounds bounds)
{
    return access->flags & WS_SITE_SCANS && !(access->address & (access->size - 1)) &&
           access->address < (uint64_t)bounds.start + bounds.size &&
           access->address + access->size > bounds.start && bounds.size;
}

/* An optimiser often leaves out where a variable is. The line that takes its address has its name.
 */
static const ws_stored *unplaced_variable(ws_checker *c, const ws_anchor *anchor)
{
    const ws_deep_func *func = c->funcs[anchor->func];
    const ws_stored *found = NULL;
    WS_EACH (variable, &func->storage.unplaced) {
        bool fits =
            variable->size && ws_range_fits(anchor->at, variable->size, func->frame_size) &&
            ws_source_mentions(c, anchor->site, variable,
                               variable->shape == WS_STORED_ARRAY ? WS_AS_LOCAL : WS_AS_ADDRESS);
        if (fits && found)
            return NULL;
        found = fits ? variable : found;
    }
    return found;
}

static ws_ruling convict(ws_checker *c, const ws_deep_access *access, ws_finding_kind kind,
                         uint32_t id)
{
    const ws_deep_object *object = &c->objects.items[id];
    ws_anchor *anchor = &c->anchors.items[object->anchor];
    if (!anchor->place && !anchor->was_named)
        anchor->unplaced = unplaced_variable(c, anchor);
    anchor->was_named = true;
    ws_deep_finding finding = {0};
    ws_deep_describe(c, &finding, id);
    finding = ws_finding_of_access(access, kind,
                                   (ws_bounds){finding.basic.block, finding.basic.block_size});
    ws_deep_describe(c, &finding, id);
    ws_deep_report(c, &finding);
    return WS_FAULTY;
}

/* Positive if the line names the variable and not the one that was reached, negative if the
 * reverse.
 */
static int leaning(const trial *t, uint32_t site)
{
    const ws_place *own = t->anchor->place;
    ws_mention as = t->anchor->in_frame ? WS_AS_LOCAL : WS_AS_STATIC;
    return (own && ws_source_mentions(t->c, site, &own->about, as)) -
           (t->other && ws_source_mentions(t->c, site, &t->other->about, as));
}

/* The pointer may be the end of what lies before. */
static bool may_be_an_end(const trial *t)
{
    return t->at < t->anchor->low && t->anchor->at == t->anchor->low;
}

/* `*--end = digits[i]` names the variable after the one that it writes to. */
static int leaning_of_access(const trial *t)
{
    const ws_call *call = ws_top_call(t->c);
    const ws_place *own = t->anchor->place;
    int lean = call->func == t->func ? leaning(t, call->pc->site) : 0;
    if (lean <= 0 || !may_be_an_end(t))
        return lean;
    return ws_str_is(ws_source_subscripted(t->c, call->pc->site, t->access->flags & WS_SITE_WRITES),
                     own->about.name);
}

static bool source_shows_it(const trial *t)
{
    int at_access = leaning_of_access(t);
    return (at_access ? at_access : leaning(t, t->anchor->site)) > 0;
}

/* A field's offset or a size may equal the address of a static variable. */
static bool may_be_a_number(const trial *t)
{
    const ws_anchor *anchor = t->anchor;
    int64_t added = t->at - anchor->at, first_pointer = t->c->statics.items[0].low;
    if (added >= first_pointer)
        return anchor->at != anchor->low || t->at >= (int64_t)anchor->high + NEXT_TO_STATIC;
    return t->at < (int64_t)anchor->low - NEAR_STATIC ||
           t->at > (int64_t)anchor->high + NEAR_STATIC;
}

typedef enum verdict { FAULT, FOLDED, SHARED_SLOT } verdict;

static verdict weigh(const trial *t)
{
    const ws_anchor *anchor = t->anchor;
    const ws_deep_func *func = t->func;
    if (anchor->in_frame && (t->at < 0 || t->at >= func->frame_size))
        return t->at >= 0 || !func->has_allocas || source_shows_it(t) ? FAULT : FOLDED;
    if (anchor->proven)
        return FAULT;
    bool meant = anchor->binding == WS_BOUND || (anchor->certain && leaning(t, anchor->site) >= 0);
    if (!anchor->in_frame && may_be_a_number(t))
        meant = false;
    if (may_be_an_end(t) && (func->optimised || anchor->binding == WS_UNBOUND))
        meant = false;
    if (anchor->rebound &&
        ws_place_at(anchor->in_frame ? &func->places : &t->c->statics, anchor->at) == t->other)
        meant = false;
    /* A larger temporary may share the slot, even within the variable's scope: that has no need of
     * it before its first use. */
    bool may_share = anchor->in_frame && func->optimised && !t->other;
    if (source_shows_it(t) || (meant && (!may_share || leaning(t, t->owner_site) > 0)))
        return FAULT;
    return meant && anchor->place && t->at >= anchor->high ? SHARED_SLOT : FOLDED;
}

static ws_bounds reach_of(const ws_deep_object *object, const ws_anchor *anchor)
{
    return (ws_bounds){object->start + anchor->low, anchor->high - anchor->low};
}

static bool is_within(const ws_deep_access *access, ws_bounds bounds)
{
    return ws_bounds_hold(bounds, access->address, access->size) || ws_scans_within(access, bounds);
}

/* The anchor has a folded offset. Its first access shows the variable that it is for. */
static ws_ruling acquit(const trial *t, uint32_t id)
{
    ws_anchor *anchor = t->anchor, moved = *anchor;
    const ws_deep_object *object = &t->c->objects.items[id];
    bool found =
        anchor->binding == WS_UNBOUND &&
        (ws_anchor_aim(t->c, &moved, t->func, (uint32_t)t->access->address - object->start) ||
         anchor->in_frame) &&
        is_within(t->access, reach_of(object, &moved));
    if (found)
        *anchor = moved;
    anchor->binding = found ? WS_BOUND : WS_DROPPED;
    anchor->rebound = true;
    anchor->scoped = anchor->certain = false;
    ws_anchor_apply(t->c, id);
    return found ? WS_ALLOWED : WS_UNKNOWN_OBJECT;
}

/* The slot ends at the next variable, so an overflow that goes on is still found there. */
static bool widen(const trial *t, uint32_t id)
{
    ws_anchor wider = *t->anchor;
    wider.high = ws_next_place(t->func, wider.high);
    if (!is_within(t->access, reach_of(&t->c->objects.items[id], &wider)))
        return false;
    wider.binding = WS_BOUND;
    wider.scoped = false;
    *t->anchor = wider;
    ws_anchor_apply(t->c, id);
    return true;
}

ws_ruling ws_judge_variable(ws_checker *c, const ws_deep_access *access, uint32_t id)
{
    const ws_deep_object *object = &c->objects.items[id];
    ws_anchor *anchor = &c->anchors.items[object->anchor];
    if (object->state != WS_LIVE)
        return convict(c, access,
                       object->state == WS_ENDED ? WS_USE_AFTER_SCOPE : WS_USE_AFTER_RETURN, id);
    ws_bounds reach = reach_of(object, anchor);
    if (anchor->binding == WS_DROPPED) {
        ws_anchor_apply(c, id);
        return WS_UNKNOWN_OBJECT;
    }
    if (is_within(access, reach)) {
        anchor->binding = WS_BOUND;
        ws_anchor_apply(c, id);
        return c->bounds.items[id].size ? WS_ALLOWED : convict(c, access, WS_USE_AFTER_SCOPE, id);
    }
    bool straddles = ws_bounds_hold(reach, access->address, 1);
    trial t = {c, access, anchor, c->funcs[anchor->func],
               straddles ? anchor->high : (int64_t)access->address - object->start};
    t.other = t.at < 0
                  ? NULL
                  : ws_place_at(anchor->in_frame ? &t.func->places : &c->statics, (uint64_t)t.at);
    t.owner_site = anchor->in_frame ? c->calls.items[object->call].pc->site : 0;
    verdict found = weigh(&t);
    if (found != FAULT)
        return found == SHARED_SLOT && widen(&t, id) ? WS_ALLOWED : acquit(&t, id);
    anchor->proven = true;
    return convict(c, access,
                   anchor->in_frame ? WS_STACK_BUFFER_OVERFLOW : WS_GLOBAL_BUFFER_OVERFLOW, id);
}
