#include "code/values.h"

#include "support/a64.h"

enum {
    ARGUMENT_REGISTERS = 8,
    LAST_CALLER_SAVED = 18,
    FRAME_POINTER = 29,
    SP_OR_ZERO = 31,
    LARGEST_IMMEDIATE = 4095, /* of a comparison */
};

/* Seeds that keep the hashes of different things apart. Saved hashes depend on these values. */
enum {
    ARGUMENT = 1,
    CONSTANT,
    GLOBAL,
    STACK,
    INDEXED,
    ADDITION,
    MASKING,
};

uint32_t at_mix(uint64_t first, uint64_t second)
{
    uint64_t words[] = {first, second};
    uint64_t hash = at_stable_hash(0, words, sizeof(words));
    return (uint32_t)(hash ^ hash >> 32) ?: 1;
}

static struct at_register_value opaque(uint32_t operation, uint32_t inputs)
{
    return (struct at_register_value){AT_VALUE_OPAQUE, operation, at_mix(operation, inputs), 0};
}

static struct at_register_value constant(uint64_t number)
{
    struct at_register_value value = opaque(at_mix(CONSTANT, (uint32_t)number), 0);
    value.type = AT_VALUE_CONSTANT;
    value.number = number;
    return value;
}

/* Variables move from build to build, so an address is known by the name of what lies there. */
static uint32_t name_of_address(struct at_image *image, uint64_t address)
{
    const struct at_symbol *variable = at_image_variable(image, address);
    if (!variable)
        return GLOBAL;
    /* GCC numbers the static variables of functions, as in count.0. */
    const char *name = variable->linkage_name;
    return at_mix(at_stable_hash(0, name, strcspn(name, ".")), address - variable->address);
}

static struct at_register_value pointer(uint64_t address, uint32_t name)
{
    struct at_register_value value = opaque(name, 0);
    value.type = AT_VALUE_ADDRESS;
    value.number = address;
    return value;
}

static void write_register(struct at_values *values, uint32_t number,
                           struct at_register_value value)
{
    if (number != SP_OR_ZERO)
        values->registers[number] = value;
}

static struct at_effect write_result(struct at_values *values, uint32_t word,
                                     struct at_register_value value)
{
    write_register(values, at_a64_bits(word, 0, 5), value);
    bool is_move = value.type == AT_VALUE_CONSTANT || value.type == AT_VALUE_ADDRESS;
    return (struct at_effect){.operation = is_move ? 0 : value.operation};
}

void at_values_init(struct at_values *values)
{
    *values = (struct at_values){0};
    for (unsigned i = 0; i < ARGUMENT_REGISTERS; i++)
        values->registers[i] = opaque(at_mix(ARGUMENT, i), 0);
}

void at_values_call(struct at_values *values, uint32_t callee)
{
    for (unsigned i = 1; i <= LAST_CALLER_SAVED; i++)
        values->registers[i] = (struct at_register_value){0};
    values->registers[0] = opaque(callee, 0);
    values->flags = (struct at_flags_value){0};
}

/* ADR and ADRP. */
static struct at_effect form_address(struct at_values *values, uint64_t address, uint32_t word)
{
    uint64_t distance = (uint64_t)at_a64_signed_bits(word, 5, 19) << 2 | at_a64_bits(word, 29, 2);
    bool is_page = at_a64_bits(word, 31, 1);
    uint64_t target = is_page ? ((address >> 12) + distance) << 12 : address + distance;
    return write_result(values, word, pointer(target, GLOBAL));
}

/* MOVN, MOVZ and MOVK. */
static struct at_effect move_wide(struct at_values *values, uint32_t word)
{
    enum {
        MOVN = 0,
        MOVK = 3
    };
    unsigned shift = 16 * at_a64_bits(word, 21, 2);
    uint64_t number = (uint64_t)at_a64_bits(word, 5, 16) << shift;
    if (at_a64_bits(word, 29, 2) == MOVN)
        number = ~number;
    if (at_a64_bits(word, 29, 2) == MOVK)
        number |= values->registers[at_a64_bits(word, 0, 5)].number & ~(UINT64_C(0xffff) << shift);
    return write_result(values, word, constant(number));
}

/* ADD, SUB, CMP and CMN with an immediate. */
static struct at_effect add_immediate(struct at_values *values, struct at_image *image,
                                      uint32_t word)
{
    struct at_register_value source = values->registers[at_a64_bits(word, 5, 5)];
    uint64_t amount = (uint64_t)at_a64_bits(word, 10, 12) << (12 * at_a64_bits(word, 22, 1));
    uint64_t addend = at_a64_bits(word, 30, 1) ? -amount : amount;
    if (at_a64_bits(word, 29, 1)) {
        values->flags = (struct at_flags_value){AT_FLAGS_CONSTANT, source.history, -addend};
    } else if (at_a64_bits(word, 5, 5) == SP_OR_ZERO) {
        write_register(values, at_a64_bits(word, 0, 5), opaque(STACK, 0));
        return (struct at_effect){0};
    } else if (source.type == AT_VALUE_ADDRESS) {
        uint64_t target = source.number + addend;
        return write_result(values, word, pointer(target, name_of_address(image, target)));
    }
    return write_result(values, word, opaque(at_mix(ADDITION, addend), source.operation));
}

/* The operations of the logical instructions. */
enum {
    AND,
    ORR,
    EOR,
    ANDS
};

static struct at_effect apply_mask(struct at_values *values, uint32_t word,
                                   struct at_register_value source, uint64_t mask)
{
    if (at_a64_bits(word, 29, 2) == ANDS)
        values->flags = (struct at_flags_value){AT_FLAGS_MASK, source.history, mask};
    struct at_register_value result = {AT_VALUE_MASKED, at_mix(MASKING, mask), source.history,
                                       mask};
    return write_result(values, word, result);
}

static struct at_effect logical_immediate(struct at_values *values, uint32_t word)
{
    struct at_register_value source = values->registers[at_a64_bits(word, 5, 5)];
    uint64_t mask = at_a64_bit_mask(word);
    uint32_t operation = at_a64_bits(word, 29, 2);
    if (operation == AND || operation == ANDS)
        return apply_mask(values, word, source, mask);
    if (at_a64_bits(word, 5, 5) == SP_OR_ZERO)
        return write_result(values, word, constant(mask));
    return write_result(values, word, opaque(at_mix(mask, operation), source.operation));
}

/* Any other instruction that computes a register from two others, in either order. */
static struct at_effect combine_registers(struct at_values *values, uint32_t word)
{
    bool has_third_register = at_a64_bits(word, 24, 5) == 0x1b;
    bool is_select = at_a64_bits(word, 21, 8) == 0xd4;
    uint32_t opcode = word & (has_third_register ? 0x7fe08000
                              : is_select        ? 0x7fe00c00
                                                 : 0x7fe0fc00);
    uint32_t inputs = values->registers[at_a64_bits(word, 5, 5)].operation +
                      values->registers[at_a64_bits(word, 16, 5)].operation;
    return write_result(values, word, opaque(at_mix(opcode, 0), inputs));
}

static struct at_effect logical_registers(struct at_values *values, uint32_t word)
{
    struct at_register_value first = values->registers[at_a64_bits(word, 5, 5)];
    struct at_register_value second = values->registers[at_a64_bits(word, 16, 5)];
    uint32_t operation = at_a64_bits(word, 29, 2);
    bool is_plain =
        !at_a64_bits(word, 10, 6) && !at_a64_bits(word, 21, 1); /* neither shifted nor inverted */
    if (is_plain && operation == ORR && at_a64_bits(word, 5, 5) == SP_OR_ZERO) {
        write_register(values, at_a64_bits(word, 0, 5),
                       at_a64_bits(word, 16, 5) == SP_OR_ZERO ? constant(0) : second);
        return (struct at_effect){0};
    }
    if (is_plain && (operation == AND || operation == ANDS) && second.type == AT_VALUE_CONSTANT)
        return apply_mask(values, word, first, second.number);
    if (operation == ANDS)
        values->flags =
            (struct at_flags_value){AT_FLAGS_REGISTER_MASK, first.history + second.history, 0};
    return combine_registers(values, word);
}

/* A small number in a register is a loop's first index: a constant would be an immediate. */
static bool is_large_constant(const struct at_register_value *value)
{
    return value->type == AT_VALUE_CONSTANT && (uint32_t)value->number > LARGEST_IMMEDIATE;
}

static void compare_registers(struct at_values *values, uint32_t word)
{
    const struct at_register_value *first = &values->registers[at_a64_bits(word, 5, 5)];
    const struct at_register_value *second = &values->registers[at_a64_bits(word, 16, 5)];
    if (is_large_constant(second))
        values->flags = (struct at_flags_value){AT_FLAGS_CONSTANT, first->history, second->number};
    else if (is_large_constant(first))
        values->flags =
            (struct at_flags_value){AT_FLAGS_CONSTANT_FIRST, second->history, first->number};
    else
        values->flags =
            (struct at_flags_value){AT_FLAGS_REGISTERS, first->history + second->history, 0};
}

/* CCMP and CCMN. */
static struct at_effect compare_conditionally(struct at_values *values, uint32_t word)
{
    if (at_a64_bits(word, 11, 1)) {
        uint64_t amount = at_a64_bits(word, 16, 5);
        values->flags = (struct at_flags_value){AT_FLAGS_CONSTANT,
                                                values->registers[at_a64_bits(word, 5, 5)].history,
                                                at_a64_bits(word, 30, 1) ? amount : -amount};
    } else {
        compare_registers(values, word);
    }
    return (struct at_effect){.operation = at_mix(values->flags.type, values->flags.number)};
}

struct access {
    bool loads, is_pair, writes_back, is_indexed;
    unsigned scale; /* the logarithm of its size */
    uint64_t offset;
};

static struct access decode_pair(uint32_t word)
{
    enum {
        POST_INDEX = 1
    };
    bool is_vector = at_a64_bits(word, 26, 1);
    struct access access = {.loads = at_a64_bits(word, 22, 1),
                            .is_pair = true,
                            .writes_back = at_a64_bits(word, 23, 1)};
    access.scale = 2 + (is_vector ? at_a64_bits(word, 30, 2) : at_a64_bits(word, 31, 1));
    if (at_a64_bits(word, 23, 2) != POST_INDEX)
        access.offset = (uint64_t)at_a64_signed_bits(word, 15, 7) << access.scale;
    return access;
}

static struct access decode_single(uint32_t word)
{
    enum {
        POST_INDEX = 1
    };
    bool is_vector = at_a64_bits(word, 26, 1);
    struct access access = {.loads = at_a64_bits(word, 22, is_vector ? 1 : 2),
                            .scale = at_a64_bits(word, 30, 2)};
    if (is_vector && at_a64_bits(word, 23, 1))
        access.scale = 4;
    if (at_a64_bits(word, 24, 1)) {
        access.offset = (uint64_t)at_a64_bits(word, 10, 12) << access.scale;
    } else if (at_a64_bits(word, 21, 1)) {
        bool is_atomic = at_a64_bits(word, 10, 2) == 0;
        access.loads |= is_atomic;
        access.is_indexed = !is_atomic;
    } else {
        access.writes_back = at_a64_bits(word, 10, 1);
        access.offset =
            at_a64_bits(word, 10, 2) == POST_INDEX ? 0 : (uint64_t)at_a64_signed_bits(word, 12, 9);
    }
    return access;
}

static struct access decode_access(uint32_t word)
{
    if (at_a64_bits(word, 28, 2) == 2)
        return decode_pair(word);
    if (at_a64_bits(word, 28, 2) == 3)
        return decode_single(word);
    /* Exclusive and ordered accesses, and structures of vectors. */
    return (struct access){.loads = at_a64_bits(word, 22, 1), .scale = at_a64_bits(word, 30, 2)};
}

static uint32_t action_of_access(const struct at_values *values, struct at_image *image,
                                 uint32_t base_number, const struct access *access)
{
    const struct at_register_value *base = &values->registers[base_number];
    uint32_t field = access->is_indexed ? INDEXED : at_mix(access->offset, 0);
    bool is_distinctive = access->offset;
    if (base_number == SP_OR_ZERO || (base_number == FRAME_POINTER && base->operation == STACK)) {
        field = STACK;
        is_distinctive = false;
    } else if (base->type == AT_VALUE_ADDRESS) {
        field = name_of_address(image, base->number + access->offset);
        is_distinctive = field != GLOBAL;
    }
    return at_mix(field, 2 * access->scale + access->loads) << 1 | is_distinctive;
}

static struct at_effect access_memory(struct at_values *values, struct at_image *image,
                                      uint32_t word)
{
    struct access access = decode_access(word);
    struct at_register_value *base = &values->registers[at_a64_bits(word, 5, 5)];
    struct at_effect effect = {.opcode = access.loads ? AT_OPCODE_LOAD : AT_OPCODE_STORE};
    effect.action = action_of_access(values, image, at_a64_bits(word, 5, 5), &access);
    /* The action names a variable already, however the compiler formed its address. */
    bool is_global = base->type == AT_VALUE_ADDRESS;
    uint32_t inputs = is_global ? GLOBAL : base->operation;
    uint32_t index = access.is_indexed ? values->registers[at_a64_bits(word, 16, 5)].history : 0;
    effect.operands = at_mix(is_global ? effect.action : base->history, index);
    effect.operation = effect.action;
    if (access.writes_back)
        base->type = AT_VALUE_OPAQUE;
    if (at_a64_bits(word, 26, 1))
        return effect;
    if (!access.loads) {
        effect.operation =
            at_mix(effect.action, values->registers[at_a64_bits(word, 0, 5)].operation);
        return effect;
    }
    write_register(values, at_a64_bits(word, 0, 5), opaque(effect.action, inputs));
    if (access.is_pair) {
        write_register(values, at_a64_bits(word, 10, 5), opaque(at_mix(effect.action, 1), inputs));
    }
    return effect;
}

static struct at_effect load_literal(struct at_values *values, uint32_t word)
{
    uint32_t action = at_mix(GLOBAL, at_a64_bits(word, 30, 2)) << 1;
    if (!at_a64_bits(word, 26, 1))
        write_register(values, at_a64_bits(word, 0, 5), opaque(action, 0));
    return (struct at_effect){AT_OPCODE_LOAD, action, action, 0};
}

static struct at_effect access_scalable(uint32_t word)
{
    uint32_t action = at_mix(word & 0xffe0e000, 0) << 1;
    bool stores = at_a64_bits(word, 29, 2) == 3;
    return (struct at_effect){stores ? AT_OPCODE_STORE : AT_OPCODE_LOAD, action, action, 0};
}

/* Vector, floating-point and system instructions, of which only a few matter here. */
static struct at_effect step_other(struct at_values *values, uint32_t word)
{
    uint32_t operation = at_mix(word & 0xffe0fc00, 0);
    bool is_float_compare = (word & 0xff20fc00) == 0x1e202000;
    bool is_conversion = (word & 0x7f20fc00) == 0x1e200000;
    bool is_to_float = at_a64_bits(word, 17, 2) == 1 || at_a64_bits(word, 16, 3) == 7;
    bool is_lane_move = (word & 0xbfe0ec00) == 0x0e002c00;
    bool is_system_read = (word & 0xfff00000) == 0xd5300000;
    bool is_hint = (word & 0xfffff01f) == 0xd503201f;
    if (is_float_compare)
        values->flags = (struct at_flags_value){AT_FLAGS_FLOAT, 0, 0};
    if ((is_conversion && !is_to_float) || is_lane_move || is_system_read)
        write_register(values, at_a64_bits(word, 0, 5), opaque(operation, 0));
    return (struct at_effect){.operation = is_hint ? 0 : operation};
}

static struct at_effect step_immediate(struct at_values *values, struct at_image *image,
                                       uint64_t address, uint32_t word)
{
    switch (at_a64_bits(word, 23, 3)) {
    case 0:
    case 1:
        return form_address(values, address, word);
    case 2:
        return add_immediate(values, image, word);
    case 4:
        return logical_immediate(values, word);
    case 5:
        return move_wide(values, word);
    default: /* shifts, extensions and bit fields */
        return write_result(
            values, word,
            opaque(at_mix(word >> 10, 0), values->registers[at_a64_bits(word, 5, 5)].operation));
    }
}

static struct at_effect step_registers(struct at_values *values, uint32_t word)
{
    if (at_a64_bits(word, 24, 5) == 0x0a)
        return logical_registers(values, word);
    if (at_a64_bits(word, 21, 8) == 0xd2)
        return compare_conditionally(values, word);
    bool sets_flags = at_a64_bits(word, 24, 5) == 0x0b && at_a64_bits(word, 29, 1);
    if (sets_flags)
        compare_registers(values, word);
    return combine_registers(values, word);
}

/* The tests follow the top level of the architecture's table of encodings. */
struct at_effect at_values_step(struct at_values *values, struct at_image *image, uint64_t address,
                                uint32_t word)
{
    if (at_a64_bits(word, 26, 3) == 4)
        return step_immediate(values, image, address, word);
    if (at_a64_bits(word, 25, 3) == 5)
        return step_registers(values, word);
    if ((word & 0x3b000000) == 0x18000000)
        return load_literal(values, word);
    if ((word & 0x0a000000) == 0x08000000)
        return access_memory(values, image, word);
    if ((word & 0x9e000000) == 0x84000000)
        return access_scalable(word);
    return step_other(values, word);
}
