#include "engine/component/entry.h"

#include <string.h>

#include "engine/component/values.h"

enum { EXPORTS_LISTED = 12 };

static bool is_named(const ws_wit_name *name, ws_str wanted, bool exactly)
{
    ws_str rest = wanted, interface = {0}, bare = {0}, versioned = name->interface;
    if (memchr(wanted.data, '#', wanted.len))
        ws_str_split(&rest, '#', &interface);
    ws_str_split(&versioned, '@', &bare);
    return ws_str_equal(rest, name->item) &&
           (ws_str_equal(interface, name->interface) ||
            (!exactly && (!interface.len || ws_str_equal(interface, bare))));
}

static bool fail_with_exports(const ws_component *component, ws_str wanted, size_t matches,
                              ws_error *err)
{
    ws_buf list = {0};
    size_t count = 0;
    bool serves_http = false;
    WS_EACH (export, &component->exports) {
        const ws_wit_name *name = &export->name;
        serves_http |= ws_str_starts(name->interface, "wasi:http/incoming-handler");
        if ((!matches || is_named(name, wanted, false)) && count++ < EXPORTS_LISTED)
            ws_buf_printf(&list, "%s%.*s%s%.*s", list.len ? ", " : "", WS_STR_ARGS(name->interface),
                          name->interface.len ? "#" : "", WS_STR_ARGS(name->item));
    }
    if (count > EXPORTS_LISTED)
        ws_buf_printf(&list, " and %zu more", count - EXPORTS_LISTED);
    if (!count) {
        ws_fail(err, "it exports no function, so there is nothing to run");
    } else if (matches) {
        ws_fail(err, "it exports several functions \"%.*s\"", WS_STR_ARGS(wanted));
        ws_advise(err, "name one of: %s", ws_buf_text(&list));
    } else if (wanted.data) {
        ws_fail(err, "it exports no function \"%.*s\"; it has: %s", WS_STR_ARGS(wanted),
                ws_buf_text(&list));
    } else if (serves_http) {
        ws_fail_as(err, WS_ERROR_UNSUPPORTED,
                   "it is a wasi:http server, and the embedded engine serves no requests");
        ws_advise(err, "watch it under Node: -- npx jco serve FILE");
    } else {
        ws_fail(err, "it is a library, with no wasi:cli/run");
        ws_advise(err, "name a function with --invoke (it has: %s)", ws_buf_text(&list));
    }
    ws_buf_free(&list);
    return false;
}

static size_t find(ws_component_entry *entry, const ws_component *component, ws_str wanted,
                   bool exactly)
{
    size_t matches = 0;
    WS_EACH (export, &component->exports) {
        if (is_named(&export->name, wanted, exactly) && !matches++)
            entry->export = export;
    }
    return matches;
}

/* `list` is the text from the opening parenthesis on, or empty. */
static bool parse_args(ws_component_entry *entry, const char *list, char *const *words,
                       ws_error *err)
{
    const ws_wit_func *func = entry->export->func;
    const ws_wit_type *params = func->params;
    size_t given = 0;
    while (words[given])
        given++;
    entry->args = WS_NEW(&entry->arena, wasmtime_component_val_t, params->count);
    const char *bad =
        *list && !ws_parse_wit_args(list, func, &entry->arena, entry->args) ? list : NULL;
    bool counted = *list || given == params->count;
    for (size_t i = 0; !*list && counted && !bad && i < given; i++) {
        if (!ws_parse_wit_word(words[i], params->members[i].type, &entry->arena, &entry->args[i]))
            bad = words[i];
    }
    if (counted && !bad)
        return true;
    ws_buf types = {0};
    ws_wit_print_params(&types, func);
    ws_str name = entry->export->name.item;
    if (bad)
        ws_fail(err, "%.*s takes (%.500s), and `%s` does not fit", WS_STR_ARGS(name),
                ws_buf_text(&types), bad);
    else
        ws_fail(err, "%.*s takes (%.500s), but %zu argument%s given", WS_STR_ARGS(name),
                ws_buf_text(&types), given, given == 1 ? " was" : "s were");
    ws_buf_free(&types);
    return bad &&
           ws_advise(err, "write a list as [1, 2] or [\"a\", \"b\"], and a record as {x: 1}");
}

bool ws_component_entry_find(ws_component_entry *entry, const ws_component *component,
                             const char *invoke, char *const *words, ws_error *err)
{
    *entry = (ws_component_entry){.is_command = !invoke};
    if (!invoke)
        return (find(entry, component, ws_str_of("wasi:cli/run#run"), false) &&
                !entry->export->func->params->count) ||
               fail_with_exports(component, (ws_str){0}, 0, err);
    ws_str name = {invoke, strcspn(invoke, "(")};
    size_t matches = find(entry, component, name, true);
    if (!matches)
        matches = find(entry, component, name, false);
    return matches == 1 ? parse_args(entry, invoke + name.len, words, err)
                        : fail_with_exports(component, name, matches, err);
}
