#include "symbols/variables/variables.h"

#include "symbols/variables/entries.h"
#include "symbols/variables/location.h"
#include "symbols/variables/storage.h"
#include "symbols/variables/stored.h"

/* A variable that lasts for the whole run. */
typedef struct static_variable {
    Dwarf_Die die;
    const char *name; /* with its scopes */
    bool in_function;
} static_variable;

struct ws_variables {
    const ws_wasm_dwarf *dwarf;
    ws_bytes old_lists, lists, addresses;
    ws_type_reader types;
    WS_VEC(static_variable) statics;
    WS_VEC(Dwarf_Die) literals; /* statics without a name */
    ws_ranges places;           /* of the statics */
    size_t visits_left;         /* damaged entries may share their children */
};

/* libdw would check these offsets against sections that it has not been given. */
static ws_cursor raw_value(const Dwarf_Attribute *attribute)
{
    return ws_cursor_of((ws_bytes){attribute->valp, WS_LEB_MAX}, 0);
}

static ws_bytes from_offset(ws_bytes section, uint64_t offset)
{
    return offset < section.len ? (ws_bytes){section.data + offset, section.len - offset}
                                : (ws_bytes){0};
}

static ws_bytes part_for_unit(ws_bytes section, Dwarf_Die *unit, unsigned base)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(unit, base, &attribute))
        return (ws_bytes){0};
    ws_cursor value = raw_value(&attribute);
    return from_offset(section, ws_cursor_u32(&value));
}

static ws_bytes block_of(Dwarf_Attribute *attribute)
{
    Dwarf_Block block;
    return dwarf_formblock(attribute, &block) == 0 ? (ws_bytes){block.data, block.length}
                                                   : (ws_bytes){0};
}

static ws_whereabouts search(const ws_variables *v, Dwarf_Attribute *location, uint64_t address,
                             ws_whereabouts where)
{
    where.expression = block_of(location);
    Dwarf_Die unit;
    Dwarf_Half version;
    if (!dwarf_cu_die(location->cu, &unit, &version, NULL, &where.address_size, NULL, NULL, NULL))
        return (ws_whereabouts){0};
    where.addresses = part_for_unit(v->addresses, &unit, DW_AT_addr_base);
    ws_cursor value = raw_value(location);
    ws_bytes list;
    if (location->form == DW_FORM_loclistx) {
        ws_bytes table = part_for_unit(v->lists, &unit, DW_AT_loclists_base);
        ws_cursor entry = ws_cursor_of(from_offset(table, 4 * ws_cursor_uleb(&value)), 0);
        list = from_offset(table, ws_cursor_u32(&entry));
    } else if (location->form == DW_FORM_sec_offset || location->form == DW_FORM_data4) {
        list = from_offset(version < 5 ? v->old_lists : v->lists, ws_cursor_u32(&value));
    } else {
        return where;
    }
    Dwarf_Addr base = 0;
    dwarf_lowpc(&unit, &base);
    ws_location_in_list(&where, list, version, base, address);
    return where;
}

static ws_whereabouts whereabouts(const ws_variables *v, Dwarf_Attribute *location,
                                  uint64_t address)
{
    return search(v, location, address, (ws_whereabouts){0});
}

static ws_object object_of(const ws_scope *scope, Dwarf_Die *die, ws_bytes frame_base)
{
    const ws_data_type *type = ws_types_of(&scope->variables->types, die);
    Dwarf_Attribute attribute;
    uint64_t constant;
    if (dwarf_attr_integrate(die, DW_AT_location, &attribute)) {
        ws_whereabouts where = whereabouts(scope->variables, &attribute, scope->address);
        where.frame_base = frame_base;
        if (block_of(&attribute).len && !scope->inlined &&
            dwarf_tag(die) == DW_TAG_formal_parameter)
            where.age = INT32_MAX;
        return ws_locate(&where, type, &scope->state);
    }
    if (ws_entry_number(die, DW_AT_const_value, &constant))
        return ws_object_holding(type, constant);
    ws_object object = {type};
    ws_bytes bytes = block_of(dwarf_attr_integrate(die, DW_AT_const_value, &attribute));
    for (size_t i = 0; i < WS_MIN(bytes.len, WS_HELD_BYTES); i++) {
        object.held[i] = bytes.data[i];
        object.known |= UINT64_C(1) << i;
    }
    return object;
}

/* ---- Static variables. ---- */

/* Its address may be relative to a global, for a thread's own or position-independent data. */
static bool is_static(Dwarf_Die *die, bool in_function)
{
    Dwarf_Attribute attribute;
    ws_bytes location = block_of(dwarf_attr(die, DW_AT_location, &attribute));
    if (!in_function)
        return location.len || dwarf_hasattr(die, DW_AT_const_value);
    return location.len && (location.data[0] == DW_OP_addr || location.data[0] == DW_OP_addrx) &&
           location.data[location.len - 1] != DW_OP_stack_value;
}

static void index_entries(ws_variables *v, Dwarf_Die *parent, const char *scopes, bool in_function,
                          int depth)
{
    WS_EACH_CHILD(die, parent)
    {
        int tag = dwarf_tag(&die);
        if (!v->visits_left || depth == WS_MAX_NESTING)
            return;
        v->visits_left--;
        bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
        bool is_scope = tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
                        tag == DW_TAG_class_type || tag == DW_TAG_union_type;
        bool is_data = tag == DW_TAG_variable && is_static(&die, in_function);
        if (!is_code && !is_scope && !is_data && tag != DW_TAG_typedef &&
            tag != DW_TAG_enumeration_type && tag != DW_TAG_member)
            continue;
        if (tag == DW_TAG_member && !dwarf_hasattr(&die, DW_AT_declaration))
            continue;
        const char *name = ws_entry_name(&die) ? ws_types_declare(&v->types, &die, scopes) : NULL;
        if (is_data && name)
            WS_PUSH(&v->statics, (static_variable){die, name, in_function});
        else if (is_data)
            WS_PUSH(&v->literals, die);
        if ((is_code || is_scope) && dwarf_haschildren(&die) > 0) {
            char *inner = name ? ws_format("%s::", name) : ws_strdup(scopes);
            index_entries(v, &die, inner, in_function || is_code, depth + 1);
            free(inner);
        }
    }
}

static void place_statics(ws_variables *v)
{
    WS_EACH (each, &v->statics) {
        Dwarf_Die other;
        Dwarf_Attribute attribute;
        Dwarf_Word size;
        if (ws_entry_follow(&each->die, DW_AT_specification, &other))
            each->name = ws_types_whole_name(&v->types, &other);
        if (!dwarf_attr(&each->die, DW_AT_location, &attribute) ||
            !ws_entry_follow(&each->die, DW_AT_type, &other) ||
            dwarf_aggregate_size(&other, &size) != 0)
            continue;
        ws_whereabouts where = whereabouts(v, &attribute, UINT64_MAX);
        ws_object object = ws_locate(&where, &(ws_data_type){0}, &(ws_program_state){0});
        if (object.in_memory && object.address && object.address + size > object.address)
            WS_PUSH(&v->places, (ws_range){object.address, object.address + size,
                                           (uint32_t)(each - v->statics.items)});
    }
    ws_ranges_flatten(&v->places);
}

ws_variables *ws_variables_new(const ws_wasm_dwarf *dwarf)
{
    ws_variables *v = ws_alloc(1, sizeof *v);
    v->dwarf = dwarf;
    v->old_lists = ws_wasm_file_section(dwarf->file, WS_SECTION_CUSTOM, ".debug_loc");
    v->lists = ws_wasm_file_section(dwarf->file, WS_SECTION_CUSTOM, ".debug_loclists");
    v->addresses = ws_wasm_file_section(dwarf->file, WS_SECTION_CUSTOM, ".debug_addr");
    v->visits_left = dwarf->image.len;
    Dwarf_Off next;
    size_t header;
    Dwarf_Die unit;
    for (Dwarf_Off at = 0; dwarf_nextcu(dwarf->dwarf, at, &next, &header, NULL, NULL, NULL) == 0 &&
                           next > at && dwarf_offdie(dwarf->dwarf, at + header, &unit);
         at = next)
        index_entries(v, &unit, "", false, 0);
    place_statics(v);
    return v;
}

void ws_variables_free(ws_variables *variables)
{
    if (!variables)
        return;
    ws_types_free(&variables->types);
    WS_FREE(&variables->statics);
    WS_FREE(&variables->literals);
    WS_FREE(&variables->places);
    free(variables);
}

bool ws_variables_put_name(ws_variables *variables, ws_buf *out, uint64_t address, uint64_t size)
{
    const ws_range *place = variables ? ws_ranges_find(&variables->places, address) : NULL;
    if (!place)
        return false;
    static_variable *found = &variables->statics.items[place->value];
    ws_object object = object_of(&(ws_scope){variables, UINT64_MAX}, &found->die, (ws_bytes){0});
    ws_buf_put_text(out, found->name);
    ws_put_path(out, object.type, address - object.address, size);
    return true;
}

static void list_static(ws_variables *v, Dwarf_Die *die, ws_stored_vec *out)
{
    Dwarf_Attribute attribute;
    /* Clang describes a vtable as one pointer. */
    if (dwarf_hasattr_integrate(die, DW_AT_artificial) ||
        !dwarf_attr(die, DW_AT_location, &attribute))
        return;
    ws_whereabouts where = whereabouts(v, &attribute, UINT64_MAX);
    ws_object object = ws_locate(&where, &(ws_data_type){0}, &(ws_program_state){0});
    ws_stored stored;
    if (object.in_memory && object.address && ws_describe_stored(v->dwarf, die, &stored)) {
        stored.address = object.address;
        WS_PUSH(out, stored);
    }
}

void ws_list_statics(ws_variables *variables, ws_stored_vec *out)
{
    WS_EACH (each, &variables->statics)
        list_static(variables, &each->die, out);
    WS_EACH (die, &variables->literals)
        list_static(variables, die, out);
}

static void search_list(const ws_variables *v, Dwarf_Attribute *location, ws_whereabouts test)
{
    search(v, location, 0, test);
}

void ws_list_frame(const ws_scope *scope, ws_frame_storage *out)
{
    ws_read_frame(scope->variables->dwarf, scope, search_list, out);
}

/* ---- Frames. ---- */

static bool function_of(const ws_scope *scope, Dwarf_Die *function)
{
    return scope->variables &&
           ws_dwarf_function_die(scope->variables->dwarf->index, scope->address, function);
}

/* Moves to the child of that kind which holds the address. */
static bool descend(Dwarf_Die *die, int tag, uint64_t address)
{
    WS_EACH_CHILD(child, die)
    {
        if (dwarf_tag(&child) == tag && dwarf_haspc(&child, address) > 0) {
            *die = child;
            return true;
        }
    }
    return false;
}

static void add_variables(const ws_scope *scope, Dwarf_Die *block, int tag, ws_bytes frame_base,
                          ws_variable_vec *out)
{
    WS_EACH_CHILD(die, block)
    {
        const char *name = dwarf_tag(&die) == tag ? ws_entry_name(&die) : NULL;
        if (name && !dwarf_hasattr(&die, DW_AT_declaration))
            WS_PUSH(out, (ws_variable){name, tag == DW_TAG_formal_parameter,
                                       object_of(scope, &die, frame_base)});
    }
}

void ws_scope_locals(const ws_scope *scope, ws_variable_vec *out)
{
    Dwarf_Die block;
    Dwarf_Attribute attribute;
    out->len = 0;
    if (!function_of(scope, &block))
        return;
    ws_bytes frame_base = block_of(dwarf_attr(&block, DW_AT_frame_base, &attribute));
    for (uint32_t level = 0, depth = 0; level <= scope->inlined && depth < 8 * WS_MAX_NESTING;
         depth++) {
        if (level == scope->inlined) {
            add_variables(scope, &block, DW_TAG_formal_parameter, frame_base, out);
            add_variables(scope, &block, DW_TAG_variable, frame_base, out);
        }
        if (descend(&block, DW_TAG_inlined_subroutine, scope->address))
            level++;
        else if (!descend(&block, DW_TAG_lexical_block, scope->address))
            break;
    }
}

void ws_scope_statics(const ws_scope *scope, ws_variable_vec *out)
{
    Dwarf_Die function;
    out->len = 0;
    if (!function_of(scope, &function))
        return;
    WS_EACH (each, &scope->variables->statics)
        if (each->die.cu == function.cu && !each->in_function)
            WS_PUSH(out,
                    (ws_variable){each->name, false, object_of(scope, &each->die, (ws_bytes){0})});
}

static bool find_local(const ws_scope *scope, ws_str name, ws_object *object, bool *is_local)
{
    ws_variable_vec locals = {0};
    ws_scope_locals(scope, &locals);
    WS_EACH (local, &locals) {
        if (ws_str_is(name, local->name)) {
            *object = local->object;
            *is_local = true;
        }
    }
    bool found = *is_local;
    if (!found && locals.len && strcmp(locals.items[0].name, "this") == 0) {
        ws_contents self = ws_object_contents(&scope->state, &locals.items[0].object);
        found = self.shape == WS_SHAPE_POINTER && ws_object_field(&self.base, name, object);
    }
    WS_FREE(&locals);
    return found;
}

static bool ends_with_name(const char *whole, ws_str name)
{
    size_t len = strlen(whole);
    return len >= name.len && memcmp(whole + len - name.len, name.data, name.len) == 0 &&
           (len == name.len || whole[len - name.len - 1] == ':');
}

static bool find_static(const ws_scope *scope, ws_str name, ws_object *object, ws_error *err)
{
    Dwarf_Die function = {0};
    function_of(scope, &function);
    const char *best = NULL, *rival = NULL;
    int best_rank = -1;
    WS_EACH (each, &scope->variables->statics) {
        if (!ends_with_name(each->name, name))
            continue;
        ws_object found = object_of(scope, &each->die, (ws_bytes){0});
        int rank = 8 * (each->die.cu == function.cu && !each->in_function) +
                   4 * (found.in_memory || found.known) + 2 * ws_str_is(name, each->name) +
                   dwarf_hasattr_integrate(&each->die, DW_AT_external);
        if (rank == best_rank && found.in_memory && found.address != object->address)
            rival = each->name;
        if (rank <= best_rank)
            continue;
        *object = found;
        best = each->name;
        best_rank = rank;
        rival = NULL;
    }
    if (rival)
        return ws_fail(err, "several variables are named `%.*s`, such as %s and %s",
                       WS_STR_ARGS(name), best, rival) ||
               ws_advise(err, "name its scope too, or ask at a step in its file");
    return best || ws_fail(err, "there is no variable `%.*s` here", WS_STR_ARGS(name));
}

bool ws_scope_find(const ws_scope *scope, ws_str name, ws_object *object, bool *is_local,
                   ws_error *err)
{
    *is_local = false;
    if (!scope->variables)
        return ws_fail(err, "the module has no DWARF, so `%.*s` cannot be found",
                       WS_STR_ARGS(name)) ||
               ws_advise(err, "build it with -g, or give its unstripped twin to --symbols");
    return find_local(scope, name, object, is_local) || find_static(scope, name, object, err);
}
