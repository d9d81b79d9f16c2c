#include "symbols/dwarf.h"

#include <dwarf.h>
#include <gelf.h>
#include <inttypes.h>
#include <string.h>

#include "symbols/demangle.h"
#include "symbols/line_table.h"

enum { MAX_INLINE_DEPTH = 1024 };

/* A function, or one inlined call. */
typedef struct scope {
    uint8_t *entry;  /* Dwarf_Die.addr */
    uint64_t end;    /* of its code */
    uint32_t caller; /* the scope that it is inlined into, or WS_NONE */
    bool described;  /* the next three are filled in */
    const char *name;
    ws_source_line call, declared;
} scope;

typedef struct unit {
    Dwarf_Die die;
    uint8_t *end; /* of its entries */
    uint8_t address_size;
    bool has_lines, has_scopes; /* they have been read */
    ws_line_table *lines;       /* may be NULL */
    WS_VEC(scope) scopes;
    ws_ranges scope_ranges;
    WS_VEC(uint8_t *) dropped; /* the entries of functions that the linker dropped */
} unit;

struct ws_dwarf {
    Dwarf *dwarf;
    ws_line_sections sections;
    WS_VEC(unit) units;
    ws_ranges unit_ranges;
    WS_VEC(ws_line_table *) tables;
    ws_map table_by_offset, unit_by_cu, name_by_spelling;
    /* Entries may share lists and programs, so the work on them is bounded by the file's size. */
    size_t ranges_left, line_bytes_left;
    bool has_functions;
    ws_source_functions functions;
    ws_interner strings;
    ws_buf scratch;
    char *damage;
};

static void note_damage(ws_dwarf *d, const char *what, uint64_t offset, const char *why)
{
    if (!d->damage)
        d->damage = ws_format("the %s at 0x%" PRIx64 " cannot be read: %s", what, offset, why);
}

static void note_bad_entry(ws_dwarf *d, Dwarf_Die *die)
{
    note_damage(d, "entry", dwarf_dieoffset(die), dwarf_errmsg(-1));
}

/* libdw has decompressed them by now. */
static void find_sections(ws_dwarf *d)
{
    Elf *elf = dwarf_getelf(d->dwarf);
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        const char *kind = name ? strstr(name, "debug_") : NULL;
        Elf_Data *data = kind ? elf_getdata(section, NULL) : NULL;
        if (!data || !data->d_buf)
            continue;
        ws_bytes bytes = {data->d_buf, data->d_size};
        d->ranges_left += bytes.len;
        if (!strcmp(kind, "debug_line"))
            d->sections.line = bytes;
        else if (!strcmp(kind, "debug_line_str"))
            d->sections.line_str = bytes;
        else if (!strcmp(kind, "debug_str"))
            d->sections.str = bytes;
    }
    d->line_bytes_left = d->sections.line.len;
}

/* 0 if it is absent. */
static uint64_t number_of(Dwarf_Attribute *attribute)
{
    Dwarf_Word value;
    return dwarf_formudata(attribute, &value) == 0 ? value : 0;
}

static ws_line_table *lines_of(ws_dwarf *d, unit *u)
{
    Dwarf_Attribute attribute;
    if (u->has_lines)
        return u->lines;
    u->has_lines = true;
    if (!dwarf_attr(&u->die, DW_AT_stmt_list, &attribute))
        return NULL;
    Dwarf_Word offset;
    if (dwarf_formudata(&attribute, &offset) != 0) {
        note_bad_entry(d, &u->die);
        return NULL;
    }
    uint64_t *known = ws_map_find(&d->table_by_offset, offset);
    if (known)
        return u->lines = d->tables.items[*known];
    if (!d->line_bytes_left) {
        note_damage(d, "line table", offset, "a line table is missing, or overlaps another");
        return NULL;
    }
    u->lines = ws_alloc(1, sizeof *u->lines);
    *ws_map_at(&d->table_by_offset, offset, NULL) = d->tables.len;
    WS_PUSH(&d->tables, u->lines);
    const char *dir = dwarf_formstring(dwarf_attr(&u->die, DW_AT_comp_dir, &attribute));
    const char *fault = ws_line_table_read(u->lines, &d->sections, offset, dir);
    d->line_bytes_left -= WS_MIN(d->line_bytes_left, u->lines->size);
    if (fault)
        note_damage(d, "line table", offset, fault);
    return u->lines;
}

/* Returns whether the entry has any live code. */
static bool add_ranges(ws_dwarf *d, const unit *u, Dwarf_Die *die, uint32_t value, ws_ranges *to)
{
    size_t before = to->len;
    Dwarf_Addr base, low, high;
    ptrdiff_t at = 0;
    while (d->ranges_left && (at = dwarf_ranges(die, at, &base, &low, &high)) > 0) {
        d->ranges_left--;
        if (low < high && !ws_is_tombstone(low, u->address_size))
            WS_PUSH(to, (ws_range){low, high, value});
    }
    if (!d->ranges_left)
        note_damage(d, "entry", dwarf_dieoffset(die), "there are too many address ranges");
    else if (at < 0)
        note_bad_entry(d, die);
    return to->len > before;
}

static void add_unit(ws_dwarf *d, unit u)
{
    uint32_t index = (uint32_t)d->units.len;
    *ws_map_at(&d->unit_by_cu, (uintptr_t)u.die.cu, NULL) = index;
    if (dwarf_hasattr(&u.die, DW_AT_ranges) || dwarf_hasattr(&u.die, DW_AT_high_pc)) {
        add_ranges(d, &u, &u.die, index, &d->unit_ranges);
    } else if (dwarf_tag(&u.die) == DW_TAG_compile_unit) {
        /* A unit need not say what it covers, but its line table does. */
        size_t known = d->tables.len;
        if (lines_of(d, &u) && d->tables.len > known) {
            WS_EACH (sequence, &u.lines->sequences)
                WS_PUSH(&d->unit_ranges, (ws_range){sequence->low, sequence->high, index});
        }
    } else if (dwarf_tag(&u.die) == DW_TAG_invalid) {
        note_bad_entry(d, &u.die);
    }
    WS_PUSH(&d->units, u);
}

static void index_units(ws_dwarf *d)
{
    Dwarf_Off offset = 0, next;
    size_t header_size;
    unit u = {0};
    int status;
    while ((status = dwarf_nextcu(d->dwarf, offset, &next, &header_size, NULL, &u.address_size,
                                  NULL)) == 0) {
        if (!dwarf_offdie(d->dwarf, offset + header_size, &u.die) || next < offset + header_size) {
            status = -1;
            break;
        }
        /* libdw cuts a unit short at the end of its section, and so must we. */
        Dwarf_Die last;
        if (!dwarf_offdie(d->dwarf, next - 1, &last)) {
            status = -1;
            break;
        }
        u.end = (uint8_t *)u.die.addr + (next - offset - header_size);
        add_unit(d, u);
        offset = next;
    }
    if (status < 0)
        note_damage(d, "unit", offset, dwarf_errmsg(-1));
    ws_ranges_flatten(&d->unit_ranges);
}

ws_dwarf *ws_dwarf_new(Dwarf *dwarf)
{
    ws_dwarf *d = ws_alloc(1, sizeof *d);
    d->dwarf = dwarf;
    find_sections(d);
    index_units(d);
    return d;
}

void ws_dwarf_free(ws_dwarf *dwarf)
{
    if (!dwarf)
        return;
    WS_EACH (u, &dwarf->units) {
        WS_FREE(&u->scopes);
        WS_FREE(&u->scope_ranges);
        WS_FREE(&u->dropped);
    }
    WS_EACH (function, &dwarf->functions)
        WS_FREE(&function->lines);
    WS_FREE(&dwarf->functions);
    WS_EACH (table, &dwarf->tables) {
        ws_line_table_free(*table);
        free(*table);
    }
    WS_FREE(&dwarf->units);
    WS_FREE(&dwarf->unit_ranges);
    WS_FREE(&dwarf->tables);
    ws_map_free(&dwarf->table_by_offset);
    ws_map_free(&dwarf->unit_by_cu);
    ws_map_free(&dwarf->name_by_spelling);
    ws_interner_free(&dwarf->strings);
    ws_buf_free(&dwarf->scratch);
    free(dwarf->damage);
    free(dwarf);
}

static Dwarf_Die die_at(const unit *u, uint8_t *entry)
{
    return (Dwarf_Die){.addr = entry, .cu = u->die.cu};
}

/* Keeps an inlined call's ranges, from `first` on, within its caller, and gives where they end.
 * When Binaryen loses an end it writes one that wraps around, which would cover the rest of the
 * module. Such a range says nothing, so it is emptied. */
static uint64_t confine(unit *u, size_t first, uint64_t limit)
{
    uint64_t end = 0;
    for (size_t i = first; i < u->scope_ranges.len; i++) {
        ws_range *range = &u->scope_ranges.items[i];
        bool is_lost = ws_is_tombstone(range->high, u->address_size);
        range->high = is_lost ? 0 : WS_MIN(range->high, limit);
        end = WS_MAX(end, range->high);
    }
    return end ? end : limit;
}

/* Gives the scope that holds the entry's children: WS_NONE outside every live function. */
static uint32_t visit(ws_dwarf *d, unit *u, Dwarf_Die *die, uint32_t outer)
{
    int tag = dwarf_tag(die);
    bool is_inlined = tag == DW_TAG_inlined_subroutine && outer != WS_NONE;
    if (tag != DW_TAG_subprogram && !is_inlined)
        return outer;
    uint32_t index = (uint32_t)u->scopes.len;
    size_t first = u->scope_ranges.len;
    if (!add_ranges(d, u, die, index, &u->scope_ranges) && !is_inlined) {
        if (dwarf_hasattr(die, DW_AT_low_pc))
            WS_PUSH(&u->dropped, die->addr);
        return WS_NONE;
    }
    uint64_t end = confine(u, first, is_inlined ? u->scopes.items[outer].end : UINT64_MAX);
    WS_PUSH(&u->scopes, (scope){die->addr, end, is_inlined ? outer : WS_NONE});
    return index;
}

/* Reads the entries in file order. Asking libdw for the sibling of one with children would read
 * those again, at every level. */
static void read_scopes(ws_dwarf *d, unit *u)
{
    if (u->has_scopes)
        return;
    u->has_scopes = true;
    ws_u32_vec open = {0};
    WS_PUSH(&open, WS_NONE);
    for (uint8_t *at = u->die.addr; at && at < u->end && open.len;) {
        if (!*at) {
            open.len--;
            at++;
            continue;
        }
        Dwarf_Die die = die_at(u, at), next = {0};
        uint32_t inner = visit(d, u, &die, WS_LAST(&open));
        int status = dwarf_child(&die, &next);
        if (status == 0)
            WS_PUSH(&open, inner);
        else if (status > 0)
            status = dwarf_siblingof(&die, &next); /* at the last, it points at the list's end */
        if (status < 0)
            note_bad_entry(d, &die);
        at = status >= 0 && next.addr > die.addr ? next.addr : NULL;
    }
    WS_FREE(&open);
    ws_ranges_flatten(&u->scope_ranges);
}

static unit *unit_at(ws_dwarf *d, uint64_t address)
{
    const ws_range *range = ws_ranges_find(&d->unit_ranges, address);
    return range ? &d->units.items[range->value] : NULL;
}

static uint32_t scope_at(ws_dwarf *d, unit *u, uint64_t address)
{
    if (!u)
        return WS_NONE;
    read_scopes(d, u);
    const ws_range *range = ws_ranges_find(&u->scope_ranges, address);
    return range ? range->value : WS_NONE;
}

static const char *name_of(ws_dwarf *d, Dwarf_Die *die)
{
    static const unsigned kinds[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    Dwarf_Attribute attribute;
    const char *spelling = NULL;
    for (size_t i = 0; !spelling && i < WS_COUNT_OF(kinds); i++)
        spelling = dwarf_formstring(dwarf_attr_integrate(die, kinds[i], &attribute));
    if (!spelling)
        return NULL;
    bool added;
    uint64_t *id = ws_map_at(&d->name_by_spelling, (uintptr_t)spelling, &added);
    if (added) {
        d->scratch.len = 0;
        ws_demangle(&d->scratch, ws_str_of(spelling));
        *id = ws_intern(&d->strings, ws_str_of(ws_buf_text(&d->scratch)));
    }
    return d->strings.strings.items[*id].data;
}

/* The file is numbered by the unit that holds the attribute: after LTO, maybe not the entry's. */
static ws_source_line place_of(ws_dwarf *d, Dwarf_Die *die, const unsigned kinds[3])
{
    Dwarf_Attribute file, other;
    if (!dwarf_attr_integrate(die, kinds[0], &file))
        return (ws_source_line){0};
    const uint64_t *index = ws_map_find(&d->unit_by_cu, (uintptr_t)file.cu);
    ws_line_table *lines = index ? lines_of(d, &d->units.items[*index]) : NULL;
    ws_source_line place = {lines ? ws_line_table_path(lines, number_of(&file), &d->strings)
                                  : NULL};
    if (place.file) {
        place.line = (uint32_t)number_of(dwarf_attr_integrate(die, kinds[1], &other));
        place.column = (uint32_t)number_of(dwarf_attr_integrate(die, kinds[2], &other));
    }
    return place;
}

ws_source_line ws_dwarf_declaration(ws_dwarf *d, Dwarf_Die *die)
{
    static const unsigned declared[] = {DW_AT_decl_file, DW_AT_decl_line, DW_AT_decl_column};
    return place_of(d, die, declared);
}

static const scope *described(ws_dwarf *d, unit *u, uint32_t index)
{
    static const unsigned call[] = {DW_AT_call_file, DW_AT_call_line, DW_AT_call_column};
    scope *s = &u->scopes.items[index];
    if (!s->described) {
        Dwarf_Die die = die_at(u, s->entry);
        s->described = true;
        s->name = name_of(d, &die);
        s->call = place_of(d, &die, call);
        s->declared = ws_dwarf_declaration(d, &die);
    }
    return s;
}

const ws_ranges *ws_dwarf_ranges(const ws_dwarf *dwarf)
{
    return &dwarf->unit_ranges;
}

ws_source_line ws_dwarf_line(ws_dwarf *dwarf, uint64_t address)
{
    unit *u = unit_at(dwarf, address);
    ws_line_table *lines = u ? lines_of(dwarf, u) : NULL;
    const ws_line_row *row = lines ? ws_line_table_find(lines, address) : NULL;
    const char *file = row ? ws_line_table_path(lines, row->file, &dwarf->strings) : NULL;
    return file ? (ws_source_line){file, row->line, row->column} : (ws_source_line){0};
}

void ws_dwarf_frames(ws_dwarf *dwarf, uint64_t address, ws_source_frames *frames)
{
    unit *u = unit_at(dwarf, address);
    ws_source_line at = ws_dwarf_line(dwarf, address);
    frames->len = 0;
    for (uint32_t index = scope_at(dwarf, u, address); index != WS_NONE;) {
        if (frames->len == MAX_INLINE_DEPTH) {
            note_damage(dwarf, "unit", dwarf_dieoffset(&u->die),
                        "inlined calls are nested too deeply");
            break;
        }
        const scope *s = described(dwarf, u, index);
        WS_PUSH(frames, (ws_source_frame){s->name, at, s->declared});
        at = s->call;
        index = s->caller;
    }
    if (!frames->len)
        WS_PUSH(frames, (ws_source_frame){.at = at});
}

bool ws_dwarf_function_die(ws_dwarf *dwarf, uint64_t address, Dwarf_Die *die)
{
    unit *u = unit_at(dwarf, address);
    uint32_t index = scope_at(dwarf, u, address);
    for (size_t depth = 0; index != WS_NONE && depth < MAX_INLINE_DEPTH; depth++) {
        const scope *s = &u->scopes.items[index];
        if (s->caller == WS_NONE) {
            *die = die_at(u, s->entry);
            return true;
        }
        index = s->caller;
    }
    return false;
}

ws_source_frame ws_dwarf_function(ws_dwarf *dwarf, uint64_t address)
{
    Dwarf_Die die;
    if (!ws_dwarf_function_die(dwarf, address, &die))
        return (ws_source_frame){0};
    return (ws_source_frame){name_of(dwarf, &die), ws_dwarf_declaration(dwarf, &die)};
}

/* `seen` has the unit's functions so far: one that is inlined often is listed once. */
static void list_function(ws_dwarf *d, const unit *u, uint8_t *entry, bool dropped, ws_map *seen)
{
    Dwarf_Die die = die_at(u, entry);
    Dwarf_Attribute attribute;
    ws_source_function function = {
        name_of(d, &die), dwarf_formstring(dwarf_attr_integrate(&die, DW_AT_name, &attribute)),
        ws_dwarf_declaration(d, &die), dropped};
    uint64_t key[] = {(uintptr_t)function.name, (uintptr_t)function.declared.file,
                      function.declared.line, dropped};
    bool is_new;
    ws_map_at(seen, ws_hash(key, sizeof key, 0), &is_new);
    if (is_new && function.name && function.declared.line)
        WS_PUSH(&d->functions, function);
}

static int by_declaration(const void *left, const void *right)
{
    const ws_source_function *a = left, *b = right;
    int order = strcmp(a->declared.file, b->declared.file);
    order = order ? order : WS_ORDER(a->declared.line, b->declared.line);
    return order ? order : strcmp(a->name, b->name);
}

/* Dropped code has no addresses. So a sequence of rows goes to the last of these sorted functions
 * that is declared at or before its first row. */
static void give_dropped_lines(ws_dwarf *d, ws_line_table *table, ws_source_function *functions,
                               size_t count)
{
    ws_source_function *owner = NULL;
    WS_EACH (row, &table->dropped) {
        const char *file = ws_line_table_path(table, row->file, &d->strings);
        if (!row->address) {
            size_t before = !file ? 0
                                  : WS_COUNT_WHILE(each, functions, count,
                                                   each->declared.file == file
                                                       ? each->declared.line <= row->line
                                                       : strcmp(each->declared.file, file) < 0);
            owner = before ? &functions[before - 1] : NULL;
            if (owner && (owner->declared.file != file || owner->lines.len))
                owner = NULL;
        }
        if (owner && file == owner->declared.file && row->line >= owner->declared.line)
            WS_PUSH(&owner->lines, row->line);
    }
}

static void list_functions(ws_dwarf *d, unit *u)
{
    ws_map seen = {0};
    read_scopes(d, u);
    WS_EACH (each, &u->scopes)
        list_function(d, u, each->entry, false, &seen);
    size_t first = d->functions.len;
    WS_EACH (entry, &u->dropped)
        list_function(d, u, *entry, true, &seen);
    size_t count = d->functions.len - first;
    if (count && lines_of(d, u)) {
        qsort(d->functions.items + first, count, sizeof *d->functions.items, by_declaration);
        give_dropped_lines(d, u->lines, d->functions.items + first, count);
        u->lines->dropped.len = 0; /* another unit may share the table */
    }
    ws_map_free(&seen);
}

const ws_source_functions *ws_dwarf_functions(ws_dwarf *dwarf)
{
    for (size_t i = 0; !dwarf->has_functions && i < dwarf->units.len; i++)
        list_functions(dwarf, &dwarf->units.items[i]);
    dwarf->has_functions = true;
    return &dwarf->functions;
}

const char *ws_dwarf_damage(const ws_dwarf *dwarf)
{
    return dwarf->damage;
}
