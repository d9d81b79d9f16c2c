/* Runs a component, with WASI 0.2. */
#include "engine/program.h"

#include "engine/compile.h"
#include "engine/component/entry.h"
#include "engine/component/linker.h"
#include "engine/component/memories.h"
#include "engine/component/values.h"

typedef struct component_program {
    ws_program base;
    ws_component_entry entry;
    ws_memories memories;
    wasmtime_component_t *compiled;
    wasmtime_component_linker_t *linker;
    wasmtime_component_val_t result;
} component_program;

static bool prepare(ws_program *base, ws_error *err)
{
    component_program *p = (component_program *)base;
    const ws_engine_options *options = &base->options;
    p->memories.program = base;
    wasmtime_memory_creator_t creator = ws_memories_creator(&p->memories);
    bool instrumented = options->component_bytes.data != options->component->bytes.data;
    return ws_component_imports_check(options->component, err) &&
           ws_component_entry_find(&p->entry, options->component, options->invoke,
                                   options->args + 1, err) &&
           ws_program_open(base, instrumented ? &creator : NULL, err) &&
           (p->compiled = ws_compile_component(base->wasmtime, options->component_bytes,
                                               options->component, &base->image, err));
}

static bool connect_imports(ws_program *base, ws_error *err)
{
    component_program *p = (component_program *)base;
    return (p->linker = ws_component_linker(base, err)) != NULL;
}

static bool find_func(const component_program *p, const wasmtime_component_instance_t *instance,
                      wasmtime_component_func_t *func)
{
    const ws_wit_name *name = &p->entry.export->name;
    wasmtime_component_export_index_t *interface =
        name->interface.len ? ws_wt.wasmtime_component_get_export_index(
                                  p->compiled, NULL, name->interface.data, name->interface.len)
                            : NULL;
    wasmtime_component_export_index_t *index = ws_wt.wasmtime_component_get_export_index(
        p->compiled, interface, name->item.data, name->item.len);
    bool found =
        index && ws_wt.wasmtime_component_instance_get_func(instance, p->base.store, index, func);
    if (index)
        ws_wt.wasmtime_component_export_index_delete(index);
    if (interface)
        ws_wt.wasmtime_component_export_index_delete(interface);
    return found;
}

static bool call(ws_program *base, ws_unwound *unwound)
{
    component_program *p = (component_program *)base;
    wasmtime_component_instance_t instance;
    wasmtime_component_func_t func;
    wasmtime_instance_t mark = ws_memories_mark(&p->memories);
    unwound->error =
        ws_wt.wasmtime_component_linker_instantiate(p->linker, base->store, p->compiled, &instance);
    ws_memories_attach(&p->memories, mark);
    if (!unwound->error && !find_func(p, &instance, &func))
        unwound->error = ws_wt.wasmtime_error_new("the function to call is not among its exports");
    if (unwound->error)
        return false;
    const ws_wit_func *type = p->entry.export->func;
    /* The call includes the function's post-return. */
    unwound->error = ws_wt.wasmtime_component_func_call(
        &func, base->store, p->entry.args, type->params->count, &p->result, type->result != NULL);
    return true;
}

static void returned(ws_program *base, ws_outcome *outcome)
{
    component_program *p = (component_program *)base;
    if (p->entry.is_command) {
        outcome->status = p->result.kind == WASMTIME_COMPONENT_RESULT && !p->result.of.result.is_ok;
    } else if (p->entry.export->func->result) {
        ws_print_wit_value(&outcome->results, &p->result);
        ws_buf_put_u8(&outcome->results, '\n');
    }
    ws_wt.wasmtime_component_val_delete(&p->result);
}

static bool exited(const ws_program *base, const ws_unwound *unwound, int *status)
{
    (void)base;
    return ws_wt.wasmtime_error_exit_status(unwound->error, status);
}

/* An adapter's frames are kept only if the trap is inside it, and a shim's never. */
static void record_trap(const ws_program *base, const char *cause, const ws_u32_vec *stack)
{
    ws_u32_vec offsets = {0};
    ws_u64_vec modules = {0};
    bool in_glue = true;
    WS_EACH (offset, stack) {
        const ws_engine_module *module = ws_module_at(&base->options, *offset);
        if (!module || module->glue == WS_GLUE_SHIM || (module->glue && !in_glue))
            continue;
        in_glue &= module->glue != WS_GLUE_NONE;
        WS_PUSH(&offsets, ws_recorded_offset(module, *offset));
        WS_PUSH(&modules, module->id);
    }
    ws_origin origin = base->origin;
    for (size_t i = 0; modules.len && i < base->probe_count; i++) {
        ws_origin its = ws_probe_host_origin(base->probes[i]);
        origin = its.module == modules.items[0] ? its : origin;
    }
    ws_writer_trap_across(base->writer, origin, cause, offsets.items, modules.items, offsets.len,
                          true);
    WS_FREE(&offsets);
    WS_FREE(&modules);
}

static void release(ws_program *base)
{
    component_program *p = (component_program *)base;
    if (p->linker)
        ws_wt.wasmtime_component_linker_delete(p->linker);
    if (p->compiled)
        ws_wt.wasmtime_component_delete(p->compiled);
    ws_memories_free(&p->memories);
    ws_arena_free(&p->entry.arena);
}

const ws_program_kind ws_component_program = {sizeof(component_program),
                                              prepare,
                                              connect_imports,
                                              call,
                                              returned,
                                              exited,
                                              record_trap,
                                              release};
