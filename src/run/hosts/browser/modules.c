#include "run/hosts/browser/modules.h"

#include "run/instrument.h"
#include "symbols/path.h"
#include "wasm/layout.h"

enum { MOST_KEPT = 256 << 20 };

static void forget_results(ws_page_modules *modules)
{
    WS_EACH (result, &modules->results)
        ws_buf_free(result);
    WS_FREE(&modules->results);
    ws_map_free(&modules->kept);
    modules->kept = (ws_map){0};
    modules->kept_size = 0;
}

static void keep(ws_page_modules *modules, uint64_t id, ws_buf *code)
{
    if (modules->kept_size > MOST_KEPT)
        forget_results(modules);
    *ws_map_at(&modules->kept, id, NULL) = modules->results.len;
    modules->kept_size += code->cap;
    WS_PUSH(&modules->results, *code);
    *code = (ws_buf){0};
}

bool ws_page_module_add(ws_page_modules *modules, ws_agents *agents, const ws_target *target,
                        ws_bytes original, const char *name, const char *url, uint64_t *id,
                        ws_error *err)
{
    *id = ws_module_id(original);
    if (ws_map_find(&modules->kept, *id))
        return true;
    ws_module *module = ws_module_decode(original, err);
    if (!module)
        return false;
    char *file = modules->server ? ws_server_file(modules->server, url) : NULL;
    ws_instrument_job job = {.options = modules->options,
                             .host = WS_HOST_JS,
                             .shared_memory = true,
                             .one_of_many = true,
                             .module = module,
                             .name = name,
                             .path = file                            ? file
                                     : ws_is_web_url(ws_str_of(url)) ? url
                                                                     : NULL,
                             .seeks_on = !file && ws_may_have_served_debug(module, url)};
    ws_instrument_result result;
    bool ok = ws_instrument_cached(&job, &result, err), added = false;
    if (ok) {
        keep(modules, *id, &result.module);
        ws_map_at(&modules->recorded, *id, &added);
    }
    if (added)
        ws_writer_put_chunks(modules->writer, ws_buf_bytes(&result.chunks));
    if (added && job.seeks_on && result.lacks_debug_file)
        ws_served_debug_seek(&modules->searches, agents, target, module, url);
    ws_instrument_result_free(&result);
    ws_module_free(module);
    free(file);
    return ok;
}

ws_bytes ws_page_module_code(const ws_page_modules *modules, uint64_t id)
{
    const uint64_t *index = ws_map_find(&modules->kept, id);
    return index ? ws_buf_bytes(&modules->results.items[*index]) : (ws_bytes){0};
}

void ws_page_modules_free(ws_page_modules *modules)
{
    forget_results(modules);
    ws_map_free(&modules->recorded);
    ws_served_debug_close(&modules->searches, modules->writer);
}
