/* The decoder's inner loop: the instructions that stay in their frame and need nothing from the
 * log. It pauses for all else. One long function, so that its state stays in registers. */
#include "analysis/trace/machine.h"
#include "analysis/trace/scalar.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "memory images are read in place");

typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t i32;
typedef int64_t i64;
typedef float f32;
typedef double f64;

#define as_u32(bits) ((u32)(bits))
#define as_u64(bits) (bits)
#define as_i32(bits) ((i32)(bits))
#define as_i64(bits) ((i64)(bits))
#define as_f32 ws_as_f32
#define as_f64 ws_as_f64
#define bits_of_f32 ws_f32_bits
#define bits_of_f64 ws_f64_bits

/* In opcodes.def, each kind of update has this many widths, and the kinds are in this order. */
enum { ATOMIC_WIDTHS = 7 };
enum { RMW_ADD, RMW_SUB, RMW_AND, RMW_OR, RMW_XOR, RMW_XCHG, RMW_CMPXCHG };
_Static_assert(WS_OP_I32_ATOMIC_RMW_CMPXCHG ==
                   WS_OP_I32_ATOMIC_RMW_ADD + RMW_CMPXCHG * ATOMIC_WIDTHS,
               "the order of the atomic updates");

/* `operands` starts with the address, and takes the result. */
static void run_atomic(const ws_insn *insn, uint8_t *bytes, ws_slot *operands)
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
#define PAUSE_IF(condition, why) \
    if (UNLIKELY(condition)) {   \
        pause = why;             \
        goto before;             \
    }
#define TRAP_IF(condition, why) \
    if (UNLIKELY(condition)) {  \
        m->trap = why;          \
        pause = WS_PAUSE_TRAP;  \
        goto out;               \
    }
#define NAN_IF(condition)      \
    if (UNLIKELY(condition)) { \
        pc++;                  \
        pause = WS_PAUSE_NAN;  \
        goto out;              \
    }
#define CHECK_NEWS() \
    PAUSE_IF(pc->offset == m->news_site && m->log.clock == m->r.clock, WS_PAUSE_NEWS)

/* Sets `image` and `address`. */
#define LOCATE(memory, base, offset, width)                                             \
    const ws_image *image = &m->memories[memory];                                       \
    u64 address;                                                                        \
    PAUSE_IF(__builtin_add_overflow(base, offset, &address) || address > image->size || \
                 image->size - address < (width),                                       \
             WS_PAUSE_BOUNDS)
#define MARK_CHANGED(memory, width)                                                \
    PAUSE_IF(ws_watch_overlaps(&m->watch, memory, address, width), WS_PAUSE_WATCH) \
    image->blocks[address >> WS_BLOCK_SHIFT] = WS_BLOCK_CHANGED;                   \
    image->blocks[(address + (width) - 1) >> WS_BLOCK_SHIFT] = WS_BLOCK_CHANGED;

#define OPERAND(in) in a = as_##in(sp[-1].bits);
#define OPERANDS(in) in a = as_##in(sp[-2].bits), b = as_##in(sp[-1].bits);

#define UNARY(op, in, out, result) \
    case WS_OP_##op: {             \
        OPERAND(in)                \
        out value = (out)(result); \
        sp[-1].bits = value;       \
        break;                     \
    }
#define BINARY(op, in, out, result)      \
    case WS_OP_##op: {                   \
        OPERANDS(in)                     \
        (--sp)[-1].bits = (out)(result); \
        break;                           \
    }
#define FLOAT1(op, in, out, result)         \
    case WS_OP_##op: {                      \
        OPERAND(in)                         \
        out value = (out)(result);          \
        sp[-1].bits = bits_of_##out(value); \
        NAN_IF(isnan(value))                \
        break;                              \
    }
#define FLOAT2(op, in, out, result)             \
    case WS_OP_##op: {                          \
        OPERANDS(in)                            \
        out value = (out)(result);              \
        (--sp)[-1].bits = bits_of_##out(value); \
        NAN_IF(isnan(value))                    \
        break;                                  \
    }
#define DIVIDE(op, in, out, overflows, result)    \
    case WS_OP_##op: {                            \
        OPERANDS(in)                              \
        TRAP_IF(b == 0, "integer divide by zero") \
        TRAP_IF(overflows, "integer overflow")    \
        (--sp)[-1].bits = (out)(result);          \
        break;                                    \
    }
#define TRUNCATE(op, in, out, fits, result)                \
    case WS_OP_##op: {                                     \
        OPERAND(in)                                        \
        TRAP_IF(isnan(a), "invalid conversion to integer") \
        TRAP_IF(!(fits), "integer overflow")               \
        sp[-1].bits = (out)(result);                       \
        break;                                             \
    }
#define LOAD(op, stored, out)                                 \
    case WS_OP_##op: {                                        \
        stored value;                                         \
        LOCATE(pc->a, sp[-1].bits, pc->b, sizeof value)       \
        CHECK_NEWS()                                          \
        memcpy(&value, image->bytes + address, sizeof value); \
        out result = (out)(i64)value;                         \
        sp[-1].bits = result;                                 \
        break;                                                \
    }
#define STORE(op, stored)                                     \
    case WS_OP_##op: {                                        \
        stored value = (stored)sp[-1].bits;                   \
        LOCATE(pc->a, sp[-2].bits, pc->b, sizeof value)       \
        MARK_CHANGED(pc->a, sizeof value)                     \
        memcpy(image->bytes + address, &value, sizeof value); \
        sp -= 2;                                              \
        break;                                                \
    }

/* Word by word: a wide load of what narrow stores have just written would stall. */
static inline void copy_slot(ws_slot *to, const volatile ws_slot *from)
{
    u64 bits = from->bits;
    to->high = from->high;
    to->bits = bits;
}

ws_pause ws_machine_run(ws_machine *m, uint64_t max_steps)
{
    ws_activation *frame = &WS_LAST(&m->frames);
    ws_code *code = m->code[frame->func];
    ws_code_op *const ops = code->ops.items;
    ws_code_op *pc = ops + frame->op;
    ws_slot *const locals = m->slots.items + frame->base;
    ws_slot *sp = m->slots.items + m->r.top;
    const i64 allowed = (i64)WS_MIN(max_steps, (u64)INT64_MAX);
    i64 budget = allowed;
    ws_pause pause;

    for (;;) {
        budget -= ws_code_is_step(pc);
        pc->hits++;
        PAUSE_IF(budget < 0, WS_PAUSE_BUDGET)
        switch (pc->action) {
#include "analysis/trace/scalar.def"
        case WS_OP_I32_CONST:
        case WS_OP_I64_CONST:
        case WS_OP_F32_CONST:
        case WS_OP_F64_CONST:
            sp++->bits = pc->b;
            break;
        case WS_OP_I64_EXTEND_I32_U:
        case WS_OP_I32_REINTERPRET_F32:
        case WS_OP_I64_REINTERPRET_F64:
        case WS_OP_F32_REINTERPRET_I32:
        case WS_OP_F64_REINTERPRET_I64:
            break;
        case WS_OP_DROP:
            sp--;
            break;
        case WS_OP_SELECT:
        case WS_OP_SELECT_T:
            sp -= 2;
            copy_slot(&sp[-1], &sp[sp[1].bits ? -1 : 0]);
            break;
        case WS_OP_LOCAL_GET:
            sp++->bits = locals[pc->a].bits;
            break;
        case WS_OP_LOCAL_SET:
            locals[pc->a].bits = (--sp)->bits;
            break;
        case WS_OP_LOCAL_TEE:
            locals[pc->a].bits = sp[-1].bits;
            break;
        case WS_DO_VECTOR_GET:
            *sp++ = locals[pc->a];
            break;
        case WS_DO_VECTOR_SET:
            locals[pc->a] = *--sp;
            break;
        case WS_DO_VECTOR_TEE:
            locals[pc->a] = sp[-1];
            break;
        case WS_OP_GLOBAL_GET:
            CHECK_NEWS()
            copy_slot(sp++, &m->globals[pc->a]);
            break;
        case WS_OP_GLOBAL_SET:
            copy_slot(&m->globals[pc->a], --sp);
            break;
        case WS_DO_VECTOR: {
            const ws_insn *insn = &code->details.items[pc->a].insn;
            sp -= insn->pops;
            ws_vector_compute(insn, sp++);
            ws_type lanes = ws_trace_nan_type(insn->op);
            NAN_IF(lanes && ws_vector_has_nan(sp - 1, lanes))
            break;
        }
        case WS_DO_VECTOR_ACCESS:
        case WS_DO_ATOMIC: {
            const ws_insn *insn = &code->details.items[pc->a].insn;
            const ws_op_info *info = ws_insn_info(insn);
            ws_slot *operands = sp - insn->pops;
            LOCATE(insn->index, operands->bits, insn->value, info->bytes)
            TRAP_IF(pc->action == WS_DO_ATOMIC && address % info->bytes, "unaligned atomic")
            CHECK_NEWS()
            if (info->access != WS_ACCESS_READ) {
                MARK_CHANGED(insn->index, info->bytes)
            }
            if (pc->action == WS_DO_ATOMIC)
                run_atomic(insn, image->bytes + address, operands);
            else
                ws_vector_access(insn, image->bytes + address, operands);
            sp = operands + insn->pushes;
            break;
        }
        case WS_OP_IF:
            if ((--sp)->bits)
                break;
            pc->b++;
            pc = ops + pc->a;
            continue;
        case WS_OP_BR_IF:
            if (!(--sp)->bits)
                break;
            pc->b++;
            pc = ops + pc->a;
            continue;
        case WS_OP_BR:
        case WS_DO_JUMP:
            pc = ops + pc->a;
            continue;
        case WS_OP_BR_TABLE: {
            ws_code_target *target = &code->targets.items[pc->a + WS_MIN(sp[-1].bits, pc->b)];
            PAUSE_IF(target->moves, WS_PAUSE_OTHER)
            target->taken++;
            sp--;
            pc = ops + target->to;
            continue;
        }
        case WS_DO_TICK:
            PAUSE_IF(m->r.clock >= m->clock_limit, WS_PAUSE_OTHER)
            m->r.clock++;
            break;
        default:
            pause = WS_PAUSE_OTHER;
            goto before;
        }
        pc++;
    }

before:
    budget += ws_code_is_step(pc);
    pc->hits--;
out:
    frame->op = (u32)(pc - ops);
    m->r.top = (u32)(sp - m->slots.items);
    m->r.step += (u64)(allowed - budget);
    return pause;
}
