#include "report/trace/objects.h"
#include "report/trace/block_names.h"

#include <inttypes.h>
#include <math.h>

#include "report/values.h"

enum { MAX_DEPTH = 8, MAX_TEXT = 200, JSON_ROOM = 4096 };

typedef struct printer {
    ws_buf *out;
    ws_trace *trace;
    const ws_program_state *state;
    size_t limit; /* of `out` */
    int depth;
} printer;

static void put_object(printer *p, const ws_object *object);

static void put_missing(const printer *p, const ws_object *object)
{
    ws_buf_put_text(p->out, object->in_memory ? "<outside the memory>" : "<optimised away>");
}

static bool is_c_char(const ws_data_type *type)
{
    return type->kind == WS_DATA_CHAR && strcmp(type->own_name, "char") == 0 && type->size == 1;
}

static void put_text(const printer *p, const ws_object *start, uint64_t count, bool ends_at_nul)
{
    size_t len = WS_MIN(count, MAX_TEXT);
    if (ends_at_nul && start->in_memory && start->address < p->state->memory.len)
        len = WS_MIN(len, p->state->memory.len - start->address);
    const char *text = len ? (const char *)ws_object_bytes(p->state, start, len) : "";
    if (!text) {
        put_missing(p, start);
        return;
    }
    size_t shown = ends_at_nul ? strnlen(text, len) : len;
    ws_put_quoted(p->out, (ws_str){text, shown}, shown == len && len < count);
}

static void put_function(const printer *p, uint64_t entry)
{
    const ws_loaded_module *loaded = ws_trace_module(p->trace);
    if (!loaded->module->tables.len || entry >= ws_trace_table_size(p->trace, 0))
        return;
    uint64_t ref = ws_trace_table_entry(p->trace, 0, entry).bits;
    if (ws_ref_kind_of(ref) != WS_REF_IS_FUNC)
        return;
    ws_buf_put_text(p->out, " <");
    ws_buf_put_printable(p->out, ws_str_of(ws_symbols_name(loaded->symbols, (uint32_t)ref)));
    ws_buf_put_u8(p->out, '>');
}

static void put_pointer(printer *p, const ws_data_type *type, uint64_t address)
{
    ws_object target = ws_object_at(type->target, address);
    ws_buf name = {0};
    ws_buf_printf(p->out, "0x%" PRIx64, address);
    if (!address)
        return;
    if (type->target->kind == WS_DATA_FUNCTION) {
        put_function(p, address);
    } else if (type->is_reference) {
        ws_buf_put_text(p->out, " -> ");
        put_object(p, &target);
    } else {
        if (ws_variables_put_name(ws_symbols_variables(ws_trace_module(p->trace)->symbols), &name,
                                  address, WS_MAX(type->target->size, 1)) ||
            ws_put_block_name(&name, p->trace, address)) {
            ws_buf_put_text(p->out, " <");
            ws_buf_put_printable(p->out, ws_str_of(ws_buf_text(&name)));
            ws_buf_put_u8(p->out, '>');
        }
        if (is_c_char(type->target)) {
            ws_buf_put_u8(p->out, ' ');
            put_text(p, &target, UINT64_MAX, true);
        }
    }
    ws_buf_free(&name);
}

static void put_char(const printer *p, uint64_t code, uint64_t size)
{
    if (code > (size == 1 ? 0x7e : 0x10ffff) || ws_steers_terminal((uint32_t)code) ||
        (code >= 0xd800 && code < 0xe000))
        return;
    ws_buf_put_text(p->out, code == '\'' || code == '\\' ? " '\\" : " '");
    ws_buf_put_char(p->out, (uint32_t)code);
    ws_buf_put_u8(p->out, '\'');
}

static void put_wide_integer(ws_buf *out, unsigned __int128 value, bool is_signed)
{
    char digits[40];
    size_t at = sizeof digits;
    if (is_signed && value >> 127) {
        ws_buf_put_u8(out, '-');
        value = -value;
    }
    do
        digits[--at] = (char)('0' + (int)(value % 10));
    while (value /= 10);
    ws_buf_put(out, digits + at, sizeof digits - at);
}

/* A long double, to the precision of a double. */
static void put_wide_float(ws_buf *out, unsigned __int128 bits)
{
    int exponent = (int)(bits >> 112) & 0x7fff;
    double fraction = ldexp((double)(bits << 16 >> 16), -112);
    double size = exponent == 0x7fff ? (fraction != 0 ? NAN : INFINITY)
                                     : ldexp(fraction + (exponent != 0), exponent - 0x3fff);
    ws_buf_printf(out, "%.16g", bits >> 127 ? -size : size);
}

static bool put_enumerator(const printer *p, const ws_data_type *type, uint64_t bits)
{
    uint64_t mask = UINT64_MAX >> (64 - 8 * WS_MIN(type->size, 8));
    WS_EACH (member, &type->members) {
        if (!((member->value ^ bits) & mask)) {
            ws_buf_put_printable(p->out, ws_str_of(member->name));
            return true;
        }
    }
    return false;
}

static void put_scalar(printer *p, const ws_object *object)
{
    const ws_data_type *type = object->type;
    uint64_t bits;
    unsigned __int128 wide;
    const uint8_t *all = ws_object_bytes(p->state, object, sizeof wide);
    bool is_wide = type->size == sizeof wide && !object->bit_size;
    if (!ws_object_bits(p->state, object, &bits) || (is_wide && !all)) {
        put_missing(p, object);
    } else if (is_wide) {
        memcpy(&wide, all, sizeof wide);
        if (type->kind == WS_DATA_FLOAT)
            put_wide_float(p->out, wide);
        else
            put_wide_integer(p->out, wide, type->is_signed);
    } else if (type->kind == WS_DATA_FLOAT) {
        ws_put_value(p->out, (ws_value){type->size == 4 ? WS_F32 : WS_F64, bits});
    } else if (type->kind == WS_DATA_POINTER) {
        put_pointer(p, type, bits);
    } else if (type->kind == WS_DATA_BOOL && bits <= 1) {
        ws_buf_put_text(p->out, bits ? "true" : "false");
    } else if (type->kind != WS_DATA_ENUM || !put_enumerator(p, type, bits)) {
        ws_buf_printf(p->out, type->is_signed ? "%" PRId64 : "%" PRIu64, bits);
        if (type->kind == WS_DATA_CHAR)
            put_char(p, bits, type->size);
    }
}

static void put_parts(printer *p, const ws_contents *contents)
{
    bool is_list = contents->shape == WS_SHAPE_LIST;
    bool is_tuple = !is_list && contents->count &&
                    strcmp(contents->base.type->members.items[0].name, "__0") == 0;
    const char *brackets = is_list ? "[]" : is_tuple ? "()" : "{}";
    ws_buf label = {0};
    ws_buf_put(p->out, brackets, 1);
    for (uint64_t i = 0; i < contents->count; i++) {
        ws_buf_put_text(p->out, i ? ", " : "");
        if (p->out->len >= p->limit) {
            ws_buf_printf(p->out, "... %" PRIu64 " more", contents->count - i);
            break;
        }
        if (!is_list && !is_tuple) {
            label.len = 0;
            ws_contents_put_label(&label, contents, i);
            ws_buf_put_printable(p->out, ws_str_of(ws_buf_text(&label)));
            ws_buf_put_text(p->out, " = ");
        }
        ws_object part = ws_contents_part(contents, i);
        put_object(p, &part);
    }
    ws_buf_put(p->out, brackets + 1, 1);
    ws_buf_free(&label);
}

static void put_object(printer *p, const ws_object *object)
{
    const ws_data_type *type = object->type;
    ws_contents contents = ws_object_contents(p->state, object);
    if (++p->depth > MAX_DEPTH) {
        ws_buf_put_text(p->out, "...");
    } else if (type->kind >= WS_DATA_FLOAT) {
        put_scalar(p, object);
    } else if (object->in_memory ? object->address > p->state->memory.len : !object->known) {
        put_missing(p, object);
    } else if (contents.shape == WS_SHAPE_TEXT ||
               (type->kind == WS_DATA_ARRAY && type->count && is_c_char(type->target))) {
        put_text(p, &contents.base, contents.count, contents.shape != WS_SHAPE_TEXT);
    } else if (contents.shape == WS_SHAPE_PLAIN) {
        ws_buf_put_text(p->out, type->has_variants ? "<unknown variant>" : "<incomplete type>");
    } else {
        if (contents.variant)
            ws_buf_put_printable(p->out, ws_str_of(contents.variant));
        if (!contents.variant || contents.count)
            put_parts(p, &contents);
    }
    p->depth--;
}

void ws_put_object(ws_buf *out, ws_trace *trace, const ws_program_state *state,
                   const ws_object *object, size_t room)
{
    put_object(&(printer){out, trace, state, out->len + room}, object);
    if (object->uncertain)
        ws_buf_put_text(out, " <uncertain>");
}

void ws_json_variable(ws_json *json, ws_trace *trace, const ws_program_state *state,
                      const ws_variable *variable)
{
    ws_buf text = {0};
    ws_put_object(&text, trace, state, &variable->object, JSON_ROOM);
    ws_json_object(json, NULL);
    ws_json_text(json, "name", variable->name);
    ws_json_text(json, "type", variable->object.type->name);
    ws_json_text(json, "value", ws_buf_text(&text));
    if (variable->is_parameter)
        ws_json_bool(json, "parameter", true);
    if (variable->object.in_memory) {
        ws_json_u64(json, "address", variable->object.address);
        ws_json_u64(json, "size", variable->object.type->size);
    }
    ws_json_object_end(json);
    ws_buf_free(&text);
}

bool ws_put_effect_variable(ws_buf *out, ws_trace *trace, const ws_live_stack *stack,
                            const ws_effect *effect)
{
    if (!effect->size || effect->index)
        return false;
    return stack ? ws_live_stack_put_name(stack, out, effect->address, effect->size)
                 : ws_variables_put_name(ws_symbols_variables(ws_trace_module(trace)->symbols), out,
                                         effect->address, effect->size);
}

void ws_label_effect(ws_buf *out, ws_trace *trace, const ws_live_stack *stack,
                     const ws_effect *effect)
{
    ws_buf name = {0};
    if (ws_put_effect_variable(&name, trace, stack, effect) ||
        (stack && effect->size && !effect->index &&
         ws_put_block_name(&name, trace, effect->address)))
        ws_buf_printf(out, "  (%s)", ws_buf_text(&name));
    ws_buf_free(&name);
}
