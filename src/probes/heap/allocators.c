#include "probes/heap/allocators.h"

#include <string.h>

enum { RED_ZONE = 32, CUSTOM_RED_ZONE = 16, VALIDATED_RED_ZONE = 8, INLINABLE_INSNS = 200 };

enum { ZEROES = WS_ENTRY_ZEROES, NEVER_EMPTY = WS_ENTRY_RUST };
typedef enum layer { LIBC, EMMALLOC, RUST_DEFAULT, RUST, BINDGEN, CXX, LAYERS } layer;
static const char *const layer_names[] = {"malloc",           "emmalloc",
                                          "Rust's allocator", "Rust's global allocator",
                                          "wasm-bindgen",     "operator new"};

static const struct row {
    const char *names, *params;
    layer layer;
    uint32_t flags;
} rows[] = {
#define WS_ENTRY(layer, names, role, params, flags) \
    {names, params, layer, WS_ROLE_##role | (flags)},
#include "probes/heap/allocators.def"
#undef WS_ENTRY
};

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

/* The entry of a family with that role whose parameters are the first of `forms` that any has. */
static uint32_t pick(const ws_allocators *found, uint32_t family, ws_entry_role role,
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

typedef struct match {
    const struct row *row;
    uint32_t func;
} match;
typedef WS_VEC(match) match_vec;

static void match_layer(const ws_survey *survey, layer which, match_vec *matches)
{
    for (const struct row *row = rows; row < rows + WS_COUNT_OF(rows); row++) {
        ws_str rest = ws_str_of(row->names), pattern;
        while (row->layer == which && ws_str_split(&rest, '|', &pattern))
            WS_EACH (named, &survey->names)
                if (named->name[0] == pattern.data[0] &&
                    ws_str_glob(pattern, ws_str_of(named->name)))
                    WS_PUSH(matches, (match){row, named->func});
    }
}

/* With `pass_on`, a function that reaches an entry is not made one. Returns whether any was. */
static bool add_layer(ws_allocators *found, ws_survey *survey, layer which, uint32_t family,
                      bool pass_on)
{
    size_t before = found->entries.len;
    match_vec matches = {0};
    match_layer(survey, which, &matches);
    WS_EACH (m, &matches) {
        if (pass_on && ws_has_trait(survey, m->func, WS_TRAIT_REACHES))
            survey->funcs[m->func].traits |= WS_TRAIT_TRANSPARENT;
        else
            ws_add_entry(found, survey, m->func, m->row->params,
                         m->row->flags | family << WS_ENTRY_FAMILY_SHIFT);
    }
    WS_FREE(&matches);
    if (pick(found, family, WS_ROLE_ALLOC, "*") != WS_NONE)
        return found->entries.len > before;
    /* An optimiser has inlined malloc or removed its parameter: the rest is of no use. */
    while (found->entries.len > before)
        survey->funcs[WS_POP(&found->entries).func].traits &=
            ~(uint32_t)(WS_TRAIT_ENTRY | WS_TRAIT_INTERNAL);
    return false;
}

/* Whether a layer has a heap of its own, as Rust's global allocator may have beside libc's. */
static bool stands_apart(const ws_survey *survey, layer which)
{
    match_vec matches = {0};
    match_layer(survey, which, &matches);
    bool apart = matches.len > 0;
    WS_EACH (m, &matches)
        apart &= !ws_has_trait(survey, m->func, WS_TRAIT_REACHES);
    WS_FREE(&matches);
    return apart;
}

/* emmalloc's malloc only passes its request on, so an optimiser has the program skip it. */
static void add_forwarded(ws_allocators *found, ws_survey *survey)
{
    ws_body body = {0};
    ws_error ignored; /* the survey has read it */
    for (size_t i = 0; i < found->entries.len; i++) {
        ws_entry entry = found->entries.items[i];
        size_t insns = survey->funcs[entry.func].insns;
        if (strcmp(entry.params, "s") != 0 || insns < 3 || insns > 4 ||
            !ws_body_read(&body, survey->module, entry.func, &ignored))
            continue;
        const ws_insn *call = &body.insns.items[insns - 2];
        if (call->op == WS_OP_CALL && call->pops == insns - 2 && call[-1].op == WS_OP_LOCAL_GET &&
            call[-1].index == 0 && call->index >= survey->module->imported[WS_FUNC] &&
            (insns == 3 || (call[-2].op == WS_OP_I32_CONST && call[-2].value == 8)))
            ws_add_entry(found, survey, call->index, insns == 3 ? "s" : "as", entry.code & 0xff);
    }
    ws_body_free(&body);
}

static void mark_reach(const ws_allocators *found, ws_survey *survey)
{
    WS_EACH (entry, &found->entries)
        survey->funcs[entry->func].traits |= WS_TRAIT_REACHES;
    ws_survey_spread_returning(survey, WS_TRAIT_REACHES);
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
    family->alloc = pick(found, index, WS_ROLE_ALLOC, "s|sa|as");
    family->aligned_alloc = pick(found, index, WS_ROLE_ALLOC, "as|sa");
    family->free = pick(found, index, WS_ROLE_FREE, "p|poa|po");
    if (pick(found, index, WS_ROLE_FREE, "*") != WS_NONE)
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

static void judge_second(ws_allocators *found, ws_survey *survey, layer which)
{
    ws_heap_family *family = &found->families[1];
    pick_entries(found, 1);
    if (which == BINDGEN || small_one_is_inlined(found, survey, 1))
        family->flags = 0;
    if (family->flags & WS_FAMILY_FREES_SEEN)
        family->red_zone = RED_ZONE;
    found->name = ws_arena_format(&survey->arena, "%s and %s", found->name, layer_names[which]);
}

/* Without `room`, the second family is kept for --allocator. */
static void find_toolchains(ws_allocators *found, ws_survey *survey, bool room)
{
    bool mimalloc = ws_survey_find(survey, "*mi_malloc*") != WS_NONE;
    layer lowest = add_layer(found, survey, LIBC, 0, false) ? LIBC : LAYERS;
    if (!mimalloc && add_layer(found, survey, EMMALLOC, 0, false))
        lowest = EMMALLOC;
    add_forwarded(found, survey);
    uint32_t core = ws_find_dlmalloc(found, survey);
    if (core != WS_NONE && lowest != LAYERS) {
        /* A library's own copy of dlmalloc is not what `malloc` uses. */
        survey->funcs[core].traits |= WS_TRAIT_REACHES;
        ws_survey_spread_returning(survey, WS_TRAIT_REACHES);
        if (!ws_has_trait(survey, found->entries.items[0].func, WS_TRAIT_REACHES))
            core = WS_NONE;
    }
    if (lowest == LAYERS && add_layer(found, survey, RUST_DEFAULT, 0, false))
        lowest = RUST_DEFAULT;
    if (core != WS_NONE) {
        found->guessed = lowest == LAYERS;
        ws_add_dlmalloc(found, survey, core);
    }
    layer second = LAYERS;
    for (layer next = RUST_DEFAULT; next < LAYERS; next++) {
        mark_reach(found, survey);
        if (found->entries.len && stands_apart(survey, next)) {
            if (room && second == LAYERS && add_layer(found, survey, next, 1, true))
                second = next;
        } else if (add_layer(found, survey, next, second != LAYERS, true) && lowest == LAYERS &&
                   core == WS_NONE) {
            lowest = next;
        }
    }
    if (!found->entries.len)
        return;
    ws_survey_tag(survey, "mallinfo|dlmallinfo|malloc_trim|dlmalloc_*|emmalloc_*",
                  WS_TRAIT_INTERNAL);
    if (mimalloc)
        ws_survey_tag(survey, "mi_*|_mi_*", WS_TRAIT_INTERNAL);
    close_over_callees(survey);
    judge(found, survey, core, lowest == BINDGEN);
    found->name = found->guessed    ? "dlmalloc, known by its shape"
                  : core != WS_NONE ? "dlmalloc"
                  : mimalloc        ? "mimalloc"
                                    : layer_names[lowest];
    if (second != LAYERS)
        judge_second(found, survey, second);
}

bool ws_find_allocators(ws_allocators *found, ws_survey *survey, ws_probe *probe, ws_error *err)
{
    *found = (ws_allocators){0};
    const ws_probe_request *request = probe->request;
    size_t at = 0;
    ws_allocators custom = {0};
    for (const char *text; (text = ws_settings_next(request->settings, "allocator", &at));)
        if (!ws_add_custom_allocator(&custom, survey, text, request->host != WS_HOST_JS, err)) {
            ws_allocators_free(&custom);
            return false;
        }
    if (!custom.entries.len)
        found->collector = find_collector(survey);
    if (!found->collector)
        find_toolchains(found, survey, !custom.entries.len);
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
