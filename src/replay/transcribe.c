/* Decodes a whole trace, to make the script that repeats it. */
#include <inttypes.h>
#include <string.h>

#include "replay/cursor.h"
#include "replay/scripting.h"

static void take_imports(ws_scripting *s)
{
    const ws_machine *m = s->m;
    ws_u64_vec *imports = s->script->imports;
    for (uint32_t i = 0; i < m->module->imported[WS_MEMORY]; i++)
        WS_PUSH(&imports[WS_MEMORY], m->memories[i].size / WS_PAGE);
    for (uint32_t i = 0; i < m->module->imported[WS_TABLE]; i++)
        WS_PUSH(&imports[WS_TABLE], m->tables[i].len);
    for (uint32_t i = 0; i < m->module->imported[WS_GLOBAL]; i++) {
        ws_type type = m->module->globals.items[i].type;
        WS_PUSH(&imports[WS_GLOBAL], m->globals[i].bits);
        if ((ws_type_is_ref(type) || type == WS_V128) && (m->globals[i].bits || m->globals[i].high))
            ws_script_refuse(s, "the module imports a global that holds a reference or a vector");
    }
}

static void note_exceptions(void *legacy, const ws_body *body)
{
    *(bool *)legacy |= body->features >> WS_FEATURE_LEGACY_EH & 1;
}

static bool host_has_control(const ws_machine *m)
{
    return !m->frames.len || WS_LAST(&m->frames).kind == WS_IN_HOST;
}

static void put_end(ws_scripting *s, ws_trace *trace)
{
    const ws_machine *m = s->m;
    ws_script *script = s->script;
    ws_recording *recording = trace->source.recording;
    const char *name = trace->source.loaded->name;
    bool finished = m->ending == WS_TRACE_FINISHED;
    bool traps = s->trapped && (s->trap_step < m->r.step || strcmp(m->trap, "interrupted") != 0);
    /* Past the end of a trace nothing is known, and only the host can stop the module. */
    bool stops_short = !traps && !host_has_control(m) && (!finished || s->trapped);
    script->whole = finished && !stops_short && !(traps && s->trap_step < m->r.step);
    script->ending = traps                                             ? WS_SCRIPT_TRAPS
                     : (stops_short ? s->held_enters : !m->frames.len) ? WS_SCRIPT_RESTS
                                                                       : WS_SCRIPT_EXITS;
    if (traps && s->trap_step < m->r.step)
        ws_recording_warn(recording,
                          "the host caught a trap in %s, which no module can do, so only the first "
                          "%" PRIu64 " of %" PRIu64 " steps are repeated",
                          name, s->trap_step, m->r.step);
    else if (!script->whole)
        ws_recording_warn(recording,
                          "the trace of %s is cut short, so the run is repeated up to where the "
                          "host last had control: %" PRIu64 " of the %" PRIu64 " recorded steps",
                          name, stops_short ? s->held_step : m->r.step, m->r.step);
    bool hashed = !traps && !stops_short;
    ws_script_end(s, stops_short, hashed, hashed ? ws_machine_hash_memories(m) : 0);
}

bool ws_trace_script(ws_trace *trace, ws_script *script, ws_error *err)
{
    *script = (ws_script){0};
    ws_machine *m = &trace->m;
    ws_scripting s = {m, script};
    if (ws_trace_is_threaded(trace))
        s.refusal = "it has a shared memory, and a trace does not hold the order of its threads";
    ws_machine_reset(m);
    if (m->phase == WS_OVER)
        ws_script_refuse(&s, "the trace does not hold its start");
    if (!s.refusal)
        take_imports(&s);
    m->scripting = &s;
    if (!s.refusal && !s.trapped)
        ws_trace_run(trace, UINT64_MAX);
    m->scripting = NULL;
    bool ok = !ws_trace_failed(trace, err) &&
              ws_trace_each_body(trace, note_exceptions, &script->legacy_exceptions, err);
    if (ok && !s.refusal)
        put_end(&s, trace);
    if (ok && s.refusal)
        ok = ws_fail(err, "%s: the run of %s cannot be repeated: %s", trace->source.recording->path,
                     trace->source.loaded->name, s.refusal) ||
             ws_advise(err, "`wasmscope report` and `query` read the trace itself");
    ws_buf_free(&s.held);
    ws_interner_free(&s.numbers);
    ws_map_free(&s.stand_ins);
    return ok;
}
