/* Starts a large module on the code of Wasmtime's baseline compiler, and moves a long run on to
 * optimised code.
 *
 * A running instance cannot change its code. So the first instance, the leader, keeps a journal of
 * its calls to the host. Once optimised code is ready, the leader pauses, and a successor starts
 * from the beginning. It gets the journal's answers, and its probes record nothing. If it has asked
 * all the same questions and drained the same bytes, it takes over. If not, the leader goes on. */
#ifndef WS_ENGINE_BASELINE_BASELINE_H
#define WS_ENGINE_BASELINE_BASELINE_H

#include "engine/instance.h"

/* The successor runs on top of the leader's frames, which need at most this much of the stack. */
enum { WS_BASELINE_STACK = 32 << 20 };

typedef struct ws_baseline ws_baseline;

/* Whether the module is large enough, and is one that we can lead along a journal. Fails if
 * $WASMSCOPE_BASELINE is malformed. */
bool ws_baseline_suits(const ws_engine_options *options, bool *suits, ws_error *err);
/* Compiles the module, and sets the program's image. `successor` has no code yet. Returns NULL if
 * the module has to start on optimised code after all. */
ws_baseline *ws_baseline_new(ws_program *program, ws_engine_instance *successor, ws_entry *entry);
/* Once the successor is connected. Its probe host is the baseline's to free from then on. */
bool ws_baseline_connect(ws_baseline *baseline, ws_error *err);
/* As `call` in ws_program_kind. */
bool ws_baseline_call(ws_baseline *baseline, ws_unwound *unwound);

/* Those of the instance that ended the run. */
const ws_imports *ws_baseline_imports(const ws_baseline *baseline);
/* As ws_engine_optimise_later. */
uint32_t ws_baseline_leave_optimiser(ws_baseline *baseline);
/* Accepts NULL. */
void ws_baseline_free(ws_baseline *baseline);

#endif
