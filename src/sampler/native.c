#include "sampler/native.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "base/file.h"
#include "format/suite.h"
#include "os/perf/perf.h"
#include "sampler/unwind.h"

enum { NAME_SIZE = 16 };

typedef struct process {
    ws_space space;
    uint32_t jit_image; /* WS_NONE until it generates code */
    uint32_t threads;
    uint64_t started;
    bool samples_itself;
} process;

typedef struct thread {
    char name[NAME_SIZE];
    bool name_logged;
} thread;

struct ws_native_sampler {
    ws_native_options options;
    ws_perf *perf;
    ws_files files;
    /* The kernel's ids lead to these. A reused id takes over the old entry. */
    WS_VEC(process) processes;
    WS_VEC(thread) threads;
    ws_map process_index, thread_index;
    ws_u64_vec addresses;
    uint64_t truncated, left_out;
};

/* The results of these two last until they are next called. */
static process *process_of(ws_native_sampler *s, uint32_t id)
{
    bool added;
    uint64_t *index = ws_map_at(&s->process_index, id, &added);
    if (added) {
        *index = s->processes.len;
        WS_PUSH(&s->processes, (process){.jit_image = WS_NONE, .threads = 1});
    }
    return &s->processes.items[*index];
}

static thread *thread_of(ws_native_sampler *s, uint32_t id)
{
    bool added;
    uint64_t *index = ws_map_at(&s->thread_index, id, &added);
    if (added) {
        *index = s->threads.len;
        WS_PUSH(&s->threads, (thread){0});
    }
    return &s->threads.items[*index];
}

static void name_thread(ws_native_sampler *s, uint32_t id, const char *name)
{
    thread named = {0};
    memcpy(named.name, name, strnlen(name, NAME_SIZE - 1));
    *thread_of(s, id) = named;
}

static void log_names(ws_native_sampler *s, ws_origin origin)
{
    thread *sampled = thread_of(s, origin.thread);
    if (sampled->name_logged || !sampled->name[0])
        return;
    sampled->name_logged = true;
    ws_log_text(s->options.log, WS_CHUNK_THREAD_NAME, origin, sampled->name);
}

static void start_jit_image(ws_native_sampler *s, uint32_t id, const char *dump)
{
    process *owner = process_of(s, id);
    ws_image image = {WS_IMAGE_JIT, id, .name = dump, .fd = -1, .time = owner->started};
    owner->jit_image = ws_log_image(s->options.log, image);
}

static void on_map(void *context, const ws_map_event *event)
{
    ws_native_sampler *s = context;
    /* An engine announces its jitdump file by mapping it. */
    if (ws_str_glob(ws_str_of("jit-*.dump"), ws_str_of(ws_path_base(event->path)))) {
        start_jit_image(s, event->process, event->path);
        return;
    }
    ws_mapping mapping = ws_files_map(&s->files, event);
    process *owner = process_of(s, event->process);
    ws_space_add(&owner->space, mapping);
    if (!mapping.binary && owner->jit_image == WS_NONE && strcmp(event->path, "[vsyscall]") != 0)
        start_jit_image(s, event->process, "");
}

static void on_fork(ws_native_sampler *s, const ws_perf_event *event)
{
    thread parent_thread = *thread_of(s, event->parent_thread);
    name_thread(s, event->thread, parent_thread.name);
    if (event->process == event->parent_process) {
        process_of(s, event->process)->threads++;
        return;
    }
    process parent = *process_of(s, event->parent_process);
    process *child = process_of(s, event->process);
    ws_space_copy(&child->space, &parent.space);
    child->jit_image = parent.jit_image;
    child->threads = 1;
    child->samples_itself = false;
    child->started = event->time;
    if (parent_thread.name[0])
        ws_log_text(s->options.log, WS_CHUNK_PROCESS_NAME, (ws_origin){event->process},
                    parent_thread.name);
}

static void on_exec(ws_native_sampler *s, const ws_perf_event *event)
{
    process *replaced = process_of(s, event->process);
    ws_space_free(&replaced->space);
    *replaced = (process){.jit_image = WS_NONE, .threads = 1, .started = event->time};
    name_thread(s, event->thread, event->name);
    ws_log_text(s->options.log, WS_CHUNK_PROCESS_NAME, (ws_origin){event->process}, event->name);
}

static uint32_t place_of(ws_native_sampler *s, const process *owner, uint64_t address,
                         uint64_t time)
{
    ws_sample_log *log = s->options.log;
    const ws_mapping *in = ws_space_find(&owner->space, address);
    uint64_t own = in && in->binary ? ws_mapping_address(in, address) : 0;
    /* V8's builtins lie in its own file, without rules, and its map names them even when that file
     * is stripped. */
    if (owner->jit_image != WS_NONE && !(own && ws_binary_has_rule(in->binary, own))) {
        ws_code_finder finder = s->options.finder;
        uint32_t code = finder.find(finder.context, owner->jit_image, address, time);
        if (code || (in && !in->binary))
            return ws_log_place(log, owner->jit_image, address, code);
    }
    return in && in->binary ? ws_log_place(log, in->image, own, 0)
                            : ws_log_label(log, WS_LABEL_UNKNOWN);
}

static void on_sample(ws_native_sampler *s, const ws_perf_event *event)
{
    ws_sample_log *log = s->options.log;
    const process *owner = process_of(s, event->process);
    s->left_out += owner->samples_itself;
    if (owner->samples_itself)
        return;
    uint32_t stack = WS_NONE;
    s->addresses.len = 0;
    /* During an exec or an exit, the registers are of a program that is no longer there. */
    bool has_program = ws_space_find(&owner->space, event->snapshot.regs.value[WS_REG_PC]);
    if (event->has_snapshot && (has_program || !event->in_kernel)) {
        if (!ws_unwind(&owner->space, &event->snapshot, &s->addresses)) {
            stack = ws_log_stack(log, stack, ws_log_label(log, WS_LABEL_TRUNCATED));
            s->truncated++;
        }
    } else if (!event->in_kernel) {
        WS_PUSH(&s->addresses, event->pc);
    }
    for (size_t i = s->addresses.len; i-- > 0;)
        stack = ws_log_stack(log, stack, place_of(s, owner, s->addresses.items[i], event->time));
    const ws_mapping *leaf = event->in_kernel ? NULL : ws_space_find(&owner->space, event->pc);
    if (leaf && leaf->binary)
        log->images.items[leaf->image].self_weight += s->options.period;
    if (event->in_kernel)
        stack = ws_log_stack(log, stack, ws_log_label(log, WS_LABEL_KERNEL));
    ws_origin origin = {event->process, event->thread};
    log_names(s, origin);
    ws_log_sample(log, origin, event->time, stack, s->options.period);
}

static void on_event(void *context, const ws_perf_event *event)
{
    ws_native_sampler *s = context;
    switch (event->kind) {
    case WS_PERF_SAMPLE:
        /* A thread that is all but gone has no id. */
        if (event->thread != UINT32_MAX && event->process != UINT32_MAX)
            on_sample(s, event);
        break;
    case WS_PERF_MAP:
        on_map(s, &event->map);
        break;
    case WS_PERF_NAME:
        process_of(s, event->process)->samples_itself |= !strcmp(event->name, WS_SUITE_THREAD_NAME);
        name_thread(s, event->thread, event->name);
        break;
    case WS_PERF_EXEC:
        on_exec(s, event);
        break;
    case WS_PERF_FORK:
        on_fork(s, event);
        break;
    case WS_PERF_EXIT: {
        process *owner = process_of(s, event->process);
        if (--owner->threads == 0)
            ws_space_free(&owner->space);
        break;
    }
    }
}

typedef struct listing {
    ws_native_sampler *sampler;
    ws_u32_vec *threads;
} listing;

static void on_thread(void *context, uint32_t id, const char *name)
{
    const listing *l = context;
    WS_PUSH(l->threads, id);
    if (name)
        name_thread(l->sampler, id, name);
}

static bool attach(ws_native_sampler *s, ws_u32_vec *threads, ws_error *err)
{
    uint32_t id = s->options.process;
    if (!ws_each_thread(id, on_thread, &(listing){s, threads}))
        return ws_fail(err, "there is no process %u", id);
    if (!(s->perf = ws_perf_open(threads, false, s->options.period, err)))
        return false;
    process_of(s, id)->threads = (uint32_t)threads->len;
    ws_log_text(s->options.log, WS_CHUNK_PROCESS_NAME, (ws_origin){id}, thread_of(s, id)->name);
    return ws_each_mapping(id, on_map, s) ||
           ws_fail_errno(err, "cannot read the mappings of process %u", id);
}

static void free_sampler(ws_native_sampler *s)
{
    if (s->perf)
        ws_perf_free(s->perf);
    ws_files_free(&s->files);
    WS_EACH (each, &s->processes)
        ws_space_free(&each->space);
    WS_FREE(&s->processes);
    WS_FREE(&s->threads);
    ws_map_free(&s->process_index);
    ws_map_free(&s->thread_index);
    WS_FREE(&s->addresses);
    free(s);
}

bool ws_native_sampler_is_allowed(ws_error *err)
{
    return ws_perf_is_allowed(err);
}

ws_native_sampler *ws_native_sampler_open(const ws_native_options *options, ws_error *err)
{
    /* There is a descriptor for each mapped file, and for each thread on each CPU. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    ws_native_sampler *s = ws_alloc(1, sizeof *s);
    s->options = *options;
    s->files.log = options->log;
    ws_u32_vec threads = {0};
    bool opened;
    if (options->attach) {
        opened = attach(s, &threads, err);
    } else {
        WS_PUSH(&threads, options->process);
        opened = (s->perf = ws_perf_open(&threads, true, options->period, err)) != NULL;
    }
    WS_FREE(&threads);
    if (opened)
        return s;
    free_sampler(s);
    return NULL;
}

void ws_native_sampler_poll(ws_native_sampler *sampler)
{
    ws_perf_read(sampler->perf, on_event, sampler);
}

static void warn_of_gaps(ws_native_sampler *s)
{
    ws_sample_log *log = s->options.log;
    ws_perf_totals totals = ws_perf_sum(s->perf);
    if (totals.lost)
        ws_log_warning(log,
                       "%" PRIu64 " samples or other events were lost, beside %" PRIu64
                       " samples kept, because the kernel's buffer filled; try a lower --rate",
                       totals.lost, log->sample_count);
    if (totals.throttled)
        ws_log_warning(log, "the kernel throttled sampling, so some time is missing; try a lower "
                            "--rate, or raise kernel.perf_event_max_sample_rate");
    if (s->truncated)
        ws_log_warning(
            log,
            "%" PRIu64 " of %" PRIu64 " stacks were deeper than the %u KiB or 1024 "
            "frames that are kept; their outer frames are missing, and they appear under %s",
            s->truncated, log->sample_count, totals.stack_bytes / 1024, WS_LABEL_TRUNCATED);
    uint64_t seen = log->total_weight + (totals.lost + s->left_out) * s->options.period;
    uint64_t unseen = totals.cpu_time > seen ? totals.cpu_time - seen : 0;
    if (unseen > totals.cpu_time / 20 && unseen > 20 * s->options.period && !totals.throttled)
        ws_log_warning(log, "%" PRIu64 " ms of CPU time, %" PRIu64 "%% of it, has no samples: %s",
                       unseen / 1000000, unseen * 100 / totals.cpu_time,
                       totals.sees_kernel
                           ? "threads that end within a period are missed; try a higher --rate"
                           : "time in the kernel is sampled only where "
                             "kernel.perf_event_paranoid is 1 or less");
}

void ws_native_sampler_close(ws_native_sampler *sampler)
{
    ws_perf_stop(sampler->perf);
    ws_native_sampler_poll(sampler);
    warn_of_gaps(sampler);
    free_sampler(sampler);
}
