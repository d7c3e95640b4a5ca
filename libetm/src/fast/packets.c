#include "fast/packets.h"

#include "support/cursor.h"

enum {
    TRANSACTION_FAILURE = 0x18,
};

#define ATOMS(count, bits) ((uint32_t)(bits) << 8 | (count))
/* Format 6: n + 3 taken, and then one more atom. */
#define FORMAT6(n, last) ATOMS((n) + 4, ((8U << (n)) - 1) | (last) << ((n) + 3))
#define THREE_FORMAT6(n, last) FORMAT6(n, last), FORMAT6((n) + 1, last), FORMAT6((n) + 2, last)
#define ALL_FORMAT6(last)                                                                          \
    THREE_FORMAT6(0, last), THREE_FORMAT6(3, last), THREE_FORMAT6(6, last),                        \
        THREE_FORMAT6(9, last), THREE_FORMAT6(12, last), THREE_FORMAT6(15, last),                  \
        THREE_FORMAT6(18, last)

const uint32_t at_v4_atoms[256 - AT_V4_FIRST_ATOM] = {
    ALL_FORMAT6(1U), ATOMS(5, 0x00), ATOMS(5, 0x0a), ATOMS(5, 0x15), ATOMS(2, 0),   ATOMS(2, 1),
    ATOMS(2, 2),     ATOMS(2, 3),    ATOMS(4, 0xe),  ATOMS(4, 0x0),  ATOMS(4, 0xa), ATOMS(4, 0x5),
    ALL_FORMAT6(0U), ATOMS(5, 0x1e), ATOMS(1, 0),    ATOMS(1, 1),    ATOMS(3, 0),   ATOMS(3, 1),
    ATOMS(3, 2),     ATOMS(3, 3),    ATOMS(3, 4),    ATOMS(3, 5),    ATOMS(3, 6),   ATOMS(3, 7),
};

struct at_v4_format at_v4_format_of(const struct at_unit_config *config)
{
    uint32_t idr0 = config->registers[AT_TRCIDR0], idr2 = config->registers[AT_TRCIDR2];
    unsigned version = at_unit_version(config), vmid = idr2 >> 10 & 31;
    bool wide = version > 0x40 && (vmid == 2 || vmid == 4);
    return (struct at_v4_format){
        .version = version,
        .context_id_bytes = (idr2 >> 5 & 31) == 4 ? 4 : 0,
        .vmid_bytes = (uint8_t)(vmid == 1 || wide ? vmid : 0),
        .has_q = idr0 >> 15 & 3,
        .cycles_commit = !(idr0 >> 29 & idr0 >> 7 & 1),
    };
}

struct packet_parser {
    const struct at_v4_format *format;
    struct at_v4_history history;
    struct at_cursor bytes;
    struct at_v4_packet *packet;
};

/* Seven bits a byte, for as long as the top bit says that more follow. */
static uint64_t read_number(struct packet_parser *parser, unsigned significant_bytes)
{
    uint64_t value = 0;
    for (unsigned i = 0, byte = 0x80; byte & 0x80; i++) {
        byte = at_cursor_u8(&parser->bytes);
        value |= i < significant_bytes ? (uint64_t)(byte & 0x7f) << 7 * i : 0;
    }
    return value;
}

static uint64_t read_bytes(struct packet_parser *parser, size_t count)
{
    uint64_t value = 0;
    const uint8_t *bytes = at_cursor_take(&parser->bytes, count);
    if (bytes)
        memcpy(&value, bytes, count);
    return value;
}

static void set_address(struct packet_parser *parser, uint64_t bits, uint64_t mask)
{
    uint64_t address = (parser->history.addresses[0] & ~mask) | bits;
    parser->packet->value = at_v4_push_address(&parser->history, address);
}

static void read_short_address(struct packet_parser *parser, bool thumb)
{
    unsigned first = at_cursor_u8(&parser->bytes), shift = thumb ? 1 : 2;
    uint64_t second = first & 0x80 ? at_cursor_u8(&parser->bytes) : 0;
    set_address(parser, (second << 7 | (first & 0x7f)) << shift,
                at_low_bits(shift + (first & 0x80 ? 15 : 7)));
}

static void read_long_address(struct packet_parser *parser, bool thumb, size_t size)
{
    uint64_t bytes = read_bytes(parser, size);
    uint64_t bits = thumb ? (bytes & ~0xffULL) | (bytes & 0x7f) << 1 : at_v4_long_address(bytes);
    set_address(parser, bits, size == 4 && parser->history.is_64_bit ? UINT32_MAX : UINT64_MAX);
}

/* The low four bits of a header say the same for every packet that has an address. */
static bool read_address(struct packet_parser *parser, unsigned form)
{
    if (form <= 2)
        set_address(parser, parser->history.addresses[form], UINT64_MAX);
    else if (form == 5 || form == 6)
        read_short_address(parser, form == 6);
    else if (form == 0xa || form == 0xb || form == 0xd || form == 0xe)
        read_long_address(parser, form == 0xb || form == 0xe, form < 0xd ? 4 : 8);
    else
        return false;
    return true;
}

static void read_context(struct packet_parser *parser)
{
    uint8_t info = at_cursor_u8(&parser->bytes);
    struct at_etm_context *context = &parser->packet->context;
    *context = (struct at_etm_context){
        .el = (int8_t)(info & 3), .has_vmid = info >> 6 & 1, .has_context_id = info >> 7};
    context->vmid =
        (uint32_t)read_bytes(parser, context->has_vmid ? parser->format->vmid_bytes : 0);
    context->context_id = (uint32_t)read_bytes(
        parser, context->has_context_id ? parser->format->context_id_bytes : 0);
    parser->history.is_64_bit = parser->packet->is_64_bit = info >> 4 & 1;
}

static enum at_v4_type read_extension(struct packet_parser *parser)
{
    uint8_t byte = at_cursor_u8(&parser->bytes);
    if (byte)
        return byte == 3 ? AT_V4_DISCARD : byte == 5 ? AT_V4_OVERFLOW : AT_V4_BAD;
    size_t zeros = 2;
    while (!(byte = at_cursor_u8(&parser->bytes)) && zeros < AT_V4_SYNC_ZEROS)
        zeros++;
    return zeros == AT_V4_SYNC_ZEROS && byte == 0x80 ? AT_V4_SYNC : AT_V4_BAD;
}

static enum at_v4_type read_info(struct packet_parser *parser)
{
    uint64_t sections = read_number(parser, 1), values[5] = {0};
    for (size_t i = 0; i < AT_COUNT(values); i++)
        values[i] = sections >> i & 1 ? read_number(parser, 5) : 0;
    parser->history = (struct at_v4_history){.cycle_threshold = (uint32_t)values[3],
                                             .is_64_bit = parser->history.is_64_bit};
    parser->packet->in_transaction = parser->format->version >= AT_V4_ETE && values[0] >> 6 & 1;
    parser->packet->is_speculating = values[2];
    return AT_V4_INFO;
}

static enum at_v4_type read_timestamp(struct packet_parser *parser, bool has_cycles)
{
    uint64_t bits = 0;
    unsigned count = 0;
    for (unsigned byte = 0x80; byte & 0x80 && count < 64; count += count < 56 ? 7 : 8) {
        byte = at_cursor_u8(&parser->bytes);
        bits |= (uint64_t)(count < 56 ? byte & 0x7f : byte) << count;
    }
    if (has_cycles)
        read_number(parser, 0);
    parser->packet->value = parser->history.ticks =
        (parser->history.ticks & ~at_low_bits(count)) | bits;
    return AT_V4_TIMESTAMP;
}

static enum at_v4_type read_exception(struct packet_parser *parser)
{
    uint8_t info = at_cursor_u8(&parser->bytes);
    unsigned number = info >> 1 & 31;
    bool addressless =
        parser->format->version >= AT_V4_ETE && (!number || number == TRANSACTION_FAILURE);
    uint8_t more = info & 0x80 || addressless ? at_cursor_u8(&parser->bytes) : 0;
    parser->packet->value = number | (info & 0x80 ? (more & 31U) << 5 : 0);
    parser->packet->is_target = (info & 0x41) == 0x40;
    if (!addressless || parser->packet->value != number)
        return AT_V4_EXCEPTION;
    at_v4_push_address(&parser->history, 0);
    return number ? AT_V4_TRANSACTION : AT_V4_RESET;
}

/* Without speculation there is nothing to commit, so that field is only stepped over. */
static enum at_v4_type read_cycles(struct packet_parser *parser, uint8_t header)
{
    uint64_t count = header & 3;
    if (header <= 0x0d) {
        count = at_cursor_u8(&parser->bytes) & 15;
    } else if (header <= 0x0f) {
        if (parser->format->cycles_commit)
            read_number(parser, 0);
        if (header == 0x0f)
            return AT_V4_IGNORED;
        count = read_number(parser, 3);
    }
    parser->packet->value = (uint32_t)(count + parser->history.cycle_threshold);
    return AT_V4_CYCLES;
}

static enum at_v4_type read_q(struct packet_parser *parser, unsigned form)
{
    if (!parser->format->has_q ||
        (form < 0xc ? !read_address(parser, form) : form != 0xc && form != 0xf))
        return AT_V4_BAD;
    if (form != 0xf)
        read_number(parser, 0);
    return AT_V4_Q;
}

static enum at_v4_type read_source_address(struct packet_parser *parser, unsigned low)
{
    static const uint8_t forms[] = {0, 1, 2, 3, 5, 6, 0xa, 0xb, 0xd, 0xe};
    return parser->format->version >= AT_V4_ETE && read_address(parser, forms[low])
               ? AT_V4_SOURCE_ADDRESS
               : AT_V4_BAD;
}

static enum at_v4_type since(const struct packet_parser *parser, unsigned version,
                             enum at_v4_type type)
{
    return parser->format->version >= version ? type : AT_V4_BAD;
}

static enum at_v4_type read_packet(struct packet_parser *parser, uint8_t header)
{
    switch (header) {
    case 0x00:
        return read_extension(parser);
    case 0x01:
        return read_info(parser);
    case 0x02 ... 0x03:
        return read_timestamp(parser, header & 1);
    case 0x04:
        return AT_V4_TRACE_ON;
    case 0x06:
        return read_exception(parser);
    case 0x07:
        return parser->format->version < AT_V4_ETE ? AT_V4_EXCEPTION_RETURN : AT_V4_BAD;
    case 0x09: /* instrumentation */
        at_cursor_take(&parser->bytes, parser->format->version >= AT_V4_ETE + 3 ? 9 : 0);
        return since(parser, AT_V4_ETE + 3, AT_V4_IGNORED);
    case 0x0a ... 0x0b:
        return since(parser, AT_V4_ETE, AT_V4_TRANSACTION);
    case 0x0c ... 0x1f:
        return read_cycles(parser, header);
    case 0x2d ... 0x2f: /* commit and cancel, which are damage without speculation */
        read_number(parser, 0);
        return AT_V4_BAD;
    case 0x70:
        return since(parser, 0x43, AT_V4_IGNORED);
    case 0x71 ... 0x80: /* events, and an unchanged context */
        return AT_V4_IGNORED;
    case 0x81:
        read_context(parser);
        return AT_V4_CONTEXT;
    case 0x82 ... 0x83:
    case 0x85 ... 0x86:
        read_address(parser, (header & 7U) + 8);
        read_context(parser);
        return AT_V4_ADDRESS_CONTEXT;
    case 0x88:
        return since(parser, 0x46, AT_V4_TIMESTAMP_MARKER);
    case 0x90 ... 0x9f:
        return read_address(parser, header & 15) ? AT_V4_ADDRESS : AT_V4_BAD;
    case 0xa0 ... 0xaf:
        return read_q(parser, header & 15);
    case 0xb0 ... 0xb9:
        return read_source_address(parser, header & 15);
    case AT_V4_FIRST_ATOM ... 0xff:
        parser->packet->value = at_v4_atoms[header - AT_V4_FIRST_ATOM] >> 8;
        parser->packet->atom_count = at_v4_atoms[header - AT_V4_FIRST_ATOM] & 0xff;
        return AT_V4_ATOMS;
    default:
        return AT_V4_BAD;
    }
}

size_t at_v4_parse(const struct at_v4_format *format, struct at_v4_history *history,
                   struct at_span bytes, struct at_v4_packet *ret)
{
    struct packet_parser parser = {format, *history, {.bytes = bytes}, ret};
    *ret = (struct at_v4_packet){0};
    ret->type = read_packet(&parser, at_cursor_u8(&parser.bytes));
    if (parser.bytes.overrun)
        return 0;
    *history = parser.history;
    return parser.bytes.position;
}
