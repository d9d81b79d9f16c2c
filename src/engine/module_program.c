/* Runs a core module, with WASI preview 1. */
#include "engine/compile.h"
#include "engine/entry.h"
#include "engine/imports.h"
#include "engine/program.h"

typedef struct module_program {
    ws_program base;
    ws_entry entry;
    wasmtime_module_t *compiled;
    ws_imports imports;
} module_program;

static bool prepare(ws_program *base, ws_error *err)
{
    module_program *p = (module_program *)base;
    const ws_engine_options *options = &base->options;
    const ws_module *module = options->modules[0].module;
    if (!ws_imports_check(module, err) ||
        !ws_entry_find(&p->entry, module, options->invoke, options->args + 1, err) ||
        !ws_program_open(base, NULL, err) ||
        !(p->compiled = ws_compile(base->wasmtime, module, err)))
        return false;
    void *begin, *end;
    ws_wt.wasmtime_module_image_range(p->compiled, &begin, &end);
    base->image = (ws_bytes){begin, (size_t)((uint8_t *)end - (uint8_t *)begin)};
    return true;
}

static bool connect_imports(ws_program *base, ws_error *err)
{
    module_program *p = (module_program *)base;
    const ws_engine_module *module = base->options.modules;
    ws_probe_host *probes = NULL;
    if (p->entry.is_library)
        ws_writer_warn(base->writer, "the module has no _start, so only its start function ran; "
                                     "name one of its exports with --invoke");
    if (module->layout) {
        probes =
            ws_probe_host_new(&(ws_probe_host_options){base->wasmtime, base->store, module->layout,
                                                       base->writer, base->spool, base->origin},
                              err);
        if (!probes)
            return false;
        base->probes = ws_alloc(1, sizeof(ws_probe_host *));
        base->probes[base->probe_count++] = probes;
    }
    p->imports = (ws_imports){base->wasmtime, base->store, module->module, probes,
                              base->options.hooks.import_state};
    return ws_imports_resolve(&p->imports, err);
}

static bool call_plain(wasmtime_context_t *store, const wasmtime_func_t *func, ws_unwound *unwound)
{
    unwound->error = ws_wt.wasmtime_func_call(store, func, NULL, 0, NULL, 0, &unwound->trap);
    return !ws_unwound_is_set(unwound);
}

static bool call(ws_program *base, ws_unwound *unwound)
{
    module_program *p = (module_program *)base;
    wasmtime_context_t *store = base->store;
    ws_entry *entry = &p->entry;
    wasmtime_instance_t instance;
    wasmtime_func_t func;
    unwound->error = ws_wt.wasmtime_instance_new(store, p->compiled, p->imports.items.items,
                                                 p->imports.items.len, &instance, &unwound->trap);
    if (ws_unwound_is_set(unwound))
        return false;
    if (base->probe_count && ws_probe_host_attach(base->probes[0], &instance, &func) &&
        !call_plain(store, &func, unwound))
        return true;
    if (entry->initialize && ws_wasmtime_export(store, &instance, "_initialize", &func) &&
        !call_plain(store, &func, unwound))
        return true;
    if (entry->name && ws_wasmtime_export(store, &instance, entry->name, &func))
        unwound->error =
            ws_wt.wasmtime_func_call(store, &func, entry->args.items, entry->args.len,
                                     entry->results.items, entry->results.len, &unwound->trap);
    return true;
}

static void returned(ws_program *base, ws_outcome *outcome)
{
    ws_entry_print(&((module_program *)base)->entry, &outcome->results);
}

static bool exited(const ws_program *base, const ws_unwound *unwound, int *status)
{
    (void)unwound;
    const ws_imports *imports = &((const module_program *)base)->imports;
    *status = (int)(imports->status & 0xff);
    return imports->exited;
}

static void record_trap(const ws_program *base, const char *cause, const ws_u32_vec *stack)
{
    ws_writer_trap(base->writer, base->origin, cause, stack->items, stack->len, true);
}

static void release(ws_program *base)
{
    module_program *p = (module_program *)base;
    ws_imports_free(&p->imports);
    if (p->compiled)
        ws_wt.wasmtime_module_delete(p->compiled);
    ws_entry_free(&p->entry);
}

const ws_program_kind ws_module_program = {
    sizeof(module_program), prepare, connect_imports, call, returned, exited, record_trap, release};
