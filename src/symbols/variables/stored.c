#include "symbols/variables/stored.h"

#include "base/cursor.h"
#include "symbols/variables/entries.h"

enum { OP_WASM_LOCATION = 0xed, IN_LOCAL = 0, MOST_VISITS = 1 << 20 };

static bool type_of(Dwarf_Die *owner, Dwarf_Die *type)
{
    return ws_entry_follow(owner, DW_AT_type, type) && dwarf_peel_type(type, type) == 0;
}

static bool is_record(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_open_ended(Dwarf_Die *type)
{
    bool open = false;
    WS_EACH_CHILD(member, type)
    {
        Dwarf_Die own;
        Dwarf_Word size;
        if (dwarf_tag(&member) == DW_TAG_member)
            open = type_of(&member, &own) && dwarf_tag(&own) == DW_TAG_array_type &&
                   (dwarf_aggregate_size(&own, &size) != 0 || !size);
    }
    return open;
}

bool ws_describe_stored(const ws_wasm_dwarf *dwarf, Dwarf_Die *die, ws_stored *out)
{
    *out = (ws_stored){ws_entry_name(die), ws_dwarf_declaration(dwarf->index, die)};
    Dwarf_Die type;
    Dwarf_Word size;
    if (!type_of(die, &type))
        return false;
    out->shape = dwarf_tag(&type) == DW_TAG_array_type ? WS_STORED_ARRAY
                 : is_record(&type)                    ? WS_STORED_RECORD
                                                       : WS_STORED_SCALAR;
    out->open_ended = out->shape == WS_STORED_RECORD && is_open_ended(&type);
    if (dwarf_aggregate_size(&type, &size) != 0)
        return false;
    out->size = size;
    return size != 0;
}

static ws_cursor expression_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    if (dwarf_formblock(dwarf_attr(die, name, &attribute), &block) != 0)
        return ws_cursor_of((ws_bytes){0}, 0);
    return ws_cursor_of((ws_bytes){block.data, block.length}, 0);
}

typedef struct walk {
    const ws_wasm_dwarf *dwarf;
    const ws_variables *variables;
    ws_list_searcher *search;
    ws_frame_storage *out;
    size_t visits; /* damaged entries may share their children */
} walk;

static void add_ranges(ws_frame_storage *out, Dwarf_Die *block, ws_stored *variable)
{
    Dwarf_Addr base, low, high;
    variable->first_range = (uint32_t)(out->ranges.len / 2);
    for (ptrdiff_t at = 0; (at = dwarf_ranges(block, at, &base, &low, &high)) > 0;) {
        WS_PUSH(&out->ranges, low);
        WS_PUSH(&out->ranges, high);
        variable->range_count++;
    }
}

typedef struct frame_place {
    uint32_t base_local;
    int64_t offset; /* negative until it is found */
} frame_place;

/* Whether the expression is the frame's base plus a constant, and nothing more. */
static bool read_place(ws_bytes expression, void *context)
{
    frame_place *place = context;
    ws_cursor c = ws_cursor_of(expression, 0);
    uint8_t op = ws_cursor_u8(&c);
    int64_t offset = -1;
    if (op == DW_OP_fbreg)
        offset = ws_cursor_sleb(&c);
    else if (op == OP_WASM_LOCATION && ws_cursor_u8(&c) == IN_LOCAL &&
             ws_cursor_uleb32(&c) == place->base_local)
        offset = !ws_cursor_left(&c)                     ? 0
                 : ws_cursor_u8(&c) == DW_OP_plus_uconst ? (int64_t)ws_cursor_uleb32(&c)
                                                         : -1;
    place->offset = c.error || ws_cursor_left(&c) ? -1 : offset;
    return place->offset >= 0;
}

/* An optimiser may describe a variable by its value for a while, and by its slot for the rest. */
static int64_t offset_in_frame(const walk *w, Dwarf_Die *die)
{
    frame_place place = {w->out->base_local, -1};
    Dwarf_Attribute location;
    ws_cursor single = expression_of(die, DW_AT_location);
    if (single.len)
        read_place((ws_bytes){single.data, single.len}, &place);
    else if (dwarf_tag(die) == DW_TAG_variable && dwarf_attr(die, DW_AT_location, &location))
        w->search(w->variables, &location,
                  (ws_whereabouts){.wanted = read_place, .context = &place});
    return place.offset;
}

static void add_variable(walk *w, Dwarf_Die *die, Dwarf_Die *block, uint32_t inlined)
{
    w->out->has_variables = true;
    int64_t offset = offset_in_frame(w, die);
    if (offset < 0 && dwarf_tag(die) != DW_TAG_variable)
        return;
    ws_stored variable;
    if (!ws_describe_stored(w->dwarf, die, &variable) || offset < 0) {
        if (variable.name)
            WS_PUSH(&w->out->unplaced, variable);
        return;
    }
    variable.address = (uint64_t)offset;
    variable.inlined = inlined;
    if (dwarf_tag(block) != DW_TAG_subprogram)
        add_ranges(w->out, block, &variable);
    WS_PUSH(&w->out->variables, variable);
}

static void add_block(walk *w, Dwarf_Die *block, uint32_t inlined, int depth)
{
    WS_EACH_CHILD(die, block)
    {
        int tag = dwarf_tag(&die);
        if (++w->visits > MOST_VISITS || depth == WS_MAX_NESTING)
            return;
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_variable(w, &die, block, inlined);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
            add_block(w, &die, inlined + (tag == DW_TAG_inlined_subroutine), depth + 1);
    }
}

void ws_read_frame(const ws_wasm_dwarf *dwarf, const ws_scope *scope, ws_list_searcher *search,
                   ws_frame_storage *out)
{
    out->variables.len = out->unplaced.len = out->ranges.len = 0;
    out->base_local = WS_NONE;
    out->has_variables = false;
    Dwarf_Die function, unit;
    out->described = ws_dwarf_function_die(dwarf->index, scope->address, &function);
    if (!out->described)
        return;
    out->is_rust =
        dwarf_diecu(&function, &unit, NULL, NULL) && dwarf_srclang(&unit) == DW_LANG_Rust;
    ws_cursor base = expression_of(&function, DW_AT_frame_base);
    uint8_t op = ws_cursor_u8(&base);
    if (op == OP_WASM_LOCATION && ws_cursor_u8(&base) == IN_LOCAL)
        out->base_local = ws_cursor_uleb32(&base);
    add_block(&(walk){dwarf, scope->variables, search, out}, &function, 0, 0);
}
