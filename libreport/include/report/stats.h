/* Branch counts of one or more captures, and the rows that they fold into. */
#pragma once

#include "report/health.h"
#include "report/keys.h"
#include "report/statistics.h"

/* Where counts come from. */
enum at_basis {
    AT_BASIS_SAMPLED,
    AT_BASIS_TRACED,   /* exact, and without misses */
    AT_BASIS_MODELLED, /* exact, with a model's misses */
};

/* Counts, with what qualifies them. A zeroed one is empty. */
struct at_measure {
    struct at_counts counts;
    uint64_t sampling_interval; /* 0 when unknown or unequal */
    enum at_basis basis;
    bool biased;
    bool used;
};

void at_measure_add(struct at_measure *sum, const struct at_measure *part);

/* A rate is shown in red when even the low end of its interval is this bad. */
#define AT_ALARMING_RATE 0.1

/* Unknown when there are no branches, or a filter biased them. A model's has no spread. */
struct at_estimate at_measure_rate(const struct at_measure *measure);

/* The counts and rates of a row, for CSV and JSON. */
void at_measure_add_to_row(struct at_row *row, const struct at_measure *measure);

struct at_stats_row {
    struct at_key key;
    struct at_measure measure;
};

struct at_stats {
    struct at_keys keys; /* the finest that rows can be by */
    uint64_t interval;
    enum at_predictor_type predictor;
    bool each_instruction; /* has a cell, and not only each branch */
    bool placeless;        /* its keys need no code, and nor do any warnings */
    bool for_page;
    bool filtered;           /* the totals count only what passed a filter */
    struct at_stats *series; /* for a page: the counts by CPU and time */
    struct at_measure totals;
    struct at_map cells; /* of struct at_stats_row */
    struct at_map binaries, identities;
    const char *models, *filters; /* of the recording, for a comparison; NULL when unknown */
    struct at_strings strings;
    struct at_health health;
    AT_VECTOR(const char *) sources; /* a line about each capture */
};

/* `interval` is in nanoseconds, for the time column. */
void at_stats_init(struct at_stats *stats, const struct at_keys *keys, uint64_t interval,
                   enum at_predictor_type predictor);
void at_stats_deinit(struct at_stats *stats);

/* Before any capture is added: also collects what the HTML form draws and links to. */
void at_stats_prepare_page(struct at_stats *stats);

/* Decodes a capture and adds it. Of the session, only its set of images is needed afterwards. */
AT_MUST_USE struct at_error *at_stats_add(struct at_stats *stats, struct at_session *session,
                                          bool named);

/* Whether a file looks like a JSON report. */
bool at_stats_is_saved(struct at_span bytes);

/* Fills an empty report, which is by branch, from one that was saved as JSON. */
AT_MUST_USE struct at_error *at_stats_load(struct at_stats *stats, const char *name,
                                           struct at_span bytes, const struct at_filter *filter);

enum at_order {
    AT_ORDER_DEFAULT, /* misses, then branches */
    AT_ORDER_BRANCHES,
    AT_ORDER_TAKEN,
    AT_ORDER_RATE,
    AT_ORDER_INSTRUCTIONS,
    AT_ORDER_COLUMN,
};

/* Which rows to show. */
struct at_selection {
    struct at_keys keys;
    enum at_order order;
    enum at_column column; /* for AT_ORDER_COLUMN */
    uint64_t top;          /* 0 for all */
    uint64_t min_samples;
};

/* Reads the word of --sort, which may be one of the selection's key columns. */
AT_MUST_USE struct at_error *at_selection_parse_order(struct at_selection *selection,
                                                      const char *word);

/* A zeroed one is empty. The rows and the rest add up to the totals. */
struct at_rows {
    AT_VECTOR(const struct at_stats_row *) shown;
    struct at_measure rest;
    uint64_t folded; /* the number of rows in the rest */
    struct at_map storage;
};

AT_MUST_USE struct at_error *at_rows_init(struct at_rows *rows, const struct at_stats *stats,
                                          const struct at_selection *selection);
void at_rows_deinit(struct at_rows *rows);

/* One table, in any format. */
AT_MUST_USE struct at_error *at_stats_write(struct at_stats *stats,
                                            const struct at_selection *selection,
                                            const struct at_output *output);

/* Text or HTML: the totals, the kinds, the worst functions and the worst branches. Needs
 * AT_WORD_BRANCH. */
AT_MUST_USE struct at_error *at_stats_write_summary(struct at_stats *stats,
                                                    const struct at_selection *selection,
                                                    const struct at_output *output);
