/*
 * SPE bytes to whole records. The caller feeds pieces that may be cut anywhere, and pulls records.
 * Damage becomes one counted gap that lasts until the next whole record.
 */
#pragma once

#include "record/record.h"
#include "support/error.h"

/* What became of the bytes; the first four add up to them once the decoder has finished. */
struct at_rec_totals {
    uint64_t decoded_bytes, padding_bytes;
    uint64_t edge_bytes; /* parts of records at a start or an end that was known to be cut */
    uint64_t damaged_bytes;
    uint64_t records;
    uint64_t other_operations; /* the records that retired, and are not branches */
    uint64_t matched;          /* the records that a known layout gave */
    uint64_t in_lanes;         /* those that took the other fast path */
    uint64_t gaps;
    uint64_t first_gap_offset;
    const char *first_gap_reason;
};

enum at_rec_matcher {
    AT_MATCH_BEST,
    AT_MATCH_PORTABLE,
    AT_MATCH_NEVER, /* every record takes the general parser */
};

struct at_rec_options {
    bool branches_only;  /* other records are only counted */
    bool accesses_only;  /* likewise for loads and stores */
    bool brief;          /* values from AT_REC_BRIEF_FIELDS on may hold anything */
    bool with_latencies; /* even so, the total, issue and translation latencies are right */
    enum at_rec_matcher matcher;
};

/* 1 << enum at_pkt_class, for each class of record that is given. */
static inline unsigned at_rec_wanted_classes(const struct at_rec_options *options)
{
    if (options->branches_only)
        return 1U << AT_CLASS_BRANCH;
    return options->accesses_only ? 1U << AT_CLASS_MEMORY : ~0U;
}

struct at_rec_decoder;

AT_MUST_USE struct at_error *at_rec_decoder_create(const struct at_rec_options *options,
                                                   struct at_rec_decoder **ret);
void at_rec_decoder_destroy(struct at_rec_decoder *decoder);
AT_DEFINE_AUTO(struct at_rec_decoder, at_rec_decoder_destroy)

/* Begins unbroken trace, with zero totals. If `wrapped`, it may begin inside a record. */
void at_rec_start(struct at_rec_decoder *decoder, uint64_t offset, bool wrapped);

/* Call it when at_rec_next has returned 0. The bytes must last until that happens again. */
void at_rec_feed(struct at_rec_decoder *decoder, struct at_span bytes);

/* Says that no bytes follow those fed; at_rec_next then gives the rest. `cut`: as expected. */
void at_rec_finish(struct at_rec_decoder *decoder, bool cut);

/* Stores up to `capacity` records, and returns their number; 0 when the bytes are used up. */
size_t at_rec_next(struct at_rec_decoder *decoder, struct at_record *records, size_t capacity);

const struct at_rec_totals *at_rec_totals(const struct at_rec_decoder *decoder);

/*
 * Finds, soon after the start of `bytes`, the end of a record, whichever packet they start inside.
 * Trace can be decoded apart on both sides of it. Returns 0 if none can be proven.
 */
size_t at_rec_split(struct at_span bytes, uint64_t offset);
