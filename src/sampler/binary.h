/* What unwinding needs of an ELF file: its segments and its call frame information. */
#ifndef WS_SAMPLER_BINARY_H
#define WS_SAMPLER_BINARY_H

#include "os/snapshot.h"

typedef struct ws_binary ws_binary;

/* Borrows `fd`, and reads from it on first use. A file that is no ELF, or -1, has no rules. */
ws_binary *ws_binary_new(int fd);
/* Accepts NULL. */
void ws_binary_free(ws_binary *binary);

/* The file's own virtual address for an offset in it. */
uint64_t ws_binary_address(ws_binary *binary, uint64_t offset);

typedef enum ws_step {
    WS_STEP_CALLER,      /* the registers are now the caller's */
    WS_STEP_INTERRUPTED, /* they are those of code that a signal interrupted */
    WS_STEP_OUTERMOST,
    WS_STEP_NO_RULE,
    WS_STEP_PAST_COPY,
    WS_STEP_BROKEN,
} ws_step;

/* Unwinds the frame at `address`, one of the file's own. Only the first two results change
 * `regs`. */
ws_step ws_binary_step(ws_binary *binary, uint64_t address, const ws_stack_copy *stack,
                       ws_regs *regs);
/* Whether the file has a rule for `address`; and whether that rule says that the frame pointer
 * is in use there. */
bool ws_binary_has_rule(ws_binary *binary, uint64_t address);
bool ws_binary_keeps_frame(ws_binary *binary, uint64_t address);

#endif
