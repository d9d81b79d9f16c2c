#include "run/trace_calls.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "analysis/modules/attach.h"
#include "base/map.h"
#include "probes/tracer_imports.h"
#include "wasm/names.h"

/* Every name by which a function may be asked for. The first to be added keeps a name. */
typedef struct directory {
    ws_interner names;
    ws_u32_vec funcs;
} directory;

bool ws_trace_calls_check(const ws_text_vec *lists, ws_error *err)
{
    WS_EACH (list, lists) {
        for (ws_str rest = ws_str_of(*list), entry; ws_str_split(&rest, ',', &entry);) {
            ws_str tracer = entry, name;
            if (ws_str_split(&tracer, ':', &name) && tracer.len &&
                memchr(tracer.data, ':', tracer.len))
                return ws_fail_usage(err,
                                     "--trace-calls takes FUNCTION or FUNCTION:TRACER, not '%.*s'",
                                     WS_STR_ARGS(entry)) ||
                       ws_advise(err, "write a colon in a name as \\3a");
        }
    }
    return true;
}

static void add_name(directory *d, ws_str name, uint32_t func)
{
    if (name.len && ws_intern(&d->names, name) == d->funcs.len)
        WS_PUSH(&d->funcs, func);
}

static void add_numbered(directory *d, const char *before, uint32_t number, const char *after,
                         uint32_t func)
{
    char *name = ws_format("%s%" PRIu32 "%s", before, number, after);
    add_name(d, ws_str_of(name), func);
    free(name);
}

/* Binaryen's names come first: those of the name section, and for the rest a count among the
 * imports, or among the module's own functions. */
static void list_names(directory *d, const ws_module *module, ws_symbols *symbols)
{
    uint32_t imports = module->imported[WS_FUNC];
    ws_str *names = ws_names_read(module, WS_NAMES_FUNC, module->funcs.len, NULL);
    for (uint32_t func = 0; func < module->funcs.len; func++)
        add_name(d, names[func], func);
    for (uint32_t func = 0; func < module->funcs.len; func++) {
        if (!names[func].len)
            add_numbered(d, func < imports ? "fimport$" : "",
                         func < imports ? func : func - imports, "", func);
    }
    free(names);
    WS_EACH (export, &module->exports) {
        if (export->kind == WS_FUNC)
            add_name(d, export->name, export->index);
    }
    for (uint32_t func = 0; func < module->funcs.len; func++) {
        add_name(d, ws_str_of(ws_symbols_raw_name(symbols, func)), func);
        add_name(d, ws_str_of(ws_symbols_name(symbols, func)), func);
        add_numbered(d, "func[", func, "]", func);
    }
}

/* Binaryen writes a space, a bracket or a comma in a name as \XX. */
static uint32_t find_func(const directory *d, ws_str name)
{
    ws_buf plain = {0};
    for (size_t i = 0; i < name.len; i++) {
        uint8_t byte = (uint8_t)name.data[i];
        if (byte == '\\' && i + 2 < name.len && isxdigit((unsigned char)name.data[i + 1]) &&
            isxdigit((unsigned char)name.data[i + 2])) {
            byte = (uint8_t)strtoul((char[]){name.data[i + 1], name.data[i + 2], 0}, NULL, 16);
            i += 2;
        }
        ws_buf_put_u8(&plain, byte);
    }
    uint32_t id = ws_interner_find(&d->names, name);
    if (id == WS_NONE)
        id = ws_interner_find(&d->names, (ws_str){ws_buf_text(&plain), plain.len});
    ws_buf_free(&plain);
    return id < d->funcs.len ? d->funcs.items[id] : WS_NONE;
}

typedef struct requests {
    const ws_trace_calls_job *job;
    WS_VEC(ws_tracer_request) list;
    ws_map by_func;
    ws_arena arena;
} requests;

/* The last entry for a function holds. */
static void add_request(requests *r, const directory *d, ws_str entry)
{
    ws_str tracer = entry, name;
    if (!ws_str_split(&tracer, ':', &name))
        return;
    uint32_t func = find_func(d, name);
    if (func == WS_NONE) {
        r->job->not_found(name);
        return;
    }
    uint32_t at = ws_map_number(&r->by_func, func, r->list.len);
    WS_RESIZE(&r->list, r->by_func.entries.len);
    r->list.items[at] = (ws_tracer_request){
        func, tracer.len ? ws_arena_str(&r->arena, tracer)
                         : ws_arena_format(&r->arena, "trace_%.*s", WS_STR_ARGS(name))};
}

static bool names_are_text(const requests *r, ws_error *err)
{
    WS_EACH (request, &r->list) {
        if (!ws_utf8_valid(ws_str_of(request->tracer)))
            return ws_fail(err, "the tracer's name '%s' is not UTF-8", request->tracer);
    }
    return true;
}

bool ws_trace_calls(const ws_trace_calls_job *job, ws_buf *out, ws_error *err)
{
    const ws_module *module = job->module;
    ws_module_debug debug;
    directory d = {0};
    requests r = {job};
    bool ok = ws_module_debug_open(&debug, module, job->path, job->symbols, err);
    list_names(&d, module, debug.symbols);
    WS_EACH (list, job->lists) {
        for (ws_str rest = ws_str_of(*list), entry; ok && ws_str_split(&rest, ',', &entry);)
            add_request(&r, &d, entry);
    }
    ok = ok && names_are_text(&r, err) &&
         ws_add_tracer_imports(module, r.list.items, r.list.len, job->all_routes, out, err);
    WS_FREE(&r.list);
    ws_map_free(&r.by_func);
    ws_arena_free(&r.arena);
    ws_interner_free(&d.names);
    WS_FREE(&d.funcs);
    ws_module_debug_close(&debug);
    return ok;
}
