#include "symbols/variables/object.h"

#include <ctype.h>
#include <inttypes.h>

enum { MAX_DEPTH = 16, MAX_VISITS = 1 << 16 };

static const ws_data_type char_type = {WS_DATA_CHAR, "char", "char", 1, .target = &char_type};

ws_object ws_object_at(const ws_data_type *type, uint64_t address)
{
    return (ws_object){type, .in_memory = true, .address = address};
}

ws_object ws_object_holding(const ws_data_type *type, uint64_t bits)
{
    ws_object object = {type, .known = 0xff};
    memcpy(object.held, &bits, sizeof bits);
    return object;
}

ws_object ws_object_member(const ws_object *whole, const ws_member *member)
{
    ws_object part = {member->type,       whole->in_memory, whole->in_local,
                      member->bit_offset, member->bit_size, whole->address};
    part.uncertain = whole->uncertain;
    if (whole->in_memory) {
        part.address += member->offset;
    } else if (member->offset < WS_HELD_BYTES) {
        part.known = whole->known >> member->offset;
        memcpy(part.held, whole->held + member->offset, WS_HELD_BYTES - member->offset);
    }
    return part;
}

/* Rust calls a tuple's fields "__0" and so on. */
static const char *shown_name(const ws_member *member)
{
    const char *name = member->name;
    return name[0] == '_' && name[1] == '_' && isdigit((unsigned char)name[2]) ? name + 2 : name;
}

static bool find_field(const ws_object *whole, ws_str name, ws_object *field, int depth,
                       int *visits)
{
    if (whole->type->kind != WS_DATA_STRUCT || whole->type->has_variants || depth == MAX_DEPTH ||
        ++*visits > MAX_VISITS)
        return false;
    WS_EACH (member, &whole->type->members) {
        if (ws_str_is(name, shown_name(member))) {
            *field = ws_object_member(whole, member);
            return true;
        }
    }
    WS_EACH (member, &whole->type->members) {
        ws_object inner = ws_object_member(whole, member);
        if (!*member->name && find_field(&inner, name, field, depth + 1, visits))
            return true;
    }
    return false;
}

bool ws_object_field(const ws_object *whole, ws_str name, ws_object *field)
{
    int visits = 0;
    return find_field(whole, name, field, 0, &visits);
}

const uint8_t *ws_object_bytes(const ws_program_state *state, const ws_object *object,
                               uint64_t size)
{
    if (object->in_memory)
        return object->address < state->memory.len && size <= state->memory.len - object->address
                   ? state->memory.data + object->address
                   : NULL;
    uint64_t wanted = size < WS_HELD_BYTES ? (UINT64_C(1) << size) - 1 : UINT64_MAX;
    return size <= WS_HELD_BYTES && (object->known & wanted) == wanted ? object->held : NULL;
}

bool ws_object_bits(const ws_program_state *state, const ws_object *object, uint64_t *bits)
{
    unsigned width =
        object->bit_size ? object->bit_size : 8 * (unsigned)WS_MIN(object->type->size, 8);
    unsigned size = (object->bit_offset + width + 7) / 8;
    const uint8_t *bytes = ws_object_bytes(state, object, size);
    if (!bytes || !width)
        return false;
    unsigned __int128 wide = 0;
    memcpy(&wide, bytes, size);
    uint64_t top = (uint64_t)(wide >> object->bit_offset) << (64 - width);
    *bits =
        object->type->is_signed ? (uint64_t)((int64_t)top >> (64 - width)) : top >> (64 - width);
    return true;
}

/* ---- The standard libraries. Each of these is false for a type that is not its own. ---- */

static bool read_field(const ws_program_state *state, const ws_object *whole, const char *name,
                       ws_object *field, uint64_t *bits)
{
    return ws_object_field(whole, ws_str_of(name), field) && ws_object_bits(state, field, bits);
}

static bool is_named(const ws_object *object, const char *glob)
{
    return ws_str_glob(ws_str_of(glob), ws_str_of(object->type->own_name));
}

static bool set_list(ws_contents *out, bool is_text, const ws_data_type *element, uint64_t address,
                     uint64_t count)
{
    *out = (ws_contents){is_text ? WS_SHAPE_TEXT : WS_SHAPE_LIST, ws_object_at(element, address),
                         element, count};
    return true;
}

static bool see_slice(const ws_program_state *state, const ws_object *object, ws_contents *out)
{
    ws_object data, length;
    uint64_t address, count;
    bool is_view = is_named(object, "std::__?::basic_string_view<char,*");
    return object->type->members.len == 2 &&
           read_field(state, object, is_view ? "__data_" : "data_ptr", &data, &address) &&
           read_field(state, object, is_view ? "__size_" : "length", &length, &count) &&
           (is_view || strpbrk(object->type->own_name, "&*<")) &&
           set_list(out,
                    is_view || is_named(object, "&str") || is_named(object, "&mut str") ||
                        is_named(object, "alloc::boxed::Box<str*"),
                    data.type->target, address, count);
}

/* The wrappers around a Vec's pointer change between releases, but one leads to the next. */
static bool find_pointer(ws_object *object)
{
    for (int depth = 0; depth < MAX_DEPTH && object->type->kind == WS_DATA_STRUCT; depth++) {
        ws_object inner;
        if (!ws_object_field(object, ws_str_of("inner"), &inner) &&
            !ws_object_field(object, ws_str_of("ptr"), &inner) &&
            !ws_object_field(object, ws_str_of("pointer"), &inner))
            return false;
        *object = inner;
    }
    return object->type->kind == WS_DATA_POINTER;
}

static bool see_vec(const ws_program_state *state, const ws_object *object, ws_contents *out)
{
    ws_object vec = *object, field;
    uint64_t address, count;
    bool is_text = is_named(object, "alloc::string::String") &&
                   ws_object_field(object, ws_str_of("vec"), &vec);
    return is_named(&vec, "alloc::vec::Vec<*") && read_field(state, &vec, "len", &field, &count) &&
           ws_object_field(&vec, ws_str_of("buf"), &field) && find_pointer(&field) &&
           ws_object_bits(state, &field, &address) &&
           set_list(out, is_text, vec.type->target, address, count);
}

static bool see_vector(const ws_program_state *state, const ws_object *object, ws_contents *out)
{
    ws_object field;
    uint64_t begin, end;
    return is_named(object, "std::__?::vector<*") &&
           read_field(state, object, "__begin_", &field, &begin) &&
           read_field(state, object, "__end_", &field, &end) && field.type->target->size &&
           end >= begin &&
           set_list(out, false, field.type->target, begin,
                    (end - begin) / field.type->target->size);
}

/* Clang leaves this type's members out of the DWARF, so it is read by libc++'s two layouts for
 * wasm32. The namespace tells which. */
static bool see_string(const ws_program_state *state, const ws_object *object, ws_contents *out)
{
    uint32_t words[3];
    const uint8_t *bytes = ws_object_bytes(state, object, sizeof words);
    if (!bytes || !is_named(object, "std::__?::basic_string<char,*") ||
        (object->type->size && object->type->size != sizeof words))
        return false;
    memcpy(words, bytes, sizeof words);
    bool data_first = is_named(object, "std::__2*");
    if (data_first ? words[2] >> 31 : words[0] & 1)
        return set_list(out, true, &char_type, words[data_first ? 0 : 2], words[1]);
    ws_member text = {"", &char_type, !data_first};
    *out = (ws_contents){WS_SHAPE_TEXT, ws_object_member(object, &text), &char_type,
                         data_first ? bytes[sizeof words - 1] : bytes[0] >> 1};
    return true;
}

static ws_contents see_variant(const ws_program_state *state, const ws_object *object)
{
    const ws_data_type *type = object->type;
    uint64_t tag = 0, mask = UINT64_MAX;
    if (type->tag.type) {
        ws_object field = ws_object_member(object, &type->tag);
        if (!ws_object_bits(state, &field, &tag))
            return (ws_contents){0};
        mask >>= 64 - 8 * WS_MIN(WS_MAX(field.type->size, 1), 8);
    }
    const ws_member *chosen = NULL;
    WS_EACH (member, &type->members)
        if (member->has_value ? !((member->value ^ tag) & mask) : !chosen)
            chosen = member;
    if (!chosen)
        return (ws_contents){0};
    return (ws_contents){WS_SHAPE_RECORD, ws_object_member(object, chosen), NULL,
                         chosen->type->members.len, chosen->name};
}

ws_contents ws_object_contents(const ws_program_state *state, const ws_object *object)
{
    const ws_data_type *type = object->type;
    ws_contents out = {0};
    uint64_t address;
    if (type->kind == WS_DATA_ARRAY)
        return (ws_contents){WS_SHAPE_LIST, *object, type->target, type->count};
    if (type->kind == WS_DATA_POINTER && type->target->kind != WS_DATA_FUNCTION &&
        ws_object_bits(state, object, &address) && address)
        return (ws_contents){WS_SHAPE_POINTER, ws_object_at(type->target, address), NULL, 1};
    if (type->kind >= WS_DATA_FLOAT || see_string(state, object, &out) ||
        type->kind != WS_DATA_STRUCT || see_slice(state, object, &out) ||
        see_vec(state, object, &out) || see_vector(state, object, &out))
        return out;
    return type->has_variants ? see_variant(state, object)
                              : (ws_contents){WS_SHAPE_RECORD, *object, NULL, type->members.len};
}

ws_object ws_contents_part(const ws_contents *contents, uint64_t index)
{
    if (contents->shape == WS_SHAPE_POINTER)
        return contents->base;
    if (contents->shape == WS_SHAPE_RECORD)
        return ws_object_member(&contents->base, &contents->base.type->members.items[index]);
    return ws_object_member(&contents->base,
                            &(ws_member){"", contents->element, index * contents->element->size});
}

void ws_contents_put_label(ws_buf *out, const ws_contents *contents, uint64_t index)
{
    if (contents->shape == WS_SHAPE_RECORD) {
        const ws_member *member = &contents->base.type->members.items[index];
        if (*member->name)
            ws_buf_put_text(out, shown_name(member));
        else
            ws_buf_printf(out, "<%s>", member->is_base ? member->type->name : "anonymous");
    } else if (contents->shape == WS_SHAPE_POINTER) {
        ws_buf_put_u8(out, '*');
    } else {
        ws_buf_printf(out, "[%" PRIu64 "]", index);
    }
}

/* NULL unless exactly one holds all the bytes, which rules out most of a union's. */
static const ws_member *member_holding(const ws_data_type *type, uint64_t offset, uint64_t size)
{
    const ws_member *found = NULL;
    WS_EACH (member, &type->members) {
        if (offset < member->offset || offset - member->offset + size > member->type->size)
            continue;
        if (found)
            return NULL;
        found = member;
    }
    return found;
}

void ws_put_path(ws_buf *out, const ws_data_type *type, uint64_t offset, uint64_t size)
{
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        uint64_t stride = type->target->size;
        const ws_member *member = type->kind == WS_DATA_STRUCT && !type->has_variants
                                      ? member_holding(type, offset, size)
                                      : NULL;
        if (member) {
            if (*member->name)
                ws_buf_printf(out, ".%s", shown_name(member));
            offset -= member->offset;
            type = member->type;
        } else if (type->kind == WS_DATA_ARRAY && stride && offset % stride + size <= stride) {
            ws_buf_printf(out, "[%" PRIu64 "]", offset / stride);
            offset %= stride;
            type = type->target;
        } else {
            break;
        }
    }
    if (offset && type->kind < WS_DATA_FLOAT)
        ws_buf_printf(out, "+%" PRIu64, offset);
}
