#include "sampler/binary.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <string.h>

#include "base/map.h"

typedef struct expression {
    const Dwarf_Op *ops;
    size_t count;
} expression;

typedef struct saved_register {
    unsigned number;
    expression where;
} saved_register;

/* libdw runs a function's whole CFI program for each question, so its answers are kept. */
typedef struct rule {
    expression frame_address;
    const saved_register *saved;
    uint8_t saved_count;
    bool returns, is_signal_frame;
} rule;

struct ws_binary {
    int fd;
    bool opened;
    Elf *elf;
    Dwarf *dwarf; /* only for .debug_frame */
    Dwarf_CFI *eh_frame, *debug_frame;
    WS_VEC(GElf_Phdr) segments;
    WS_VEC(rule) rules;
    ws_map rule_at; /* an index into rules, or WS_NONE */
    ws_arena arena;
};

ws_binary *ws_binary_new(int fd)
{
    ws_binary *binary = ws_alloc(1, sizeof *binary);
    binary->fd = fd;
    return binary;
}

void ws_binary_free(ws_binary *binary)
{
    if (!binary)
        return;
    if (binary->eh_frame)
        dwarf_cfi_end(binary->eh_frame);
    dwarf_end(binary->dwarf);
    elf_end(binary->elf);
    WS_FREE(&binary->segments);
    WS_FREE(&binary->rules);
    ws_map_free(&binary->rule_at);
    ws_arena_free(&binary->arena);
    free(binary);
}

static bool has_debug_frame(Elf *elf)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && (!strcmp(name, ".debug_frame") || !strcmp(name, ".zdebug_frame")))
            return true;
    }
    return false;
}

static void open_once(ws_binary *binary)
{
    if (binary->opened)
        return;
    binary->opened = true;
    elf_version(EV_CURRENT);
    /* Read, not mapped: a build may overwrite the file while we run. */
    binary->elf = binary->fd < 0 ? NULL : elf_begin(binary->fd, ELF_C_READ, NULL);
    size_t count;
    if (!binary->elf || elf_getphdrnum(binary->elf, &count) != 0)
        return;
    GElf_Phdr segment;
    for (size_t i = 0; i < count && gelf_getphdr(binary->elf, (int)i, &segment); i++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            WS_PUSH(&binary->segments, segment);
    }
    binary->eh_frame = dwarf_getcfi_elf(binary->elf);
    if (has_debug_frame(binary->elf) &&
        (binary->dwarf = dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL)))
        binary->debug_frame = dwarf_getcfi(binary->dwarf);
}

uint64_t ws_binary_address(ws_binary *binary, uint64_t offset)
{
    open_once(binary);
    WS_EACH (segment, &binary->segments) {
        if (offset - segment->p_offset < segment->p_filesz)
            return offset - segment->p_offset + segment->p_vaddr;
    }
    return offset;
}

static expression keep(ws_binary *binary, const Dwarf_Op *ops, size_t count)
{
    return (expression){ws_arena_copy(&binary->arena, ops, count, sizeof *ops), count};
}

static bool read_rule(ws_binary *binary, Dwarf_Frame *frame, rule *out)
{
    Dwarf_Op *ops;
    size_t count;
    *out = (rule){0};
    if (dwarf_frame_info(frame, NULL, NULL, &out->is_signal_frame) != WS_REG_RETURN ||
        dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0)
        return false;
    out->frame_address = keep(binary, ops, count);
    saved_register saved[WS_REG_COUNT];
    for (unsigned number = 0; number < WS_REG_COUNT; number++) {
        Dwarf_Op room[3];
        if (dwarf_frame_register(frame, (int)number, room, &ops, &count) != 0)
            continue;
        /* With no `ops` the register keeps its value, as a link register does in a leaf. */
        bool in_register = !ops && WS_REG_RETURN != WS_REG_PC;
        out->returns |= number == WS_REG_RETURN && (count || in_register);
        if (count)
            saved[out->saved_count++] = (saved_register){number, keep(binary, ops, count)};
    }
    out->saved = ws_arena_copy(&binary->arena, saved, out->saved_count, sizeof *saved);
    return true;
}

static const rule *find_rule(ws_binary *binary, uint64_t address)
{
    bool added;
    uint64_t *index = ws_map_at(&binary->rule_at, address, &added);
    if (added) {
        open_once(binary);
        *index = WS_NONE;
        Dwarf_CFI *tables[] = {binary->eh_frame, binary->debug_frame};
        for (size_t i = 0; i < WS_COUNT_OF(tables) && *index == WS_NONE; i++) {
            Dwarf_Frame *frame;
            if (!tables[i] || dwarf_cfi_addrframe(tables[i], address, &frame) != 0)
                continue;
            rule found;
            if (read_rule(binary, frame, &found)) {
                *index = binary->rules.len;
                WS_PUSH(&binary->rules, found);
            }
            free(frame);
        }
    }
    return *index == WS_NONE ? NULL : &binary->rules.items[*index];
}

bool ws_binary_has_rule(ws_binary *binary, uint64_t address)
{
    return find_rule(binary, address) != NULL;
}

bool ws_binary_keeps_frame(ws_binary *binary, uint64_t address)
{
    const rule *found = find_rule(binary, address);
    return found && found->frame_address.ops[0].atom == DW_OP_bregx &&
           found->frame_address.ops[0].number == WS_REG_FP;
}

enum { MACHINE_DEPTH = 8 };

/* Runs the DWARF expressions that compilers, linkers and libc put in call frame information. */
typedef struct machine {
    const ws_regs *regs;
    const ws_stack_copy *stack;
    uint64_t frame_address;
    uint64_t values[MACHINE_DEPTH];
    size_t depth;
    ws_step failure; /* WS_STEP_CALLER while there is none */
} machine;

static void push(machine *m, uint64_t value)
{
    if (m->depth < MACHINE_DEPTH)
        m->values[m->depth++] = value;
    else
        m->failure = WS_STEP_BROKEN;
}

static uint64_t pop(machine *m)
{
    if (m->depth)
        return m->values[--m->depth];
    m->failure = WS_STEP_BROKEN;
    return 0;
}

static uint64_t load(machine *m, uint64_t address)
{
    uint64_t word = 0;
    if (!ws_stack_word(m->stack, address, &word) && m->failure == WS_STEP_CALLER)
        m->failure = address < m->stack->address ? WS_STEP_BROKEN : WS_STEP_PAST_COPY;
    return word;
}

static uint64_t read_register(machine *m, uint64_t number)
{
    if (number < WS_REG_COUNT)
        return m->regs->value[number];
    m->failure = WS_STEP_BROKEN;
    return 0;
}

static uint64_t combine(machine *m, uint8_t atom)
{
    uint64_t b = pop(m), a = pop(m);
    switch (atom) {
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_and:
        return a & b;
    case DW_OP_shl:
        return a << (b & 63);
    case DW_OP_ge:
        return (int64_t)a >= (int64_t)b;
    default:
        m->failure = WS_STEP_BROKEN;
        return 0;
    }
}

/* `*is_value` is set if the result is the register's value, and not where it was saved. */
static uint64_t evaluate(machine *m, expression code, bool *is_value)
{
    m->depth = 0;
    for (const Dwarf_Op *op = code.ops; op < code.ops + code.count; op++) {
        uint8_t atom = op->atom;
        if (atom == DW_OP_call_frame_cfa) {
            push(m, m->frame_address);
        } else if (atom == DW_OP_plus_uconst) {
            push(m, pop(m) + op->number);
        } else if (atom == DW_OP_bregx) {
            push(m, read_register(m, op->number) + op->number2);
        } else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
            push(m, read_register(m, atom - (unsigned)DW_OP_breg0) + op->number);
        } else if (atom == DW_OP_regx) {
            push(m, read_register(m, op->number));
            *is_value = true;
        } else if (atom == DW_OP_stack_value) {
            *is_value = true;
        } else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
            push(m, atom - (unsigned)DW_OP_lit0);
        } else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
            push(m, op->number);
        } else if (atom == DW_OP_deref) {
            push(m, load(m, pop(m)));
        } else if (atom == DW_OP_drop) {
            pop(m);
        } else {
            push(m, combine(m, atom));
        }
    }
    return pop(m);
}

ws_step ws_binary_step(ws_binary *binary, uint64_t address, const ws_stack_copy *stack,
                       ws_regs *regs)
{
    const rule *found = find_rule(binary, address);
    if (!found)
        return WS_STEP_NO_RULE;
    if (!found->returns)
        return WS_STEP_OUTERMOST;
    machine m = {.regs = regs, .stack = stack, .failure = WS_STEP_CALLER};
    bool is_value;
    m.frame_address = evaluate(&m, found->frame_address, &is_value);
    ws_regs caller = *regs;
    caller.value[WS_REG_SP] = m.frame_address;
    for (size_t i = 0; i < found->saved_count; i++) {
        const saved_register *saved = &found->saved[i];
        is_value = false;
        uint64_t result = evaluate(&m, saved->where, &is_value);
        /* In an epilogue the rule may still point at a slot that was popped, and so was not
         * copied. The register itself is right by then. */
        if (!is_value && result < stack->address && saved->number != WS_REG_PC)
            continue;
        caller.value[saved->number] = is_value ? result : load(&m, result);
    }
    if (m.failure != WS_STEP_CALLER)
        return m.failure;
    caller.value[WS_REG_PC] = ws_cpu_code_address(caller.value[WS_REG_RETURN]);
    *regs = caller;
    return found->is_signal_frame ? WS_STEP_INTERRUPTED : WS_STEP_CALLER;
}
