/* Modules: decode, validate, disassemble, then every pass, whose output must be valid too. */
#include <string.h>

#include "run/instrument.h"
#include "support.h"
#include "tools/tools.h"
#include "wasm/body.h"
#include "wasm/disasm.h"
#include "wasm/skim.h"

static const struct variant {
    const char *tool, *flag;
} variants[] = {
    {"count"},
    {"count", "stacks"},
    {"count", "deterministic"},
    {"trace"},
    {"trace", "all-values"},
    {"calls"},
    {"calls", "all"},
    {"check"},
    {"heap"},
};

static void must_skim_alike(const ws_body *body, ws_error *err)
{
    ws_body skimmed = {0};
    if (!ws_body_skim(&skimmed, body->module, body->func, err) ||
        skimmed.features != body->features)
        fuzz_fail("skim", "it refuses a valid function, or finds other features");
    size_t found = 0;
    WS_EACH (insn, &body->insns) {
        const ws_insn *seen = &skimmed.insns.items[found];
        bool kept = found < skimmed.insns.len && seen->offset == insn->offset;
        if (kept ? seen->dead != insn->dead : ws_op_has(insn->op, ~(unsigned)WS_FLAG_TRAPS))
            fuzz_fail("skim", "it misses an instruction, or whether one is dead");
        found += kept;
    }
    if (found != skimmed.insns.len)
        fuzz_fail("skim", "it finds an instruction where there is none");
    ws_body_free(&skimmed);
}

static bool disassemble(void *context, const ws_body *body, size_t worker, ws_error *err)
{
    (void)context, (void)worker;
    must_skim_alike(body, err);
    ws_buf text = {0};
    WS_EACH (insn, &body->insns)
        ws_insn_print(&text, insn, body->branches.items);
    ws_buf_free(&text);
    return true;
}

static void must_validate(ws_bytes bytes, const char *tool)
{
    ws_error err;
    ws_module *module = ws_module_decode(bytes, &err);
    if (!module || !ws_module_validate(module, &err))
        fuzz_fail(tool, err.message);
    ws_module_free(module);
}

static void instrument(const ws_module *module, const struct variant *variant, size_t choice)
{
    ws_arguments arguments = {&(ws_argument){variant->flag, ""}, variant->flag != NULL};
    ws_tool_options options;
    ws_error err;
    if (!ws_tool_options_bind(&options, ws_tool_find(ws_tools, variant->tool), &arguments, &err) ||
        !ws_tool_options_load(&options, &err))
        fuzz_fail(variant->tool, err.message);
    static const ws_host hosts[] = {WS_HOST_EMBEDDED, WS_HOST_JS, WS_HOST_WASI, WS_HOST_EXPORTS};
    ws_host host = hosts[choice % WS_COUNT_OF(hosts)];
    ws_instrument_job job = {
        .options = &options,
        .host = host,
        .output = "output.wasm",
        .single_memory = host != WS_HOST_EMBEDDED && choice % 3 == 0,
        .module = module,
        .name = "input.wasm",
    };
    ws_instrument_result result;
    if (ws_instrument_cached(&job, &result, &err))
        must_validate(ws_buf_bytes(&result.module), variant->tool);
    ws_instrument_result_free(&result);
    ws_tool_options_free(&options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ws_error err;
    ws_module *module = ws_module_decode((ws_bytes){data, size}, &err);
    if (module && ws_module_each_body(module, disassemble, NULL, &err)) {
        for (size_t i = 0; i < WS_COUNT_OF(variants); i++)
            instrument(module, &variants[i], size + i);
    } else if (module) { /* a pass may skim bad code before it validates it */
        instrument(module, &variants[size % WS_COUNT_OF(variants)], size / WS_COUNT_OF(variants));
    }
    ws_module_free(module);
    return 0;
}
