/* Every kind of input as one read-only description: trace bytes, CPUs, clock and history. */
#pragma once

#include "capture/config.h"
#include "capture/history.h"
#include "etm/frames.h"
#include "support/file.h"
#include "support/warnings.h"

enum at_input_type {
    AT_INPUT_AUTO,
    AT_INPUT_PERF,
    AT_INPUT_SPE,
    AT_INPUT_SNAPSHOT,
    AT_INPUT_ETM,
};

enum at_trace_type {
    AT_TRACE_SPE,
    AT_TRACE_ETM, /* any CoreSight source */
};

/* One payload as the recorder stored it, padding included: what `dump` shows. */
struct at_payload {
    struct at_span bytes;
    uint32_t stream;
    uint64_t stream_offset;
};

enum at_block_flag {
    /* Its first byte directly follows the last byte of the stream's previous block. */
    AT_BLOCK_CONTINUES = 1 << 0,
    /* It may start anywhere, even inside a packet: a wrapped buffer, a snapshot, a raw file. */
    AT_BLOCK_WRAPPED = 1 << 1,
    /* Trace was lost after it, so it may end anywhere. */
    AT_BLOCK_CUT = 1 << 2,
};

/* Unbroken trace to decode. It lies within one payload, is never empty, and overlaps no other. */
struct at_block {
    struct at_span bytes;
    uint64_t stream_offset;
    uint64_t time; /* when the kernel reported it, or AT_TIME_UNKNOWN */
    unsigned flags;
};

/* What the kernel said of a stream. A flag tells that some trace was lost, not how much. */
struct at_loss {
    uint64_t reports; /* AUX records */
    uint64_t truncated, partial, collided;
    uint64_t missing_bytes; /* reported, but not in the file */
};

/* A CoreSight trace source. */
struct at_unit {
    const char *name; /* a snapshot's or a topology's, else NULL */
    int32_t cpu;      /* or AT_NONE */
    uint8_t trace_id; /* as reports show it, even where raw trace has none */
    struct at_unit_config config;
    bool ticks_convert; /* its timestamps are those of the capture's clock */
    bool assumed;       /* the configuration is a guess */
};

/* Which unit's bytes carry each trace id in a stream, or NULL. Raw trace is all id 0's. */
struct at_routing {
    const struct at_unit *units[AT_TRACE_IDS];
};

/* A copy of the traced machine's memory, which holds in every process. */
struct at_memory_dump {
    const char *path;
    uint64_t address;
    uint64_t file_offset;
    struct at_span bytes; /* never empty */
};

/*
 * The trace of one CPU, of one thread wherever it ran, or of one buffer. Those of a perf.data are
 * ordered by CPU, then tid. With CoreSight, a CPU's stream may hold other CPUs' trace too.
 */
struct at_stream {
    int32_t cpu, tid; /* either may be AT_NONE */
    AT_VECTOR(struct at_block) blocks;
    struct at_loss loss;
    uint32_t midr;                    /* 0 when unknown, or when the thread's CPUs differ */
    bool lacks_revision;              /* the recorder left it out of `midr` */
    const struct at_cpu_model *model; /* or NULL */
    const struct at_spe_event *spe;   /* the event that wrote it, or NULL */

    /* CoreSight. Each block is decoded afresh, so none has AT_BLOCK_CONTINUES. */
    const char
        *name; /* a snapshot's name for the buffer, else the CPU's number or the file's name */
    enum at_framing framing;
    const struct at_routing *routing; /* never NULL; streams of one sink share it */
};

struct at_cpu {
    int32_t number;
    uint32_t midr;                    /* 0 when unknown */
    const struct at_cpu_model *model; /* or NULL */
    uint64_t min_interval;            /* 0 when unknown */
};

/* What a type filter knows of an operation. An atomic one is both a load and a store. */
enum at_spe_type {
    AT_SPE_BRANCH = 1 << 0,
    AT_SPE_LOAD = 1 << 1,
    AT_SPE_STORE = 1 << 2,
    AT_SPE_SIMD = 1 << 3,
    AT_SPE_FLOAT = 1 << 4,
};

/* How one SPE PMU was set up. */
struct at_spe_event {
    const char *name;  /* or NULL */
    uint32_t pmu;      /* the kernel's number for it */
    uint64_t period;   /* as asked for */
    uint64_t interval; /* as the hardware used it; 0 when unknown */
    uint64_t multiple; /* of the longest interval that divides all the streams'; 0 when unknown */
    uint32_t setup;    /* never 0; events that agree in it have one interval, even if unknown */
    bool timestamps, physical_addresses, jitter;
    bool branch_filter, load_filter, store_filter, discard;
    uint64_t other_filters; /* bits of `config` that select operations in further ways */
    unsigned wanted_types, required_types, refused_types; /* what all those filters come to */
    uint64_t event_filter, inverted_event_filter;
    uint64_t inverted_source_filter; /* a bit for each data source whose loads are dropped */
    uint32_t min_latency;
    bool exclude_user, exclude_kernel;
    bool has_unknown_settings; /* which may be filters */
};

/* The operations that each of a stream's samples stands for, or 1 where that is unknown. */
static inline double at_stream_weight(const struct at_stream *stream)
{
    return stream->spe && stream->spe->interval ? (double)stream->spe->interval : 1;
}

/* The same as a small whole number, which is 1 unless the capture's intervals differ. */
static inline uint64_t at_spe_event_multiple(const struct at_spe_event *event)
{
    return event && event->multiple ? event->multiple : 1;
}

static inline uint64_t at_stream_multiple(const struct at_stream *stream)
{
    return at_spe_event_multiple(stream->spe);
}

/* Whether the type filters keep an operation that has just these types. */
static inline bool at_spe_event_keeps(const struct at_spe_event *event, unsigned types)
{
    if (event->wanted_types && !(types & event->wanted_types))
        return false;
    return !(event->required_types & ~types) && !(event->refused_types & types);
}

/* Turns the trace's ticks into the history's nanoseconds. */
struct at_clock {
    bool known;
    bool is_foreign; /* unknown because the history is on a clock that the user chose */
    bool is_short;
    unsigned shift;
    uint64_t multiplier, zero, cycles, mask;
};

AT_INLINE uint64_t at_clock_time(const struct at_clock *clock, uint64_t ticks)
{
    if (clock->is_short)
        ticks = clock->cycles + ((ticks - clock->cycles) & clock->mask);
    return clock->zero + (uint64_t)((unsigned __int128)ticks * clock->multiplier >> clock->shift);
}

/* What the recorder says of itself. An unknown string is NULL. */
struct at_recording {
    const char *container; /* "perf.data", "perf.data (pipe)", "simpleperf", "raw buffer", ... */
    const char *hostname, *os_release, *recorder_version, *architecture, *command_line;
    AT_VECTOR(const char *) event_names; /* all events, with or without trace */
    uint32_t cpu_count;                  /* 0 when unknown */
    bool snapshot_mode, compressed;
    bool incomplete;        /* the file is cut off or damaged, or a snapshot lacks a buffer */
    struct at_window times; /* of the samples, or else the records; empty when unknown */
    uint64_t lost_records;  /* not trace: mappings and switches may be missing */
    const char *kcore_dir;  /* holds kcore, kallsyms and modules */
};

/* A CoreSight sink's memory as it was dumped, which may be a ring that has wrapped. */
struct at_sink_dump {
    struct at_span bytes; /* empty for every other kind of capture */
    bool has_write_pointer;
    size_t write_pointer; /* an offset, at most the size */
    size_t guessed_units; /* the last of the capture's, which nothing but the trace describes */
};

struct at_capture {
    const char *name; /* the path, or "standard input" */
    enum at_trace_type trace;
    struct at_recording recording;
    AT_VECTOR(struct at_cpu) cpus; /* in rising order */
    AT_VECTOR(struct at_spe_event) spe_events;
    AT_VECTOR(struct at_unit) units;
    AT_VECTOR(struct at_memory_dump) memory; /* where two overlap, the first holds */
    AT_VECTOR(struct at_payload) payloads;   /* in file order */
    AT_VECTOR(struct at_stream) streams;
    struct at_sink_dump sink_dump; /* of the only stream */

    /* All payload bytes: those of the blocks, and the three kinds that no block has. */
    uint64_t bytes;
    uint64_t padding_bytes;  /* added by the recorder */
    uint64_t repeated_bytes; /* already in an earlier snapshot */
    uint64_t unusable_bytes;

    struct at_clock clock;
    struct at_history *history;  /* never NULL */
    struct at_warnings warnings; /* about the container; the trace has not been decoded yet */
    struct at_capture_storage *storage;
};

struct at_capture_options {
    enum at_input_type type;
    const struct at_config *config; /* outlives the capture */
    uint8_t trace_id;               /* of a raw CoreSight buffer's source, if the user said; or 0 */
    const uint64_t *write_pointer; /* of a raw CoreSight buffer: an offset or an address; or NULL */
    /*
     * NULL, or what at_input_open gave for the same path. at_capture_create takes it over, even on
     * failure, and leaves it empty. It reads the path only if nothing was opened.
     */
    struct at_file *opened;
};

/* What messages call the input at a path: the path itself, or "standard input" for "-". */
const char *at_input_name(const char *path);

/*
 * Maps a regular file, or spools "-" or a named pipe, so that a caller can look at bytes that can
 * be read only once before it makes a capture of them. An input of no bytes has size 0, but its
 * `data` is not NULL. A directory, a snapshot.ini, a device or a missing path is no error: it
 * leaves `*ret` zeroed, for at_capture_create to read or refuse. Release it with at_file_deinit.
 */
AT_MUST_USE struct at_error *at_input_open(const char *path, struct at_file *ret);

/* Whether the bytes are a perf.data, or raw trace that can be recognised without a topology. */
bool at_bytes_are_capture(struct at_span bytes);

/* `path` is a file, a directory, a named pipe, or "-" for standard input. */
AT_MUST_USE struct at_error *at_capture_create(const char *path,
                                               const struct at_capture_options *options,
                                               struct at_capture **ret);

/* Says what is assumed, once a caller has changed the configurations of guessed units. */
AT_MUST_USE struct at_error *at_capture_describe_guess(struct at_capture *capture);

void at_capture_destroy(struct at_capture *capture);
AT_DEFINE_AUTO(struct at_capture, at_capture_destroy)
