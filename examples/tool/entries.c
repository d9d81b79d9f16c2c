/* A whole tool, as an example: `entries` counts how often each function is entered.
 * docs/architecture.md walks through it. */
#include <string.h>

#include "analysis/analysis.h"
#include "probes/probe.h"
#include "recording/region.h"

enum { REGION = 0, COUNTER = sizeof(uint64_t) };

typedef struct entries_options {
    bool exported;
} entries_options;

static const ws_option table[] = {
    {"exported", NULL, WS_FIELD(entries_options, exported), "count only exported functions"},
    {0},
};

/* ---- The pass: each function adds 1 to its counter in the probe memory. ---- */

typedef struct counters {
    ws_probe *probe;
    uint32_t address;
} counters;

static bool rewrite(void *context, ws_emitter *e, const ws_body *body, size_t worker, ws_error *err)
{
    (void)worker, (void)err;
    const counters *c = context;
    const entries_options *options = c->probe->request->options;
    if (!options->exported || body->module->funcs.items[body->func].exported) {
        uint64_t counter = c->address + (uint64_t)body->func * COUNTER;
        ws_emit_i32(e, 0);
        ws_emit_i32(e, 0);
        ws_emit_mem(e, WS_OP_I64_LOAD, c->probe->memory, counter);
        ws_emit_i64(e, 1);
        ws_emit(e, WS_OP_I64_ADD);
        ws_emit_mem(e, WS_OP_I64_STORE, c->probe->memory, counter);
    }
    ws_emit_originals(e, body->insns.items, body->insns.len);
    return true;
}

static bool instrument(ws_probe *probe, ws_error *err)
{
    uint32_t size = (uint32_t)probe->module->funcs.len * COUNTER;
    counters c = {probe, ws_probe_reserve(probe, size)};
    ws_probe_region(probe, REGION, WS_REGION_SNAPSHOT, c.address, c.address + size);
    return ws_rewriter_bodies(probe->rw, rewrite, &c, err);
}

/* ---- The analyzer: each counter becomes a weight in the profile. ---- */

static bool build(ws_analysis *analysis, ws_error *err)
{
    (void)err;
    ws_profile *profile = &analysis->profile;
    ws_profile_metric(profile, "entries", "entries");
    ws_buf saved = {0};
    for (uint32_t i = 0; i < analysis->recording->instances.len; i++) {
        const ws_recorded_instance *instance = &analysis->recording->instances.items[i];
        const ws_loaded_module *loaded = ws_modules_get(analysis->modules, instance->module);
        size_t count = loaded ? loaded->module->funcs.len : 0;
        ws_snapshot_read(analysis->recording, i, REGION, count * COUNTER, &saved);
        for (uint32_t func = 0; func < count; func++) {
            uint64_t entries;
            memcpy(&entries, saved.data + (size_t)func * COUNTER, COUNTER);
            if (!entries)
                continue;
            uint32_t function = ws_profile_wasm_function(profile, instance->module, func);
            uint32_t location = ws_profile_location(profile, function, WS_NO_ADDRESS);
            ws_sample sample = {ws_profile_stack(profile, WS_NONE, location), instance->thread, i};
            ws_profile_add(profile, sample, &entries);
        }
    }
    ws_buf_free(&saved);
    return true;
}

/* ---- The row. ---- */

const ws_tool ws_tool_entries = {
    .name = "entries",
    .summary = "count how often each function is entered",
    .examples = "wasmscope entries app.wasm",
    .options = table,
    .options_size = sizeof(entries_options),
    .pass = &(const ws_pass){.name = "entries", .run = instrument},
    .analyzer = &(const ws_analyzer){build},
};
