/* The requests that look at a stop: its stack, variables and memory. */
#include "base/base64.h"
#include "debug/session.h"
#include "report/trace/objects.h"

enum { LINE_ROOM = 100, ANSWER_ROOM = 2000, MAX_CHILDREN = 10000 };

static const ws_scope *scope_of(ws_session *s, const json_t *args)
{
    uint64_t index = (uint64_t)WS_MAX(ws_number_in(args, "frameId"), 1) - 1;
    return index < s->stack.frames.len ? &s->stack.frames.items[index].scope : &s->stack.outside;
}

static size_t add_handle(ws_session *s, ws_handle handle)
{
    WS_PUSH(&s->handles, handle);
    return s->handles.len;
}

bool ws_request_stack(ws_session *s, const json_t *args, ws_json *body, ws_error *err)
{
    (void)err;
    uint64_t first = (uint64_t)ws_number_in(args, "startFrame");
    uint64_t count = (uint64_t)ws_number_in(args, "levels");
    ws_json_array(body, "stackFrames");
    for (uint64_t i = first; i < s->stack.frames.len && (!count || i - first < count); i++) {
        const ws_live_frame *frame = &s->stack.frames.items[i];
        ws_json_object(body, NULL);
        ws_json_u64(body, "id", i + 1);
        ws_json_text(body, "name", frame->source.function);
        ws_put_place(s, body, "source", frame->source.at);
        if (!frame->source.at.file) {
            ws_json_u64(body, "line", 0);
            ws_json_u64(body, "column", 0);
        }
        ws_put_reference(body, "instructionPointerReference",
                         frame->offset + s->loaded->file_offset);
        ws_json_object_end(body);
    }
    ws_json_array_end(body);
    ws_json_u64(body, "totalFrames", s->stack.frames.len);
    return true;
}

bool ws_request_scopes(ws_session *s, const json_t *args, ws_json *body, ws_error *err)
{
    static const char *const names[] = {"Locals", "Statics", "WebAssembly"};
    (void)err;
    const ws_scope *scope = scope_of(s, args);
    ws_json_array(body, "scopes");
    for (ws_handle_kind kind = scope->variables ? WS_HANDLE_LOCALS : WS_HANDLE_WASM;
         kind < WS_HANDLE_OBJECT; kind++) {
        ws_json_object(body, NULL);
        ws_json_text(body, "name", names[kind]);
        ws_json_u64(body, "variablesReference", add_handle(s, (ws_handle){kind, scope}));
        ws_json_bool(body, "expensive", kind == WS_HANDLE_STATICS);
        ws_json_object_end(body);
    }
    ws_json_array_end(body);
    return true;
}

/* A pointer to a record opens straight to its fields. */
static ws_contents contents_of(const ws_scope *scope, const ws_object *object)
{
    ws_contents contents = ws_object_contents(&scope->state, object);
    return contents.shape == WS_SHAPE_POINTER && contents.base.type->kind < WS_DATA_FLOAT
               ? ws_object_contents(&scope->state, &contents.base)
               : contents;
}

static void put_object(ws_session *s, ws_json *json, const char *key, const ws_scope *scope,
                       const ws_object *object, size_t room)
{
    ws_buf text = {0};
    ws_put_object(&text, s->trace, &scope->state, object, room);
    ws_json_text(json, key, ws_buf_text(&text));
    ws_buf_free(&text);
    ws_json_text(json, "type", object->type->name);
    ws_contents contents = contents_of(scope, object);
    ws_json_u64(json, "variablesReference",
                contents.count ? add_handle(s, (ws_handle){WS_HANDLE_OBJECT, scope, *object}) : 0);
    if (contents.shape >= WS_SHAPE_LIST)
        ws_json_u64(json, "indexedVariables", WS_MIN(contents.count, INT32_MAX));
    ws_contents direct = ws_object_contents(&scope->state, object);
    const ws_object *shown = direct.shape == WS_SHAPE_PLAIN ? object : &direct.base;
    if (shown->in_memory)
        ws_put_reference(json, "memoryReference", shown->address);
}

static void add_values(ws_session *s, const char *prefix, const ws_values *values,
                       ws_variable_vec *out)
{
    for (size_t i = 0; i < values->len; i++)
        WS_PUSH(out, (ws_variable){ws_arena_format(&s->stack.arena, "%s%zu", prefix, i), false,
                                   ws_object_of_value(values->items[i])});
}

static void add_parts(ws_session *s, const ws_handle *handle, uint64_t first, uint64_t count,
                      ws_variable_vec *out)
{
    ws_contents contents = contents_of(handle->scope, &handle->object);
    ws_buf label = {0};
    for (uint64_t i = first; i < contents.count && i - first < count; i++) {
        label.len = 0;
        ws_contents_put_label(&label, &contents, i);
        WS_PUSH(out, (ws_variable){ws_arena_str(&s->stack.arena, ws_str_of(ws_buf_text(&label))),
                                   false, ws_contents_part(&contents, i)});
    }
    ws_buf_free(&label);
}

/* `first` and `count` select among an object's parts. NULL on failure. */
static const ws_scope *list_children(ws_session *s, const json_t *args, uint64_t first,
                                     uint64_t count, ws_variable_vec *out, ws_error *err)
{
    uint64_t index = (uint64_t)ws_number_in(args, "variablesReference") - 1;
    if (index >= s->handles.len) {
        ws_fail(err, "that variablesReference is not from this stop");
        return NULL;
    }
    const ws_handle *handle = &s->handles.items[index];
    if (handle->kind == WS_HANDLE_LOCALS) {
        ws_scope_locals(handle->scope, out);
    } else if (handle->kind == WS_HANDLE_STATICS) {
        ws_scope_statics(handle->scope, out);
    } else if (handle->kind == WS_HANDLE_WASM) {
        add_values(s, "$local", &handle->scope->state.locals, out);
        add_values(s, "operand ", &handle->scope->state.operands, out);
        add_values(s, "$global", &handle->scope->state.globals, out);
    } else if (strcmp(ws_text_in(args, "filter"), "named") != 0 ||
               contents_of(handle->scope, &handle->object).shape < WS_SHAPE_LIST) {
        add_parts(s, handle, first, count ? WS_MIN(count, MAX_CHILDREN) : MAX_CHILDREN, out);
    }
    return handle->scope;
}

bool ws_request_variables(ws_session *s, const json_t *args, ws_json *body, ws_error *err)
{
    ws_variable_vec children = {0};
    const ws_scope *scope = list_children(s, args, (uint64_t)ws_number_in(args, "start"),
                                          (uint64_t)ws_number_in(args, "count"), &children, err);
    ws_json_array(body, "variables");
    for (size_t i = 0; scope && i < children.len; i++) {
        ws_json_object(body, NULL);
        ws_json_text(body, "name", children.items[i].name);
        put_object(s, body, "value", scope, &children.items[i].object, LINE_ROOM);
        ws_json_object_end(body);
    }
    ws_json_array_end(body);
    WS_FREE(&children);
    return scope != NULL;
}

bool ws_requested_object(ws_session *s, const json_t *args, ws_object *object, ws_error *err)
{
    const char *name = ws_text_in(args, "name");
    if (!ws_number_in(args, "variablesReference")) {
        ws_evaluation result = {0};
        bool ok = ws_evaluate(scope_of(s, args), name, &s->stack.arena, &result, err);
        *object = result.object;
        return ok;
    }
    ws_variable_vec children = {0};
    uint64_t first = name[0] == '[' ? strtoull(name + 1, NULL, 10) : 0;
    bool listed = list_children(s, args, first, 0, &children, err), found = false;
    WS_EACH (child, &children) {
        if (strcmp(child->name, name) == 0) {
            *object = child->object;
            found = true;
        }
    }
    WS_FREE(&children);
    return listed && (found || ws_fail(err, "there is no `%s` there", name));
}

bool ws_request_evaluate(ws_session *s, const json_t *args, ws_json *body, ws_error *err)
{
    const ws_scope *scope = scope_of(s, args);
    const char *text = ws_text_in(args, "expression");
    ws_evaluation result = {ws_object_of_value((ws_value){WS_I64, ws_trace_position(s->trace)})};
    if (strcmp(text, "$step") != 0 && !ws_evaluate(scope, text, &s->stack.arena, &result, err))
        return false;
    put_object(s, body, "result", scope, &result.object, ANSWER_ROOM);
    return true;
}

bool ws_request_memory(ws_session *s, const json_t *args, ws_json *body, ws_error *err)
{
    ws_bytes memory = s->stack.outside.state.memory;
    uint64_t address, count = (uint64_t)WS_MAX(ws_number_in(args, "count"), 0);
    if (!ws_str_to_u64(ws_str_of(ws_text_in(args, "memoryReference")), &address))
        return ws_fail(err, "the memoryReference is not an address");
    address += (uint64_t)ws_number_in(args, "offset");
    size_t len = address < memory.len ? WS_MIN(count, memory.len - address) : 0;
    ws_buf text = {0};
    if (len)
        ws_put_base64(&text, (ws_bytes){memory.data + address, len});
    ws_put_reference(body, "address", address);
    ws_json_text(body, "data", ws_buf_text(&text));
    ws_json_u64(body, "unreadableBytes", count - len);
    ws_buf_free(&text);
    return true;
}
