/* What became of the trace in one pass over it. */
#pragma once

#include "capture/capture.h"
#include "etm/mismatch.h"

/* How a sample's thread was found. */
enum at_attribution {
    AT_FROM_CONTEXT,
    AT_FROM_SWITCH,
    AT_FROM_STREAM,
    AT_FROM_NOTHING,
    AT_ATTRIBUTIONS,
};

/* What became of the bytes of a stream's blocks; the first six add up to them. */
struct at_account {
    uint64_t decoded_bytes, padding_bytes;
    uint64_t lead_in_bytes; /* fragments at the edges of a buffer, which no decoder could use */
    uint64_t damaged_bytes;
    uint64_t undecoded_bytes; /* of sources with no decoder */
    uint64_t unwanted_bytes;  /* of sources that were not asked for */
    uint64_t gaps;
    uint64_t first_gap_offset; /* in the stream */
    const char *first_gap_reason;
    bool first_gap_is_later; /* the offset is only that of its block */

    uint64_t records;
    uint64_t other_operations;            /* of those: retired, and not branches */
    uint64_t attributed[AT_ATTRIBUTIONS]; /* of the samples that the work needed */
    uint64_t unmapped;                    /* of those */
    uint64_t unconverted;                 /* of those: a timestamp, and no clock to convert it */
    uint64_t untimed;     /* SPE records without a timestamp, if a filter on time looked at them */
    unsigned matched_ids; /* AT_DIM(PID) and AT_DIM(TID), if some sample passed that filter */

    /* CoreSight, whose samples are ranges. */
    uint64_t fast_bytes; /* of those decoded, by the fast engine */
    uint64_t ranges, atoms, overflows;
    uint64_t dead_ends;              /* times that the path led to no code */
    struct at_mismatches mismatches; /* between the trace and the code */
    bool summed;                     /* across contexts, so `attributed` is not exact */
    unsigned doubts;                 /* enum at_doubt */
};

/* A CoreSight source whose bytes were skipped. */
struct at_undecoded {
    const struct at_unit *unit; /* NULL if the capture describes none */
    uint8_t id;
    uint64_t bytes;
    const char *reason;
};

void at_account_add(struct at_account *sum, const struct at_account *part);

/* What a pass saw of one of the session's binaries. */
struct at_binary_account {
    uint64_t samples;
    uint64_t dead_ends; /* times that a path led into it and found no code */
};

/*
 * Every pass takes a trailing `ret_account`, which is NULL or points to a zeroed one of these. It
 * is filled in even if the pass fails, as far as the pass came, and the caller must deinit it.
 */
struct at_pass_account {
    struct at_account total;
    AT_VECTOR(struct at_account) streams;         /* at the indices of the capture's */
    AT_VECTOR(struct at_binary_account) binaries; /* at the indices of the session's */
    AT_VECTOR(struct at_undecoded) undecoded;
    size_t traced_cpus; /* that the decoded CoreSight trace came from; they can share a stream */
    size_t lost_ends;   /* of a pass in time order: sources whose path is lost before their end */
};

void at_pass_account_deinit(struct at_pass_account *account);

/* It is zero if the pass never started. */
struct at_binary_account at_pass_account_binary(const struct at_pass_account *account,
                                                size_t index);
