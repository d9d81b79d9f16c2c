/* Filling in a profile. */
#include "analysis/model/profile.h"

#include <assert.h>

enum { KIND_BITS = 3 };

void ws_profile_free(ws_profile *profile)
{
    WS_EACH (function, &profile->functions) {
        WS_FREE(&function->insns);
        WS_FREE(&function->branches);
    }
    WS_FREE(&profile->edges);
    WS_FREE(&profile->functions);
    WS_FREE(&profile->locations);
    WS_FREE(&profile->stacks);
    WS_FREE(&profile->samples);
    WS_FREE(&profile->weights);
    WS_FREE(&profile->frames);
    WS_FREE(&profile->unkept_frames);
    WS_FREE(&profile->scratch);
    ws_interner_free(&profile->files);
    ws_interner_free(&profile->names);
    ws_map_free(&profile->wasm_functions);
    ws_map_free(&profile->named_functions);
    ws_map_free(&profile->location_ids);
    ws_map_free(&profile->wide_location_ids);
    ws_map_free(&profile->wide_addresses);
    ws_map_free(&profile->stack_ids);
    ws_map_free(&profile->untimed_samples);
    ws_map_free(&profile->sample_owners);
    ws_map_free(&profile->file_ids);
    ws_map_free(&profile->primary_offsets);
    ws_map_free(&profile->inlined_functions);
}

uint32_t ws_profile_metric(ws_profile *profile, const char *name, const char *unit)
{
    assert(profile->metric_count < WS_MAX_METRICS && !profile->samples.len);
    profile->metrics[profile->metric_count] = (ws_metric){name, unit};
    return (uint32_t)profile->metric_count++;
}

uint32_t ws_profile_recorded_function(ws_profile *profile, ws_function_kind kind, uint32_t module,
                                      uint32_t index)
{
    size_t next = profile->functions.len;
    uint32_t id = ws_map_number(&profile->wasm_functions, ws_pair(module, index), next);
    if (id == next)
        WS_PUSH(&profile->functions,
                (ws_function){kind, module, index, .primary = id, .next_copy = WS_NONE});
    return id;
}

uint32_t ws_profile_wasm_function(ws_profile *profile, uint32_t module, uint32_t index)
{
    const ws_loaded_module *loaded = ws_modules_get(profile->modules, module);
    bool imported = loaded && index < loaded->module->imported[WS_FUNC];
    return ws_profile_recorded_function(profile, imported ? WS_FUNCTION_HOST : WS_FUNCTION_WASM,
                                        module, index);
}

uint32_t ws_profile_function(ws_profile *profile, ws_function_kind kind, const char *name,
                             const char *library)
{
    uint32_t name_id = ws_intern(&profile->names, ws_str_of(name));
    uint32_t library_id = ws_intern(&profile->names, ws_str_of(library ? library : ""));
    uint64_t key = ws_pair(name_id, library_id << KIND_BITS | kind);
    size_t next = profile->functions.len;
    uint32_t id = ws_map_number(&profile->named_functions, key, next);
    if (id == next) {
        const ws_str *names = profile->names.strings.items;
        WS_PUSH(&profile->functions, (ws_function){kind, WS_NONE, WS_NONE, names[name_id].data,
                                                   library ? names[library_id].data : NULL,
                                                   .primary = id, .next_copy = WS_NONE});
    }
    return id;
}

uint32_t ws_profile_location(ws_profile *profile, uint32_t function, uint64_t address)
{
    /* A key has room for 32 bits of address, so wider ones are numbered first. */
    ws_map *ids = &profile->location_ids;
    uint32_t narrow = (uint32_t)address;
    if (address >= UINT32_MAX && address != WS_NO_ADDRESS) {
        ids = &profile->wide_location_ids;
        narrow =
            ws_map_number(&profile->wide_addresses, address, profile->wide_addresses.entries.len);
    }
    size_t next = profile->locations.len;
    uint32_t id = ws_map_number(ids, ws_pair(function, narrow), next);
    if (id == next)
        WS_PUSH(&profile->locations, (ws_location){address, function});
    return id;
}

static uint32_t unknown_location(ws_profile *profile)
{
    uint32_t function = ws_profile_function(profile, WS_FUNCTION_HOST, "[unknown]", NULL);
    return ws_profile_location(profile, function, WS_NO_ADDRESS);
}

uint32_t ws_profile_wasm_location(ws_profile *profile, uint32_t module, uint32_t offset)
{
    const ws_loaded_module *loaded = ws_modules_get(profile->modules, module);
    uint32_t index = loaded ? ws_module_func_at(loaded->module, offset) : WS_NONE;
    if (index == WS_NONE)
        return unknown_location(profile);
    return ws_profile_location(profile, ws_profile_wasm_function(profile, module, index), offset);
}

uint32_t ws_profile_stack(ws_profile *profile, uint32_t parent, uint32_t location)
{
    size_t next = profile->stacks.len;
    assert((parent == WS_NONE || parent < next) && location < profile->locations.len);
    uint32_t id = ws_map_number(&profile->stack_ids, ws_pair(parent, location), next);
    if (id == next)
        WS_PUSH(&profile->stacks, (ws_stack){parent, location});
    return id;
}

void ws_profile_add(ws_profile *profile, ws_sample sample, const uint64_t *weights)
{
    if (sample.stack == WS_NONE)
        sample.stack = ws_profile_stack(profile, WS_NONE, unknown_location(profile));
    size_t index = profile->samples.len;
    if (sample.time) {
        profile->has_times = true;
    } else {
        ws_map *owners = &profile->sample_owners;
        uint32_t owner =
            ws_map_number(owners, ws_pair(sample.thread, sample.instance), owners->entries.len);
        index = ws_map_number(&profile->untimed_samples, ws_pair(sample.stack, owner), index);
    }
    if (index == profile->samples.len) {
        WS_PUSH(&profile->samples, sample);
        WS_RESIZE(&profile->weights, profile->samples.len * profile->metric_count);
    }
    for (size_t i = 0; i < profile->metric_count; i++)
        profile->weights.items[index * profile->metric_count + i] += weights[i];
}

void ws_profile_add_leaf(ws_profile *profile, ws_sample sample, ws_stack leaf,
                         const uint64_t *weights)
{
    assert(leaf.parent < profile->stacks.len && leaf.location < profile->locations.len);
    sample.stack = (uint32_t)profile->stacks.len;
    WS_PUSH(&profile->stacks, leaf);
    WS_PUSH(&profile->samples, sample);
    for (size_t i = 0; i < profile->metric_count; i++)
        WS_PUSH(&profile->weights, weights[i]);
}
