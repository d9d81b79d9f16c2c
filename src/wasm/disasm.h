/* Instructions in the text format. */
#ifndef WS_WASM_DISASM_H
#define WS_WASM_DISASM_H

#include "wasm/insn.h"

/* Appends, for example, "i32.load offset=8". Indices stay numbers. `branches` is the array that
 * insn->list indexes. */
void ws_insn_print(ws_buf *out, const ws_insn *insn, const ws_branch *branches);

/* The shortest text that reads back as these bits, NaN payloads included. */
void ws_f32_print(ws_buf *out, uint32_t bits);
void ws_f64_print(ws_buf *out, uint64_t bits);

#endif
