/* What the parts of the perf.data reader share while one file is read. */
#pragma once

#include <linux/perf_event.h>

#include "storage.h"
#include "support/cursor.h"
#include "support/map.h"

struct at_perf_attr {
    uint32_t type;
    uint64_t config, config1, config2, config3, config4;
    uint64_t period, sample_type, flags;
    const char *name;        /* or NULL */
    bool has_unknown_fields; /* a newer kernel's flag or field is set */
};

/* The kernel declares these as bit fields of perf_event_attr, and gives no masks for them. */
enum at_perf_attr_flag {
    AT_ATTR_EXCLUDE_USER = 1 << 4,
    AT_ATTR_EXCLUDE_KERNEL = 1 << 5,
    AT_ATTR_FREQUENCY = 1 << 10,
    AT_ATTR_SAMPLE_ID_ALL = 1 << 18,
    AT_ATTR_USE_CLOCKID = 1 << 25,
};

/* The fields at the end of a kernel's record. Those that it lacks are AT_NONE, and time 0. */
struct at_perf_trailer {
    struct at_task task;
    int32_t cpu;
    uint64_t time;
};

struct at_perf_record {
    uint32_t type;
    uint16_t misc;
    struct at_cursor body; /* without the trailer */
    struct at_perf_trailer trailer;
};

/* The kernel's report of a span of trace. */
struct at_perf_aux {
    uint64_t offset, size;
    uint64_t flags; /* PERF_AUX_FLAG_* */
    struct at_perf_trailer trailer;
    uint32_t stream; /* once streams are known */
};

/* An AUXTRACE record. */
struct at_perf_buffer {
    struct at_span bytes;
    uint64_t offset;
    int32_t cpu, tid;
    bool cut; /* by the end of the file */
};

/* The trace id that the kernel gave a CPU, and perhaps its sink. */
struct at_perf_hardware_id {
    uint64_t word;
    int32_t cpu;
};

struct at_perf_pmu {
    uint32_t type;
    const char *name;
};

enum at_perf_trace {
    AT_PERF_NO_TRACE = 0,
    AT_PERF_CORESIGHT = 3,
    AT_PERF_SPE = 4,
};

struct at_perf_reader {
    struct at_capture *capture;
    const uint8_t *file; /* the first byte, from which the next two count */
    size_t end;          /* of the last section */
    size_t doubtful;     /* just ahead of the first damaged record, or else of the last record */
    bool swapped, simpleperf;
    bool default_period; /* the recorder's command line is known, and gives no period */
    AT_VECTOR(struct at_perf_attr) attrs;
    struct at_map ids; /* to indices of attrs */
    AT_VECTOR(struct at_perf_pmu) pmus;
    AT_VECTOR(struct at_perf_aux) reports;
    AT_VECTOR(struct at_perf_buffer) buffers;
    AT_VECTOR(struct at_perf_hardware_id) hardware_ids;
    AT_VECTOR(uint64_t) index; /* the file offsets of AUXTRACE records */
    uint32_t trace_type;       /* an at_perf_trace, or another tracer's number */
    struct at_cursor metadata; /* the tracer's own 64-bit fields */
    uint32_t midr;             /* of the CPUID feature */
    struct at_perf_inflater *inflater;
};

/* reader.c. The string at the cursor, which it moves past; "" if it has no terminator. */
const char *at_perf_string(struct at_cursor *cursor);

/* Notes that the file lacks something that it should have. */
AT_PRINTF(2, 3) void at_perf_warn_damage(struct at_perf_reader *reader, const char *format, ...);

/* attrs.c. An attr's own size field says how much of the cursor it takes. */
struct at_perf_id {
    uint64_t id, attr;
};

AT_MUST_USE struct at_error *at_perf_add_attr(struct at_perf_reader *reader, struct at_cursor attr,
                                              struct at_cursor ids);
AT_MUST_USE struct at_error *at_perf_add_id(struct at_perf_reader *reader, uint64_t id,
                                            uint64_t attr);
void at_perf_split_trailer(const struct at_perf_reader *reader, struct at_perf_record *record);

/* features.c. A damaged section gives less knowledge, never an error. */
AT_MUST_USE struct at_error *at_perf_read_feature(struct at_perf_reader *reader, uint64_t bit,
                                                  struct at_cursor section);
AT_MUST_USE struct at_error *at_perf_read_build_id(struct at_perf_reader *reader,
                                                   struct at_perf_record *record);

#define AT_RELEASE(major, minor) ((major) << 16 | (minor))

/* The AT_RELEASE that starts a kernel's or perf's version; 0 if there is none. It takes NULL. */
unsigned at_perf_release(const char *version);

/* records.c */
AT_MUST_USE struct at_error *at_perf_read_record(struct at_perf_reader *reader,
                                                 struct at_perf_record *record);

/* walk.c. Reads records from the cursor's position to its end. `part` names them in messages. */
AT_MUST_USE struct at_error *at_perf_walk(struct at_perf_reader *reader, struct at_cursor records,
                                          const char *part);

/* Reads the records that were unpacked so far, and ends their compressed stream. */
AT_MUST_USE struct at_error *at_perf_walk_unpacked(struct at_perf_reader *reader);

/* inflate.c. Compressed records form one stream, and this unpacks its next part. */
AT_MUST_USE struct at_error *at_perf_inflate(struct at_perf_reader *reader, struct at_span bytes);

/*
 * Gives all that the reader's inflater has unpacked, which lasts as long as the capture. That
 * inflater ignores any further input, so compressed records inside compressed ones are skipped.
 */
AT_MUST_USE struct at_error *at_perf_inflate_finish(struct at_perf_reader *reader,
                                                    struct at_span *ret);

/* Replaces each compressed payload of trace with its unpacked bytes. */
AT_MUST_USE struct at_error *at_perf_inflate_buffers(struct at_perf_reader *reader);
void at_perf_inflater_destroy(struct at_perf_inflater *inflater);

/* streams.c. Makes the capture's streams and payloads, and sorts the reports by stream. */
AT_MUST_USE struct at_error *at_perf_make_streams(struct at_perf_reader *reader);

/* blocks.c. Joins each stream's payloads into blocks, without what snapshots repeat. */
AT_MUST_USE struct at_error *at_perf_join_blocks(struct at_perf_reader *reader);

/* aux_spans.c. Makes a block of each CoreSight AUX record, once the framing is known. */
AT_MUST_USE struct at_error *at_perf_cut_at_aux_records(struct at_perf_reader *reader);

/* coresight.c */
AT_MUST_USE struct at_error *at_perf_describe_coresight(struct at_perf_reader *reader);

/* spe_event.c. `min_interval` is that of the event's CPUs, or 0 when unknown. */
struct at_spe_event at_perf_spe_event(const struct at_perf_reader *reader,
                                      const struct at_perf_attr *attr, uint64_t min_interval);

/* spe.c */
AT_MUST_USE struct at_error *at_perf_describe_spe(struct at_perf_reader *reader);
