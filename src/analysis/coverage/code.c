/* The coverage of the code that a module has. */
#include "analysis/coverage/collector.h"
#include "analysis/derived/listing.h"

/* A wasm function's own code, or one call that was inlined into it. */
typedef struct instance {
    const char *name;
    ws_source_line declared;
    uint64_t calls;
    bool is_derived; /* and so not counted */
} instance;

/* One line of one instance. */
typedef struct place {
    ws_source_line at;
    uint32_t branches;
    uint64_t count;
} place;

typedef struct reader {
    ws_collector *collector;
    const ws_loaded_module *loaded;
    ws_listing listing;
    ws_source_frames frames;
    WS_VEC(instance) instances;
    WS_VEC(place) places;
    ws_map instance_ids, place_ids;
} reader;

static ws_collected_file *file_of(reader *r, ws_source_line at)
{
    return ws_collect_file(r->collector, r->loaded->index, at.file);
}

static void add_instance(reader *r, const char *name, ws_source_line declared, uint64_t calls)
{
    bool is_derived = declared.line && ws_is_derived(file_of(r, declared), declared.line);
    WS_PUSH(&r->instances, (instance){name, declared, calls, is_derived});
}

static place *count_place(reader *r, uint32_t holder, ws_source_line at, uint64_t count)
{
    if (!at.line || r->instances.items[holder].is_derived)
        return NULL;
    uint64_t key[] = {holder, (uintptr_t)at.file, at.line};
    uint32_t id = ws_map_number(&r->place_ids, ws_hash(key, sizeof key, 0), r->places.len);
    if (id == r->places.len)
        WS_PUSH(&r->places, (place){at});
    r->places.items[id].count = WS_MAX(r->places.items[id].count, count);
    return &r->places.items[id];
}

/* Inlined code has no entry to count, so its calls are the count of its first instruction that
 * ran. */
static uint32_t enter(reader *r, uint32_t caller, ws_source_line call,
                      const ws_source_frame *callee, uint64_t count)
{
    uint64_t key[] = {caller, (uintptr_t)call.file, ws_pair(call.line, call.column),
                      (uintptr_t)callee->function};
    uint32_t id = ws_map_number(&r->instance_ids, ws_hash(key, sizeof key, 0), r->instances.len);
    if (id == r->instances.len)
        add_instance(r, callee->function, callee->declared, 0);
    if (!r->instances.items[id].calls)
        r->instances.items[id].calls = count;
    return id;
}

/* The line of an inlined call runs as often as the call, however often the callee loops. Gives the
 * innermost place, or NULL. */
static place *count_frames(reader *r, uint64_t count)
{
    uint32_t holder = 0;
    const ws_source_frame *frame = &WS_LAST(&r->frames);
    for (; frame > r->frames.items; frame--) {
        uint32_t callee = enter(r, holder, frame->at, frame - 1, count);
        count_place(r, holder, frame->at, r->instances.items[callee].calls);
        holder = callee;
    }
    return count_place(r, holder, frame->at, count);
}

static void add_branch(reader *r, const ws_listed *row, place *on)
{
    for (uint32_t arm = 0; arm < row->arm_count; arm++)
        ws_collect_arm(file_of(r, on->at),
                       (ws_covered_arm){on->at.line, on->branches, arm, row->count > 0,
                                        r->listing.arms.items[row->first_arm + arm].count});
    on->branches++;
}

static void add_rows(reader *r)
{
    WS_EACH (row, &r->listing.rows) {
        if (!row->countable)
            continue;
        ws_symbols_frames(r->loaded->symbols, row->offset, &r->frames);
        place *on = r->frames.len ? count_frames(r, row->count) : NULL;
        if (on && row->arm_count > 1)
            add_branch(r, row, on);
    }
}

/* Go gives lines for places within a block that no instruction is known to have. Its branches are
 * left out, since most only serve its stack and its scheduler. */
static void add_go_blocks(reader *r, uint32_t func, const ws_go_code *code)
{
    WS_EACH (block, &code->blocks) {
        uint32_t row = ws_body_find(&r->listing.body, block->offset);
        for (uint32_t pc = block->first_pc; row != WS_NONE && pc <= block->last_pc; pc++) {
            ws_go_frames(ws_symbols_go(r->loaded->symbols), func, pc, &r->frames);
            count_frames(r, r->listing.rows.items[row].count);
        }
    }
}

/* An interface calls a method through a wrapper. Go's table has no trace of a short method that is
 * inlined there, but each call has run what the method's own copy runs first. */
static void add_go_wrapped(reader *r, uint32_t func)
{
    ws_go_table *go = ws_symbols_go(r->loaded->symbols);
    uint32_t method = ws_go_wrapped_method(go, func);
    if (method == WS_NONE || r->instances.len > 1)
        return;
    WS_EACH (insn, &r->listing.body.insns) {
        if (insn->op == WS_OP_CALL && insn->index == method)
            return;
    }
    const ws_go_code *copy = ws_symbols_go_code(r->loaded->symbols, method);
    for (uint32_t pc = 0; pc <= (copy->blocks.len ? copy->blocks.items[0].last_pc : 0); pc++) {
        ws_go_frames(go, method, pc, &r->frames);
        WS_LAST(&r->frames).declared = ws_go_declaration(go, method);
        WS_PUSH(&r->frames, (ws_source_frame){0});
        count_frames(r, r->instances.items[0].calls);
    }
}

/* Rust's test harness adds a `main`, and says that it is on the crate's first line. */
static bool is_test_harness(reader *r, uint32_t func)
{
    ws_source_line at = ws_symbols_declaration(r->loaded->symbols, func);
    if (at.line != 1 ||
        !ws_str_ends(ws_str_of(ws_symbols_name(r->loaded->symbols, func)), "::main"))
        return false;
    const ws_source_file *source = file_of(r, at)->source;
    return source && source->line_count && !ws_str_glob(ws_str_of("*fn main*"), source->lines[0]);
}

static void add_function(reader *r, uint32_t func)
{
    const ws_selection *selection = r->collector->selection;
    uint32_t function = ws_profile_wasm_function(selection->profile, r->loaded->index, func);
    if (is_test_harness(r, func) || !ws_listing_read_code(&r->listing, selection, function))
        return;
    add_instance(r, ws_symbols_name(r->loaded->symbols, func),
                 ws_symbols_declaration(r->loaded->symbols, func),
                 selection->profile->functions.items[function].own_calls);
    const ws_go_code *go = ws_symbols_go_code(r->loaded->symbols, func);
    if (go) {
        add_go_blocks(r, func, go);
        add_go_wrapped(r, func);
    } else {
        add_rows(r);
    }
    for (uint32_t i = 0; i < r->instances.len; i++) {
        const instance *each = &r->instances.items[i];
        if (count_place(r, i, each->declared, each->calls))
            ws_collect_function(r->collector, file_of(r, each->declared), each->name,
                                each->declared.line, each->calls);
    }
    WS_EACH (each, &r->places)
        *ws_map_at(&file_of(r, each->at)->lines, each->at.line, NULL) += each->count;
    r->instances.len = r->places.len = 0;
    ws_map_free(&r->instance_ids);
    ws_map_free(&r->place_ids);
}

void ws_collect_module(ws_collector *c, const ws_loaded_module *loaded)
{
    reader r = {c, loaded};
    for (uint32_t i = loaded->module->imported[WS_FUNC]; i < loaded->module->funcs.len; i++)
        add_function(&r, i);
    ws_listing_free(&r.listing);
    WS_FREE(&r.frames);
    WS_FREE(&r.instances);
    WS_FREE(&r.places);
}
