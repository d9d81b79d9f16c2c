#include "analysis/model/copies.h"

#include <string.h>

#include "base/file.h"
#include "wasm/body.h"

enum {
    LOWEST_ADDRESS = 1024, /* linkers put no data below it */
    RELOCATED_SIZE = 6,    /* an opcode and a padded LEB128 */
    SHORTEST_NAME = 3,     /* of an import or export that was not minified */
};

typedef struct candidate {
    uint32_t function, name;
    uint64_t identity; /* equal for copies */
} candidate;

typedef WS_VEC(candidate) candidates;

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return ws_hash(text, strlen(text), seed);
}

static bool read_body(ws_profile *profile, uint32_t function, ws_body *body)
{
    const ws_loaded_module *loaded = ws_function_module(profile, function);
    const ws_function *found = &profile->functions.items[function];
    ws_error ignored;
    return loaded && found->kind == WS_FUNCTION_WASM && found->index < loaded->module->funcs.len &&
           ws_body_read(body, loaded->module, found->index, &ignored);
}

/* What is left of an instruction's immediates once all that a linker chooses is taken out. */
static uint64_t lasting_operand(const ws_insn *insn, ws_symbols *symbols)
{
    ws_imm imm = ws_insn_info(insn)->imm;
    if (imm == WS_IMM_FUNC)
        return ws_symbols_name_origin(symbols, insn->index) == WS_NAME_INDEX
                   ? 0
                   : hash_text(ws_symbols_name(symbols, insn->index), 0);
    if (imm == WS_IMM_LOCAL || imm == WS_IMM_LABEL)
        return insn->index;
    if (imm == WS_IMM_F32 || imm == WS_IMM_F64)
        return insn->value;
    return insn->size < RELOCATED_SIZE && insn->value < LOWEST_ADDRESS ? insn->value : 0;
}

static uint64_t hash_code(const ws_body *body, ws_symbols *symbols)
{
    uint64_t hash = 0;
    WS_EACH (insn, &body->insns) {
        uint64_t parts[] = {insn->op, lasting_operand(insn, symbols)};
        hash = ws_hash(parts, sizeof parts, hash);
    }
    return hash;
}

static uint64_t identity_of(ws_profile *profile, uint32_t function, ws_body *body)
{
    const ws_loaded_module *loaded = ws_function_module(profile, function);
    uint32_t index = profile->functions.items[function].index;
    uint64_t unique = ws_hash(&function, sizeof function, 0);
    if (!loaded || index >= loaded->module->funcs.len)
        return unique;
    ws_name_origin origin = ws_symbols_name_origin(loaded->symbols, index);
    if (origin == WS_NAME_INDEX ||
        (origin != WS_NAME_DEBUG && strlen(ws_function_name(profile, function)) < SHORTEST_NAME))
        return unique;
    uint32_t import = loaded->module->funcs.items[index].import;
    if (import != WS_NONE) {
        ws_str from = loaded->module->imports.items[import].module;
        return ws_hash(from.data, from.len, 0);
    }
    ws_source_line declared = ws_symbols_declaration(loaded->symbols, index);
    if (declared.file && declared.line)
        return hash_text(declared.file, declared.line);
    return read_body(profile, function, body) ? hash_code(body, loaded->symbols) : unique;
}

static int by_name_and_identity(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    if (a->name != b->name)
        return WS_ORDER(a->name, b->name);
    return a->identity != b->identity ? WS_ORDER(a->identity, b->identity)
                                      : WS_ORDER(a->function, b->function);
}

static bool spans_modules(const ws_profile *profile, const candidate *first, const candidate *end)
{
    const ws_function *functions = profile->functions.items;
    for (const candidate *each = first; each < end; each++) {
        if (functions[each->function].module != functions[first->function].module)
            return true;
    }
    return false;
}

static void join(ws_profile *profile, const candidate *first, const candidate *end)
{
    ws_function *functions = profile->functions.items;
    for (const candidate *copy = first + 1; copy < end; copy++) {
        functions[copy[-1].function].next_copy = copy->function;
        functions[copy->function].primary = first->function;
        functions[first->function].calls += functions[copy->function].calls;
        functions[copy->function].calls = 0;
    }
}

static const char *qualify(ws_profile *profile, uint32_t function, const char *place)
{
    return ws_arena_format(&profile->names.arena, "%s (%s)", ws_function_name(profile, function),
                           place);
}

const char *ws_function_qualified(ws_profile *profile, uint32_t function)
{
    const char *file = ws_profile_file(profile, ws_function_declaration(profile, function).file);
    return qualify(profile, function,
                   file ? ws_path_base(file) : ws_function_home(profile, function));
}

/* A file's name outlasts a rebuild, so the module's is used only where that of the file is not
 * enough. */
static void label(ws_profile *profile, const candidate *first, const candidate *end)
{
    ws_map uses = {0};
    for (const candidate *each = first; each < end; each++) {
        if (ws_primary(profile, each->function) != each->function)
            continue;
        const char *text = ws_function_qualified(profile, each->function);
        profile->functions.items[each->function].label = text;
        ++*ws_map_at(&uses, hash_text(text, 0), NULL);
    }
    for (const candidate *each = first; each < end; each++) {
        const char **text = &profile->functions.items[each->function].label;
        if (*text && *ws_map_at(&uses, hash_text(*text, 0), NULL) > 1)
            *text = qualify(profile, each->function, ws_function_home(profile, each->function));
    }
    ws_map_free(&uses);
}

/* They all have one name, and not all one module. */
static void join_namesakes(ws_profile *profile, candidate *first, candidate *end, ws_body *body)
{
    for (candidate *each = first; each < end; each++)
        each->identity = identity_of(profile, each->function, body);
    qsort(first, (size_t)(end - first), sizeof *first, by_name_and_identity);
    for (candidate *from = first, *to; from < end; from = to) {
        for (to = from; to < end && to->identity == from->identity;)
            to++;
        if (spans_modules(profile, from, to))
            join(profile, from, to);
    }
    if (first->identity != end[-1].identity)
        label(profile, first, end);
}

static bool has_several_modules(const ws_profile *profile)
{
    uint32_t seen = WS_NONE;
    WS_EACH (function, &profile->functions) {
        if (function->module != WS_NONE && seen != WS_NONE && function->module != seen)
            return true;
        seen = function->module == WS_NONE ? seen : function->module;
    }
    return false;
}

void ws_profile_join_copies(ws_profile *profile)
{
    if (profile->has_copies)
        return;
    WS_EACH (function, &profile->functions)
        function->own_calls = function->calls;
    if (!has_several_modules(profile))
        return;
    profile->has_copies = true;
    candidates all = {0};
    for (uint32_t i = 0; i < profile->functions.len; i++) {
        if (profile->functions.items[i].module != WS_NONE)
            WS_PUSH(&all, (candidate){i, ws_intern(&profile->names,
                                                   ws_str_of(ws_function_name(profile, i)))});
    }
    WS_SORT(&all, by_name_and_identity);
    ws_body body = {0};
    for (size_t first = 0, end; first < all.len; first = end) {
        for (end = first; end < all.len && all.items[end].name == all.items[first].name;)
            end++;
        if (spans_modules(profile, all.items + first, all.items + end))
            join_namesakes(profile, all.items + first, all.items + end, &body);
    }
    ws_body_free(&body);
    WS_FREE(&all);
    /* The frames that were found so far name the copies. */
    WS_EACH (location, &profile->locations) {
        if (profile->functions.items[location->function].module != WS_NONE)
            location->frame_count = 0;
    }
}

const char *ws_function_label(ws_profile *profile, uint32_t function)
{
    const char *text = profile->functions.items[ws_primary(profile, function)].label;
    return text ? text : ws_function_name(profile, function);
}

size_t ws_function_module_count(const ws_profile *profile, uint32_t function)
{
    ws_map modules = {0};
    for (; function != WS_NONE; function = profile->functions.items[function].next_copy)
        ws_map_at(&modules, profile->functions.items[function].module, NULL);
    size_t count = modules.entries.len;
    ws_map_free(&modules);
    return count;
}

static void match_instructions(ws_profile *profile, uint32_t function)
{
    ws_body copy = {0}, primary = {0};
    bool same = read_body(profile, function, &copy) &&
                read_body(profile, ws_primary(profile, function), &primary) &&
                copy.insns.len == primary.insns.len;
    for (size_t i = 0; same && i < copy.insns.len; i++)
        same = copy.insns.items[i].op == primary.insns.items[i].op;
    for (size_t i = 0; same && i < copy.insns.len; i++)
        *ws_map_at(&profile->primary_offsets, ws_pair(function, copy.insns.items[i].offset), NULL) =
            primary.insns.items[i].offset;
    ws_body_free(&copy);
    ws_body_free(&primary);
}

uint64_t ws_primary_address(ws_profile *profile, uint32_t function, uint64_t address)
{
    if (ws_primary(profile, function) == function)
        return address;
    bool is_new; /* no instruction is at offset 0, so that key marks the function as done */
    ws_map_at(&profile->primary_offsets, ws_pair(function, 0), &is_new);
    if (is_new)
        match_instructions(profile, function);
    const uint64_t *offset =
        address && address < UINT32_MAX
            ? ws_map_find(&profile->primary_offsets, ws_pair(function, (uint32_t)address))
            : NULL;
    return offset ? *offset : WS_NO_ADDRESS;
}
