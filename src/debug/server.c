/* The session's course: dispatch, the requests that move, and the events that follow them. */
#include "debug/server.h"

#include "analysis/heap/heap.h"
#include "analysis/trace/instances.h"
#include "debug/session.h"
#include "symbols/pattern.h"

enum { THREAD_ID = 1, MAX_FRAMES = 1000 };

typedef struct server {
    ws_session s;
    ws_wire wire;
    bool launched, configured, started, over;
    bool starts_at_end;
    ws_number first_step; /* if given, it starts there instead */
    size_t warnings_told;
    const char *trap; /* if the cursor is at the last step, and that traps */
} server;

static const char *const capabilities[] = {
    "supportsConfigurationDoneRequest",
    "supportsFunctionBreakpoints",
    "supportsConditionalBreakpoints",
    "supportsInstructionBreakpoints",
    "supportsDataBreakpoints",
    "supportsDataBreakpointBytes",
    "supportsStepBack",
    "supportsSteppingGranularity",
    "supportsEvaluateForHovers",
    "supportsReadMemoryRequest",
    "supportsDisassembleRequest",
    "supportsDelayedStackTraceLoading",
    "supportsExceptionInfoRequest",
};

static const struct {
    const char *command;
    ws_request *answer;
} questions[] = {
    {"stackTrace", ws_request_stack},
    {"scopes", ws_request_scopes},
    {"variables", ws_request_variables},
    {"evaluate", ws_request_evaluate},
    {"readMemory", ws_request_memory},
    {"source", ws_request_source},
    {"disassemble", ws_request_disassemble},
    {"setBreakpoints", ws_request_line_breakpoints},
    {"setFunctionBreakpoints", ws_request_function_breakpoints},
    {"setInstructionBreakpoints", ws_request_instruction_breakpoints},
    {"dataBreakpointInfo", ws_request_data_info},
    {"setDataBreakpoints", ws_request_data_breakpoints},
};

static const struct move {
    const char *command;
    ws_motion motion;
    bool runs; /* as far as the trace goes in the motion's direction */
} moves[] = {
    {"stepIn", WS_STEP_IN},         {"next", WS_STEP_OVER},
    {"stepOut", WS_STEP_OUT},       {"stepBack", WS_STEP_BACK},
    {"continue", WS_STEP_IN, true}, {"reverseContinue", WS_STEP_BACK, true},
};

static void say(server *v, const char *label, const char *text)
{
    ws_json body = {&(ws_buf){0}};
    ws_buf line = {0};
    ws_buf_put_text(&line, label);
    ws_buf_put_printable(&line, ws_str_of(text));
    ws_buf_put_u8(&line, '\n');
    ws_json_text(&body, "category", "console");
    ws_json_text(&body, "output", ws_buf_text(&line));
    ws_wire_event(&v->wire, "output", body.out);
    ws_buf_free(body.out);
    ws_buf_free(&line);
}

/* The session never ends by itself, since one may always go back. So it stays before the last step.
 * Returns what to say if it has come there, or NULL. */
static const char *settle_at(server *v, uint64_t step)
{
    ws_trace *trace = v->s.trace;
    v->trap = NULL;
    ws_trace_seek(trace, step);
    ws_trace_here(trace, &(ws_trace_point){0});
    ws_trace_ending ending = ws_trace_end(trace);
    if (ending == WS_TRACE_GOING)
        return step ? NULL : "The trace starts here";
    v->trap = ws_trace_trap(trace);
    ws_trace_warn(trace);
    step = ws_trace_position(trace);
    ws_trace_seek(trace, step - (step > 0));
    return v->trap                       ? v->trap
           : ending == WS_TRACE_FINISHED ? "The run ends here"
                                         : "The trace ends here, but the program ran further";
}

static void stop(server *v, uint64_t step, const ws_hit *hit, const char *reason)
{
    const char *description = settle_at(v, hit->breakpoint ? hit->step : step);
    ws_live_stack_read(&v->s.stack, v->s.trace, MAX_FRAMES);
    v->s.handles.len = 0;
    if (hit->has_fault)
        say(v, "the breakpoint's condition cannot be evaluated: ", ws_explain(&hit->fault).text);
    const ws_text_vec *warnings = ws_analysis_warnings(v->s.analysis);
    while (v->warnings_told < warnings->len)
        say(v, "warning: ", warnings->items[v->warnings_told++]);
    ws_json body = {&(ws_buf){0}};
    ws_json_text(&body, "reason",
                 hit->breakpoint ? hit->breakpoint->reason
                 : v->trap       ? "exception"
                                 : reason);
    if (description) {
        ws_json_text(&body, "description", description);
        ws_json_text(&body, "text", description);
    }
    if (hit->breakpoint) {
        ws_json_array(&body, "hitBreakpointIds");
        ws_json_u64(&body, NULL, hit->breakpoint->id);
        ws_json_array_end(&body);
    }
    ws_json_u64(&body, "threadId", THREAD_ID);
    ws_json_bool(&body, "allThreadsStopped", true);
    ws_wire_event(&v->wire, "stopped", body.out);
    ws_buf_free(body.out);
}

static void move(server *v, const struct move *how, const json_t *args)
{
    uint64_t from = ws_trace_position(v->s.trace);
    uint64_t to = how->motion == WS_STEP_BACK ? 0 : UINT64_MAX;
    if (!how->runs)
        to = ws_step(&v->s.stepper, how->motion,
                     strcmp(ws_text_in(args, "granularity"), "instruction") != 0);
    ws_hit hit = ws_breakpoints_search(&v->s.breakpoints, from, to);
    stop(v, to, &hit, how->runs ? "pause" : "step");
}

/* The first step of `main` after its prologue, or 0. */
static uint64_t find_main(ws_session *s)
{
    const ws_loaded_module *loaded = s->loaded;
    bool *sites = ws_alloc(loaded->module->bytes.len, sizeof *sites);
    ws_u32_vec funcs = ws_select_functions(ws_str_of("main"), loaded->module, loaded->symbols);
    if (!funcs.len)
        funcs = ws_select_functions(ws_str_of("__original_main"), loaded->module, loaded->symbols);
    WS_EACH (func, &funcs)
        sites[ws_stepper_start_of(&s->stepper, *func).offset] = true;
    ws_trace_seek(s->trace, 0);
    bool found = funcs.len && ws_trace_skip_to_site(s->trace, sites, UINT64_MAX);
    WS_FREE(&funcs);
    free(sites);
    return found ? ws_trace_position(s->trace) : 0;
}

static void start(server *v)
{
    v->started = true;
    if (v->first_step.given || v->starts_at_end) {
        stop(v, WS_GIVEN_OR(v->first_step, UINT64_MAX), &(ws_hit){0}, "entry");
        return;
    }
    ws_hit hit = ws_breakpoints_search(&v->s.breakpoints, 0, UINT64_MAX);
    stop(v, hit.breakpoint ? 0 : find_main(&v->s), &hit, "entry");
}

static bool launch(server *v, const json_t *args, ws_error *err)
{
    ws_str at = ws_str_of(ws_text_in(args, "startAt"));
    if (at.len && !ws_str_is(at, "start") && !ws_str_is(at, "end"))
        return ws_fail(err, "startAt is \"start\", \"end\" or a step's number, and not \"%s\"",
                       at.data);
    if (json_is_integer(json_object_get(args, "startAt")))
        v->first_step = (ws_number){true, (uint64_t)WS_MAX(ws_number_in(args, "startAt"), 0)};
    v->first_step.given &= !at.len;
    v->starts_at_end = at.len ? ws_str_is(at, "end") : v->s.analysis->recording->traps.len > 0;
    v->launched = true;
    return true;
}

static bool answer(server *v, ws_str command, const json_t *args, ws_json *body, ws_error *err)
{
    for (size_t i = 0; i < WS_COUNT_OF(questions); i++)
        if (ws_str_is(command, questions[i].command))
            return questions[i].answer(&v->s, args, body, err);
    if (ws_str_is(command, "launch") || ws_str_is(command, "attach"))
        return launch(v, args, err);
    if (ws_str_is(command, "initialize")) {
        v->s.first_line = !json_is_false(json_object_get(args, "linesStartAt1"));
        v->s.first_column = !json_is_false(json_object_get(args, "columnsStartAt1"));
        for (size_t i = 0; i < WS_COUNT_OF(capabilities); i++)
            ws_json_bool(body, capabilities[i], true);
    } else if (ws_str_is(command, "threads")) {
        ws_json_array(body, "threads");
        ws_json_object(body, NULL);
        ws_json_u64(body, "id", THREAD_ID);
        ws_json_text(body, "name", v->s.loaded->name);
        ws_json_object_end(body);
        ws_json_array_end(body);
    } else if (ws_str_is(command, "exceptionInfo") && v->trap) {
        ws_json_text(body, "exceptionId", "trap");
        ws_json_text(body, "description", v->trap);
        ws_json_text(body, "breakMode", "unhandled");
    } else if (ws_str_is(command, "configurationDone")) {
        v->configured = true;
    } else if (ws_str_is(command, "disconnect")) {
        v->over = true;
    } else if (!ws_str_is(command, "setExceptionBreakpoints") && !ws_str_is(command, "pause")) {
        return ws_fail(err, "a trace cannot answer `%s` here", command.data);
    }
    return true;
}

static void handle(server *v, const json_t *request)
{
    ws_str command = ws_str_of(ws_text_in(request, "command"));
    const json_t *args = json_object_get(request, "arguments");
    for (size_t i = 0; i < WS_COUNT_OF(moves); i++) {
        if (ws_str_is(command, moves[i].command)) {
            ws_wire_respond(&v->wire, request, NULL, NULL);
            move(v, &moves[i], args);
            return;
        }
    }
    ws_json body = {&(ws_buf){0}};
    ws_error err;
    if (answer(v, command, args, &body, &err))
        ws_wire_respond(&v->wire, request, body.out, NULL);
    else
        ws_wire_respond(&v->wire, request, NULL, ws_explain(&err).text);
    ws_buf_free(body.out);
    if (ws_str_is(command, "initialize"))
        ws_wire_event(&v->wire, "initialized", NULL);
    if (v->launched && v->configured && !v->started)
        start(v);
}

static bool serve(server *v, ws_error *err)
{
    json_t *message;
    while (!v->over) {
        if (!ws_wire_read(&v->wire, &message, err))
            return false;
        v->over = !message;
        if (strcmp(ws_text_in(message, "type"), "request") == 0)
            handle(v, message);
        json_decref(message);
    }
    return true;
}

/* Of `check --deep`, among those that the options allow; or NULL. */
static const ws_finding *first_finding(ws_analysis *analysis)
{
    const ws_read_options *options = analysis->options;
    ws_error ignored;
    if (strcmp(analysis->tool->name, "check") != 0 || options->threads.len ||
        !ws_analysis_build(analysis, &ignored))
        return NULL;
    WS_EACH (finding, &((const ws_heap *)analysis->results)->findings)
        if (finding->has_step &&
            WS_GIVEN_OR(options->instance, finding->instance) == finding->instance &&
            WS_GIVEN_OR(options->step, finding->step) == finding->step)
            return finding;
    return NULL;
}

bool ws_debug_serve(ws_analysis *analysis, FILE *in, FILE *out, ws_error *err)
{
    const ws_finding *finding = first_finding(analysis);
    uint32_t instance = finding ? finding->instance : ws_trace_choose_instance(analysis, err);
    ws_trace *trace = instance == WS_NONE ? NULL : ws_open_instance_trace(analysis, instance, err);
    if (!trace)
        return false;
    server v = {{analysis, trace, ws_trace_module(trace), ws_source_files_new(analysis, err), 1, 1,
                 .breakpoints = {trace}, .stepper = {trace}},
                {in, out},
                .first_step = finding ? (ws_number){true, finding->step} : analysis->options->step};
    bool ok = v.s.files && serve(&v, err);
    ws_breakpoints_remove(&v.s.breakpoints, NULL, NULL);
    ws_stepper_free(&v.s.stepper);
    ws_live_stack_free(&v.s.stack);
    WS_FREE(&v.s.handles);
    ws_interner_free(&v.s.sources);
    ws_source_files_free(v.s.files);
    ws_trace_close(trace);
    return ok;
}
