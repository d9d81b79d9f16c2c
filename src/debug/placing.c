/* The requests that set breakpoints. Each replaces those of its kind. */
#include <inttypes.h>

#include "analysis/trace/lines.h"
#include "debug/session.h"
#include "symbols/pattern.h"

/* Finds where a requested breakpoint is, and may add members to its answer. */
typedef bool placer(ws_session *s, const void *context, const json_t *wanted, ws_breakpoint *point,
                    ws_json *answer, ws_error *err);

typedef struct wanted_file {
    ws_session *session;
    const char *path;
} wanted_file;

static bool replace(ws_session *s, const json_t *args, const char *reason, const char *group,
                    placer *place, const void *context, ws_json *body)
{
    const json_t *list = json_object_get(args, "breakpoints");
    ws_breakpoints_remove(&s->breakpoints, reason, group);
    ws_json_array(body, "breakpoints");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *wanted = json_array_get(list, i);
        ws_breakpoint *point =
            ws_breakpoints_add(&s->breakpoints, reason, group, ws_text_in(wanted, "condition"));
        ws_error why;
        ws_json_object(body, NULL);
        ws_json_u64(body, "id", point->id);
        bool placed = place(s, context, wanted, point, body, &why);
        ws_json_bool(body, "verified", placed);
        if (!placed)
            ws_json_text(body, "message", ws_explain(&why).text);
        ws_json_object_end(body);
    }
    ws_json_array_end(body);
    return true;
}

static bool is_wanted_file(void *context, const char *file)
{
    const wanted_file *wanted = context;
    ws_session *s = wanted->session;
    const char *found = ws_source_files_locate(s->files, s->loaded->index, file);
    return strcmp(file, wanted->path) == 0 || ws_paths_agree(found ? found : file, wanted->path);
}

static bool place_line(ws_session *s, const void *context, const json_t *wanted,
                       ws_breakpoint *point, ws_json *answer, ws_error *err)
{
    const ws_line_sites *sites = context;
    uint32_t line =
        ws_line_with_code(sites, (uint32_t)ws_number_in(wanted, "line") + 1 - s->first_line);
    if (!line)
        return ws_fail(err, "%s has no code from this %s", s->loaded->name,
                       sites->len ? "line or a later one" : "file");
    WS_EACH (site, sites)
        if (site->line == line && site->begins)
            WS_PUSH(&point->places, (ws_entry_point){site->offset});
    ws_json_u64(answer, "line", line - 1 + s->first_line);
    return true;
}

bool ws_request_line_breakpoints(ws_session *s, const json_t *args, ws_json *body, ws_error *err)
{
    (void)err;
    const char *name = ws_source_name(s, json_object_get(args, "source"));
    char *real = realpath(name, NULL);
    ws_line_sites sites =
        ws_sites_of_files(s->trace, is_wanted_file, &(wanted_file){s, real ? real : name});
    replace(s, args, "breakpoint", name, place_line, &sites, body);
    WS_FREE(&sites);
    free(real);
    return true;
}

static bool place_function(ws_session *s, const void *context, const json_t *wanted,
                           ws_breakpoint *point, ws_json *answer, ws_error *err)
{
    (void)context, (void)answer;
    ws_str name = ws_str_of(ws_text_in(wanted, "name"));
    ws_u32_vec funcs = ws_select_functions(name, s->loaded->module, s->loaded->symbols);
    WS_EACH (func, &funcs)
        if (ws_stepper_start_of(&s->stepper, *func).offset)
            WS_PUSH(&point->places, ws_stepper_start_of(&s->stepper, *func));
    WS_FREE(&funcs);
    if (point->places.len)
        return true;
    ws_buf near = {0};
    ws_put_module_suggestions(&near, name, s->loaded->module, s->loaded->symbols);
    ws_fail(err, "no function with code matches `%s`%s", name.data, ws_buf_text(&near));
    ws_buf_free(&near);
    return false;
}

bool ws_request_function_breakpoints(ws_session *s, const json_t *args, ws_json *body,
                                     ws_error *err)
{
    (void)err;
    return replace(s, args, "function breakpoint", "", place_function, NULL, body);
}

static bool place_instruction(ws_session *s, const void *context, const json_t *wanted,
                              ws_breakpoint *point, ws_json *answer, ws_error *err)
{
    (void)context, (void)answer;
    uint64_t offset = 0;
    ws_str_to_u64(ws_str_of(ws_text_in(wanted, "instructionReference")), &offset);
    offset += (uint64_t)ws_number_in(wanted, "offset") - s->loaded->file_offset;
    uint32_t func = ws_module_func_at(s->loaded->module, (uint32_t)WS_MIN(offset, UINT32_MAX));
    ws_body *code = &s->stepper.body;
    if (func != WS_NONE && ws_body_read(code, s->loaded->module, func, err)) {
        WS_EACH (insn, &code->insns)
            if (!point->places.len && insn->offset >= offset && !ws_op_has(insn->op, WS_FLAG_FREE))
                WS_PUSH(&point->places, (ws_entry_point){insn->offset});
    }
    return point->places.len || ws_fail(err, "no instruction runs at that offset");
}

bool ws_request_instruction_breakpoints(ws_session *s, const json_t *args, ws_json *body,
                                        ws_error *err)
{
    (void)err;
    return replace(s, args, "instruction breakpoint", "", place_instruction, NULL, body);
}

static bool can_watch(ws_session *s, ws_error *err)
{
    return !ws_trace_is_threaded(s->trace) ||
           ws_fail(err, "the memory is shared, and a trace has no order among threads, so a data "
                        "breakpoint would miss the other threads' accesses");
}

static bool find_datum(ws_session *s, const json_t *args, ws_trace_access *access, ws_error *err)
{
    ws_object object;
    if (json_is_true(json_object_get(args, "asAddress"))) {
        access->size = (uint64_t)WS_MAX(ws_number_in(args, "bytes"), 1);
        return ws_str_to_u64(ws_str_of(ws_text_in(args, "name")), &access->address) ||
               ws_fail(err, "that is not an address");
    }
    if (!ws_requested_object(s, args, &object, err))
        return false;
    access->address = object.address;
    access->size = object.bit_size ? (object.bit_offset + object.bit_size + 7U) / 8
                                   : WS_MAX(object.type->size, 1);
    return object.in_memory || ws_fail(err, "it is not in memory, so it cannot be watched");
}

bool ws_request_data_info(ws_session *s, const json_t *args, ws_json *body, ws_error *err)
{
    ws_trace_access access = {0};
    if (!can_watch(s, err) || !find_datum(s, args, &access, err)) {
        ws_json_text(body, "dataId", NULL);
        ws_json_text(body, "description", ws_explain(err).text);
        return true;
    }
    const char *id =
        ws_arena_format(&s->stack.arena, "0x%" PRIx64 "+%" PRIu64, access.address, access.size);
    ws_json_text(body, "dataId", id);
    ws_json_text(body, "description",
                 ws_arena_format(&s->stack.arena, "%s at %s", ws_text_in(args, "name"), id));
    ws_json_raw(body, "accessTypes", "[\"write\",\"read\",\"readWrite\"]");
    return true;
}

static bool place_datum(ws_session *s, const void *context, const json_t *wanted,
                        ws_breakpoint *point, ws_json *answer, ws_error *err)
{
    (void)context, (void)answer;
    ws_str size = ws_str_of(ws_text_in(wanted, "dataId")), address;
    const char *type = ws_text_in(wanted, "accessType");
    ws_trace_access access = {.reads = strcmp(type, "read") == 0};
    if (!ws_str_split(&size, '+', &address) || !ws_str_to_u64(address, &access.address) ||
        !ws_str_to_u64(size, &access.size))
        return ws_fail(err, "the dataId is not one that dataBreakpointInfo gave");
    if (!can_watch(s, err))
        return false;
    point->access = access;
    if (strcmp(type, "readWrite") == 0) {
        ws_breakpoint first = *point;
        ws_breakpoint *second =
            ws_breakpoints_add(&s->breakpoints, first.reason, first.group, first.condition);
        second->id = first.id;
        second->access = access;
        second->access.reads = true;
    }
    return true;
}

bool ws_request_data_breakpoints(ws_session *s, const json_t *args, ws_json *body, ws_error *err)
{
    (void)err;
    return replace(s, args, "data breakpoint", "", place_datum, NULL, body);
}
