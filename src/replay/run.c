/* The decoder's inner loop: the instructions that stay in their frame and need nothing from the
 * log. It pauses for all else. One long function, so that its state stays in registers. */
#include "replay/machine.h"
#include "replay/scalar_types.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "memory images are read in place");

/* In opcodes.def, each kind of update has this many widths, and the kinds are in this order. */
enum { ATOMIC_WIDTHS = 7 };
enum { RMW_ADD, RMW_SUB, RMW_AND, RMW_OR, RMW_XOR, RMW_XCHG, RMW_CMPXCHG };
_Static_assert(WS_OP_I32_ATOMIC_RMW_CMPXCHG ==
                   WS_OP_I32_ATOMIC_RMW_ADD + RMW_CMPXCHG * ATOMIC_WIDTHS,
               "the order of the atomic updates");

void ws_atomic_access(const ws_insn *insn, uint8_t *bytes, ws_slot *operands)
{
    const ws_op_info *info = ws_insn_info(insn);
    u64 old = 0;
    memcpy(&old, bytes, info->bytes);
    if (info->access != WS_ACCESS_READ) {
        u64 value = operands[insn->pops - 1].bits;
        u64 expected = 0;
        memcpy(&expected, &operands[1].bits, info->bytes);
        const u64 results[] = {old + value,
                               old - value,
                               old & value,
                               old | value,
                               old ^ value,
                               value,
                               old == expected ? value : old};
        if (info->access == WS_ACCESS_UPDATE)
            value = results[(insn->op - WS_OP_I32_ATOMIC_RMW_ADD) / ATOMIC_WIDTHS];
        memcpy(bytes, &value, info->bytes);
    }
    operands[0].bits = old;
}

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define STOP(why, label) \
    do {                 \
        pause = why;     \
        goto label;      \
    } while (0)
#define PAUSE_IF(condition, why) \
    if (UNLIKELY(condition))     \
    STOP(why, before)
#define TRAP_IF(condition, why)                 \
    if (UNLIKELY(condition) && (m->trap = why)) \
    STOP(WS_PAUSE_TRAP, trapped)
#define NAN_IF(condition)            \
    if (UNLIKELY(condition) && pc++) \
    STOP(WS_PAUSE_NAN, before)
#define CHECK_NEWS() \
    PAUSE_IF(pc->offset == m->news_site && m->log.clock == m->r.clock, WS_PAUSE_NEWS)

/* Goes on within the run, or begins one at the op `to`. */
#define NEXT() goto *actions[(++pc)->action]
#define BEGIN_RUN(to)                          \
    do {                                       \
        pc = (to);                             \
        pc->hits++;                            \
        if (UNLIKELY((budget -= pc->run) < 0)) \
            goto last_run;                     \
        goto *actions[pc->action];             \
    } while (0)

/* Sets `image` and `address`. */
#define LOCATE(memory, base, offset, width)                                         \
    const ws_image *image = &m->memories[memory];                                   \
    u64 address, end;                                                               \
    PAUSE_IF(__builtin_add_overflow(base, offset, &address) ||                      \
                 __builtin_add_overflow(address, width, &end) || end > image->size, \
             WS_PAUSE_BOUNDS)
#define MARK_CHANGED(memory, width)                                                 \
    PAUSE_IF(ws_watch_overlaps(&m->watch, memory, address, width), WS_PAUSE_WATCH); \
    uint8_t *blocks = image->blocks, *words = image->words;                         \
    words[address / WS_WORD_BYTES] = words[(end - 1) / WS_WORD_BYTES] = 1;          \
    if ((width) > WS_WORD_BYTES)                                                    \
        words[address / WS_WORD_BYTES + 1] = 1;                                     \
    blocks[address >> WS_BLOCK_SHIFT] = blocks[(end - 1) >> WS_BLOCK_SHIFT] = WS_BLOCK_CHANGED

#define OPERAND(in) in a = as_##in(sp[-1].bits)
#define OPERANDS(in) in a = as_##in(sp[-2].bits), b = as_##in(sp[-1].bits)

/* The bodies of the kinds in scalar.def. */
#define UNARY(in, out, result) \
    OPERAND(in);               \
    out value = (out)(result); \
    sp[-1].bits = value
#define BINARY(in, out, result) \
    OPERANDS(in);               \
    out value = (out)(result);  \
    (--sp)[-1].bits = value
#define FLOAT1(in, out, result)         \
    OPERAND(in);                        \
    out value = (out)(result);          \
    sp[-1].bits = bits_of_##out(value); \
    NAN_IF(isnan(value))
#define FLOAT2(in, out, result)             \
    OPERANDS(in);                           \
    out value = (out)(result);              \
    (--sp)[-1].bits = bits_of_##out(value); \
    NAN_IF(isnan(value))
#define DIVIDE(in, out, overflows, result)     \
    OPERANDS(in);                              \
    TRAP_IF(b == 0, "integer divide by zero"); \
    TRAP_IF(overflows, "integer overflow");    \
    (--sp)[-1].bits = (out)(result)
#define TRUNCATE(in, out, fits, result)                 \
    OPERAND(in);                                        \
    TRAP_IF(isnan(a), "invalid conversion to integer"); \
    TRAP_IF(!(fits), "integer overflow");               \
    sp[-1].bits = (out)(result)
#define LOAD(stored, out)                                 \
    stored value;                                         \
    LOCATE(pc->a, sp[-1].bits, pc->b, sizeof value);      \
    CHECK_NEWS();                                         \
    memcpy(&value, image->bytes + address, sizeof value); \
    out result = (out)(i64)value;                         \
    sp[-1].bits = result
#define STORE(stored)                                     \
    stored value = (stored)sp[-1].bits;                   \
    LOCATE(pc->a, sp[-2].bits, pc->b, sizeof value);      \
    MARK_CHANGED(pc->a, sizeof value);                    \
    memcpy(image->bytes + address, &value, sizeof value); \
    sp -= 2

/* Those that may begin a pair of fused.def. */
#define RUN_LOCAL_GET (sp++->bits = locals[pc->a].bits)
#define RUN_LOCAL_SET (locals[pc->a].bits = (--sp)->bits)
#define RUN_LOCAL_TEE (locals[pc->a].bits = sp[-1].bits)
#define RUN_I32_CONST (sp++->bits = pc->b)

/* Word by word: a wide load of what narrow stores have just written would stall. */
static inline void copy_slot(ws_slot *to, const volatile ws_slot *from)
{
    u64 bits = from->bits;
    to->high = from->high;
    to->bits = bits;
}

static inline bool is_fused(const ws_code_op *op)
{
    return op->action > WS_DO_BREAK && op->action < WS_DO_VECTOR_GET;
}

/* Two ops whose actions are changed for a moment. */
typedef struct breakpoint {
    ws_code_op *op;
    uint16_t action, action_before;
} breakpoint;

/* Stops a run after that many steps. A function's first op is a tick, so a step has one before it,
 * which must not run on into it. */
static breakpoint set_breakpoint(ws_code_op *op, i64 steps)
{
    while (!ws_code_is_step(op) || steps-- > 0)
        op++;
    breakpoint point = {op, op->action, op[-1].action};
    op->action = WS_DO_BREAK;
    if (is_fused(op - 1))
        op[-1].action = op[-1].op;
    return point;
}

static void clear_breakpoint(breakpoint point)
{
    if (!point.op)
        return;
    point.op->action = point.action;
    point.op[-1].action = point.action_before;
}

static inline bool is_hooked(const ws_watch *watch, const ws_code_op *op, const ws_slot *top)
{
    if (!ws_code_is_step(op) || op->action == WS_DO_BREAK)
        return false;
    if (!watch->reads)
        return watch->sites[op->offset];
    const ws_op_info *info = &ws_ops[op->op];
    if (op->action >= WS_DO_VECTOR)
        return op->op == WS_OP_MEMORY_COPY || info->access != WS_ACCESS_NONE;
    return info->access == WS_ACCESS_READ &&
           ws_watch_overlaps(watch, op->a, top[-1].bits + op->b, info->bytes);
}

/* clang-format off */
ws_pause ws_machine_run(ws_machine *m, uint64_t max_steps)
{
    static const void *const plain[WS_DO_COUNT] = {
#define SCALAR(kind, op, ...) [WS_OP_##op] = &&op,
#define FUSED(first, second) [WS_DO_##first##_##second] = &&first##_##second,
#include "replay/fused.def"
#include "replay/scalar.def"
#undef SCALAR
#undef FUSED
#define OP(op, label) [WS_OP_##op] = &&label
#define DO(action, label) [WS_DO_##action] = &&label
        OP(I32_CONST, I32_CONST), OP(I64_CONST, I32_CONST),
        OP(F32_CONST, I32_CONST), OP(F64_CONST, I32_CONST),
        OP(I32_REINTERPRET_F32, same_bits), OP(I64_REINTERPRET_F64, same_bits),
        OP(F32_REINTERPRET_I32, same_bits), OP(F64_REINTERPRET_I64, same_bits),
        OP(I64_EXTEND_I32_U, same_bits), OP(DROP, DROP), OP(SELECT, SELECT), OP(SELECT_T, SELECT),
        OP(LOCAL_GET, LOCAL_GET), OP(LOCAL_SET, LOCAL_SET), OP(LOCAL_TEE, LOCAL_TEE),
        OP(GLOBAL_GET, GLOBAL_GET), OP(GLOBAL_SET, GLOBAL_SET),
        OP(IF, IF), OP(BR_IF, BR_IF), OP(BR, BR), OP(BR_TABLE, BR_TABLE),
        DO(VECTOR_GET, vector_get), DO(VECTOR_SET, vector_set), DO(VECTOR_TEE, vector_tee),
        DO(VECTOR, vector), DO(VECTOR_ACCESS, access), DO(ATOMIC, access),
        DO(TICK, tick), DO(JUMP, BR), DO(BREAK, out_of_budget),
        DO(CONTROL, other), DO(STORAGE, other), DO(LEAVE, other), DO(CHECK, other),
    };
    /* With hooks, every op passes through one more label. Without them, nothing is tested. */
    static const void *const hooked[WS_DO_COUNT] = {[0 ... WS_DO_COUNT - 1] = &&hook};
    const void *const *const actions = m->watch.sites || m->watch.reads ? hooked : plain;
    ws_activation *frame = &WS_LAST(&m->frames);
    ws_code *code = m->code[frame->func];
    ws_code_op *const ops = code->ops.items;
    ws_code_op *pc;
    ws_slot *const locals = m->slots.items + frame->base;
    ws_slot *sp = m->slots.items + m->r.top;
    const i64 allowed = (i64)WS_MIN(max_steps, (u64)INT64_MAX);
    i64 budget = allowed;
    breakpoint point = {0};
    ws_pause pause;
    BEGIN_RUN(ops + frame->op);

#define SCALAR(kind, op, ...) op: { kind(__VA_ARGS__); NEXT(); }
#define FUSED(first, second) first##_##second: RUN_##first; pc++; goto second;
#include "replay/fused.def"
#include "replay/scalar.def"

I32_CONST: RUN_I32_CONST; NEXT();
LOCAL_GET: RUN_LOCAL_GET; NEXT();
LOCAL_SET: RUN_LOCAL_SET; NEXT();
LOCAL_TEE: RUN_LOCAL_TEE; NEXT();
vector_get: *sp++ = locals[pc->a]; NEXT();
vector_set: locals[pc->a] = *--sp; NEXT();
vector_tee: locals[pc->a] = sp[-1]; NEXT();
GLOBAL_GET: CHECK_NEWS(); copy_slot(sp++, &m->globals[pc->a]); NEXT();
GLOBAL_SET: copy_slot(&m->globals[pc->a], --sp); NEXT();
same_bits: NEXT();
DROP: sp--; NEXT();
SELECT:
    sp -= 2;
    copy_slot(&sp[-1], &sp[sp[1].bits ? -1 : 0]);
    NEXT();
vector: {
    const ws_code_detail *detail = &code->details.items[pc->a];
    sp -= detail->insn.pops;
    ws_vector_compute(&detail->insn, sp++);
    NAN_IF(detail->nan_type && ws_vector_has_nan(sp - 1, detail->nan_type));
    NEXT();
}
access: {
    const ws_insn *insn = &code->details.items[pc->a].insn;
    const ws_op_info *info = ws_insn_info(insn);
    ws_slot *operands = sp - insn->pops;
    LOCATE(insn->index, operands->bits, insn->value, info->bytes);
    TRAP_IF(pc->action == WS_DO_ATOMIC && address % info->bytes, "unaligned atomic");
    CHECK_NEWS();
    if (info->access != WS_ACCESS_READ) {
        MARK_CHANGED(insn->index, info->bytes);
    }
    (pc->action == WS_DO_ATOMIC ? ws_atomic_access : ws_vector_access)(insn, image->bytes + address, operands);
    sp = operands + insn->pushes;
    NEXT();
}
tick:
    PAUSE_IF(m->r.clock >= m->clock_limit, WS_PAUSE_OTHER);
    m->r.clock++;
    NEXT();
IF:
    if ((--sp)->bits)
        BEGIN_RUN(pc + 1);
    pc->b++;
    BEGIN_RUN(ops + pc->a);
BR_IF:
    if (!(--sp)->bits)
        BEGIN_RUN(pc + 1);
    pc->b++;
    BEGIN_RUN(ops + pc->a);
BR:
    BEGIN_RUN(ops + pc->a);
BR_TABLE: {
    ws_code_target *target = &code->targets.items[pc->a + WS_MIN(sp[-1].bits, pc->b)];
    PAUSE_IF(target->moves, WS_PAUSE_OTHER);
    target->taken++;
    sp--;
    BEGIN_RUN(ops + target->to);
}

hook:
    PAUSE_IF(is_hooked(&m->watch, pc, sp), WS_PAUSE_HOOK);
    goto *plain[is_fused(pc) ? pc->op : pc->action];
last_run:
    point = set_breakpoint(pc, budget + pc->run);
    goto *actions[pc->action];
out_of_budget:
    STOP(WS_PAUSE_BUDGET, before);
other:
    STOP(budget || !ws_code_is_step(pc) ? WS_PAUSE_OTHER : WS_PAUSE_BUDGET, before);
trapped:
    clear_breakpoint(point);
    budget += ws_code_leave_run(pc + 1);
    goto out;
before:
    clear_breakpoint(point);
    budget += ws_code_leave_run(pc);
out:
    frame->op = (u32)(pc - ops);
    m->r.top = (u32)(sp - m->slots.items);
    m->r.step += (u64)(allowed - budget);
    return pause;
}
/* clang-format on */
