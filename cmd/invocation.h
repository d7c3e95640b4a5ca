/* What every command shares: the options turned into settings, and the way through a capture. */
#pragma once

#include "destination.h"
#include "effects.h"
#include "report/health.h"
#include "report/names.h"
#include "sample/predictor.h"

enum {
    EXIT_GATE = 1,
    EXIT_ERROR = 2,
};

struct invocation {
    const struct options *options;
    struct destination destination;
    const struct at_output *output;

    unsigned threads;
    enum at_input_type input_type;
    uint64_t write_pointer; /* if the option was given */
    enum at_engine_type engine;
    enum at_predictor_type predictor;
    struct at_config *config;
    struct at_filter filter;
    struct at_names names; /* of the filter, which are sought in each capture that is read */
    AT_VECTOR(struct at_image_file) files;
    struct at_image_search search;
    struct at_image_set *images;
    struct at_arena arena;
    struct effects effects;
    struct at_error *source_error; /* if the output would replace a source file that was read */

    bool writes_while_decoding; /* so progress would mix with the output on a terminal */
    int status;                 /* unless there is an error */
};

/* Names the default capture in `options` if they have none. Deinit it even on failure. */
AT_MUST_USE struct at_error *invocation_init(struct invocation *invocation,
                                             struct options *options);
void invocation_deinit(struct invocation *invocation);

/* After a command that did not fail: makes the last checks, and puts the output in place. */
AT_MUST_USE struct at_error *invocation_finish(struct invocation *invocation);

typedef struct at_error *session_fn(struct invocation *invocation, struct at_session *session,
                                    void *context);

/* Opens a capture, calls `work` with progress shown, and closes it. */
AT_MUST_USE struct at_error *invocation_on_capture(struct invocation *invocation, const char *path,
                                                   session_fn *work, void *context);

typedef struct at_error *listing_fn(struct invocation *invocation, struct at_session *session,
                                    void *context, struct at_pass_account *ret_account);

/* The same, for a capture that at_input_open may have opened already. */
AT_MUST_USE struct at_error *invocation_on_opened(struct invocation *invocation, const char *path,
                                                  struct at_file *opened, session_fn *work,
                                                  void *context);

/* For a command that lists one capture: runs `work`, then reports on the capture's health. */
AT_MUST_USE struct at_error *invocation_listing(struct invocation *invocation,
                                                enum at_concern concern, listing_fn *work,
                                                void *context);

/* Once all input is read: warns of the filter's names that none had. Returns the first, or NULL. */
const char *invocation_check_names(struct invocation *invocation, struct at_warnings *warnings);

/* Prints the warnings, with those of unknown names if they were not checked, and applies --strict.
 */
void invocation_report_health(struct invocation *invocation, const struct at_health *health);
