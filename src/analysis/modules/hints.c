#include "analysis/modules/hints.h"

#include <ctype.h>
#include <string.h>

#include "analysis/modules/hints_data.h"
#include "base/map.h"
#include "os/parallel.h"

enum {
    MAX_LISTED = 3,
    MAX_SHOWN_BYTES = 48, /* of one string */
    MAX_NEIGHBOURS = 48,  /* whose strings are read for one hint */
    MAX_MINIFIED = 2,     /* the length of a name that a minifier made */
    BIG_SWITCH = 48,
    LEAST_TELLING = -35, /* a score */
    COMMON = 100, /* the uses of a string that make it say little, as an inlined assertion's does */
};

struct ws_hints {
    const ws_module *module;
    ws_symbols *symbols;
    bool is_minified, is_scanned;
    ws_static_data data;
    ws_u64_vec calls; /* ws_pair(callee, caller), sorted, each once */
    ws_map users;     /* how often each address in the data is referred to */
    ws_map export_of; /* each exported function's first export */
    WS_VEC(ws_hint *) made;
    ws_map made_by_func;
    ws_body body;
    ws_arena arena;
};

ws_hints *ws_hints_new(const ws_module *module, ws_symbols *symbols)
{
    ws_hints *hints = ws_alloc(1, sizeof *hints);
    *hints = (ws_hints){.module = module, .symbols = symbols};
    size_t short_names = 0;
    for (size_t i = module->exports.len; i--;) {
        const ws_export *export = &module->exports.items[i];
        short_names += export->name.len <= MAX_MINIFIED;
        if (export->kind == WS_FUNC)
            *ws_map_at(&hints->export_of, export->index, NULL) = i;
    }
    hints->is_minified = short_names > 2 && short_names * 2 > module->exports.len;
    return hints;
}

void ws_hints_free(ws_hints *hints)
{
    if (!hints)
        return;
    WS_EACH (made, &hints->made) {
        ws_hint *hint = *made;
        WS_FREE(&hint->strings);
        WS_FREE(&hint->imports);
        WS_FREE(&hint->exports);
        WS_FREE(&hint->nearby_strings);
        WS_FREE(&hint->traits);
    }
    WS_FREE(&hints->made);
    WS_FREE(&hints->calls);
    ws_map_free(&hints->users);
    ws_map_free(&hints->export_of);
    ws_map_free(&hints->made_by_func);
    ws_static_data_free(&hints->data);
    ws_body_free(&hints->body);
    ws_arena_free(&hints->arena);
    free(hints);
}

bool ws_hints_wanted(const ws_hints *hints, uint32_t func)
{
    if (func < hints->module->imported[WS_FUNC] || func >= hints->module->funcs.len)
        return false;
    ws_name_origin origin = ws_symbols_name_origin(hints->symbols, func);
    return origin == WS_NAME_INDEX ||
           (origin == WS_NAME_EXPORT && hints->is_minified &&
            strlen(ws_symbols_name(hints->symbols, func)) <= MAX_MINIFIED);
}

static bool is_direct_call(const ws_insn *insn)
{
    return insn->op == WS_OP_CALL || insn->op == WS_OP_RETURN_CALL;
}

typedef struct scan {
    const ws_static_data *data;
    ws_map calls[WS_MAX_WORKERS], users[WS_MAX_WORKERS];
} scan;

static bool scan_body(void *context, const ws_body *body, size_t worker, ws_error *err)
{
    scan *s = context;
    (void)err;
    for (size_t i = 0; i < body->insns.len; i++) {
        const ws_insn *insn = &body->insns.items[i];
        if (is_direct_call(insn))
            ws_map_at(&s->calls[worker], ws_pair(insn->index, body->func), NULL);
        else if (ws_static_address(s->data, body, i))
            ++*ws_map_at(&s->users[worker], insn->value, NULL);
    }
    return true;
}

static void scan_module(ws_hints *hints)
{
    hints->is_scanned = true;
    ws_static_data_load(&hints->data, hints->module,
                        ws_toolchain_of(hints->module)->counted_strings);
    scan s = {.data = &hints->data};
    ws_error ignored; /* an invalid function only makes the hints poorer */
    ws_module_each_body(hints->module, scan_body, &s, &ignored);
    for (size_t worker = 0; worker < WS_MAX_WORKERS; worker++) {
        WS_EACH (call, &s.calls[worker].entries)
            WS_PUSH(&hints->calls, call->key);
        WS_EACH (use, &s.users[worker].entries)
            *ws_map_at(&hints->users, use->key, NULL) += use->value;
        ws_map_free(&s.calls[worker]);
        ws_map_free(&s.users[worker]);
    }
    WS_SORT(&hints->calls, ws_compare_u64);
}

/* Where the calls to `callee` start; they end where those to the next function do. */
static size_t calls_to(const ws_hints *hints, uint32_t callee)
{
    return WS_COUNT_WHILE(call, hints->calls.items, hints->calls.len, *call >> 32 < callee);
}

static size_t caller_count(const ws_hints *hints, uint32_t func)
{
    return calls_to(hints, func + 1) - calls_to(hints, func);
}

/* The function and all that reach it, nearest first, each with its distance. */
static ws_map callers_of(const ws_hints *hints, uint32_t func)
{
    ws_map reached = {0};
    ws_map_at(&reached, func, NULL);
    for (size_t i = 0; i < reached.entries.len; i++) {
        ws_map_entry callee = reached.entries.items[i];
        size_t end = calls_to(hints, (uint32_t)callee.key + 1);
        for (size_t call = calls_to(hints, (uint32_t)callee.key); call < end; call++) {
            bool added;
            uint64_t *distance = ws_map_at(&reached, (uint32_t)hints->calls.items[call], &added);
            if (added)
                *distance = callee.value + 1;
        }
    }
    return reached;
}

static void list_once(ws_text_vec *list, const char *text)
{
    WS_EACH (listed, list) {
        if (!strcmp(*listed, text))
            return;
    }
    if (list->len < MAX_LISTED)
        WS_PUSH(list, text);
}

static bool is_source_path(ws_str text)
{
    static const char *const patterns[] = {"*.rs:*", "*.c",   "*.cc", "*.cpp",
                                           "*.h",    "*.hpp", "*.ts"};
    for (size_t i = 0; i < WS_COUNT_OF(patterns); i++) {
        if (ws_str_glob(ws_str_of(patterns[i]), text))
            return !memchr(text.data, ' ', text.len);
    }
    return false;
}

/* A path keeps its end, which names the package and the file, and other text its start. */
static const char *shortened(ws_hints *hints, ws_str text)
{
    text = ws_str_trim(text);
    const char *newline = memchr(text.data, '\n', text.len);
    size_t len = newline ? (size_t)(newline - text.data) : text.len;
    if (len > MAX_SHOWN_BYTES && is_source_path(text)) {
        const char *tail = text.data + len - MAX_SHOWN_BYTES,
                   *slash = memchr(tail, '/', MAX_SHOWN_BYTES);
        tail = slash ? slash : tail;
        return ws_arena_format(&hints->arena, "...%.*s", (int)(text.data + len - tail), tail);
    }
    len = WS_MIN(len, (size_t)MAX_SHOWN_BYTES);
    while (len && len < text.len && (text.data[len] & 0xc0) == 0x80)
        len--;
    return ws_arena_format(&hints->arena, "%.*s%s", (int)len, text.data,
                           len < text.len ? "..." : "");
}

/* What few others use tells most, and so does the name of a source file or of a function. */
static int score_of(ws_str text, uint64_t users)
{
    int score = (int)WS_MIN(text.len, (size_t)24) - 4 * (int)WS_MIN(users, (uint64_t)8);
    if (users > COMMON)
        return -40;
    if (is_source_path(text))
        return ws_str_glob(ws_str_of("*library/*/src/*"), text) ? -30 : 60;
    bool is_identifier = text.len >= 8;
    for (size_t i = 0; i < text.len; i++)
        is_identifier &= isalnum((uint8_t)text.data[i]) || text.data[i] == '_';
    return score + (is_identifier ? 16 : 0);
}

typedef struct candidate {
    const char *text;
    int score;
    size_t position;
} candidate;

static int compare_candidates(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    return a->score != b->score ? WS_ORDER(b->score, a->score) : WS_ORDER(a->position, b->position);
}

/* Of the body that was last read. */
static void find_strings(ws_hints *hints, int least_score, ws_text_vec *strings)
{
    const ws_body *body = &hints->body;
    WS_VEC(candidate) found = {0};
    ws_interner seen = {0};
    ws_buf buf = {0};
    for (size_t i = 0; i < body->insns.len; i++) {
        if (!ws_static_address(&hints->data, body, i) ||
            !ws_static_string(&hints->data, body, i, &buf))
            continue;
        ws_str text = ws_str_of(ws_buf_text(&buf)), key = text;
        const char *line = is_source_path(text) ? memrchr(text.data, ':', text.len) : NULL;
        key.len = line ? (size_t)(line - text.data) : key.len; /* one line of each file will do */
        const uint64_t *users = ws_map_find(&hints->users, body->insns.items[i].value);
        int score = score_of(text, users ? *users : 1);
        size_t known = seen.strings.len;
        if (score >= least_score && ws_intern(&seen, key) == known)
            WS_PUSH(&found, (candidate){shortened(hints, text), score, i});
    }
    WS_SORT(&found, compare_candidates);
    WS_EACH (best, &found)
        list_once(strings, best->text);
    WS_FREE(&found);
    ws_interner_free(&seen);
    ws_buf_free(&buf);
}

static bool read_body(ws_hints *hints, uint32_t func)
{
    ws_error ignored;
    return func >= hints->module->imported[WS_FUNC] && func < hints->module->funcs.len &&
           ws_body_read(&hints->body, hints->module, func, &ignored);
}

static const char *trait_of_constant(uint64_t value)
{
    static const struct {
        uint64_t value;
        const char *trait;
    } famous[] = {
        {0x428a2f98, "has constants of SHA-256"},
        {0x428a2f98d728ae22, "has constants of SHA-512"},
        {0x6ed9eba1, "has constants of SHA-1 or MD4"},
        {0xd76aa478, "has constants of MD5"},
        {0xedb88320, "has the constant of CRC-32"},
        {0x01000193, "has the constant of the FNV hash"},
        {0x100000001b3, "has the constant of the FNV hash"},
        {0xcc9e2d51, "has constants of MurmurHash3"},
        {0x5bd1e995, "has the constant of MurmurHash2"},
        {0x85ebca77, "has constants of xxHash"},
        {0xc2b2ae3d27d4eb4f, "has constants of xxHash"},
        {0x736f6d6570736575, "has constants of SipHash"},
        {0x61707865, "has constants of ChaCha or Salsa20"},
        {0x9908b0df, "has the constant of the Mersenne Twister"},
        {65521, "has the constant of Adler-32"},
    };
    for (size_t i = 0; i < WS_COUNT_OF(famous); i++) {
        if (famous[i].value == value)
            return famous[i].trait;
    }
    return NULL;
}

/* Of the body that was last read. Adds the functions that it calls to `callees`. */
static void describe_code(ws_hints *hints, ws_hint *hint, ws_u32_vec *callees)
{
    const ws_body *body = &hints->body;
    size_t cases = 0, rotations = 0, bit_scans = 0;
    WS_EACH (insn, &body->insns) {
        bool is_const = insn->op == WS_OP_I32_CONST || insn->op == WS_OP_I64_CONST;
        const char *trait = is_const ? trait_of_constant(insn->value) : NULL;
        if (insn->op == WS_OP_MEMORY_GROW)
            trait = "grows the memory";
        else if (is_direct_call(insn) && insn->index == body->func)
            trait = "calls itself";
        else if (is_direct_call(insn) && insn->index < hints->module->imported[WS_FUNC])
            list_once(&hint->imports, ws_symbols_name(hints->symbols, insn->index));
        else if (is_direct_call(insn))
            WS_PUSH(callees, insn->index);
        if (trait)
            list_once(&hint->traits, trait);
        cases = insn->op == WS_OP_BR_TABLE ? WS_MAX(cases, (size_t)insn->index) : cases;
        /* dlmalloc clears the bit of an empty bin with a rotation of ~1. */
        rotations += insn->op == WS_OP_I32_CONST && insn->value == UINT32_MAX - 1 &&
                     body->insns.items + body->insns.len - insn > 2 && insn[2].op == WS_OP_I32_ROTL;
        bit_scans += insn->op == WS_OP_I32_CLZ;
    }
    if (rotations >= 2 && bit_scans)
        list_once(&hint->traits, "looks like part of malloc or free");
    if (cases >= BIG_SWITCH)
        list_once(&hint->traits,
                  ws_arena_format(&hints->arena, "has a switch of %zu cases", cases));
    if (body->features >> WS_FEATURE_SIMD & 1)
        list_once(&hint->traits, "uses SIMD");
}

/* A neighbour's strings say something of a function only if the two have few other ties. Gives the
 * neighbour, or WS_NONE. */
static uint32_t find_nearby(ws_hints *hints, const ws_map *callers, const ws_u32_vec *callees,
                            ws_hint *hint)
{
    enum { FEW = 4, MANY = 16, FARTHEST = 4 };
    ws_u32_vec neighbours = {0};
    WS_EACH (callee, callees) {
        if (caller_count(hints, *callee) <= 2 && neighbours.len < MAX_NEIGHBOURS / 2)
            WS_PUSH(&neighbours, *callee);
    }
    for (size_t i = 1; i < callers->entries.len && neighbours.len < MAX_NEIGHBOURS; i++) {
        ws_map_entry caller = callers->entries.items[i];
        size_t ties = caller_count(hints, (uint32_t)callers->entries.items[0].key);
        if (ties > MANY || caller.value > (ties > FEW ? 1 : FARTHEST))
            break;
        WS_PUSH(&neighbours, (uint32_t)caller.key);
    }
    uint32_t found = WS_NONE;
    for (size_t i = 0; i < neighbours.len && found == WS_NONE; i++) {
        if (read_body(hints, neighbours.items[i]))
            find_strings(hints, 0, &hint->nearby_strings);
        if (hint->nearby_strings.len)
            found = neighbours.items[i];
    }
    WS_FREE(&neighbours);
    return found;
}

static void find_exports(ws_hints *hints, const ws_map *callers, ws_hint *hint)
{
    for (size_t i = 1; i < callers->entries.len && hint->exports.len < MAX_LISTED; i++) {
        uint32_t func = (uint32_t)callers->entries.items[i].key;
        const uint64_t *export = ws_map_find(&hints->export_of, func);
        if (export && ws_symbols_name_origin(hints->symbols, func) == WS_NAME_INFERRED)
            list_once(&hint->exports, ws_symbols_name(hints->symbols, func));
        else if (export)
            list_once(&hint->exports,
                      ws_arena_str(&hints->arena, hints->module->exports.items[*export].name));
    }
}

static void put_list(ws_buf *out, const char *label, const ws_text_vec *list, const char *quote)
{
    for (size_t i = 0; i < list->len; i++)
        ws_buf_printf(out, "%s%s%s%s%s",
                      i          ? ","
                      : out->len ? "; "
                                 : "",
                      i ? " " : label, quote, list->items[i], quote);
}

/* `relation` introduces the nearby strings. */
static const char *hint_text(ws_hints *hints, const ws_hint *hint, uint32_t func,
                             const char *relation)
{
    ws_buf text = {0};
    put_list(&text, "uses ", &hint->strings, "\"");
    put_list(&text, "", &hint->traits, "");
    put_list(&text, relation, &hint->nearby_strings, "\"");
    put_list(&text, hint->imports.len > 1 ? "calls imports " : "calls import ", &hint->imports, "");
    size_t callers = caller_count(hints, func);
    if (callers >= 50 || (callers > 2 && !text.len))
        ws_buf_printf(&text, "%shas %zu callers", text.len ? "; " : "", callers);
    /* Everything is reached from a command's only entry point. */
    if (hint->exports.len != 1 || strcmp(hint->exports.items[0], "_start") != 0)
        put_list(&text, hint->exports.len > 1 ? "reached from exports " : "reached from export ",
                 &hint->exports, "");
    if (callers && callers <= 2 && !text.len)
        ws_buf_printf(
            &text, "called by %s",
            ws_symbols_name(hints->symbols, (uint32_t)hints->calls.items[calls_to(hints, func)]));
    if (!callers && hints->module->funcs.items[func].referenced)
        ws_buf_printf(&text, "%scalled through a pointer", text.len ? "; " : "");
    const char *line =
        text.len ? ws_arena_format(&hints->arena, "guess: %s", ws_buf_text(&text)) : NULL;
    ws_buf_free(&text);
    return line;
}

static void make_hint(ws_hints *hints, uint32_t func, ws_hint *hint)
{
    ws_u32_vec callees = {0};
    find_strings(hints, LEAST_TELLING, &hint->strings);
    describe_code(hints, hint, &callees);
    ws_map callers = callers_of(hints, func);
    find_exports(hints, &callers, hint);

    const char *relation = "";
    uint32_t near = hint->strings.len ? WS_NONE : find_nearby(hints, &callers, &callees, hint);
    if (near != WS_NONE) {
        const uint64_t *distance = ws_map_find(&callers, near);
        relation = ws_arena_format(&hints->arena, "%s %s, which uses ",
                                   !distance        ? "calls"
                                   : *distance == 1 ? "called by"
                                                    : "runs under",
                                   ws_symbols_name(hints->symbols, near));
    }
    hint->text = hint_text(hints, hint, func, relation);
    ws_map_free(&callers);
    WS_FREE(&callees);
}

const ws_hint *ws_hints_for(ws_hints *hints, uint32_t func)
{
    bool added;
    uint64_t *index = ws_map_at(&hints->made_by_func, func, &added);
    if (!added)
        return hints->made.items[*index];
    *index = hints->made.len;
    ws_hint *hint = WS_NEW(&hints->arena, ws_hint, 1);
    WS_PUSH(&hints->made, hint);
    if (!hints->is_scanned)
        scan_module(hints);
    if (read_body(hints, func))
        make_hint(hints, func, hint);
    return hint;
}

const char *ws_build_advice(const ws_module *module, bool for_names)
{
    const ws_toolchain *toolchain = ws_toolchain_of(module);
    return for_names ? toolchain->keep_names : toolchain->keep_lines;
}
