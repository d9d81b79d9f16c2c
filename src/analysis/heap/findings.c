/* Findings: their words, their places, and which of them are one. */
#include <string.h>

#include "analysis/heap/heap.h"
#include "base/file.h"
#include "symbols/path.h"

static const char *const names[WS_FINDING_KINDS] = {
    [WS_HEAP_OVERFLOW] = "heap-overflow",
    [WS_USE_AFTER_FREE] = "use-after-free",
    [WS_DOUBLE_FREE] = "double-free",
    [WS_INVALID_FREE] = "invalid-free",
    [WS_NULL_ACCESS] = "null-access",
    [WS_STACK_OVERFLOW] = "stack-overflow",
    [WS_LEAK] = "leak",
    [WS_DUPLICATE_ALLOC] = "duplicate-alloc",
    [WS_ORPHANED_RESIZE] = "orphaned-resize",
    [WS_ORPHANED_MOVE] = "orphaned-move",
    [WS_ORPHANED_VISIT] = "orphaned-visit",
    [WS_SIZE_MISMATCH] = "size-mismatch",
    [WS_BLOCK_OVERLAP] = "block-overlap",
    [WS_MISMATCHED_FREE] = "mismatched-free",
    [WS_OVERLAPPING_COPY] = "overlapping-copy",
    [WS_WRITE_TO_CONSTANT] = "write-to-constant",
    [WS_STACK_LEAK] = "stack-leak",
    [WS_UNINITIALISED] = "uninitialised",
    [WS_STACK_BUFFER_OVERFLOW] = "stack-buffer-overflow",
    [WS_GLOBAL_BUFFER_OVERFLOW] = "global-buffer-overflow",
    [WS_USE_AFTER_RETURN] = "use-after-return",
    [WS_USE_AFTER_SCOPE] = "use-after-scope",
};

const char *ws_finding_name(ws_finding_kind kind)
{
    return names[kind];
}

static void put_count(ws_buf *out, uint64_t count, const char *noun)
{
    ws_buf_put_grouped(out, count);
    ws_buf_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

static void put_variable(ws_buf *out, const ws_finding *f)
{
    static const char *const nameless[WS_STORAGES] = {[WS_IN_FRAME] = "a stack area",
                                                      [WS_IN_ALLOCA] = "an alloca",
                                                      [WS_IN_STATICS] = "a literal",
                                                      [WS_IN_TEMPORARY] = "a temporary"};
    if (f->variable)
        ws_buf_printf(out, "`%s` (", f->variable);
    else
        ws_buf_printf(out, "%s (", nameless[f->storage]);
    put_count(out, f->block_size, "byte");
    if (f->declared.file)
        ws_buf_printf(out, ", %s %s:%u", f->variable ? "declared at" : "from",
                      ws_path_base(f->declared.file), f->declared.line);
    ws_buf_put_u8(out, ')');
}

/* For an address that is in no block. */
static void put_region(ws_buf *out, const ws_finding *f, const char *remark)
{
    if (f->variable) {
        ws_buf_put_text(out, ", in ");
        put_variable(out, f);
    }
    ws_buf_put_text(out, remark);
}

static void put_block(ws_buf *out, const ws_finding *f)
{
    if (f->storage != WS_IN_HEAP) {
        put_variable(out, f);
        return;
    }
    ws_buf_put_text(out, f->freed != WS_NONE ? "a freed block of " : "a block of ");
    put_count(out, f->block_size, "byte");
    ws_buf_printf(out, " at 0x%llx", (unsigned long long)f->block);
}

static void put_position(ws_buf *out, const ws_finding *f)
{
    uint64_t at = f->first_bad, end = f->block + f->block_size;
    bool straddles = f->address < end && at == end && f->address >= f->block;
    ws_buf_put_text(out, straddles ? ", which runs " : ", ");
    if (straddles)
        put_count(out, f->address + f->bytes - end, "byte");
    else
        put_count(out, at < f->block ? f->block - at : at < end ? at - f->block : at - end, "byte");
    ws_buf_put_text(out, straddles       ? " past the end of "
                         : at < f->block ? " before "
                         : at < end      ? " inside "
                                         : " after ");
    put_block(out, f);
}

static void describe_leak(const ws_finding *f, ws_buf *out)
{
    put_count(out, f->bytes, "byte");
    ws_buf_put_text(out, " in ");
    put_count(out, f->count, "block");
    ws_buf_put_text(out, " never freed");
    if (f->indirect_blocks) {
        ws_buf_put_text(out, "; only lost blocks point to ");
        ws_buf_put_grouped(out, f->indirect_blocks);
        ws_buf_put_text(out, " of them");
    }
}

static void describe_runtime_fault(const ws_finding *f, ws_buf *out)
{
    static const char *const openings[WS_FINDING_KINDS] = {
        [WS_DUPLICATE_ALLOC] = "the allocator gave out again ",
        [WS_ORPHANED_RESIZE] = "the allocator resized ",
        [WS_ORPHANED_MOVE] = "the allocator moved from or to ",
        [WS_ORPHANED_VISIT] = "the collector reached ",
    };
    if (openings[f->kind]) {
        ws_buf_put_text(out, openings[f->kind]);
    } else {
        ws_buf_put_text(out, "a chunk of ");
        put_count(out, f->bytes, "byte");
        ws_buf_printf(out, " at 0x%llx %s", (unsigned long long)f->address,
                      f->kind == WS_BLOCK_OVERLAP ? "overlaps " : "had ");
    }
    if (f->kind == WS_SIZE_MISMATCH) {
        put_count(out, f->first_bad, "byte");
        ws_buf_put_text(out, " when it was given out for ");
    }
    if (f->has_block)
        put_block(out, f);
    else
        ws_buf_printf(out, "a chunk at 0x%llx that was never allocated",
                      (unsigned long long)f->address);
}

static void put_alignment(ws_buf *out, uint32_t align)
{
    if (align)
        ws_buf_printf(out, "an alignment of %u", align);
    else
        ws_buf_put_text(out, "the default alignment");
}

static void describe_mismatch(const ws_finding *f, ws_buf *out)
{
    static const char *const makers[] = {"malloc", "new", "new[]"};
    static const char *const freers[] = {"free or realloc", "delete", "delete[]"};
    uint32_t before = f->detail[WS_DETAIL_ALLOCATED_WITH], now = f->detail[WS_DETAIL_FREED_WITH];
    put_block(out, f);
    if (f->detail[WS_DETAIL_MISMATCH] == WS_WRONG_FUNCTION && before < WS_COUNT_OF(makers) &&
        now < WS_COUNT_OF(freers)) {
        ws_buf_printf(out, " was allocated with %s and released with %s", makers[before],
                      freers[now]);
    } else if (f->detail[WS_DETAIL_MISMATCH] == WS_WRONG_SIZE) {
        ws_buf_put_text(out, " was released with a size of ");
        put_count(out, now, "byte");
    } else {
        ws_buf_put_text(out, " was allocated with ");
        put_alignment(out, before);
        ws_buf_put_text(out, " and released with ");
        put_alignment(out, now);
    }
}

static void describe_script_write(const ws_finding *f, ws_buf *out)
{
    static const char *const moments[] = {[WS_NOTICED_AT_FREE] = "when it was freed",
                                          [WS_NOTICED_AT_REUSE] = "when it left the quarantine",
                                          [WS_NOTICED_AT_END] = "by the end of the run",
                                          [WS_NOTICED_AT_READ] = "when the module read there"};
    bool freed = f->kind == WS_USE_AFTER_FREE;
    ws_buf_put_text(out, freed ? "JavaScript wrote into " : "JavaScript wrote at least ");
    if (!freed) {
        put_count(out, f->address + f->bytes - f->block - f->block_size, "byte");
        ws_buf_put_text(out, " past the end of ");
    }
    put_block(out, f);
    ws_buf_printf(out, "; last seen intact when it was %s, and found changed %s",
                  freed ? "freed" : "allocated", moments[f->noticed]);
}

static void describe_stack_leak(const ws_finding *f, ws_buf *out)
{
    put_count(out, f->detail[WS_DETAIL_CALLS], "call");
    ws_buf_put_text(out, " from JavaScript left the stack pointer ");
    put_count(out, f->bytes, "byte");
    ws_buf_put_text(out, " lower");
    if (f->block_size) {
        ws_buf_put_text(out, ", in a stack of ");
        put_count(out, f->block_size, "byte");
    }
    ws_buf_put_text(out, "; restore it after a stack allocation, and after a call that throws");
}

static void describe_uninitialised(const ws_finding *f, ws_buf *out)
{
    static const char *const uses[WS_USES] = {
        [WS_USE_BRANCH] = "a branch depends on", [WS_USE_ADDRESS] = "an address depends on",
        [WS_USE_HOST] = "the host is given",     [WS_USE_RESULT] = "a call from the host returns",
        [WS_USE_SIZE] = "a size depends on",     [WS_USE_STATUS] = "main returns"};
    if (f->callee)
        ws_buf_printf(out, "%s is given", f->callee);
    else
        ws_buf_put_text(out, uses[f->detail[0]]);
    if (f->bytes) {
        ws_buf_put_u8(out, ' ');
        put_count(out, f->bytes, "byte");
        ws_buf_printf(out, " at 0x%llx, of which byte %llu is uninitialised and comes from ",
                      (unsigned long long)f->address,
                      (unsigned long long)(f->first_bad - f->address));
    } else {
        ws_buf_put_text(out, " an uninitialised value from ");
    }
    if (f->block_size)
        put_block(out, f);
    else
        ws_buf_put_text(out, "a stack frame");
}

void ws_finding_describe(const ws_finding *f, ws_buf *out)
{
    unsigned long long address = f->address;
    if (f->kind == WS_LEAK) {
        describe_leak(f, out);
    } else if (f->kind == WS_UNINITIALISED) {
        describe_uninitialised(f, out);
    } else if (f->noticed) {
        describe_script_write(f, out);
    } else if (f->kind == WS_STACK_LEAK) {
        describe_stack_leak(f, out);
    } else if (f->kind >= WS_DUPLICATE_ALLOC && f->kind <= WS_BLOCK_OVERLAP) {
        describe_runtime_fault(f, out);
    } else if (f->kind == WS_MISMATCHED_FREE) {
        describe_mismatch(f, out);
    } else if (f->kind == WS_OVERLAPPING_COPY) {
        ws_buf_put_text(out, "copy of ");
        put_count(out, f->bytes, "byte");
        ws_buf_printf(out, " from 0x%x to 0x%llx; the ranges overlap, which only memmove allows",
                      f->detail[WS_DETAIL_SOURCE], address);
    } else if (f->kind == WS_STACK_OVERFLOW) {
        ws_buf_put_text(out, "a frame of ");
        put_count(out, f->bytes, "byte");
        ws_buf_put_text(out, " with ");
        put_count(out, f->first_bad - f->block, "byte");
        ws_buf_put_text(out, " left of a stack of ");
        put_count(out, f->block_size, "byte");
        ws_buf_put_text(out, f->detail[WS_DETAIL_IN_HEAP] ? "; it runs into the heap"
                             : f->block                   ? "; it runs into static data"
                                                          : "; it runs below address 0");
    } else if (f->kind == WS_DOUBLE_FREE && f->has_block) {
        ws_buf_put_text(out, "free of ");
        put_block(out, f);
    } else if (f->action == WS_FREES) {
        ws_buf_printf(out, "free of 0x%llx", address);
        if (f->has_block)
            put_position(out, f);
        else
            put_region(out, f, ", which the allocator did not give out");
    } else {
        ws_buf_put_text(out, f->action == WS_WRITES ? "write of " : "read of ");
        put_count(out, f->bytes, "byte");
        ws_buf_printf(out, " at 0x%llx", address);
        if (f->has_block)
            put_position(out, f);
        else if (f->storage == WS_IN_TEMPORARY)
            ws_buf_put_text(out, ", in a temporary");
        else if (f->kind == WS_NULL_ACCESS)
            ws_buf_put_text(out, ", through a null pointer");
        else if (f->kind == WS_WRITE_TO_CONSTANT)
            put_region(out, f,
                       f->variable ? ", which is constant"
                                   : ", in a string literal or other constant data");
        if (f->kind == WS_USE_AFTER_RETURN || f->kind == WS_USE_AFTER_SCOPE)
            ws_buf_put_text(out, f->kind == WS_USE_AFTER_SCOPE ? ", whose scope has ended"
                                                               : ", whose function has returned");
    }
}

static size_t own_frame(const ws_stack_frames *frames, size_t from)
{
    for (size_t i = from; i < frames->len; i++)
        if (frames->items[i].source.at.file && !frames->items[i].host &&
            !ws_is_library_path(frames->items[i].source.at.file))
            return i;
    return from;
}

void ws_keep_module_frames(ws_stack_frames *frames)
{
    size_t kept = 0;
    WS_EACH (frame, frames)
        if (!frame->host)
            frames->items[kept++] = *frame;
    frames->len = kept ? kept : frames->len;
}

size_t ws_finding_frames(ws_profile *profile, const ws_finding *finding, ws_stack_frames *frames)
{
    size_t from = frames->len;
    uint32_t stack = ws_finding_stack(finding);
    if (stack != WS_NONE)
        ws_profile_stack_frames(profile, stack, frames);
    return own_frame(frames, from);
}

static void put_frame(ws_buf *key, const ws_stack_frame *frame, bool exact)
{
    const ws_source_line *at = &frame->source.at;
    ws_buf_printf(key, "%u %s", frame->module, frame->source.function);
    if (at->file && at->line)
        ws_buf_printf(key, " %s:%u", at->file, at->line);
    else if (exact)
        ws_buf_printf(key, " %u", frame->offset);
    ws_buf_put_u8(key, '\n');
}

/* The place of a fault is the program's own line, however many accesses a library makes for it.
 * Without lines, it is a function and the call to it. A leak's is its whole stack. */
static void put_key(ws_profile *profile, const ws_finding *f, ws_buf *key, ws_stack_frames *frames)
{
    ws_buf_printf(key, "%u %s\n", f->kind, f->variable ? f->variable : "");
    frames->len = 0;
    ws_finding_frames(profile, f, frames);
    /* A leak is the module's fault, whichever JavaScript called it. */
    if (f->kind == WS_LEAK && !f->is_live)
        ws_keep_module_frames(frames);
    if (f->kind == WS_LEAK || f->noticed) {
        WS_EACH (frame, frames)
            put_frame(key, frame, true);
        return;
    }
    ws_keep_module_frames(frames);
    size_t own = own_frame(frames, 0);
    if (own < frames->len) {
        bool has_line = frames->items[own].source.at.file != NULL;
        put_frame(key, &frames->items[own], has_line || !ws_finding_spans_accesses(f));
        if (!has_line && frames->len > 1 && f->kind != WS_STACK_OVERFLOW)
            put_frame(key, &frames->items[1], true);
    }
    frames->len = 0;
    if (f->allocated != WS_NONE)
        ws_profile_stack_frames(profile, f->allocated, frames);
    ws_keep_module_frames(frames);
    own = own_frame(frames, 0);
    if (frames->len)
        put_frame(key, &frames->items[own], true);
    /* Without lines, the innermost frame may be a wrapper of the allocator that all blocks share.
     */
    if (frames->len > 1 && !frames->items[own].source.at.file)
        put_frame(key, &frames->items[1], true);
}

static int compare_leaks(const void *left, const void *right)
{
    const ws_finding *a = left, *b = right;
    return a->bytes != b->bytes ? WS_ORDER(b->bytes, a->bytes) : WS_ORDER(a->address, b->address);
}

void ws_merge_findings(ws_profile *profile, ws_finding_vec *findings)
{
    ws_interner places = {0};
    ws_buf key = {0};
    ws_stack_frames frames = {0};
    size_t kept = 0, faults = 0;
    WS_EACH (f, findings) {
        key.len = 0;
        put_key(profile, f, &key, &frames);
        uint32_t place = ws_intern(&places, (ws_str){(const char *)key.data, key.len});
        ws_finding *first = &findings->items[place];
        if (place == kept) {
            faults += f->kind != WS_LEAK;
            findings->items[kept++] = *f;
            continue;
        }
        first->count += f->count;
        first->indirect_blocks += f->indirect_blocks;
        if (f->kind == WS_LEAK)
            first->bytes += f->bytes;
    }
    findings->len = kept;
    if (kept > faults)
        qsort(findings->items + faults, kept - faults, sizeof(ws_finding), compare_leaks);
    ws_interner_free(&places);
    ws_buf_free(&key);
    WS_FREE(&frames);
}

const char *ws_check_verdict(const ws_heap *heap)
{
    return heap->whole                   ? "No findings"
           : heap->deep && heap->watched ? "Nothing was found, but not all was checked"
           : heap->watched               ? "Nothing was found, but part of the heap was not checked"
                                         : "The heap was not checked";
}
