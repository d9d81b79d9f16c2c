#include "probes/heap/allocators.h"
#include "probes/heap/options.h"

#include <string.h>

enum { RED_ZONE = 32, CUSTOM_RED_ZONE = 16, VALIDATED_RED_ZONE = 8, INLINABLE_INSNS = 200 };

bool ws_add_entry(ws_allocators *found, ws_survey *survey, uint32_t func, const char *params,
                  uint32_t flags)
{
    const ws_type_def *type = ws_func_type(survey->module, func);
    if (ws_has_trait(survey, func, WS_TRAIT_ENTRY) || found->entries.len == WS_MAX_ENTRIES ||
        type->params.len > WS_MAX_ENTRY_PARAMS || type->params.len < strcspn(params, "/"))
        return false;
    ws_entry entry = {func, flags | (uint32_t)found->entries.len << WS_ENTRY_INDEX_SHIFT};
    for (size_t i = 0; i < type->params.len; i++) {
        params += *params == '/';
        if (!*params || type->params.items[i] != survey->address)
            return false;
        entry.params[i] = *params++;
    }
    bool out = strchr(entry.params, 'r'), frees = (flags & WS_ENTRY_ROLE) == WS_ROLE_FREE;
    if (type->results.len > 1 || (!frees && !type->results.len) ||
        (type->results.len && type->results.items[0] != (out ? WS_I32 : survey->address)))
        return false;
    entry.code |= (out ? WS_ENTRY_OUT : 0u) | (strchr(entry.params, 'n') ? WS_ENTRY_COUNTED : 0u) |
                  (strchr(entry.params, 'o') ? WS_ENTRY_SIZED : 0u);
    survey->funcs[func].traits |= WS_TRAIT_ENTRY | WS_TRAIT_INTERNAL;
    WS_PUSH(&found->entries, entry);
    return true;
}

uint32_t ws_pick_entry(const ws_allocators *found, uint32_t family, ws_entry_role role,
                       const char *forms)
{
    ws_str rest = ws_str_of(forms), form;
    while (ws_str_split(&rest, '|', &form))
        WS_EACH (entry, &found->entries)
            if (entry->code >> WS_ENTRY_FAMILY_SHIFT == family &&
                (entry->code & (WS_ENTRY_ROLE | WS_ENTRY_ZEROES)) == role &&
                ws_str_glob(form, ws_str_of(entry->params)))
                return entry->code;
    return WS_NONE;
}

/* What only the allocator calls is part of it. */
static void close_over_callees(ws_survey *survey)
{
    const ws_module *module = survey->module;
    uint32_t *inside = ws_alloc(module->funcs.len + 1, sizeof *inside);
    ws_u32_vec pending = {0};
    for (uint32_t func = 0; func < module->funcs.len; func++)
        if (ws_has_trait(survey, func, WS_TRAIT_INTERNAL))
            WS_PUSH(&pending, func);
    while (pending.len) {
        const ws_func_survey *caller = &survey->funcs[WS_POP(&pending)];
        WS_EACH (callee, &caller->callees) {
            const ws_func *func = &module->funcs.items[*callee];
            ws_func_survey *f = &survey->funcs[*callee];
            if (++inside[*callee] == f->callers.len && !(f->traits & WS_TRAIT_INTERNAL) &&
                !func->exported && !func->referenced && func->import == WS_NONE) {
                f->traits |= WS_TRAIT_INTERNAL;
                WS_PUSH(&pending, *callee);
            }
        }
    }
    WS_FREE(&pending);
    free(inside);
}

static bool data_holds(const ws_module *module, const char *text)
{
    WS_EACH (data, &module->datas) {
        if (memmem(module->bytes.data + data->bytes.offset, data->bytes.size, text, strlen(text)))
            return true;
    }
    return false;
}

static const char *find_collector(const ws_survey *survey)
{
    const ws_module *module = survey->module;
    if (ws_survey_find(survey, "tinygo_*") != WS_NONE ||
        ws_survey_find(survey, "runtime.alloc") != WS_NONE)
        return "TinyGo";
    WS_EACH (import, &module->imports)
        if (ws_str_is(import->module, "gojs") || ws_str_is(import->module, "go"))
            return "Go";
    const ws_section *producers = ws_module_custom(module, "producers");
    if (producers && memmem(module->bytes.data + producers->payload.offset, producers->payload.size,
                            "TinyGo", 6))
        return "TinyGo";
    if (ws_module_custom(module, "go:buildid") || ws_module_custom(module, "go.buildid"))
        return "Go";
    /* A stripped module still has its run-time's messages. */
    return data_holds(module, "panic: runtime error: ") &&
                   data_holds(module, "nil pointer dereference")
               ? "TinyGo"
               : NULL;
}

static void pick_entries(ws_allocators *found, uint32_t index)
{
    ws_heap_family *family = &found->families[index];
    family->alloc = ws_pick_entry(found, index, WS_ROLE_ALLOC, "s|sa|as");
    family->aligned_alloc = ws_pick_entry(found, index, WS_ROLE_ALLOC, "as|sa");
    family->free = ws_pick_entry(found, index, WS_ROLE_FREE, "p|poa|po");
    if (ws_pick_entry(found, index, WS_ROLE_FREE, "*") != WS_NONE)
        family->flags |= WS_FAMILY_FREES_SEEN;
    if (family->free != WS_NONE)
        family->flags |= WS_FAMILY_QUARANTINE;
}

/* A small allocator may have been inlined: then the program itself stores to its variables. */
static bool small_one_is_inlined(const ws_allocators *found, const ws_survey *survey,
                                 uint32_t family)
{
    WS_EACH (entry, &found->entries) {
        const ws_func_survey *own = &survey->funcs[entry->func];
        if (own->insns > INLINABLE_INSNS || entry->code >> WS_ENTRY_FAMILY_SHIFT != family)
            continue;
        for (uint32_t func = 0; func < survey->module->funcs.len; func++)
            WS_EACH (address, &own->stores)
                WS_EACH (other, &survey->funcs[func].stores)
                    if (*other == *address && !ws_has_trait(survey, func, WS_TRAIT_INTERNAL))
                        return true;
    }
    return false;
}

/* Rust's dlmalloc panics if a chunk is much larger than the size that comes with its pointer. */
static bool program_validates(const ws_allocators *found, const ws_survey *survey)
{
    for (uint32_t func = 0; func < survey->module->funcs.len; func++)
        if (ws_has_trait(survey, func, WS_TRAIT_CHECKS_SIZE) &&
            !ws_has_trait(survey, func, WS_TRAIT_INTERNAL))
            return true;
    WS_EACH (entry, &found->entries) {
        if ((entry->code & WS_ENTRY_ROLE) != WS_ROLE_FREE)
            continue;
        WS_EACH (caller, &survey->funcs[entry->func].callers)
            if (ws_has_trait(survey, *caller, WS_TRAIT_VALIDATES) &&
                !ws_has_trait(survey, *caller, WS_TRAIT_INTERNAL) &&
                survey->funcs[*caller].fatal_callees.len)
                return true;
    }
    return false;
}

/* dlmalloc's variables start as zero, unless the module is a snapshot of a run. */
static bool is_primed(const ws_allocators *found, const ws_module *module)
{
    WS_EACH (data, &module->datas) {
        uint64_t start;
        uint32_t global;
        if (data->mode != WS_ACTIVE || data->memory != 0 ||
            !ws_module_eval(module, data->offset, &start, &global))
            continue;
        WS_EACH (address, &found->state)
            for (uint64_t at = *address; at < (uint64_t)*address + 4; at++)
                if (at - start < data->bytes.size &&
                    module->bytes.data[data->bytes.offset + (at - start)])
                    return true;
    }
    return false;
}

static void judge(ws_allocators *found, const ws_survey *survey, uint32_t core, bool only_edge)
{
    bool dlmalloc = core != WS_NONE;
    ws_heap_family *family = &found->families[0];
    pick_entries(found, 0);
    if (dlmalloc) {
        family->flags |= WS_FAMILY_DLMALLOC | WS_FAMILY_ALLOCS_SEEN;
        if (is_primed(found, survey->module))
            family->flags |= WS_FAMILY_PRIMED;
        /* With no copy inlined, a missing free means that the program never frees. */
        if (!found->inlined)
            family->flags |= WS_FAMILY_FREES_SEEN;
        found->validates =
            !ws_has_trait(survey, core, WS_TRAIT_SETS_ENOMEM) && program_validates(found, survey);
    } else {
        found->inlined = only_edge || small_one_is_inlined(found, survey, 0);
    }
    if (found->guessed)
        family->flags |= WS_FAMILY_GUESSED;
    if (found->inlined && (!dlmalloc || !(family->flags & WS_FAMILY_FREES_SEEN)))
        family->flags &= WS_FAMILY_DLMALLOC | WS_FAMILY_GUESSED;
    /* Inlined code that leaves its stores to accessors cannot be followed. */
    if (found->inlined && found->outlined)
        family->flags &= WS_FAMILY_GUESSED;
    if (found->validates)
        family->flags |= WS_FAMILY_FIXED_ZONE;
    if (!found->inlined && family->flags & WS_FAMILY_FREES_SEEN)
        family->red_zone = found->validates ? VALIDATED_RED_ZONE : RED_ZONE;
}

static void judge_second(ws_allocators *found, ws_survey *survey, ws_layer which)
{
    ws_heap_family *family = &found->families[1];
    pick_entries(found, 1);
    if (which == WS_LAYER_BINDGEN || small_one_is_inlined(found, survey, 1))
        family->flags = 0;
    if (family->flags & WS_FAMILY_FREES_SEEN)
        family->red_zone = RED_ZONE;
    found->name = ws_arena_format(&survey->arena, "%s and %s", found->name, ws_layer_name(which));
}

/* Without `room`, the second family is kept for --allocator. */
static void find_toolchains(ws_allocators *found, ws_survey *survey, ws_probe *probe, bool room)
{
    bool mimalloc = ws_survey_find(survey, "*mi_malloc*") != WS_NONE;
    ws_layer lowest = ws_add_layer(found, survey, WS_LAYER_LIBC) ? WS_LAYER_LIBC : WS_LAYERS;
    if (!mimalloc && ws_add_layer(found, survey, WS_LAYER_EMMALLOC))
        lowest = WS_LAYER_EMMALLOC;
    uint32_t core = ws_find_dlmalloc(found, survey);
    if (core != WS_NONE && lowest != WS_LAYERS) {
        /* A library's own copy of dlmalloc is not what `malloc` uses. */
        survey->funcs[core].traits |= WS_TRAIT_REACHES;
        ws_survey_spread_returning(survey, WS_TRAIT_REACHES);
        if (!ws_has_trait(survey, found->entries.items[0].func, WS_TRAIT_REACHES))
            core = WS_NONE;
    }
    if (lowest == WS_LAYERS && ws_add_layer(found, survey, WS_LAYER_RUST_DEFAULT))
        lowest = WS_LAYER_RUST_DEFAULT;
    if (core != WS_NONE) {
        found->guessed = lowest == WS_LAYERS;
        ws_add_dlmalloc(found, survey, core);
    }
    ws_upper_layers upper = ws_add_upper_layers(found, survey, room);
    if (lowest == WS_LAYERS && core == WS_NONE)
        lowest = upper.first;
    if (upper.unwatched != WS_LAYERS)
        ws_probe_warn(probe, "%s has a heap of its own, which was not watched%s",
                      ws_layer_name(upper.unwatched), room ? "" : ": --allocator takes its place");
    if (!found->entries.len)
        return;
    ws_survey_tag(survey, "mallinfo|dlmallinfo|malloc_trim|dlmalloc_*|emmalloc_*",
                  WS_TRAIT_INTERNAL);
    if (mimalloc)
        ws_survey_tag(survey, "mi_*|_mi_*", WS_TRAIT_INTERNAL);
    close_over_callees(survey);
    judge(found, survey, core, lowest == WS_LAYER_BINDGEN);
    found->name = found->guessed    ? "dlmalloc, known by its shape"
                  : core != WS_NONE ? "dlmalloc"
                  : mimalloc        ? "mimalloc"
                                    : ws_layer_name(lowest);
    if (upper.second != WS_LAYERS)
        judge_second(found, survey, upper.second);
}

bool ws_find_allocators(ws_allocators *found, ws_survey *survey, ws_probe *probe, ws_error *err)
{
    *found = (ws_allocators){0};
    const ws_probe_request *request = probe->request;
    const ws_heap_options *options = request->options;
    ws_allocators custom = {0};
    WS_EACH (text, &options->allocators)
        if (!ws_add_custom_allocator(&custom, survey, *text, request->host != WS_HOST_JS, err)) {
            ws_allocators_free(&custom);
            return false;
        }
    if (!custom.entries.len)
        found->collector = find_collector(survey);
    if (!found->collector)
        find_toolchains(found, survey, probe, !custom.entries.len);
    WS_EACH (entry, &custom.entries) {
        survey->funcs[entry->func].traits &= ~(uint32_t)WS_TRAIT_ENTRY;
        ws_add_entry(found, survey, entry->func, entry->params,
                     (entry->code & 0xff) | 1u << WS_ENTRY_FAMILY_SHIFT);
    }
    if (custom.entries.len) {
        close_over_callees(survey);
        ws_heap_family *family = &found->families[1];
        pick_entries(found, 1);
        if (family->flags & WS_FAMILY_FREES_SEEN) {
            family->flags |= WS_FAMILY_ALLOCS_SEEN | WS_FAMILY_FIXED_ZONE;
            family->red_zone = CUSTOM_RED_ZONE;
        }
        found->name = found->name
                          ? ws_arena_format(&survey->arena, "%s and --allocator", found->name)
                          : "--allocator";
    }
    ws_allocators_free(&custom);
    return true;
}

void ws_allocators_free(ws_allocators *found)
{
    WS_FREE(&found->entries);
    WS_FREE(&found->state);
}
