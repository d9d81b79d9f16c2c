#include "run/hosts/browser/console.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"

/* The lines of our own frames in a stack trace are left out. */
static void print_lines(int fd, ws_buf *text)
{
    ws_buf out = {0};
    ws_str rest = {ws_buf_text(text), text->len}, line;
    while (ws_str_split(&rest, '\n', &line)) {
        if (ws_str_glob(ws_str_of("    at *" WS_AGENT_URL "*"), line))
            continue;
        for (ws_str field; ws_str_split(&line, '\t', &field);) {
            ws_buf_put_printable(&out, field);
            ws_buf_put_text(&out, line.len ? "\t" : "");
        }
        ws_buf_put_u8(&out, '\n');
    }
    ws_buf_put_text(&out, text->len ? "" : "\n");
    (void)ws_write_all(fd, out.data, out.len);
    ws_buf_free(&out);
}

static void put_preview(ws_buf *out, const json_t *preview, bool is_array)
{
    const json_t *properties = json_object_get(preview, "properties");
    ws_buf_put_text(out, is_array ? "[" : "{");
    for (size_t i = 0; i < json_array_size(properties); i++) {
        const json_t *property = json_array_get(properties, i);
        ws_buf_printf(out, "%s%s%s%s", i ? ", " : "",
                      is_array ? "" : ws_member_text(property, "name"), is_array ? "" : ": ",
                      ws_member_text(property, "value"));
    }
    ws_buf_put_text(out, json_is_true(json_object_get(preview, "overflow")) ? ", ..." : "");
    ws_buf_put_text(out, is_array ? "]" : "}");
}

/* `object` is the protocol's RemoteObject. */
static void put_value(ws_buf *out, const json_t *object)
{
    const json_t *value = json_object_get(object, "value");
    const json_t *preview = json_object_get(object, "preview");
    const char *description = ws_member_text(object, "description");
    const char *subtype = ws_member_text(object, "subtype");
    bool is_array = ws_str_ends(ws_str_of(subtype), "array");
    if (json_is_string(value))
        ws_buf_put(out, json_string_value(value), json_string_length(value));
    else if (preview && (is_array || !*subtype))
        put_preview(out, preview, is_array);
    else if (*description)
        ws_buf_put_text(out, description);
    else if (value)
        ws_buf_put_text(out, json_is_null(value) ? "null" : json_is_true(value) ? "true" : "false");
    else
        ws_buf_put_text(out, "undefined");
}

/* The first argument may be a format. %c takes a style, which a terminal does without. */
static void put_arguments(ws_buf *out, const json_t *args)
{
    size_t count = json_array_size(args), next = 0;
    const char *format = json_string_value(json_object_get(json_array_get(args, 0), "value"));
    if (format && count > 1) {
        for (next = 1; *format; format++) {
            if (*format != '%' || !format[1] || !strchr("sdifoOc", format[1]) || next == count)
                ws_buf_put_u8(out, (uint8_t)*format);
            else if (*++format == 'c')
                next++;
            else
                put_value(out, json_array_get(args, next++));
        }
    }
    for (; next < count; next++) {
        ws_buf_put_text(out, next ? " " : "");
        put_value(out, json_array_get(args, next));
    }
}

void ws_print_console_event(const char *method, const json_t *params)
{
    ws_buf text = {0};
    if (strcmp(method, "Runtime.consoleAPICalled") == 0) {
        const char *type = ws_member_text(params, "type");
        bool is_problem =
            !strcmp(type, "error") || !strcmp(type, "warning") || !strcmp(type, "assert");
        put_arguments(&text, json_object_get(params, "args"));
        if (strcmp(type, "endGroup") != 0 && strcmp(type, "clear") != 0)
            print_lines(is_problem ? STDERR_FILENO : STDOUT_FILENO, &text);
    } else if (strcmp(method, "Runtime.exceptionThrown") == 0) {
        const json_t *details = json_object_get(params, "exceptionDetails");
        const json_t *thrown = json_object_get(details, "exception");
        ws_buf_printf(&text, "%s%s", ws_member_text(details, "text"), thrown ? " " : "");
        if (thrown)
            put_value(&text, thrown);
        print_lines(STDERR_FILENO, &text);
    } else if (strcmp(method, "Log.entryAdded") == 0) {
        /* The browser's own errors, such as a failed download or a blocked script. */
        const json_t *entry = json_object_get(params, "entry");
        const char *url = ws_member_text(entry, "url");
        ws_buf_printf(&text, "%s%s%s", url, *url ? ": " : "", ws_member_text(entry, "text"));
        if (strcmp(ws_member_text(entry, "level"), "error") == 0 &&
            strcmp(ws_member_text(entry, "source"), "worker") != 0 &&
            !ws_str_ends(ws_str_of(url), "/favicon.ico"))
            print_lines(STDERR_FILENO, &text);
    }
    ws_buf_free(&text);
}
