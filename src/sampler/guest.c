#include "sampler/guest.h"

#include <inttypes.h>
#include <semaphore.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/signals.h"
#include "os/ticker.h"
#include "sampler/goroutines.h"
#include "sampler/unwind.h"

enum { DRAIN_EVERY_NS = 20000000, SAVE_EVERY_NS = 500000000, BILLION = 1000000000 };

enum { LONGEST_UNMAPPED = 1024 }; /* bytes of machine code */

#define LABEL_ENGINE "[engine]"
#define LABEL_SWITCH "[goroutine switch]"

struct ws_guest_sampler {
    ws_guest_options options;
    pthread_t thread;
    sem_t stop;
    const ws_go_table *go;                /* NULL unless the module is Go's */
    ws_goroutine_source goroutine_source; /* the signal handler's */

    /* The thread's. */
    ws_sample_log log;
    ws_u32_vec images; /* for each module */

    ws_wasm_codes codes;
    ws_map place_at; /* by machine address; WS_NONE for glue that is not shown */
    /* Our own process, for unwinding host calls. Its files stay out of the recording. */
    ws_sample_log host_log;
    ws_files host_files;
    ws_space host;
    ws_u64_vec addresses;
    ws_goroutines goroutines;
    ws_go_calls live;
    uint64_t truncated;
};

/* Moves, spills and some of what the optimiser makes have no offset of their own, so they go with
 * the nearest instruction before them that has. A prologue has none, and gives 0. */
static uint32_t offset_near(const ws_compiled_module *compiled, const ws_wasm_code *in, uint64_t pc)
{
    for (uint64_t at = pc; at >= in->start && pc - at < LONGEST_UNMAPPED; at--) {
        uint32_t offset = compiled->offset_of(compiled->context, in->module, at);
        if (offset != WS_NONE)
            return offset;
    }
    return 0;
}

static const ws_wasm_code *code_at(ws_guest_sampler *s, uint64_t pc)
{
    if (!s->codes.len)
        s->codes = ws_wasm_codes_of(&s->options.compiled);
    return ws_wasm_code_at(&s->codes, pc);
}

static const char *glue_of(const ws_guest_sampler *s, const ws_wasm_code *code)
{
    return code && code->func != WS_NONE ? s->options.compiled.modules[code->module].glue : NULL;
}

static uint32_t new_place(ws_guest_sampler *s, uint64_t pc)
{
    const ws_compiled_module *compiled = &s->options.compiled;
    const ws_wasm_code *code = code_at(s, pc);
    if (code && code->func != WS_NONE)
        return glue_of(s, code) ? WS_NONE
                                : ws_log_place(&s->log, s->images.items[code->module],
                                               offset_near(compiled, code, pc), code->func);
    if (!code || !code->builtin)
        return WS_NONE;
    char *label = ws_format("[engine: %s]", code->builtin);
    uint32_t place = ws_log_label(&s->log, label);
    free(label);
    return place;
}

static uint32_t place_of(ws_guest_sampler *s, uint64_t pc)
{
    bool added;
    uint64_t *place = ws_map_at(&s->place_at, pc, &added);
    if (added)
        *place = new_place(s, pc);
    return (uint32_t)*place;
}

static void add_host_mapping(void *context, const ws_map_event *event)
{
    ws_guest_sampler *s = context;
    ws_space_add(&s->host, ws_files_map(&s->host_files, event));
}

/* Leaves the addresses of the wasm frames that lie under the host's. */
static void unwind_host(ws_guest_sampler *s, const ws_tick *tick)
{
    uint64_t text = (uintptr_t)s->options.compiled.text.data, size = s->options.compiled.text.len;
    if (!s->host.mappings.len) {
        ws_each_mapping((uint32_t)getpid(), add_host_mapping, s);
        ws_space_add(&s->host, (ws_mapping){text, text + size, .image = WS_NONE});
    }
    ws_snapshot snapshot = {.process = (uint32_t)getpid(), .regs = tick->regs};
    snapshot.stack.address = tick->regs.value[WS_REG_SP];
    snapshot.stack.bytes = (ws_bytes){(const uint8_t *)tick->words, tick->word_count * 8};
    ws_unwind(&s->host, &snapshot, &s->addresses);
    size_t kept = 0;
    WS_EACH (address, &s->addresses) {
        if (*address - text < size)
            s->addresses.items[kept++] = *address;
    }
    s->addresses.len = kept;
}

static uint32_t under_label(ws_guest_sampler *s, uint32_t stack, const char *label)
{
    return ws_log_stack(&s->log, stack, ws_log_label(&s->log, label));
}

static uint32_t under_import(ws_guest_sampler *s, uint32_t stack, uint32_t module, uint32_t import)
{
    return ws_log_stack(&s->log, stack, ws_log_place(&s->log, s->images.items[module], 0, import));
}

/* The stack of a sample in glue or in the host. `caller` is the innermost frame that is shown, or
 * 0. The imports of a component cannot be watched, so the call instruction tells which one runs. */
static uint32_t under_callee(ws_guest_sampler *s, uint32_t stack, uint64_t caller, const char *glue)
{
    const ws_compiled_module *compiled = &s->options.compiled;
    const ws_wasm_code *code = compiled->import_called_at ? code_at(s, caller) : NULL;
    uint32_t import = code && code->func != WS_NONE
                          ? compiled->import_called_at(compiled->context, code->module,
                                                       offset_near(compiled, code, caller))
                          : WS_NONE;
    if (import != WS_NONE)
        stack = under_import(s, stack, code->module, import);
    if (glue || import == WS_NONE)
        stack = under_label(s, stack,
                            glue               ? glue
                            : stack == WS_NONE ? LABEL_ENGINE
                                               : WS_LABEL_HOST);
    return stack;
}

static uint32_t under_calls(ws_guest_sampler *s, uint32_t stack, const ws_go_calls *calls)
{
    for (size_t i = calls->len; i-- > 0;) {
        ws_go_call call = calls->items[i];
        stack = ws_log_stack(&s->log, stack,
                             ws_log_place(&s->log, s->images.items[0], call.offset, call.func));
    }
    return stack;
}

/* If Go's loop has resumed one of the frames, gives the stack of that one's callers, and lowers
 * `*count` to the frames that follow them. Otherwise it changes nothing. */
static uint32_t goroutine_stack(ws_guest_sampler *s, const ws_tick *tick, const uint64_t *frames,
                                size_t *count, bool *cut)
{
    size_t usable = *cut ? WS_MIN(*count, (size_t)WS_INNER_FRAMES) : *count, end = 0;
    for (s->live.len = 0; end < usable; end++) {
        uint32_t place = place_of(s, frames[end]);
        ws_place at = place == WS_NONE ? (ws_place){.image = WS_NONE} : s->log.places.items[place];
        if (at.image != s->images.items[0])
            continue;
        if (ws_go_role_of(s->go, at.detail) == WS_GO_LOOP)
            break;
        WS_PUSH(&s->live, (ws_go_call){at.detail, (uint32_t)at.address});
    }
    if (end == *count && !*cut) /* Go is starting, or has not left an export */
        return WS_NONE;
    ws_goroutines *g = &s->goroutines;
    ws_goroutine_copy copy =
        ws_goroutine_copy_read(tick->words + tick->word_count, tick->extra_count);
    bool found = ws_goroutines_find_callers(g, &copy, &s->live, end == usable);
    uint32_t stack =
        found ? under_calls(s, WS_NONE, &g->outer) : under_label(s, WS_NONE, LABEL_SWITCH);
    *count = end ? end : 1;
    *cut = false;
    if (g->cut || end == usable) {
        s->truncated++;
        stack = under_label(s, stack, WS_LABEL_TRUNCATED);
    }
    return under_calls(s, stack, &g->inner);
}

static uint32_t stack_of(ws_guest_sampler *s, const ws_tick *tick)
{
    const uint64_t *frames = tick->words;
    size_t count = tick->word_count;
    uint64_t caller = 0;
    uint32_t stack = WS_NONE, place = WS_NONE;
    if (!tick->in_wasm) {
        unwind_host(s, tick);
        frames = s->addresses.items;
        count = s->addresses.len;
    }
    bool cut = tick->cut;
    if (tick->extra_count)
        stack = goroutine_stack(s, tick, frames, &count, &cut);
    if (cut && !tick->in_wasm)
        stack = under_label(s, stack, WS_LABEL_TRUNCATED);
    s->truncated += cut;
    for (size_t i = count; i-- > 0;) {
        if ((place = place_of(s, frames[i])) != WS_NONE) {
            stack = ws_log_stack(&s->log, stack, place);
            caller = frames[i];
        }
        if (i == WS_INNER_FRAMES && tick->in_wasm && cut)
            stack = under_label(s, stack, WS_LABEL_TRUNCATED);
    }
    if (tick->import != WS_NONE)
        return under_import(s, stack, 0, tick->import);
    if (place != WS_NONE)
        return stack;
    return under_callee(s, stack, caller,
                        tick->in_wasm && count ? glue_of(s, code_at(s, frames[0])) : NULL);
}

static void drain(ws_guest_sampler *s)
{
    for (const ws_tick *tick; (tick = ws_ticker_next());) {
        uint32_t stack = stack_of(s, tick);
        if (tick->worked)
            ws_log_sample(&s->log, s->options.origin, tick->time, stack, tick->worked);
        /* A long wait is spread out, so that a range of time gets its share. */
        uint32_t waiting = tick->waited ? under_label(s, stack, WS_LABEL_WAITING) : WS_NONE;
        uint64_t piece = WS_MAX(10 * s->options.period, tick->waited / 10000);
        for (uint64_t left = tick->waited, weight; left; left -= weight) {
            weight = WS_MIN(left, piece);
            ws_log_sample(&s->log, s->options.origin, tick->time - left + weight, waiting, weight);
        }
    }
}

static void *keep_draining(void *context)
{
    ws_guest_sampler *s = context;
    for (uint64_t saved = ws_now();;) {
        uint64_t wake = ws_now() + DRAIN_EVERY_NS;
        struct timespec until = {(time_t)(wake / BILLION), (long)(wake % BILLION)};
        if (sem_clockwait(&s->stop, CLOCK_MONOTONIC, &until) == 0)
            return NULL;
        drain(s);
        if (wake - saved >= SAVE_EVERY_NS) {
            ws_log_flush(&s->log, s->options.writer);
            saved = wake;
        }
    }
}

static void free_sampler(ws_guest_sampler *s)
{
    sem_destroy(&s->stop);
    ws_log_free(&s->log);
    WS_FREE(&s->codes);
    WS_FREE(&s->images);
    ws_map_free(&s->place_at);
    ws_files_free(&s->host_files);
    ws_log_free(&s->host_log);
    ws_space_free(&s->host);
    WS_FREE(&s->addresses);
    ws_goroutines_free(&s->goroutines);
    WS_FREE(&s->live);
    free(s);
}

ws_guest_sampler *ws_guest_sampler_open(const ws_guest_options *options, ws_error *err)
{
    ws_guest_sampler *s = ws_alloc(1, sizeof *s);
    s->options = *options;
    /* The binaries of a suite and the sampler of its command write to one recording. */
    s->log.origin = (ws_origin){options->origin.process, options->origin.thread};
    s->host_files.log = &s->host_log;
    for (size_t i = 0; i < options->compiled.module_count; i++) {
        const ws_sampled_module *module = &options->compiled.modules[i];
        ws_image image = {WS_IMAGE_WASM, options->origin.process, module->id, "", -1};
        WS_PUSH(&s->images, module->glue ? WS_NONE : ws_log_image(&s->log, image));
    }
    if (options->module) {
        s->goroutines = (ws_goroutines){options->module, ws_symbols_new(options->module)};
        s->go = ws_symbols_go(s->goroutines.symbols);
    }
    sem_init(&s->stop, 0, 0);
    ws_ticker_open(options->compiled.text, options->import, options->period);
    if (ws_start_helper_thread(&s->thread, keep_draining, s))
        return s;
    ws_fail(err, "cannot start a thread");
    free_sampler(s);
    return NULL;
}

void ws_guest_sampler_enter(ws_guest_sampler *sampler)
{
    ws_error err;
    if (!ws_ticker_start(&err))
        ws_writer_warn(sampler->options.writer, "nothing was sampled: %s", ws_explain(&err).text);
}

void ws_guest_sampler_attach(ws_guest_sampler *sampler, const ws_bytes *memory, ws_bytes record)
{
    sampler->goroutine_source = (ws_goroutine_source){memory, record};
    if (sampler->go)
        ws_ticker_add(ws_goroutine_copy_write, &sampler->goroutine_source);
}

void ws_guest_sampler_leave(void)
{
    ws_ticker_stop();
}

void ws_guest_sampler_around_wait(bool entering)
{
    ws_ticker_hold(entering);
}

static void warn_of_gaps(ws_guest_sampler *s, ws_ticker_totals totals)
{
    ws_sample_log *log = &s->log;
    if (totals.lost)
        ws_log_warning(log,
                       "%" PRIu64 " samples were lost, beside %" PRIu64
                       " kept, because they came faster than they were saved; try a lower --rate",
                       totals.lost, log->sample_count);
    if (s->truncated)
        ws_log_warning(log,
                       "%" PRIu64 " stacks were too deep to keep whole; %s stands for the frames "
                       "that are missing",
                       s->truncated, WS_LABEL_TRUNCATED);
    if (totals.preempted > log->total_weight / 4 && totals.preempted > BILLION)
        ws_log_warning(log,
                       "the machine was busy: the guest was kept off the CPU for %" PRIu64
                       " ms, which is not in the profile",
                       totals.preempted / 1000000);
}

void ws_guest_sampler_close(ws_guest_sampler *sampler)
{
    ws_guest_sampler *s = sampler;
    uint64_t waited = ws_ticker_unfinished_wait();
    uint32_t import = *s->options.import;
    ws_ticker_totals totals = ws_ticker_close();
    sem_post(&s->stop);
    pthread_join(s->thread, NULL);
    drain(s);
    if (waited > s->options.period && import != WS_NONE) {
        uint32_t stack = under_label(s, under_import(s, WS_NONE, 0, import), WS_LABEL_WAITING);
        ws_log_sample(&s->log, s->options.origin, ws_now(), stack, waited);
    }
    warn_of_gaps(s, totals);
    ws_log_flush(&s->log, s->options.writer);
    free_sampler(s);
}
