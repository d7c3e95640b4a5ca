/* What every export shares: the samples one at a time and in order, and names for their places. */
#pragma once

#include "report/export.h"
#include "sample/walk.h"

struct at_exporter {
    struct at_session *session;
    const struct at_export_request *request;
    const struct at_output *output;
    struct at_warnings *notes;
    struct at_pass_account *account; /* of the one walk */
    struct at_buffer out;
    struct at_strings names;
    struct at_map labels;
    bool saw_code; /* a retired record or a range */
};

AT_MUST_USE struct at_error *at_exporter_walk(struct at_exporter *exporter, at_step_fn *take,
                                              void *context);

struct at_label {
    const char *function, *binary; /* interned, and never NULL */
    bool selected;
};

struct at_known_label {
    uint64_t place[2];
    struct at_label label;
};

AT_MUST_USE struct at_error *at_exporter_label(struct at_exporter *exporter, struct at_place place,
                                               struct at_label *ret);

/* Interns a name, which is "[unknown]" for NULL. Gives NULL without memory. */
const char *at_exporter_name(struct at_exporter *exporter, const char *name);

/* The error for an export with nothing in it. `reason` applies if there were samples. */
AT_MUST_USE struct at_error *at_exporter_empty(const struct at_exporter *exporter,
                                               const char *reason);

/* A step's thread. Where the trace names no thread, its source stands for one. */
struct at_thread_key {
    const struct at_stream *stream;
    const struct at_unit *unit;
    int32_t pid, tid;
};

static inline struct at_thread_key at_step_thread(const struct at_step *step)
{
    bool named = step->who.tid > 0;
    return (struct at_thread_key){named ? NULL : step->stream, named ? NULL : step->unit,
                                  step->who.pid, step->who.tid};
}

AT_MUST_USE struct at_error *at_export_profile(struct at_exporter *exporter);
AT_MUST_USE struct at_error *at_export_timeline(struct at_exporter *exporter);
AT_MUST_USE struct at_error *at_export_counters(struct at_exporter *exporter);
AT_MUST_USE struct at_error *at_export_lcov(struct at_exporter *exporter);
AT_MUST_USE struct at_error *at_export_archive(struct at_exporter *exporter);
AT_MUST_USE struct at_error *at_export_pprof(struct at_exporter *exporter);
AT_MUST_USE struct at_error *at_export_folded(struct at_exporter *exporter);
