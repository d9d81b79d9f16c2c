#include "os/cpu.h"

#if defined(__aarch64__)

#include <string.h>
#include <ucontext.h>

/* perf, DWARF and the kernel's signal frame all have the order x0-x30, sp, pc. */

uint64_t ws_cpu_perf_mask(void)
{
    return (UINT64_C(1) << WS_REG_COUNT) - 1;
}

ws_regs ws_cpu_regs_of_perf(const uint64_t words[WS_REG_COUNT])
{
    ws_regs regs;
    memcpy(regs.value, words, sizeof regs.value);
    return regs;
}

ws_regs ws_cpu_regs_of_signal(const void *context)
{
    const mcontext_t *interrupted = &((const ucontext_t *)context)->uc_mcontext;
    ws_regs regs;
    memcpy(regs.value, interrupted->regs, sizeof interrupted->regs);
    regs.value[WS_REG_SP] = interrupted->sp;
    regs.value[WS_REG_PC] = interrupted->pc;
    return regs;
}

static uint32_t instruction_at(const ws_code_window *code, int distance)
{
    uint32_t word;
    memcpy(&word, code->bytes + WS_CODE_BEFORE + distance, sizeof word);
    return word;
}

/* The return address stays in the link register until the frame pointer is set, and is back there
 * once the frame record is popped. */
int ws_cpu_return_slot(const ws_code_window *code)
{
    const uint32_t push_record = 0xa9bf7bfd; /* stp x29, x30, [sp, #-16]! */
    const uint32_t set_frame = 0x910003fd;   /* mov x29, sp */
    const uint32_t pop_record = 0xa8c17bfd;  /* ldp x29, x30, [sp], #16 */
    const uint32_t ret = 0xd65f03c0;
    uint32_t current = instruction_at(code, 0);
    bool frameless = current == push_record || current == set_frame || current == ret ||
                     instruction_at(code, 4) == push_record ||
                     instruction_at(code, -4) == pop_record;
    return frameless ? WS_SLOT_IN_REGISTER : -1;
}

uint64_t ws_cpu_call_target(const ws_code_window *code, uint64_t address)
{
    const uint32_t branch_with_link = 0x25;
    uint32_t call = instruction_at(code, -4);
    int64_t distance = (int32_t)(call << 6) / 16; /* 26 signed bits, which count instructions */
    return call >> 26 == branch_with_link ? address - 4 + (uint64_t)distance : 0;
}

#endif
