/* The checks behind a health report, by what they look at. Each adds a warning for each fault. */
#pragma once

#include "report/health.h"

struct at_checker {
    struct at_warnings *warnings;
    const struct at_session *session;
    const struct at_pass_account *account;
};

/* Damaged and lost trace. Returns whether there was any. */
bool at_check_trace(const struct at_checker *checker);

/* A --time that the trace's timestamps cannot answer. */
void at_check_time_filter(const struct at_checker *checker);

/* Threads, times and mappings that are unknown. */
void at_check_attribution(const struct at_checker *checker);

/* A --pid or --tid that matches nothing. */
void at_check_ids(const struct at_checker *checker);

/* Binaries that are missing or refused. */
void at_check_binaries(const struct at_checker *checker);

/* Recording options and errata that make SPE's samples unfair. */
void at_check_sampling(struct at_warnings *warnings, const struct at_session *session,
                       enum at_concern concern);

/* How many samples the work placed. */
uint64_t at_account_samples(const struct at_account *account);

/* CoreSight sources that were skipped, overflowed or may be misread. Returns whether any was lost.
 */
bool at_check_sources(const struct at_checker *checker);

/* Code that a CoreSight path lacks or contradicts. */
void at_check_path(const struct at_checker *checker);

/* "12.0% of the traced branches could be followed" */
void at_describe_coverage(struct at_buffer *out, const struct at_account *account);

/* Whether a file that is missing or refused would give the binary's code. */
bool at_binary_lacks_file(const struct at_session *session, const struct at_binary *binary);

/* How a ring buffer was put in order. Returns whether its end is unknown. */
bool at_check_seam(const struct at_checker *checker);
