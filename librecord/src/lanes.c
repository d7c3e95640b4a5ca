#include "lanes.h"

#include "sync.h"

enum {
    LANES = 3, /* their state just fits the registers of x86-64 */
    /* A lane runs this far into the next, which has that long to fall into step. */
    OVERLAP = 192,
    LEAST_SPACING = OVERLAP,
    MOST_SPACING = 1792,
    ROUND_BYTES = LANES * MOST_SPACING + OVERLAP,
    ROWS = 112, /* of a lane; enough unless its records average under 18 bytes */
};

_Static_assert(MOST_SPACING + OVERLAP + AT_PKT_LONGEST < AT_REC_LONGEST,
               "no record in a lane is too long, and no sum overflows its 16 bits");

/*
 * A lane keeps four sums of 16 bits in one word, so that a packet costs one addition. The bits of
 * the fields are added too, and not ORed: a repeated field then carries, and leaves fewer bits set
 * than there were packets. A packet that needs the general parser is counted without a bit, to the
 * same effect.
 */
enum sum {
    SUM_LENGTH = 0,
    SUM_PADDING = 16,
    SUM_PACKETS = 32,
    SUM_FIELDS = 48,
};

/* What the byte before says of a header. */
enum prefix {
    NO_PREFIX,
    PLAIN_PREFIX, /* the first byte of an extended header that adds nothing to the index */
    HIGH_PREFIX,  /* one that makes it an index that no field keeps */
    PREFIXES,
};

/* A record in the making, and the lane's sums at its end. */
struct row {
    uint64_t sums;
    uint64_t values[AT_REC_FIELDS];
};

/* What one byte of a header does. */
struct step {
    uint64_t mask, sums;
    const struct step *next; /* the table for the following header */
    uint16_t length, field;
    uint16_t skip;      /* from the header to the field's value */
    uint16_t row_bytes; /* the size of a row if the packet ends its record, or else 0 */
};

struct kept {
    const struct row *row;
    uint32_t present;
};

struct at_lanes {
    struct step steps[PREFIXES][256];
    struct row rows[LANES][ROWS + 1]; /* all zero after those in use */
    size_t rows_in_use[LANES];
    struct kept kept[LANES * ROWS + 1];
    size_t kept_count, taken;
    uint8_t bit_counts[256]; /* since not every x86-64 has an instruction for it */
};

AT_INLINE uint32_t sum_of(uint64_t sums, enum sum sum)
{
    return (uint16_t)(sums >> sum);
}

/* Packets that no field keeps go to that of the last packet, which then overwrites them. */
static struct step step_over(const struct at_lanes *lanes, uint16_t length, enum prefix next)
{
    return (struct step){
        .sums = length, .next = lanes->steps[next], .length = length, .field = AT_REC_TICKS};
}

static struct step step_to_refuse(const struct at_lanes *lanes)
{
    struct step step = step_over(lanes, 1, NO_PREFIX);
    step.sums += 1ULL << SUM_PACKETS;
    return step;
}

static struct step make_step(const struct at_lanes *lanes, enum prefix prefix, uint8_t header)
{
    struct at_packet packet = at_pkt_describe(header);
    if (prefix != NO_PREFIX && !at_pkt_can_extend(packet.type))
        return step_to_refuse(lanes);
    if ((header & ~3) == AT_PKT_EXTENDED)
        return step_over(lanes, 1, header == AT_PKT_EXTENDED ? PLAIN_PREFIX : HIGH_PREFIX);
    if (at_parse_fault_of(&packet))
        return step_to_refuse(lanes);

    struct step step = step_over(lanes, packet.header_size + packet.payload_size, NO_PREFIX);
    if (packet.type == AT_PKT_PADDING)
        step.sums += 1ULL << SUM_PADDING;
    if (at_parse_is_last(packet.type))
        step.row_bytes = sizeof(struct row);
    enum at_field_id field = at_rec_field_of(&packet);
    if (field == AT_REC_FIELDS || prefix == HIGH_PREFIX)
        return step;
    bool is_operation = field == AT_REC_OPERATION;
    step.field = (uint16_t)field;
    step.skip = !is_operation;
    step.mask = is_operation ? AT_PARSE_OPERATION_MASK : at_low_bits(8U * packet.payload_size);
    step.sums += 1ULL << SUM_PACKETS | 1ULL << field << SUM_FIELDS;
    return step;
}

struct at_lanes *at_lanes_create(void)
{
    struct at_lanes *lanes = calloc(1, sizeof(*lanes));
    for (unsigned byte = 0; lanes && byte <= UINT8_MAX; byte++) {
        for (enum prefix prefix = 0; prefix < PREFIXES; prefix++)
            lanes->steps[prefix][byte] = make_step(lanes, prefix, (uint8_t)byte);
        lanes->bit_counts[byte] = (uint8_t)__builtin_popcount(byte);
    }
    return lanes;
}

void at_lanes_destroy(struct at_lanes *lanes)
{
    free(lanes);
}

struct lane {
    const uint8_t *at;
    const struct step *steps;
    struct row *row;
    uint64_t sums;
};

AT_INLINE void take_packet(struct lane *lane)
{
    const struct step *step = &lane->steps[*lane->at];
    lane->row->values[step->field] = at_load64(lane->at + step->skip) & step->mask;
    lane->sums += step->sums;
    lane->row->sums = lane->sums;
    lane->row = (struct row *)((char *)lane->row + step->row_bytes);
    lane->steps = step->next;
    lane->at += step->length;
}

/* How many packets a lane can take before it has to look at its limits again. */
AT_INLINE size_t safe_steps(const struct lane *lane, const struct row *rows, size_t length)
{
    const size_t longest_step = 1 + sizeof(uint64_t);
    size_t done = sum_of(lane->sums, SUM_LENGTH);
    size_t within_length = (length + longest_step - 1 - done) / longest_step;
    size_t within_rows = (size_t)(rows + ROWS - lane->row);
    return AT_MIN(within_length, within_rows);
}

/* Fills each lane's rows. A lane starts `spacing` bytes after the one before it. */
static void run_lanes(struct at_lanes *lanes, const uint8_t *data, size_t spacing)
{
    struct lane each[LANES];
    for (size_t i = 0; i < LANES; i++) {
        memset(lanes->rows[i], 0, (lanes->rows_in_use[i] + 1) * sizeof(struct row));
        each[i] = (struct lane){data + i * spacing, lanes->steps[NO_PREFIX], lanes->rows[i], 0};
    }
    size_t length = spacing + OVERLAP;
    for (;;) {
        size_t steps = SIZE_MAX;
#pragma GCC unroll 4
        for (size_t i = 0; i < LANES; i++)
            steps = AT_MIN(steps, safe_steps(&each[i], lanes->rows[i], length));
        if (!steps)
            break;
        while (steps--) {
#pragma GCC unroll 4
            for (size_t i = 0; i < LANES; i++)
                take_packet(&each[i]);
        }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < LANES; i++) {
        while (safe_steps(&each[i], lanes->rows[i], length))
            take_packet(&each[i]);
        lanes->rows_in_use[i] = (size_t)(each[i].row - lanes->rows[i]);
    }
}

/* `sums` are those of the record alone. */
AT_INLINE bool is_sound(const struct at_lanes *lanes, uint64_t sums)
{
    uint32_t present = sum_of(sums, SUM_FIELDS);
    uint32_t fields = lanes->bit_counts[present & UINT8_MAX] + lanes->bit_counts[present >> 8];
    return present & 1 << AT_REC_PC && fields == sum_of(sums, SUM_PACKETS);
}

/* Padding between two records is in the row of the second. */
AT_INLINE bool opens_with_pc(struct at_span row)
{
    const struct at_pkt_header *first = &at_pkt_headers[*row.data];
    if (AT_LIKELY(first->type == AT_PKT_ADDRESS && first->index == AT_ADDRESS_PC))
        return true;
    size_t zeros = at_count_zeros(row);
    return at_sync_opens_with_pc((struct at_span){row.data + zeros, row.size - zeros});
}

/* The state while the lanes' rows are joined into one run of records. */
struct join {
    const uint8_t *data;
    unsigned wanted_classes;
    struct at_lanes_round round;
    uint64_t records, padding, other_operations;
};

/* Accepts rows from `first` on, and says whether all of them were sound. */
static bool accept_rows(struct at_lanes *lanes, size_t lane, size_t first, struct join *ret_join)
{
    struct join join = *ret_join;
    const struct row *row = &lanes->rows[lane][first];
    const struct row *end = &lanes->rows[lane][lanes->rows_in_use[lane]];
    size_t kept = lanes->kept_count;
    for (uint64_t before = first ? row[-1].sums : 0; row < end; before = row++->sums) {
        uint64_t sums = row->sums - before;
        if (AT_UNLIKELY(!is_sound(lanes, sums)))
            break;
        struct at_span bytes = {join.data + join.round.length, sum_of(sums, SUM_LENGTH)};
        /* This fetches the next round. A pointer beyond the bytes would be undefined. */
        __builtin_prefetch((const void *)((uintptr_t)bytes.data + ROUND_BYTES));
        join.round.pc_first = join.round.pc_first && opens_with_pc(bytes);
        join.round.length += bytes.size;
        join.padding += sum_of(sums, SUM_PADDING);
        join.records++;

        unsigned class = row->values[AT_REC_OPERATION] & 3;
        bool retired = row->values[AT_REC_EVENTS] & AT_EV_RETIRED;
        join.other_operations += retired & (class != AT_CLASS_BRANCH);
        /* An unwanted record is listed too, and then overwritten, which needs no branch. */
        lanes->kept[kept] = (struct kept){row, sum_of(sums, SUM_FIELDS)};
        kept += join.wanted_classes >> class & 1;
    }
    lanes->kept_count = kept;
    *ret_join = join;
    return row == end;
}

/* The row that follows the one which ends `length` bytes into the lane; 0 if none ends there. */
static size_t row_after(const struct at_lanes *lanes, size_t lane, size_t length)
{
    for (size_t i = 0; i < lanes->rows_in_use[lane]; i++) {
        if (sum_of(lanes->rows[lane][i].sums, SUM_LENGTH) == length)
            return i + 1;
    }
    return 0;
}

struct at_lanes_round at_lanes_parse(struct at_lanes *lanes, const struct at_rec_options *options,
                                     struct at_span bytes, struct at_rec_totals *totals)
{
    const size_t margin = OVERLAP + AT_PKT_LONGEST;
    if (bytes.size < LANES * LEAST_SPACING + margin)
        return (struct at_lanes_round){.pc_first = true};
    size_t spacing = AT_MIN((bytes.size - margin) / LANES, MOST_SPACING);
    run_lanes(lanes, bytes.data, spacing);

    at_lanes_forget(lanes);
    struct join join = {bytes.data, at_rec_wanted_classes(options), .round.pc_first = true};
    bool joined = accept_rows(lanes, 0, 0, &join);
    for (size_t lane = 1; joined && lane < LANES && join.round.length > lane * spacing; lane++) {
        size_t first = row_after(lanes, lane, join.round.length - lane * spacing);
        joined = first && accept_rows(lanes, lane, first, &join);
    }
    totals->decoded_bytes += join.round.length - join.padding;
    totals->padding_bytes += join.padding;
    totals->records += join.records;
    totals->other_operations += join.other_operations;
    totals->in_lanes += join.records;
    join.round.fell_short = join.round.length < spacing / 2;
    return join.round;
}

size_t at_lanes_take(struct at_lanes *lanes, struct at_record *records, size_t capacity)
{
    size_t count = AT_MIN(capacity, lanes->kept_count - lanes->taken);
    for (size_t i = 0; i < count; i++) {
        const struct kept *kept = &lanes->kept[lanes->taken + i];
        records[i].present = kept->present;
        memcpy(records[i].values, kept->row->values, sizeof(records[i].values));
    }
    lanes->taken += count;
    return count;
}

void at_lanes_forget(struct at_lanes *lanes)
{
    lanes->kept_count = 0;
    lanes->taken = 0;
}
