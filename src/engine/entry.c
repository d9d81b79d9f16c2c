#include "engine/entry.h"

#include <inttypes.h>
#include <string.h>

#include "wasm/layout.h"

enum { EXPORTS_LISTED = 12 };

static bool is_invocable(const ws_export *export)
{
    return export->kind == WS_FUNC && !ws_str_starts(export->name, WS_HOST_MODULE ".") &&
           !ws_str_is(export->name, "_initialize");
}

static bool fail_with_exports(const ws_module *module, const char *name, ws_error *err)
{
    ws_buf list = {0};
    size_t count = 0;
    WS_EACH (export, &module->exports) {
        if (is_invocable(export) && count++ < EXPORTS_LISTED)
            ws_buf_printf(&list, "%s%.*s", list.len ? ", " : "", WS_STR_ARGS(export->name));
    }
    if (count > EXPORTS_LISTED)
        ws_buf_printf(&list, " and %zu more", count - EXPORTS_LISTED);
    if (!count)
        ws_fail(err, "it exports no function, so there is nothing to run");
    else if (name)
        ws_fail(err, "it exports no function \"%s\"; it has: %s", name, ws_buf_text(&list));
    else {
        ws_fail(err, "it is a library, with no _start");
        ws_advise(err,
                  "name a function with --invoke (it has: %s), or put the command that uses it in "
                  "its place: -- node app.js",
                  ws_buf_text(&list));
    }
    ws_buf_free(&list);
    return false;
}

static bool parse_integer(const char *word, unsigned bits, uint64_t *value)
{
    bool negative = *word == '-';
    uint64_t most = UINT64_MAX >> (64 - bits);
    if (!ws_str_to_u64(ws_str_of(word + (negative || *word == '+')), value) ||
        *value > (negative ? most / 2 + 1 : most))
        return false;
    *value = negative ? 0 - *value : *value;
    return true;
}

static bool parse_value(const char *word, ws_type type, wasmtime_val_t *value)
{
    uint64_t bits = 0;
    char *end = NULL;
    bool ok = false;
    if (type == WS_I32) {
        ok = parse_integer(word, 32, &bits);
        *value = (wasmtime_val_t){.kind = WASMTIME_I32, .of.i32 = (int32_t)bits};
    } else if (type == WS_I64) {
        ok = parse_integer(word, 64, &bits);
        *value = (wasmtime_val_t){.kind = WASMTIME_I64, .of.i64 = (int64_t)bits};
    } else if (type == WS_F32) {
        *value = (wasmtime_val_t){.kind = WASMTIME_F32, .of.f32 = strtof(word, &end)};
    } else if (type == WS_F64) {
        *value = (wasmtime_val_t){.kind = WASMTIME_F64, .of.f64 = strtod(word, &end)};
    }
    return end ? end != word && !*end : ok;
}

static bool parse_args(ws_entry *entry, ws_types params, char *const *words, ws_error *err)
{
    size_t given = 0;
    while (entry->prints && words[given])
        given++;
    const char *bad = NULL;
    WS_RESIZE(&entry->args, params.len);
    for (size_t i = 0; given == params.len && !bad && i < given; i++)
        bad = parse_value(words[i], params.items[i], &entry->args.items[i]) ? NULL : words[i];
    if (given == params.len && !bad)
        return true;
    ws_buf types = {0};
    for (size_t i = 0; i < params.len; i++) {
        ws_buf_put_text(&types, i ? ", " : "");
        ws_type_print(&types, params.items[i]);
    }
    if (bad) {
        ws_fail(err, "%s takes (%s), and \"%s\" does not fit", entry->name, ws_buf_text(&types),
                bad);
        ws_advise(err, "only numbers can be passed");
    } else
        ws_fail(err, "%s takes (%s), but %zu argument%s given", entry->name, ws_buf_text(&types),
                given, given == 1 ? " was" : "s were");
    ws_buf_free(&types);
    return false;
}

bool ws_entry_find(ws_entry *entry, const ws_module *module, const char *invoke, char *const *words,
                   ws_error *err)
{
    *entry = (ws_entry){.name = invoke ? invoke : "_start", .prints = invoke != NULL};
    uint32_t func = ws_module_export(module, WS_FUNC, entry->name);
    if (func == WS_NONE) {
        entry->name = NULL;
        WS_EACH (export, &module->exports)
            entry->is_library |= is_invocable(export);
        return (!invoke && module->start != WS_NONE) || fail_with_exports(module, invoke, err);
    }
    entry->initialize = invoke && strcmp(invoke, "_initialize") != 0;
    const ws_type_def *type = ws_func_type(module, func);
    WS_RESIZE(&entry->results, type->results.len);
    return parse_args(entry, type->params, words, err);
}

static void print_vector(ws_buf *out, const wasmtime_v128 bytes)
{
    unsigned __int128 value;
    memcpy(&value, bytes, sizeof value);
    char digits[40];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + (int)(value % 10));
    while (value /= 10);
    ws_buf_put(out, digits + first, sizeof digits - first);
}

static void print_value(ws_buf *out, const wasmtime_val_t *value)
{
    switch (value->kind) {
    case WASMTIME_I32:
        ws_buf_printf(out, "%" PRId32, value->of.i32);
        break;
    case WASMTIME_I64:
        ws_buf_printf(out, "%" PRId64, value->of.i64);
        break;
    case WASMTIME_F32:
        ws_buf_put_float(out, value->of.f32, true);
        break;
    case WASMTIME_F64:
        ws_buf_put_float(out, value->of.f64, false);
        break;
    case WASMTIME_V128:
        print_vector(out, value->of.v128);
        break;
    default:
        /* Every kind of reference starts with its store's id, which is 0 for null. */
        ws_buf_printf(out, "<%s%sref>", value->of.funcref.store_id ? "" : "null ",
                      value->kind == WASMTIME_FUNCREF     ? "func"
                      : value->kind == WASMTIME_EXTERNREF ? "extern"
                      : value->kind == WASMTIME_EXNREF    ? "exn"
                                                          : "any");
    }
}

void ws_entry_print(ws_entry *entry, ws_buf *out)
{
    WS_EACH (result, &entry->results) {
        if (entry->prints) {
            print_value(out, result);
            ws_buf_put_u8(out, '\n');
        }
        ws_wt.wasmtime_val_unroot(result);
    }
}

void ws_entry_free(ws_entry *entry)
{
    WS_FREE(&entry->args);
    WS_FREE(&entry->results);
}
