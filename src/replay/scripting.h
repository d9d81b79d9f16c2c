/* Writes down what the host does during a decoding, as a script (repeat/script.h). Private to this
 * folder. Each function accepts NULL, and then does nothing.
 *
 * Under JavaScript the log has a change by the host only where the module first meets it. Such news
 * goes into the script ahead of the action that last gave the module control. */
#ifndef WS_REPLAY_SCRIPTING_H
#define WS_REPLAY_SCRIPTING_H

#include "replay/machine.h"

struct ws_scripting {
    const ws_machine *m;
    ws_script *script;
    ws_buf held;         /* the action that last gave the module control */
    uint64_t held_step;  /* and when */
    bool held_enters;    /* it is an entry while no call was under way */
    ws_interner numbers; /* of the actions */
    ws_map stand_ins;    /* from a table and an entry to the type of the host's function there */

    /* The last write, which one that follows it in the memory may extend. */
    size_t write_head, write_end;
    uint32_t write_memory;

    bool trapped;
    uint64_t trap_step;
    const char *refusal;
};

/* The values are in the slots from `first` on. */
void ws_script_enter(ws_scripting *s, uint32_t func, uint32_t first);
void ws_script_return(ws_scripting *s, ws_types results, uint32_t first);
/* The frames from `keep` on are about to be abandoned. */
void ws_script_abandon(ws_scripting *s, size_t keep);
/* Before the bytes are applied. */
void ws_script_write(ws_scripting *s, uint32_t memory, uint64_t address, ws_bytes bytes);
void ws_script_grow(ws_scripting *s, ws_kind kind, uint32_t index, uint64_t size);
void ws_script_global(ws_scripting *s, uint32_t global, ws_slot value);
/* A table's entry is set, by the host or by the module. */
void ws_script_entry(ws_scripting *s, uint32_t table, uint64_t entry, uint64_t ref, bool host);
/* An indirect call of that type went to a function that the host put in the table. */
void ws_script_host_entry(ws_scripting *s, uint32_t table, uint64_t entry, uint32_t type);
/* Before the machine's phase changes. */
void ws_script_trap(ws_scripting *s);
void ws_script_refuse(ws_scripting *s, const char *why);
/* Ends the script, with or without the action that last gave the module control. `s` is not NULL.
 */
void ws_script_end(ws_scripting *s, bool drops_held, bool hashed, uint64_t hash);

#endif
