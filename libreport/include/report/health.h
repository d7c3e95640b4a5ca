/* Whether a report can be trusted: what became of the trace, and what is wrong with the capture. */
#pragma once

#include "report/writer.h"
#include "sample/session.h"

/* A zeroed one is empty. The three kinds of bytes add up to `bytes`. */
struct at_health {
    uint64_t bytes, decoded_bytes, padding_bytes, skipped_bytes;
    bool lossy;        /* trace was lost or skipped, apart from the edges of a buffer */
    bool doubtful;     /* a CoreSight path may be wrong */
    bool lacks_code;   /* a CoreSight path breaks off for want of it */
    bool damaged;      /* bytes could not be decoded, so those just before them may be wrong too */
    bool cut_off;      /* a capture ends early */
    double lost_share; /* of the trace, in the capture that lost most; it may be an estimate */
    struct at_warnings warnings;
};

void at_health_deinit(struct at_health *health);

/* Whether a CoreSight path had sound trace and code throughout, and passed every check. */
static inline bool at_health_is_exact(const struct at_health *health)
{
    return !health->doubtful && !health->lacks_code && !health->damaged;
}

/* What the report rests on. A warning about anything else would be noise. */
enum at_concern {
    AT_CONCERN_TRACE,      /* the packets */
    AT_CONCERN_SAMPLES,    /* also their threads, times and binaries */
    AT_CONCERN_RATES,      /* also that they are a fair sample of branches */
    AT_CONCERN_MEMORY,     /* or of loads and stores */
    AT_CONCERN_OPERATIONS, /* or of all operations */
};

/* Adds one pass over a session. `named` starts each warning with the capture's name. */
AT_MUST_USE struct at_error *at_health_add(struct at_health *health, struct at_session *session,
                                           const struct at_pass_account *account,
                                           enum at_concern concern, bool named);

/* The share of a capture's trace that was damaged, missing or lost. */
double at_lost_share(const struct at_capture *capture, const struct at_account *account);

/* For samples that were added up, and cannot be weighted. */
void at_warn_unequal_intervals(struct at_health *health);

/* The section `health`, of one report or of a comparison's two sides. */
void at_health_write(struct at_writer *writer, const struct at_health *health);
void at_health_write_pair(struct at_writer *writer, const struct at_health *old,
                          const struct at_health *new);

/* Of a struct at_warning. */
extern const struct at_column at_warning_columns[];

/* Whether the event's filters keep an unfair share of missed branches. NULL is not biased. */
bool at_event_is_biased(const struct at_spe_event *event);

/* The same for the samples that a report rests on. Some filters bias only loads and stores. */
bool at_event_biases(const struct at_spe_event *event, enum at_concern concern);

/* Fails unless the capture's last rows are known to be the last that ran, as in a ring they may
 * not. */
AT_MUST_USE struct at_error *at_health_require_end(const struct at_session *session);
