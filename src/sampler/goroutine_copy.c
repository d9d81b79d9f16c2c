/* The words are the stack pointer, the stack's top, and then the stack without its middle. */
#include "sampler/goroutine_copy.h"

#include <string.h>

#include "os/ticker.h"

enum {
    WORD = WS_GO_WORD,
    HEAD_WORDS = 2,
    OUTER_BYTES = 32 << 10,
    INNER_BYTES = (WS_EXTRA_WORDS - HEAD_WORDS) * WORD - OUTER_BYTES,
    GLOBAL_WORDS = 2,
    SEARCHED_BYTES = 64 << 10, /* of the instance's record: enough for a thousand imports */
    THREAD_WORDS = 32,         /* among which is the goroutine that it runs, in every release */
};

static bool is_on_stack(ws_go_memory memory, uint64_t goroutine, uint64_t sp)
{
    uint64_t top = ws_go_load(memory, goroutine + WS_GO_STACK_TOP);
    return sp > ws_go_load(memory, goroutine + WS_GO_STACK_LOW) && sp >= WORD && sp <= top &&
           top <= memory.bytes.len && (sp | top) % WORD == 0;
}

static uint64_t thread_of(ws_go_memory memory, uint64_t goroutine)
{
    return ws_go_load(memory, goroutine + WS_GO_THREAD);
}

static uint64_t saved_sp(ws_go_memory memory, uint64_t goroutine)
{
    return ws_go_load(memory, goroutine + WS_GO_SAVED_SP);
}

static uint64_t global(const uint64_t *globals, size_t index)
{
    return globals[index * GLOBAL_WORDS];
}

/* Go exports no global. They are where a goroutine and a pointer into its stack lie side by side.
 */
static const uint64_t *find_globals(ws_go_memory memory, ws_bytes record)
{
    const size_t step = GLOBAL_WORDS * sizeof(uint64_t);
    for (size_t at = -(uintptr_t)record.data % step;
         at + (WS_GO_G + 1) * step <= WS_MIN(record.len, (size_t)SEARCHED_BYTES); at += step) {
        const uint64_t *globals = (const void *)(record.data + at);
        uint64_t goroutine = global(globals, WS_GO_G), thread = thread_of(memory, goroutine);
        if (thread && thread_of(memory, ws_go_load(memory, thread)) == thread &&
            is_on_stack(memory, goroutine, (uint32_t)global(globals, WS_GO_SP)))
            return globals;
    }
    return NULL;
}

/* The goroutine that the system stack works for, or 0. One that gave way to the scheduler is the
 * first argument there. */
static uint64_t client_of(ws_go_memory memory, uint64_t system)
{
    uint64_t thread = thread_of(memory, system);
    for (uint64_t i = 0; i < THREAD_WORDS; i++) {
        uint64_t each = ws_go_load(memory, i ? thread + i * WORD : saved_sp(memory, system) - WORD);
        if (each != system && is_on_stack(memory, each, saved_sp(memory, each)))
            return each;
    }
    return 0;
}

size_t ws_goroutine_copy_write(void *context, uint64_t *words)
{
    ws_goroutine_source *source = context;
    ws_go_memory memory = {0, *source->memory};
    if (!source->globals && !(source->globals = find_globals(memory, source->record)))
        return 0;
    uint64_t goroutine = global(source->globals, WS_GO_G);
    uint64_t sp = (uint32_t)global(source->globals, WS_GO_SP);
    if (goroutine == ws_go_load(memory, thread_of(memory, goroutine)))
        goroutine = client_of(memory, goroutine);
    if (!is_on_stack(memory, goroutine, sp))
        sp = saved_sp(memory, goroutine);
    words[0] = words[1] = 0;
    if (!is_on_stack(memory, goroutine, sp))
        return HEAD_WORDS;
    uint64_t top = ws_go_load(memory, goroutine + WS_GO_STACK_TOP), size = top - sp + WORD;
    uint64_t inner = size <= INNER_BYTES + OUTER_BYTES ? size : INNER_BYTES;
    uint64_t outer = inner < size ? OUTER_BYTES : 0;
    words[0] = sp;
    words[1] = top;
    memcpy(words + HEAD_WORDS, memory.bytes.data + sp - WORD, inner);
    memcpy(words + HEAD_WORDS + inner / WORD, memory.bytes.data + top - outer, outer);
    return HEAD_WORDS + (inner + outer) / WORD;
}

ws_goroutine_copy ws_goroutine_copy_read(const uint64_t *words, size_t count)
{
    uint64_t sp = words[0], top = words[1], size = (count - HEAD_WORDS) * WORD;
    uint64_t outer = sp && top - sp + WORD > size ? OUTER_BYTES : 0;
    const uint8_t *bytes = (const uint8_t *)(words + HEAD_WORDS);
    return (ws_goroutine_copy){
        sp, {sp - WORD, {bytes, size - outer}}, {top - outer, {bytes + size - outer, outer}}};
}
