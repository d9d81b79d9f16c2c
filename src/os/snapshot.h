/* A thread as a sample caught it: its registers and the top of its stack. */
#ifndef WS_OS_SNAPSHOT_H
#define WS_OS_SNAPSHOT_H

#include <string.h>

#include "os/cpu.h"

typedef struct ws_stack_copy {
    uint64_t address; /* of its first byte */
    ws_bytes bytes;
} ws_stack_copy;

static inline bool ws_stack_word(const ws_stack_copy *stack, uint64_t address, uint64_t *word)
{
    uint64_t at = address - stack->address;
    if (stack->bytes.len < sizeof *word || at > stack->bytes.len - sizeof *word)
        return false;
    memcpy(word, stack->bytes.data + at, sizeof *word);
    return true;
}

typedef struct ws_snapshot {
    uint32_t process; /* whose code may be read, if it still runs */
    ws_regs regs;
    ws_stack_copy stack;
    bool whole; /* the copy had room to spare */
    /* What the kernel found by frame pointers, the program counter first. It may reach further
     * than the copy does, and may be nonsense. */
    const uint64_t *chain;
    size_t chain_len;
} ws_snapshot;

#endif
