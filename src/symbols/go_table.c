/* The layouts are those of Go's runtime/symtab.go, with words of 8 bytes. */
#include "symbols/go_table.h"

#include <string.h>

#include "base/cursor.h"

enum { WORD = WS_GO_WORD, MAX_DATA = 1 << 30, MAX_INLINE_DEPTH = 256, MAX_NAME = 1 << 16 };
/* Words of the header. */
enum { FUNC_COUNT = 1, NAMES = 4, UNITS, FILES, VALUES, FUNCS };
/* Offsets in a function's record. */
enum {
    NAME = 4,
    PC_SP = 16,
    PC_FILE = 20,
    PC_LINE = 24,
    PCDATA_COUNT = 28,
    UNIT = 32,
    START_LINE = 36
};
enum { PCDATA_INLINED = 2, FUNCDATA_INLINED = 3, DATA_WORD = 26 };
enum { TYPE_FLAGS = 20, TYPE_NAME = 40, HAS_EXTRA_STAR = 2 };

/* What differs between releases. */
typedef struct layout {
    uint32_t magic;
    uint32_t record_size;             /* of a function; the last byte counts its funcdata */
    uint32_t types_word, gofunc_word; /* in moduledata */
    uint32_t call_size, call_name, call_parent, call_start; /* an inlined call; 0 if it lacks one */
} layout;

static const layout layouts[] = {
    {0xfffffff0, 40, 35, 38, 20, 12, 16, 0}, /* Go 1.18 and 1.19 */
    {0xfffffff1, 44, 37, 40, 16, 4, 8, 12},
};

typedef struct function {
    uint64_t record; /* an address, or 0 */
    uint32_t number, frame_size;
    ws_go_role role;
} function;

struct ws_go_table {
    const ws_module *module;
    const layout *layout;
    uint8_t *memory;
    uint64_t size;
    uint64_t header, moduledata; /* addresses */
    const ws_elem *slots;
    function *funcs; /* for each function of the module */
    ws_interner strings;
    ws_map string_at;
    ws_map func_named; /* by the hash of a name; on first use */
    bool has_functions;
    ws_source_functions functions;
};

/* 0 outside the data. */
static uint64_t load(const ws_go_table *t, uint64_t address, size_t size)
{
    uint64_t value = 0;
    if (address < t->size && size <= t->size - address)
        memcpy(&value, t->memory + address, size);
    return value;
}

static uint32_t load32(const ws_go_table *t, uint64_t address)
{
    return (uint32_t)load(t, address, sizeof(uint32_t));
}

static uint64_t word(const ws_go_table *t, uint64_t base, uint64_t index)
{
    return base ? load(t, base + index * WORD, WORD) : 0;
}

static uint64_t part(const ws_go_table *t, uint64_t index)
{
    return t->header + word(t, t->header, index);
}

static ws_cursor cursor_at(const ws_go_table *t, uint64_t address)
{
    address = WS_MIN(address, t->size);
    return ws_cursor_of((ws_bytes){t->memory + address, t->size - address}, 0);
}

static ws_str text_at(const ws_go_table *t, uint64_t address)
{
    ws_cursor c = cursor_at(t, address);
    return (ws_str){(const char *)c.data,
                    strnlen((const char *)c.data, WS_MIN(c.len, (size_t)MAX_NAME))};
}

static const char *keep_text(ws_go_table *t, uint64_t address)
{
    bool added;
    uint64_t *id = ws_map_at(&t->string_at, address, &added);
    if (added)
        *id = ws_intern(&t->strings, text_at(t, address));
    return t->strings.strings.items[*id].data;
}

static bool constant_offset(const ws_module *module, ws_span init, uint64_t *offset)
{
    uint32_t global = WS_NONE;
    return init.size && ws_module_eval(module, init, offset, &global) && global == WS_NONE;
}

static const ws_elem *function_table(const ws_module *module)
{
    WS_EACH (elem, &module->elems) {
        uint64_t offset;
        if (constant_offset(module, elem->offset, &offset) && offset == WS_GO_FIRST_SLOT)
            return elem;
    }
    return NULL;
}

static void load_memory(ws_go_table *t)
{
    for (int copies = 0; copies < 2; copies++) {
        t->memory = copies ? ws_alloc(t->size + 1, 1) : NULL;
        WS_EACH (data, &t->module->datas) {
            uint64_t at;
            if (!constant_offset(t->module, data->offset, &at) || at > MAX_DATA || data->memory)
                continue;
            t->size = WS_MAX(t->size, at + data->bytes.size);
            if (copies)
                memcpy(t->memory + at, t->module->bytes.data + data->bytes.offset,
                       data->bytes.size);
        }
    }
}

/* The run-time's `moduledata` starts with the addresses of the header and of the names. A program
 * may hold other tables, as data. */
static bool find_header(ws_go_table *t)
{
    const uint64_t sizes = 0x08010000; /* two zeros, an instruction's, and a word's */
    for (uint64_t at = WORD; at + WORD <= t->size; at += WORD) {
        uint64_t header = load(t, at, WORD),
                 first = header % sizeof(uint32_t) ? 0 : word(t, header, 0);
        for (size_t i = 0; first >> 32 == sizes && i < WS_COUNT_OF(layouts); i++) {
            if ((uint32_t)first == layouts[i].magic &&
                word(t, at, 1) == header + word(t, header, NAMES)) {
                t->layout = &layouts[i];
                t->header = header;
                t->moduledata = at;
                return true;
            }
        }
    }
    return false;
}

/* A table from pc to a value: pairs of a change in the value, and how many pcs then have it. */
typedef struct run {
    ws_cursor c;
    uint32_t value; /* starts at -1 */
    uint64_t end;   /* the pc after those that have it */
} run;

static run first_run(const ws_go_table *t, uint64_t field)
{
    uint32_t offset = load32(t, field);
    return (run){cursor_at(t, offset ? part(t, VALUES) + offset : t->size), WS_NONE};
}

static bool next_run(run *r)
{
    uint32_t change = ws_cursor_uleb32(&r->c);
    if (r->c.error || (!change && r->end))
        return false;
    r->value += change & 1 ? ~(change >> 1) : change >> 1;
    r->end += ws_cursor_uleb32(&r->c);
    return r->end && r->end <= UINT16_MAX + 1;
}

/* WS_NONE where there is none. */
static uint32_t value_at(const ws_go_table *t, uint64_t field, uint32_t pc)
{
    for (run r = first_run(t, field); next_run(&r);) {
        if (pc < r.end)
            return r.value;
    }
    return WS_NONE;
}

static uint32_t largest_frame(const ws_go_table *t, uint64_t record)
{
    int32_t size = 0;
    for (run r = first_run(t, record + PC_SP); next_run(&r);)
        size = WS_MAX(size, (int32_t)r.value);
    return (uint32_t)size;
}

static ws_go_role find_role(const ws_go_table *t, uint32_t func)
{
    static const struct {
        const char *glob;
        ws_go_role role;
    } named[] = {
        {WS_GO_LOOP_NAME "*", WS_GO_LOOP},  {"_rt0_wasm_*", WS_GO_ENTRY},
        {"wasm_export_run", WS_GO_ENTRY},   {"wasm_export_resume", WS_GO_ENTRY},
        {"runtime.goexit", WS_GO_BOTTOM},   {"runtime.mstart", WS_GO_BOTTOM},
        {"runtime.mcall", WS_GO_SWITCHES},  {"runtime.systemstack", WS_GO_SWITCHES},
        {"runtime.morestack", WS_GO_GROWS}, {"runtime.morestack_noctxt", WS_GO_GROWS},
        {"runtime.goexit0", WS_GO_ENDS},    {"runtime.gdestroy", WS_GO_ENDS},
    };
    ws_str name = ws_go_name(t, func);
    for (size_t i = 0; i < WS_COUNT_OF(named); i++) {
        if (ws_str_glob(ws_str_of(named[i].glob), name))
            return named[i].role;
    }
    if (t->module->funcs.items[func].exported)
        return WS_GO_EXPORT;
    /* Go's functions take the pc to start at, and give 1 to unwind. */
    const ws_type_def *type = ws_func_type(t->module, func);
    return ws_types_equal(type->params, WS_TYPES(WS_I32)) &&
                   ws_types_equal(type->results, WS_TYPES(WS_I32))
               ? WS_GO_PLAIN
               : WS_GO_FOREIGN;
}

static void index_functions(ws_go_table *t, const ws_elem *slots)
{
    t->slots = slots;
    t->funcs = ws_alloc(t->module->funcs.len + 1, sizeof *t->funcs);
    uint64_t index = part(t, FUNCS), count = WS_MIN(word(t, t->header, FUNC_COUNT), slots->count);
    /* Older releases give an entry as a return address would have it. */
    uint32_t first = load32(t, index);
    unsigned shift = (load32(t, index + WORD) - first) >> 16 ? 16 : 0;
    for (uint64_t i = 0; i < count; i++) {
        uint32_t number = (load32(t, index + i * WORD) - first) >> shift;
        uint32_t func = number < slots->count ? slots->funcs[number] : WS_NONE;
        if (func < t->module->funcs.len && func >= t->module->imported[WS_FUNC]) {
            uint64_t record = index + load32(t, index + i * WORD + sizeof(uint32_t));
            t->funcs[func] = (function){record, number, largest_frame(t, record)};
            t->funcs[func].role = find_role(t, func);
        }
    }
}

ws_go_table *ws_go_table_new(const ws_module *module)
{
    const ws_elem *slots = function_table(module);
    if (!slots || module->globals.len <= WS_GO_G ||
        module->globals.items[WS_GO_SP].type != WS_I32 ||
        module->globals.items[WS_GO_G].type != WS_I64 || !module->memories.len ||
        module->memories.items[0].is64)
        return NULL;
    ws_go_table *t = ws_alloc(1, sizeof *t);
    t->module = module;
    load_memory(t);
    if (!find_header(t)) {
        ws_go_table_free(t);
        return NULL;
    }
    index_functions(t, slots);
    return t;
}

void ws_go_table_free(ws_go_table *t)
{
    if (!t)
        return;
    free(t->memory);
    free(t->funcs);
    ws_interner_free(&t->strings);
    ws_map_free(&t->string_at);
    ws_map_free(&t->func_named);
    WS_FREE(&t->functions);
    free(t);
}

static uint64_t record_of(const ws_go_table *t, uint32_t func)
{
    return func < t->module->funcs.len ? t->funcs[func].record : 0;
}

uint32_t ws_go_number(const ws_go_table *t, uint32_t func)
{
    return record_of(t, func) ? t->funcs[func].number : WS_NONE;
}

uint32_t ws_go_func_at(const ws_go_table *t, uint64_t return_address)
{
    uint64_t number = (return_address >> 16) - WS_GO_FIRST_SLOT;
    uint32_t func = number < t->slots->count ? t->slots->funcs[number] : WS_NONE;
    return record_of(t, func) ? func : WS_NONE;
}

ws_go_role ws_go_role_of(const ws_go_table *t, uint32_t func)
{
    return record_of(t, func) ? t->funcs[func].role : WS_GO_FOREIGN;
}

uint32_t ws_go_frame_size(const ws_go_table *t, uint32_t func)
{
    return record_of(t, func) ? t->funcs[func].frame_size : 0;
}

ws_str ws_go_name(const ws_go_table *t, uint32_t func)
{
    uint64_t record = record_of(t, func);
    return record ? text_at(t, part(t, NAMES) + load32(t, record + NAME)) : (ws_str){0};
}

static ws_source_line line_at(ws_go_table *t, uint64_t record, uint32_t pc)
{
    uint32_t file = value_at(t, record + PC_FILE, pc), line = value_at(t, record + PC_LINE, pc);
    uint32_t name =
        load32(t, part(t, UNITS) + ((uint64_t)load32(t, record + UNIT) + file) * sizeof name);
    if (file == WS_NONE || line == WS_NONE || name == WS_NONE)
        return (ws_source_line){0};
    const char *path = keep_text(t, part(t, FILES) + name);
    return ws_str_ends(ws_str_of(path), "<autogenerated>") ? (ws_source_line){0}
                                                           : (ws_source_line){path, line};
}

ws_source_line ws_go_declaration(ws_go_table *t, uint32_t func)
{
    uint64_t record = record_of(t, func);
    ws_source_line at = record ? line_at(t, record, 0) : (ws_source_line){0};
    if (at.file && t->layout->call_start)
        at.line = load32(t, record + START_LINE);
    return at;
}

/* The field of the table from pc to inlined call, or 0. */
static uint64_t inlining_field(const ws_go_table *t, uint64_t record)
{
    return load32(t, record + PCDATA_COUNT) > PCDATA_INLINED
               ? record + t->layout->record_size + PCDATA_INLINED * sizeof(uint32_t)
               : 0;
}

/* The address of the innermost call that is inlined at a pc, or 0. */
static uint64_t inlined_call(const ws_go_table *t, uint64_t record, uint32_t pc)
{
    uint64_t field = inlining_field(t, record), end = record + t->layout->record_size;
    uint32_t index = field ? value_at(t, field, pc) : WS_NONE;
    uint32_t calls = load32(
        t, end + ((uint64_t)load32(t, record + PCDATA_COUNT) + FUNCDATA_INLINED) * sizeof calls);
    if (index == WS_NONE || calls == WS_NONE || load(t, end - 1, 1) <= FUNCDATA_INLINED)
        return 0;
    return word(t, t->moduledata, t->layout->gofunc_word) + calls +
           (uint64_t)index * t->layout->call_size;
}

void ws_go_frames(ws_go_table *t, uint32_t func, uint32_t pc, ws_source_frames *frames)
{
    uint64_t record = record_of(t, func);
    frames->len = 0;
    for (uint64_t call;
         record && frames->len < MAX_INLINE_DEPTH && (call = inlined_call(t, record, pc));) {
        ws_source_frame frame = {
            keep_text(t, part(t, NAMES) + load32(t, call + t->layout->call_name)),
            line_at(t, record, pc)};
        if (frame.at.file && t->layout->call_start)
            frame.declared =
                (ws_source_line){frame.at.file, load32(t, call + t->layout->call_start)};
        WS_PUSH(frames, frame);
        pc = load32(t, call + t->layout->call_parent);
    }
    ws_source_frame outer = {0};
    if (record)
        outer = (ws_source_frame){keep_text(t, part(t, NAMES) + load32(t, record + NAME)),
                                  line_at(t, record, pc)};
    WS_PUSH(frames, outer);
}

uint32_t ws_go_wrapped_method(ws_go_table *t, uint32_t func)
{
    ws_str name = ws_go_name(t, func);
    const char *open = name.len ? memmem(name.data, name.len, ".(*", strlen(".(*")) : NULL;
    const char *close = open ? memrchr(name.data, ')', name.len) : NULL;
    if (!close || close < open || ws_go_declaration(t, func).file)
        return WS_NONE;
    for (uint32_t i = t->func_named.entries.len ? WS_NONE : 0; i < t->module->funcs.len; i++) {
        ws_str each = ws_go_name(t, i);
        if (each.len)
            *ws_map_at(&t->func_named, ws_hash(each.data, each.len, 0), NULL) = i;
    }
    const char *type = open + strlen(".(*");
    char *plain =
        ws_format("%.*s.%.*s%.*s", (int)(open - name.data), name.data, (int)(close - type), type,
                  (int)(name.data + name.len - close - 1), close + 1);
    const uint64_t *method = ws_map_find(&t->func_named, ws_hash(plain, strlen(plain), 0));
    free(plain);
    return method ? (uint32_t)*method : WS_NONE;
}

static void list_function(ws_go_table *t, const char *name, ws_source_line declared, ws_map *seen)
{
    bool is_new;
    ws_map_at(seen, (uintptr_t)name, &is_new);
    if (!is_new || !declared.line)
        return;
    const char *plain =
        name + strlen(name) - (ws_str_ends(ws_str_of(name), "[...]") ? strlen("[...]") : 0);
    while (plain > name && plain[-1] != '.')
        plain--;
    WS_PUSH(&t->functions, (ws_source_function){name, plain, declared});
}

const ws_source_functions *ws_go_functions(ws_go_table *t)
{
    ws_map seen = {0};
    ws_source_frames frames = {0};
    for (uint32_t func = 0; !t->has_functions && func < t->module->funcs.len; func++) {
        uint64_t record = t->funcs[func].record;
        if (!record)
            continue;
        list_function(t, keep_text(t, part(t, NAMES) + load32(t, record + NAME)),
                      ws_go_declaration(t, func), &seen);
        uint64_t field = inlining_field(t, record);
        for (run r = first_run(t, field ? field : t->size); next_run(&r);) {
            ws_go_frames(t, func, (uint32_t)r.end - 1, &frames);
            for (size_t i = 0; i + 1 < frames.len; i++)
                list_function(t, frames.items[i].function, frames.items[i].declared, &seen);
        }
    }
    t->has_functions = true;
    WS_FREE(&frames);
    ws_map_free(&seen);
    return &t->functions;
}

bool ws_go_is_standard(ws_go_table *t, const char *path)
{
    for (uint32_t func = 0; func < t->module->funcs.len; func++) {
        if (!ws_str_is(ws_go_name(t, func), "runtime.main"))
            continue;
        const char *file = ws_go_declaration(t, func).file;
        size_t root = file ? strlen(file) - WS_MIN(strlen(file), strlen("runtime/proc.go")) : 0;
        return root && strncmp(file, path, root) == 0;
    }
    return false;
}

ws_str ws_go_type_name(const ws_go_table *t, uint64_t address)
{
    uint64_t types = word(t, t->moduledata, t->layout->types_word);
    if (address < types || address >= word(t, t->moduledata, t->layout->types_word + 1))
        return (ws_str){0};
    ws_cursor c = cursor_at(t, types + load32(t, address + TYPE_NAME) + 1); /* after its flags */
    ws_bytes name = ws_cursor_sized(&c);
    size_t star = name.len && load(t, address + TYPE_FLAGS, 1) & HAS_EXTRA_STAR;
    return name.len ? (ws_str){(const char *)name.data + star, name.len - star} : (ws_str){0};
}

uint64_t ws_go_variables(const ws_go_table *t)
{
    return t->moduledata + (uint64_t)DATA_WORD * WORD;
}

uint32_t ws_go_release(const ws_module *module)
{
    const ws_section *producers = ws_module_custom(module, "producers");
    ws_bytes bytes = producers ? ws_module_span(module, producers->payload) : (ws_bytes){0};
    for (size_t at = 0; at + strlen("go1.NN") <= bytes.len; at++) {
        uint64_t release;
        if (memcmp(bytes.data + at, "go1.", strlen("go1.")) == 0 &&
            ws_str_to_u64((ws_str){(const char *)bytes.data + at + strlen("go1."), 2}, &release))
            return (uint32_t)release;
    }
    return 0;
}
