#include "recognize/toolchain.h"

#include <string.h>

static const ws_toolchain emscripten = {
    "Emscripten",
    "link with --profiling-funcs, or with --emit-symbol-map and give that file to --symbols",
    "compile and link with -g, or with -gsource-map",
};
static const ws_toolchain wasm_bindgen = {
    "Rust with wasm-bindgen",
    "build with `wasm-pack build --profiling`, set strip = false in Cargo.toml, and give wasm-opt "
    "-g",
    "set debug = true in Cargo.toml's profile, and give wasm-bindgen --keep-debug and wasm-opt -g",
    true,
};
static const ws_toolchain rust = {
    "Rust",
    "set strip = false in Cargo.toml's profile, and give wasm-opt -g if you run it",
    "set debug = true in Cargo.toml's profile",
    true,
};
static const ws_toolchain go = {
    "Go",
    "leave -s out of -ldflags",
    "Go writes none for WebAssembly",
    true,
};
static const ws_toolchain tinygo = {
    "TinyGo",
    "build without -no-debug",
    "build without -no-debug",
    true,
};
static const ws_toolchain assemblyscript = {
    "AssemblyScript",
    "compile with --debug, which works with -O too",
    "compile with --sourceMap",
};
static const ws_toolchain zig = {
    "Zig",
    "build with -fno-strip",
    "build with -fno-strip",
    true,
};
static const ws_toolchain clang = {
    "Clang",
    "link without -s, --strip-all and -O (which runs wasm-opt), and give wasm-opt -g if you run it",
    "compile with -g, and link without -s, --strip-debug and -O (which runs wasm-opt)",
};
static const ws_toolchain unknown = {
    NULL,
    "build it without stripping (give wasm-opt -g), or give --symbols an unstripped copy",
    "build it with debug information (usually -g) or a source map",
};

typedef enum place { PRODUCER, IMPORT_MODULE, IMPORT, EXPORT, SECTION, DATA } place;

/* The first that is found decides, so a toolchain comes before those that it builds on. Each text
 * is a glob, but for producers and data, where it may lie anywhere. */
static const struct clue {
    place where;
    const char *text;
    const ws_toolchain *toolchain;
} clues[] = {
    {PRODUCER, "TinyGo", &tinygo},
    {EXPORT, "go_scheduler", &tinygo},
    {SECTION, "go*buildid", &go},
    {IMPORT_MODULE, "gojs", &go},
    {IMPORT_MODULE, "go", &go},
    {PRODUCER, "Go cmd/compile", &go},
    {IMPORT, "__wbindgen_*", &wasm_bindgen},
    {IMPORT, "__wbg_*", &wasm_bindgen},
    {EXPORT, "__wbindgen_*", &wasm_bindgen},
    {IMPORT, "*emscripten_*", &emscripten},
    {EXPORT, "*emscripten_*", &emscripten},
    {EXPORT, "stackAlloc", &emscripten},
    {IMPORT_MODULE, "a", &emscripten},
    {SECTION, "dylink*", &emscripten},
    {PRODUCER, "rustc", &rust},
    {PRODUCER, "Zig", &zig},
    {EXPORT, "__rtti_base", &assemblyscript},
    {EXPORT, "__pin", &assemblyscript},
    {PRODUCER, "clang", &clang},
    {DATA, "/rustc/", &rust},
    {DATA, "library/core/src/", &rust},
    {IMPORT_MODULE, "rtrace", &assemblyscript},
};

static bool span_holds(const ws_module *module, ws_span span, const char *text, size_t len)
{
    return memmem(module->bytes.data + span.offset, span.size, text, len) != NULL;
}

bool ws_data_holds(const ws_module *module, const char *text, size_t len)
{
    const ws_section *data = ws_module_section(module, WS_SECTION_DATA);
    return data && span_holds(module, data->payload, text, len);
}

static bool finds(const ws_module *module, const struct clue *clue)
{
    ws_str pattern = ws_str_of(clue->text);
    bool found = false;
    if (clue->where == IMPORT || clue->where == IMPORT_MODULE) {
        WS_EACH (import, &module->imports)
            found |= ws_str_glob(pattern, clue->where == IMPORT ? import->name : import->module);
    } else if (clue->where == EXPORT) {
        WS_EACH (export, &module->exports)
            found |= ws_str_glob(pattern, export->name);
    } else if (clue->where == SECTION) {
        WS_EACH (section, &module->sections)
            found |= section->id == WS_SECTION_CUSTOM && ws_str_glob(pattern, section->name);
    } else {
        const ws_section *section = clue->where == DATA ? ws_module_section(module, WS_SECTION_DATA)
                                                        : ws_module_custom(module, "producers");
        found = section && span_holds(module, section->payload, pattern.data, pattern.len);
    }
    return found;
}

/* Its `abort` takes a message, a file, a line and a column, and its library's paths are UTF-16. */
static bool is_assemblyscript(const ws_module *module)
{
    uint32_t func = ws_module_import(module, WS_FUNC, "env", "abort");
    static const char library[] = "~\0l\0i\0b\0/";
    return (func != WS_NONE && ws_func_type(module, func)->params.len == 4) ||
           ws_data_holds(module, library, sizeof library);
}

const ws_toolchain *ws_toolchain_of(const ws_module *module)
{
    for (size_t i = 0; i < WS_COUNT_OF(clues); i++) {
        if (finds(module, &clues[i]))
            return clues[i].toolchain;
    }
    if (is_assemblyscript(module))
        return &assemblyscript;
    /* wasi-libc asks for the directories that it was given. */
    bool has_libc =
        ws_module_import(module, WS_FUNC, "wasi_snapshot_preview1", "fd_prestat_get") != WS_NONE ||
        ws_module_import(module, WS_FUNC, "wasi_snapshot_preview1", "fd_fdstat_get") != WS_NONE;
    return has_libc ? &clang : &unknown;
}

const char *ws_stack_switcher(const ws_module *module)
{
    if (ws_module_export(module, WS_FUNC, "asyncify_start_unwind") != WS_NONE)
        return "Asyncify";
    for (size_t i = 0; i < WS_COUNT_OF(clues); i++) {
        if (clues[i].toolchain == &go && finds(module, &clues[i]))
            return "Go";
    }
    return NULL;
}

const char *ws_collector_of(const ws_facts *facts)
{
    /* A stripped TinyGo module still has its run-time's messages. */
    static const struct clue panic = {DATA, "panic: runtime error: "},
                             nil = {DATA, "nil pointer dereference"};
    const ws_toolchain *toolchain = ws_toolchain_of(facts->module);
    if (ws_find_named(facts, "tinygo_*") != WS_NONE ||
        ws_find_named(facts, "runtime.alloc") != WS_NONE)
        return tinygo.name;
    if (toolchain == &go || toolchain == &tinygo)
        return toolchain->name;
    return finds(facts->module, &panic) && finds(facts->module, &nil) ? tinygo.name : NULL;
}

const char *ws_allocator_name(const ws_facts *facts, uint32_t func)
{
    /* A glob for the function's name, and a text in the data of a stripped module. */
    static const struct {
        const char *name, *function, *text;
    } known[] = {
        {"mimalloc", "*mi_*alloc*", "mimalloc"},
        {"talc", "*talc::*", "/talc-"},
        {"wee_alloc", "*wee_alloc::*", "/wee_alloc-"},
        {"lol_alloc", "*lol_alloc::*", "/lol_alloc-"},
        {"Zig's allocator", "heap.*Allocator*", NULL},
    };
    for (size_t i = 0; i < WS_COUNT_OF(known); i++) {
        WS_EACH (named, &facts->names)
            if (named->func == func &&
                ws_str_glob(ws_str_of(known[i].function), ws_str_of(named->name)))
                return known[i].name;
        if (known[i].text && finds(facts->module, &(struct clue){DATA, known[i].text}))
            return known[i].name;
    }
    return NULL;
}

bool ws_is_minified(const ws_module *module)
{
    bool short_names = module->exports.len > 0;
    WS_EACH (export, &module->exports)
        short_names &= export->name.len <= 2;
    return short_names;
}
