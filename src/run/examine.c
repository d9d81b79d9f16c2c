#include "run/examine.h"

#include "analysis/modules/modules.h"
#include "deep/deep.h"
#include "engine/scratch.h"
#include "probes/heap/options.h"
#include "recognize/recognize.h"
#include "report/progress.h"

typedef struct examination {
    const ws_tool_options *options;
    ws_recording *recording;
    ws_modules *modules;
    ws_writer *writer;
} examination;

/* Data that is appended goes to the last instance with its origin. */
static bool can_be_told_apart(const ws_recording *recording, uint32_t index, ws_map *last)
{
    const ws_origin *origin = &recording->instances.items[index].origin;
    const uint64_t key[] = {ws_pair(origin->process, origin->thread), origin->instance,
                            origin->module};
    return ws_map_number(last, ws_hash(key, sizeof key, 0), index) == index;
}

static bool check_module(const examination *x, const ws_loaded_module *loaded,
                         const ws_u32_vec *instances, ws_error *err)
{
    const ws_heap_options *own = x->options->own;
    bool is_one_of_many = x->recording->modules.len > 1;
    ws_recognition found;
    ws_progress_begin("checking", loaded->name);
    bool ok =
        ws_recognize(&found,
                     &(ws_recognize_request){loaded->module, loaded->symbols, &ws_wasmtime_scratch,
                                             &own->allocators, is_one_of_many},
                     err);
    /* Whether a rule matches is known only after the check. */
    ws_deep_request request = {{x->recording, loaded, 0, ws_progress_report},
                               &found,
                               own->leaks.value,
                               own->rules,
                               own->halt ? ~own->suppressed : 0,
                               x->writer};
    WS_EACH (instance, instances) {
        request.source.instance = *instance;
        ok = ok && ws_deep_check(&request, err);
    }
    ws_progress_end();
    ws_recognition_free(&found);
    return ok || ws_fail_in(err, "%s", loaded->name);
}

static bool check_all(const examination *x, ws_error *err)
{
    const ws_recording *recording = x->recording;
    ws_u32_vec *instances = ws_alloc(recording->modules.len + 1, sizeof *instances);
    ws_map last = {0};
    for (uint32_t i = (uint32_t)recording->instances.len; i-- > 0;)
        can_be_told_apart(recording, i, &last);
    for (uint32_t i = 0; i < recording->instances.len; i++)
        if (can_be_told_apart(recording, i, &last))
            WS_PUSH(&instances[recording->instances.items[i].module], i);
    bool ok = true;
    for (uint32_t i = 0; i < recording->modules.len; i++) {
        const ws_loaded_module *loaded = instances[i].len ? ws_modules_get(x->modules, i) : NULL;
        if (ok && loaded && loaded->plan.data && loaded->module->memories.len)
            ok = check_module(x, loaded, &instances[i], err);
        WS_FREE(&instances[i]);
    }
    ws_map_free(&last);
    free(instances);
    return ok;
}

bool ws_examine_deeply(const ws_tool_options *options, const char *path, ws_error *err)
{
    examination x = {options, ws_recording_open(path, err)};
    if (!x.recording)
        return false;
    x.modules = ws_modules_new(x.recording);
    /* A run has attached each file to the module that it matches, and a trace may not have. */
    ws_error unmatched;
    WS_EACH (file, &options->run.symbols)
        ws_modules_use_symbols(x.modules, *file, &unmatched);
    x.writer = ws_writer_join(path, err);
    bool ok = x.writer && check_all(&x, err);
    ws_error unwritten;
    if (x.writer)
        ok &= ws_writer_close(x.writer, ok ? err : &unwritten);
    ws_modules_free(x.modules);
    ws_recording_close(x.recording);
    return ok;
}
