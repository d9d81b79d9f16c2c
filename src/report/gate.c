#include "report/gate.h"

#include <string.h>

#include "wasm/opcode.h"

/* A module instrumented with --host wasi saves after each call of an export, and only _start ends
 * its recording. So a plugin's recording holds every call, but is never marked complete. */
static bool is_plugin(ws_analysis *analysis)
{
    const ws_recording *recording = analysis->recording;
    const ws_loaded_module *loaded = ws_modules_get(analysis->modules, 0);
    return !recording->ended && strcmp(recording->engine, "wasi") == 0 && loaded &&
           ws_module_export(loaded->module, WS_FUNC, "_start") == WS_NONE;
}

static bool ran_unreachable(const ws_profile *profile)
{
    WS_EACH (function, &profile->functions) {
        WS_EACH (insn, &function->insns) {
            if (insn->op == WS_OP_UNREACHABLE && insn->count)
                return true;
        }
    }
    return false;
}

static bool trapped(ws_analysis *analysis)
{
    const ws_recording *recording = analysis->recording;
    WS_EACH (trap, &recording->traps) {
        if (trap->fatal)
            return true;
    }
    /* The WASI host cannot record a trap, but it saves the counts just before an `unreachable`. */
    return strcmp(recording->reason, "trap") == 0 ||
           (!recording->ended && ran_unreachable(&analysis->profile));
}

/* Why a run may have done less than its whole work, or NULL. */
static const char *why_short(ws_analysis *analysis, const ws_recording *other)
{
    const ws_recording *recording = analysis->recording;
    if (recording->damaged || (!recording->complete && !is_plugin(analysis)))
        return "is incomplete";
    if (strcmp(recording->reason, "signal") == 0)
        return "was ended by a signal";
    if (recording->status && recording->status != other->status)
        return "failed with an exit status that the other run did not have";
    return NULL;
}

static bool is_usable(ws_gated_run run, ws_error *err)
{
    const char *why = trapped(run.analysis) ? "ended in a trap"
                      : !run.counted        ? "counted nothing"
                                            : NULL;
    return !why || ws_fail(err, "%s %s, so it cannot be compared with a budget",
                           run.analysis->recording->path, why);
}

bool ws_gate_can_decide(ws_gated_run before, ws_gated_run after, bool over, ws_error *err)
{
    if (!is_usable(before, err) || !is_usable(after, err))
        return false;
    /* A short old run makes the new one look costly, and a short new run makes it look cheap. */
    ws_analysis *doubtful = over ? before.analysis : after.analysis;
    const char *why = why_short(doubtful, (over ? after : before).analysis->recording);
    return !why || ws_fail(err, "%s %s, so the new run cannot be shown to be %s the budget",
                           doubtful->recording->path, why, over ? "over" : "within");
}
