/* Which of Go's pcs each instruction of a function belongs to.
 *
 * A function starts with a br_table from pc to the block that has it, so that a goroutine can
 * resume there, and each call stores its return address as a constant. */
#ifndef WS_SYMBOLS_GO_CODE_H
#define WS_SYMBOLS_GO_CODE_H

#include "symbols/go_table.h"

/* The instructions from `offset` up to the next stretch. */
typedef struct ws_go_stretch {
    uint32_t offset, pc;
} ws_go_stretch;

/* Code that runs from its start to its end, unless it panics. */
typedef struct ws_go_block {
    uint32_t offset; /* of its first instruction that is counted, or WS_NONE */
    uint32_t first_pc, last_pc;
} ws_go_block;

typedef struct ws_go_code {
    WS_VEC(ws_go_stretch) stretches; /* in order of offset, and of pc */
    WS_VEC(ws_go_block) blocks;      /* none if an optimiser has rearranged the function */
    uint32_t stack_growth;           /* the offset of the call that grows the stack, or WS_NONE */
} ws_go_code;

ws_go_code ws_go_code_read(const ws_go_table *table, const ws_module *module, uint32_t func);
void ws_go_code_free(ws_go_code *code);

uint32_t ws_go_pc_at(const ws_go_code *code, uint32_t offset);
/* The offset of an instruction on the line of the call that returns to a pc, or WS_NONE. */
uint32_t ws_go_call_before(const ws_go_code *code, uint32_t return_pc);

/* Whether the call at an offset is Go's jump to another function, which takes the place of `func`
 * on the goroutine's stack. */
bool ws_go_is_jump(const ws_module *module, uint32_t func, uint32_t offset);

#endif
