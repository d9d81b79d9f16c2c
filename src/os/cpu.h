/* What stack walkers must know of the processor. A port adds a cpu_NAME.c and a block here. */
#ifndef WS_OS_CPU_H
#define WS_OS_CPU_H

#include "base/str.h"

/* A return address lies in a slot: so many words above the stack pointer, or in WS_REG_RETURN. */
enum { WS_SLOT_IN_REGISTER = 1000 };

/* Registers have DWARF's numbers, and WS_REG_RETURN is its column for the return address.
 * WS_ADDRESS_BITS leaves out the bits in which a return address may carry a signature.
 * WS_CPU_ORDERS_STORES says that other threads see plain stores in the order in which they ran. */
#if defined(__x86_64__)
enum { WS_REG_FP = 6, WS_REG_SP = 7, WS_REG_RETURN = 16, WS_REG_PC = 16, WS_REG_COUNT = 17 };
enum { WS_SLOT_AT_ENTRY = 0, WS_ADDRESS_BITS = 57, WS_CPU_ORDERS_STORES = true };
#elif defined(__aarch64__)
enum { WS_REG_FP = 29, WS_REG_RETURN = 30, WS_REG_SP = 31, WS_REG_PC = 32, WS_REG_COUNT = 33 };
enum { WS_SLOT_AT_ENTRY = WS_SLOT_IN_REGISTER, WS_ADDRESS_BITS = 48, WS_CPU_ORDERS_STORES = false };
#else
#error "src/os knows only x86-64 and arm64"
#endif

static inline uint64_t ws_cpu_code_address(uint64_t return_address)
{
    return return_address & ((UINT64_C(1) << WS_ADDRESS_BITS) - 1);
}

/* The counter behind the kernel's clock source of that name, which is NULL where we read none. */
#if defined(__x86_64__)
#define WS_CPU_CLOCK_SOURCE "tsc"
static inline uint64_t ws_cpu_ticks(void)
{
    return __builtin_ia32_rdtsc();
}
#else
#define WS_CPU_CLOCK_SOURCE NULL
static inline uint64_t ws_cpu_ticks(void)
{
    return 0;
}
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
 * would miss its caller. There, this gives the slot of the return address, and elsewhere
 * -1. Safe in a signal handler. */
int ws_cpu_return_slot(const ws_code_window *code);

/* Where the direct call that returns to `address` went, or 0. `code` is about that address. */
uint64_t ws_cpu_call_target(const ws_code_window *code, uint64_t address);

#endif
