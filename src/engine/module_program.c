/* Runs a core module, with WASI preview 1. */
#include "engine/baseline/baseline.h"
#include "engine/compile.h"

typedef struct module_program {
    ws_program base;
    ws_entry entry;
    ws_engine_instance optimised;
} module_program;

static bool prepare(ws_program *base, ws_error *err)
{
    module_program *p = (module_program *)base;
    const ws_engine_options *options = &base->options;
    const ws_module *module = options->modules[0].module;
    bool suits;
    if (!ws_imports_check(module, err) ||
        !ws_entry_find(&p->entry, module, options->invoke, options->args + 1, err) ||
        !ws_baseline_suits(options, &suits, err) || !ws_program_open(base, NULL, err))
        return false;
    p->optimised.compiled = suits ? ws_compile_recall(base->wasmtime, module->bytes) : NULL;
    if (suits && !p->optimised.compiled &&
        (base->baseline = ws_baseline_new(base, &p->optimised, &p->entry)))
        return true;
    if (!p->optimised.compiled &&
        !(p->optimised.compiled = ws_compile(base->wasmtime, module, err)))
        return false;
    base->image = ws_compiled_image(p->optimised.compiled);
    return true;
}

static bool connect_imports(ws_program *base, ws_error *err)
{
    module_program *p = (module_program *)base;
    if (p->entry.is_library)
        ws_writer_warn(base->writer, "the module has no _start, so only its start function ran; "
                                     "name one of its exports with --invoke");
    base->probes = ws_alloc(2, sizeof(ws_probe_host *));
    bool ok = ws_engine_instance_connect(&p->optimised, base, base->wasmtime, base->store,
                                         base->baseline, err);
    if (p->optimised.imports.probes && !base->baseline)
        base->probes[base->probe_count++] = p->optimised.imports.probes;
    return ok && (!base->baseline || ws_baseline_connect(base->baseline, err));
}

static bool call(ws_program *base, ws_unwound *unwound)
{
    module_program *p = (module_program *)base;
    return base->baseline ? ws_baseline_call(base->baseline, unwound)
                          : ws_engine_instance_call(&p->optimised, &p->entry, unwound);
}

static void returned(ws_program *base, ws_outcome *outcome)
{
    ws_entry_print(&((module_program *)base)->entry, &outcome->results);
}

static bool exited(const ws_program *base, const ws_unwound *unwound, int *status)
{
    (void)unwound;
    const ws_imports *imports = base->baseline ? ws_baseline_imports(base->baseline)
                                               : &((const module_program *)base)->optimised.imports;
    *status = (int)(imports->status & 0xff);
    return imports->exited;
}

static void record_trap(const ws_program *base, const char *cause, const ws_u32_vec *stack)
{
    ws_u32_vec offsets = {0};
    WS_EACH (offset, stack)
        WS_PUSH(&offsets, *offset ? ws_recorded_offset(base->options.modules, *offset) : 0);
    ws_writer_trap(base->writer, base->origin, cause, offsets.items, offsets.len, true);
    WS_FREE(&offsets);
}

static void release(ws_program *base)
{
    module_program *p = (module_program *)base;
    ws_baseline_free(base->baseline);
    ws_engine_instance_free(&p->optimised);
    ws_entry_free(&p->entry);
}

const ws_program_kind ws_module_program = {
    sizeof(module_program), prepare, connect_imports, call, returned, exited, record_trap, release};
