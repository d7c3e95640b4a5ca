#include "sample/disassembler.h"

#include <inttypes.h>

#include "code/llvm.h"
#include "support/aarch32.h"

enum {
    MNEMONIC_WIDTH = 7,
    LONGEST_BLOCK = 4, /* instructions under one IT or VPT */
    A64_PAGE = 4096,
    T32_PC_AHEAD = 4,
};

struct at_disassembler {
    struct at_llvm *llvm; /* or NULL */
    bool is_m_profile;
};

static bool has_m_profile_core(const struct at_capture *capture)
{
    at_vector_for_each (unit, &capture->units) {
        if (unit->config.architecture >= AT_ARCH_V8_1_M)
            return true;
    }
    return false;
}

struct at_error *at_disassembler_create(const struct at_capture *capture,
                                        struct at_disassembler **ret)
{
    AT_AUTO_FREE struct at_disassembler *disassembler = calloc(1, sizeof(*disassembler));
    AT_TRY_ALLOC(disassembler);
    disassembler->is_m_profile = capture && has_m_profile_core(capture);
    AT_TRY(at_llvm_create(&disassembler->llvm));
    *ret = AT_TAKE(disassembler);
    return NULL;
}

void at_disassembler_destroy(struct at_disassembler *disassembler)
{
    if (disassembler)
        at_llvm_destroy(disassembler->llvm);
    free(disassembler);
}

void at_disassembler_warn(const struct at_disassembler *disassembler, struct at_warnings *warnings)
{
    if (!disassembler->llvm)
        at_warn(warnings, "no-disassembler", at_llvm_hint,
                "LLVM's disassembler is not available, so instructions are shown as numbers");
}

static bool read_one(struct at_llvm *llvm, enum at_llvm_target target,
                     const struct at_code_point *point, char text[AT_LLVM_TEXT])
{
    return at_llvm_read(llvm, target, (struct at_span){point->bytes, at_code_size(point)}, text);
}

/*
 * Instructions come in any order, but LLVM follows IT blocks as it reads. So it is given the
 * block from its start, and afterwards enough NOPs to close any that is open.
 */
static bool read_t32(struct at_llvm *llvm, enum at_llvm_target target,
                     const struct at_code_point *point, char text[AT_LLVM_TEXT])
{
    static const uint8_t nop[] = {0x00, 0xbf};
    char ignored[AT_LLVM_TEXT];
    struct at_code_point earlier = at_code_move(*point, -(ptrdiff_t)at_code_block_lead(point));
    for (; earlier.bytes < point->bytes; earlier = at_code_move(earlier, at_code_size(&earlier)))
        read_one(llvm, target, &earlier, ignored);
    bool known = read_one(llvm, target, point, text);
    for (unsigned i = 0; i < LONGEST_BLOCK; i++)
        at_llvm_read(llvm, target, (struct at_span){nop, sizeof(nop)}, ignored);
    return known;
}

static bool read_text(const struct at_disassembler *disassembler, const struct at_code_point *point,
                      char text[AT_LLVM_TEXT])
{
    struct at_llvm *llvm = disassembler->llvm;
    if (!llvm)
        return false;
    if (point->isa != AT_ISA_T32)
        return read_one(llvm, point->isa == AT_ISA_A64 ? AT_LLVM_A64 : AT_LLVM_A32, point, text);
    /* The profile of a raw buffer's core is only a guess, so the other one is tried too. */
    if (!disassembler->is_m_profile && read_t32(llvm, AT_LLVM_T32, point, text))
        return true;
    return read_t32(llvm, AT_LLVM_T32_M_PROFILE, point, text);
}

static void append_encoding(struct at_buffer *out, const struct at_code_point *point)
{
    if (point->isa != AT_ISA_T32)
        at_buffer_printf(out, ".inst   0x%08x", at_load32(point->bytes));
    else if (at_code_size(point) == sizeof(uint16_t))
        at_buffer_printf(out, ".inst.n 0x%04x", at_load16(point->bytes));
    else
        at_buffer_printf(out, ".inst.w 0x%04x%04x", at_load16(point->bytes),
                         at_load16(point->bytes + sizeof(uint16_t)));
}

/* An address that an instruction names by its distance, which is how LLVM writes it. */
struct reference {
    bool exists, is_code;
    uint64_t address;
};

static struct reference find_a64_reference(const struct at_code_point *point, uint64_t distance)
{
    uint32_t word = at_load32(point->bytes);
    bool is_branch = at_a64_is_direct(at_a64_classify(word).type);
    bool is_adr = (word & 0x9f000000) == 0x10000000;
    bool is_adrp = (word & 0x9f000000) == 0x90000000;
    bool loads_literal = (word & 0x3b000000) == 0x18000000;
    uint64_t base = is_adrp ? point->address - point->address % A64_PAGE : point->address;
    return (struct reference){is_branch || is_adr || is_adrp || loads_literal, is_branch,
                              base + distance};
}

static struct reference find_reference(const struct at_code_point *point, uint64_t distance)
{
    if (point->isa == AT_ISA_A64)
        return find_a64_reference(point, distance);
    uint32_t address = (uint32_t)point->address;
    struct at_aarch32_instruction found = point->isa == AT_ISA_A32
                                              ? at_a32_classify(at_load32(point->bytes), address)
                                              : at_t32_classify(point->bytes, address);
    if (found.type == AT_AARCH32_LOOP)
        return (struct reference){true, true, (uint32_t)(address + T32_PC_AHEAD + distance)};
    bool is_direct = found.type == AT_AARCH32_JUMP || found.type == AT_AARCH32_CALL;
    return (struct reference){is_direct, true, found.target};
}

static void append_callee(struct at_buffer *out, const struct at_code_point *point, uint64_t target)
{
    const struct at_symbol *callee = point->image ? at_image_function(point->image, target) : NULL;
    if (!callee || callee == at_image_function(point->image, point->address))
        return;
    if (target == callee->address)
        at_buffer_printf(out, " <%s>", callee->name);
    else
        at_buffer_printf(out, " <%s+0x%" PRIx64 ">", callee->name, target - callee->address);
}

/* A distance is always the last operand. */
static void append_operands(struct at_buffer *out, const struct at_code_point *point,
                            const char *operands)
{
    const char *last = strrchr(operands, '#');
    struct reference reference = {0};
    if (last)
        reference = find_reference(point, (uint64_t)strtoll(last + 1, NULL, 0));
    if (!reference.exists) {
        at_buffer_text(out, operands);
        return;
    }
    at_buffer_printf(out, "%.*s0x%" PRIx64, (int)(last - operands), operands, reference.address);
    if (reference.is_code)
        append_callee(out, point, reference.address);
}

/* 32-bit code keeps its addresses, those of devices among them, in pools after each function. */
static void append_literal(struct at_buffer *out, const struct at_code_point *point)
{
    struct at_window literal = at_code_literal(point);
    uint64_t from_first_byte = literal.start - (point->address - point->before);
    if (literal.end - literal.start == sizeof(uint32_t) &&
        at_fits(from_first_byte, sizeof(uint32_t), point->before + point->after))
        at_buffer_printf(out, "  @ =0x%x",
                         at_load32(point->bytes - point->before + from_first_byte));
}

void at_disassemble(struct at_disassembler *disassembler, struct at_buffer *out,
                    const struct at_code_point *point)
{
    char text[AT_LLVM_TEXT];
    if (!read_text(disassembler, point, text)) {
        append_encoding(out, point);
        return;
    }
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    const char *mnemonic = text + strspn(text, " ");
    int length = (int)strcspn(mnemonic, " ");
    const char *operands = mnemonic + length + strspn(mnemonic + length, " ");
    if (!*operands) {
        at_buffer_printf(out, "%.*s", length, mnemonic);
        return;
    }
    at_buffer_printf(out, "%-*.*s ", MNEMONIC_WIDTH, length, mnemonic);
    append_operands(out, point, operands);
    append_literal(out, point);
}
