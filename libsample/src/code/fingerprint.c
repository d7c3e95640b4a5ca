/*
 * One pass over a function, in the order of its addresses. A block that nothing falls into starts
 * with the values of the first branch that leads to it. That is no exact data flow, but it need
 * only give the same hashes for the same code.
 */
#include "code/fingerprint.h"

#include "code/values.h"
#include "support/a64.h"
#include "support/text.h"

/* What a condition asks, in either sense. Saved hashes depend on these values. */
enum question {
    IS_EQUAL = 1,
    IS_BELOW,
    HAS_BITS,
    IS_OTHER,
};

struct entry_state {
    uint64_t index; /* of the block's first instruction */
    struct at_values values;
};

struct scan {
    struct at_image *image;
    struct at_outline *outline;
    const uint8_t *code;
    size_t count; /* of instructions */
    struct at_values values;
    struct at_map entry_states;
    uint32_t *blocks; /* for each instruction, a hash of those from it to the end of its block */
    uint32_t so_far;  /* the same from the last branch to the current instruction */
};

static void scan_deinit(struct scan *scan)
{
    at_map_deinit(&scan->entry_states);
    free(scan->blocks);
}

static uint32_t word_at(const struct scan *scan, size_t index)
{
    return at_load32(scan->code + 4 * index);
}

/* At least `count` if the target lies outside the function. */
static uint64_t target_index(const struct scan *scan, size_t index)
{
    return index + (uint64_t)(int64_t)(at_a64_classify(word_at(scan, index)).displacement / 4);
}

static enum at_opcode_class class_of_branch(uint32_t word)
{
    switch (at_a64_classify(word).type) {
    case AT_A64_CONDITIONAL:
        return AT_OPCODE_CONDITIONAL;
    case AT_A64_JUMP:
        return AT_OPCODE_JUMP;
    case AT_A64_CALL:
        return AT_OPCODE_CALL;
    case AT_A64_INDIRECT_JUMP:
        return AT_OPCODE_INDIRECT_JUMP;
    case AT_A64_INDIRECT_CALL:
        return AT_OPCODE_INDIRECT_CALL;
    case AT_A64_RETURN:
        return AT_OPCODE_RETURN;
    case AT_A64_EXCEPTION_RETURN:
    case AT_A64_SVC:
        return AT_OPCODE_EXCEPTION;
    default:
        return AT_OPCODE_OTHER;
    }
}

/* Whether it may lead to another block of the function. */
static bool has_target(enum at_opcode_class opcode)
{
    return opcode == AT_OPCODE_CONDITIONAL || opcode == AT_OPCODE_JUMP;
}

static bool falls_through(uint32_t word)
{
    enum at_opcode_class opcode = class_of_branch(word);
    return opcode != AT_OPCODE_JUMP && opcode != AT_OPCODE_INDIRECT_JUMP &&
           opcode != AT_OPCODE_RETURN;
}

/* Compilers choose freely between registers of 32 and 64 bits, so a comparison drops the rest. */
static uint32_t action_of(enum question question, uint64_t number)
{
    if (question != HAS_BITS)
        number = (uint32_t)number;
    bool is_distinctive = number > (question == IS_BELOW ? 1 : 0);
    return at_mix(question, number) << 1 | is_distinctive;
}

/* x > 4, x >= 5 and their opposites all ask whether x is below 5. */
static uint32_t action_of_condition(const struct at_flags_value *flags, uint32_t condition)
{
    enum {
        EQ_NE = 0,
        HI_LS = 4,
        GT_LE = 6
    };
    uint32_t pair = condition >> 1;
    bool is_strict = pair == HI_LS || pair == GT_LE;
    switch (flags->type) {
    case AT_FLAGS_MASK:
        return action_of(HAS_BITS, flags->number);
    case AT_FLAGS_CONSTANT:
    case AT_FLAGS_CONSTANT_FIRST:
        if (pair == EQ_NE)
            return action_of(IS_EQUAL, flags->number);
        return action_of(IS_BELOW,
                         flags->number + (is_strict == (flags->type == AT_FLAGS_CONSTANT)));
    default:
        return at_mix(at_mix(IS_OTHER, flags->type), pair == EQ_NE) << 1;
    }
}

static struct at_fingerprint fingerprint_conditional(const struct at_values *values, uint32_t word)
{
    if (word >> 24 == 0x54) /* B.cond */
        return (struct at_fingerprint){.action = action_of_condition(&values->flags, word & 15),
                                       .operands = values->flags.operands};
    const struct at_register_value *value = &values->registers[word & 31];
    struct at_fingerprint result = {.operands = value->history};
    if ((word & 0x7e000000) == 0x34000000) { /* CBZ and CBNZ */
        bool is_masked = value->type == AT_VALUE_MASKED;
        result.action = is_masked ? action_of(HAS_BITS, value->number) : action_of(IS_EQUAL, 0);
    } else if ((word & 0x7e000000) == 0x36000000) { /* TBZ and TBNZ */
        uint32_t bit = (word >> 31) << 5 | (word >> 19 & 31);
        bool is_sign = bit == 31 || bit == 63;
        result.action = is_sign ? action_of(IS_BELOW, 0) : action_of(HAS_BITS, UINT64_C(1) << bit);
    } else {
        result.action = at_mix(IS_OTHER, word >> 24) << 1;
    }
    return result;
}

/* 0 for a target without a name, and for a jump between the parts of one function. */
static uint32_t action_of_target(const struct scan *scan, size_t index, enum at_opcode_class opcode)
{
    uint64_t target = target_index(scan, index);
    if (opcode == AT_OPCODE_JUMP && target < scan->count)
        return 0;
    const struct at_symbol *callee =
        at_image_function(scan->image, scan->outline->address + 4 * target);
    if (!callee)
        return 0;
    const char *text = callee->linkage_name;
    size_t length = AT_MIN(at_base_name_length(text), strcspn(text, "@"));
    uint64_t name = at_stable_hash(0, text, length);
    return opcode == AT_OPCODE_JUMP && name == scan->outline->name ? 0 : at_action_of_call(name);
}

static struct at_fingerprint fingerprint_branch(const struct scan *scan, size_t index,
                                                enum at_opcode_class opcode)
{
    uint32_t word = word_at(scan, index);
    const struct at_register_value *registers = scan->values.registers;
    struct at_fingerprint result = {.operands = at_mix(opcode, scan->so_far)};
    if (opcode == AT_OPCODE_CONDITIONAL)
        return fingerprint_conditional(&scan->values, word);
    if (opcode == AT_OPCODE_CALL || opcode == AT_OPCODE_JUMP)
        result.action = action_of_target(scan, index, opcode);
    if (result.action)
        result.operands =
            at_mix(result.action, at_mix(registers[0].history, registers[1].operation));
    if (opcode == AT_OPCODE_INDIRECT_CALL || opcode == AT_OPCODE_INDIRECT_JUMP) {
        const struct at_register_value *target = &registers[word >> 5 & 31];
        result.action = at_mix(opcode, target->operation) << 1;
        result.operands = target->history;
    }
    return result;
}

static struct at_error *note_entry_state(struct scan *scan, size_t index)
{
    uint64_t target = target_index(scan, index);
    if (target <= index || target >= scan->count || falls_through(word_at(scan, target - 1)) ||
        at_map_find(&scan->entry_states, &target))
        return NULL;
    struct entry_state *state = at_map_add(&scan->entry_states, &target);
    AT_TRY_ALLOC(state);
    state->values = scan->values;
    return NULL;
}

static void enter_block(struct scan *scan, uint64_t index)
{
    const struct entry_state *state = at_map_find(&scan->entry_states, &index);
    scan->values = state ? state->values : (struct at_values){0};
}

static struct at_error *add_instruction(struct scan *scan, size_t index,
                                        enum at_opcode_class opcode,
                                        struct at_fingerprint fingerprint)
{
    struct at_outline_instruction instruction = {.address = scan->outline->address + 4 * index,
                                                 .opcode = opcode,
                                                 .fingerprint = fingerprint};
    AT_TRY_ALLOC(at_vector_push(&scan->outline->instructions, instruction));
    return NULL;
}

static struct at_error *scan_branch(struct scan *scan, size_t index, enum at_opcode_class opcode)
{
    struct at_fingerprint fingerprint = fingerprint_branch(scan, index, opcode);
    AT_TRY(add_instruction(scan, index, opcode, fingerprint));
    scan->blocks[index] = fingerprint.action;
    scan->so_far = 0;
    if (has_target(opcode))
        AT_TRY(note_entry_state(scan, index));
    if (opcode == AT_OPCODE_CALL || opcode == AT_OPCODE_INDIRECT_CALL)
        at_values_call(&scan->values, fingerprint.action);
    if (!falls_through(word_at(scan, index)))
        enter_block(scan, index + 1);
    return NULL;
}

static struct at_error *scan_other(struct scan *scan, size_t index, bool with_accesses)
{
    uint64_t address = scan->outline->address + 4 * index;
    struct at_effect effect =
        at_values_step(&scan->values, scan->image, address, word_at(scan, index));
    scan->blocks[index] = effect.operation;
    scan->so_far += effect.operation;
    if (!with_accesses || effect.opcode == AT_OPCODE_OTHER)
        return NULL;
    struct at_fingerprint fingerprint = {.action = effect.action, .operands = effect.operands};
    return add_instruction(scan, index, effect.opcode, fingerprint);
}

/* A sum does not depend on the order in which the compiler scheduled the instructions. */
static struct at_error *sum_blocks(struct scan *scan)
{
    AT_AUTO_FREE bool *is_target = calloc(scan->count + 1, sizeof(*is_target));
    AT_TRY_ALLOC(is_target);
    for (size_t i = 0; i < scan->count; i++) {
        if (has_target(class_of_branch(word_at(scan, i))) && target_index(scan, i) < scan->count)
            is_target[target_index(scan, i)] = true;
    }
    for (size_t i = scan->count - 1; i-- > 0;) {
        if (class_of_branch(word_at(scan, i)) == AT_OPCODE_OTHER && !is_target[i + 1])
            scan->blocks[i] += scan->blocks[i + 1];
    }
    return NULL;
}

static uint16_t hash_block(const struct scan *scan, uint64_t index)
{
    return index < scan->count && scan->blocks[index] ? (uint16_t)at_mix(scan->blocks[index], 0)
                                                      : 0;
}

static void add_successors(const struct scan *scan, struct at_outline_instruction *instruction)
{
    size_t index = (instruction->address - scan->outline->address) / 4;
    uint16_t next = falls_through(word_at(scan, index)) ? hash_block(scan, index + 1) : 0;
    uint16_t target =
        has_target(instruction->opcode) ? hash_block(scan, target_index(scan, index)) : 0;
    instruction->fingerprint.successors[0] = AT_MIN(next, target);
    instruction->fingerprint.successors[1] = AT_MAX(next, target);
}

struct at_error *at_fingerprint_function(struct at_image *image, bool with_accesses,
                                         struct at_outline *outline)
{
    uint64_t offset;
    if (!at_image_is_64_bit(image) || !at_image_offset(image, outline->address, &offset))
        return NULL;
    struct at_span code = at_image_code(image, offset);
    AT_AUTO(scan_deinit)
    struct scan scan = {
        .image = image,
        .outline = outline,
        .code = code.data,
        .count = AT_MIN(code.size, outline->size) / 4,
        .entry_states = AT_MAP_INIT(uint64_t, struct entry_state),
    };
    if (!scan.count)
        return NULL;
    AT_TRY_ALLOC(scan.blocks = calloc(scan.count, sizeof(*scan.blocks)));
    at_values_init(&scan.values);
    for (size_t i = 0; i < scan.count; i++) {
        enum at_opcode_class opcode = class_of_branch(word_at(&scan, i));
        AT_TRY(opcode ? scan_branch(&scan, i, opcode) : scan_other(&scan, i, with_accesses));
    }
    AT_TRY(sum_blocks(&scan));
    at_vector_for_each (instruction, &outline->instructions)
        add_successors(&scan, instruction);
    return NULL;
}
