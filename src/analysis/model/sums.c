/* Adding a profile to another is writing it and reading it back, so one reader serves both. */
#include "analysis/model/sums.h"

#include <string.h>

#include "base/cursor.h"
#include "wasm/opcode.h"

enum { VERSION = 1, HAS_STACKS = 1, HAS_CALLS = 2, HAS_COUNTS = 4, LACKS_CALLERS = 8 };

static unsigned flags_of(const ws_profile *profile)
{
    return (profile->has_stacks ? HAS_STACKS : 0U) | (profile->has_calls ? HAS_CALLS : 0U) |
           (profile->has_counts ? HAS_COUNTS : 0U) | (profile->lacks_callers ? LACKS_CALLERS : 0U);
}

/* ---- Writing ---- */

static void put_text(ws_buf *out, const char *text)
{
    ws_buf_put_sized(out, text, text ? strlen(text) : 0);
}

/* WS_NONE becomes 0. */
static void put_index(ws_buf *out, uint32_t index)
{
    ws_buf_put_uleb(out, (uint32_t)(index + 1));
}

static void put_function(ws_buf *out, const ws_function *function)
{
    ws_buf_put_u8(out, (uint8_t)function->kind);
    put_index(out, function->module);
    if (function->module != WS_NONE) {
        ws_buf_put_uleb(out, function->index);
    } else {
        put_text(out, function->name);
        put_text(out, function->library);
    }
    ws_buf_put_uleb(out, function->calls);
    ws_buf_put_uleb(out, function->insns.len);
    uint32_t offset = 0;
    WS_EACH (insn, &function->insns) {
        ws_buf_put_uleb(out, insn->offset - offset);
        ws_buf_put_u8(out, ws_ops[insn->op].prefix);
        ws_buf_put_uleb(out, ws_ops[insn->op].code);
        ws_buf_put_uleb(out, insn->count);
        ws_buf_put_uleb(out, insn->weight);
        offset = insn->offset;
    }
    ws_buf_put_uleb(out, function->branches.len);
    WS_EACH (branch, &function->branches) {
        ws_buf_put_uleb(out, branch->offset);
        ws_buf_put_uleb(out, branch->arm);
        ws_buf_put_uleb(out, branch->count);
    }
}

/* Only a location outside the modules needs its frames: the others' come from the module. */
static bool keeps_frames(const ws_profile *profile, const ws_location *location)
{
    return location->frame_count && profile->functions.items[location->function].module == WS_NONE;
}

static void put_location(ws_buf *out, ws_profile *profile, const ws_location *location)
{
    ws_buf_put_uleb(out, location->function);
    ws_buf_put_uleb(out, location->address + 1);
    uint32_t count = keeps_frames(profile, location) ? location->frame_count : 0;
    ws_buf_put_uleb(out, count);
    for (uint32_t i = 0; i < count; i++) {
        ws_frame frame = profile->frames.items[location->first_frame + i];
        put_text(out, ws_function_name(profile, frame.function));
        put_text(out, ws_profile_file(profile, frame.file));
        ws_buf_put_uleb(out, frame.line);
    }
}

static void put_profile(ws_buf *out, ws_profile *profile, const ws_u64_vec *modules)
{
    ws_buf_put_uleb(out, VERSION);
    ws_buf_put_uleb(out, flags_of(profile));
    ws_buf_put_uleb(out, profile->metric_count);
    for (size_t i = 0; i < profile->metric_count; i++) {
        put_text(out, profile->metrics[i].name);
        put_text(out, profile->metrics[i].unit);
    }
    ws_buf_put_uleb(out, modules->len);
    WS_EACH (id, modules)
        ws_buf_put_u64(out, *id);
    ws_buf_put_uleb(out, profile->functions.len);
    WS_EACH (function, &profile->functions)
        put_function(out, function);
    ws_buf_put_uleb(out, profile->edges.len);
    WS_EACH (edge, &profile->edges) {
        ws_buf_put_uleb(out, edge->caller);
        ws_buf_put_uleb(out, edge->callee);
        put_index(out, edge->offset);
        ws_buf_put_uleb(out, edge->count);
    }
    ws_buf_put_uleb(out, profile->locations.len);
    WS_EACH (location, &profile->locations)
        put_location(out, profile, location);
    ws_buf_put_uleb(out, profile->stacks.len);
    WS_EACH (stack, &profile->stacks) {
        put_index(out, stack->parent);
        ws_buf_put_uleb(out, stack->location);
    }
    ws_buf_put_uleb(out, profile->samples.len);
    for (size_t i = 0; i < profile->samples.len; i++) {
        ws_buf_put_uleb(out, profile->samples.items[i].stack);
        for (size_t metric = 0; metric < profile->metric_count; metric++)
            ws_buf_put_uleb(out, ws_sample_weight(profile, i, metric));
    }
}

/* ---- Reading ---- */

typedef struct reader {
    ws_cursor in;
    ws_profile *profile;
    /* One of these two numbers the modules. */
    const ws_recording *recording;
    ws_map *module_ids;
    /* From the indices of the input to those of the profile. */
    ws_u32_vec modules, functions, locations, stacks;
    ws_source_frames frames;
    ws_arena arena;
} reader;

/* Whether to read item `at` of `count`. */
static bool more(const reader *r, uint64_t at, uint64_t count)
{
    return at < count && !r->in.error;
}

static const char *read_text(reader *r)
{
    ws_bytes text = ws_cursor_sized(&r->in);
    return ws_arena_str(&r->arena, (ws_str){(const char *)text.data, text.len});
}

static const char *read_text_or_null(reader *r)
{
    const char *text = read_text(r);
    return *text ? text : NULL;
}

static uint32_t translate(reader *r, const ws_u32_vec *table, uint32_t index)
{
    if (index < table->len)
        return table->items[index];
    ws_cursor_fail(&r->in, "an index is out of range");
    return 0;
}

static uint32_t read_index(reader *r, const ws_u32_vec *table)
{
    return translate(r, table, ws_cursor_uleb32(&r->in));
}

static uint32_t read_index_or_none(reader *r, const ws_u32_vec *table)
{
    uint32_t index = ws_cursor_uleb32(&r->in);
    return index ? translate(r, table, index - 1) : WS_NONE;
}

/* False if the profile already has other metrics, or another level of detail. */
static bool read_metrics(reader *r)
{
    ws_profile *profile = r->profile;
    uint32_t flags = ws_cursor_uleb32(&r->in), count = ws_cursor_uleb32(&r->in);
    bool fresh = !profile->samples.len && !profile->functions.len;
    if (!count || count > WS_MAX_METRICS)
        ws_cursor_fail(&r->in, "it has no metric, or too many");
    if (fresh) {
        profile->metric_count = 0;
        profile->has_stacks = flags & HAS_STACKS;
        profile->has_calls = flags & HAS_CALLS;
        profile->has_counts = flags & HAS_COUNTS;
    }
    profile->lacks_callers |= (flags & LACKS_CALLERS) != 0;
    bool same = fresh || ((flags | LACKS_CALLERS) == (flags_of(profile) | LACKS_CALLERS) &&
                          count == profile->metric_count);
    for (uint32_t i = 0; same && more(r, i, count); i++) {
        const char *name = read_text(r), *unit = read_text(r);
        if (fresh)
            ws_profile_metric(profile, ws_arena_str(&profile->names.arena, ws_str_of(name)),
                              ws_arena_str(&profile->names.arena, ws_str_of(unit)));
        same = strcmp(unit, profile->metrics[i].unit) == 0;
    }
    return same;
}

static uint32_t read_module(reader *r)
{
    uint64_t id = ws_cursor_u64(&r->in);
    if (r->module_ids)
        return ws_map_number(r->module_ids, id, r->module_ids->entries.len);
    uint32_t module = ws_recording_module(r->recording, id);
    if (module == WS_NONE)
        ws_cursor_fail(&r->in, "it names a module that the recording lacks");
    return module;
}

static int by_offset(const void *left, const void *right)
{
    const ws_counted_insn *a = left, *b = right;
    return WS_ORDER(a->offset, b->offset);
}

static int by_arm(const void *left, const void *right)
{
    const ws_counted_branch *a = left, *b = right;
    return WS_ORDER(ws_pair(a->offset, a->arm), ws_pair(b->offset, b->arm));
}

static int by_ends(const void *left, const void *right)
{
    const ws_call_edge *a = left, *b = right;
    return a->caller != b->caller
               ? WS_ORDER(a->caller, b->caller)
               : WS_ORDER(ws_pair(a->offset, a->callee), ws_pair(b->offset, b->callee));
}

/* The item among the first `sorted` that is equal to `item`, or NULL. */
#define FIND(vec, sorted, item, compare) \
    ((sorted) ? bsearch(&(item), (vec)->items, (sorted), sizeof(item), compare) : NULL)

static void read_counts(reader *r, ws_function *function)
{
    function->calls += ws_cursor_uleb(&r->in);
    size_t sorted = function->insns.len;
    ws_counted_insn insn = {0};
    for (uint32_t i = 0, count = ws_cursor_uleb32(&r->in); more(r, i, count); i++) {
        insn.offset += ws_cursor_uleb32(&r->in);
        uint8_t prefix = ws_cursor_u8(&r->in);
        insn.op = ws_op_by_code(prefix, ws_cursor_uleb32(&r->in));
        insn.count = ws_cursor_uleb(&r->in);
        insn.weight = ws_cursor_uleb(&r->in);
        ws_counted_insn *known = FIND(&function->insns, sorted, insn, by_offset);
        if (insn.op == WS_OP_COUNT) {
            ws_cursor_fail(&r->in, "it has an unknown instruction");
        } else if (known) {
            known->count += insn.count;
            known->weight += insn.weight;
        } else {
            WS_PUSH(&function->insns, insn);
        }
    }
    if (function->insns.len > sorted)
        WS_SORT(&function->insns, by_offset);

    sorted = function->branches.len;
    for (uint32_t i = 0, count = ws_cursor_uleb32(&r->in); more(r, i, count); i++) {
        ws_counted_branch branch;
        branch.offset = ws_cursor_uleb32(&r->in);
        branch.arm = ws_cursor_uleb32(&r->in);
        branch.count = ws_cursor_uleb(&r->in);
        ws_counted_branch *known = FIND(&function->branches, sorted, branch, by_arm);
        if (known)
            known->count += branch.count;
        else
            WS_PUSH(&function->branches, branch);
    }
    if (function->branches.len > sorted)
        WS_SORT(&function->branches, by_arm);
}

/* The sum of many runs loads no module, and so cannot check an index. */
static uint32_t wasm_function(reader *r, ws_function_kind kind, uint32_t module, uint32_t index)
{
    if (!r->recording)
        return ws_profile_recorded_function(r->profile, kind, module, index);
    const ws_loaded_module *loaded = ws_modules_get(r->profile->modules, module);
    if (!loaded || index >= loaded->module->funcs.len)
        ws_cursor_fail(&r->in, "it names a function that its module lacks");
    return r->in.error ? 0 : ws_profile_wasm_function(r->profile, module, index);
}

static void read_function(reader *r)
{
    ws_function_kind kind = (ws_function_kind)ws_cursor_u8(&r->in);
    uint32_t module = read_index_or_none(r, &r->modules), function = 0;
    if (kind > WS_FUNCTION_INLINED)
        ws_cursor_fail(&r->in, "it has an unknown kind of function");
    if (module != WS_NONE) {
        function = wasm_function(r, kind, module, ws_cursor_uleb32(&r->in));
    } else if (!r->in.error) {
        const char *name = read_text(r);
        function = ws_profile_function(r->profile, kind, name, read_text_or_null(r));
    }
    if (r->in.error)
        return;
    WS_PUSH(&r->functions, function);
    ws_function *found = &r->profile->functions.items[function];
    read_counts(r, found);
    if (module == WS_NONE && (found->insns.len || found->branches.len))
        ws_cursor_fail(&r->in, "it has instructions outside every module");
}

static void read_edges(reader *r)
{
    ws_profile *profile = r->profile;
    if (r->recording)
        WS_SORT(&profile->edges, by_ends);
    size_t sorted = profile->edges.len;
    for (uint32_t i = 0, count = ws_cursor_uleb32(&r->in); more(r, i, count); i++) {
        ws_call_edge edge;
        edge.caller = read_index(r, &r->functions);
        edge.callee = read_index(r, &r->functions);
        edge.offset = ws_cursor_uleb32(&r->in) - 1;
        edge.count = ws_cursor_uleb(&r->in);
        ws_call_edge *known = FIND(&profile->edges, sorted, edge, by_ends);
        if (known)
            known->count += edge.count;
        else if (!r->in.error)
            WS_PUSH(&profile->edges, edge);
    }
    if (profile->edges.len > sorted)
        WS_SORT(&profile->edges, by_ends);
}

static void read_location(reader *r)
{
    uint32_t function = read_index(r, &r->functions);
    uint64_t address = ws_cursor_uleb(&r->in) - 1;
    r->frames.len = 0;
    for (uint32_t i = 0, count = ws_cursor_uleb32(&r->in); more(r, i, count); i++) {
        ws_source_frame frame = {read_text(r)};
        frame.at.file = read_text_or_null(r);
        frame.at.line = ws_cursor_uleb32(&r->in);
        WS_PUSH(&r->frames, frame);
    }
    if (r->in.error)
        return;
    uint32_t location = ws_profile_location(r->profile, function, address);
    if (r->frames.len && !r->profile->locations.items[location].frame_count &&
        r->profile->functions.items[function].module == WS_NONE)
        ws_profile_set_frames(r->profile, location, r->frames.items, r->frames.len);
    WS_PUSH(&r->locations, location);
}

static void read_stack(reader *r)
{
    uint32_t parent = read_index_or_none(r, &r->stacks), location = read_index(r, &r->locations);
    if (!r->in.error)
        WS_PUSH(&r->stacks, ws_profile_stack(r->profile, parent, location));
}

static void read_sample(reader *r)
{
    uint32_t stack = read_index(r, &r->stacks);
    uint64_t weights[WS_MAX_METRICS];
    for (size_t i = 0; i < r->profile->metric_count; i++)
        weights[i] = ws_cursor_uleb(&r->in);
    if (!r->in.error)
        ws_profile_add(r->profile, (ws_sample){stack, WS_NONE, WS_NONE}, weights);
}

static void read_each(reader *r, void (*read_item)(reader *r))
{
    for (uint32_t i = 0, count = ws_cursor_uleb32(&r->in); more(r, i, count); i++)
        read_item(r);
}

static bool read_profile(reader *r, ws_error *err)
{
    if (ws_cursor_uleb32(&r->in) != VERSION)
        ws_cursor_fail(&r->in, "a later release wrote it");
    bool fits = read_metrics(r);
    if (fits) {
        for (uint32_t i = 0, count = ws_cursor_uleb32(&r->in); more(r, i, count); i++)
            WS_PUSH(&r->modules, read_module(r));
        read_each(r, read_function);
        read_edges(r);
        read_each(r, read_location);
        read_each(r, read_stack);
        read_each(r, read_sample);
    }
    WS_FREE(&r->modules);
    WS_FREE(&r->functions);
    WS_FREE(&r->locations);
    WS_FREE(&r->stacks);
    WS_FREE(&r->frames);
    ws_arena_free(&r->arena);
    if (r->in.error)
        return ws_fail(err, "the sum of its runs cannot be read, because %s", r->in.error);
    return fits || ws_fail(err, "its figures do not add up with those of the runs before it") ||
           ws_advise(err, "record every run with the same --stacks and --weights");
}

bool ws_sums_read(ws_profile *profile, const ws_recording *recording, ws_bytes bytes, ws_error *err)
{
    return read_profile(&(reader){ws_cursor_of(bytes, 0), profile, recording}, err);
}

bool ws_sums_add(ws_sums *sums, ws_profile *profile, const ws_recording *from, ws_error *err)
{
    if (!profile->functions.len)
        return true;
    ws_u64_vec ids = {0};
    WS_EACH (module, &from->modules)
        WS_PUSH(&ids, module->id);
    ws_buf bytes = {0};
    put_profile(&bytes, profile, &ids);
    reader r = {ws_cursor_of(ws_buf_bytes(&bytes), 0), &sums->total, .module_ids = &sums->modules};
    bool ok = read_profile(&r, err);
    ws_buf_free(&bytes);
    WS_FREE(&ids);
    return ok;
}

void ws_sums_write(ws_sums *sums, ws_buf *out)
{
    ws_u64_vec ids = {0};
    WS_EACH (entry, &sums->modules.entries)
        WS_PUSH(&ids, entry->key);
    put_profile(out, &sums->total, &ids);
    WS_FREE(&ids);
}

void ws_sums_free(ws_sums *sums)
{
    ws_profile_free(&sums->total);
    ws_map_free(&sums->modules);
}
