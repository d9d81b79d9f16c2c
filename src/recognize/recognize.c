#include "recognize/recognize.h"

#include "recognize/assemblyscript.h"
#include "recognize/custom.h"
#include "recognize/layers.h"
#include "recognize/libc.h"
#include "recognize/toolchain.h"
#include "recognize/treatment.h"

static bool add_custom(ws_recognition *r, const ws_recognize_request *request, ws_error *err)
{
    ws_custom_target target = {&r->families[1], &r->facts, request->symbols,
                               request->may_lack_allocators};
    WS_EACH (text, request->allocators)
        if (!ws_add_custom_allocator(&target, *text, err))
            return false;
    r->families[1].name = r->families[1].entries.len ? "--allocator" : NULL;
    return true;
}

/* A snapshot of several modules moves all their data into the one that defines the memory. */
static void mark_snapshot(ws_recognition *r)
{
    bool lost_its_data = r->map.relocatable_size && !r->facts.module->datas.len;
    for (size_t i = 0; lost_its_data && i < WS_MAX_FAMILIES; i++)
        r->families[i].treatment.flags |= WS_FAMILY_PRIMED;
}

bool ws_recognize(ws_recognition *r, const ws_recognize_request *request, ws_error *err)
{
    *r = (ws_recognition){.as = {.onstore = WS_NONE}};
    if (!ws_facts_gather(&r->facts, request->module, request->symbols, err) ||
        !add_custom(r, request, err))
        return false;
    r->parts = WS_NEW(&r->facts.arena, uint32_t, request->module->funcs.len + 1);
    r->map = ws_map_memory(&r->facts);
    if (!request->allocators->len && !ws_recognize_assemblyscript(r, err))
        return false;
    if (!r->as.route && !r->families[1].entries.len)
        r->collector = ws_collector_of(&r->facts);
    if (!r->as.route && !r->collector) {
        ws_find_families(r, request->engine);
        ws_decide_treatment(r);
        mark_snapshot(r);
    }
    ws_recognize_libc(r);
    return true;
}

void ws_recognition_free(ws_recognition *r)
{
    for (size_t i = 0; i < WS_MAX_FAMILIES; i++)
        ws_family_free(&r->families[i]);
    WS_FREE(&r->wrappers);
    WS_FREE(&r->mains);
    WS_FREE(&r->possible_mains);
    WS_FREE(&r->private_statics);
    ws_facts_free(&r->facts);
}
