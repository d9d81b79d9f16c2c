#include "run/hosts/embedded_load.h"

#include <string.h>

#include "wasm/legacy_exceptions.h"

typedef struct ws_loaded_part {
    ws_instrument_result made;
    ws_module *instrumented; /* NULL if it runs as it is */
    ws_layout layout;
    ws_module *translated; /* NULL if it has no legacy exceptions */
    ws_buf translated_bytes, translation;
} loaded_part;

static bool add_instrumented(ws_load *load, const ws_instrument_job *job, ws_error *err)
{
    loaded_part *part = &load->parts.items[load->modules.len];
    WS_PUSH(&load->modules, (ws_engine_module){job->module, NULL, ws_module_id(job->module->bytes),
                                               .glue = job->part ? job->part->glue : WS_GLUE_NONE});
    ws_engine_module *module = &WS_LAST(&load->modules);
    if (job->part && (module->glue == WS_GLUE_SHIM || !job->part->instances))
        return true;
    if (!ws_instrument_cached(job, &part->made, err))
        return false;
    ws_buf_put(&load->chunks, part->made.chunks.data, part->made.chunks.len);
    ws_buf_free(&part->made.chunks);
    if (!part->made.module.len)
        return true;
    part->instrumented = ws_module_decode(ws_buf_bytes(&part->made.module), err);
    if (!part->instrumented)
        return ws_fail_in(err, "its instrumented form is not valid");
    module->module = part->instrumented;
    module->layout = &part->layout;
    const ws_section *section = ws_module_custom(part->instrumented, WS_SECTION_LAYOUT);
    return ws_layout_read(&part->layout, ws_module_span(part->instrumented, section->payload), err);
}

static bool add_module(ws_load *load, const ws_instrument_job *job, ws_error *err)
{
    if (!add_instrumented(load, job, err))
        return false;
    loaded_part *part = &load->parts.items[load->modules.len - 1];
    ws_engine_module *module = &WS_LAST(&load->modules);
    module->untranslated = module->module;
    if (!ws_has_legacy_exceptions(module->module))
        return true;
    if (!ws_translate_exceptions(module->module, &part->translated_bytes, &part->translation, err))
        return false;
    module->translation = ws_buf_bytes(&part->translation);
    module->module = part->translated =
        ws_module_decode(ws_buf_bytes(&part->translated_bytes), err);
    return module->module != NULL;
}

/* A component with one module of its own is that module, as far as reports go. */
static char *name_part(const char *file, const ws_part *part, size_t index, size_t own_parts)
{
    if (own_parts == 1 || part->glue)
        return ws_strdup(file);
    return part->name.len ? ws_format("%s:%.*s", file, WS_STR_ARGS(part->name))
                          : ws_format("%s:module%zu", file, index);
}

/* The option and its quoted argument, if the warning is about one: `--only: no function matches
 * `f``. */
static size_t option_prefix(const char *warning)
{
    const char *open = strchr(warning, '`'), *close = open ? strchr(open + 1, '`') : NULL;
    return close && ws_str_starts(ws_str_of(warning), "--") ? (size_t)(close - warning) + 1 : 0;
}

static bool all_warn(const ws_load *load, const char *warning, size_t length)
{
    WS_EACH (module, &load->modules) {
        bool warns = !module->layout || module->glue;
        for (size_t i = 0; !warns && i < module->layout->warnings.len; i++)
            warns = strncmp(module->layout->warnings.items[i], warning, length) == 0;
        if (!warns)
            return false;
    }
    return true;
}

/* A name in an option has to match in one module only, and is reported missing once. */
static void settle_option_warnings(ws_load *load)
{
    bool first = true;
    for (size_t i = 0; i < load->modules.len; i++) {
        ws_text_vec *warnings = &load->parts.items[i].layout.warnings;
        size_t kept = 0;
        WS_EACH (warning, warnings) {
            size_t length = option_prefix(*warning);
            if (!length || (first && all_warn(load, *warning, length)))
                warnings->items[kept++] = *warning;
        }
        warnings->len = kept;
        first &= !load->modules.items[i].layout || load->modules.items[i].glue;
    }
}

static ws_bytes splice(ws_load *load)
{
    const ws_component *component = load->input.component;
    ws_bytes *replacements = ws_alloc(load->parts.len, sizeof *replacements);
    uint32_t *offsets = ws_alloc(load->parts.len, sizeof *offsets);
    bool changed = false;
    for (size_t i = 0; i < load->parts.len; i++) {
        const loaded_part *part = &load->parts.items[i];
        replacements[i] =
            ws_buf_bytes(part->translated ? &part->translated_bytes : &part->made.module);
        offsets[i] = component->parts.items[i].offset;
        changed |= replacements[i].len > 0;
    }
    if (changed)
        ws_component_splice(component, replacements, &load->spliced, offsets);
    for (size_t i = 0; i < load->parts.len; i++)
        load->modules.items[i].offset = offsets[i];
    free(replacements);
    free(offsets);
    return changed ? ws_buf_bytes(&load->spliced) : component->bytes;
}

static bool add_parts(ws_load *load, ws_instrument_job job, ws_error *err)
{
    const ws_component *component = load->input.component;
    const char *file = job.name;
    size_t own_parts = 0;
    WS_EACH (part, &component->parts)
        own_parts += !part->glue && part->instances;
    if (!own_parts)
        return ws_fail(err, "the component runs no core module of its own");
    job.host = WS_HOST_COMPONENT;
    for (size_t i = 0; i < component->parts.len; i++) {
        job.part = &component->parts.items[i];
        job.module = job.part->module;
        job.one_of_many = own_parts > 1 || job.part->glue;
        char *name = name_part(file, job.part, i, own_parts);
        job.name = name;
        bool ok = add_module(load, &job, err);
        free(name);
        if (!ok)
            return err->kind != WS_ERROR_USAGE && ws_part_fail(job.part, err);
    }
    settle_option_warnings(load);
    return true;
}

bool ws_load_job(ws_load *load, ws_instrument_job job, ws_engine_options *engine, ws_error *err)
{
    const ws_component *component = load->input.component;
    WS_RESIZE(&load->parts, component ? component->parts.len : 1);
    if (!(component ? add_parts(load, job, err) : add_module(load, &job, err)))
        return false;
    engine->component = component;
    engine->component_bytes = component ? splice(load) : (ws_bytes){0};
    engine->modules = load->modules.items;
    engine->module_count = load->modules.len;
    return true;
}

void ws_load_free(ws_load *load)
{
    WS_EACH (part, &load->parts) {
        ws_module_free(part->translated);
        ws_buf_free(&part->translated_bytes);
        ws_buf_free(&part->translation);
        ws_layout_free(&part->layout);
        ws_module_free(part->instrumented);
        ws_instrument_result_free(&part->made);
    }
    WS_FREE(&load->parts);
    WS_FREE(&load->modules);
    ws_buf_free(&load->chunks);
    ws_buf_free(&load->spliced);
    ws_input_close(&load->input);
}
