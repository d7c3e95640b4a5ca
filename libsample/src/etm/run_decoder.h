/* A fast engine that gives runs, for one thread. It keeps what it has learned of the code. */
#pragma once

#include "etm/cpu_state.h"
#include "etm/functions.h"

/* How far a run may go. A zeroed one keeps each within a function, as stacks need. */
struct at_run_limits {
    bool joins_calls; /* it only stays within code that has names, or within code that lacks them */
    struct at_window stops; /* offsets at which an indirect branch ends a run all the same */
};

/* It must not move. */
struct at_run_decoder {
    struct at_session *session;
    struct at_run_limits limits;
    struct at_engine *engine;
    struct at_cpu_state state;
    struct at_function_table functions;
    uint8_t room[AT_ETM_PIECE];
};

AT_MUST_USE struct at_error *at_run_decoder_create(struct at_session *session,
                                                   struct at_run_limits limits,
                                                   struct at_run_decoder **ret);
void at_run_decoder_destroy(struct at_run_decoder *decoder);

/* Begins an extent, or goes on within it from a saved state if there is one. */
AT_MUST_USE struct at_error *at_run_decoder_start(struct at_run_decoder *decoder,
                                                  const struct at_extent *extent,
                                                  const struct at_checkpoint *from);

/* The extent's next bytes in some frames. They last until the next call. */
struct at_span at_run_decoder_read(struct at_run_decoder *decoder, struct at_deframer *frames);

/* Appends the events of some bytes to a list, or only tries them if that is NULL. */
AT_MUST_USE struct at_error *at_run_decoder_feed(struct at_run_decoder *decoder,
                                                 struct at_span bytes, at_event_list *events);
