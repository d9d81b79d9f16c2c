#include "probes/calls/choose.h"

#include <inttypes.h>
#include <string.h>

#include "probes/kit/goroutines.h"
#include "probes/kit/wit_walk.h"
#include "symbols/pattern.h"
#include "wasm/limits.h"
#include "wasm/wasi.h"

typedef struct chooser {
    ws_probe *probe;
    const ws_module *module;
    ws_symbols *symbols;
    ws_arena *arena;
    ws_calls_plan *plan;
    ws_u32_vec found;
} chooser;

/* NAME:KIND,...[=KIND,...] */
typedef struct signature {
    ws_str name;
    ws_buf params, results; /* a ws_shown each; 0 leaves the slot as it is */
} signature;

/* Fills `found`, or warns. */
static void find(chooser *c, const char *option, ws_str pattern)
{
    WS_FREE(&c->found);
    c->found = ws_select_functions(pattern, c->module, c->symbols);
    if (c->found.len)
        return;
    ws_buf text = {0};
    ws_buf_printf(&text, "--%s: no function matches `%.*s`", option, WS_STR_ARGS(pattern));
    ws_put_module_suggestions(&text, pattern, c->module, c->symbols);
    ws_probe_warn(c->probe, "%s", ws_buf_text(&text));
    ws_buf_free(&text);
}

static void apply_patterns(chooser *c, const char *option, const ws_text_vec *lists, bool traced)
{
    WS_EACH (list, lists) {
        for (ws_str rest = ws_str_of(*list), pattern; ws_next_pattern(&rest, &pattern);) {
            if (!pattern.len)
                continue;
            find(c, option, pattern);
            WS_EACH (func, &c->found)
                c->plan->traced[*func] = traced;
        }
    }
}

static bool parse_kinds(ws_str list, ws_buf *out, ws_error *err)
{
    static const struct {
        const char *name;
        uint8_t shown;
    } kinds[] = {
        {"str", WS_SHOWN_STRING},   {"buf", WS_SHOWN_BUFFER}, {"ptr", WS_SHOWN_HEX},
        {"hex", WS_SHOWN_HEX},      {"bool", WS_SHOWN_BOOL},  {"u32", WS_SHOWN_UNSIGNED},
        {"u64", WS_SHOWN_UNSIGNED}, {"i32", WS_SHOWN_PLAIN},  {"i64", WS_SHOWN_PLAIN},
        {"f32", WS_SHOWN_PLAIN},    {"f64", WS_SHOWN_PLAIN},  {"_", 0},
    };
    for (ws_str word; ws_str_split(&list, ',', &word);) {
        size_t i = 0;
        while (i < WS_COUNT_OF(kinds) && !ws_str_is(ws_str_trim(word), kinds[i].name))
            i++;
        if (i == WS_COUNT_OF(kinds))
            return ws_fail_usage(err, "--arg: `%.*s` is no kind of value", WS_STR_ARGS(word)) ||
                   ws_advise(
                       err,
                       "there are str, buf, ptr, hex, bool, u32, u64, i32, i64, f32, f64 and _");
        ws_buf_put_u8(out, kinds[i].shown);
    }
    return true;
}

/* Free `s` whether or not this succeeds. */
static bool parse_signature(const char *text, signature *s, ws_error *err)
{
    *s = (signature){0};
    const char *colon = strrchr(text, ':');
    if (!colon || colon == text || colon[-1] == ':')
        return ws_fail_usage(err, "--arg takes FUNCTION:KINDS, such as open_db:str,u32, not '%s'",
                             text);
    s->name = ws_str_trim((ws_str){text, (size_t)(colon - text)});
    ws_str results = ws_str_of(colon + 1), params = {0};
    ws_str_split(&results, '=', &params);
    return parse_kinds(params, &s->params, err) && parse_kinds(results, &s->results, err);
}

static void free_signature(signature *s)
{
    ws_buf_free(&s->params);
    ws_buf_free(&s->results);
}

bool ws_calls_check_options(const ws_calls_options *options, ws_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < options->signatures.len; i++) {
        signature s;
        ok = parse_signature(options->signatures.items[i], &s, err);
        free_signature(&s);
    }
    return ok;
}

bool ws_calls_gives_secrets(const ws_module *module, uint32_t func)
{
    uint32_t import = module->funcs.items[func].import;
    ws_str from = import == WS_NONE ? (ws_str){0} : module->imports.items[import].module;
    return ws_str_starts(from, "wasi:random/") ||
           (ws_str_starts(from, "wasi:cli/environment") &&
            ws_str_starts(module->imports.items[import].name, "get-"));
}

/* As DWARF has it, with a NUL at the end. */
static char *default_slots(const chooser *c, uint32_t func)
{
    static const char by_kind[] = {
        [WS_PARAM_PLAIN] = WS_SHOWN_PLAIN,   [WS_PARAM_UNSIGNED] = WS_SHOWN_UNSIGNED,
        [WS_PARAM_BOOL] = WS_SHOWN_BOOL,     [WS_PARAM_POINTER] = WS_SHOWN_HEX,
        [WS_PARAM_STRING] = WS_SHOWN_STRING, [WS_PARAM_CHARS] = WS_SHOWN_CHARS,
    };
    const ws_type_def *type = ws_func_type(c->module, func);
    const ws_param *params = ws_symbols_params(c->symbols, func);
    size_t count = type->params.len + type->results.len;
    char *slots = WS_NEW(c->arena, char, count + 1);
    for (size_t i = 0; i < count; i++)
        slots[i] = by_kind[params ? params[i].kind : WS_PARAM_PLAIN];
    if (ws_calls_gives_secrets(c->module, func))
        memset(slots + type->params.len, WS_SHOWN_SECRET, type->results.len);
    /* Go's own values are on the goroutine's stack. */
    if (ws_probe_go_role(c->probe, func) >= WS_GO_PLAIN)
        memset(slots, WS_SHOWN_SECRET, count);
    return slots;
}

static void overlay(char *slots, size_t count, const ws_buf *given)
{
    for (size_t i = 0; i < WS_MIN(count, given->len); i++) {
        if (given->data[i])
            slots[i] = (char)given->data[i];
    }
}

static void apply_signature(chooser *c, const signature *s)
{
    find(c, "arg", s->name);
    WS_EACH (func, &c->found) {
        const ws_type_def *type = ws_func_type(c->module, *func);
        char *slots = default_slots(c, *func);
        overlay(slots, type->params.len, &s->params);
        overlay(slots + type->params.len, type->results.len, &s->results);
        c->plan->shown[*func] = ws_str_of(slots);
        c->plan->traced[*func] = true;
        if (s->params.len > type->params.len || s->results.len > type->results.len)
            ws_probe_warn(c->probe, "--arg: %s has only %zu parameter%s and %zu result%s",
                          ws_symbols_name(c->symbols, *func), type->params.len,
                          type->params.len == 1 ? "" : "s", type->results.len,
                          type->results.len == 1 ? "" : "s");
    }
}

/* Returns whether any function is traced. */
static bool complete_plan(const chooser *c)
{
    bool any = false;
    for (uint32_t func = 0; func < c->module->funcs.len; func++) {
        const ws_type_def *type = ws_func_type(c->module, func);
        /* These lie around all goroutines, and on none. */
        ws_go_role role = ws_probe_go_role(c->probe, func);
        c->plan->traced[func] &= role != WS_GO_ENTRY && role != WS_GO_LOOP;
        /* Its writers would have one more parameter than engines allow. */
        if (c->plan->traced[func] &&
            (type->params.len >= WS_MAX_PARAMS || type->results.len >= WS_MAX_PARAMS)) {
            ws_probe_warn(c->probe, "func[%" PRIu32 "] has too many values to be traced", func);
            c->plan->traced[func] = false;
        }
        if (c->plan->traced[func] && !c->plan->shown[func].data) {
            const ws_crossing *crossing = ws_crossing_of(c->probe, func);
            c->plan->shown[func] = ws_str_of(default_slots(c, func));
            c->plan->wit[func] = crossing ? crossing->func : NULL;
        }
        any |= c->plan->traced[func];
    }
    return any;
}

/* Inside a component, many imports only lead to another of its core modules. */
static bool is_at_boundary(const ws_probe *probe, uint32_t func)
{
    const ws_part *part = probe->request->part;
    const ws_func *info = &probe->module->funcs.items[func];
    if (!part)
        return info->import != WS_NONE;
    if (part->glue && info->import == WS_NONE)
        return false;
    return part->crossings[func].kind || ws_wasi_of(probe->module, func, NULL);
}

bool ws_calls_choose(ws_probe *probe, ws_calls_plan *plan, ws_arena *arena, ws_error *err)
{
    const ws_calls_options *options = probe->request->options;
    const ws_module *module = probe->module;
    if (!ws_calls_check_options(options, err))
        return false;
    chooser c = {probe, module, probe->request->symbols, arena, plan};
    size_t warnings = probe->layout.warnings.len;
    bool is_adapter = ws_glue_of(module, (ws_str){0}) == WS_GLUE_ADAPTER;
    bool imports = !options->only.len || options->imports;
    for (uint32_t func = 0; func < module->funcs.len; func++)
        plan->traced[func] = (options->all && !is_adapter) ||
                             ((imports || options->all) && is_at_boundary(probe, func));
    apply_patterns(&c, "only", &options->only, true);
    WS_EACH (text, &options->signatures) {
        signature s;
        if (parse_signature(*text, &s, err))
            apply_signature(&c, &s);
        free_signature(&s);
    }
    apply_patterns(&c, "skip", &options->skip, false);
    if (!complete_plan(&c) && module->funcs.len && probe->layout.warnings.len == warnings &&
        !probe->request->part)
        ws_probe_warn(probe, "no function was chosen: the imports are traced unless --only or "
                             "--all names others");
    WS_FREE(&c.found);
    return true;
}
