#include "sampler/unwind.h"

enum { WORD = sizeof(uint64_t), MAX_FRAMES = 1024 };

static bool read_code(uint32_t process, uint64_t address, ws_code_window *code)
{
    return ws_read_process_memory(process, address - WS_CODE_BEFORE, code->bytes, WS_CODE_WINDOW);
}

static ws_step step_by_slot(const ws_stack_copy *stack, int slot, ws_regs *regs)
{
    uint64_t pc = regs->value[WS_REG_RETURN];
    if (slot != WS_SLOT_IN_REGISTER) {
        uint64_t at = regs->value[WS_REG_SP] + (uint64_t)slot * WORD;
        if (!ws_stack_word(stack, at, &pc))
            return WS_STEP_BROKEN;
        regs->value[WS_REG_SP] = at + WORD;
    }
    regs->value[WS_REG_PC] = ws_cpu_code_address(pc);
    return WS_STEP_CALLER;
}

/* For an innermost frame that has no rule: as ws_cpu_return_slot. */
static int return_slot(const ws_space *space, const ws_snapshot *snapshot, const ws_mapping *in)
{
    uint64_t pc = snapshot->regs.value[WS_REG_PC];
    ws_code_window code;
    int slot = read_code(snapshot->process, pc, &code) ? ws_cpu_return_slot(&code) : -1;
    ws_regs caller = snapshot->regs;
    if (slot >= 0 || step_by_slot(&snapshot->stack, WS_SLOT_AT_ENTRY, &caller) != WS_STEP_CALLER)
        return slot;
    uint64_t from = caller.value[WS_REG_PC];
    /* Assembly in a file, such as V8's bytecode handlers, often makes no frame at all. In
     * generated code the address may be a stale one, so it must be from a call to this very spot,
     * as in a jump table. */
    bool called = ws_space_find(space, from) &&
                  ((in && in->binary) || (read_code(snapshot->process, from, &code) &&
                                          ws_cpu_call_target(&code, from) == pc));
    return called ? WS_SLOT_AT_ENTRY : -1;
}

static ws_step step_by_frame_pointer(const ws_stack_copy *stack, ws_regs *regs)
{
    uint64_t frame = regs->value[WS_REG_FP], next, pc;
    if (frame < regs->value[WS_REG_SP] || frame % WORD)
        return WS_STEP_BROKEN;
    if (!ws_stack_word(stack, frame, &next) || !ws_stack_word(stack, frame + WORD, &pc))
        return WS_STEP_PAST_COPY;
    regs->value[WS_REG_FP] = next;
    regs->value[WS_REG_SP] = frame + 2 * WORD;
    regs->value[WS_REG_PC] = ws_cpu_code_address(pc);
    return WS_STEP_CALLER;
}

static bool keeps_frame(const ws_space *space, uint64_t address)
{
    const ws_mapping *in = ws_space_find(space, address);
    if (!in || !in->binary)
        return in != NULL;
    uint64_t own = ws_mapping_address(in, address);
    return ws_binary_keeps_frame(in->binary, own) || !ws_binary_has_rule(in->binary, own);
}

/* Goes on past the end of the copy with the kernel's chain, if that passed through `frame`, for as
 * long as the code is known to keep frame pointers. Returns whether that reached the outermost
 * code that does. */
static bool follow_chain(const ws_space *space, const ws_snapshot *snapshot, uint64_t frame,
                         ws_u64_vec *addresses)
{
    size_t at = 1;
    for (uint64_t link = snapshot->regs.value[WS_REG_FP]; link != frame; at++) {
        if (at >= snapshot->chain_len || !ws_stack_word(&snapshot->stack, link, &link))
            return false;
    }
    size_t before = addresses->len;
    for (; at < snapshot->chain_len && keeps_frame(space, WS_LAST(addresses)); at++) {
        if (!ws_space_find(space, snapshot->chain[at] - 1))
            return false;
        WS_PUSH(addresses, snapshot->chain[at] - 1);
    }
    return addresses->len > before && at >= snapshot->chain_len &&
           !keeps_frame(space, WS_LAST(addresses));
}

bool ws_unwind(const ws_space *space, const ws_snapshot *snapshot, ws_u64_vec *addresses)
{
    ws_regs regs = snapshot->regs;
    uint64_t address = regs.value[WS_REG_PC];
    const ws_mapping *in = ws_space_find(space, address);
    addresses->len = 0;
    while (addresses->len < MAX_FRAMES) {
        WS_PUSH(addresses, address);
        uint64_t sp = regs.value[WS_REG_SP];
        ws_step step = WS_STEP_NO_RULE;
        if (in && in->binary)
            step = ws_binary_step(in->binary, ws_mapping_address(in, address), &snapshot->stack,
                                  &regs);
        bool has_rule = step != WS_STEP_NO_RULE;
        if (!has_rule) {
            int slot = addresses->len == 1 ? return_slot(space, snapshot, in) : -1;
            step = slot >= 0 ? step_by_slot(&snapshot->stack, slot, &regs)
                             : step_by_frame_pointer(&snapshot->stack, &regs);
        }
        /* A frame pointer that leads off a whole stack was none. */
        if (step == WS_STEP_PAST_COPY && !(snapshot->whole && !has_rule))
            return follow_chain(space, snapshot, regs.value[WS_REG_FP], addresses);
        /* Only the innermost function can have used no stack. */
        bool rose =
            regs.value[WS_REG_SP] > sp || (regs.value[WS_REG_SP] == sp && addresses->len == 1);
        if (step != WS_STEP_INTERRUPTED && (step != WS_STEP_CALLER || !rose))
            return true;
        /* Nothing called the code that returns from a signal. */
        if (step == WS_STEP_INTERRUPTED && addresses->len > 1)
            WS_LAST(addresses)++;
        address = regs.value[WS_REG_PC] - (step == WS_STEP_CALLER);
        if (!(in = ws_space_find(space, address)))
            return true;
    }
    return false;
}
