/* Reads DWARF's types. A queue takes the place of recursion, since pointers make long chains. */
#include <inttypes.h>
#include <string.h>

#include "symbols/variables/entries.h"

enum { MAX_NAME_DEPTH = 12, MAX_DIMENSIONS = 16 };

static const ws_data_type void_type = {WS_DATA_OPAQUE, "void", "void", .target = &void_type};

/* Frees the text, and returns a copy that lasts. */
static const char *keep(ws_type_reader *reader, ws_buf *text)
{
    uint32_t id = ws_intern(&reader->texts, ws_str_of(ws_buf_text(text)));
    ws_buf_free(text);
    return reader->texts.strings.items[id].data;
}

static bool is_record(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

const char *ws_types_whole_name(ws_type_reader *reader, Dwarf_Die *die)
{
    const uint64_t *scopes = ws_map_find(&reader->scopes, (uintptr_t)die->addr);
    const char *name = ws_entry_name(die);
    ws_buf text = {0};
    ws_buf_printf(&text, "%s%s", scopes ? reader->texts.strings.items[*scopes].data : "",
                  name ? name : "{...}");
    return keep(reader, &text);
}

const char *ws_types_declare(ws_type_reader *reader, Dwarf_Die *die, const char *scopes)
{
    if (*scopes)
        *ws_map_at(&reader->scopes, (uintptr_t)die->addr, NULL) =
            ws_intern(&reader->texts, ws_str_of(scopes));
    const char *name = ws_types_whole_name(reader, die);
    if (is_record(dwarf_tag(die)) && !dwarf_hasattr(die, DW_AT_declaration) &&
        ws_intern(&reader->defined_names, ws_str_of(name)) == reader->definitions.len)
        WS_PUSH(&reader->definitions, *die);
    return name;
}

static size_t read_dimensions(Dwarf_Die *array, uint64_t counts[MAX_DIMENSIONS])
{
    size_t rank = 0;
    WS_EACH_CHILD(range, array)
    {
        if (dwarf_tag(&range) != DW_TAG_subrange_type || rank == MAX_DIMENSIONS)
            continue;
        uint64_t *count = &counts[rank++];
        if (!ws_entry_number(&range, DW_AT_count, count))
            *count = ws_entry_number(&range, DW_AT_upper_bound, count) ? *count + 1 : 0;
    }
    return rank;
}

static void put_name(ws_type_reader *reader, ws_buf *out, Dwarf_Die *die, int depth)
{
    int tag = dwarf_tag(die);
    if (ws_entry_name(die) || is_record(tag) || tag == DW_TAG_enumeration_type ||
        depth == MAX_NAME_DEPTH) {
        ws_buf_put_text(out, ws_types_whole_name(reader, die));
        return;
    }
    Dwarf_Die inner;
    bool has_inner = ws_entry_follow(die, DW_AT_type, &inner);
    const char *qualifier = tag == DW_TAG_const_type      ? "const"
                            : tag == DW_TAG_volatile_type ? "volatile"
                                                          : NULL;
    bool follows = has_inner && dwarf_tag(&inner) == DW_TAG_pointer_type;
    if (qualifier && !follows)
        ws_buf_printf(out, "%s ", qualifier);
    if (has_inner)
        put_name(reader, out, &inner, depth + 1);
    else
        ws_buf_put_text(out, "void");
    if (qualifier && follows)
        ws_buf_put_text(out, qualifier);
    else if (tag == DW_TAG_pointer_type)
        ws_buf_put_text(out, follows ? "*" : " *");
    else if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
        ws_buf_put_text(out, tag == DW_TAG_reference_type ? " &" : " &&");
    else if (tag == DW_TAG_subroutine_type)
        ws_buf_put_text(out, " ()");
    uint64_t counts[MAX_DIMENSIONS];
    size_t rank = tag == DW_TAG_array_type ? read_dimensions(die, counts) : 0;
    for (size_t i = 0; i < rank; i++)
        ws_buf_printf(out, "[%" PRIu64 "]", counts[i]);
}

static const char *name_of(ws_type_reader *reader, Dwarf_Die *die)
{
    ws_buf text = {0};
    put_name(reader, &text, die, 0);
    return keep(reader, &text);
}

static ws_data_type *new_type(ws_type_reader *reader)
{
    ws_data_type *type = ws_alloc(1, sizeof *type);
    *type = void_type;
    WS_PUSH(&reader->types, type);
    return type;
}

/* The result is filled in once the queue comes to it. */
static const ws_data_type *request(ws_type_reader *reader, Dwarf_Die *owner)
{
    Dwarf_Die die;
    if (!ws_entry_follow(owner, DW_AT_type, &die))
        return &void_type;
    uint32_t index = ws_map_number(&reader->by_entry, (uintptr_t)die.addr, reader->types.len);
    if (index == reader->types.len)
        WS_PUSH(&reader->unread, (ws_unread_type){new_type(reader), die});
    return reader->types.items[index];
}

static ws_member read_member(ws_type_reader *reader, Dwarf_Die *die)
{
    const char *name = ws_entry_name(die);
    ws_member member = {name ? name : "", request(reader, die),
                        .is_base = dwarf_tag(die) == DW_TAG_inheritance};
    uint64_t bits, position = 0, unit;
    ws_entry_number(die, DW_AT_data_member_location, &member.offset);
    if (!ws_entry_number(die, DW_AT_bit_size, &bits) || bits > 64)
        return member;
    /* Before DWARF 4, the position counts from the highest bit of a storage unit. */
    if (!ws_entry_number(die, DW_AT_data_bit_offset, &position) &&
        ws_entry_number(die, DW_AT_bit_offset, &position) &&
        ws_entry_number(die, DW_AT_byte_size, &unit))
        position = unit * 8 - position - bits;
    member.offset += position / 8;
    member.bit_offset = position % 8;
    member.bit_size = (uint8_t)bits;
    return member;
}

static void read_variants(ws_type_reader *reader, ws_data_type *type, Dwarf_Die *part)
{
    Dwarf_Die tag;
    type->has_variants = true;
    if (ws_entry_follow(part, DW_AT_discr, &tag))
        type->tag = read_member(reader, &tag);
    WS_EACH_CHILD(variant, part)
    {
        Dwarf_Die field;
        if (dwarf_tag(&variant) != DW_TAG_variant || dwarf_child(&variant, &field) != 0)
            continue;
        ws_member member = read_member(reader, &field);
        member.has_value = ws_entry_number(&variant, DW_AT_discr_value, &member.value);
        WS_PUSH(&type->members, member);
    }
}

static void read_record(ws_type_reader *reader, ws_data_type *type, Dwarf_Die *die)
{
    if (dwarf_hasattr(die, DW_AT_declaration)) {
        uint32_t known = ws_interner_find(&reader->defined_names, ws_str_of(type->own_name));
        if (known == WS_NONE)
            return;
        *die = reader->definitions.items[known];
        ws_entry_number(die, DW_AT_byte_size, &type->size);
    }
    type->kind = WS_DATA_STRUCT;
    WS_EACH_CHILD(child, die)
    {
        int tag = dwarf_tag(&child);
        /* A static member is only declared here, and a virtual base has no fixed place. */
        if ((tag == DW_TAG_member && !dwarf_hasattr(&child, DW_AT_declaration)) ||
            (tag == DW_TAG_inheritance && !dwarf_hasattr(&child, DW_AT_virtuality)))
            WS_PUSH(&type->members, read_member(reader, &child));
        else if (tag == DW_TAG_variant_part)
            read_variants(reader, type, &child);
        else if (tag == DW_TAG_template_type_parameter && type->target == &void_type)
            type->target = request(reader, &child);
    }
}

static void read_base(ws_data_type *type, Dwarf_Die *die)
{
    uint64_t encoding = 0;
    ws_entry_number(die, DW_AT_encoding, &encoding);
    bool is_char = encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char ||
                   encoding == DW_ATE_UTF;
    type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    type->kind = encoding == DW_ATE_float                          ? WS_DATA_FLOAT
                 : encoding == DW_ATE_boolean                      ? WS_DATA_BOOL
                 : is_char                                         ? WS_DATA_CHAR
                 : encoding == DW_ATE_complex_float || !type->size ? WS_DATA_OPAQUE
                                                                   : WS_DATA_INTEGER;
}

static void read_enum(ws_data_type *type, Dwarf_Die *die)
{
    Dwarf_Die base;
    if (ws_entry_follow(die, DW_AT_type, &base) && dwarf_peel_type(&base, &base) == 0)
        read_base(type, &base);
    type->kind = WS_DATA_ENUM;
    WS_EACH_CHILD(child, die)
    {
        ws_member member = {ws_entry_name(&child), &void_type};
        if (member.name && ws_entry_number(&child, DW_AT_const_value, &member.value))
            WS_PUSH(&type->members, member);
    }
}

/* An array of several dimensions becomes an array of arrays. */
static void read_array(ws_type_reader *reader, ws_data_type *type, Dwarf_Die *die)
{
    uint64_t counts[MAX_DIMENSIONS] = {0};
    size_t rank = read_dimensions(die, counts);
    for (size_t i = 0;; i++) {
        type->kind = WS_DATA_ARRAY;
        type->count = counts[i];
        if (i + 1 >= rank)
            break;
        ws_data_type *row = new_type(reader);
        row->size = counts[i] ? type->size / counts[i] : 0;
        const char *first = strchr(type->own_name, '['), *rest = first ? strchr(first, ']') : NULL;
        ws_buf name = {0};
        if (rest)
            ws_buf_printf(&name, "%.*s%s", (int)(first - type->own_name), type->own_name, rest + 1);
        row->name = row->own_name = keep(reader, &name);
        type->target = row;
        type = row;
    }
    type->target = request(reader, die);
}

static void read_type(ws_type_reader *reader, ws_data_type *type, Dwarf_Die *die)
{
    type->name = name_of(reader, die);
    if (dwarf_peel_type(die, die) != 0)
        return;
    type->own_name = name_of(reader, die);
    if (dwarf_aggregate_size(die, &type->size) != 0)
        type->size = 0;
    int tag = dwarf_tag(die);
    type->is_reference = tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
    if (tag == DW_TAG_pointer_type || type->is_reference) {
        type->kind = WS_DATA_POINTER;
        type->is_reference |= type->own_name[0] == '&';
        type->target = request(reader, die);
    } else if (is_record(tag)) {
        read_record(reader, type, die);
    } else if (tag == DW_TAG_base_type) {
        read_base(type, die);
    } else if (tag == DW_TAG_enumeration_type) {
        read_enum(type, die);
    } else if (tag == DW_TAG_array_type) {
        read_array(reader, type, die);
    } else if (tag == DW_TAG_subroutine_type) {
        type->kind = WS_DATA_FUNCTION;
    }
}

const ws_data_type *ws_types_of(ws_type_reader *reader, Dwarf_Die *owner)
{
    const ws_data_type *type = request(reader, owner);
    while (reader->unread.len) {
        ws_unread_type next = WS_POP(&reader->unread);
        read_type(reader, next.type, &next.die);
    }
    return type;
}

void ws_types_free(ws_type_reader *reader)
{
    WS_EACH (type, &reader->types) {
        WS_FREE(&(*type)->members);
        free(*type);
    }
    WS_FREE(&reader->types);
    WS_FREE(&reader->unread);
    WS_FREE(&reader->definitions);
    ws_map_free(&reader->scopes);
    ws_map_free(&reader->by_entry);
    ws_interner_free(&reader->defined_names);
    ws_interner_free(&reader->texts);
}
