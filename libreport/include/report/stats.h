/* The counts of one or more captures in some view, and the tables that they roll up into. */
#pragma once

#include "report/view.h"
#include "sample/builds.h"
#include "sample/predictor.h"

struct at_stats_request {
    const struct at_view *view;
    struct at_keys keys;
    bool usual_keys;   /* the user named none, so people may be shown several tables */
    uint64_t interval; /* nanoseconds, for the time column */
    struct at_selection selection;
    const char *command; /* reads the same samples again, for advice to add options to; or NULL */
    enum at_predictor_type predictor;
    bool with_charts;      /* also count what a page draws and links to */
    bool each_instruction; /* has a cell, and not only each branch */
    bool with_reference;   /* also keep the cells that only the filter on symbols leaves out */
    bool is_baseline;      /* it is written with its filter, its runs and its reference */
    bool keeps_runs;       /* also count each capture apart */
    bool placeless;        /* its keys need no code, and nor do any warnings */
};

/* Reads the word of --sort, which may be one of the request's key columns. */
AT_MUST_USE struct at_error *at_stats_parse_order(struct at_stats_request *request,
                                                  const char *word);

/* The counts of one key. The strings are interned, so that equal keys have equal bytes. */
struct at_stats_row {
    struct at_key key;
    struct at_sampling counters; /* the start of the view's */
};

/* Declares `cell`, a pointer to each of a report's cells. */
#define at_stats_for_each(cell, stats)                                                             \
    at_map_for_each_sized (struct at_stats_row, cell, &(stats)->cells)

/* One of the captures that a report adds up. */
struct at_stats_run {
    const char *name;
    struct at_map cells; /* its share of the report's cells and of its reference */
    struct at_sampling *totals;
    const char *models, *filters;
    bool cut_off;
    double lost_share;
};

/* One alternative of a filter, as the command line takes it. */
struct at_stats_term {
    const char *option, *value;
};

struct at_stats {
    struct at_stats_request request;
    unsigned cell_keys;  /* the finest that rows can be by */
    struct at_map cells; /* of struct at_stats_row */
    /* Likewise: the rest of the program, which tells how much work it did. */
    struct at_map reference;
    struct at_sampling *totals; /* the start of the view's counters */
    void *own;                  /* the view's */
    struct at_stats *breakdown; /* for a page: the instructions again, by a further key; or NULL */
    bool filtered;              /* the totals count only what passed a filter */
    bool saved;                 /* it was read back from a report */
    bool lacks_rows;            /* that report had folded some away */
    bool cut_off;               /* a capture ends early */
    double lost_share;          /* of the trace, as far as that is known or can be estimated */
    unsigned threads;           /* that its captures were read on; 0 if it was read back */
    struct at_builds builds;
    struct at_labels *labels;     /* that all of its tables share; NULL before the first */
    const char *models, *filters; /* of the recording, for a comparison; NULL when unknown */
    struct at_strings strings;
    struct at_health health;
    AT_VECTOR(const char *) captures;      /* a line about each */
    AT_VECTOR(struct at_stats_run) runs;   /* if the request keeps them */
    AT_VECTOR(struct at_stats_term) terms; /* of the filter */
};

AT_MUST_USE struct at_error *at_stats_create(const struct at_stats_request *request,
                                             struct at_stats **ret);
void at_stats_destroy(struct at_stats *stats);
AT_DEFINE_AUTO(struct at_stats, at_stats_destroy)

/*
 * Decodes a capture and adds it. Of the session, only its set of images is needed afterwards.
 * `named` starts each warning with the capture's name.
 */
AT_MUST_USE struct at_error *at_stats_add(struct at_stats *stats, struct at_session *session,
                                          bool named);

/* Adds counters to a cell and to the totals. The key is projected and interned already. */
AT_MUST_USE struct at_error *at_stats_count(struct at_stats *stats, const struct at_key *key,
                                            const void *counters);

/* The same for a cell of the reference, which is no part of the totals. */
AT_MUST_USE struct at_error *at_stats_count_reference(struct at_stats *stats,
                                                      const struct at_key *key,
                                                      const void *counters);

/* Whether a site that the filters leave out belongs in the report's reference. */
bool at_stats_is_reference(const struct at_stats *stats, const struct at_filter *filter,
                           const struct at_site *site);

/* What qualifies the counts of one SPE event, or of none. */
struct at_sampling at_stats_sampling(const struct at_stats *stats,
                                     const struct at_spe_event *event);

/* Tells people if the samples are weighted. */
void at_stats_write_weighting(const struct at_stats *stats, struct at_writer *writer);

/* Tells a page's reader by which options the samples were chosen, if by any. */
void at_stats_write_filter(const struct at_stats *stats, struct at_writer *writer);

/* The section `recording`: the CPU models and the filters. */
void at_stats_write_recording(const struct at_stats *stats, struct at_writer *writer);

/* Rows to show, and their columns. A zeroed one is empty. It must not move. */
struct at_stats_table {
    struct at_columns keys, columns;
    struct at_rollup rollup;
};

/* Rolls the cells up by some of their keys. */
AT_MUST_USE struct at_error *at_stats_table_init(struct at_stats_table *table,
                                                 struct at_stats *stats, struct at_keys keys,
                                                 struct at_selection selection);
void at_stats_table_deinit(struct at_stats_table *table);

/* Makes such a table and writes it. Of `section`, only the name, title and audience are used. */
AT_MUST_USE struct at_error *at_stats_write_table(struct at_stats *stats, struct at_writer *writer,
                                                  struct at_section section, struct at_keys keys,
                                                  struct at_selection selection);

/* The whole report, as its request says. */
AT_MUST_USE struct at_error *at_stats_write(struct at_stats *stats, struct at_writer *writer);
