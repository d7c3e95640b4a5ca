/* The events of an extent, decoded ahead into a queue as far as the caller likes. */
#pragma once

#include "etm/skim.h"

/* It must not move. */
struct at_etm_reader {
    struct at_session *session;
    const struct at_extent *extent;
    struct at_engine *engines[AT_ENGINE_TYPES]; /* each keeps what it has learned of the code */
    struct at_engine *engine;                   /* NULL until one is chosen */
    enum at_engine_type type;
    enum at_engine_output output;
    struct at_cpu_state state; /* the engine's */
    struct at_deframer frames;
    struct at_checkpoint *pause; /* where to save the state, if the frames end before the extent */
    bool quiet;                  /* its work is no progress */
    bool finishing, ended;
    uint64_t bytes_read;
    struct at_skim *skim;                /* unless NULL, it gives the events in an engine's place */
    struct at_etm_totals skimmed_totals; /* of the chunks so far */

    /* Events from `next` up to `ready` may be taken. The others wait for a timestamp. */
    at_event_list queue;
    size_t next, ready;
    size_t head; /* the events up to here come before the extent's tail */
    uint8_t room[AT_ETM_PIECE];
};

AT_MUST_USE struct at_error *at_etm_reader_create(struct at_session *session,
                                                  struct at_etm_reader **ret);
void at_etm_reader_destroy(struct at_etm_reader *reader);

/*
 * Reads a whole extent with the session's engine. To choose one, the first fill tries the extent on
 * the fast engine, since events cannot be taken back once they are given.
 */
void at_etm_reader_open(struct at_etm_reader *reader, const struct at_extent *extent,
                        enum at_engine_output output);

/* The same for an extent that a skim serves, whose events may then be runs. */
void at_etm_reader_skim(struct at_etm_reader *reader, const struct at_extent *extent,
                        struct at_skim *skim);

/* The same with a given engine, which may refuse the extent at any point and so end it. */
AT_MUST_USE struct at_error *at_etm_reader_start(struct at_etm_reader *reader,
                                                 const struct at_extent *extent,
                                                 enum at_engine_type type,
                                                 enum at_engine_output output);

/* After a start of the fast engine: reads only these frames, from a state if there is one. */
void at_etm_reader_narrow(struct at_etm_reader *reader, struct at_deframer frames,
                          const struct at_checkpoint *from, struct at_checkpoint *ret_state);

/* Decodes until `wanted` events are ready, or it has ended. */
AT_MUST_USE struct at_error *at_etm_reader_fill(struct at_etm_reader *reader, size_t wanted);

/* Decodes the rest and drops its events. */
AT_MUST_USE struct at_error *at_etm_reader_skip(struct at_etm_reader *reader);

/* Of what it has read. */
struct at_account at_etm_reader_account(const struct at_etm_reader *reader);

/* NULL if the session lets an extent that the fast engine refused go to OpenCSD. */
AT_MUST_USE struct at_error *at_etm_check_handover(const struct at_session *session,
                                                   const struct at_extent *extent,
                                                   const char *refusal);
