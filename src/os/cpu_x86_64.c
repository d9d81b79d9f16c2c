#include "os/cpu.h"

#if defined(__x86_64__)

#include <asm/perf_regs.h>
#include <string.h>
#include <ucontext.h>

uint64_t ws_cpu_perf_mask(void)
{
    uint64_t ax_to_ip = (1U << (PERF_REG_X86_IP + 1)) - 1;
    return ax_to_ip | (uint64_t)0xff << PERF_REG_X86_R8;
}

ws_regs ws_cpu_regs_of_perf(const uint64_t words[WS_REG_COUNT])
{
    /* perf's order is ax bx cx dx si di bp sp ip r8-r15. */
    static const uint8_t source[WS_REG_COUNT] = {0,  3,  2,  1,  4,  5,  6,  7, 9,
                                                 10, 11, 12, 13, 14, 15, 16, 8};
    ws_regs regs;
    for (size_t i = 0; i < WS_REG_COUNT; i++)
        regs.value[i] = words[source[i]];
    return regs;
}

ws_regs ws_cpu_regs_of_signal(const void *context)
{
    static const uint8_t source[WS_REG_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    const ucontext_t *interrupted = context;
    ws_regs regs;
    for (size_t i = 0; i < WS_REG_COUNT; i++)
        regs.value[i] = (uint64_t)interrupted->uc_mcontext.gregs[source[i]];
    return regs;
}

enum { PUSH_RBP = 0x55, POP_RBP = 0x5d, RET = 0xc3, RET_POPPING = 0xc2, CALL = 0xe8, REX_W = 0x48 };

/* A move between two registers has two encodings. */
static bool is_mov_rbp_rsp(const uint8_t *at)
{
    return at[0] == REX_W && ((at[1] == 0x89 && at[2] == 0xe5) || (at[1] == 0x8b && at[2] == 0xec));
}

static bool is_mov_rsp_rbp(const uint8_t *at)
{
    return at[0] == REX_W && ((at[1] == 0x89 && at[2] == 0xec) || (at[1] == 0x8b && at[2] == 0xe5));
}

int ws_cpu_return_slot(const ws_code_window *code)
{
    const uint8_t *pc = code->bytes + WS_CODE_BEFORE;
    if (pc[0] == PUSH_RBP && is_mov_rbp_rsp(pc + 1))
        return 0;
    if (pc[-1] == PUSH_RBP && is_mov_rbp_rsp(pc))
        return 1;
    bool frame_is_gone = pc[-1] == POP_RBP && is_mov_rsp_rbp(pc - 4);
    return frame_is_gone || pc[0] == RET || pc[0] == RET_POPPING ? 0 : -1;
}

uint64_t ws_cpu_call_target(const ws_code_window *code, uint64_t address)
{
    const uint8_t *after = code->bytes + WS_CODE_BEFORE;
    int32_t distance;
    memcpy(&distance, after - 4, sizeof distance);
    return after[-5] == CALL ? address + (uint64_t)(int64_t)distance : 0;
}

#endif
