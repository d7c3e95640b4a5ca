#include "record/decoder.h"

#include "lanes.h"
#include "layout.h"
#include "sync.h"

/*
 * Learning a layout costs as much as parsing hundreds of records. Records earn credit towards it,
 * so trace whose layouts never repeat is hardly slowed.
 */
enum {
    LEARNING_COST = 16384,
    PATIENCE = 64, /* after so many records without a match, only one in so many is tried */
    MOST_CREDIT = AT_LAYOUTS * LEARNING_COST,
    LANE_RECORDS_PER_CREDIT = 4,
};

/*
 * A record that takes the parser adds to the strain, and one that matches a layout takes 1 off. So
 * the strain rises while over a fifth of the records take the parser. At its limit the lanes take
 * over for some rounds, and then the layouts get another chance.
 */
enum {
    PARSER_STRAIN = 4,
    MOST_STRAIN = 64 * PARSER_STRAIN,
    STRAIN_AFTER_LANES = MOST_STRAIN - 8 * PARSER_STRAIN,
    LANE_ROUNDS = 32,
};

enum state {
    IN_STEP,
    WRAPPED, /* before the first byte that is not padding */
    LEAD_IN,
    IN_GAP,
};

struct at_rec_decoder {
    struct at_layouts layouts;
    struct at_parser parser;
    struct at_rec_options options;
    struct at_rec_totals totals;
    uint64_t credit;
    uint32_t unmatched;     /* records in a row that took the parser */
    struct at_lanes *lanes; /* NULL until they are needed */
    uint64_t strain;
    unsigned lane_rounds; /* that are still to come */

    enum state state;
    bool pc_first;         /* every record so far opened with its address, as all known cores do */
    bool finished, cut;    /* see at_rec_finish */
    uint64_t lost_zeros;   /* at the end of a gap so far: padding, unless more damage follows */
    struct at_span window; /* the bytes to decode next */
    uint64_t end_offset;   /* in the stream, of the window's end */

    /* A record that spans two pieces is joined here. `copied` bytes of `waiting` follow its start.
     */
    struct at_span waiting;
    size_t copied;
    uint8_t joint[2 * AT_SYNC_LOOKAHEAD];
};

struct at_error *at_rec_decoder_create(const struct at_rec_options *options,
                                       struct at_rec_decoder **ret)
{
    struct at_rec_decoder *decoder = aligned_alloc(__alignof__(*decoder), sizeof(*decoder));
    AT_TRY_ALLOC(decoder);
    *decoder = (struct at_rec_decoder){.options = *options, .credit = MOST_CREDIT};
    at_parser_init(&decoder->parser);
    at_rec_start(decoder, 0, false);
    *ret = decoder;
    return NULL;
}

void at_rec_decoder_destroy(struct at_rec_decoder *decoder)
{
    if (decoder)
        at_lanes_destroy(decoder->lanes);
    free(decoder);
}

void at_rec_start(struct at_rec_decoder *decoder, uint64_t offset, bool wrapped)
{
    decoder->totals = (struct at_rec_totals){0};
    decoder->state = wrapped ? WRAPPED : IN_STEP;
    decoder->pc_first = true;
    decoder->finished = decoder->cut = false;
    decoder->lost_zeros = 0;
    decoder->window = (struct at_span){decoder->joint, 0};
    decoder->end_offset = offset;
    if (decoder->lanes)
        at_lanes_forget(decoder->lanes);
    decoder->waiting = (struct at_span){0};
}

void at_rec_feed(struct at_rec_decoder *decoder, struct at_span bytes)
{
    if (!bytes.size)
        return;
    decoder->waiting = bytes;
    decoder->copied = decoder->window.size ? AT_MIN(bytes.size, AT_SYNC_LOOKAHEAD) : 0;
    memcpy(decoder->joint + decoder->window.size, bytes.data, decoder->copied);
    decoder->window.size += decoder->copied;
    decoder->end_offset += decoder->copied;
}

void at_rec_finish(struct at_rec_decoder *decoder, bool cut)
{
    decoder->finished = true;
    decoder->cut = cut;
}

const struct at_rec_totals *at_rec_totals(const struct at_rec_decoder *decoder)
{
    return &decoder->totals;
}

static uint64_t offset_of(const struct at_rec_decoder *decoder)
{
    return decoder->end_offset - decoder->window.size;
}

static void advance(struct at_rec_decoder *decoder, size_t count)
{
    decoder->window.data += count;
    decoder->window.size -= count;
}

/* Moves on from the joint to the piece itself, once all that is left of it is a copy. */
static void leave_joint(struct at_rec_decoder *decoder)
{
    if (AT_LIKELY(!decoder->waiting.data) || decoder->window.size > decoder->copied)
        return;
    size_t used = decoder->copied - decoder->window.size;
    decoder->window = (struct at_span){decoder->waiting.data + used, decoder->waiting.size - used};
    decoder->end_offset += decoder->waiting.size - decoder->copied;
    decoder->waiting = (struct at_span){0};
}

static void keep_rest(struct at_rec_decoder *decoder)
{
    memmove(decoder->joint, decoder->window.data, decoder->window.size);
    decoder->window.data = decoder->joint;
    decoder->waiting = (struct at_span){0};
}

static void lose(struct at_rec_decoder *decoder, size_t count)
{
    struct at_rec_totals *totals = &decoder->totals;
    *(decoder->state == LEAD_IN ? &totals->edge_bytes : &totals->damaged_bytes) +=
        decoder->lost_zeros + count;
    decoder->lost_zeros = 0;
    advance(decoder, count);
}

static void open_gap(struct at_rec_decoder *decoder, size_t at, const char *reason)
{
    if (!decoder->totals.gaps++) {
        decoder->totals.first_gap_offset = offset_of(decoder) + at;
        decoder->totals.first_gap_reason = reason;
    }
    decoder->state = IN_GAP;
}

static void close_gap(struct at_rec_decoder *decoder)
{
    decoder->totals.padding_bytes += decoder->lost_zeros;
    decoder->lost_zeros = 0;
    decoder->state = IN_STEP;
}

/* Each step returns false if it needs more bytes. */
static bool step_while_lost(struct at_rec_decoder *decoder)
{
    struct at_parse found =
        at_sync_try(&decoder->parser, decoder->window, offset_of(decoder), decoder->pc_first);
    if (found.status == AT_PARSE_NEEDS_MORE && !decoder->finished)
        return false;
    if (found.status != AT_PARSE_WHOLE || found.length)
        lose(decoder, found.status == AT_PARSE_WHOLE ? found.length : 1);
    if (found.status == AT_PARSE_WHOLE)
        close_gap(decoder);
    return true;
}

static void learn(struct at_rec_decoder *decoder, size_t length)
{
    /* Near the end of a window, even a known layout goes to the parser. */
    if (decoder->options.matcher == AT_MATCH_NEVER || decoder->credit < LEARNING_COST ||
        decoder->window.size < 2 * (size_t)AT_LAYOUT_BYTES || decoder->state != IN_STEP)
        return;
    decoder->credit -= LEARNING_COST;
    at_layouts_learn(&decoder->layouts, &decoder->options, decoder->window, length);
}

/* Without memory for the lanes, the parser goes on alone. */
static void add_strain(struct at_rec_decoder *decoder)
{
    decoder->strain += PARSER_STRAIN;
    if (decoder->strain < MOST_STRAIN || decoder->options.matcher == AT_MATCH_NEVER)
        return;
    if (!decoder->lanes)
        decoder->lanes = at_lanes_create();
    decoder->lane_rounds = decoder->lanes ? LANE_ROUNDS : 0;
    decoder->strain = STRAIN_AFTER_LANES;
}

static void take_record(struct at_rec_decoder *decoder, const struct at_parse *parse)
{
    if (at_sync_opens_with_pc(decoder->window))
        learn(decoder, parse->length);
    else
        decoder->pc_first = false;
    decoder->credit += decoder->credit < MOST_CREDIT;
    decoder->unmatched++;
    add_strain(decoder);
    decoder->state = IN_STEP;
    decoder->totals.decoded_bytes += parse->length - parse->padding;
    decoder->totals.padding_bytes += parse->padding;
    decoder->totals.records++;
    advance(decoder, parse->length);
}

/* What is left at the end is padding, or the start of a record that was cut. */
static void take_fragment(struct at_rec_decoder *decoder)
{
    if (decoder->cut || decoder->state == WRAPPED)
        decoder->state = LEAD_IN;
    else
        open_gap(decoder, 0, "the trace ends inside a record");
    lose(decoder, 1);
}

static bool step_in_step(struct at_rec_decoder *decoder, struct at_record *record, size_t *count)
{
    struct at_parse parse =
        at_parse_record(&decoder->parser, decoder->window, offset_of(decoder), record);
    if (parse.status == AT_PARSE_NEEDS_MORE) {
        if (decoder->finished)
            take_fragment(decoder);
        return decoder->finished;
    }
    if (parse.status == AT_PARSE_WHOLE &&
        (decoder->state != WRAPPED || at_sync_is_credible(record))) {
        bool is_branch = at_rec_class(record) == AT_CLASS_BRANCH;
        *count += at_rec_wanted_classes(&decoder->options) >> at_rec_class(record) & 1;
        decoder->totals.other_operations += !is_branch && at_rec_saw(record, AT_EV_RETIRED);
        take_record(decoder, &parse);
    } else if (decoder->state == WRAPPED) {
        decoder->state = LEAD_IN;
    } else {
        open_gap(decoder, parse.length, parse.reason);
        /* A lone end packet may be all of the damage. Any other first byte is certainly part. */
        if (at_sync_opens_with_pc(decoder->window))
            lose(decoder, 1);
    }
    return true;
}

/* Between records. Returns how many bytes it took. */
static size_t skip_padding(struct at_rec_decoder *decoder)
{
    uint8_t first = *decoder->window.data;
    if (AT_LIKELY(first && (first & ~3) != AT_PKT_EXTENDED))
        return 0;
    size_t count = at_count_zeros(decoder->window);
    struct at_packet packet;
    if (!count && decoder->state == IN_STEP) {
        size_t length = at_pkt_decode(decoder->window, offset_of(decoder), &packet);
        count = length && packet.type == AT_PKT_ALIGNMENT ? length : 0;
    }
    *(decoder->state >= LEAD_IN ? &decoder->lost_zeros : &decoder->totals.padding_bytes) += count;
    advance(decoder, count);
    return count;
}

static size_t match(struct at_rec_decoder *decoder, struct at_record *records, size_t capacity)
{
    if (decoder->unmatched > PATIENCE && decoder->unmatched % PATIENCE)
        return 0;
    uint64_t before = decoder->totals.matched;
    size_t count = at_layouts_match(&decoder->layouts, &decoder->options, &decoder->window,
                                    &decoder->totals, records, capacity);
    uint64_t matched = decoder->totals.matched - before;
    decoder->unmatched = matched > 1 ? 0 : decoder->unmatched;
    decoder->credit = AT_MIN(decoder->credit + matched, MOST_CREDIT);
    decoder->strain -= AT_MIN(decoder->strain, matched);
    return count;
}

/* The records wait in the lanes until they are taken. */
static void parse_in_lanes(struct at_rec_decoder *decoder)
{
    uint64_t before = decoder->totals.in_lanes;
    struct at_lanes_round round =
        at_lanes_parse(decoder->lanes, &decoder->options, decoder->window, &decoder->totals);
    advance(decoder, round.length);
    decoder->pc_first &= round.pc_first;
    uint64_t earned = (decoder->totals.in_lanes - before) / LANE_RECORDS_PER_CREDIT;
    decoder->credit = AT_MIN(decoder->credit + earned, MOST_CREDIT);
    decoder->unmatched = 0;
    decoder->lane_rounds--;
    if (round.fell_short) {
        decoder->lane_rounds = 0;
        decoder->strain = 0;
    }
}

size_t at_rec_next(struct at_rec_decoder *decoder, struct at_record *records, size_t capacity)
{
    size_t count = 0;
    while (count < capacity) {
        if (decoder->lanes)
            count += at_lanes_take(decoder->lanes, records + count, capacity - count);
        if (count == capacity)
            break;
        leave_joint(decoder);
        size_t left = decoder->window.size;
        if (decoder->state == IN_STEP && decoder->lane_rounds)
            parse_in_lanes(decoder);
        else if (decoder->state == IN_STEP)
            count += match(decoder, records + count, capacity - count);
        if (decoder->window.size != left || (left && skip_padding(decoder)))
            continue;
        if (left && (decoder->state >= LEAD_IN ? step_while_lost(decoder)
                                               : step_in_step(decoder, &records[count], &count)))
            continue;
        keep_rest(decoder);
        if (decoder->finished)
            close_gap(decoder);
        break;
    }
    return count;
}
