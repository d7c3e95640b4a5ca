/*
 * A number is written five bits to a character, the lowest first, as in a source map. A list is its
 * length and then its items. A string is its index + 1 in the list of strings, or 0 for none.
 */
#include "stats/outline_text.h"

enum {
    DIGIT_BITS = 5,
    MORE_DIGITS = 1 << DIGIT_BITS,
    MOST_DIGITS = 64 / DIGIT_BITS + 1,
};

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

struct packer {
    struct at_buffer *out;
    struct at_map strings; /* their addresses, in the order of their first use */
};

static void put(struct packer *packer, uint64_t number)
{
    char *start = at_buffer_reserve(packer->out, MOST_DIGITS), *next = start;
    if (!start)
        return;
    for (; number >= MORE_DIGITS; number >>= DIGIT_BITS)
        *next++ = digits[MORE_DIGITS + number % MORE_DIGITS];
    *next++ = digits[number];
    packer->out->size += (size_t)(next - start);
}

static void put_string(struct packer *packer, const char *text)
{
    const void *entry = text ? at_map_get(&packer->strings, &text) : NULL;
    packer->out->failed |= text && !entry;
    put(packer, entry ? at_map_index(&packer->strings, entry) + 1 : 0);
}

static void put_names(struct packer *packer, const at_name_set *names)
{
    uint32_t last = 0;
    put(packer, names->count);
    at_vector_for_each (name, names) {
        put(packer, *name - last);
        last = *name;
    }
}

static void put_origin(struct packer *packer, const struct at_origin *origin)
{
    put_string(packer, origin->function);
    put_string(packer, origin->file);
    put(packer, origin->name);
    put(packer, origin->instance);
    put(packer, origin->line);
}

static void put_instructions(struct packer *packer, const struct at_outline *outline)
{
    uint64_t next = outline->address;
    put(packer, outline->instructions.count);
    at_vector_for_each (instruction, &outline->instructions) {
        put(packer, (instruction->address - next) / 4);
        next = instruction->address + 4;
        put(packer, instruction->opcode);
        put(packer, instruction->scope);
        put(packer, instruction->line);
        put(packer, instruction->column);
        put(packer, instruction->fingerprint.action);
        put(packer, instruction->fingerprint.operands);
        put(packer, instruction->fingerprint.successors[0]);
        put(packer, instruction->fingerprint.successors[1]);
    }
}

static void put_outline(struct packer *packer, const struct at_outline *outline)
{
    put(packer, outline->address);
    put(packer, outline->size);
    put_string(packer, outline->function);
    put(packer, outline->name);
    put(packer, outline->has_namesakes);
    put(packer, outline->is_part);
    put(packer, outline->aliases.count);
    at_vector_for_each (alias, &outline->aliases)
        put(packer, *alias);
    put(packer, outline->scopes.count);
    at_vector_for_each (scope, &outline->scopes) {
        put(packer, scope->origin);
        put(packer, scope->caller);
        put(packer, scope->call_line);
        put(packer, scope->call_column);
    }
    put_instructions(packer, outline);
}

static void packer_deinit(struct packer *packer)
{
    at_map_deinit(&packer->strings);
}

struct at_error *at_outlines_pack(const struct at_build *build, at_outline_strings *strings,
                                  struct at_buffer *data)
{
    const struct at_outlines *outlines = &build->outlines;
    AT_AUTO(packer_deinit) struct packer packer = {data, AT_MAP_INIT(const char *, const char *)};
    put(&packer, build->code);
    put(&packer, build->naming);
    put_names(&packer, &outlines->symbols);
    put_names(&packer, &outlines->inlined);
    put(&packer, outlines->origins.count);
    at_map_for_each (const struct at_origin, origin, &outlines->origins)
        put_origin(&packer, origin);
    put(&packer, outlines->functions.count);
    at_map_for_each (const struct at_outline, outline, &outlines->functions)
        put_outline(&packer, outline);
    at_map_for_each (const char *, text, &packer.strings)
        AT_TRY_ALLOC(at_vector_push(strings, *text));
    return at_buffer_check(data);
}

/* Once it is damaged, every number reads as 0, so the caller checks once, at the end. */
struct unpacker {
    const char *at, *end;
    const at_outline_strings *strings;
    struct at_outlines *outlines;
    bool damaged;
};

static uint64_t get(struct unpacker *unpacker, uint64_t highest)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && !unpacker->damaged; shift += DIGIT_BITS) {
        const char *found = unpacker->at < unpacker->end ? strchr(digits, *unpacker->at++) : NULL;
        if (!found)
            break;
        uint64_t digit = (uint64_t)(found - digits);
        number |= digit % MORE_DIGITS << shift;
        if (number > highest)
            break;
        if (digit < MORE_DIGITS)
            return number;
    }
    unpacker->damaged = true;
    return 0;
}

static uint32_t get32(struct unpacker *unpacker)
{
    return (uint32_t)get(unpacker, UINT32_MAX);
}

/* Each item takes at least one character. */
static size_t get_count(struct unpacker *unpacker)
{
    return get(unpacker, (uint64_t)(unpacker->end - unpacker->at));
}

static const char *get_string(struct unpacker *unpacker)
{
    uint64_t position = get(unpacker, unpacker->strings->count);
    return position ? unpacker->strings->items[position - 1] : NULL;
}

static struct at_error *get_names(struct unpacker *unpacker, at_name_set *names)
{
    uint32_t name = 0;
    for (size_t left = get_count(unpacker); left && !unpacker->damaged; left--) {
        name += (uint32_t)get(unpacker, UINT32_MAX - name);
        AT_TRY_ALLOC(at_vector_push(names, name));
    }
    return NULL;
}

static struct at_error *get_origin(struct unpacker *unpacker)
{
    struct at_origin origin;
    origin.function = get_string(unpacker);
    origin.file = get_string(unpacker);
    origin.name = get(unpacker, UINT64_MAX);
    origin.instance = get(unpacker, UINT64_MAX);
    origin.line = get32(unpacker);
    unpacker->damaged |= !origin.function;
    /* Names that differed only in bytes that JSON cannot hold are equal now, but keep their places.
     */
    AT_TRY_ALLOC(at_map_add(&unpacker->outlines->origins, &origin));
    return NULL;
}

static size_t depth_of(const struct at_outline *outline, uint32_t scope)
{
    size_t depth = 0;
    for (; scope; scope = outline->scopes.items[scope - 1].caller)
        depth++;
    return depth;
}

static struct at_error *get_scope(struct unpacker *unpacker, struct at_outline *outline)
{
    struct at_outline_scope scope;
    scope.origin = get32(unpacker);
    scope.caller = (uint32_t)get(unpacker, outline->scopes.count);
    scope.call_line = get32(unpacker);
    scope.call_column = get32(unpacker);
    unpacker->damaged |= scope.origin >= unpacker->outlines->origins.count;
    unpacker->damaged |= depth_of(outline, scope.caller) >= AT_DEEPEST_INLINING;
    AT_TRY_ALLOC(at_vector_push(&outline->scopes, scope));
    return NULL;
}

static struct at_error *get_instruction(struct unpacker *unpacker, struct at_outline *outline)
{
    uint64_t next = outline->address;
    if (outline->instructions.count)
        next = at_vector_last(&outline->instructions)->address + 4;
    struct at_outline_instruction instruction = {.address = next + 4 * (uint64_t)get32(unpacker)};
    instruction.opcode = (enum at_opcode_class)get(unpacker, AT_OPCODE_CLASSES - 1);
    instruction.scope = (uint32_t)get(unpacker, outline->scopes.count);
    instruction.line = (uint32_t)get(unpacker, instruction.scope ? UINT32_MAX : 0);
    instruction.column = get32(unpacker);
    instruction.fingerprint.action = get32(unpacker);
    instruction.fingerprint.operands = get32(unpacker);
    instruction.fingerprint.successors[0] = (uint16_t)get(unpacker, UINT16_MAX);
    instruction.fingerprint.successors[1] = (uint16_t)get(unpacker, UINT16_MAX);
    unpacker->damaged |= instruction.address - outline->address >= outline->size;
    AT_TRY_ALLOC(at_vector_push(&outline->instructions, instruction));
    return NULL;
}

static struct at_error *get_outline(struct unpacker *unpacker)
{
    uint64_t address = get(unpacker, UINT64_MAX);
    struct at_outline *outline = at_map_get(&unpacker->outlines->functions, &address);
    AT_TRY_ALLOC(outline);
    unpacker->damaged |= outline->function != NULL;
    outline->size = get(unpacker, UINT64_MAX - address);
    outline->function = get_string(unpacker);
    unpacker->damaged |= !outline->function;
    outline->name = get(unpacker, UINT64_MAX);
    outline->has_namesakes = get(unpacker, 1);
    outline->is_part = get(unpacker, 1);
    for (size_t left = get_count(unpacker); left && !unpacker->damaged; left--)
        AT_TRY_ALLOC(at_vector_push(&outline->aliases, get(unpacker, UINT64_MAX)));
    for (size_t left = get_count(unpacker); left && !unpacker->damaged; left--)
        AT_TRY(get_scope(unpacker, outline));
    for (size_t left = get_count(unpacker); left && !unpacker->damaged; left--)
        AT_TRY(get_instruction(unpacker, outline));
    return NULL;
}

struct at_error *at_outlines_unpack(const at_outline_strings *strings, const char *data,
                                    struct at_build *build)
{
    struct unpacker unpacker = {data, data + strlen(data), strings, &build->outlines, false};
    uint64_t code = get(&unpacker, UINT64_MAX);
    build->code = build->code ?: code;
    build->naming = (enum at_naming)get(&unpacker, AT_NAMES_ALL);
    AT_TRY(get_names(&unpacker, &build->outlines.symbols));
    AT_TRY(get_names(&unpacker, &build->outlines.inlined));
    for (size_t left = get_count(&unpacker); left && !unpacker.damaged; left--)
        AT_TRY(get_origin(&unpacker));
    for (size_t left = get_count(&unpacker); left && !unpacker.damaged; left--)
        AT_TRY(get_outline(&unpacker));
    if (unpacker.damaged || unpacker.at != unpacker.end)
        return at_error_create("its data is damaged");
    return NULL;
}
