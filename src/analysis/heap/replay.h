/* The state of a replay of the event log. Private to this folder. */
#ifndef WS_ANALYSIS_HEAP_REPLAY_H
#define WS_ANALYSIS_HEAP_REPLAY_H

#include "analysis/heap/class_names.h"
#include "analysis/heap/heap.h"
#include "analysis/model/callers.h"
#include "format/ledger.h"
#include "plans/heap.h"
#include "recording/region.h"

enum { WS_MAX_PAYLOAD = 256 };

/* One instance's log. */
typedef struct ws_heap_log {
    ws_stream stream;
    ws_bytes piece;
    uint32_t instance, module, module_tag;
    bool ended;
    ws_heap_event event; /* the next, unless `ended` */
    uint8_t payload[WS_MAX_PAYLOAD];
    uint32_t resizing;      /* the block between RESIZE_FROM and RESIZE_TO */
    uint64_t resizing_info; /* as in ws_replay.blocks; 0 if it was not known */
    uint32_t fresh;         /* the block that the last call allocated, or 0 */
    bool aligning;          /* an inlined memalign has moved the start of that block */
    ws_buf counts;
    ws_callers callers;
    ws_str resources; /* from its module's plan */
} ws_heap_log;

/* A heap whose log has been cut, until its ledger has been added. */
typedef struct ws_heap_cut {
    uint32_t instance; /* that has the latest ledger, or WS_NONE if none was saved */
    ws_ledger_totals totals;
    ws_buf stacks;
    bool peak_is_due, is_at_peak;
    uint64_t level;                 /* the bytes that are live, by the last WS_EVENT_LEVEL */
    uint64_t unplaced_bytes;        /* that, less the heap's `live_bytes`; it may wrap around */
    WS_VEC(ws_heap_event) verdicts; /* on blocks that only the ledger has */
} ws_heap_cut;

/* Numbers that take turns, the one with the least key first. */
typedef WS_VEC(ws_map_entry) ws_turns;

/* The instances that share one guest memory. */
typedef struct ws_replayed_heap {
    uint32_t index, process;
    WS_VEC(ws_heap_log) logs;
    ws_turns turns;        /* of the logs that have not ended */
    ws_heap_cut *cut;      /* or NULL */
    ws_heap_plan plan;     /* of the module with the allocator, or else the first */
    uint32_t module;       /* that module */
    ws_deep_results *deep; /* or NULL */
    bool between;          /* the two marks */
    bool distrusted, scanned;
    bool library; /* it was scanned as one */
    enum { WS_NO_INTERIM, WS_INTERIM_STANDS, WS_INTERIM_WITHDRAWN } interim; /* search for leaks */
    WS_VEC(ws_heap_event) interim_verdicts;
    uint64_t held_blocks;
    bool called, grew; /* its allocator; its memory */
    bool leaks_checked, cannot_leak;
    uint32_t notes; /* 1 << ws_heap_note */
    bool reissued;  /* a block that seemed live was allocated again */
    uint64_t time, pages;
    uint64_t first_pages;
    uint64_t end_time;   /* of its last instance; UINT64_MAX if that is not known */
    ws_map by_site;      /* its live bytes, if there are other heaps */
    uint64_t live_bytes; /* its part of ws_heap.live_bytes */
    uint64_t clock, from_clock, to_clock; /* the ledger's: now, and at the two marks or 0 */
    size_t first_loss, loss_count;        /* in ws_replay.losses, once they are sorted */
    uint32_t newest;                      /* the block allocated last, or 0 */
    uint32_t exit_stack;
    uint32_t class_number;  /* of the blocks that come next: an index into ws_gc.classes, plus 1 */
    ws_gc_pause pause;      /* under way, if it is `timed` */
    bool walk_cut, was_cut; /* a walk of it; its log */
} ws_replayed_heap;

/* What is lost or live, of one heap and site. */
typedef struct ws_loss {
    uint32_t heap, site;
    uint64_t serial;
    uint64_t direct, indirect, bytes, address;
} ws_loss;

/* A shape is a stack with each location replaced by the first that has the same frames. */
typedef struct ws_site_index {
    ws_map alike;      /* location to that first one */
    ws_interner lines; /* (function, line, a serial number), numbering `firsts` */
    ws_u32_vec firsts, shape_of_stack;
    ws_map shapes, site_of_shape;
} ws_site_index;

typedef struct ws_replay {
    ws_analysis *analysis;
    ws_heap *out;
    WS_VEC(ws_replayed_heap) heaps;
    ws_map stacks;  /* (heap, id) to (the profile's stack, site + 1) */
    ws_map blocks;  /* (heap, address) to ((site + 1) << 1 | between, size) */
    ws_map modules; /* (heap, id) of a stack with WS_SITE_MODULE to that module */
    ws_site_index sites;
    ws_map bare_stacks; /* a stack with JavaScript to (the one without, 1 if it is not sampled) */
    ws_map trims;       /* (heap, stack id) at which an inlined memalign has trimmed its block */
    uint64_t peak_epoch, most_bytes, point_gap;
    uint64_t collected_growth;   /* in bytes, yet to be shared among sites */
    uint32_t from_mark, to_mark; /* chunks, or WS_NONE */
    ws_map marks, marks_seen; /* (process, number) to an index into ws_recording.marks; by chunk */
    uint64_t ended_bytes;     /* that were live in the heaps that have ended */
    uint64_t ending_bytes;    /* the most that were live as one ended */
    uint64_t memory_bytes, first_memory_bytes; /* of the heaps that have not ended */
    uint64_t unplaced_bytes;                   /* the sum of those of the heaps that are cut */
    WS_VEC(ws_loss) losses;
    ws_map loss_ids;
    ws_map handles, handle_sites; /* to (heap, an index into ws_heap.handles); to such an index */
    ws_map class_ids, block_classes; /* (module, id) and (heap, address) to an index of a class */
    ws_class_names class_names;
    ws_heap_visitor *visit;
    void *context;
    bool stopped;
} ws_replay;

/* logs.c: groups the instances into heaps, and applies all their events in order. */
void ws_replay_open(ws_replay *r);
void ws_replay_run(ws_replay *r);
void ws_replay_free(ws_replay *r);

/* deep.c */
/* NULL if the instance has none. Free their `findings`. */
ws_deep_results *ws_read_deep_results(ws_replay *r, uint32_t instance);
void ws_add_deep_findings(ws_replay *r, const ws_replayed_heap *heap);
void ws_list_deep_scope(const ws_replay *r, const ws_replayed_heap *heap);

/* events.c */
ws_finding ws_finding_of(const ws_replay *r, const ws_replayed_heap *heap,
                         const ws_heap_finding *raw, uint32_t stack);
void ws_replay_event(ws_replay *r, ws_replayed_heap *heap, ws_heap_log *log);
void ws_replay_point(ws_replay *r, uint64_t time, bool always);

/* ledger.c. The first is for a WS_EVENT_CUT, and gives how many events were left out. The others
 * need the heap's `cut`, which the last two free. */
uint64_t ws_ledger_open(ws_replay *r, ws_replayed_heap *heap);
void ws_ledger_level(ws_replay *r, ws_replayed_heap *heap, const ws_heap_event *event);
void ws_ledger_pass_time(ws_replay *r, ws_replayed_heap *heap);
void ws_ledger_close(ws_replay *r, ws_replayed_heap *heap);
void ws_ledger_free(ws_replayed_heap *heap);

/* blocks.c. An `info` is a value of ws_replay.blocks. */
/* The site of one of the log's stacks. It lasts until another is added. */
ws_heap_site *ws_replay_site_of(ws_replay *r, const ws_replayed_heap *heap, uint32_t id);
/* Settles a site's share of the peak. */
void ws_replay_settle(const ws_replay *r, ws_heap_site *site);
/* Takes a heap out of the peak and the size of the memory. Its blocks stay live at the end. */
void ws_replay_end_heap(ws_replay *r, ws_replayed_heap *heap);
/* After the live bytes have risen. */
void ws_replay_raise_peak(ws_replay *r, uint64_t time);
void ws_replay_put_block(ws_replay *r, ws_replayed_heap *heap, uint32_t address, uint64_t info);
/* Gives what was known of the block, or 0. */
uint64_t ws_replay_take_block(ws_replay *r, ws_replayed_heap *heap, uint32_t address);
/* Applies a WS_EVENT_LOST or a WS_EVENT_HELD. */
void ws_replay_verdict(ws_replay *r, ws_replayed_heap *heap, const ws_heap_event *event);

static inline uint64_t ws_block_info(const ws_replay *r, const ws_heap_site *site, bool between,
                                     uint32_t size)
{
    return ws_pair((uint32_t)(site - r->out->sites.items + 1) << 1 | between, size);
}

static inline ws_heap_site *ws_site_in(const ws_replay *r, uint64_t info)
{
    return &r->out->sites.items[(info >> 33) - 1];
}

/* With those of the heaps that are cut, whose blocks are not known for now. */
static inline uint64_t ws_replay_live_bytes(const ws_replay *r)
{
    return r->out->live_bytes - r->ended_bytes + r->unplaced_bytes;
}

/* gc.c */
void ws_replay_class(ws_replay *r, ws_replayed_heap *heap, uint32_t id);
const char *ws_replay_class_name(ws_replay *r, const ws_replayed_heap *heap, uint32_t id);
/* Counts a new block for its class, and gives the class's name; NULL in a heap without classes. */
const char *ws_replay_classify(ws_replay *r, const ws_replayed_heap *heap,
                               const ws_heap_event *event);
/* Gives the event's name for ws_heap_row. */
const char *ws_replay_collector(ws_replay *r, ws_replayed_heap *heap, const ws_heap_event *event);
void ws_replay_finish_gc(ws_replay *r);
/* After that: whether any block from heap.alloc is live. */
bool ws_replay_has_unmanaged(const ws_replay *r);
void ws_warn_of_assemblyscript(const ws_replay *r, const ws_replayed_heap *heap);

/* collected.c */
/* The offset of the call that a WS_EVENT_STACK stands for. */
uint32_t ws_replay_call_offset(const ws_replay *r, const ws_replayed_heap *heap, uint32_t logged);
const char *ws_replay_type_name(const ws_replay *r, const ws_replayed_heap *heap, uint32_t id);
/* Call it once every site is settled. */
void ws_replay_share_growth(ws_replay *r);
void ws_warn_of_collected(const ws_replay *r, const ws_replayed_heap *heap);

/* handles.c */
void ws_replay_handle(ws_replay *r, const ws_replayed_heap *heap, const ws_heap_log *log);
/* For a ledger, where `name` is a hash and `stack` is the log's. */
void ws_replay_drop_handles(ws_replay *r, const ws_replayed_heap *heap);
void ws_replay_handles_opened(ws_replay *r, const ws_replayed_heap *heap, uint32_t name,
                              uint32_t stack, uint64_t count);
void ws_replay_handle_is_open(ws_replay *r, const ws_replayed_heap *heap, uint32_t name,
                              uint32_t stack, uint32_t handle);
void ws_replay_finish_handles(ws_replay *r);

/* leaks.c */
void ws_replay_loss(ws_replay *r, uint32_t heap, uint32_t address, uint64_t info, bool indirect);
void ws_find_leaks(ws_replay *r);

/* sites.c */
/* The profile's stack for one of the log's, or WS_NONE. */
uint32_t ws_replay_stack(const ws_replay *r, const ws_replayed_heap *heap, uint32_t id);
/* The index in ws_heap.sites for a stack of the profile. It adds the site if it is new. */
uint32_t ws_replay_site(ws_replay *r, uint32_t stack);
void ws_site_index_free(ws_site_index *index);

/* callers.c */
/* The profile's stack for a WS_EVENT_STACK that has WS_SITE_CALLERS. */
uint32_t ws_replay_callers(ws_replay *r, const ws_replayed_heap *heap, ws_heap_log *log);
/* Call it once every site is settled. It also decides which sites are growing. */
void ws_replay_finish_callers(ws_replay *r);

/* Many instances of one module give one entry. */
static inline void ws_list_once(const ws_replay *r, ws_text_vec *list, ws_str text)
{
    WS_EACH (listed, list) {
        if (ws_str_is(text, *listed))
            return;
    }
    WS_PUSH(list, ws_arena_str(&r->analysis->arena, text));
}

/* scope.c: the first follows the replay, and the second the search for leaks. */
void ws_describe_heaps(ws_replay *r);
void ws_list_checked(const ws_replay *r);

#endif
