#include "engine/instance.h"

#include "engine/innards.h"

bool ws_engine_instance_connect(ws_engine_instance *instance, const ws_program *program,
                                wasm_engine_t *engine, wasmtime_context_t *store, bool is_successor,
                                ws_error *err)
{
    const ws_engine_module *module = program->options.modules;
    ws_probe_host_options options = {engine,
                                     store,
                                     module->layout,
                                     program->writer,
                                     program->spool,
                                     program->origin,
                                     .is_successor = is_successor,
                                     .times_code = program->options.times_code};
    ws_probe_host *probes = module->layout ? ws_probe_host_new(&options, err) : NULL;
    instance->hooks = &program->options.hooks;
    instance->imports =
        (ws_imports){engine, store, module->module, probes, program->options.hooks.import_state};
    return (probes || !module->layout) && ws_imports_resolve(&instance->imports, err);
}

static bool call_plain(wasmtime_context_t *store, const wasmtime_func_t *func, ws_unwound *unwound)
{
    unwound->error = ws_wt.wasmtime_func_call(store, func, NULL, 0, NULL, 0, &unwound->trap);
    return !ws_unwound_is_set(unwound);
}

bool ws_engine_instance_call(const ws_engine_instance *instance, ws_entry *entry,
                             ws_unwound *unwound)
{
    const ws_imports *imports = &instance->imports;
    wasmtime_context_t *store = imports->store;
    wasmtime_instance_t made;
    wasmtime_func_t func;
    unwound->error = ws_wt.wasmtime_instance_new(store, instance->compiled, imports->items.items,
                                                 imports->items.len, &made, &unwound->trap);
    if (ws_unwound_is_set(unwound))
        return false;
    ws_innards innards;
    if (instance->hooks->instantiated && ws_innards_find(&innards, store, &made, imports->module))
        instance->hooks->instantiated(instance->hooks->context, innards);
    if (imports->probes && ws_probe_host_attach(imports->probes, &made, &func) &&
        !call_plain(store, &func, unwound))
        return true;
    if (entry->initialize && ws_wasmtime_export(store, &made, "_initialize", &func) &&
        !call_plain(store, &func, unwound))
        return true;
    if (entry->name && ws_wasmtime_export(store, &made, entry->name, &func))
        unwound->error =
            ws_wt.wasmtime_func_call(store, &func, entry->args.items, entry->args.len,
                                     entry->results.items, entry->results.len, &unwound->trap);
    return true;
}

void ws_engine_instance_free(ws_engine_instance *instance)
{
    ws_imports_free(&instance->imports);
    if (instance->compiled)
        ws_wt.wasmtime_module_delete(instance->compiled);
}
