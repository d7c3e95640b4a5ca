/*
 * The fast path for records whose layouts do not repeat. Where a packet starts depends on the one
 * before it, so a parser spends its time waiting for loads. Here several *lanes* parse neighbouring
 * stretches of trace in turn, without a branch for each packet, and their waits overlap.
 *
 * Every lane but the first starts at an arbitrary byte, and soon falls into step by itself. Its
 * records are believed only from where one of them ends exactly as the previous lane's last one
 * does. Anything unusual ends the round, and is left to the general parser.
 */
#pragma once

#include "record/decoder.h"

struct at_lanes;

/* NULL without memory. */
struct at_lanes *at_lanes_create(void);
void at_lanes_destroy(struct at_lanes *lanes);

struct at_lanes_round {
    size_t length;   /* of the whole records at the start of the bytes, which were taken */
    bool pc_first;   /* each of them opened with its instruction's address */
    bool fell_short; /* most of the work was wasted, as it is on damage */
};

/*
 * Parses a few kilobytes at the start of `bytes`, which lies between two records, and adds them to
 * the totals. The records of the round before must all have been taken.
 */
struct at_lanes_round at_lanes_parse(struct at_lanes *lanes, const struct at_rec_options *options,
                                     struct at_span bytes, struct at_rec_totals *totals);

/* Stores up to `capacity` of the last round's records, and returns their number. */
size_t at_lanes_take(struct at_lanes *lanes, struct at_record *records, size_t capacity);

/* Drops the records that were not taken. */
void at_lanes_forget(struct at_lanes *lanes);
