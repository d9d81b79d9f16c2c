/* What the samplers must know of the processor. A port adds a cpu_NAME.c and a block here. */
#ifndef WS_SAMPLER_CPU_H
#define WS_SAMPLER_CPU_H

#include "base/str.h"

/* DWARF's register numbers. WS_REG_PC is the column of the return address. */
#if defined(__x86_64__)
enum { WS_REG_FP = 6, WS_REG_SP = 7, WS_REG_PC = 16, WS_REG_COUNT = 17 };
#else
#error "the samplers know only x86-64"
#endif

typedef struct ws_regs {
    uint64_t value[WS_REG_COUNT];
} ws_regs;

/* The registers to ask perf_event_open for. It then gives WS_REG_COUNT words. */
uint64_t ws_cpu_perf_mask(void);
ws_regs ws_cpu_regs_of_perf(const uint64_t words[WS_REG_COUNT]);
/* From a signal handler's third argument. Safe in that handler. */
ws_regs ws_cpu_regs_of_signal(const void *context);

/* The instructions about a program counter, which points at bytes[WS_CODE_BEFORE]. */
enum { WS_CODE_BEFORE = 8, WS_CODE_WINDOW = 16 };
typedef struct ws_code_window {
    uint8_t bytes[WS_CODE_WINDOW];
} ws_code_window;

/* Code that keeps frame pointers has no frame of its own in a prologue or an epilogue, where a walk
 * would miss its caller. There, this gives how many words above the stack pointer the return
 * address lies; elsewhere -1. Safe in a signal handler. */
int ws_cpu_return_slot(const ws_code_window *code);

/* Where the direct call that returns to `address` went, or 0. `code` is about that address. */
uint64_t ws_cpu_call_target(const ws_code_window *code, uint64_t address);

#endif
