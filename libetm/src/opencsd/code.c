#include "opencsd/code.h"

#include "support/a64.h"
#include "support/aarch32.h"
#include "support/map.h"

enum {
    /* An IT instruction, and three wide ones that it governs ahead of the fourth. */
    IT_REACH = 2 + 3 * 4
};

void at_code_reader_set_ticks(struct at_code_reader *reader, uint64_t ticks)
{
    reader->query.ticks = ticks;
    if (ticks >= reader->code.until_ticks)
        reader->code.size = 0;
}

struct at_span at_code_reader_at(struct at_code_reader *reader, uint64_t address)
{
    struct at_code *code = &reader->code;
    if (address - code->start >= code->size) {
        reader->query.address = address;
        reader->source.find(reader->source.context, &reader->query, code);
    }
    uint64_t offset = address - code->start;
    return code->bytes && offset < code->size
               ? (struct at_span){code->bytes + offset, code->size - offset}
               : (struct at_span){0};
}

/*
 * The four bytes at an address of A32 or T32 code, if a whole instruction may lie there. It can
 * straddle two mappings, and a narrow one can end the last.
 */
static bool fetch_aarch32(struct at_code_reader *reader, uint64_t address, bool may_be_narrow,
                          uint8_t *ret)
{
    struct at_span code = at_code_reader_at(reader, address);
    if (code.size < 2)
        return false;
    memset(ret, 0, 4);
    memcpy(ret, code.data, AT_MIN(code.size, 4));
    if (code.size >= 4 || (may_be_narrow && at_t32_size(ret) == 2))
        return true;
    code = at_code_reader_at(reader, address + 2);
    if (code.size >= 2)
        memcpy(ret + 2, code.data, 2);
    return code.size >= 2;
}

static void make_a64_early(uint8_t *code, size_t size)
{
    for (size_t at = 0; at + 4 <= size; at += 4) {
        uint32_t word = at_load32(code + at);
        if (at_a64_may_be_recent_branch(word)) {
            word = at_a64_as_early_branch(word);
            memcpy(code + at, &word, sizeof(word));
        }
    }
}

/* Data among the code can put it out of step. Then the audit finds a range that does not fit. */
static void make_t32_early(uint8_t *code, size_t size)
{
    for (size_t at = 0; at + 4 <= size; at += at_t32_size(code + at))
        at_t32_make_early(code + at);
}

size_t at_code_reader_copy(struct at_code_reader *reader, uint64_t address, enum at_isa isa,
                           uint8_t *out, size_t room)
{
    struct at_span code = at_code_reader_at(reader, address);
    size_t size = AT_MIN(room, code.size);
    /* OpenCSD reads four bytes for every instruction. */
    if (isa != AT_ISA_A64 && size < 4 && room >= 4)
        size = fetch_aarch32(reader, address, true, out) ? 4 : 0;
    else if (size)
        memcpy(out, code.data, size);
    if (isa == AT_ISA_A64)
        make_a64_early(out, size);
    else if (isa == AT_ISA_T32)
        make_t32_early(out, size);
    return size;
}

static void add_instructions(struct at_range *range, uint32_t count, uint8_t size)
{
    range->instructions += count;
    range->size += count * size;
    range->last_size = size;
}

/* Goes on as far as one mapping reaches. */
static enum at_walk_end step_a64(struct at_code_reader *reader, uint64_t address, uint64_t limit,
                                 struct at_walk *walk)
{
    struct at_span code = at_code_reader_at(reader, address);
    size_t size = AT_MIN(code.size & ~3ULL, limit - address);
    enum at_walk_end end = size ? AT_WALK_AT_LIMIT : AT_WALK_NO_CODE;
    uint32_t count = 0;
    for (size_t at = 0; at < size && end == AT_WALK_AT_LIMIT; at += 4, count++) {
        uint32_t word = at_load32(code.data + at);
        if (at_a64_is_undefined(word))
            end = AT_WALK_UNDEFINED;
        else if (!at_a64_may_branch(word))
            continue;
        else if (at_decode_waypoint(word, reader->rules, &walk->last))
            end = AT_WALK_AT_WAYPOINT;
        else if (at_a64_is_exception_call(at_a64_classify(word).type))
            end = AT_WALK_AT_EXCEPTION_CALL;
    }
    add_instructions(&walk->range, count, 4);
    return end;
}

static enum at_walk_end step_aarch32(struct at_code_reader *reader, uint64_t address,
                                     struct at_walk *walk)
{
    static const uint8_t endings[AT_AARCH32_CLASSES] = {
        [AT_AARCH32_JUMP] = AT_ENDING_JUMP,
        [AT_AARCH32_LOOP] = AT_ENDING_JUMP,
        [AT_AARCH32_CALL] = AT_ENDING_CALL,
        [AT_AARCH32_INDIRECT_JUMP] = AT_ENDING_INDIRECT_JUMP,
        [AT_AARCH32_INDIRECT_CALL] = AT_ENDING_INDIRECT_CALL,
        [AT_AARCH32_RETURN] = AT_ENDING_RETURN,
        [AT_AARCH32_EXCEPTION_RETURN] = AT_ENDING_EXCEPTION_RETURN,
    };
    bool thumb = walk->range.isa == AT_ISA_T32;
    uint8_t bytes[4];
    if (!fetch_aarch32(reader, address, thumb, bytes))
        return AT_WALK_NO_CODE;
    uint32_t here = (uint32_t)address;
    struct at_aarch32_instruction found =
        thumb ? at_t32_classify(bytes, here) : at_a32_classify(at_load32(bytes), here);
    add_instructions(&walk->range, 1, found.size);
    walk->last = (struct at_waypoint){(int32_t)(found.target - here), endings[found.type],
                                      found.conditional};
    walk->may_call = at_aarch32_is_exception_call(found.type);
    if (walk->may_call) {
        bool may_be_skipped = found.conditional || found.type == AT_AARCH32_SEMIHOSTING ||
                              (thumb && at_code_reader_may_be_in_it_block(reader, address));
        return may_be_skipped ? AT_WALK_AT_LIMIT : AT_WALK_AT_EXCEPTION_CALL;
    }
    return found.type == AT_AARCH32_OTHER ? AT_WALK_AT_LIMIT : AT_WALK_AT_WAYPOINT;
}

static struct at_walk read_walk(struct at_code_reader *reader, enum at_isa isa, uint64_t start,
                                uint64_t limit)
{
    struct at_walk walk = {.range = {start, .isa = (uint8_t)isa, .times = 1, .taken = 1}};
    struct at_range *range = &walk.range;
    while (walk.end == AT_WALK_AT_LIMIT && start + range->size < limit) {
        uint64_t address = start + range->size;
        walk.end = isa == AT_ISA_A64 ? step_a64(reader, address, limit, &walk)
                                     : step_aarch32(reader, address, &walk);
    }
    range->ending = walk.last.ending;
    range->conditional = walk.last.conditional && range->ending != AT_ENDING_OTHER;
    if (range->size)
        at_code_reader_at(reader, at_range_last(range));
    range->image = reader->code.image;
    range->bias = reader->code.bias;
    return walk;
}

struct at_walk at_code_reader_walk(struct at_code_reader *reader, enum at_isa isa, uint64_t start,
                                   uint64_t limit)
{
    struct at_span code = at_code_reader_at(reader, start);
    struct at_recent_walk *recent = &reader->recent[at_hash_mix(start, limit) % AT_RECENT_WALKS];
    const struct at_range *range = &recent->walk.range;
    bool is_within = start < limit && limit - start <= code.size;
    if (is_within && recent->bytes == code.data && range->start == start && range->isa == isa &&
        range->size == limit - start && range->image == reader->code.image)
        return recent->walk;
    struct at_walk walk = read_walk(reader, isa, start, limit);
    if (is_within && walk.range.size == limit - start)
        *recent = (struct at_recent_walk){code.data, walk};
    return walk;
}

static bool it_governs(struct at_code_reader *reader, uint64_t it, uint64_t address)
{
    struct at_span code = at_code_reader_at(reader, it);
    unsigned length = code.size >= 2 ? at_t32_it_length(at_load16(code.data)) : 0;
    size_t at = 2;
    for (; length && it + at < address && at + 2 <= code.size; length--)
        at += at_t32_size(code.data + at);
    return length && it + at == address;
}

bool at_code_reader_may_be_in_it_block(struct at_code_reader *reader, uint64_t address)
{
    for (uint64_t back = 2; back <= AT_MIN(address, IT_REACH); back += 2) {
        if (it_governs(reader, address - back, address))
            return true;
    }
    return false;
}
