/* Recognises dlmalloc, in C and in Rust, without names.
 *
 * Its malloc is unmistakable, and gives away the allocator's variables. Any other function that
 * stores to those is an entry, a helper, or the program's own with a piece of dlmalloc inlined. */
#include <string.h>

#include "probes/heap/allocators.h"

enum { MALLOC_LEAST = 700, MALLOC_MOST = 9000, PART_MOST = 1600, STATE_BYTES = 512 };
enum { ACCESSOR_MOST = 24 };

static bool has_type(const ws_survey *survey, uint32_t func, size_t least, size_t most,
                     size_t results)
{
    const ws_type_def *type = ws_func_type(survey->module, func);
    for (size_t i = 0; i < type->params.len; i++)
        if (type->params.items[i] != WS_I32)
            return false;
    return type->params.len >= least && type->params.len <= most && type->results.len == results;
}

static bool calls_any(const ws_survey *survey, const ws_func_survey *f, uint32_t traits)
{
    WS_EACH (callee, &f->callees)
        if (ws_has_trait(survey, *callee, traits))
            return true;
    return false;
}

/* The bin maps, the top chunk and the last remainder: each is stored to more than once. */
static void list_state(const ws_func_survey *f, ws_u32_vec *state)
{
    state->len = 0;
    for (size_t i = 1; i < f->stores.len; i++)
        if (f->stores.items[i] == f->stores.items[i - 1] &&
            (!state->len || WS_LAST(state) != f->stores.items[i]))
            WS_PUSH(state, f->stores.items[i]);
}

uint32_t ws_find_dlmalloc(ws_allocators *found, const ws_survey *survey)
{
    uint32_t best = WS_NONE;
    for (uint32_t func = 0; func < survey->module->funcs.len && !survey->wide; func++) {
        const ws_func_survey *f = &survey->funcs[func];
        if (!(f->traits & WS_TRAIT_SMALL_BINS) || f->insns < MALLOC_LEAST ||
            f->insns > MALLOC_MOST || f->size_param != 0 || !has_type(survey, func, 1, 1, 1) ||
            !(f->traits & WS_TRAIT_ROTATES || calls_any(survey, f, WS_TRAIT_ROTATES)))
            continue;
        list_state(f, &found->state);
        if (found->state.len >= 5 && found->state.items[4] - found->state.items[0] < STATE_BYTES &&
            (best == WS_NONE || f->callers.len > survey->funcs[best].callers.len))
            best = func;
    }
    found->state.len = 0;
    if (best != WS_NONE)
        list_state(&survey->funcs[best], &found->state);
    return best;
}

bool ws_is_allocator_state(const ws_allocators *found, uint32_t address)
{
    WS_EACH (known, &found->state)
        if (*known == address)
            return true;
    return false;
}

static bool stores_state(const ws_allocators *found, const ws_func_survey *f)
{
    WS_EACH (address, &f->stores)
        if (ws_is_allocator_state(found, *address))
            return true;
    return false;
}

/* In some Rust builds, each step on a chunk, down to reading its size, is a function. */
static bool is_outlined(const ws_survey *survey, uint32_t malloc_func)
{
    WS_EACH (callee, &survey->funcs[malloc_func].callees)
        if (survey->adders[*callee])
            return true;
    return false;
}

static void mark_accessors(const ws_allocators *found, ws_survey *survey)
{
    for (uint32_t func = 0; func < survey->module->funcs.len; func++) {
        if (!stores_state(found, &survey->funcs[func]) || survey->funcs[func].insns > MALLOC_MOST)
            continue;
        WS_EACH (callee, &survey->funcs[func].callees) {
            ws_func_survey *f = &survey->funcs[*callee];
            if (f->insns && f->insns <= ACCESSOR_MOST && !f->callees.len &&
                !(f->traits & WS_TRAIT_CALLS_INDIRECT))
                f->traits |= WS_TRAIT_INTERNAL;
        }
    }
}

/* Whether it does nothing but the allocator's work. That includes a memcpy, a lock and a panic. */
static bool is_pure(const ws_allocators *found, const ws_survey *survey, const ws_func_survey *f)
{
    if (f->insns > PART_MOST || f->traits & (WS_TRAIT_HAS_FRAME | WS_TRAIT_CALLS_INDIRECT))
        return false;
    WS_EACH (address, &f->stores)
        if (*address - found->state.items[0] + STATE_BYTES > 2 * STATE_BYTES)
            return false;
    size_t others = 0;
    WS_EACH (callee, &f->callees)
        others += !ws_has_trait(survey, *callee, WS_TRAIT_INTERNAL) &&
                  !stores_state(found, &survey->funcs[*callee]);
    return others <= (found->outlined ? 8 : 4);
}

static void add_free_or_helper(ws_allocators *found, ws_survey *survey, uint32_t func)
{
    ws_func_survey *f = &survey->funcs[func];
    const ws_func *about = &survey->module->funcs.items[func];
    if (f->traits & WS_TRAIT_HEADER_FIRST && f->size_param == WS_NONE) {
        if (has_type(survey, func, 1, 1, 0) ||
            (has_type(survey, func, 2, 3, 0) && f->traits & WS_TRAIT_VALIDATES))
            ws_add_entry(found, survey, func, "p/oa", WS_ROLE_FREE);
    } else if (!about->exported && !about->referenced && !calls_any(survey, f, WS_TRAIT_ENTRY) &&
               has_type(survey, func, 1, 3, ws_func_type(survey->module, func)->results.len)) {
        f->traits |= WS_TRAIT_HELPER | WS_TRAIT_INTERNAL;
    }
}

/* realloc, memalign and posix_memalign all round a parameter up, and may call malloc. */
static void add_resizer(ws_allocators *found, ws_survey *survey, uint32_t func)
{
    const ws_func_survey *f = &survey->funcs[func];
    size_t count = ws_func_type(survey->module, func)->params.len;
    if (f->size_param == WS_NONE || !has_type(survey, func, 1, 4, 1))
        return;
    char params[5] = "";
    if (f->traits & WS_TRAIT_HEADER_FIRST && f->size_param > 0) {
        memset(params, 'o', count);
        params[0] = 'p';
        if (f->align_param < count && f->align_param > 0)
            params[f->align_param] = 'a';
        params[f->size_param] = 's';
        ws_add_entry(found, survey, func, params, WS_ROLE_REALLOC);
    } else if (count == 2 && !stores_state(found, f)) {
        ws_add_entry(found, survey, func, f->size_param ? "as" : "sa", WS_ROLE_ALLOC);
    } else if (count == 3 && f->size_param == 2 && !stores_state(found, f) && !f->stores.len &&
               f->callees.len == 2) {
        ws_add_entry(found, survey, func, "ras", WS_ROLE_ALLOC);
    }
}

static bool works_on_chunks(const ws_allocators *found, const ws_survey *survey, uint32_t func)
{
    const ws_func_survey *f = &survey->funcs[func];
    return !(f->traits & WS_TRAIT_INTERNAL) &&
           (stores_state(found, f) || calls_any(survey, f, WS_TRAIT_HELPER));
}

void ws_add_dlmalloc(ws_allocators *found, ws_survey *survey, uint32_t malloc_func)
{
    uint32_t count = (uint32_t)survey->module->funcs.len;
    ws_add_entry(found, survey, malloc_func, "s", WS_ROLE_ALLOC);
    found->outlined = is_outlined(survey, malloc_func);
    if (found->outlined)
        mark_accessors(found, survey);
    for (uint32_t func = 0; func < count; func++)
        if (!ws_has_trait(survey, func, WS_TRAIT_INTERNAL) &&
            stores_state(found, &survey->funcs[func]) &&
            is_pure(found, survey, &survey->funcs[func]))
            add_free_or_helper(found, survey, func);
    ws_survey_tag(survey, "mallinfo|dlmallinfo|malloc_trim|dlmalloc_*|try_realloc_chunk",
                  WS_TRAIT_INTERNAL);
    for (uint32_t func = 0; func < count; func++)
        if (works_on_chunks(found, survey, func) && is_pure(found, survey, &survey->funcs[func]))
            add_resizer(found, survey, func);
    for (uint32_t func = 0; func < count; func++) {
        ws_func_survey *f = &survey->funcs[func];
        /* realloc where the work on the chunk is left to a helper that is given only the chunk. */
        if (works_on_chunks(found, survey, func) && is_pure(found, survey, f) &&
            has_type(survey, func, 2, 2, 1) && f->size_param == 1)
            ws_add_entry(found, survey, func, "ps", WS_ROLE_REALLOC);
        if (works_on_chunks(found, survey, func)) {
            f->traits |= WS_TRAIT_INLINES;
            found->inlined = true;
        }
    }
}
