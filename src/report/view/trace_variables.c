#include "report/view/trace_variables.h"

#include <inttypes.h>

enum { MAX_VARIABLES = 100, VALUE_ROOM = 80, MAX_BYTES = 16 << 20 };

static void put_entry(ws_buf *out, ws_trace *trace, const ws_program_state *state,
                      const ws_variable *variable)
{
    const ws_object *object = &variable->object;
    ws_buf_put_printable(out, ws_str_of(variable->name));
    ws_buf_put_u8(out, '\t');
    ws_buf_put_printable(out, ws_str_of(object->type->name));
    ws_buf_put_u8(out, '\t');
    ws_put_object(out, trace, state, object, VALUE_ROOM);
    ws_buf_put_u8(out, '\t');
    if (object->in_memory)
        ws_buf_printf(out, "%" PRIu64 "+%" PRIu64, object->address, object->type->size);
    else if (object->in_local)
        ws_buf_printf(out, "%" PRIu64, object->address);
}

void ws_window_variables_add(ws_window_variables *variables, ws_trace *trace,
                             const ws_trace_frame *frame, ws_interner *texts)
{
    ws_buf list = {0}, entry = {0};
    variables->locals.len = 0;
    if (variables->bytes < MAX_BYTES && ws_symbols_variables(ws_trace_module(trace)->symbols)) {
        ws_live_stack_of(&variables->stack, trace, frame);
        if (variables->stack.frames.len)
            ws_scope_locals(&variables->stack.frames.items[0].scope, &variables->locals);
    }
    for (size_t i = 0; i < WS_MIN(variables->locals.len, MAX_VARIABLES); i++) {
        entry.len = 0;
        put_entry(&entry, trace, &variables->stack.outside.state, &variables->locals.items[i]);
        size_t known = variables->entries.strings.len;
        uint32_t id = ws_intern(&variables->entries, ws_str_of(ws_buf_text(&entry)));
        variables->bytes += id == known ? entry.len : 0;
        ws_buf_printf(&list, "%s%u", i ? " " : "", id);
    }
    ws_series_text(&variables->lists, texts, &list);
    ws_buf_free(&list);
    ws_buf_free(&entry);
}

void ws_window_variables_put(ws_window_variables *variables, ws_view *view)
{
    if (variables->bytes >= MAX_BYTES)
        ws_view_note(view, "the variables of the window's later steps do not fit in the page");
    ws_payload_series(view->payload, "variables", &variables->lists);
    ws_payload_strings(view->payload, "variableTexts", &variables->entries);
    ws_interner_free(&variables->entries);
    ws_live_stack_free(&variables->stack);
    WS_FREE(&variables->locals);
}
