/* Lowers the source's parameters as BasicCABI.md in WebAssembly's tool conventions says, and
 * believes the outcome only if it is exactly the wasm type: an optimiser may have removed or split
 * the parameters of a function whose callers it knows. */
#include "symbols/dwarf_params.h"

#include <dwarf.h>

enum { MAX_TYPE_CHAIN = 32, MAX_CHILDREN = 4096 };

/* One wasm value. */
typedef struct slot {
    ws_param param;
    ws_type type; /* WS_UNKNOWN if it could be any */
} slot;

typedef struct lowering {
    WS_VEC(slot) slots;
    ws_arena *arena;
    ws_type pointer;
    bool is_rust;
} lowering;

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? value : 0;
}

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *to)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), to) != NULL;
}

/* The type of `die`, under its typedefs and qualifiers. False for void. */
static bool type_of(Dwarf_Die *die, Dwarf_Die *type, bool *is_const)
{
    *type = *die;
    for (int i = 0; i < MAX_TYPE_CHAIN && follow(type, DW_AT_type, type); i++) {
        int tag = dwarf_tag(type);
        if (tag == DW_TAG_const_type && is_const)
            *is_const = true;
        bool is_alias = tag == DW_TAG_typedef || tag == DW_TAG_const_type ||
                        tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type ||
                        tag == DW_TAG_atomic_type ||
                        (tag == DW_TAG_enumeration_type && dwarf_hasattr(type, DW_AT_type));
        if (!is_alias)
            return true;
    }
    return false;
}

static bool is_aggregate(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static ws_param_kind pointer_kind(const lowering *l, Dwarf_Die *pointer)
{
    Dwarf_Die target;
    bool is_const = false;
    if (l->is_rust || !type_of(pointer, &target, &is_const) ||
        dwarf_tag(&target) != DW_TAG_base_type || !dwarf_diename(&target) ||
        !ws_str_is(ws_str_of(dwarf_diename(&target)), "char"))
        return WS_PARAM_POINTER;
    return is_const ? WS_PARAM_STRING : WS_PARAM_CHARS;
}

/* False unless the type is one wasm value. */
static bool scalar(const lowering *l, Dwarf_Die *type, slot *out)
{
    int tag = dwarf_tag(type);
    if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
        tag == DW_TAG_rvalue_reference_type) {
        out->param.kind = tag == DW_TAG_pointer_type ? pointer_kind(l, type) : WS_PARAM_POINTER;
        out->type = l->pointer;
        return true;
    }
    uint64_t size = number_of(type, DW_AT_byte_size), encoding = number_of(type, DW_AT_encoding);
    if (tag == DW_TAG_array_type && dwarf_hasattr(type, DW_AT_GNU_vector)) {
        out->type = WS_V128;
        return true;
    }
    if ((tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type) || !size || size > 8 ||
        encoding == DW_ATE_complex_float)
        return false;
    if (encoding == DW_ATE_float)
        out->type = size == 8 ? WS_F64 : WS_F32;
    else
        out->type = size == 8 ? WS_I64 : WS_I32;
    if (encoding == DW_ATE_boolean)
        out->param.kind = WS_PARAM_BOOL;
    else if (encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
             encoding == DW_ATE_UTF)
        out->param.kind = WS_PARAM_UNSIGNED;
    return true;
}

typedef struct fields {
    Dwarf_Die first[2];
    size_t count;
    bool is_unclear; /* it has bases or variants, or its definition is elsewhere */
} fields;

static fields fields_of(Dwarf_Die *type)
{
    fields found = {.is_unclear = dwarf_hasattr(type, DW_AT_declaration)};
    Dwarf_Die child;
    int status = dwarf_child(type, &child);
    for (int i = 0; status == 0 && i < MAX_CHILDREN;
         i++, status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        found.is_unclear |= tag == DW_TAG_inheritance || tag == DW_TAG_variant_part;
        if (tag != DW_TAG_member || dwarf_hasattr(&child, DW_AT_declaration))
            continue;
        if (found.count < WS_COUNT_OF(found.first))
            found.first[found.count] = child;
        found.count++;
    }
    return found;
}

static bool is_by_reference(Dwarf_Die *type)
{
    return number_of(type, DW_AT_calling_convention) == DW_CC_pass_by_reference;
}

static bool is_empty(const lowering *l, Dwarf_Die *type)
{
    if (l->is_rust)
        return dwarf_hasattr(type, DW_AT_byte_size) && !number_of(type, DW_AT_byte_size);
    if (!is_aggregate(type) || is_by_reference(type))
        return false;
    fields found = fields_of(type);
    return !found.count && !found.is_unclear;
}

/* Rust's ABI is unspecified, but a reference to a slice or a trait object is always two words. */
static bool lower_fat_pointer(lowering *l, const char *name, Dwarf_Die *type)
{
    const char *type_name = dwarf_diename(type);
    fields found = fields_of(type);
    if (!type_name || (*type_name != '&' && *type_name != '*') || found.count != 2)
        return false;
    for (size_t i = 0; i < found.count; i++) {
        const char *field = dwarf_diename(&found.first[i]);
        Dwarf_Die field_type;
        slot part = {0};
        if (!type_of(&found.first[i], &field_type, NULL) || !scalar(l, &field_type, &part))
            return false;
        if (name && field)
            part.param.name = ws_arena_format(l->arena, "%s.%s", name, field);
        WS_PUSH(&l->slots, part);
    }
    return true;
}

/* A struct that wraps one scalar is passed as that scalar, and any other by its address. */
static slot lower_aggregate(const lowering *l, const char *name, Dwarf_Die *type)
{
    fields found = fields_of(type);
    Dwarf_Die field;
    slot first = {{name}}, second = {0};
    bool plain = !found.is_unclear && found.count && type_of(&found.first[0], &field, NULL) &&
                 scalar(l, &field, &first);
    bool several = plain && found.count > 1 && type_of(&found.first[1], &field, NULL) &&
                   scalar(l, &field, &second);
    if (several || is_by_reference(type) || number_of(type, DW_AT_byte_size) > 16)
        return (slot){{name, WS_PARAM_POINTER}, l->pointer};
    return plain && found.count == 1 ? first : (slot){{name}, WS_UNKNOWN};
}

static bool lower_param(lowering *l, Dwarf_Die *param)
{
    Dwarf_Die type;
    slot value = {{dwarf_diename(param)}};
    if (!type_of(param, &type, NULL))
        return false;
    if (is_empty(l, &type))
        return true;
    if (is_aggregate(&type) && l->is_rust)
        return lower_fat_pointer(l, value.param.name, &type);
    if (is_aggregate(&type))
        value = lower_aggregate(l, value.param.name, &type);
    else if (!scalar(l, &type, &value))
        return false;
    WS_PUSH(&l->slots, value);
    return true;
}

static bool lower_params(lowering *l, Dwarf_Die *function)
{
    Dwarf_Die child;
    int status = dwarf_child(function, &child);
    for (int i = 0; status == 0 && i < MAX_CHILDREN;
         i++, status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_formal_parameter && !lower_param(l, &child))
            return false;
        if (tag == DW_TAG_unspecified_parameters)
            WS_PUSH(&l->slots, (slot){{"...", WS_PARAM_POINTER}, l->pointer});
    }
    return status > 0;
}

/* A result that is not one value goes to an address, which is the first parameter. */
static ws_param lower_result(lowering *l, Dwarf_Die *function, const ws_type_def *wasm)
{
    Dwarf_Die type;
    slot value = {0};
    if (!type_of(function, &type, NULL) || is_empty(l, &type))
        return value.param;
    if (!scalar(l, &type, &value) && !wasm->results.len)
        WS_PUSH(&l->slots, (slot){{"(result)", WS_PARAM_POINTER}, l->pointer});
    bool fits = wasm->results.len == 1 && wasm->results.items[0] == value.type;
    return fits ? value.param : (ws_param){0};
}

static bool fits_type(const lowering *l, ws_types params)
{
    for (size_t i = 0; i < l->slots.len && i < params.len; i++) {
        if (l->slots.items[i].type != WS_UNKNOWN && l->slots.items[i].type != params.items[i])
            return false;
    }
    return l->slots.len == params.len;
}

const ws_param *ws_dwarf_params(Dwarf_Die *function, const ws_type_def *type, ws_arena *arena)
{
    Dwarf_Die unit, origin;
    uint8_t address_size;
    if (!dwarf_diecu(function, &unit, &address_size, NULL) ||
        number_of(function, DW_AT_calling_convention) == DW_CC_nocall)
        return NULL;
    /* A function that was also inlined lists all its parameters only in its abstract entry. */
    if (!follow(function, DW_AT_abstract_origin, &origin))
        origin = *function;
    lowering l = {.arena = arena,
                  .pointer = address_size == 8 ? WS_I64 : WS_I32,
                  .is_rust = dwarf_srclang(&unit) == DW_LANG_Rust};
    ws_param result = lower_result(&l, &origin, type), *params = NULL;
    if (lower_params(&l, &origin) && fits_type(&l, type->params)) {
        params = WS_NEW(arena, ws_param, type->params.len + type->results.len + 1);
        for (size_t i = 0; i < l.slots.len; i++)
            params[i] = l.slots.items[i].param;
        params[l.slots.len] = result;
    }
    WS_FREE(&l.slots);
    return params;
}
