#include "sample/code.h"

#include "support/aarch32.h"

enum {
    HALFWORD = 2,
    WORD = 4,
    LONGEST_BLOCK_LEAD = 16, /* a wide opening instruction, and three more */
    LITERAL_REACH = 4096 + WORD,
    A32_PC_AHEAD = 8,
    T32_PC_AHEAD = 4,
};

static struct at_code_point code_in_dump(struct at_span dump, uint64_t start, uint64_t address)
{
    uint64_t within = address - start;
    if (within >= dump.size)
        return (struct at_code_point){.address = address};
    return (struct at_code_point){dump.data + within, within, dump.size - within,
                                  .address = address};
}

static size_t count_bytes_before(struct at_image *image, uint64_t offset, const uint8_t *bytes)
{
    const struct at_segment *segments;
    for (size_t i = 0, count = at_image_segments(image, &segments); i < count; i++) {
        uint64_t within = offset - segments[i].offset;
        if (within >= segments[i].size)
            continue;
        struct at_span whole = at_image_code(image, segments[i].offset);
        if (within < whole.size && whole.data + within == bytes)
            return within;
    }
    return 0;
}

struct at_code_point at_binary_code(const struct at_binary *binary, uint64_t offset)
{
    if (!binary->image)
        return code_in_dump(binary->dump, binary->dump_address, offset);
    struct at_span code = at_image_code(binary->image, offset);
    struct at_code_point point = {code.data, .after = code.size, .image = binary->image};
    point.before = count_bytes_before(binary->image, offset, code.data);
    if (!at_image_address(binary->image, offset, &point.address))
        point.address = offset;
    return point;
}

struct at_code_point at_session_code(const struct at_session *session, struct at_place place,
                                     uint64_t ip)
{
    if (place.binary == AT_NO_BINARY)
        return (struct at_code_point){.address = ip};
    const struct at_binary *binary = &session->binaries.items[place.binary];
    struct at_code_point in_file = at_binary_code(binary, place.offset);
    /* A range has the place of its last instruction, and can start in the dump before that one. */
    bool is_in_other_dump = binary->dump.size && !in_file.bytes;
    if (!binary->yields_to_dumps && !is_in_other_dump)
        return in_file;
    at_vector_for_each (dump, &session->capture->memory) {
        struct at_code_point patched = code_in_dump(dump->bytes, dump->address, ip);
        patched.address = in_file.address;
        patched.image = in_file.image;
        if (patched.bytes)
            return patched;
    }
    return in_file;
}

uint32_t at_code_size(const struct at_code_point *point)
{
    if (point->isa != AT_ISA_T32)
        return WORD;
    return point->after >= HALFWORD ? at_t32_size(point->bytes) : HALFWORD;
}

/*
 * A halfword that cannot start a wide instruction ends one, whatever its size. From there on,
 * the halfwords that can come in pairs.
 */
bool at_code_is_boundary(const struct at_code_point *point)
{
    size_t back = HALFWORD;
    size_t limit = AT_MIN(point->before, LITERAL_REACH);
    while (back <= limit && at_t32_size(point->bytes - back) == WORD)
        back += HALFWORD;
    return (back - HALFWORD) % WORD == 0;
}

enum at_kind at_code_kind(const struct at_code_point *point)
{
    static const enum at_kind kinds[] = {
        [AT_AARCH32_JUMP] = AT_KIND_JUMP,
        [AT_AARCH32_CALL] = AT_KIND_CALL,
        [AT_AARCH32_INDIRECT_JUMP] = AT_KIND_INDIRECT_JUMP,
        [AT_AARCH32_INDIRECT_CALL] = AT_KIND_INDIRECT_CALL,
        [AT_AARCH32_RETURN] = AT_KIND_RETURN,
        [AT_AARCH32_EXCEPTION_RETURN] = AT_KIND_EXCEPTION_RETURN,
        [AT_AARCH32_LOOP] = AT_KIND_CONDITIONAL,
    };
    if (point->isa == AT_ISA_A64)
        return at_kind_of_a64(at_a64_classify(at_load32(point->bytes)).type);
    uint32_t address = (uint32_t)point->address;
    struct at_aarch32_instruction found = point->isa == AT_ISA_A32
                                              ? at_a32_classify(at_load32(point->bytes), address)
                                              : at_t32_classify(point->bytes, address);
    if (found.type == AT_AARCH32_JUMP && (found.conditional || at_code_block_lead(point)))
        return AT_KIND_CONDITIONAL;
    return found.type < AT_COUNT(kinds) ? kinds[found.type] : AT_KIND_NONE;
}

/* A load from the program counter plus or minus a constant. */
struct literal_load {
    enum at_isa isa;
    uint32_t mask, value; /* of a wide T32 instruction, the first halfword is the upper one */
    uint32_t offset_mask, offset_scale;
    uint32_t size; /* of what is loaded */
};

static const struct literal_load literal_loads[] = {
    {AT_ISA_T32, 0xfffff800, 0x00004800, 0x0ff, 4, 4}, /* LDR */
    {AT_ISA_T32, 0xff7f0000, 0xf85f0000, 0xfff, 1, 4}, /* LDR.W */
    {AT_ISA_T32, 0xff7f0000, 0xe95f0000, 0x0ff, 4, 8}, /* LDRD */
    {AT_ISA_T32, 0xff3f0f00, 0xed1f0a00, 0x0ff, 4, 4}, /* VLDR Sd */
    {AT_ISA_T32, 0xff3f0f00, 0xed1f0b00, 0x0ff, 4, 8}, /* VLDR Dd */
    {AT_ISA_A32, 0x0f7f0000, 0x051f0000, 0xfff, 1, 4}, /* LDR */
    {AT_ISA_A32, 0x0f3f0f00, 0x0d1f0a00, 0x0ff, 4, 4}, /* VLDR Sd */
    {AT_ISA_A32, 0x0f3f0f00, 0x0d1f0b00, 0x0ff, 4, 8}, /* VLDR Dd */
};

static uint32_t encoding_of(const struct at_code_point *point)
{
    if (point->isa != AT_ISA_T32)
        return at_load32(point->bytes);
    uint32_t first = at_load16(point->bytes);
    return at_code_size(point) == WORD ? first << 16 | at_load16(point->bytes + HALFWORD) : first;
}

struct at_window at_code_literal(const struct at_code_point *point)
{
    const uint32_t adds_bit = 1 << 23;
    uint32_t bits = encoding_of(point);
    for (size_t i = 0; i < AT_COUNT(literal_loads); i++) {
        const struct literal_load *load = &literal_loads[i];
        if (load->isa != point->isa || (bits & load->mask) != load->value)
            continue;
        uint64_t pc = point->address + (point->isa == AT_ISA_A32 ? A32_PC_AHEAD : T32_PC_AHEAD);
        uint64_t base = pc - pc % WORD;
        uint32_t offset = (bits & load->offset_mask) * load->offset_scale;
        bool adds = at_code_size(point) == HALFWORD || bits & adds_bit;
        uint64_t start = adds ? base + offset : base - offset;
        return (struct at_window){start, start + load->size};
    }
    return (struct at_window){0};
}

/* Whether some instruction ahead of a point loads it as a constant. */
static bool is_loaded(const struct at_code_point *point)
{
    size_t limit = AT_MIN(point->before, LITERAL_REACH);
    for (size_t back = HALFWORD; back <= limit; back += HALFWORD) {
        struct at_code_point earlier = at_code_move(*point, -(ptrdiff_t)back);
        if (at_window_holds(at_code_literal(&earlier), point->address) &&
            at_code_is_boundary(&earlier))
            return true;
    }
    return false;
}

/* How many instructions an IT, a VPT or a VPST governs. */
static unsigned block_length(const struct at_code_point *point)
{
    uint32_t bits = encoding_of(point);
    if (at_code_size(point) == HALFWORD)
        return at_t32_it_length((uint16_t)bits);
    bool is_vpt = (bits & 0xff810f10) == 0xfe010f00 || (bits & 0xffb10f10) == 0xee310f00;
    unsigned mask = (bits >> 22 & 1) << 3 | (bits >> 13 & 7);
    return is_vpt && mask ? 4 - (unsigned)__builtin_ctz(mask) : 0;
}

static bool governs(const struct at_code_point *opening, uint64_t address)
{
    struct at_code_point point = *opening;
    for (unsigned left = block_length(opening); left && point.address < address; left--)
        point = at_code_move(point, at_code_size(&point));
    return point.address == address;
}

size_t at_code_block_lead(const struct at_code_point *point)
{
    if (point->isa != AT_ISA_T32)
        return 0;
    const struct at_mark *mark = point->image ? at_image_mark(point->image, point->address) : NULL;
    struct at_code_point within = *point;
    if (mark)
        within.before = AT_MIN(within.before, point->address - mark->start);
    for (size_t lead = HALFWORD; lead <= AT_MIN(within.before, LONGEST_BLOCK_LEAD);
         lead += HALFWORD) {
        struct at_code_point opening = at_code_move(within, -(ptrdiff_t)lead);
        if (!governs(&opening, point->address) || !at_code_is_boundary(&opening))
            continue;
        /* Without mapping symbols, a constant that ends a literal pool can look like an IT. */
        if ((mark && mark->is_exact) || !is_loaded(&opening))
            return lead;
    }
    return 0;
}
